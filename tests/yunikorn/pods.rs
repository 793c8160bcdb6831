//! Why a pod is Pending.

use serde_json::{Value, json};

use crate::cluster::{Cluster, LATER, PATIENCE, ask, await_queue, config, expect_words, pod, store_text};
use crate::server::eventually;

fn stuck(cluster: &Cluster, name: &str, cause: &str) -> String {
    cluster.await_cause(&format!("pod/{name} {LATER}"), cause)
}

/// The deepest cause for somebody who may read only pods and Events.
#[track_caller]
fn await_told(cluster: &Cluster, name: &str, cause: &str) {
    let rules = json!([{"apiGroups": [""], "resources": ["pods", "events"], "verbs": ["get", "list"]}]);
    let reader = cluster.work.service_account("reader", &rules);
    eventually(PATIENCE, || {
        let output = cluster.work.plugin_as(&reader, ["diagnose", &format!("pod/{name}"), LATER, "-ojson"]).output();
        if output.json()["subjects"][0]["cause"] == cause { Ok(()) } else { Err(output) }
    });
}

#[test]
fn quotas_hold_a_pod_back_until_there_is_room() {
    let cluster = Cluster::running(&config(
        "{name: team, resources: {max: {vcore: 4}}, queues: [{name: a}, {name: b}]},
         {name: few, maxapplications: 1},
         {name: shared, limits: [{users: ['*'], maxresources: {vcore: 1}}]}",
    ));
    for (name, queue, cpu) in [("first", "team.a", "3"), ("only", "few", "1"), ("mine", "shared", "1")] {
        cluster.start(name, queue, cpu);
    }
    for (name, queue, cpu) in
        [("second", "team.b", "2"), ("huge", "team.b", "5"), ("more", "few", "1"), ("too", "shared", "1")]
    {
        cluster.submit(name, queue, cpu);
    }
    assert_eq!(cluster.run("diagnose pod/second -ojson").json()["subjects"][0]["verdict"], "progressing");
    expect_words(&stuck(&cluster, "second", "queue-full"), &["root.team uses 3 vcore, and its max is 4 vcore"]);
    expect_words(&stuck(&cluster, "huge", "request-never-fits"), &["5 vcore", "root.team "]);
    expect_words(&stuck(&cluster, "more", "max-applications-reached"), &["root.few"]);
    expect_words(&stuck(&cluster, "too", "user-limit-reached"), &["nobody"]);
    await_told(&cluster, "second", "queue-full");
    await_told(&cluster, "too", "user-limit-reached");
    cluster.run(&format!("diagnose pod/first {LATER}")).success();

    let queues = cluster.run("scheduler queues root.team").success().stdout.clone();
    let row: Vec<_> = queues.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["root.team", "Active", "1", "3/4", "1Gi", "2"], "{queues}");

    let saved = cluster.run("snapshot pod/second").success().stdout.clone();
    expect_words(&cluster.feed(&format!("diagnose -f- {LATER}"), &saved).stdout, &["root.team uses 3 vcore"]);

    for (gone, waiting) in [("first", "second"), ("mine", "too")] {
        cluster.work.delete(&format!("pod/{gone}"));
        cluster.await_phase(waiting, "Running");
        cluster.run(&format!("diagnose pod/{waiting} {LATER}")).success();
    }
}

fn gang(name: &str, queue: &str, members: u32, selector: &Value) -> Value {
    let group = json!({"name": "workers", "minMember": members, "minResource": {"cpu": "1", "memory": "1Gi"}, "nodeSelector": selector});
    let mut pod = pod(name, name, queue, "1");
    pod["metadata"]["annotations"] = json!({
        "yunikorn.apache.org/task-group-name": "workers",
        "yunikorn.apache.org/task-groups": json!([group]).to_string(),
    });
    pod
}

#[test]
fn a_gang_waits_for_its_placeholders_or_is_rejected() {
    let cluster = Cluster::running(&config("{name: small, resources: {max: {vcore: 4}}}, {name: open}"));
    cluster.start("first", "small", "2");
    cluster.work.apply(&gang("crowded", "small", 3, &json!({})));
    cluster.work.apply(&gang("picky", "open", 2, &json!({"disk": "none"})));
    cluster.work.apply(&gang("huge", "small", 5, &json!({})));
    let mut picky = pod("alone", "alone", "open", "1");
    picky["spec"]["nodeSelector"] = json!({"disk": "none"});
    cluster.work.apply(&picky);

    expect_words(&stuck(&cluster, "crowded", "queue-full"), &["gang-waiting", "root.small"]);
    expect_words(&stuck(&cluster, "picky", "gang-waiting"), &["2 placeholders", "workers"]);
    await_told(&cluster, "picky", "gang-waiting");
    expect_words(&stuck(&cluster, "huge", "application-rejected"), &["larger than max queue allocation"]);
    stuck(&cluster, "alone", "unschedulable");

    for (name, field, value, words) in [
        ("gated", "schedulingGates", json!([{"name": "example.com/approval"}]), "example.com/approval"),
        (
            "unclaimed",
            "volumes",
            json!([{"name": "data", "persistentVolumeClaim": {"claimName": "none"}}]),
            "\"none\" not found",
        ),
    ] {
        let mut pod = pod(name, name, "open", "1");
        pod["spec"][field] = value;
        cluster.work.apply(&pod);
        expect_words(&stuck(&cluster, name, "unschedulable"), &[words]);
    }
}

#[test]
fn a_queue_that_is_missing_draining_or_a_parent_takes_no_pod() {
    let cluster = Cluster::running(&config("{name: old}, {name: split}"));
    cluster.start("resident", "old", "1");
    cluster.start("driver", "split", "1");
    store_text(&config("{name: split, queues: [{name: inner}]}"));
    await_queue("old", "/status", &json!("Draining"));

    cluster.submit("late", "old", "1");
    cluster.submit("lost", "nowhere", "1");
    cluster.work.apply(&pod("executor", "driver", "split", "1"));
    expect_words(&stuck(&cluster, "late", "queue-draining"), &["root.old"]);
    expect_words(&stuck(&cluster, "executor", "queue-not-a-leaf"), &["root.split"]);
    cluster.await_phase("lost", "Failed");
    expect_words(&stuck(&cluster, "lost", "application-rejected"), &["no placement rule matched", "no such queue"]);
    cluster.work.apply(&pod("replacement", "lost", "nowhere", "1"));
    expect_words(&stuck(&cluster, "replacement", "application-rejected"), &["no placement rule matched"]);
}

#[test]
fn a_small_pod_is_told_whom_its_node_is_reserved_for() {
    let cluster = Cluster::running(&config("{name: open}"));
    // The scheduler reserves a node only while its queues have room, and they do not count a pod that it has not placed.
    let mut resident = pod("resident", "resident", "open", "20");
    resident["metadata"]["labels"].take();
    resident["spec"]["schedulerName"].take();
    resident["spec"]["nodeName"] = "node".into();
    cluster.work.apply(&resident);
    cluster.await_phase("resident", "Running");
    cluster.submit("big", "open", "20");
    eventually(PATIENCE, || {
        let nodes = ask("partition/default/nodes").unwrap_or_default();
        if nodes[0]["isReserved"] == true { Ok(()) } else { Err(nodes) }
    });
    cluster.submit("small", "open", "1");
    let report = stuck(&cluster, "small", "node-reserved");
    expect_words(&report, &["/big waits until", "Making this pod smaller cannot help"]);

    cluster.work.delete("pod/resident");
    cluster.await_phase("small", "Running");
}

#[test]
fn a_hard_gang_that_is_given_up_says_so() {
    let cluster = Cluster::running(&config("{name: small, resources: {max: {vcore: 4}}}"));
    cluster.start("first", "small", "2");
    let mut member = gang("hard", "small", 3, &json!({}));
    member["metadata"]["annotations"]["yunikorn.apache.org/schedulingPolicyParameters"] =
        "placeholderTimeoutInSeconds=3 gangSchedulingStyle=Hard".into();
    cluster.work.apply(&member);
    cluster.await_phase("hard", "Failed");
    expect_words(&stuck(&cluster, "hard", "gang-timed-out"), &["placeholder"]);
}

#[test]
fn the_pod_of_a_daemon_set_waits_for_its_own_node() {
    let cluster = Cluster::running(&config("{name: open}"));
    let node = ask("partition/default/nodes").unwrap()[0]["nodeID"].take();
    let daemon = |name: &str| {
        let mut pod = pod(name, name, "open", "20");
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        pod["spec"]["affinity"] =
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod["spec"]});
        cluster.work.apply(&json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
        }));
        let uid = cluster.work.get(&format!("daemonset/{name}"))["metadata"]["uid"].take();
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": uid, "controller": true}]);
        cluster.work.apply(&pod);
    };
    // The scheduler would evict any other kind of pod to make room.
    daemon("logs");
    cluster.await_phase("logs", "Running");
    daemon("metrics");
    expect_words(&stuck(&cluster, "metrics", "required-node-full"), &[node.as_str().unwrap()]);
}
