//! Each start of a job by the operator, and the state that it started from.

use super::Runner;
use crate::analysis::progress::{Release, StartedFrom};
use crate::analysis::timeline::{Entry, Weight, Witness};
use crate::base::time::Timestamp;
use crate::flink::evidence::events::Event;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::spec_change::SpecChanged;
use crate::flink::evidence::state_snapshot::Outcome;
use crate::flink::state::release;

pub fn of(runner: &Runner) -> Vec<Entry> {
    let submits = runner.events.iter().filter(|event| event.reason == "Submit");
    // One Event stands for all the starts of one resource, and keeps the times of the first and the last.
    let mut starts: Vec<_> = submits.flat_map(|event| [event.first, event.last]).flatten().collect();
    let undated: Vec<_> = runner.events.iter().filter_map(|event| start_after(runner, event, &starts)).collect();
    starts.extend(undated);
    starts.sort_unstable();
    starts.dedup();
    let present = runner.present.as_ref().and_then(|facts| Some((facts, deployed(facts, &starts)?)));
    starts.retain(|at| present.is_none_or(|(_, deployed)| *at < deployed));
    let earlier = starts.iter().enumerate().map(|(index, at)| {
        let (previous, next) = (starts[..index].last().copied(), starts.get(index + 1).copied());
        let release = reconstructed(runner, previous, *at, next.or(present.map(|(_, at)| at)));
        entry(runner, *at, Witness::Events, release)
    });
    let present = present.map(|(facts, at)| {
        let image = Some(facts.resource.running_spec().image().to_owned()).filter(|image| !image.is_empty());
        entry(runner, at, Witness::Resource, Release { image, ..release::deployed(facts) })
    });
    earlier.chain(present).collect()
}

/// When the job that the resource has now was deployed. Its status also notes changes that deploy nothing.
fn deployed(facts: &JobEvidence, starts: &[Timestamp]) -> Option<Timestamp> {
    let resource = facts.resource;
    let submitted = starts.last().copied().filter(|at| Some(*at) >= resource.created());
    let is_running_spec = resource.was_deployed() && !resource.is_upgrading() && !resource.is_suspended();
    submitted.or(resource.reconciled()).filter(|_| is_running_spec)
}

/// The start that a change of spec led to, if it was one whose time is lost. It is dated by the change, or by
/// the savepoint that was taken for it.
fn start_after(runner: &Runner, change: &Event, known: &[Timestamp]) -> Option<Timestamp> {
    let at = change.last.filter(|_| is_deployed(change))?;
    let next = runner
        .events
        .iter()
        .filter(|event| is_deployed(event))
        .filter_map(|event| event.last)
        .filter(|it| *it > at)
        .min()?;
    let is_folded = runner
        .events
        .iter()
        .any(|event| event.reason == "Submit" && event.count > 2 && event.first < Some(at) && event.last >= Some(next));
    let has_time = known.iter().any(|start| (at..next).contains(start));
    let saved = runner.snapshots.iter().filter(|it| it.is_for_upgrade()).filter_map(|it| match it.outcome {
        Outcome::Completed { at: taken, .. } => taken.filter(|taken| (at..next).contains(taken)),
        _ => None,
    });
    (is_folded && !has_time).then(|| saved.min().unwrap_or(at))
}

fn is_deployed(event: &Event) -> bool {
    SpecChanged::of(event).is_some_and(|change| change.starts_the_job())
}

/// What the changes of spec around an earlier start, and the savepoint of its upgrade, tell of it.
fn reconstructed(runner: &Runner, previous: Option<Timestamp>, at: Timestamp, next: Option<Timestamp>) -> Release {
    let changes = || runner.events.iter().filter_map(SpecChanged::of);
    let own = changes().find(|change| change.at <= Some(at) && change.at > previous);
    let later = changes().rev().filter(|change| change.at > Some(at));
    let is_same_resource = |facts: &&JobEvidence| facts.resource.created() <= Some(at);
    let present = runner.present.as_ref().filter(is_same_resource);
    let replaced = later.filter_map(|change| change.field("image")?.old).map(str::to_owned).next();
    let image = present.map(|facts| replaced.unwrap_or_else(|| facts.resource.running_spec().image().to_owned()));
    let image = image.or_else(|| Some(own.as_ref()?.field("image")?.new?.to_owned())).filter(|image| !image.is_empty());
    let redeployed = own.as_ref().filter(|change| change.is_redeploy());
    let upgraded = || {
        let since = own.as_ref()?.at;
        let mut taken = runner.snapshots.iter().rev().filter(|it| it.is_for_upgrade() && it.created() >= since);
        let first = taken.next().filter(|it| next.is_none_or(|next| it.created() < Some(next)))?;
        let is_overtaken = changes().any(|change| change.at > since && change.at <= first.created());
        if let (Outcome::Completed { path, .. }, false) = (&first.outcome, is_overtaken) { Some(&**path) } else { None }
    };
    let path = redeployed.map_or_else(upgraded, |change| change.field("job.initialSavepointPath")?.new);
    Release { image, start: path.map(|path| StartedFrom::Path(path.to_owned())) }
}

fn entry(runner: &Runner, at: Timestamp, source: Witness, Release { image, start }: Release) -> Entry {
    let what = image.as_deref().and_then(|image| image.rsplit('/').next()).unwrap_or("the job");
    let has_job = runner.present.as_ref().is_none_or(|facts| facts.resource.spec.has_job());
    let text = match &start {
        _ if !has_job => "Deployed the cluster".to_owned(),
        Some(StartedFrom::Path(path)) => format!("Deployed {what} from {path}"),
        Some(StartedFrom::HaData) => format!("Deployed {what} from the last checkpoint in its HA data"),
        Some(StartedFrom::Nothing) => format!("Deployed {what} with no state"),
        None => format!("Deployed {what}; from which state is not known"),
    };
    let started_from = if let Some(StartedFrom::Path(path)) = start { Some(path) } else { None };
    Entry { started_from, ..Entry::new(at, source, &runner.id.name, Weight::Release, text) }
}
