//! A Flink job's pods under the real scheduler. The operator's objects are recordings.

use serde_json::{Value, json};

use crate::cluster::{Cluster, LATER, config, expect_words, pod};
use crate::recording::Recording;

fn job_manager(cluster: &Cluster, child: &Value) -> String {
    let name = child["metadata"]["name"].as_str().unwrap();
    let mut pod = pod(name, name, "flink", "2");
    json_patch::merge(&mut pod["metadata"]["labels"], &json!({"app": name, "component": "jobmanager"}));
    cluster.work.apply(&pod);
    name.to_owned()
}

fn load(cluster: &Cluster, name: &str) -> Recording {
    let recording = Recording::named(name);
    cluster.work.load(&recording.files()[0]);
    recording
}

#[test]
fn a_full_queue_is_the_cause_beneath_a_transition() {
    let cluster = Cluster::running(&config("{name: flink, resources: {max: {vcore: 3}}}"));
    let mut recording = load(&cluster, "transition-in-progress");
    cluster.await_phase(&job_manager(&cluster, recording.object("blue")), "Running");
    job_manager(&cluster, recording.object("green"));
    let report = cluster.await_cause(&format!("{} {LATER}", recording.parent_name()), "queue-full");
    expect_words(&report, &["root.flink", "both colours"]);
}

#[test]
fn preview_warns_when_the_queue_cannot_hold_both_colours() {
    let queue = |max: u32| config(&format!("{{name: flink, resources: {{max: {{vcore: {max}}}}}}}"));
    let cluster = Cluster::running(&queue(4));
    let mut recording = load(&cluster, "healthy-active-blue");
    cluster.await_phase(&job_manager(&cluster, recording.object("blue")), "Running");
    let mut parent = cluster.work.get(&format!("flinkbgdep/{}", recording.parent_name()));
    let one_each = json!({"resource": {"cpu": 1.5, "memory": "1024m"}, "replicas": 1});
    json_patch::merge(
        &mut parent["spec"]["template"]["spec"],
        &json!({"jobManager": one_each, "taskManager": one_each}),
    );
    // No Flink answers in this tier.
    let preview = || cluster.feed("preview -f- --fail-on=at-risk --accept=state-unproven", &parent.to_string());

    expect_words(&preview().expect_status(1).stdout, &["queue-full", "It needs 3 vcore", "root.flink uses 2 vcore"]);
    cluster.feed("scheduler apply -f- --yes", &queue(5)).success();
    preview().success();
}
