//! The places in the cluster and in Flink that name a restore point.

use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::flink::api::resource::{JobManager, is_restore_point};
use crate::flink::api::{Colour, PARENT};
use crate::flink::config::File;
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::deployment::validation::CHECKPOINT_DIRECTORY;
use crate::flink::evidence::ha;
use crate::flink::evidence::rest::{Checkpoint, Restored};
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};

const CLAIM_MODE: &[&str] = &["execution.state-recovery.claim-mode", "execution.savepoint-restore-mode"];

/// Where a generated configuration or a JobManager's log names what the job started from.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"^execution\.(?:savepoint|state-recovery)\.path: '?";
    let pattern = format!(
        r"(?m)(?:{keys}|Starting job [0-9a-f]+ from savepoint |Restoring job .* located at )([^ '\r\n]+?)\.?(?:[ '\r]|$)"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// What the cluster and Flink tell of, in no order.
pub fn all(facts: &DeploymentFacts, directory: Option<&str>) -> Vec<RestorePoint> {
    let sources = [in_flink(facts), in_ha_data(facts, directory), in_status(facts), in_snapshots(facts), starts(facts)];
    sources.concat()
}

/// Where Flink puts the checkpoints of the job that is deployed now.
pub fn directory(facts: &DeploymentFacts) -> Option<String> {
    let root = facts.settings.under_any(CHECKPOINT_DIRECTORY).if_present()?;
    if facts.settings.is("execution.checkpointing.create-subdir", "false") {
        return Some(root);
    }
    Some(format!("{}/{}", root.trim_end_matches('/'), facts.resource.status.job.job_id.as_ref()?))
}

/// Whether a job of the present id has run. A deployment from HA data keeps the id, and any other gets a new one.
pub fn has_run(facts: &DeploymentFacts) -> bool {
    let resource = facts.resource;
    let is_from_ha_data = resource.status.job.upgrade_savepoint_path.is_some() && resource.restore_point().is_none();
    (was_stable(facts) || is_from_ha_data) && !resource.is_suspended()
}

/// Whether the operator has seen the deployed spec run.
pub fn was_stable(facts: &DeploymentFacts) -> bool {
    let record = &facts.resource.status.reconciliation;
    record.last_stable_spec.is_some() && record.last_stable_spec == record.last_reconciled_spec
}

pub fn is_checkpoint_of(job_id: &str, path: &str) -> bool {
    path.contains(&format!("/{job_id}/chk-"))
}

fn point(path: Option<&str>, source: Source, taken: Option<Timestamp>) -> Option<RestorePoint> {
    Some(RestorePoint::new(path.filter(|path| is_restore_point(path))?, source, taken))
}

fn in_flink(facts: &DeploymentFacts) -> Vec<RestorePoint> {
    let Some(checkpoints) = facts.live().and_then(|job| job.checkpoints()) else { return Vec::new() };
    let kept = |checkpoint: Option<&Checkpoint>, source| {
        let checkpoint = checkpoint.filter(|checkpoint| !checkpoint.discarded)?;
        point(checkpoint.external_path.as_deref(), source, checkpoint.trigger_timestamp)
    };
    let latest = &checkpoints.latest;
    [kept(latest.completed.as_ref(), Source::Checkpoint), kept(latest.savepoint.as_ref(), Source::Savepoint)]
        .into_iter()
        .flatten()
        .collect()
}

fn in_ha_data(facts: &DeploymentFacts, directory: Option<&str>) -> Vec<RestorePoint> {
    let (Some(directory), Some(id)) = (directory, &facts.resource.status.job.job_id) else { return Vec::new() };
    if facts.live().is_some_and(|job| job.last_checkpoint().is_some()) {
        return Vec::new();
    }
    let maps = ha::job_config_maps(facts.view, &facts.resource.cluster()).unwrap_or_default();
    let number = maps.iter().filter(|map| map.name().contains(id)).find_map(ha::newest_checkpoint);
    // What a job starts from is filed under its number too, wherever it is.
    let restored = facts.live().and_then(|job| job.checkpoints()?.latest.restored.as_ref());
    let is_elsewhere = |it: &&Restored| it.external_path.as_ref().is_some_and(|path| !is_checkpoint_of(id, path));
    let number = number.filter(|_| restored.filter(is_elsewhere).and_then(|it| it.id) != number);
    Vec::from_iter(point(number.map(|number| format!("{directory}/chk-{number}")).as_deref(), Source::HaData, None))
}

fn in_status(facts: &DeploymentFacts) -> Vec<RestorePoint> {
    let (resource, info) = (facts.resource, &facts.resource.status.job.savepoints);
    let history = info.savepoint_history.iter().chain(&info.last_savepoint);
    let history =
        history.filter_map(|savepoint| point(savepoint.location.as_deref(), Source::History, savepoint.taken()));
    // The operator notes the newest state of a job that it sees end, and may lose sight of the job afterwards.
    let is_own = |path: &&str| resource.status.job.job_id.as_ref().is_some_and(|id| is_checkpoint_of(id, path));
    let has_ended = resource.job_state().has_ended() && resource.job_manager() != Some(JobManager::Missing);
    let end = resource.restore_point().filter(|path| has_ended || is_own(path));
    point(end, Source::End, None).into_iter().chain(history).collect()
}

fn in_snapshots(facts: &DeploymentFacts) -> Vec<RestorePoint> {
    // A checkpoint's resource stays COMPLETED when Flink has replaced the checkpoint with a newer one.
    let is_periodic = !facts.settings.get("execution.checkpointing.interval").is_absent();
    let mut is_replaced = is_periodic || facts.live().is_some();
    let mut points = Vec::new();
    for snapshot in facts.snapshots().into_iter().chain(of_forerunners(facts)) {
        let Outcome::Completed { path, at } = &snapshot.outcome else { continue };
        if snapshot.is_savepoint || !std::mem::replace(&mut is_replaced, true) {
            let source = Source::Snapshot(snapshot.object.id().clone());
            points
                .extend(point(Some(path), source, *at).map(|point| RestorePoint { image: snapshot.image(), ..point }));
        }
    }
    points
}

/// The savepoints of a parent's earlier children. Those since this child's start are of a release that did not take over.
fn of_forerunners(facts: &DeploymentFacts) -> Vec<StateSnapshot> {
    let subject = Some(facts.review.subject).filter(|subject| subject.kind == PARENT);
    let Some(parent) = subject.and_then(|id| facts.view.get(id).if_present()) else { return Vec::new() };
    let of_child = |id: &_| StateSnapshot::since(facts.view, id, parent.meta().creation_timestamp).unwrap_or_default();
    let all = Colour::children_of(parent.id());
    all.iter().flat_map(of_child).filter(|it| it.is_savepoint && it.created() < facts.resource.created()).collect()
}

pub fn starts(facts: &DeploymentFacts) -> Vec<RestorePoint> {
    let resource = facts.resource;
    // A job that has claimed its start deletes it with its first checkpoints.
    let is_claimed =
        facts.settings.under_any(CLAIM_MODE).if_present().is_some_and(|mode| mode.eq_ignore_ascii_case("claim"));
    if is_claimed && has_run(facts) {
        return Vec::new();
    }
    let file = if facts.is_session_job() { None } else { facts.view.get(&File::location(facts.id())).if_present() };
    let files =
        file.iter().filter_map(|map| map.value()["data"].as_object()).flatten().filter_map(|(_, text)| text.as_str());
    let log = if facts.is_session_job() { None } else { facts.log() };
    let written = files.chain(log).filter_map(|text| Some(START.captures(text)?.get(1)?.as_str()));
    let last = resource.restore_point().into_iter().chain(written.filter(|path| !path.contains("/chk-")));
    let replaced = facts.history.0.iter().filter(|event| event.reason == "SpecChanged").filter_map(|event| {
        let (old, _) = event.message.split_once("job.initialSavepointPath : ")?.1.split_once(" -> ")?;
        point((old != "null").then_some(old), Source::EarlierInitial, None)
    });
    let last = last.filter_map(|path| point(Some(path), Source::LastStart, None));
    last.chain(point(resource.spec.initial_savepoint(), Source::Initial, None)).chain(replaced).collect()
}
