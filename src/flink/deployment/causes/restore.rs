//! State that cannot be found or restored. Choosing a restore point is always left to the user.

use serde_json::json;

use super::{CHECKPOINT_NOT_ADDRESSABLE, HA_METADATA_MISSING, RESTORE_FAILED, stuck_if};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::{self, Timestamp};
use crate::flink::api::GROUP;
use crate::flink::api::resource::{JobState, is_restore_point};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::snapshot::{Kind, Listing};

const SNAPSHOT: Kind = Kind::new(GROUP, "v1beta1", "FlinkStateSnapshot", "flinkstatesnapshots");
const MAX_DATED_POINTS: usize = 3;

struct RestorePoint {
    path: String,
    source: String,
    taken: Option<Timestamp>,
}

pub fn failed(facts: &DeploymentFacts, line: String) -> Finding {
    facts
        .stuck(RESTORE_FAILED, "The job cannot restore its state.")
        .evidence(line)
        .evidence_from(facts.resource.spec.initial_savepoint().map(|path| format!("initialSavepointPath is {path}")))
        .advise(
            "Correct the path, or deploy a job whose operator uids and serializers fit the state. \
             allowNonRestoredState and a stateless upgrade both lose state for good.",
        )
}

pub fn checkpoint_not_addressable(facts: &DeploymentFacts, _: &[Finding]) -> Option<Finding> {
    let event = facts.event_line(&["CheckpointNotFound"]).filter(|_| !facts.resource.is_ready());
    let evidence = facts.error_line().filter(|_| facts.error.mentions("not externally addressable")).or(event)?;
    let summary =
        "The job has ended with no checkpoint that the operator can address, so every spec change is ignored.";
    let severity =
        stuck_if(facts.resource.is_behind() || facts.resource.job_state() != JobState::Finished, Severity::AtRisk);
    Some(facts.finding(CHECKPOINT_NOT_ADDRESSABLE, severity, summary).evidence(evidence).advise(
        "Delete it and create it again with a checkpoint directory (state.checkpoints.dir). To keep state, start it \
         from a savepoint with initialSavepointPath.",
    ))
}

pub fn ha_metadata_missing(facts: &DeploymentFacts, found: &[Finding]) -> Option<Finding> {
    let resource = facts.resource;
    let is_about_it = |text: &str| text.contains("HA metadata") || text.to_lowercase().contains("manual restore");
    let event =
        facts.events.latest(&["RestoreFailed", "UpgradeFailed"]).filter(|event| event.last >= resource.reconciled());
    let error = facts.error_line().filter(|_| facts.error.chain.iter().any(|text| is_about_it(text)));
    let evidence =
        error.or_else(|| event.filter(|_| !facts.has_job_manager()).map(|event| event.evidence(facts.view.now())))?;
    if resource.is_ready() || resource.awaits_redeploy() || CHECKPOINT_NOT_ADDRESSABLE.is_in(found) {
        return None;
    }
    let summary =
        "The operator does not know the job's latest state, and will not deploy it until you name a restore point.";
    Some(
        facts
            .stuck(HA_METADATA_MISSING, summary)
            .evidence(evidence)
            .evidence_from(ha_line(facts.has_ha_data()))
            .advice(redeploy(facts)),
    )
}

pub fn ha_line(has_data: Option<bool>) -> Option<String> {
    has_data.map(|has| if has { "Its HA ConfigMaps are there" } else { "It has no HA ConfigMap" }.to_owned())
}

/// One ready-made patch for each restore point on record.
pub fn redeploy(facts: &DeploymentFacts) -> Vec<Advice> {
    let resource = facts.resource;
    let next = |field: &str| {
        let specs = [Some(resource.spec.clone()), resource.deployed()].into_iter().flatten();
        specs.filter_map(|spec| spec.value().pointer(field)?.as_i64()).max().unwrap_or(0).wrapping_add(1)
    };
    let points = restore_points(facts);
    if !resource.spec.is_stateful() && points.is_empty() {
        let patch = json!({"spec": {"restartNonce": next("/restartNonce")}});
        return vec![Advice::run("Its spec carries no state. To deploy it again:", Command::patch(facts.id(), &patch))];
    }
    let nonce = next("/job/savepointRedeployNonce");
    let patch = |path: &str| {
        Command::patch(
            facts.id(),
            &json!({"spec": {"job": {"initialSavepointPath": path, "savepointRedeployNonce": nonce}}}),
        )
    };
    if points.is_empty() {
        let text =
            "No restore point is known. Find the newest in its checkpoint or savepoint directory, and start from it:";
        return vec![Advice::run(text, patch("PATH").filling_in("PATH"))];
    }
    let choice = "Choose a restore point; the job does again whatever it did since. Its checkpoint directory may hold a newer one.";
    let offers = points.iter().map(|RestorePoint { path, source, taken }| {
        let taken = taken.map(|taken| format!(", taken {}", time::instant(taken))).unwrap_or_default();
        Advice::run(format!("From {path} ({source}{taken}):"), patch(path)).to(Purpose::Otherwise)
    });
    [Advice::say(choice)].into_iter().chain(offers).collect()
}

fn restore_points(facts: &DeploymentFacts) -> Vec<RestorePoint> {
    let point = |path: Option<&str>, source: &str, taken| {
        Some(RestorePoint {
            path: path.filter(|path| is_restore_point(path))?.to_owned(),
            source: source.to_owned(),
            taken,
        })
    };
    let info = facts.resource.object.part("/status/jobStatus/savepointInfo");
    let history = info["savepointHistory"].as_array().into_iter().flatten().chain([&info["lastSavepoint"]]);
    let mut dated: Vec<_> = history
        .filter_map(|entry| {
            let taken = entry["timeStamp"].as_i64().and_then(|millis| Timestamp::from_millisecond(millis).ok());
            point(entry["location"].as_str(), "savepoint history", taken)
        })
        .collect();
    let snapshots = facts.view.list(&Listing::new(&SNAPSHOT, Some(&facts.id().namespace))).any_present();
    dated.extend(snapshots.iter().filter(|snapshot| !snapshot.is_terminating()).filter_map(|snapshot| {
        let (job, status) = (&snapshot.value()["spec"]["jobReference"], &snapshot.value()["status"]);
        let is_ours =
            job["name"] == facts.id().name && job["kind"].as_str().is_none_or(|kind| kind == facts.id().kind.name);
        let taken = status["resultTimestamp"].as_str().and_then(|time| time.parse().ok());
        point(status["path"].as_str(), &snapshot.id().to_string(), taken)
            .filter(|_| is_ours && status["state"] == "COMPLETED")
    }));
    dated.sort_by_key(|point| std::cmp::Reverse(point.taken));
    dated.truncate(MAX_DATED_POINTS);
    dated.extend(point(facts.resource.restore_point(), "its last upgrade", None));
    dated.extend(point(facts.resource.spec.initial_savepoint(), "where it first started", None));
    let mut seen = std::collections::BTreeSet::new();
    dated.retain(|point| seen.insert(point.path.clone()));
    dated
}
