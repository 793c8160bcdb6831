//! `undo` puts the old values back, or says why it will not.

use std::fs;

use serde_json::json;

use crate::proxy::Proxy;
use crate::scripted::Request;
use crate::server::Namespace;
use crate::setting::{
    DELETE_EDIT, EDIT_WAKE, PARENT, REPAIR, expect_error, expect_said, journals, objects, repairable, rules, state,
};

const UNDO: [&str; 2] = ["undo", "--yes"];

/// A repaired recording, and the id of its journal.
fn repaired(recording: &str) -> (Namespace, String) {
    let namespace = repairable(recording);
    let report = namespace.plugin(REPAIR).arg("-ojson").output().success().json();
    (namespace, report["plans"][0]["journal"].as_str().unwrap().to_owned())
}

#[test]
fn the_repair_role_takes_a_repair_back_once() {
    let namespace = repairable(EDIT_WAKE);
    let repairer = namespace.service_account("repairer", &rules(&["read", "repair"]));
    let run = |args: &[&str]| namespace.plugin_as(&repairer, args).output();
    let before = state(&namespace);
    expect_error(&run(&UNDO), &["no journal of a repair"]);
    run(&REPAIR).success();

    let after = objects(&namespace);
    expect_said(&run(&["undo"]), 2, &["needs --yes"]);
    expect_said(&run(&["undo", "--dry-run=server"]), 0, &["(server dry run)"]);
    assert_eq!(objects(&namespace), after);

    expect_said(&run(&UNDO), 0, &["This comes back"]);
    assert_eq!(state(&namespace), before);
    expect_said(&run(&UNDO), 0, &["nothing to do"]);
    expect_said(&run(&["undo", "--list"]), 0, &[&format!("{}/orders", namespace.name), "(undone)", "undo of "]);
}

#[test]
fn the_printed_command_finds_a_journal_in_another_folder_and_an_undo_can_be_undone() {
    let namespace = repairable("stale-savepoint-trigger");
    let folder = namespace.state_home().join("night shift");
    let mut output = namespace.plugin(REPAIR).arg("--journal-dir").arg(folder).output();
    let repaired = state(&namespace);
    for is_repaired in [false, true] {
        let line = output.success().stdout.lines().last().unwrap();
        output = namespace.plugin(&shlex::split(line).unwrap()[2..]).arg("--yes").output();
        assert_eq!(state(&namespace) == repaired, is_repaired, "{output}");
    }
}

#[test]
fn a_deleted_child_is_named_and_not_created_again() {
    let (namespace, id) = repaired(DELETE_EDIT);
    let output = namespace.plugin(UNDO).output();
    expect_said(&output, 0, &["orders-green was deleted, and is not created again", &format!("Journal {id} keeps")]);
    assert!(namespace.get(PARENT)["status"]["savepointTriggerId"].is_string());
    assert_eq!(namespace.find("flinkdep/orders-green"), None);
}

#[test]
fn what_has_moved_on_is_not_taken_back() {
    type Move = fn(&Namespace);
    let moves: [(Move, &str); 4] = [
        (|namespace| namespace.patch_status(PARENT, &json!({"lastReconciledSpec": "{}"})), "status.lastReconciledSpec"),
        (
            |namespace| namespace.patch_status(PARENT, &json!({"blueGreenState": "TRANSITIONING_TO_GREEN"})),
            "status.blueGreenState",
        ),
        (
            |namespace| namespace.patch(PARENT, &json!({"spec": {"template": {"spec": {"image": "next"}}}})),
            "generation",
        ),
        (
            |namespace| {
                let twin = namespace.get(PARENT);
                namespace.delete(PARENT);
                namespace.load_objects(vec![twin]);
            },
            "its uid differs",
        ),
    ];
    for (move_on, words) in moves {
        let (namespace, _) = repaired(EDIT_WAKE);
        move_on(&namespace);
        let before = objects(&namespace);
        expect_said(&namespace.plugin(UNDO).output(), 1, &["Refused", words]);
        assert_eq!(objects(&namespace), before);
    }
}

#[test]
fn a_cluster_is_known_by_its_uid_and_else_by_its_address() {
    let (namespace, id) = repaired(EDIT_WAKE);
    let tunnel = Proxy::start(&namespace, Request::forward);
    let undo = |kubeconfig| namespace.plugin_as(kubeconfig, ["undo", &id, "--dry-run=server"]).output();
    undo(&tunnel.kubeconfig).success();

    let (path, mut journal) = journals(&namespace).remove(0);
    journal["cluster"]["uid"] = "another".into();
    fs::write(&path, journal.to_string()).unwrap();
    expect_error(&undo(&namespace.kubeconfig), &["made on another cluster"]);
    expect_error(&namespace.plugin(UNDO).output(), &["no journal of a repair"]);

    journal["cluster"]["uid"].take();
    fs::write(&path, journal.to_string()).unwrap();
    expect_error(&undo(&tunnel.kubeconfig), &["made on another cluster"]);
    undo(&namespace.kubeconfig).success();
}

#[test]
fn a_wake_is_not_taken_back_as_that_would_wake_the_controller_again() {
    let namespace = repairable(EDIT_WAKE);
    let report = namespace.plugin(["repair", "orders", "--dry-run", "-ojson"]).output().success().json();
    namespace.patch_status(PARENT, &report["plans"][0]["steps"][0]["patch"]["status"]);
    expect_said(&namespace.plugin(REPAIR).output(), 0, &["1. Annotate"]);
    let before = objects(&namespace);
    expect_said(&namespace.plugin(UNDO).output(), 1, &["neither can be taken back"]);
    assert_eq!(objects(&namespace), before);
}

#[test]
fn a_status_that_has_the_old_value_again_has_still_moved_on() {
    let (namespace, _) = repaired(EDIT_WAKE);
    let record = journals(&namespace)[0].1["entries"][0]["before"]["status"]["lastReconciledSpec"].clone();
    namespace.patch_status(PARENT, &json!({"lastReconciledSpec": record, "blueGreenState": "ACTIVE_GREEN"}));
    expect_said(&namespace.plugin(UNDO).output(), 1, &["has moved on"]);
}
