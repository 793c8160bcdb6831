//! Finds each start of a job by the operator, and the state that it started from.

use super::runner::Runner;
use crate::analysis::progress::{Release, StartedFrom};
use crate::analysis::timeline::{Entry, Weight, Witness};
use crate::base::time::Timestamp;
use crate::flink::evidence::events::Event;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::spec_change::SpecChanged;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::state::release;

pub fn of(runner: &Runner) -> Vec<Entry> {
    let mut starts = start_times(runner);
    let present = runner.present.as_ref().and_then(|facts| Some((facts, deployed_at(facts, &starts)?)));
    let present_at = present.map(|(_, at)| at);
    starts.retain(|at| present_at.is_none_or(|present_at| *at < present_at));
    let mut entries = Vec::new();
    for (index, at) in starts.iter().enumerate() {
        let previous = starts[..index].last().copied();
        let next = starts.get(index + 1).copied().or(present_at);
        entries.push(entry(runner, *at, Witness::Events, reconstructed(runner, previous, *at, next)));
    }
    if let Some((facts, at)) = present {
        let image = Some(facts.resource.running_spec().image().to_owned()).filter(|image| !image.is_empty());
        entries.push(entry(runner, at, Witness::Resource, Release { image, ..release::deployed(facts) }));
    }
    entries
}

/// The times of all the starts that the Events show, with the oldest first.
fn start_times(runner: &Runner) -> Vec<Timestamp> {
    let mut starts = Vec::new();
    // One Event stands for all the starts of one resource, and keeps only the times of the first and the last.
    for submit in runner.events.iter().filter(|event| event.reason == "Submit") {
        starts.extend(submit.first);
        starts.extend(submit.last);
    }
    let in_between: Vec<_> = runner.events.iter().filter_map(|event| undated_start(runner, event, &starts)).collect();
    starts.extend(in_between);
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// When the job that the resource has now was deployed. An Event is preferred, because the time in the status also
/// moves with changes that deploy nothing.
fn deployed_at(facts: &JobEvidence, starts: &[Timestamp]) -> Option<Timestamp> {
    let resource = facts.resource;
    if !resource.was_deployed() || resource.is_upgrading() || resource.is_suspended() {
        return None;
    }
    let submitted = starts.last().copied().filter(|at| Some(*at) >= resource.created());
    submitted.or(resource.reconciled())
}

/// The start that a change of spec led to, if its own time is lost. It is dated by the savepoint that was taken for it,
/// or else by the change.
fn undated_start(runner: &Runner, change: &Event, known: &[Timestamp]) -> Option<Timestamp> {
    if !starts_the_job(change) {
        return None;
    }
    let at = change.last?;
    let change_times = runner.events.iter().filter(|event| starts_the_job(event)).filter_map(|event| event.last);
    let next = change_times.filter(|other| *other > at).min()?;
    let is_counted_in_a_submit = runner
        .events
        .iter()
        .any(|event| event.reason == "Submit" && event.count > 2 && event.first < Some(at) && event.last >= Some(next));
    if !is_counted_in_a_submit || known.iter().any(|start| (at..next).contains(start)) {
        return None;
    }
    let upgrades = runner.snapshots.iter().filter(|snapshot| snapshot.is_for_upgrade());
    let saved = upgrades.filter_map(completed_at).filter(|taken| (at..next).contains(taken));
    Some(saved.min().unwrap_or(at))
}

fn completed_at(snapshot: &StateSnapshot) -> Option<Timestamp> {
    match snapshot.outcome {
        Outcome::Completed { at, .. } => at,
        _ => None,
    }
}

fn starts_the_job(event: &Event) -> bool {
    SpecChanged::of(event).is_some_and(|change| change.starts_the_job())
}

/// The changes of the spec, with the newest first.
fn spec_changes<'r>(runner: &'r Runner) -> impl DoubleEndedIterator<Item = SpecChanged<'r>> {
    runner.events.iter().filter_map(SpecChanged::of)
}

/// Pieces together the release of the earlier start `at`, which lies between the starts `previous` and `next`.
fn reconstructed(runner: &Runner, previous: Option<Timestamp>, at: Timestamp, next: Option<Timestamp>) -> Release {
    let cause = spec_changes(runner).find(|change| change.at <= Some(at) && change.at > previous);
    let image = image_at(runner, at, cause.as_ref()).filter(|image| !image.is_empty());
    let path = match &cause {
        Some(change) if change.is_redeploy() => change.field("job.initialSavepointPath").and_then(|field| field.new),
        Some(change) => upgrade_savepoint(runner, change.at, next),
        None => None,
    };
    Release { image, start: path.map(|path| StartedFrom::Path(path.to_owned())) }
}

/// The image of the start `at`, which the change `cause` led to.
fn image_at(runner: &Runner, at: Timestamp, cause: Option<&SpecChanged>) -> Option<String> {
    let Some(present) = runner.present.as_ref().filter(|facts| facts.resource.created() <= Some(at)) else {
        return cause?.field("image")?.new.map(str::to_owned);
    };
    // The resource is still the same, so the image is the one that the next change replaced, or else the present one.
    let mut later = spec_changes(runner).rev().filter(|change| change.at > Some(at));
    match later.find_map(|change| change.field("image")?.old) {
        Some(replaced) => Some(replaced.to_owned()),
        None => Some(present.resource.running_spec().image().to_owned()),
    }
}

/// The path of the savepoint that was taken for the change at `changed`. It is the first one for an upgrade since then,
/// unless the `next` start or another change came before it.
fn upgrade_savepoint<'r>(runner: &'r Runner, changed: Option<Timestamp>, next: Option<Timestamp>) -> Option<&'r str> {
    let first = runner.snapshots.iter().rfind(|snapshot| snapshot.is_for_upgrade() && snapshot.created() >= changed)?;
    let is_after_next_start = next.is_some_and(|next| first.created() >= Some(next));
    let is_overtaken = spec_changes(runner).any(|change| change.at > changed && change.at <= first.created());
    if is_after_next_start || is_overtaken {
        return None;
    }
    match &first.outcome {
        Outcome::Completed { path, .. } => Some(path),
        _ => None,
    }
}

fn entry(runner: &Runner, at: Timestamp, source: Witness, Release { image, start }: Release) -> Entry {
    let what = image.as_deref().and_then(|image| image.rsplit('/').next()).unwrap_or("the job");
    let has_job = runner.present.as_ref().is_none_or(|facts| facts.resource.spec.has_job());
    let text = if has_job {
        match &start {
            Some(StartedFrom::Path(path)) => format!("Deployed {what} from {path}"),
            Some(StartedFrom::HaData) => format!("Deployed {what} from the last checkpoint in its HA data"),
            Some(StartedFrom::Nothing) => format!("Deployed {what} with no state"),
            None => format!("Deployed {what}; from which state is not known"),
        }
    } else {
        "Deployed the cluster".to_owned()
    };
    let started_from = if let Some(StartedFrom::Path(path)) = start { Some(path) } else { None };
    Entry { started_from, ..Entry::new(at, source, &runner.id.name, Weight::Release, text) }
}
