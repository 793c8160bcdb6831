//! `undo`

use serde_json::{Value, json};

use crate::analysis::diagnosis::Diagnosis;
use crate::base::error::{Error, Result};
use crate::base::time;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit, attempts};
use crate::files::journal::{ClusterIdentity, Journal, JournalDir};
use crate::snapshot::View;
use crate::source::Source;
use crate::terminal::{Format, Page};
use crate::write::{self, Repair};

#[derive(clap::Args)]
pub struct Args {
    /// The journal to take back [default: the latest repair on this cluster, in the namespace if -n is given]
    id: Option<String>,
    /// List the journals; needs no cluster
    #[arg(long, conflicts_with = "id")]
    list: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
    #[command(flatten)]
    writing: Writing,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let folder = JournalDir::new(args.writing.journal_dir.clone())?;
    if args.list {
        return list(context, &folder, args.output.as_ref());
    }
    let named = args.id.as_deref().map(|id| folder.load(id)).transpose()?;
    let mut source = Source::from_cluster(context.connect().await?, None);
    let here = write::identify(&mut source).await?;
    let journal = match named {
        Some(journal) => journal,
        None => latest(&folder, &here, context.cluster.namespace.as_deref())?,
    };
    if !journal.cluster.is_same(&here) {
        return Err(Error::usage(format!(
            "repair {} was made on another cluster, at {}; this is {}",
            journal.id, journal.cluster.server, here.server
        )));
    }

    let controllers = context.controllers();
    let subject = &journal.subject();
    let controller = controllers.all().into_iter().find(|controller| controller.kinds().contains(&subject.kind));
    let diagnose = |view: &View| match controller {
        Some(controller) => controller.diagnose(view, subject),
        None => Diagnosis::unknown(subject, &Error::input("its kind is not known")),
    };
    let repair = Repair {
        plan: &|view| write::undo::plan(view, &journal, diagnose),
        diagnose: &diagnose,
        watches: controller.map(|controller| controller.watches(subject)).unwrap_or_default(),
        undoes: Some(journal.id.clone()),
    };
    let engine = args.writing.engine(context, &source, args.output.is_some());
    let attempt = engine.run(&mut source, &repair).await?;
    attempts::finish(context, &engine, &[attempt], args.output.as_ref())
}

/// Never an older one: running `undo` twice must not reach back to some other night's repair.
fn latest(folder: &JournalDir, here: &ClusterIdentity, namespace: Option<&str>) -> Result<Journal> {
    let (journals, errors) = folder.of_changes()?;
    if let Some(error) = errors.first() {
        return Err(error.clone().hint("as it may be the latest, name the journal to undo"));
    }
    let in_scope = |journal: &Journal| namespace.is_none_or(|namespace| namespace == journal.subject().namespace);
    let found = journals
        .into_iter()
        .rfind(|journal| journal.undoes.is_none() && journal.cluster.is_same(here) && in_scope(journal));
    found.ok_or_else(|| {
        Error::usage(format!("there is no journal of a repair on {}", here.server)).hint("see undo --list")
    })
}

fn list(context: &Context, folder: &JournalDir, format: Option<&Format>) -> Result<Exit> {
    let (journals, errors) = folder.all()?;
    for error in &errors {
        context.printer.warn(&error.to_string());
    }
    if let Some(format) = format {
        let entries: Vec<_> = journals.iter().map(|journal| entry(journal, &journals, folder)).collect();
        context.print(format, &json!({"journals": entries}))?;
    } else if journals.is_empty() {
        context.printer.status("There are no journals.");
    } else {
        let rows = journals.iter().map(|journal| row(journal, &journals));
        context.printer.page(Page::default().titled_table(["ID", "TIME", "SERVER", "OBJECT", "FOR"], rows))?;
    }
    Ok(if errors.is_empty() { Exit::Fine } else { Exit::Failed })
}

fn entry(journal: &Journal, all: &[Journal], folder: &JournalDir) -> Value {
    json!({
        "id": journal.id,
        "at": journal.created_at,
        "server": journal.cluster.server,
        "kind": journal.subject().kind.name,
        "namespace": journal.subject().namespace,
        "name": journal.subject().name,
        "fixes": journal.fixes,
        "intent": journal.order.as_ref().map(|order| &order.verb),
        "wayBack": journal.order.as_ref().and_then(|order| order.way_back.as_ref()),
        "undoes": journal.undoes,
        "undoneBy": undone_by(journal, all),
        "file": folder.path(&journal.id).to_string_lossy(),
    })
}

fn row(journal: &Journal, all: &[Journal]) -> [String; 5] {
    let mut purpose = match (&journal.order, &journal.undoes) {
        (Some(order), _) => order.verb.clone(),
        (None, Some(id)) => format!("undo of {id}"),
        // Only the `scheduler` commands write without a fault to mend.
        (None, None) if journal.fixes.is_empty() => "queue config".to_owned(),
        (None, None) => journal.fixes.join(","),
    };
    if undone_by(journal, all).is_some() {
        purpose.push_str(" (undone)");
    }
    let time = time::instant(journal.created_at);
    [journal.id.clone(), time, journal.cluster.server.clone(), journal.subject().place(), purpose]
}

fn undone_by<'j>(journal: &Journal, all: &'j [Journal]) -> Option<&'j str> {
    all.iter().rfind(|other| other.undoes.as_ref() == Some(&journal.id)).map(|other| other.id.as_str())
}
