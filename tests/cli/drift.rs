//! `diff` and `preview` on objects of any kind, recorded from a real server.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, bluegreen, fixture};

fn cases() -> Vec<Value> {
    let text = fs::read_to_string(fixture("drift/objects.jsonl")).expect("the fixture is readable");
    text.lines().map(|line| serde_json::from_str(line).expect("a case is JSON")).collect()
}

fn case(name: &str) -> Value {
    cases().into_iter().find(|case| case["name"] == name).expect(name)
}

fn diff(live: &Value, flags: &[&str]) -> Output {
    bluegreen(["diff", "-f", "-"]).args(flags).stdin(live.to_string()).output()
}

fn preview(manifest: &str, live: &Value, flags: &[&str]) -> Output {
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    fs::write(&file, live.to_string()).expect("the scratch file is writable");
    bluegreen(["preview", "-f", "-", "--against"]).arg(file.path()).args(flags).stdin(manifest).output()
}

/// A ConfigMap or Secret that was applied with one `data` and now has another.
fn edited(kind: &str, applied: &Value, live: &Value) -> Value {
    let record = json!({"apiVersion": "v1", "kind": kind, "data": applied});
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": record.to_string()});
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "app", "annotations": annotations}, "data": live})
}

#[test]
fn every_recorded_case_gets_its_verdict_at_the_paths_that_the_server_changed() {
    for case in cases().iter().filter(|case| case["meaningful"].is_boolean()) {
        let name = case["name"].as_str().unwrap();
        let previewed = preview(case["manifest"].as_str().unwrap(), &case["live"], &["-ojson"]);
        let diffed = (!name.starts_with("edited-")).then(|| diff(&case["live"], &["--record=last-applied", "-ojson"]));
        if case["addedByHand"] == true {
            // No apply would change it, and yet it has drifted.
            previewed.success();
            assert_eq!(diffed.unwrap().expect_status(1).json()["objects"][0]["changed"], true, "{name}");
            continue;
        }
        for output in diffed.into_iter().chain([previewed]) {
            let object = &output.json()["objects"][0];
            assert_eq!(object["changed"], case["meaningful"], "{name}\n{output}");
            output.expect_status(i32::from(case["meaningful"] == true));
            for difference in object["differences"].as_array().unwrap() {
                let mut changed = case["paths"].as_array().unwrap().iter().filter_map(Value::as_str);
                assert!(changed.any(|path| difference["path"].as_str().unwrap().starts_with(path)), "{name}\n{output}");
            }
        }
    }
}

#[test]
fn a_difference_names_its_writer() {
    insta::assert_snapshot!(diff(&case("deployment-set-image")["live"], &[]));
    let report = diff(&case("deployment-set-image")["live"], &["-ojson"]).json();
    assert_eq!(report["objects"][0]["differences"][0]["manager"], "kubectl-set");
}

#[test]
fn all_lists_the_cosmetic_differences_and_still_exits_0() {
    insta::assert_snapshot!(diff(&case("deployment-cpu-1000m-memory-1024Mi")["live"], &["--all"]));
}

#[test]
fn preview_counts_a_field_that_the_manifest_dropped() {
    let case = case("edited-deployment-env-dropped");
    insta::assert_snapshot!(preview(case["manifest"].as_str().unwrap(), &case["live"], &[]));
}

#[test]
fn preview_warns_that_a_meaningless_order_still_replaces_the_pods() {
    let case = case("deployment-volumes-reordered");
    let output = preview(case["manifest"].as_str().unwrap(), &case["live"], &[]);
    assert!(output.success().stdout.contains("still replaces the pods"), "{output}");
}

#[test]
fn embedded_text_gets_a_line_diff_with_its_secrets_masked() {
    let config =
        |password, end| format!("a: 1\nb: 2\nc: 3\npassword: {password}\nd: 4\ne: 5\nf: 6\ng: 7\nh: 8\ni: 9{end}");
    // `printf 'queues:\n- name: a\n' | gzip -n | base64`, and the same with `b`.
    let zipped = [
        "H4sIAAAAAAAAAyssTS1NLbbi0lXIS8xNtVJI5AIAPXqruhIAAAA=",
        "H4sIAAAAAAAAAyssTS1NLbbi0lXIS8xNtVJI4gIA/imGkRIAAAA=",
    ];
    let applied = json!({"app.yaml": config("old", "\n"), "queues.gz": zipped[0]});
    let live = json!({"app.yaml": config("new", ""), "queues.gz": zipped[1]});
    insta::assert_snapshot!(diff(&edited("ConfigMap", &applied, &live), &[]));
}

#[test]
fn a_secrets_values_show_only_on_request() {
    let secret =
        edited("Secret", &json!({"a": "YWxwaGE=", "b": "YmV0YQ=="}), &json!({"a": "Z2FtbWE=", "c": "ZGVsdGE="}));
    let manifest = "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: gamma, d: epsilon}}";
    for flags in [&["--all"][..], &["--all", "-ojson"]] {
        for output in [diff(&secret, flags), preview(manifest, &secret, flags)] {
            let shown = output.expect_status(1).to_string();
            for value in ["alpha", "beta", "gamma", "delta", "epsilon", "YWxw", "YmV0", "Z2Ft", "ZGVs", "ZXBz"] {
                assert!(!shown.contains(value), "{shown}");
            }
        }
    }
    let report = diff(&secret, &["--show-secrets", "-ojson"]).json();
    assert_eq!(report["objects"][0]["differences"][0]["new"], "gamma");
}

#[test]
fn without_a_record_diff_points_to_preview_which_says_what_it_cannot_know() {
    let live = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app", "namespace": "shop"}});
    let output = diff(&live, &[]);
    assert!(output.expect_status(2).stderr.contains("no last-applied annotation"), "{output}");
    assert!(output.stderr.contains("preview -f"), "{output}");
    let report =
        preview("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}", &live, &["-ojson"]).success().json();
    assert_eq!(report["objects"][0]["namespace"], "shop");
    assert_eq!(report["notChecked"][0]["what"], "fields that the manifest of configmap/app has dropped");
}

#[test]
fn a_null_label_asks_for_its_removal() {
    let mut live = edited("ConfigMap", &json!(null), &json!({}));
    live["metadata"]["labels"] = json!({"a": "1", "b": "2"});
    let manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, labels: {a: null}}}";
    let report = preview(manifest, &live, &["-ojson"]).expect_status(1).json();
    assert_eq!(report["objects"][0]["differences"][0]["path"], "metadata.labels.a");
}

#[test]
fn any_json_annotation_can_be_the_record() {
    let annotations = json!({"example.com/applied": r#"{"data": {"a": "1"}}"#, "example.com/note": "hello"});
    let metadata = json!({"name": "app", "annotations": annotations});
    let live = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "2"}});
    let report = diff(&live, &["--record=example.com/applied", "-ojson"]).expect_status(1).json();
    assert_eq!(report["objects"][0]["differences"][0]["path"], "data.a");
    for (record, complaint) in
        [("example.com/note", "is not a JSON object"), ("other", "has no annotation other"), ("status", "no object")]
    {
        let output = diff(&live, &["--record", record]);
        assert!(output.expect_status(2).stderr.contains(complaint), "{output}");
    }
}

#[test]
fn preview_tells_a_new_object_from_one_that_the_files_say_nothing_of() {
    let live = edited("ConfigMap", &json!({}), &json!({}));
    let created = preview("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}", &live, &[]);
    assert!(created.expect_status(1).stdout.contains("does not exist yet"), "{created}");
    let unknown = preview("{apiVersion: v1, kind: Service, metadata: {name: app}}", &live, &[]);
    assert!(unknown.expect_status(2).stderr.contains("the files hold no Service"), "{unknown}");
}

#[test]
fn a_scale_to_zero_counts_and_a_revision_never_does() {
    let record = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"minReadySeconds": 5}});
    let annotations = json!({
        "kubectl.kubernetes.io/last-applied-configuration": record.to_string(),
        "deployment.kubernetes.io/revision": "2",
    });
    let mut live = record;
    live["metadata"] = json!({"name": "web", "annotations": annotations});
    diff(&live, &["--strict"]).success();
    live["spec"]["replicas"] = 0.into();
    assert!(diff(&live, &[]).expect_status(1).stdout.contains("spec.replicas"));
}
