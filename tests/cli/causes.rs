//! Every Blue/Green cause has a case that fires and a look-alike that does not.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::late_edit;
use crate::recording::{Recording, faults};
use crate::support::bluegreen;

fn recorded(name: &str) -> Recording {
    Recording::named(name)
}

fn healthy() -> Recording {
    recorded("healthy-active-green")
}

fn new_image() -> Value {
    json!({"image": "registry.example.com/streaming/next:3"})
}

fn with_ingress_to(colour: &str, operator_configuration: &str) -> Recording {
    let name = healthy().parent_name();
    let backend = json!({"service": {"name": format!("{name}-{colour}-rest")}});
    let rules = json!([{"http": {"paths": [{"backend": backend}]}}]);
    healthy()
        .with_operator("1.15.0", 1, operator_configuration)
        .patch("parent", &json!({"spec": {"ingress": {"template": "flink.example.com"}}}))
        .with(json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name}, "spec": {"rules": rules}}))
}

fn with_unseen_target() -> Recording {
    recorded("transition-in-progress").patch("green", &json!({"status": null, "metadata": {"finalizers": null}}))
}

fn without_children() -> Recording {
    let spec = json!({"job": {"state": "suspended"}});
    recorded("no-children").with(json!({"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": {"name": "x"}, "spec": spec}))
}

/// A cause, an input that has it, and the nearest input that does not.
type Row = (&'static str, Recording, Recording);

fn grid() -> Vec<Row> {
    [lost_or_held(), thrown(), at_risk()].concat()
}

fn lost_or_held() -> Vec<Row> {
    let autoscaled = json!({"flinkConfiguration": {"job.autoscaler.enabled": "true"}});
    vec![
        ("ignored-fields-loop", recorded("ignored-fields-loop"), recorded("target-ready-not-yet-noticed")),
        (
            "aborted-change-not-retried",
            recorded("aborted-leftover-deleted"),
            recorded("aborted-leftover-deleted").template(&new_image()),
        ),
        ("change-dropped-not-ready", recorded("change-swallowed"), healthy()),
        ("transition-start-failed", recorded("savepoint-failed"), recorded("retry-savepointing-while-failing")),
        ("unapplied-change-armed", recorded("change-swallowed").template(&autoscaled), healthy().template(&autoscaled)),
        (
            "change-held-not-ready",
            recorded("second-change-while-failing"),
            recorded("change-swallowed").template(&new_image()),
        ),
        (
            "savepoint-trigger-failed",
            recorded("no-savepoint-directory"),
            recorded("savepoint-trigger-failed").later(1).template(&new_image()),
        ),
        (
            "savepoint-pending",
            recorded("savepointing-in-progress").later(11),
            recorded("savepointing-in-progress").later(5),
        ),
        (
            "stale-savepoint-trigger",
            recorded("stale-savepoint-trigger"),
            recorded("savepointing-in-progress").status(&json!({"blueGreenState": "ACTIVE_BLUE"})),
        ),
        (
            "first-deploy-aborted",
            recorded("first-deploy-aborted"),
            recorded("first-deploy-aborted").template(&new_image()),
        ),
        ("initializing-ignored", recorded("initializing-ignored"), recorded("initially-suspended")),
        (
            "patch-not-applied",
            recorded("healthy-after-in-place-patch").patch("green", &json!({"metadata": {"generation": 3}})).later(5),
            recorded("healthy-after-in-place-patch").patch("green", &json!({"metadata": {"generation": 3}})),
        ),
        (
            "patch-not-applied",
            recorded("patch-not-applied"),
            recorded("healthy-suspended").patch("green", &json!({"metadata": {"generation": 3}})).later(5),
        ),
        ("stale-failing", recorded("stale-failing"), recorded("second-change-while-failing")),
    ]
}

fn thrown() -> Vec<Row> {
    let selector = "kubernetes.operator.label.selector: team=payments";
    let deleting = json!({"metadata": {"deletionTimestamp": "2026-12-25T12:00:50Z"}});
    let autoscaled = json!({"flinkConfiguration": {"job.autoscaler.enabled": "true"}});
    let epoch = json!({"abortTimestamp": "1970-01-01T00:00:00Z"});
    vec![
        (
            "child-write-refused",
            healthy().with_operator("1.15.0", 1, "").template(&autoscaled).later(5),
            healthy().with_operator("1.15.0", 1, "").template(&autoscaled),
        ),
        (
            "child-write-refused",
            with_unseen_target().template(&new_image()).later(5),
            with_unseen_target().template(&new_image()),
        ),
        ("target-child-missing", recorded("target-child-missing"), recorded("first-deploy-in-progress")),
        ("children-missing", without_children(), without_children().patch("parent", &deleting)),
        ("active-child-missing", recorded("active-child-missing"), recorded("aborted-onto-deleted-child")),
        ("child-identity-broken", healthy().patch("green", &json!({"metadata": {"ownerReferences": null}})), healthy()),
        ("status-corrupt", recorded("transition-in-progress").status(&epoch), healthy().status(&epoch)),
        (
            "invalid-duration",
            healthy().option("abort.grace-period", "1h30m"),
            healthy().option("abort.grace-period", "90 MIN"),
        ),
        ("ingress-write-failed", with_ingress_to("blue", ""), with_ingress_to("green", "")),
        (
            "ingress-write-failed",
            with_ingress_to("blue", ""),
            with_ingress_to("blue", "kubernetes.operator.ingress.manage: false"),
        ),
        (
            "invalid-duration",
            healthy().option("deployment-deletion.delay", "60"),
            healthy().option("deployment-deletion.delay", "0"),
        ),
        ("operator-not-reconciling", healthy().template(&new_image()).later(5), healthy().later(600)),
        (
            "operator-not-reconciling",
            healthy().with_operator("1.15.0", 0, ""),
            healthy().with_operator("1.15.0", 1, ""),
        ),
        ("child-not-selected", with_unseen_target().with_operator("1.15.0", 1, selector), with_unseen_target()),
    ]
}

fn at_risk() -> Vec<Row> {
    let stateless = json!({"spec": {"job": {"upgradeMode": "stateless"}}});
    vec![
        (
            "leftover-child",
            recorded("aborted-transition"),
            recorded("aborted-transition").patch("green", &json!({"status": null})),
        ),
        (
            "resumed-stale-state",
            recorded("leftover-restored-from-old-savepoint"),
            recorded("transition-respecified").patch(
                "green",
                &json!({"status": {"jobStatus": {"upgradeSavepointPath": "s3://b/savepoint-0aa0aa-1"}}}),
            ),
        ),
        ("edit-in-transition", late_edit::edited(late_edit::LONG_BEFORE), late_edit::edited(late_edit::JUST_BEFORE)),
        (
            "green-stranded",
            recorded("in-place-patch-aborted"),
            recorded("in-place-patch-aborted")
                .patch("green", &stateless)
                .patch("parent", &json!({"spec": {"template": stateless}})),
        ),
        ("active-child-suspended", recorded("active-child-suspended"), recorded("healthy-suspended")),
        ("aborted-after-cutover", recorded("aborted-onto-terminating-child"), recorded("active-child-missing")),
        (
            "stale-ready-timestamp",
            recorded("stale-ready-timestamp-next-transition"),
            recorded("waiting-for-deletion-delay"),
        ),
        (
            "stale-readiness",
            recorded("waiting-for-deletion-delay").patch("green", &json!({"metadata": {"generation": 2}})),
            recorded("waiting-for-deletion-delay")
                .patch("green", &json!({"metadata": {"generation": 2}}))
                .without("blue"),
        ),
        ("both-running", recorded("bad-deletion-delay"), recorded("waiting-for-deletion-delay")),
        ("suspended-target-promoted", recorded("suspended-target-promoted"), recorded("healthy-suspended")),
        ("retired-child-terminating", recorded("old-child-terminating"), recorded("old-child-terminating").later(-30)),
        ("both-children-suspended", recorded("aborted-then-patched-in-place"), recorded("aborted-transition")),
        (
            "state-not-carried",
            healthy().template(&json!({"image": "next:3", "job": {"upgradeMode": null}})),
            recorded("transition-stateless-defaults"),
        ),
        (
            "state-not-carried",
            healthy().template(&json!({"job": {"savepointRedeployNonce": 1}})),
            healthy().template(&json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": "s3://b/chosen"}})),
        ),
        (
            "grace-too-short",
            healthy().option("abort.grace-period", "600"),
            healthy().option("abort.grace-period", "600s"),
        ),
        ("active-child-unhealthy", recorded("active-child-not-ready"), recorded("healthy-after-in-place-patch")),
        ("active-child-unhealthy", healthy().patch("green", &json!({"spec": new_image()})), healthy()),
        (
            "savepoint-ignored",
            Recording::of_file("used-name/savepoint-ignored.yaml", "2026-12-26T09:10:00Z"),
            healthy(),
        ),
    ]
}

#[test]
fn each_cause_fires_with_evidence_and_a_remedy_and_its_look_alike_does_not() {
    for (id, faulty, look_alike) in grid() {
        let subject = faulty.subject();
        assert!(faults(&subject).contains(&id), "{id} does not fire: {subject:#}");
        let finding = subject["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == id).unwrap();
        assert!(finding["remedy"] != "" && subject["next"] != "" && finding["evidence"] != json!([]), "{finding:#}");
        let subject = look_alike.subject();
        assert!(!faults(&subject).contains(&id), "{id} fires on its look-alike: {subject:#}");
    }
}

#[test]
fn the_grid_covers_every_cause_in_the_manual() {
    let manual = include_str!("../../docs/operator.md");
    let listed: BTreeSet<_> =
        manual.split("](causes/").skip(1).filter_map(|rest| rest.split_once(".md")).map(|(id, _)| id).collect();
    let covered: BTreeSet<_> = grid().into_iter().map(|(id, ..)| id).chain(["option-ignored"]).collect();
    assert_eq!(listed, covered);
}

#[test]
fn a_misspelt_option_is_a_note_with_the_right_spelling() {
    let subject = healthy().option("abort.graceperiod", "1h").subject();
    assert_eq!((&subject["verdict"], &subject["findings"][0]["id"]), (&json!("healthy"), &json!("option-ignored")));
    assert!(subject["findings"][0]["evidence"][0].as_str().unwrap().ends_with("abort.grace-period?"));
    assert_eq!(healthy().subject()["findings"], json!([]));
}

#[test]
fn where_the_next_edit_would_lose_state_the_remedy_opens_with_that() {
    for name in
        ["in-place-patch-aborted", "aborted-transition", "aborted-then-patched-in-place", "suspended-target-promoted"]
    {
        let remedy = &recorded(name).subject()["findings"][0]["remedy"];
        assert!(remedy.as_str().unwrap().starts_with("Pause GitOps sync"), "{name}: {remedy}");
    }
}

#[test]
fn an_edit_that_replaces_a_stranded_green_is_caught_while_green_still_exists() {
    let mut stranded = recorded("in-place-patch-aborted");
    let (name, at) = (stranded.parent_name(), stranded.at.to_string());
    let mut blue = stranded.object("green").clone();
    let metadata = json!({"name": format!("{name}-blue"), "creationTimestamp": at, "labels": {"flink/blue-green-deployment-type": "BLUE"}});
    json_patch::merge(&mut blue, &json!({"metadata": metadata, "spec": {"job": {"state": "running"}}, "status": null}));
    let status = json!({"blueGreenState": "TRANSITIONING_TO_BLUE", "abortTimestamp": "2026-12-25T13:00:00Z", "jobStatus": {"state": "RECONCILING"}});
    assert_eq!(faults(&stranded.with(blue).status(&status).subject()), ["green-stranded"]);
}

#[test]
fn the_operator_is_found_with_its_version_and_what_it_watches() {
    let controller = |version| healthy().with_operator(version, 1, "").subject()["controller"].clone();
    assert_eq!(controller("79d730b"), "operator 1.15.0");
    assert_eq!(controller("1.19.0"), "operator 1.19.0, newer than this plugin; assumed 1.16");
    assert_eq!(controller("latest"), "operator 1.15 assumed");

    let new = recorded("never-reconciled").later(-31);
    assert_eq!(new.subject()["verdict"], "progressing");
    let unwatched = new.with_operator("1.15.0", 1, "kubernetes.operator.watched.namespaces: a,b").subject();
    assert!(
        unwatched["findings"][0]["evidence"][0].as_str().unwrap().contains("does not watch namespace"),
        "{unwatched:#}"
    );
}

#[test]
fn unknown_fields_are_tolerated_and_an_unknown_state_is_unknown() {
    assert_eq!(
        healthy().status(&json!({"novelty": 1})).template(&json!({"novelty": 1})).subject()["verdict"],
        "healthy"
    );
    let output = healthy().status(&json!({"blueGreenState": "DRAINING_GREEN"})).run(&["diagnose"]);
    assert!(output.expect_status(2).stdout.contains("DRAINING_GREEN"), "{output}");
}

#[test]
fn explain_prints_every_page_of_the_manual() {
    let listing = bluegreen(["explain"]).output();
    let ids: BTreeSet<_> =
        listing.success().stdout.lines().map(|line| format!("{}.md", line.split(' ').next().unwrap())).collect();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/causes");
    assert_eq!(
        ids,
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    );
    for file in ids {
        let (id, page) = (file.trim_end_matches(".md"), std::fs::read_to_string(folder.join(&file)).unwrap());
        assert!(page.starts_with(&format!("# {id}\n\n")) && page.lines().count() > 5, "{id}");
        let shown = bluegreen(["explain", id]).output();
        let commands = page.split("```").skip(1).step_by(2).flat_map(|block| block.lines().skip(1));
        for command in commands.chain([id]) {
            assert!(shown.success().stdout.lines().any(|line| line.trim() == command.trim()), "{command}\n{shown}");
        }
        assert!(!shown.stdout.contains("```") && !shown.stdout.contains("\n#"), "{shown}");
    }
    bluegreen(["explain", "no-such-cause"]).output().expect_status(2);
}

#[test]
fn explain_helps_with_a_word_that_is_no_id() {
    for (word, hint) in [
        ("Restore_Failed", "did you mean restore-failed?"),
        ("state-los", "did you mean state-loss?"),
        ("FLAPPING", "PROBLEM column"),
        ("zzz", "a plan names its hazards"),
    ] {
        let refused = bluegreen(["explain", word]).output();
        assert!(refused.expect_status(2).stderr.contains(hint), "{refused}");
    }
}

#[test]
fn explain_covers_hazards_and_an_id_that_is_also_a_cause() {
    let hazard = bluegreen(["explain", "state-loss"]).output();
    assert!(hazard.success().stdout.starts_with("The hazard state-loss\n\nThe job would start from"), "{hazard}");
    assert!(!hazard.stdout.contains("The hazard state-unproven"), "{hazard}");
    let both = bluegreen(["explain", "state-unproven"]).output();
    assert!(both.success().stdout.starts_with("state-unproven\n"), "{both}");
    assert!(both.stdout.contains("\nThe hazard state-unproven\n"), "{both}");
}

#[test]
fn a_savepoint_gets_the_time_that_the_operators_defaults_allow() {
    let verdict = |defaults: &str| {
        Recording::named("savepoint-pending").with_operator("1.15.0", 1, defaults).subject()["verdict"].take()
    };
    let scoped =
        |scope| format!("kubernetes.operator.default-configuration.{scope}.execution.checkpointing.timeout: 1 d");
    assert_eq!(verdict(""), "stuck");
    assert_eq!(verdict("execution.checkpointing.timeout: 1 d"), "progressing");
    assert_eq!(verdict(&scoped("flink-version.v1_18+")), "progressing");
    assert_eq!(verdict(&scoped("namespace.another")), "stuck");
}
