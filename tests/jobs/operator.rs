//! An operator that is down, and one that is installed without Blue/Green, as older ones are.

use std::fs;

use crate::diagnosis::Expected;
use crate::job::{PATIENCE, scenario_alone};
use crate::server::{exported, kubectl};
use crate::sound::start;

#[test]
#[ignore = "runs with --all"]
fn a_status_is_frozen_while_the_operator_is_down() {
    scenario_alone(&[], |job, judge| {
        job.apply().await_run("v1");
        let stopped = StoppedOperator::new();
        job.release(&["v2"]).apply().await_counts(10);
        assert_eq!(job.last_run().release, "v1");
        judge.expect("operator-down", Expected::alarm().because("operator-not-reconciling"));
        let waited = job.namespace.plugin(["wait", &job.object, "--timeout=2s"]).output();
        assert!(waited.expect_status(2).stderr.contains("The operator is down"), "{waited}");

        drop(stopped);
        let (old, new) = job.await_handover("v2");
        new.assert_resumes(&old);
        judge.expect("operator-back", Expected::healthy());

        let _stopped = StoppedOperator::new();
        job.kubectl(&["delete", "deployment/counter", "--cascade=foreground"]);
        assert_eq!(job.namespace.get(&job.object)["status"]["jobStatus"]["state"], "RUNNING");
        judge.expect("operator-down-and-job-gone", Expected::alarm().because("operator-not-reconciling"));
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_plain_job_needs_no_blue_green_definition() {
    scenario_alone(&[], |job, judge| {
        let _removed = RemovedDefinition::new();
        judge.expect_status("empty-namespace", &job.namespace.plugin(["diagnose"]).output(), 0);
        start(job, judge, "without-bluegreen");
        for args in [&["diagnose"][..], &["diagnose", "counter"], &["wait", "counter"]] {
            judge.expect_status(
                &format!("without-bluegreen-{}", args.join("-")),
                &job.namespace.plugin(args).output(),
                0,
            );
        }
    });
}

/// The operator has no pod while this lives.
struct StoppedOperator;

impl StoppedOperator {
    fn new() -> Self {
        scale_operator(0);
        let timeout = format!("--timeout={}s", PATIENCE.as_secs());
        kubectl(["delete", "pods", "--all", "--namespace=flink-operator", &timeout]).output().success();
        Self
    }
}

impl Drop for StoppedOperator {
    fn drop(&mut self) {
        scale_operator(1);
        let available = ["wait", "deployment", "--all", "--namespace=flink-operator", "--for=condition=Available"];
        kubectl(available).arg(format!("--timeout={}s", PATIENCE.as_secs())).output().success();
    }
}

fn scale_operator(replicas: u8) {
    let replicas = format!("--replicas={replicas}");
    kubectl(["scale", "deployment/flink-kubernetes-operator", "--namespace=flink-operator", &replicas])
        .output()
        .success();
}

/// The cluster and the operator know no FlinkBlueGreenDeployment while this lives.
struct RemovedDefinition(String);

impl RemovedDefinition {
    fn new() -> Self {
        let path = "flink-kubernetes-operator/crds/flinkbluegreendeployments.flink.apache.org-v1.yml";
        let definition = fs::read_to_string(exported("RIG_IMAGES").join(path)).expect("the image holds the definition");
        change_definition("delete", &definition);
        Self(definition)
    }
}

impl Drop for RemovedDefinition {
    fn drop(&mut self) {
        change_definition("create", &self.0);
    }
}

/// The operator picks its controllers when it starts.
fn change_definition(verb: &str, definition: &str) {
    let _stopped = StoppedOperator::new();
    kubectl([verb, "-f-"]).stdin(definition).output().success();
}
