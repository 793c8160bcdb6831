//! Answers kubectl and the shells when they ask how a line may go on.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command as Process, Stdio};
use std::{env, iter, slice};

use clap::{Arg, ArgMatches, Command, FromArgMatches};
use clap_complete::CompleteEnv;
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate};
use strum::VariantNames;

use super::context::{Context, GlobalFlags};
use crate::analysis::hazard::HazardKind;
use crate::files::journal::JournalDir;
use crate::flink;
use crate::secrets::Secrets;
use crate::snapshot::Kind;
use crate::terminal::{self, Printer};

pub const BINARY: &str = env!("CARGO_PKG_NAME");
/// A shell's script sets this to the shell's name when it calls back.
pub const SHELL_VARIABLE: &str = "KUBECTL_BLUEGREEN_COMPLETE";
/// kubectl completes a plugin by running the program of this name, which may be a link to the plugin.
const KUBECTL_COMPLETER: &str = "kubectl_complete-bluegreen";

/// kubectl's directives, which are bits.
const NO_SPACE: u8 = 2;
const NO_FILE_NAMES: u8 = 4;

/// Answers the question, if this process was started to complete a line. `program` describes the command line.
pub fn answer(program: fn() -> Command) -> bool {
    let words: Vec<OsString> = env::args_os().collect();
    let line = match &words[..] {
        [name, line @ ..] if Path::new(name).file_stem() == Some(KUBECTL_COMPLETER.as_ref()) => line,
        [_, first, line @ ..] if first == "__complete" => line,
        _ => return answer_shell(program, words),
    };
    // Nobody would see an error at this point.
    let _ = Printer::new(Secrets::Masked).own_text(&reply_to_kubectl(program, line));
    true
}

fn answer_shell(program: fn() -> Command, words: Vec<OsString>) -> bool {
    // The shell passes `--`, then the line with its command. Bash splits words at `=`.
    let line: Vec<_> = words.iter().skip(3).filter(|word| *word != "=").cloned().collect();
    let shell = CompleteEnv::with_factory(|| completing(program, &line)).var(SHELL_VARIABLE).bin(BINARY);
    shell.try_complete(words, env::current_dir().ok().as_deref()).unwrap_or(true)
}

fn reply_to_kubectl(program: fn() -> Command, line: &[OsString]) -> String {
    let word = line.last().map(|word| word.to_string_lossy()).unwrap_or_default();
    let is_flag = word.starts_with('-');
    // kubectl's scripts put a leading `--flag=` back themselves.
    let flag = match word.find('=') {
        Some(at) if is_flag => &word[..=at],
        _ => "",
    };
    let words = iter::once(BINARY.into()).chain(line.iter().cloned()).collect();
    let found = engine::complete(&mut completing(program, line), words, line.len(), env::current_dir().ok().as_deref());
    let mut lines = Vec::new();
    let mut directive = NO_FILE_NAMES;
    for candidate in found.unwrap_or_default() {
        let value = candidate.get_value().to_string_lossy();
        if (value.starts_with('-') && !is_flag) || value.contains(terminal::is_control) {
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
fn completing(program: fn() -> Command, line: &[OsString]) -> Command {
    let typed = program().ignore_errors(true).no_binary_name(true).try_get_matches_from(line);
    with_completers(program(), &typed.unwrap_or_default())
}

fn with_completers(command: Command, typed: &ArgMatches) -> Command {
    let name = command.get_name().to_owned();
    command.mut_args(|arg| with_completer(arg, &name, typed)).mut_subcommands(|inner| with_completers(inner, typed))
}

fn with_completer(arg: Arg, command: &str, matches: &ArgMatches) -> Arg {
    let values: fn(&Typed) -> Vec<String> = match (command, arg.get_id().as_str()) {
        (_, "targets") => targets,
        (_, "namespace") => |typed| typed.names(&[Kind::NAMESPACE]),
        (_, "context" | "contexts") => |typed| typed.context.cluster.context_names().unwrap_or_default(),
        (_, "only") | ("preview" | "wait", "accept") => causes,
        (_, "accept") => |_| hazards(),
        ("explain", "id") => causes_and_hazards,
        ("undo", "id") => journals,
        _ => return arg,
    };
    let matches = matches.clone();
    arg.add(ArgValueCompleter::new(move |word: &OsStr| {
        let Ok(flags) = GlobalFlags::from_arg_matches(&matches) else { return Vec::new() };
        let word = word.to_string_lossy();
        let mut offered = values(&Typed { context: flags.into(), matches: &matches, word: &word });
        offered.retain(|value| value.starts_with(&*word) && is_inert(value));
        offered.into_iter().map(CompletionCandidate::new).collect()
    }))
}

/// kubectl's script for bash expands what it is offered, so a value must hold nothing that a shell would act on.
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
        let flags = &self.context.cluster;
        let types: Vec<_> = kinds.iter().map(Kind::resource).collect();
        let output = env::current_exe().and_then(|program| {
            Process::new(program)
                .args(["completion", "--names-of", &types.join(",")])
                .args(["-n", flags.namespace.as_deref().unwrap_or_default()])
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
    let spelled = |word: &str| known.iter().find(|kind| kind.is_spelled(word));
    if let Some((spelling, _)) = typed.word.split_once('/') {
        let Some(kind) = spelled(spelling) else { return Vec::new() };
        return typed.names(slice::from_ref(kind)).iter().map(|name| format!("{spelling}/{name}")).collect();
    }
    if let [first, _, ..] = &typed.values::<String>("targets")[..]
        && let Some(kind) = spelled(first)
    {
        return typed.names(slice::from_ref(kind));
    }
    let mut offered = typed.names(flink::BARE_NAME_KINDS);
    if !typed.word.is_empty() {
        offered.extend(known.iter().map(|kind| format!("{}/", kind.spelling())));
    }
    offered
}

fn causes(typed: &Typed) -> Vec<String> {
    typed.context.controllers().causes().iter().map(|cause| cause.id.to_owned()).collect()
}

fn hazards() -> Vec<String> {
    HazardKind::VARIANTS.iter().map(ToString::to_string).collect()
}

fn causes_and_hazards(typed: &Typed) -> Vec<String> {
    let mut ids = causes(typed);
    for hazard in hazards() {
        if !ids.contains(&hazard) {
            ids.push(hazard);
        }
    }
    ids
}

fn journals(typed: &Typed) -> Vec<String> {
    let folder = JournalDir::new(typed.values::<PathBuf>("journal_dir").pop());
    let (journals, _unreadable) = folder.and_then(|folder| folder.all()).unwrap_or_default();
    journals.into_iter().rev().map(|journal| journal.id).collect()
}
