//! Turns what each source knows into entries of the timeline.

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
    let mut entries = Vec::new();
    if let Some(at) = meta.creation_timestamp {
        entries.push(entry(at, "Created".to_owned()));
    }
    for writer in meta.writers.iter().filter(|writer| writer.has_written_spec()) {
        if let Some(at) = writer.time {
            entries.push(entry(at, format!("{} wrote the spec", writer.manager)));
        }
    }
    if let Some(at) = meta.deletion_timestamp {
        entries.push(entry(at, "Its deletion was asked for".to_owned()));
    }
    entries
}

fn changed_field(field: &ChangedField) -> String {
    format!("{}: {} -> {}", field.name, field.old.unwrap_or("null"), field.new.unwrap_or("null"))
}

pub fn event(event: &Event) -> Option<Entry> {
    // A start is a release, which has an entry of its own.
    if event.reason == "Submit" {
        return None;
    }
    let (weight, text) = if let Some(change) = SpecChanged::of(event)
        && !change.fields.is_empty()
    {
        let fields: Vec<_> = change.fields.iter().map(changed_field).collect();
        (Weight::Change, format!("Changed {}", fields.join(", ")))
    } else if event.component == env!("CARGO_PKG_NAME") {
        (Weight::Change, event.message.clone())
    } else if event.is_warning {
        (Weight::Trouble, format!("{}: {}", event.reason, trace::gist(&event.message)))
    } else if event.is_change_from(JobState::Running) && !event.is_change_to(JobState::Finished) {
        (Weight::Trouble, trace::gist(&event.message))
    } else {
        (Weight::Routine, trace::gist(&event.message))
    };
    let entry = Entry::new(event.first.or(event.last)?, Witness::Events, &event.about, weight, text);
    Some(Entry { until: event.last?, count: event.count, ..entry })
}

pub fn snapshot(job: &ObjectRef, snapshot: &StateSnapshot) -> Option<Entry> {
    let what = if snapshot.is_savepoint { "savepoint" } else { "checkpoint" };
    let (at, weight, text) = match &snapshot.outcome {
        // The path is left out, so that these entries fold into one line. `restore-points` lists the paths.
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
    let mut entries = Vec::new();
    for savepoint in &facts.resource.status.job.savepoints.savepoint_history {
        if let (Some(at), Some(path)) = (savepoint.taken(), &savepoint.location) {
            let text = format!("Took a savepoint: {path}");
            entries.push(Entry::new(at, Witness::Resource, &facts.id().name, Weight::Routine, text));
        }
    }
    entries
}

pub fn pods(facts: &JobEvidence) -> Vec<Entry> {
    let entry = |at, weight, text: String| Entry::new(at, Witness::Pods, &facts.id().name, weight, text);
    let Events(warnings) = Events::pod_warnings(&facts.view.tentative(), &facts.id().namespace).unwrap_or_default();
    let mut entries = Vec::new();
    for pod in facts.pods(Role::JobManager).chain(facts.pods(Role::TaskManager)) {
        let role = pod.role;
        entries.extend(pod.created_at().map(|at| entry(at, Weight::Routine, format!("A {role} pod was created"))));
        if let Some(exit) = pod.main().and_then(pod::last_exit)
            && let Some(at) = &exit.finished_at
        {
            let code = exit.exit_code;
            let reason = exit.reason.as_deref().unwrap_or("Error");
            let text = format!(
                "A {role} exited with {code} ({reason}); its pod has had {}",
                counted(pod.restarts(), "restart")
            );
            entries.push(entry(at.0, Weight::Trouble, text));
        }
        for warning in warnings.iter().filter(|warning| warning.about == pod.object.name()) {
            // A healthy start has these too. Flink creates its ConfigMaps just after the pod, and is slow to answer.
            if pod.is_ready() && (warning.reason == "FailedMount" || warning.message.starts_with("Startup probe")) {
                continue;
            }
            if let Some(of_pod) = event(warning) {
                let text = format!("{role} pod: {}", of_pod.text);
                entries.push(Entry { object: facts.id().name.clone(), text, ..of_pod });
            }
        }
    }
    entries
}

pub fn flink(facts: &JobEvidence) -> Vec<Entry> {
    let Some(job) = facts.live() else { return Vec::new() };
    let mut entries = Vec::new();
    let mut add = |at: Option<Timestamp>, weight, text: String| {
        entries.extend(at.map(|at| Entry::new(at, Witness::Flink, &facts.id().name, weight, text)));
    };
    add(job.overview.start_time, Weight::Routine, "The JobManager started the job".to_owned());
    for exception in job.exceptions.iter().rev() {
        let text = format!("The job failed: {}", trace::top_and_root(&exception.stacktrace));
        add(exception.timestamp, Weight::Trouble, text);
    }
    for checkpoint in job.checkpoints().into_iter().flat_map(|checkpoints| checkpoints.history.iter().rev()) {
        let what = if checkpoint.is_savepoint { "savepoint" } else { "checkpoint" };
        match checkpoint.status {
            CheckpointStatus::Completed => {
                add(checkpoint.latest_ack_timestamp, Weight::Routine, format!("Completed a {what}"));
            }
            CheckpointStatus::Failed => {
                let why = checkpoint.failure_message.as_deref().map_or("no reason given".to_owned(), trace::first_line);
                add(checkpoint.trigger_timestamp, Weight::Trouble, format!("A {what} failed: {why}"));
            }
            CheckpointStatus::InProgress => {}
        }
    }
    entries
}
