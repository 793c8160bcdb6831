//! The subjects of an action, each with its intent.

use super::args::ActionRequest;
use crate::analysis::controller::Controller;
use crate::analysis::intent::{Intent, ReleaseChoice, Verb};
use crate::base::error::{Error, Result};
use crate::cli::args::input::Input;
use crate::cli::args::manifest::Manifest;
use crate::cli::{Context, Exit};
use crate::flink::Flink;
use crate::snapshot::ObjectRef;

pub async fn of(
    context: &Context,
    request: &ActionRequest,
    flink: &Flink,
    input: &mut Input,
) -> Result<Vec<(ObjectRef, Intent)>> {
    let intent = &request.intent;
    let Some(path) = &request.manifest else {
        let subjects = in_cluster(request, flink, input).await?;
        return Ok(subjects.into_iter().map(|subject| (subject, intent.clone())).collect());
    };
    let manifest = Manifest::read(std::slice::from_ref(path))?;
    context.printer.learn(manifest.objects().iter().cloned());
    if intent.verb == Verb::Restore {
        let job = manifest.named_job(context, input)?;
        return Ok(vec![(job.id().clone(), Intent { new_job: Some(job.value().clone()), ..intent.clone() })]);
    }
    let Some(subject) = in_cluster(request, flink, input).await?.pop() else { return Ok(Vec::new()) };
    let intent = if intent.verb == Verb::Move {
        let wanted = "Flink job with another name, namespace or kind";
        let job = manifest.job(&subject.namespace, wanted, |job| *job.id() != subject)?;
        Intent { new_job: Some(job.value().clone()), ..intent.clone() }
    } else {
        let wanted = format!("{subject} in namespace {}", subject.namespace);
        let job = manifest.job(&subject.namespace, &wanted, |job| *job.id() == subject)?;
        Intent { release: Some(ReleaseChoice::Manifest(job.value().clone())), ..intent.clone() }
    };
    Ok(vec![(subject, intent)])
}

async fn in_cluster(request: &ActionRequest, flink: &Flink, input: &mut Input) -> Result<Vec<ObjectRef>> {
    let found = input.subjects(&[flink as &dyn Controller]).await?;
    if found.exit == Exit::Failed || !found.not_checked.is_empty() {
        return Err(Error::usage("not every target could be read, so nothing was done"));
    }
    if found.items.len() > 1 && !request.takes_many {
        found.only_job()?;
    }
    Ok(found.items.into_iter().map(|subject| subject.id).collect())
}
