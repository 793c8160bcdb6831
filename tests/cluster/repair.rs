//! Consent, dry runs, rights and the journal. No operator runs here; `tests/operator` shows that repairs help.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::pty::Terminal;
use crate::server::Namespace;
use crate::setting::{
    DELETE_EDIT, EDIT_DELETE, EDIT_WAKE, PARENT, REPAIR, WITHOUT_FLINK, expect_said, journals, load, loaded, objects,
    repairable, rules, save,
};

/// The verb and address of each of the plugin's requests that was not a read.
fn writes(namespace: &Namespace) -> Vec<String> {
    let is_write = |event: &Value| {
        event["userAgent"].as_str().unwrap().starts_with("kubectl-bluegreen")
            && ["patch", "delete"].contains(&event["verb"].as_str().unwrap())
    };
    let events = namespace.audit_events().into_iter().filter(is_write);
    events.map(|event| format!("{} {}", event["verb"], event["requestURI"])).collect()
}

#[test]
fn on_a_terminal_only_yes_writes() {
    let namespace = repairable(EDIT_WAKE);
    let before = objects(&namespace);
    let answer = |line: &str, keys: &str| {
        let mut terminal = Terminal::start(&namespace, &format!("{line} {WITHOUT_FLINK}"));
        terminal.await_question();
        terminal.answer(keys)
    };
    let (ctrl_c, ctrl_d) = ("\u{3}", "\u{4}");
    for keys in ["\n", "n\n", "yesterday\n", ctrl_c, ctrl_d] {
        expect_said(&answer("repair orders", keys), 2, &["1. Patch the status", "\u{1b}[32m", "Nothing was written."]);
    }
    expect_said(&answer("repair orders >/dev/null", "n\n"), 2, &["1. Patch the status"]);
    assert_eq!((objects(&namespace), journals(&namespace)), (before.clone(), Vec::new()));

    expect_said(
        &answer("repair orders --no-wait", "y\n"),
        0,
        &["Carry out this plan on the cluster test?", "orders patched", "keeps what was there before"],
    );
    assert_ne!(objects(&namespace), before);
}

#[test]
fn what_changes_while_the_user_reads_is_not_what_they_confirmed() {
    let namespace = repairable(EDIT_WAKE);
    let mut terminal = Terminal::start(&namespace, &format!("repair orders --no-wait {WITHOUT_FLINK}"));
    terminal.await_question();
    namespace.patch(PARENT, &json!({"spec": {"template": {"spec": {"job": {"state": "suspended"}}}}}));
    let before = objects(&namespace);
    expect_said(&terminal.answer("y\n"), 2, &["no longer the one confirmed", "Nothing was written."]);
    assert_eq!(objects(&namespace), before);
}

#[test]
fn without_a_terminal_a_piped_yes_is_no_consent() {
    let namespace = repairable(EDIT_WAKE);
    let output = namespace.plugin(["repair", "orders", WITHOUT_FLINK]).stdin("y\n").output();
    expect_said(&output, 2, &["1. Patch the status", "needs --yes", "Nothing was written."]);
    assert_eq!(writes(&namespace), [""; 0]);
}

#[test]
fn a_client_dry_run_sends_nothing_and_a_server_dry_run_stores_nothing() {
    let namespace = repairable(DELETE_EDIT);
    let before = objects(&namespace);
    for flag in ["--dry-run", "--dry-run=client"] {
        expect_said(&namespace.plugin(REPAIR).arg(flag).output(), 0, &["1. Delete", "(dry run)"]);
    }
    assert_eq!(writes(&namespace), [""; 0]);

    expect_said(&namespace.plugin(REPAIR).arg("--dry-run=server").output(), 0, &["(server dry run)"]);
    let sent = writes(&namespace);
    assert!(sent.len() == 2 && sent.iter().all(|write| write.contains("dryRun=All")), "{sent:?}");
    assert_eq!((objects(&namespace), journals(&namespace)), (before, Vec::new()));
}

#[test]
fn a_hazard_must_be_accepted_by_name() {
    let namespace = repairable("aborted-transition");
    namespace.patch(PARENT, &json!({"spec": {"template": {"spec": {"image": "orders:next"}}}}));
    for flags in [&[][..], &["--accept=state-loss"]] {
        let output = namespace.plugin(REPAIR).args(flags).output();
        expect_said(&output, 2, &["pending-transition. Nothing was written."]);
    }
    assert_eq!(writes(&namespace), [""; 0]);
    namespace.plugin(REPAIR).arg("--accept=pending-transition").output().success();
    assert_eq!(namespace.find("flinkdep/orders-green"), None);
}

#[test]
fn the_repair_role_carries_out_each_plan_exactly_and_leaves_no_second_one() {
    for recording in [EDIT_WAKE, DELETE_EDIT, EDIT_DELETE, "target-child-missing", "last-reconciled-spec-corrupt"] {
        let namespace = repairable(recording);
        let repairer = namespace.service_account("repairer", &rules(&["read", "repair"]));
        let mut expected = objects(&namespace);
        let plan = namespace.plugin_as(&repairer, REPAIR).arg("-ojson").output().success().json()["plans"][0].take();
        assert_eq!(plan["outcome"], "applied");
        for step in plan["steps"].as_array().unwrap() {
            let name = step["object"].as_str().unwrap().split_once('/').unwrap().1;
            match expected.iter().position(|object| object["metadata"]["name"] == name) {
                Some(at) if step["action"] == "patch" => json_patch::merge(&mut expected[at], &step["patch"]),
                Some(at) => drop(expected.remove(at)),
                None => assert_eq!(step["action"], "wait"),
            }
        }
        let mut found = objects(&namespace);
        found.iter_mut().chain(&mut expected).for_each(|object| object["metadata"]["resourceVersion"] = Value::Null);
        assert_eq!(found, expected, "{recording}");
        let again = namespace.plugin_as(&repairer, REPAIR).arg("-ojson").output().json();
        assert_eq!(again["plans"][0]["steps"], json!([]), "{recording}");
    }
}

#[test]
fn a_missing_right_on_a_later_step_stops_the_repair_before_its_first() {
    for (recording, missing) in [(EDIT_WAKE, "patch"), (EDIT_DELETE, "delete")] {
        let namespace = repairable(recording);
        let mut rules = rules(&["read", "repair"]);
        let on_children = |rule: &&mut Value| rule["resources"] == json!(["flinkdeployments"]);
        let rule = rules.as_array_mut().unwrap().iter_mut().find(on_children).unwrap();
        rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != missing);
        let (limited, before) = (namespace.service_account("limited", &rules), objects(&namespace));
        for flags in [&[][..], &["--dry-run=server"]] {
            let output = namespace.plugin_as(&limited, REPAIR).args(flags).output();
            expect_said(
                &output,
                2,
                &[
                    &format!(r#"cannot {missing} resource "flinkdeployments""#),
                    "table of roles",
                    "Nothing was written.",
                ],
            );
        }
        assert_eq!(objects(&namespace), before);
    }
}

#[test]
fn the_journal_is_private_and_keeps_what_was_replaced_and_deleted() {
    let namespace = repairable(DELETE_EDIT);
    let (green, parent) = (namespace.get("flinkdep/orders-green"), namespace.get(PARENT));
    let output = namespace.plugin(REPAIR).output();
    let [(path, journal)] = &journals(&namespace)[..] else { panic!("no single journal after\n{output}") };
    expect_said(&output, 0, &[&format!("Journal {} keeps", journal["id"].as_str().unwrap())]);
    assert!(!output.stdout.contains("bluegreen undo"), "a deletion cannot be taken back: {output}");

    let folder = namespace.state_home().join("kubectl-bluegreen");
    assert_eq!([path, &folder].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777), [0o600, 0o700]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(journal["cluster"]["uid"], namespace.get("namespace/kube-system")["metadata"]["uid"]);
    assert_eq!(journal["subjectUid"], parent["metadata"]["uid"]);
    let entries = journal["entries"].as_array().unwrap().iter();
    let kept: Vec<_> = entries.map(|entry| json!([entry["action"], entry["confirmed"], entry["before"]])).collect();
    assert_eq!(kept, [json!(["delete", true, green]), json!(["patch", true, parent])]);
}

#[test]
fn without_a_journal_nothing_is_written() {
    let namespace = repairable(EDIT_WAKE);
    let (folder, before) = (save(&namespace, "a-file", "").join("journals"), objects(&namespace));
    let output = namespace.plugin(REPAIR).arg("--journal-dir").arg(&folder).output();
    expect_said(&output, 2, &["cannot write the journal", folder.to_str().unwrap(), "Nothing was written."]);
    assert_eq!(objects(&namespace), before);
}

#[test]
fn a_finalizer_is_waited_for_and_never_stripped() {
    let namespace = loaded(DELETE_EDIT);
    let trigger = || namespace.get(PARENT)["status"].get("savepointTriggerId").cloned();
    let output = namespace.plugin(REPAIR).arg("--timeout=1s").output();
    expect_said(&output, 2, &["still held by flinkdeployments.flink.apache.org/finalizer", "only partly done"]);
    assert!(trigger().is_some());

    namespace.patch("flinkdep/orders-green", &json!({"metadata": {"finalizers": null}}));
    namespace.plugin(REPAIR).output().success();
    assert_eq!(trigger(), None);
}

#[test]
fn a_controller_that_never_reacts_is_not_called_recovered() {
    let namespace = repairable(EDIT_WAKE);
    let output = namespace.plugin(["repair", "orders", "--yes", "--timeout=1s", WITHOUT_FLINK]).output();
    expect_said(&output, 1, &["Waiting for the controller", "it has not helped"]);
}

#[test]
fn several_targets_stop_at_the_first_that_fails() {
    let namespace = loaded(DELETE_EDIT);
    load(&namespace, EDIT_WAKE, "refunds");
    let before = namespace.get("flinkbgdep/refunds");
    let output = namespace.plugin(REPAIR).args(["refunds", "--timeout=1s"]).output();
    expect_said(&output, 2, &[&format!("Stopped before {}/refunds.", namespace.name)]);
    assert_eq!(namespace.get("flinkbgdep/refunds"), before);
}

#[test]
fn the_wake_is_sent_where_nothing_shows_that_the_edit_is_unseen() {
    let namespace = repairable(EDIT_WAKE);
    // The server keeps no managed fields for an object that has lost them.
    namespace.patch(PARENT, &json!({"metadata": {"managedFields": [{}]}}));
    let plan = namespace.plugin(REPAIR).args(["--dry-run", "-ojson"]).output().json();
    let output = namespace.plugin(REPAIR).args(["--only", plan["plans"][0]["fixes"][0].as_str().unwrap()]).output();
    expect_said(&output, 0, &["orders patched", "orders-blue patched"]);
}
