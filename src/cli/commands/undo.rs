//! `undo`

use serde_json::json;

use super::repair::{Format, finish};
use crate::analysis::finding::Diagnosis;
use crate::base::error::{Error, Result};
use crate::base::time;
use crate::cli::{Context, Exit};
use crate::cluster::Cluster;
use crate::report::Encoding;
use crate::snapshot::View;
use crate::source::Source;
use crate::terminal::{self, BOLD, PLAIN, Page};
use crate::write::journal::{ClusterIdentity, Journal, JournalDir};
use crate::write::{self, Engine, Repair};

#[derive(clap::Args)]
pub struct Args {
    /// The journal to take back [default: the latest repair on this cluster, in the namespace if -n is given]
    id: Option<String>,
    /// List the journals; needs no cluster
    #[arg(long, conflicts_with = "id")]
    list: bool,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Encoding>,
    #[command(flatten)]
    writing: write::Flags,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let folder = JournalDir::new(args.writing.journal_dir.clone())?;
    if args.list {
        return list(&folder, args.output);
    }
    let named = args.id.as_deref().map(|id| folder.load(id)).transpose()?;
    let mut source = Source::from_cluster(Cluster::connect(&context.cluster).await?, None);
    let here = write::identify(&mut source).await?;
    let journal = named.map_or_else(|| latest(&folder, &here, context.cluster.namespace.as_deref()), Ok)?;
    if !journal.cluster.is_same(&here) {
        let (id, there) = (&journal.id, &journal.cluster.server);
        return Err(Error::new(format!(
            "repair {id} was made on another cluster, at {there}; this is {}",
            here.server
        )));
    }

    let controllers = context.controllers();
    let subject = &journal.subject;
    let controller = controllers.all().into_iter().find(|controller| controller.kinds().contains(&subject.kind));
    let diagnose = |view: &View| {
        controller.map_or_else(
            || Diagnosis::unknown(subject, "its kind is not known"),
            |controller| controller.diagnose(view, subject),
        )
    };
    let repair = Repair {
        plan: &|view| write::undo::plan(view, &journal, diagnose),
        diagnose: &diagnose,
        undoes: Some(journal.id.clone()),
    };
    let voice = context.voice();
    let attempt = Engine { flags: &args.writing, voice: &voice, stdout_is_data: args.output.is_some() }
        .run(&mut source, &repair)
        .await?;
    finish(&voice, &[attempt], args.output.map(Format::from))
}

/// Never an older one: running `undo` twice must not reach back to some other night's repair.
fn latest(folder: &JournalDir, here: &ClusterIdentity, namespace: Option<&str>) -> Result<Journal> {
    let (journals, errors) = folder.all()?;
    if let Some(error) = errors.first() {
        return Err(Error::new(format!("{error}; as it may be the latest, name the journal to undo")));
    }
    let in_scope = |journal: &Journal| namespace.is_none_or(|namespace| namespace == journal.subject.namespace);
    let found = journals
        .into_iter()
        .rfind(|journal| journal.undoes.is_none() && journal.cluster.is_same(here) && in_scope(journal));
    found.ok_or_else(|| Error::new(format!("no repair on {} is on record; see undo --list", here.server)))
}

fn list(folder: &JournalDir, output: Option<Encoding>) -> Result<Exit> {
    let (journals, errors) = folder.all()?;
    for error in &errors {
        terminal::warn(&error.to_string());
    }
    let undone_by = |journal: &Journal| {
        journals.iter().rfind(|other| other.undoes.as_ref() == Some(&journal.id)).map(|other| &other.id)
    };
    if let Some(encoding) = output {
        let entry = |journal: &Journal| {
            json!({
                "id": journal.id,
                "at": journal.created_at,
                "server": journal.cluster.server,
                "kind": journal.subject.kind.name,
                "namespace": journal.subject.namespace,
                "name": journal.subject.name,
                "fixes": journal.fixes,
                "undoes": journal.undoes,
                "undoneBy": undone_by(journal),
                "file": folder.path(&journal.id).to_string_lossy(),
            })
        };
        encoding.print(&json!({"journals": journals.iter().map(entry).collect::<Vec<_>>()}))?;
    } else if journals.is_empty() {
        terminal::status("No repairs are on record.");
    } else {
        let row = |journal: &Journal| {
            let what = journal.undoes.as_ref().map_or_else(|| journal.fixes.join(","), |id| format!("undo of {id}"));
            let state = if undone_by(journal).is_some() { " (undone)" } else { "" };
            let (time, server) = (time::instant(journal.created_at), journal.cluster.server.clone());
            [journal.id.clone(), time, server, journal.subject.place(), what + state].map(|cell| (PLAIN, cell)).to_vec()
        };
        let header = ["ID", "TIME", "SERVER", "SUBJECT", "FOR"].map(|name| (BOLD, name.to_owned())).to_vec();
        Page::default().table(&std::iter::once(header).chain(journals.iter().map(row)).collect::<Vec<_>>()).print()?;
    }
    Ok(if errors.is_empty() { Exit::Fine } else { Exit::Failed })
}
