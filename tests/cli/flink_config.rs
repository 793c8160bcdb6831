//! The YAML dialect leak and its relatives, and the repair of the file.

use std::fs;

use serde_json::{Value, json};

use crate::deployments::check;
use crate::recording::faults;
use crate::scene::{NOW, Scene};
use crate::support::{bluegreen, fixture};

const JARS: &str = "pipeline.jars: ['local:///job.jar']\n";
const STANDARD: &[&str] = &["config.yaml"];

fn repaired(text: &str) -> Option<String> {
    let report = Scene::running().file(text).run(&["repair", "-ojson", "--show-secrets"]).json();
    report["plans"][0]["steps"][0]["patch"]["data"]["flink-conf.yaml"].as_str().map(str::to_owned)
}

#[test]
fn every_case_gets_its_verdict_and_its_repair() {
    let folders = fs::read_dir(fixture("flink-config")).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let case: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let run = |command| bluegreen([command, "-o", "json", "-f"]).arg(folder.join("cluster.yaml")).output().json();
        let (subject, plan) = (&run("diagnose")["subjects"][0], &run("repair")["plans"][0]);
        assert_eq!(
            [
                &subject["verdict"],
                &json!(faults(subject).first()),
                &plan["steps"][0]["patch"]["data"]["flink-conf.yaml"]
            ],
            [&case["verdict"], &case["cause"], &case["repairedConfig"]],
            "{}",
            folder.display()
        );
    }
}

#[test]
fn every_measured_value_is_rewritten_as_flink_reads_it_or_left() {
    let (mut before, mut after) = (String::new(), String::new());
    for row in fs::read_to_string(fixture("flink-config/values.jsonl")).unwrap().lines() {
        let row: Value = serde_json::from_str(row).unwrap();
        let wanted = if row["representable"] == true {
            &row["legacy"]
        } else {
            row.get("alternative").unwrap_or(&row["leaked"])
        };
        for (file, value) in [(&mut before, &row["leaked"]), (&mut after, wanted)] {
            file.extend([row["key"].as_str().unwrap(), ": ", value.as_str().unwrap(), "\n"]);
        }
    }
    assert_eq!(repaired(&before).unwrap(), after);
}

#[test]
fn exactly_the_lists_and_maps_of_flink_1_are_rewritten() {
    let (mut before, mut after) = (String::new(), String::new());
    for row in fs::read_to_string(fixture("flink-config/typed-options.tsv")).unwrap().lines().skip(1) {
        let [key, shape, first, _, element, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let (leaked, legacy) = match (shape, element) {
            ("map", _) => ("{a: b}", "a:b"),
            (_, "map") => ("[{a: b}]", "a:b"),
            _ => ("[a, b]", "a;b"),
        };
        let is_left = first.starts_with('2') || key.ends_with("program-args") || key.ends_with("serialization-config");
        let key = key.replace('*', "prom");
        before.extend([key.as_str(), ": ", leaked, "\n"]);
        after.extend([key.as_str(), ": ", if is_left { leaked } else { legacy }, "\n"]);
    }
    assert_eq!(repaired(&before).unwrap(), after);
}

#[test]
fn every_other_byte_is_kept() {
    let file = |jars: &str, labels: &str| {
        format!("# pipeline.jars: [a]\r\n  pipeline.jars:   {jars}  # see [b]\r\nempty: \rkubernetes.secrets: {labels}")
    };
    assert_eq!(repaired(&file("['x:/é']", "{? key\n  : value}")).unwrap(), file("x:/é", "key:value"));
    for line in [
        "pipeline.jars: [a-z]+;x",
        "pipeline.jars:[a]",
        "kubernetes.secrets.tls: [a]",
        "kubernetes.secrets: [a]",
        "pipeline.jars: [a",
    ] {
        assert_eq!(repaired(line), None, "{line}");
    }
}

#[test]
fn an_item_in_brackets_of_its_own_is_not_repaired_twice() {
    for (leaked, legacy) in [("['[a-z]']", "'[a-z]'"), ("['[a', 'b]']", "'[a';b]"), ("['[a']", "'[a'")] {
        let line = |value| format!("classloader.parent-first-patterns.additional: {value}\n");
        assert_eq!(repaired(&line(leaked)), Some(line(legacy)));
        assert_eq!(repaired(&line(legacy)), None);
    }
}

#[test]
fn a_value_with_no_legacy_form_is_named_and_a_pod_that_would_still_crash_is_left() {
    let text = "pipeline.jars: ['local:///a#b.jar']\nexternal-resources: [gpu]\n";
    let plan = Scene::starting("ERROR").crashing("Error", 1).file(text).plan();
    assert_eq!(plan["steps"].as_array().unwrap().len(), 1, "{plan:#}");
    assert!(plan["refusals"][0]["why"].as_str().unwrap().starts_with("pipeline.jars is left as it is"));
}

#[test]
fn secrets_inside_a_collection_are_not_shown() {
    let headers = json!({"user.artifacts.http-headers": "{Authorization: Bearer hunter2, X: hunter2}"});
    let line = format!("user.artifacts.http-headers: {}\n", headers["user.artifacts.http-headers"].as_str().unwrap());
    let output = Scene::running().deployed(&json!({"flinkConfiguration": headers})).file(&line).run(&["diagnose"]);
    assert!(output.stdout.contains("http-headers") && !output.stdout.contains("hunter2"), "{output}");
}

#[test]
fn each_cause_is_told_from_its_look_alikes() {
    let crashing = |spec: &Value| Scene::starting("ERROR").deployed(spec).crashing("Error", 1);
    let image = |image: &str, version: &str| crashing(&json!({"image": image, "flinkVersion": version}));
    let overrides = "pipeline.jobvertex-parallelism-overrides: {a: '2'}\n";
    let fingerprint = "kubernetes.jobmanager.annotations: {generation: '1'}\n";
    let setting = |value: Value| json!({"flinkConfiguration": {"external-resources": value}});
    let unapplied = |spec: &Value| Scene::running().patch(&json!({"spec": spec}));
    check(&vec![
        ("stuck: yaml-dialect-leak, crash-loop", crashing(&json!({})).file(JARS)),
        (
            "stuck: yaml-dialect-leak, crash-loop",
            crashing(&json!({"mode": "standalone"})).file("pipeline.classpaths: ['file:///a']"),
        ),
        ("stuck: crash-loop, yaml-dialect-leak", crashing(&json!({})).file(fingerprint)),
        (
            "stuck: crash-loop, yaml-dialect-leak",
            crashing(&json!({})).file(&format!("{JARS}pipeline.jars: local:///job.jar")),
        ),
        ("at-risk: yaml-dialect-leak", Scene::running().file(JARS)),
        ("stuck: yaml-dialect-leak, job-failing", Scene::running().job("FAILED").file(overrides)),
        ("healthy", Scene::running().file(fingerprint).operator(&["flink-conf.yaml"], "")),
        ("at-risk: operator-standard-yaml", Scene::running().operator(STANDARD, "")),
        ("healthy", Scene::running().operator(&[], "")),
        ("healthy", Scene::running().operator(&["config.yaml", "flink-conf.yaml"], "")),
        ("healthy", Scene::running().operator(STANDARD, "kubernetes.operator.watched.namespaces: other")),
        (
            "healthy",
            Scene::running().deployed(&json!({"job": {"state": "suspended"}})).operator(STANDARD, "").file(JARS),
        ),
        ("at-risk: standard-yaml-in-spec", unapplied(&setting(json!("[gpu]")))),
        ("healthy", unapplied(&setting(json!(["gpu"])))),
        ("at-risk: flink-version-mismatch", unapplied(&json!({"image": "flink:2.0.2"}))),
        ("healthy", Scene::running().deployed(&json!({"image": "team/flink:2.3.1"}))),
        ("stuck: flink-version-mismatch, crash-loop", image("registry:5000/flink:1.18.1-java11", "v2_0")),
        ("stuck: flink-version-mismatch, crash-loop", image("orders:7-flink-2.0", "v1_20")),
        ("stuck: crash-loop", image("flink:1.20.4", "v2_0")),
        ("stuck: crash-loop", image("flink-jobs:2.4.1", "v1_20")),
    ]);
}

#[test]
fn a_session_job_gets_the_leak_in_its_request_and_no_repair() {
    let job = |defaults| Scene::running().operator(STANDARD, defaults).hosting_a_job();
    let refusal = "java.lang.IllegalArgumentException: Could not parse value '{a: '2'}' for key 'pipeline.jobvertex-parallelism-overrides'.";
    let failed = job("").job("FAILED").event("JobException", refusal, 1, NOW);
    check(&vec![
        ("healthy", job("parallelism.default: 1")),
        ("at-risk: yaml-dialect-leak", job("pipeline.classpaths: ['file:///a.jar']")),
        ("stuck: yaml-dialect-leak, job-failing", failed.clone()),
    ]);
    let plan = failed.plan();
    assert_eq!((&plan["steps"], &plan["outcome"]), (&json!([]), &json!("refused")));
}

#[test]
fn a_repair_shows_secrets_only_in_what_is_meant_to_be_applied() {
    let scene = Scene::running().file("s3.secret-key: hunter2-hunter2\npipeline.jars: [a, b]\n");
    for (format, is_shown) in
        [(None, false), (Some("-ojson"), false), (Some("-oyaml"), false), (Some("-omanifests"), true)]
    {
        let output = scene.run(&[&["repair"], format.as_slice()].concat());
        assert!(output.stdout.contains("pipeline.jars"), "{output}");
        assert_eq!(output.stdout.contains("hunter2"), is_shown, "{output}");
    }
}
