//! Rewrites leaked lines in a cluster's ConfigMap, and has a crash-looping JobManager read them.

use crate::analysis::advice::Advice;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::plan::{Action, Part, Refusal, Step};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::compare::{Difference, FieldPath};
use crate::flink::api::resource::{JobManager, Resource};
use crate::flink::api::{DEPLOYMENT, Dialect};
use crate::flink::causes::config::{self, ConfigReview, LeakEffect, LeakedLine, LegacyConfigFile};
use crate::flink::diagnosis::examine::examine;
use crate::flink::evidence::generated;
use crate::flink::evidence::pod::{self, Pod, Role};
use crate::flink::plans::draft::Draft;
use crate::snapshot::View;

/// By then the kubelet has put an edited ConfigMap into a pod's volume.
const KUBELET_SYNC: SignedDuration = SignedDuration::from_mins(2);

/// Adds the steps for one cluster, and what the user should know about them.
pub fn add(draft: &mut Draft, review: &ConfigReview, cluster: &Resource, options: &RepairOptions) {
    let id = cluster.object.id();
    let is_wanted = options.include(config::YAML_DIALECT_LEAK) || options.include(config::STANDARD_YAML_IN_SPEC);
    if !is_wanted || id.kind != DEPLOYMENT || cluster.is_paused() || cluster.object.is_terminating() {
        return;
    }
    let file = match review.view.get(&generated::location(id)).known() {
        Ok(config_map) => config_map.and_then(|config_map| LegacyConfigFile::read(&config_map, cluster)),
        Err(why) if !cluster.is_up() => {
            draft.warnings.push(format!("{} was not checked: {why}.", generated::location(id)));
            return;
        }
        Err(_) => None,
    };
    let Some(file) = file else { return };
    if is_never_read(review, cluster) {
        return;
    }
    let wanted = file.lines.iter().filter(|line| options.include(line.cause));
    let rewrites: Vec<_> = wanted.clone().filter_map(|line| Some((line, line.leak.value.to_legacy()?))).collect();
    let is_left = |line: &&LeakedLine| rewrites.iter().all(|(rewritten, _)| !std::ptr::eq(*rewritten, *line));
    draft.refusals.extend(wanted.filter(is_left).map(no_legacy_form));
    if let Some((line, _)) = rewrites.first()
        && file.config_map.value()["immutable"] == true
    {
        let why = format!("{} is immutable.", file.config_map.id());
        let remedy = review.lasting_fix(line.cause, &cluster.spec);
        draft.refusals.push(Refusal { cause: Some(line.cause), why, remedy });
        return;
    }
    let left: Vec<_> = file.lines.iter().filter(is_left).collect();
    if !rewrites.is_empty() {
        draft.steps.push(rewrite(&file, &rewrites));
        let is_among = |cause: &Cause| rewrites.iter().any(|(line, _)| line.cause == *cause);
        for cause in config::ALL.iter().copied().filter(is_among) {
            draft.afterwards.extend(review.lasting_fix(cause, &cluster.spec));
            // A value that comes from the spec is still a fault afterwards, so only a leak can be ended here.
            let is_ended = cause == config::YAML_DIALECT_LEAK && left.iter().all(|line| line.cause != cause);
            if is_ended && !draft.fixes.contains(&cause) {
                draft.fixes.push(cause);
            }
        }
        draft.warnings.push(format!(
            "The next redeploy of {} loses this fix: an upgrade, a restart, a resume, a rollback or a new colour writes the file afresh.",
            id.name
        ));
    }
    if left.iter().any(|line| line.leak.effect == LeakEffect::Fatal) {
        return;
    }
    if rewrites.iter().any(|(line, _)| line.leak.effect != LeakEffect::Harmless) {
        restart_crashing_job_managers(draft, review.view, cluster, |_| true);
    } else if rewrites.is_empty()
        && let Some(rewritten) = file.rewritten()
    {
        // An earlier run has rewritten the file, and this is the rest of its plan.
        restart_crashing_job_managers(draft, review.view, cluster, |pod| has_not_read(pod, rewritten));
    }
}

/// Whether the image looks for the other file, so that no edit of this one helps.
fn is_never_read(review: &ConfigReview, cluster: &Resource) -> bool {
    let is_mismatch =
        |finding: &Finding| finding.cause == config::FLINK_VERSION_MISMATCH && finding.severity == Severity::Stuck;
    examine(review, cluster).iter().any(is_mismatch)
}

fn no_legacy_form(line: &LeakedLine) -> Refusal {
    Refusal {
        cause: Some(line.cause),
        why: format!("{} is left as it is: flink-conf.yaml cannot hold a # or a line break in a value.", line.leak.key),
        remedy: vec![Advice::say("Change the value at its source, or move to Flink 2.x.")],
    }
}

fn rewrite(file: &LegacyConfigFile, rewrites: &[(&LeakedLine, String)]) -> Step {
    let change = |(line, legacy): &(&LeakedLine, String)| Difference {
        path: FieldPath::root().key("data").key(Dialect::Legacy.file()).key(&line.leak.key),
        old: line.leak.text.clone().into(),
        new: legacy.clone().into(),
    };
    let why = "Rewrites these values in the legacy syntax. Every other byte stays.";
    let step = Step::patch(&file.config_map, Part::Main, file.patch(rewrites), why)
        .then("Nothing: the operator does not watch this ConfigMap. Each process reads it when it next starts.");
    Step { shown_as: Some(rewrites.iter().map(change).collect()), ..step }
}

fn restart_crashing_job_managers(draft: &mut Draft, view: &View, cluster: &Resource, is_stale: impl Fn(&Pod) -> bool) {
    let pods = match Pod::of(view, cluster.object.id()) {
        Ok(pods) => pods,
        Err(_) if cluster.job_manager() == Some(JobManager::Ready) => Vec::new(),
        Err(why) => {
            draft.warnings.push(format!(
                "No pod is deleted, as none could be read: {why}. A crash-looping JobManager reads the file by itself within about 7 minutes."
            ));
            return;
        }
    };
    let job_managers = pods.iter().filter(|pod| pod.role == Role::JobManager);
    let crashing: Vec<_> = job_managers.filter(|pod| pod.is_down_after_crash(view.now()) && is_stale(pod)).collect();
    if !draft.steps.is_empty() && crashing.is_empty() && cluster.job_manager() == Some(JobManager::Ready) {
        draft.warnings.push(
            "The running JobManager is not restarted, and keeps the values that it read at its start.".to_owned(),
        );
    }
    for pod in crashing {
        let why = "Flink is not running in this pod, which would wait out a back-off of up to 5 minutes.";
        let delete = Step::new(&pod.object, Action::Delete, why);
        draft.steps.push(delete.then("Its Deployment starts a new pod, which reads the repaired file."));
    }
}

/// Whether a pod is from before the rewrite, and has not been started since the new file reached it.
fn has_not_read(pod: &Pod, rewritten: Timestamp) -> bool {
    let started = pod.main().and_then(pod::last_exit).and_then(|exit| exit.started_at.as_ref());
    pod.created_at().is_some_and(|created| created <= rewritten)
        && started.is_none_or(|at| at.0 < time::after(rewritten, KUBELET_SYNC))
}
