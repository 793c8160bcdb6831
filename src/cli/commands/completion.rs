//! `completion`, and the answers to kubectl's and the shells' questions.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command as Process, Stdio};
use std::time::Duration;
use std::{env, iter};

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};
use clap_complete::CompleteEnv;
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate as Candidate};
use clap_complete::env::Shells;
use futures::future::join_all;

use crate::base::error::{Error, Result};
use crate::cli::context::GlobalFlags;
use crate::cli::{Cli, Context, Exit};
use crate::cluster::within;
use crate::files::journal::JournalDir;
use crate::flink;
use crate::secrets::Secrets;
use crate::snapshot::{Kind, Listing};
use crate::terminal::{self, Printer};

const BINARY: &str = env!("CARGO_PKG_NAME");
/// A shell's script sets this to the shell's name when it calls back.
const SHELL_VARIABLE: &str = "KUBECTL_BLUEGREEN_COMPLETE";
/// Someone is waiting at a prompt.
const PATIENCE: Duration = Duration::from_secs(3);

/// kubectl's directives, which are bits.
const NO_SPACE: u8 = 2;
const NO_FILE_NAMES: u8 = 4;

#[derive(clap::Args)]
pub struct Args {
    /// The shell in which to complete `kubectl-bluegreen`
    #[arg(required_unless_present = "names_of", value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: Option<String>,
    /// Print the names of the objects of these types
    #[arg(long, hide = true, value_delimiter = ',', conflicts_with = "shell")]
    names_of: Vec<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let text = match args.shell.and_then(|name| Shells::builtins().0.iter().find(|shell| shell.is(&name))) {
        Some(shell) => {
            let mut script = Vec::new();
            let written = shell.write_registration(SHELL_VARIABLE, BINARY, BINARY, BINARY, &mut script);
            written.map_err(|error| Error::system(error.to_string()))?;
            String::from_utf8_lossy(&script).into_owned()
        }
        None => within(PATIENCE, Box::pin(fetch_names(context, &args.names_of))).await.transpose()?.unwrap_or_default(),
    };
    context.printer.own_text(&text).map(|()| Exit::Fine)
}

/// Answers the question, if this process was started to complete a line.
pub fn answer() -> bool {
    let words: Vec<OsString> = env::args_os().collect();
    let is_completer = |program| Path::new(program).file_stem() == Some(BINARY.replacen('-', "_complete-", 1).as_ref());
    let line = match &words[..] {
        [program, line @ ..] if is_completer(program) => line,
        [_, first, line @ ..] if first == "__complete" => line,
        _ => {
            // The shell passes `--`, then the line with its command. Bash splits words at `=`.
            let line: Vec<_> = words.iter().skip(3).filter(|word| *word != "=").cloned().collect();
            let shell = CompleteEnv::with_factory(|| command(&line)).var(SHELL_VARIABLE).bin(BINARY);
            return shell.try_complete(words, env::current_dir().ok().as_deref()).unwrap_or(true);
        }
    };
    drop(Printer::new(Secrets::Masked).own_text(&reply_to_kubectl(line)));
    true
}

fn reply_to_kubectl(line: &[OsString]) -> String {
    let word = line.last().map(|word| word.to_string_lossy()).unwrap_or_default();
    // kubectl's scripts put a leading `--flag=` back themselves.
    let flag = word.find('=').filter(|_| word.starts_with('-')).map_or("", |at| &word[..=at]);
    let words = iter::once(BINARY.into()).chain(line.iter().cloned()).collect();
    let found = engine::complete(&mut command(line), words, line.len(), env::current_dir().ok().as_deref());
    let (mut lines, mut directive) = (Vec::new(), NO_FILE_NAMES);
    for candidate in found.unwrap_or_default() {
        let value = candidate.get_value().to_string_lossy();
        if (value.starts_with('-') && !word.starts_with('-')) || value.contains(terminal::is_control) {
            continue;
        }
        if value.ends_with('/') {
            directive |= NO_SPACE;
        }
        let help = candidate.get_help().and_then(|help| Some(format!("\t{}", help.to_string().lines().next()?)));
        lines.push(format!("{}{}\n", value.strip_prefix(flag).unwrap_or(&value), help.unwrap_or_default()));
    }
    format!("{}:{directive}\n", lines.concat())
}

/// The command line, with a completer on each argument whose values only this program knows.
fn command(line: &[OsString]) -> Command {
    let typed = Cli::command().ignore_errors(true).no_binary_name(true).try_get_matches_from(line);
    with_completers(Cli::command(), &typed.unwrap_or_default())
}

fn with_completers(command: Command, typed: &ArgMatches) -> Command {
    let name = command.get_name().to_owned();
    let add_completer = |arg: Arg| {
        let values: fn(&Typed) -> Vec<String> = match (&*name, arg.get_id().as_str()) {
            (_, "targets") => targets,
            (_, "namespace") => |typed| typed.names(&[Kind::NAMESPACE]),
            (_, "context" | "contexts") => |typed| typed.context.cluster.context_names().unwrap_or_default(),
            (_, "only") | ("explain", "id") => causes,
            ("undo", "id") => journals,
            _ => return arg,
        };
        let matches = typed.clone();
        arg.add(ArgValueCompleter::new(move |word: &OsStr| {
            let word = word.to_string_lossy();
            let typed = GlobalFlags::from_arg_matches(&matches).map(|flags| Typed {
                context: flags.into(),
                matches: &matches,
                word: &word,
            });
            let offered = typed.iter().flat_map(values).filter(|value| value.starts_with(&*word) && is_inert(value));
            offered.map(Candidate::new).collect::<Vec<_>>()
        }))
    };
    command.mut_args(add_completer).mut_subcommands(|inner| with_completers(inner, typed))
}

/// kubectl's script for bash expands what it is offered.
fn is_inert(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "-_./:@".contains(c))
}

/// As much of an unfinished line as can be read.
struct Typed<'a> {
    context: Context,
    matches: &'a ArgMatches,
    word: &'a str,
}

impl Typed<'_> {
    /// The values so far of one of the subcommand's arguments.
    fn values<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Vec<T> {
        let given = self.matches.subcommand().and_then(|(_, matches)| matches.try_get_many(id).ok()?);
        given.into_iter().flatten().cloned().collect()
    }

    /// Asks the cluster from a second process, where no warning or login prompt can reach the line being typed.
    fn names(&self, kinds: &[Kind]) -> Vec<String> {
        let (flags, types) = (&self.context.cluster, kinds.iter().map(Kind::resource).collect::<Vec<_>>().join(","));
        let output = env::current_exe().and_then(|program| {
            Process::new(program)
                .args(["completion", "--names-of", &types, "-n", flags.namespace.as_deref().unwrap_or_default()])
                .args(flags.to_repeat())
                .stdin(Stdio::null())
                .output()
        });
        let stdout = output.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&stdout).lines().map(str::to_owned).collect()
    }
}

fn targets(typed: &Typed) -> Vec<String> {
    let known = typed.context.controllers().kinds();
    let names_of =
        |word: &str| Some(typed.names(std::slice::from_ref(known.iter().find(|kind| kind.is_spelled(word))?)));
    if let Some((spelling, _)) = typed.word.split_once('/') {
        return names_of(spelling).into_iter().flatten().map(|name| format!("{spelling}/{name}")).collect();
    }
    let given = typed.values::<String>("targets");
    given.first().filter(|_| given.len() > 1).and_then(|first| names_of(first)).unwrap_or_else(|| {
        let prefixes = known.iter().map(|kind| format!("{}/", kind.spelling())).filter(|_| !typed.word.is_empty());
        typed.names(flink::BARE_NAME_KINDS).into_iter().chain(prefixes).collect()
    })
}

fn causes(typed: &Typed) -> Vec<String> {
    typed.context.controllers().causes().iter().map(|cause| cause.id.to_owned()).collect()
}

fn journals(typed: &Typed) -> Vec<String> {
    let folder = JournalDir::new(typed.values::<PathBuf>("journal_dir").pop());
    let (journals, _unreadable) = folder.and_then(|folder| folder.all()).unwrap_or_default();
    journals.into_iter().rev().map(|journal| journal.id).collect()
}

async fn fetch_names(context: &Context, types: &[String]) -> Result<String> {
    let cluster = context.connect().await?;
    let mut kinds = context.controllers().kinds();
    kinds.push(Kind::NAMESPACE);
    kinds.retain(|kind| types.contains(&kind.resource()));
    let scope = |kind: &Kind| (*kind != Kind::NAMESPACE).then(|| cluster.namespace());
    let lists = join_all(kinds.iter().map(|kind| cluster.names(Listing::new(kind, scope(kind))))).await;
    Ok(lists.into_iter().flatten().flatten().map(|name| name + "\n").collect())
}
