//! `scheduler apply` and `diff`, and what `preview` says of a change beside what the scheduler then does.

use serde_json::{Value, json};

use crate::cluster::{
    Cluster, LATER, PATIENCE, admin, ask, await_queue, config, config_map, expect_words, store, store_text,
};
use crate::server::{eventually, kubectl};

fn limited(vcore: u32) -> String {
    config(&format!("{{name: batch, resources: {{max: {{vcore: {vcore}}}}}}}"))
}

fn stored() -> Value {
    admin(&["get", "configmap/yunikorn-configs", "-ojson"]).json()
}

fn running_max() -> Value {
    ask("partition/default/queue/root.batch").unwrap()["maxResource"]["vcore"].take()
}

#[test]
fn apply_keeps_the_encoding_and_the_other_keys_and_returns_once_it_runs() {
    let cluster = Cluster::running(&limited(4));
    cluster.feed("scheduler apply -f- --yes", &limited(5)).success();
    assert_eq!(
        (running_max(), &stored()["data"]),
        (json!(5000), &json!({"log.level": "INFO", "queues.yaml": limited(5)}))
    );

    cluster.run("scheduler encode --to=gzip --yes --accept=key-restored").success();
    let as_saved = format!("\u{feff}# Quotas\n{}", limited(6)).replace('\n', "\r\n");
    let applied = cluster.feed("scheduler apply -f- --yes", &as_saved);
    println!("{}", applied.success().stdout);
    assert_eq!((running_max(), &stored()["data"]), (json!(6000), &json!({"log.level": "INFO"})));
    assert_eq!(
        cluster.feed("scheduler apply -f- --yes -ojson", &as_saved).success().json()["plans"][0]["outcome"],
        "nothing-to-do"
    );

    let before = stored();
    for bad in ["", "partitions: [", &limited(7).replace("provided", "providd")] {
        cluster.feed("scheduler apply -f- --yes", bad).expect_status(1);
    }
    cluster.feed("scheduler apply -f-", &limited(7)).expect_status(2);
    assert_eq!(stored(), before);
    cluster.start("resident", "batch", "6");
    expect_words(&cluster.run("undo --yes").expect_status(2).stdout, &["quota-lowered"]);
    let undone = cluster.run("undo --yes --accept=new-fault");
    expect_words(&undone.success().stdout, &["kubectl bluegreen diagnose"]);
    await_queue("batch", "/maxResource/vcore", &json!(5000));

    admin(&["delete", "configmap/yunikorn-configs"]);
    let created = cluster.feed("scheduler apply -f- --yes", &limited(8));
    expect_words(&created.success().stdout, &["No undo", "--print-running", "value: namespace", "vcore: 8"]);
    assert_eq!(running_max(), 8000);
    expect_words(&cluster.run("undo --yes").expect_status(1).stdout, &["That created", "yunikorn-configs"]);
    expect_words(&cluster.run("undo --list").success().stdout, &["queue config"]);
}

#[test]
fn the_running_config_is_the_way_back_from_a_bad_one() {
    let text = config(
        "{name: batch, adminacl: ' Ops', maxapplications: 9, properties: {application.sort.policy: fair},
          resources: {guaranteed: {memory: 1Gi}, max: {vcore: 4, nvidia.com/GPU: 1}},
          limits: [{limit: each, users: ['*'], maxresources: {vcore: 2, memory: 1Gi}}]},
         {name: '007', parent: true, childtemplate: {resources: {max: {vcore: 1}}}}",
    );
    let cluster = Cluster::running(&text);
    cluster.run("scheduler diff").success();
    assert_eq!(cluster.run("version -ojsonpath={.scheduler.version}").success().stdout, "1.9.0");
    store_text(&text.replace("vcore: 4", "vcore: 8").replace("provided", "providd"));
    let diff = cluster.run("scheduler diff -ojson").expect_status(1).json();
    assert_eq!(
        diff["differences"],
        json!([
            {"queue": "root", "setting": "placementrules", "old": "provided", "new": "providd"},
            {"queue": "root.batch", "setting": "max vcore", "old": "4", "new": "8"},
        ])
    );
    println!("{}", cluster.run("scheduler diff").stdout);

    let before = ask("partition/default/queue/root.batch");
    let running = cluster.run("scheduler diff --print-running").success().stdout.clone();
    cluster.feed("scheduler validate --strict --server-side -f-", &running).success();
    cluster.feed("scheduler apply -f- --yes", &running).success();
    cluster.run("scheduler diff").success();
    assert_eq!(ask("partition/default/queue/root.batch"), before);
}

#[test]
fn preview_names_the_applications_that_a_change_then_hurts() {
    let queues = |max: u32| {
        format!("{{name: spark, properties: {{quota.preemption.delay: 1s}}, resources: {{max: {{vcore: {max}}}}}}}")
    };
    let cluster = Cluster::running(&config(&format!("{}, {{name: old}}, {{name: empty}}, {{name: leaf}}", queues(8))));
    for (name, queue) in [("etl", "spark"), ("report", "spark"), ("resident", "old"), ("driver", "leaf")] {
        cluster.start(name, queue, "2");
    }
    let preview = |text: &str| {
        cluster.feed(
            "preview -f- --fail-on=at-risk",
            &config_map(&json!({"data": {"queues.yaml": text, "log.level": "INFO"}})),
        )
    };
    preview(&config(&format!("{}, {{name: old}}, {{name: leaf}}", queues(4)))).success();

    let harmful = config(&format!("{}, {{name: leaf, parent: true}}", queues(2)));
    let warned = preview(&harmful).expect_status(1).stdout.clone();
    println!("{warned}");
    expect_words(
        &warned,
        &["quota-lowered", "etl and report", "queue-removed", "resident", "queue-not-a-leaf", "driver"],
    );
    assert!(!warned.contains("root.empty"), "{warned}");

    expect_words(
        &cluster.feed("scheduler apply -f- --yes", &harmful).expect_status(2).stderr,
        &["--accept running-work"],
    );
    cluster.feed("scheduler apply -f- --yes --accept=running-work", &harmful).success();
    await_queue("old", "/status", &json!("Draining"));
    eventually(PATIENCE, || {
        ["pod/etl", "pod/report"].iter().find(|pod| cluster.work.find(pod).is_none()).ok_or("none was preempted")
    });
}

#[test]
fn a_dropped_config_leaves_the_old_queues_draining() {
    let cluster = Cluster::running(&limited(4));
    cluster.start("resident", "batch", "1");
    let for_1_4 = limited(4).replace("quotapreemptionenabled", "enabled");
    let double = cluster.feed("scheduler encode --to=double -f- -ojson", &for_1_4).success().json();
    store(&json!({"binaryData": double["binaryData"]}));
    await_queue("batch", "/status", &json!("Draining"));
    let report = cluster.await_cause(&format!("-n yunikorn {LATER}"), "gzip-double-encoded");
    expect_words(&report, &["Draining under their old limits: root.batch"]);
    cluster.run("repair deployment/yunikorn-scheduler -n yunikorn --yes").success();
    await_queue("batch", "/status", &json!("Active"));
}

#[test]
fn what_validate_calls_useless_is_so() {
    let useless = config("{name: old, resources: {max: {memory: 800000}}}, {name: free, resources: {max: {cpu: 1}}}");
    let cluster = Cluster::running(&useless);
    let effects = |text: &str| {
        let report = cluster.feed("scheduler validate --strict -f- -ojson", text).expect_status(1).json();
        report["warnings"].as_array().unwrap().iter().map(|warning| warning["effect"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(effects(&useless), ["fits-no-pod", "limits-nothing"]);
    cluster.start("greedy", "free", "8");
    cluster.submit("tiny", "old", "1");
    cluster.await_cause("pod/tiny", "request-never-fits");

    let closed = config("{name: free}").replace("submitacl: '*'", "");
    assert_eq!(effects(&closed), ["nobody-may-submit"]);
    cluster.feed("scheduler apply -f- --yes --accept=running-work", &closed).success();
    cluster.submit("refused", "free", "1");
    cluster.await_phase("refused", "Failed");
}

#[test]
fn an_encoded_file_that_is_piped_to_kubectl_keeps_the_other_keys() {
    let cluster = Cluster::running(&limited(4));
    let apply = |manifest: &str| kubectl(["apply", "-f-"]).stdin(manifest).output().success().stdout.clone();
    apply(&config_map(&json!({"data": {"queues.yaml": limited(4), "log.level": "INFO"}})));
    apply(&cluster.feed("scheduler encode --to=gzip -f-", &limited(5)).success().stdout);
    assert_eq!(stored()["data"], json!({"log.level": "INFO"}));
    await_queue("batch", "/maxResource/vcore", &json!(5000));
}

#[test]
fn memory_that_is_read_as_bytes_is_a_hazard() {
    let cluster = Cluster::running(&limited(4));
    let before = stored();
    for resources in ["max: {memory: 64}", "guaranteed: {memory: 64}"] {
        let text = config(&format!("{{name: batch, resources: {{{resources}}}}}"));
        let stopped = cluster.feed("scheduler apply -f- --yes", &text);
        expect_words(&stopped.expect_status(2).stdout, &["quantity-in-bytes"]);
    }
    assert_eq!(stored(), before);
}
