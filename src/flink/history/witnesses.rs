//! What each source has to tell, as entries.

use crate::analysis::timeline::{Entry, Weight, Witness};
use crate::base::time::Timestamp;
use crate::base::words::counted;
use crate::flink::api::resource::JobState;
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{self, Role};
use crate::flink::evidence::rest::CheckpointStatus;
use crate::flink::evidence::spec_change::{ChangedField, SpecChanged};
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::evidence::trace;
use crate::snapshot::{Object, ObjectRef};

pub fn resource(object: &Object) -> Vec<Entry> {
    let entry = |at, text: String| Entry::new(at, Witness::Resource, object.name(), Weight::Change, text);
    let meta = object.meta();
    let writers = meta.writers.iter().filter(|writer| writer.has_written_spec());
    let edits = writers.filter_map(|writer| Some(entry(writer.time?, format!("{} wrote the spec", writer.manager))));
    let created = meta.creation_timestamp.map(|at| entry(at, "Created".to_owned()));
    let deleted = meta.deletion_timestamp.map(|at| entry(at, "Its deletion was asked for".to_owned()));
    created.into_iter().chain(edits).chain(deleted).collect()
}

/// A start is a release, which has an entry of its own.
pub fn event(event: &Event) -> Option<Entry> {
    let is_stop = event.is_change_from(JobState::Running) && !event.is_change_to(JobState::Finished);
    let (weight, text) = match &*event.reason {
        "Submit" => return None,
        _ if let Some(change) = SpecChanged::of(event).filter(|change| !change.fields.is_empty()) => {
            let shown = |field: &ChangedField| {
                format!("{}: {} -> {}", field.name, field.old.unwrap_or("null"), field.new.unwrap_or("null"))
            };
            (Weight::Change, format!("Changed {}", change.fields.iter().map(shown).collect::<Vec<_>>().join(", ")))
        }
        _ if event.component == env!("CARGO_PKG_NAME") => (Weight::Change, event.message.clone()),
        reason if event.is_warning => (Weight::Trouble, format!("{reason}: {}", trace::gist(&event.message))),
        _ => (if is_stop { Weight::Trouble } else { Weight::Routine }, trace::gist(&event.message)),
    };
    let entry = Entry::new(event.first.or(event.last)?, Witness::Events, &event.about, weight, text);
    Some(Entry { until: event.last?, count: event.count, ..entry })
}

pub fn snapshot(job: &ObjectRef, snapshot: &StateSnapshot) -> Option<Entry> {
    let what = if snapshot.is_savepoint { "savepoint" } else { "checkpoint" };
    let (at, weight, text) = match &snapshot.outcome {
        // Each has a path of its own, and would not fold. `restore-points` lists them.
        Outcome::Completed { at, .. } if !snapshot.is_manual() && !snapshot.is_for_upgrade() => {
            (*at, Weight::Routine, format!("Took a periodic {what}"))
        }
        Outcome::Completed { path, at } => (*at, Weight::Routine, format!("Took a {what}: {path}")),
        Outcome::Pending => (None, Weight::Routine, format!("Began a {what}")),
        Outcome::Abandoned => (None, Weight::Trouble, format!("Gave a {what} up, as the job was not running")),
        Outcome::Forgotten => (None, Weight::Trouble, format!("Lost track of a {what}: {}", snapshot.failure()?)),
        Outcome::Retrying(_) | Outcome::Failed(_) => {
            (None, Weight::Trouble, format!("A {what} failed: {}", snapshot.failure()?))
        }
    };
    Some(Entry::new(at.or(snapshot.created())?, Witness::Snapshots, &job.name, weight, text))
}

/// An operator without FlinkStateSnapshots lists them in the status.
pub fn listed_savepoints(facts: &JobEvidence) -> Vec<Entry> {
    let history = facts.resource.status.job.savepoints.savepoint_history.iter();
    let taken = history.filter_map(|savepoint| savepoint.taken().zip(savepoint.location.as_ref()));
    let entry = |(at, path)| {
        Entry::new(at, Witness::Resource, &facts.id().name, Weight::Routine, format!("Took a savepoint: {path}"))
    };
    taken.map(entry).collect()
}

pub fn pods(facts: &JobEvidence) -> Vec<Entry> {
    let entry = |at, weight, text: String| Entry::new(at, Witness::Pods, &facts.id().name, weight, text);
    let Events(warnings) = Events::pod_warnings(&facts.view.tentative(), &facts.id().namespace).unwrap_or_default();
    let mut entries = Vec::new();
    for pod in [Role::JobManager, Role::TaskManager].into_iter().flat_map(|role| facts.pods(role)) {
        let role = pod.role;
        entries.extend(pod.born().map(|at| entry(at, Weight::Routine, format!("A {role} pod was created"))));
        if let Some(exit) = pod.main().and_then(pod::last_exit)
            && let Some(at) = &exit.finished_at
        {
            let (code, reason) = (exit.exit_code, exit.reason.as_deref().unwrap_or("Error"));
            let text = format!(
                "A {role} exited with {code} ({reason}); its pod has had {}",
                counted(pod.restarts(), "restart")
            );
            entries.push(entry(at.0, Weight::Trouble, text));
        }
        // Flink makes its ConfigMaps just after the pod, and takes a while to answer.
        let is_usual =
            |it: &Event| pod.is_ready() && (it.reason == "FailedMount" || it.message.starts_with("Startup probe"));
        let own = warnings.iter().filter(|it| it.about == pod.object.name() && !is_usual(it)).filter_map(event);
        entries.extend(own.map(|it| Entry {
            object: facts.id().name.clone(),
            text: format!("{role} pod: {}", it.text),
            ..it
        }));
    }
    entries
}

pub fn flink(facts: &JobEvidence) -> Vec<Entry> {
    let Some(job) = facts.live() else { return Vec::new() };
    let entry = |at: Option<Timestamp>, weight, text: String| {
        Some(Entry::new(at?, Witness::Flink, &facts.id().name, weight, text))
    };
    let started = entry(job.overview.start_time, Weight::Routine, "The JobManager started the job".to_owned());
    let failures = job.exceptions.iter().rev().map(|exception| {
        entry(
            exception.timestamp,
            Weight::Trouble,
            format!("The job failed: {}", trace::top_and_root(&exception.stacktrace)),
        )
    });
    let checkpoints = job.checkpoints().into_iter().flat_map(|it| it.history.iter().rev()).map(|checkpoint| {
        let what = if checkpoint.is_savepoint { "savepoint" } else { "checkpoint" };
        match checkpoint.status {
            CheckpointStatus::Completed => {
                entry(checkpoint.latest_ack_timestamp, Weight::Routine, format!("Completed a {what}"))
            }
            CheckpointStatus::Failed => {
                let why = checkpoint.failure_message.as_deref().map_or("no reason given".to_owned(), trace::first_line);
                entry(checkpoint.trigger_timestamp, Weight::Trouble, format!("A {what} failed: {why}"))
            }
            CheckpointStatus::InProgress => None,
        }
    });
    [started].into_iter().chain(failures).chain(checkpoints).flatten().collect()
}
