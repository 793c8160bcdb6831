//! What files alone show of a change to the scheduler, of a useless config, and of a scheduler that is down.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, bluegreen};
use crate::yunikorn::{base64, gzip, on, scheduler};

fn config(partition: &str, queue: &str) -> String {
    format!(
        "partitions:\n- {{name: default, {partition} queues: [{{name: root, submitacl: '*', queues: [{queue}]}}]}}\n"
    )
}

fn plain(text: &str) -> Value {
    json!({"data": {"queues.yaml": text}})
}

/// The action, then each finding with its severity.
fn preview(before: &Value, after: &Value) -> String {
    let live = tempfile::NamedTempFile::new().unwrap();
    fs::write(&live, json!({"apiVersion": "v1", "kind": "List", "items": scheduler("1.9.0", before)}).to_string())
        .unwrap();
    let output = on(&scheduler("1.9.0", after)[1..], &format!("preview -ojson --against {}", live.path().display()));
    let object = &output.json()["objects"][0];
    let findings = object["findings"].as_array().unwrap().iter().map(|it| format!(" {}:{}", it["id"], it["severity"]));
    format!("{}{}", object["action"], findings.collect::<String>()).replace('"', "")
}

fn validate(text: &str, flags: &[&str]) -> Output {
    bluegreen(["scheduler", "validate", "-f-"]).args(flags).stdin(text).output()
}

#[test]
fn a_change_to_a_queue_names_its_risk() {
    let preempting = "preemption: {quotapreemptionenabled: true},";
    let batch = |max: u32| {
        format!("{{name: batch, properties: {{quota.preemption.delay: 1m}}, resources: {{max: {{vcore: {max}}}}}}}")
    };
    for (before, after, expected) in [
        (config("", &batch(8)), config("", &batch(9)), "reload"),
        (config("", &batch(8)), config("", &batch(8).replace("batch", "Batch")), "reload"),
        (config("", &batch(8)), config("", &batch(4)), "reload quota-lowered:note"),
        (config(preempting, &batch(8)), config(preempting, &batch(4)), "reload quota-lowered:at-risk"),
        (config("", &batch(8)), config(preempting, &batch(8)), "reload quota-lowered:at-risk"),
        (config("", "{name: a}"), config("", "{name: a, maxapplications: 1}"), "reload queue-access-changed:note"),
        (config("", "{name: a}"), config("", "{name: a, queues: [{name: b}]}"), "reload queue-not-a-leaf:at-risk"),
        (config("", "{name: a, queues: [{name: b}]}"), config("", "{name: c}"), "reload queue-removed:at-risk"),
    ] {
        assert_eq!(preview(&plain(&before), &plain(&after)), expected, "{after}");
    }
}

#[test]
fn a_change_that_the_scheduler_does_not_take_in_is_no_reload() {
    let (old, new) = (config("", "{name: a}"), config("", "{name: a}, {name: b}"));
    let with = |text: &str, key: &str, value: &str| json!({"data": {"queues.yaml": text, key: value}});
    let interval = |text, value| with(text, "service.schedulingInterval", value);
    let frozen = |text| with(text, "service.enableConfigHotRefresh", "false");
    let shadowed = |text| json!({"data": {"queues.yaml": text}, "binaryData": {"queues.yaml.gz": base64(gzip(&old))}});
    for (before, after, expected) in [
        (plain(&old), with(&old, "log.level", "DEBUG"), "reload"),
        (interval(&old, "1s"), interval(&old, "2s"), "hold scheduler-needs-restart:note"),
        (interval(&old, "1s"), interval(&new, "2s"), "reload scheduler-needs-restart:note"),
        (frozen(&old), frozen(&new), "hold hot-refresh-disabled:note scheduler-needs-restart:note"),
        (shadowed(&old), shadowed(&new), "nothing queue-config-shadowed:at-risk"),
        (plain(&old), plain(&format!("{old}{}", "# padding\n".repeat(110_000))), "fail configmap-near-limit:stuck"),
    ] {
        assert_eq!(preview(&before, &after), expected);
    }
}

#[test]
fn a_config_that_stops_all_work_fails_and_one_that_limits_nothing_only_if_strict() {
    let sound = config("", "{name: a, resources: {max: {vcore: 1, memory: 8589934592}}}");
    validate(&sound, &["--strict"]).success();
    for (old, new, effect, is_safe) in [
        ("submitacl: '*',", "", "nobody-may-submit", false),
        ("name: default", "name: prod", "no-default-partition", false),
        ("vcore", "cpu", "limits-nothing", true),
        ("8589934592", "800000", "fits-no-pod", true),
        ("name: default,", "name: default, placementrules: [{name: providd}],", "rules-dropped", false),
    ] {
        let text = sound.replace(old, new);
        let report = validate(&text, &["-ojson"]).expect_status(i32::from(!is_safe)).json();
        assert_eq!(
            json!([report["valid"], report["safe"], report["warnings"][0]["effect"]]),
            json!([true, is_safe, effect])
        );
        validate(&text, &["--strict"]).expect_status(1);
    }
    let report = on(&scheduler("1.9.0", &plain(&sound.replace("vcore", "cpu"))), "diagnose -ojson").success().json();
    assert_eq!(report["subjects"][0]["findings"][0]["id"], "queue-config-useless");
}

#[test]
fn a_charts_values_are_judged_by_the_config_in_them() {
    for (queue, status) in [("{name: a}", 0), ("{name: a.b}", 1)] {
        let text = config("", queue);
        let yaml = format!(
            "# Values\nreplicaCount: 1\nyunikornDefaults:\n  kubernetes.qps: 50\n  queues.yaml: |\n    {}",
            text.replace('\n', "\n    ")
        );
        let json = json!({"yunikornDefaults": {"queues.yaml": text}}).to_string();
        validate(&yaml.replace("queues.yaml", "queue.yaml"), &[]).expect_status(1);
        for values in [format!("\u{feff}---\n{yaml}").replace('\n', "\r\n"), yaml, json] {
            let report = validate(&values, &["-ojson"]).expect_status(status).json();
            assert_eq!(report["source"], "yunikorn-defaults data[queues.yaml]", "{values}");
        }
    }
}

#[test]
fn a_scheduler_with_no_ready_pod_is_stuck_once_it_has_had_time_to_start() {
    let verdict = |status: Value, at: &str| {
        let mut objects = scheduler("1.9.0", &plain(&config("", "{name: a}")));
        objects[0]["status"] = status;
        on(&objects, &format!("diagnose -ojson --at=2026-01-01T00:{at}:00Z")).json()["subjects"][0]["verdict"].take()
    };
    let unready =
        json!({"conditions": [{"type": "Available", "status": "False", "lastTransitionTime": "2026-01-01T00:00:00Z"}]});
    assert_eq!(verdict(unready.clone(), "01"), "progressing");
    assert_eq!(verdict(unready, "05"), "stuck");
    assert_eq!(verdict(json!({"readyReplicas": 1}), "05"), "healthy");
    assert_eq!(verdict(Value::Null, "05"), "healthy");
}
