//! What a diagnosis looks like, and its exit status.

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::support::{bluegreen, parse_objects};

fn fleet() -> Recording {
    let mut fleet = Recording::named("in-place-patch-aborted");
    for name in ["healthy-active-green", "transition-in-progress-1-14", "active-child-not-ready"] {
        fleet.objects.extend(Recording::named(name).objects);
    }
    fleet.later(-6)
}

#[test]
fn several_subjects_give_a_table_worst_first_then_those_that_need_attention() {
    insta::assert_snapshot!(fleet().run(&["diagnose"]));
}

#[test]
fn json_and_yaml_are_the_same_document() {
    let recording = Recording::named("savepoint-failed");
    let json = recording.run(&["diagnose", "-o", "json"]);
    assert_eq!(parse_objects(&recording.run(&["diagnose", "-o", "yaml"]).stdout), [json.json()]);
    insta::assert_snapshot!(json);
}

#[test]
fn jsonpath_picks_from_the_json() {
    let template = r#"jsonpath={range .subjects[?(@.verdict=="stuck")]}{.namespace}/{.name}{"\n"}{end}"#;
    let report = fleet().run(&["status", "-o", "json"]).json();
    let stuck = report["subjects"].as_array().unwrap().iter().filter(|subject| subject["verdict"] == "stuck");
    let names: Vec<_> = stuck.map(|job| format!("{}/{}\n", job["namespace"], job["name"]).replace('"', "")).collect();
    assert!(!names.is_empty());
    assert_eq!(fleet().run(&["status", "-o", template]).expect_status(1).stdout, names.concat());

    for broken in ["jsonpath", "jsonpath={.subjects"] {
        assert_eq!(fleet().run(&["status", "-o", broken]).expect_status(2).stdout, "");
    }
}

#[test]
fn the_plugins_version_is_printed_even_without_a_cluster() {
    let own = bluegreen(["version", "--client", "-o", "jsonpath={.plugin}"]).output();
    assert_eq!(own.success().stdout, env!("CARGO_PKG_VERSION"));
    let all = bluegreen(["version"]).output();
    assert!(all.expect_status(2).stdout.contains(&own.stdout) && all.stderr.contains("--client"), "{all}");
}

#[test]
fn namespaces_and_labels_narrow_files_too() {
    let mut fleet = fleet().patch("parent", &json!({"metadata": {"labels": {"team": "a"}}}));
    let name = format!("flinkbluegreendeployment.flink.apache.org/{}\n", fleet.parent_name());
    let namespace = fleet.object("parent")["metadata"]["namespace"].as_str().unwrap().to_owned();
    assert_eq!(fleet.run(&["diagnose", "-o", "name", "-l", "team in (a,b)"]).stdout, name);
    assert_eq!(fleet.run(&["diagnose", "-o", "name", "-n", &namespace]).stdout, name);
    assert_eq!(fleet.run(&["diagnose", "--no-headers"]).stdout.lines().count(), 4);
}

#[test]
fn fail_on_moves_the_line() {
    let statuses = |name| {
        ["stuck", "at-risk", "never"].map(|line| Recording::named(name).run(&["diagnose", "--fail-on", line]).status)
    };
    assert_eq!(statuses("savepoint-failed"), [1, 1, 0]);
    assert_eq!(statuses("active-child-not-ready"), [0, 1, 0]);
    assert_eq!(statuses("no-children"), [2, 2, 0]);
    assert_eq!(statuses("transition-in-progress"), [0, 0, 0]);
}

#[test]
fn cluster_text_stays_text() {
    let recording =
        Recording::named("savepoint-failed").status(&json!({"error": "Could not start \u{1b}[2J\rTransition"}));
    let output = recording.run(&["diagnose"]);
    assert!(output.stdout.contains(r"\u{1b}[2J\rTransition") && !output.stdout.contains(['\u{1b}', '\r']), "{output}");

    let odd = recording.list().replace(&recording.parent_name(), "a b;$(id)");
    let report: Value = bluegreen(["diagnose", "-f", "-", "-o", "json"]).stdin(odd).output().json();
    let command = report["subjects"][0]["findings"][0]["commands"][0].as_str().unwrap();
    assert!(command.starts_with("kubectl bluegreen repair 'a b;$(id)' -n "), "{command}");
}

#[test]
fn printed_commands_keep_the_context_and_never_a_token() {
    let output = Recording::named("savepoint-failed").run(&["diagnose", "--context", "prod", "--token", "hunter2"]);
    assert!(output.stdout.contains("--context prod\n") && !output.stdout.contains("hunter2"), "{output}");
}

#[test]
fn colour_is_for_terminals_unless_forced() {
    let run = || bluegreen(["diagnose", "-f", "-"]).stdin(Recording::named("savepoint-failed").list());
    assert!(!run().output().stdout.contains('\u{1b}'));
    assert!(run().env("CLICOLOR_FORCE", "1").output().stdout.contains("\u{1b}[31m"));
}
