//! `diff`

use std::collections::BTreeSet;

use super::selection::Selection;
use super::{Context, Exit};
use crate::comparison::Comparison;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::report::{self, Encoding};
use crate::snapshot::Object;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Output format
    #[arg(short, long, value_enum)]
    output: Option<Encoding>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let flink = context.domains().flink;
    let mut input = args.selection.open(context, flink.kinds()).await?;
    let (scope, targets) = (&input.scope, &input.targets);
    let (ids, unread, mut errors) = input
        .source
        .read(|view| {
            if targets.is_empty() {
                let survey = flink.survey(view, scope);
                return (survey.subjects, survey.unread, Vec::new());
            }
            let (mut ids, mut errors) = (BTreeSet::new(), Vec::new());
            for target in targets {
                match target.objects(view, scope) {
                    Ok(objects) => ids.extend(objects.iter().map(Object::id).cloned()),
                    Err(error) => errors.push(error),
                }
            }
            (ids, Vec::new(), errors)
        })
        .await?;
    let mut comparisons = Vec::new();
    for compared in input.source.read_each(&Vec::from_iter(ids), |view, id| flink.diff(view, id)).await? {
        match compared {
            Ok(comparison) => comparisons.push(comparison),
            Err(reason) => errors.push(Error::new(reason)),
        }
    }
    let mut found = input.conclude(comparisons, &unread, &errors)?;
    found.not_checked.extend(found.items.iter().flat_map(|comparison| comparison.not_checked.iter().cloned()));

    let voice = context.voice();
    match args.output {
        Some(encoding) => encoding.print(&report::diff::json(&voice, &found.items, &found.not_checked))?,
        None => report::diff::page(&voice, &found.items, &found.not_checked).print()?,
    }
    Ok(if found.items.iter().any(Comparison::is_changed) { Exit::Found } else { found.exit })
}
