//! A job that was deleted comes back from its manifest, with all but the last moments of its count.

use crate::job::{BLUE_GREEN, CHECKPOINT_INTERVAL, FLINK_2, Job, LAST_STATE, ROCKSDB, scenario};
use crate::shipping::{Shipper, Tool};

/// Upgrades it once, so that nothing in the cluster names its last run, and then uninstalls it.
fn uninstall_and_bring_back(job: &Job, tool: Tool) {
    let helm = Shipper { tool, namespace: &job.namespace };
    helm.preview(&job.manifest(), "at-risk").success();
    helm.release(&job.manifest()).success();
    job.await_run("v1");
    job.wait(&[]).success();
    helm.release(&job.release(&["v2"]).manifest()).success();
    job.await_run("v2");
    job.await_counts(3 * CHECKPOINT_INTERVAL);
    job.wait(&[]).success();
    let manifest = job.save_manifest();
    job.mounted(&["restore", "-f", &manifest, "--from=latest", "--yes"]).expect_status(1);

    helm.uninstall();
    job.kubectl(&["wait", "--for=delete", "--timeout=3m", "flinkdeployments", "--all"]);
    let missing = job.namespace.plugin(["diagnose", "counter"]).output();
    assert!(missing.expect_status(2).stderr.contains("restore -f MANIFEST --from latest"), "{missing}");
    helm.preview(&job.manifest(), "at-risk").expect_status(1);
    let listed = job.mounted(&["restore-points", "-f", &manifest, "-ojson"]);
    assert!(listed.success().json()["doubt"].is_null(), "{listed}");

    job.mounted(&["restore", "-f", &manifest, "--from=latest", "--yes"]).success();
    let (old, new) = job.await_handover("v2");
    new.assert_continues(&old);
    assert!(old.reached - new.restored <= 2 * CHECKPOINT_INTERVAL, "{new:?} is too far behind {old:?}");

    let runs = job.runs().len();
    helm.adopt(&job.manifest()).success();
    job.wait(&[]).success();
    assert_eq!(job.runs().len(), runs, "taking the job over should restart nothing");
    helm.release(&job.release(&["v3"]).manifest()).success();
    let (old, new) = job.await_handover("v3");
    new.assert_continues(&old);
}

#[test]
fn a_job_that_helm_has_uninstalled_comes_back() {
    scenario(&[ROCKSDB], |job, _| uninstall_and_bring_back(job, Tool::Helm4));
}

#[test]
#[ignore = "runs with --all"]
fn a_job_of_flink_2_with_ha_comes_back() {
    scenario(&[FLINK_2, LAST_STATE], |job, _| uninstall_and_bring_back(job, Tool::Helm3));
}

#[test]
#[ignore = "runs with --all"]
fn a_parent_comes_back() {
    scenario(&[BLUE_GREEN], |job, _| uninstall_and_bring_back(job, Tool::Helm4));
}

#[test]
#[ignore = "runs with --all"]
fn a_job_that_is_applied_again_and_starts_empty_fails_the_wait() {
    scenario(&[], |job, _| {
        job.apply().await_run("v1");
        job.wait(&[]).success();
        job.act("savepoint", &[]);
        job.kubectl(&["delete", &job.object]);

        assert_eq!(job.release(&["v2"]).apply().await_run("v2").restored, 0);
        let failed = job.wait(&[]);
        assert!(failed.expect_status(1).stdout.contains("bluegreen restore-points"), "{failed}");
        job.wait(&["--accept=state-not-carried"]).success();
    });
}
