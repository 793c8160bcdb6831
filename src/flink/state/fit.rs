//! Checks whether the job that will run can restore all of the state that it is given.

use super::answer::{Continuity, Downgrade, Gap, Obstacle};
use super::directories::is_own;
use super::restore_points::{self, RestorePoints};
use crate::analysis::restore_point::RestorePoint;
use crate::flink::api::spec::{self, Spec, SpecChange, Weight};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::start_log::may_skip_state;
use crate::flink::evidence::trace::RestoreFailureKind;

/// Settings that say how a job is run, and have no part in building its graph.
const RUNTIME_SETTINGS: [&str; 12] = [
    "execution.checkpointing.",
    "execution.savepoint",
    "execution.state-recovery.",
    "high-availability",
    "jobmanager.",
    "metrics.",
    "pipeline.jobvertex-parallelism-overrides",
    "rest.",
    "restart-strategy",
    "state.",
    "taskmanager.",
    "web.",
];

/// `point` is `None` where the job starts from whatever it has when it is stopped.
pub fn objection(
    job: &JobEvidence,
    spec: &Spec,
    point: Option<&RestorePoint>,
    points: &RestorePoints,
) -> Option<Continuity> {
    let skips = may_skip_state(spec, &Settings::of_job(job.view, &job.id().namespace, spec));
    let writer = writer(job, point);
    let is_same_state = point.is_none_or(|point| points.was_last_tried(job, point));
    if is_same_state && let Some(words) = failed_before(job, spec, skips && point.is_some()) {
        return Some(Continuity::WillNotStart(Obstacle::FailedBefore(words)));
    }
    if let Some(objection) = older_flink(spec, writer.as_ref(), point) {
        return Some(objection);
    }
    if !skips {
        return None;
    }
    let Some(writer) = writer else { return Some(Continuity::Unproven(Gap::MaySkipState(Vec::new()))) };
    let changes = changes(&writer, spec).into_iter().filter(|change| could_alter_the_graph(spec, change));
    let fields: Vec<_> = changes.map(|change| change.difference.path.to_string()).collect();
    if fields.is_empty() {
        return None;
    }
    Some(Continuity::Unproven(Gap::MaySkipState(fields)))
}

/// The spec of the job that wrote the state, if that is known.
fn writer(job: &JobEvidence, point: Option<&RestorePoint>) -> Option<Spec> {
    let resource = job.resource;
    let is_own = point.is_none_or(|point| is_own(job, point));
    if resource.was_marked_stable() || job.live().is_some_and(|live| live.last_checkpoint().is_some()) {
        return if is_own { resource.deployed() } else { None };
    }
    // The deployed spec has not run, so the job still has what the one before it wrote.
    let last_start = restore_points::last_start(job);
    let is_its_start = point.zip(last_start).is_some_and(|(point, start)| point.is_at(&start));
    if is_own || is_its_start { resource.last_stable() } else { None }
}

/// Flink's message, if this very spec has just failed to restore the state and would fail in the same way again.
fn failed_before(job: &JobEvidence, spec: &Spec, would_skip: bool) -> Option<String> {
    let failure = job.restore_failure().if_present()?;
    let is_hopeless = match failure.misfit {
        RestoreFailureKind::Unmapped | RestoreFailureKind::UnmappedInHa => !would_skip,
        RestoreFailureKind::Incompatible | RestoreFailureKind::NewerFormat => true,
        // The file or the position may have been put back since.
        RestoreFailureKind::NotFound
        | RestoreFailureKind::FileMissing
        | RestoreFailureKind::Expired
        | RestoreFailureKind::Unknown => false,
    };
    let deployed = job.resource.without_autoscaling(job.view, &job.resource.deployed()?);
    if is_hopeless && changes(&deployed, spec).is_empty() { Some(failure.line) } else { None }
}

/// The objection if `spec` runs an older Flink than the one that wrote the state.
pub fn older_flink(spec: &Spec, writer: Option<&Spec>, point: Option<&RestorePoint>) -> Option<Continuity> {
    let reader = spec.running_flink()?;
    let writer = writer.and_then(Spec::running_flink);
    let downgrade = Downgrade { writer, reader };
    let format_in_file = point.and_then(|point| point.header).map(|header| header.format_version);
    let format_of_writer = writer.map(|writer| newest_format(writer).unwrap_or(u32::MAX));
    if let Some(readable) = newest_format(reader)
        && format_in_file.or(format_of_writer) > Some(readable)
    {
        return Some(Continuity::WillNotStart(Obstacle::UnreadableFormat(downgrade)));
    }
    if writer > Some(reader) {
        return Some(Continuity::Unproven(Gap::OlderFlink(downgrade)));
    }
    None
}

/// The version of `_metadata` that a Flink writes, which is also the highest that it reads. `None` for a Flink that is
/// newer than this plugin.
fn newest_format(flink: (u32, u32)) -> Option<u32> {
    match flink {
        (0 | 1, ..=15) => Some(3),
        (1, _) => Some(4),
        (2, 0) => Some(5),
        (2, 1 | 2) => Some(6),
        _ => None,
    }
}

/// The differences in what runs, and not in when or from where it is started.
fn changes(old: &Spec, new: &Spec) -> Vec<SpecChange> {
    let mut changes = spec::changes(old, new, new.mode());
    changes.retain(|change| change.weight > Weight::Ignore && !change.is_control());
    changes
}

/// Every change counts unless it is known to be harmless. A variable or a volume can change what the job's code builds.
/// The parallelism decides which operators are chained, and so what their generated ids are.
fn could_alter_the_graph(spec: &Spec, change: &SpecChange) -> bool {
    match change.difference.path.keys().collect::<Vec<_>>()[..] {
        // With a fixed number of TaskManagers, the parallelism is that of all their slots.
        ["flinkConfiguration", "taskmanager.numberOfTaskSlots"] => !spec.value()["taskManager"]["replicas"].is_null(),
        ["flinkConfiguration", key] => !RUNTIME_SETTINGS.iter().any(|prefix| key.starts_with(prefix)),
        ["jobManager" | "taskManager", "resource" | "resources", ..]
        | ["jobManager", "replicas"]
        | ["ingress" | "logConfiguration" | "serviceAccount" | "imagePullPolicy", ..] => false,
        _ => true,
    }
}
