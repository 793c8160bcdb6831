//! What a JobManager's log says of how its job was started.

use std::sync::LazyLock;

use regex::Regex;

use super::job::JobEvidence;
use super::options::IGNORE_UNCLAIMED_STATE;
use super::pod::Role;
use super::settings::Settings;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::snapshot::{Depth, LogPart, Unread};

static START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)(?:Starting job [0-9a-f]+ from savepoint |Restoring job .* located at )([^ '\r\n]+?)\.?(?:[ '\r]|$)";
    Regex::new(pattern).expect("the pattern is valid")
});
/// Flink has one wording for a start from a path, and one for a start from HA data.
static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:Skipping savepoint|Skipped checkpoint) state for operator .*?([0-9a-f]{32})";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The first path that a job is said to start from.
pub fn start_path(log: &str) -> Option<&str> {
    Some(START.captures(log)?.get(1)?.as_str())
}

/// Whether a job with this spec drops the state of operators that it no longer has, in place of failing.
pub fn may_skip_state(spec: &Spec, settings: &Settings) -> bool {
    match spec.allows_non_restored_state() {
        Some(is_allowed) => is_allowed,
        None => settings.option_is(&IGNORE_UNCLAIMED_STATE, "true"),
    }
}

/// The ids of the operators whose state Flink skipped when it started the job. Only the log tells of that.
pub fn skipped_operators(job: &JobEvidence) -> Result<Vec<String>, Unread> {
    let resource = job.resource;
    if job.view.depth() < Depth::Deep || resource.has_stopped_in_order() {
        return Ok(Vec::new());
    }
    // Switching the option off restarts nothing, so the spec may no longer say how the job was started.
    let may_skip = |spec: &Spec| may_skip_state(spec, &job.running_settings);
    let could_skip = resource.deployed().as_ref().is_some_and(may_skip) || may_skip(&resource.spec);
    if !could_skip || was_meant_to_skip(resource) {
        return Ok(Vec::new());
    }
    if let Err(why) = &job.pods {
        return Err(why.clone());
    }
    // An application's job is the first thing that its JobManager starts. A session's may be the last.
    let parts: &[_] = if job.is_session_job() { &[LogPart::Beginning, LogPart::End] } else { &[LogPart::Beginning] };
    let mut operators = Vec::new();
    for pod in job.pods(Role::JobManager).filter(|pod| pod.is_running()) {
        for part in parts {
            let log = job.log_of(pod, *part).known()?.unwrap_or_default();
            let own = if job.is_session_job() { start_of(log, resource.status.job.job_id.as_deref()) } else { log };
            operators.extend(SKIPPED.captures_iter(own).map(|found| found[1].to_owned()));
        }
    }
    operators.sort_unstable();
    operators.dedup();
    Ok(operators)
}

/// Whether it was redeployed with the option on for that start alone, as `restore --allow-non-restored-state` does.
fn was_meant_to_skip(resource: &Resource) -> bool {
    let has_both = |spec: &Spec| spec.redeploy_nonce().is_some() && spec.allows_non_restored_state() == Some(true);
    resource.deployed().is_some_and(|deployed| has_both(&deployed))
        && resource.spec.allows_non_restored_state() != Some(true)
}

/// The part of a shared log in which this job's savepoint is loaded. The lines on skipped state name no job.
fn start_of<'l>(log: &'l str, job_id: Option<&str>) -> &'l str {
    let Some(id) = job_id else { return "" };
    let rest = log.split_once(&format!("Starting job {id} from savepoint")).map_or("", |(_, rest)| rest);
    rest.split_once(&format!("Restoring job {id}")).map_or(rest, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_session_cluster_only_the_jobs_own_start_counts() {
        let start = |job: &str, operator: &str| {
            let skipped = format!("Skipping savepoint state for operator {}.", operator.repeat(32));
            format!("Starting job {job} from savepoint s3://a (allowing)\n{skipped}\nRestoring job {job} from\n")
        };
        let log = start("aa", "1") + &start("bb", "2");
        let skipped: Vec<_> =
            SKIPPED.captures_iter(start_of(&log, Some("aa"))).map(|found| found[1].to_owned()).collect();
        assert_eq!(skipped, ["1".repeat(32)]);
        assert_eq!(start_of(&log, Some("cc")), "");
    }
}
