//! Repair plans for the recordings.

use serde_json::{Value, json};

use crate::recording::{Recording, faults};
use crate::scene::Scene;
use crate::support::parse_objects;

fn plan(recording: &Recording, flags: &[&str]) -> Value {
    recording.run(&[&["repair", "-o", "json"], flags].concat()).json()["plans"][0].clone()
}

fn steps(recording: &Recording, flags: &[&str]) -> Vec<Value> {
    plan(recording, flags)["steps"].as_array().unwrap().clone()
}

/// Such as `delete green`, `status` or `patch blue`.
fn outline(recording: &Recording, flags: &[&str]) -> Vec<String> {
    let word = |step: &Value| match step["subresource"].as_str() {
        Some(subresource) => subresource.to_owned(),
        None => format!("{} {}", step["action"].as_str().unwrap(), role(step)),
    };
    steps(recording, flags).iter().map(word).collect()
}

fn role(step: &Value) -> &str {
    let object = step["object"].as_str().unwrap();
    if object.starts_with("flinkbluegreendeployment/") { "parent" } else { object.rsplit('-').next().unwrap() }
}

/// Does to the objects what the API server would.
fn apply(recording: Recording, step: &Value) -> Recording {
    let at = recording.at.to_string();
    match step["action"].as_str().unwrap() {
        "delete" => recording.patch(role(step), &json!({"metadata": {"deletionTimestamp": at}})),
        "wait" => recording.without(role(step)),
        _ => {
            let mut recording = recording.patch(role(step), &step["patch"]);
            let writer = json!({"manager": "kubectl-bluegreen", "operation": "Update", "subresource": step["subresource"], "time": at});
            recording.object(role(step))["metadata"]["managedFields"].as_array_mut().unwrap().push(writer);
            recording
        }
    }
}

fn repaired(recording: &Recording, flags: &[&str]) -> Recording {
    steps(recording, flags).iter().fold(recording.clone(), apply)
}

#[test]
fn a_sound_recording_has_an_empty_plan() {
    for recording in Recording::all().iter().filter(|recording| recording.case["cause"].is_null()) {
        assert_eq!(plan(recording, &["--retry"])["outcome"], "nothing-to-do", "{}", recording.name);
    }
}

#[test]
fn after_any_step_the_plan_is_the_steps_that_remain_and_no_state_is_at_stake() {
    let dangers = [
        "green-stranded",
        "state-not-carried",
        "resumed-stale-state",
        "children-missing",
        "active-child-missing",
        "status-corrupt",
    ];
    for recording in Recording::all().iter().filter(|recording| !recording.case["cause"].is_null()) {
        for flags in [&[][..], &["--retry"]] {
            let (all, before) = (steps(recording, flags), recording.subject());
            let mut state = recording.clone();
            for (number, step) in all.iter().enumerate() {
                state = apply(state, step);
                assert_eq!(steps(&state, flags), all[number + 1..], "{} {flags:?} after step {number}", recording.name);
                let subject = state.subject();
                let is_new = |id: &&str| dangers.contains(id) && !faults(&before).contains(id);
                assert!(
                    !faults(&subject).iter().any(is_new),
                    "{} {flags:?} after step {number}: {subject:#}",
                    recording.name
                );
                let starts_transition = subject["step"]["row"] == "A6" || subject["step"]["row"] == "A7";
                assert!(
                    !starts_transition || state.objects.len() == 2,
                    "{}: a transition over a leftover",
                    recording.name
                );
            }
        }
    }
}

#[test]
fn repairable_means_that_there_is_a_plan() {
    for recording in Recording::all() {
        let is_offered =
            recording.subject()["findings"].as_array().unwrap().iter().any(|finding| finding["repairable"] == true);
        assert_eq!(is_offered, !steps(&recording, &["--retry"]).is_empty(), "{}", recording.name);
    }
}

#[test]
fn what_just_failed_runs_again_only_with_retry() {
    let cases: [(&str, &[&str], &[&str]); 6] = [
        (
            "aborted-transition",
            &["delete green", "wait green"],
            &["delete green", "wait green", "status", "patch blue"],
        ),
        ("in-place-patch-aborted", &["status"], &["status", "patch green"]),
        ("first-deploy-aborted", &["status"], &["status", "patch blue"]),
        ("aborted-onto-terminating-child", &["status"], &["status", "wait blue", "status", "patch green"]),
        (
            "aborted-then-patched-in-place",
            &["status", "delete green", "wait green"],
            &["status", "delete green", "wait green", "status", "patch blue"],
        ),
        ("savepoint-pending", &[], &["status", "patch blue"]),
    ];
    for (name, by_default, with_retry) in cases {
        let recording = Recording::named(name);
        assert_eq!(outline(&recording, &[]), by_default, "{name}");
        assert_eq!(outline(&recording, &["--retry"]), with_retry, "{name}");
        assert_eq!(repaired(&recording, &[]).subject()["step"]["writes"], Value::Null, "{name}");
        assert!(
            ["A3", "A6"].contains(&repaired(&recording, &["--retry"]).subject()["step"]["row"].as_str().unwrap()),
            "{name}"
        );
    }
}

#[test]
fn a_rebuilt_record_differs_only_in_what_never_ran() {
    let mut recording = Recording::named("change-swallowed");
    let record = |recording: &mut Recording| {
        recording.object("parent")["status"]["lastReconciledSpec"].as_str().unwrap().to_owned()
    };
    assert_eq!(record(&mut repaired(&recording, &[])), record(&mut recording).replace(":2.4.1", ":2.4.0"));
}

#[test]
fn a_change_that_would_be_dropped_is_held_instead() {
    let restarting = json!({"status": {"jobStatus": {"state": "RESTARTING"}}});
    let recording = Recording::named("last-reconciled-spec-missing").patch("blue", &restarting);
    assert_eq!(repaired(&recording, &[]).subject()["step"]["row"], "A5");
}

#[test]
fn a_leftover_is_kept_while_the_active_child_is_down() {
    let recording =
        Recording::named("aborted-transition").patch("blue", &json!({"status": {"jobStatus": {"state": "FAILED"}}}));
    let plan = plan(&recording, &["--retry"]);
    assert_eq!((&plan["steps"], &plan["outcome"]), (&json!([]), &json!("refused")));
    assert!(plan["refusals"][0]["why"].as_str().unwrap().contains("kept until blue is ready"), "{plan:#}");
}

#[test]
fn of_two_suspended_children_neither_is_deleted_unless_the_holder_is_plain() {
    let older = json!({"metadata": {"creationTimestamp": "2026-12-25T11:00:00Z"}});
    assert_eq!(
        outline(&Recording::named("aborted-then-patched-in-place").patch("green", &older), &["--retry"]),
        [""; 0]
    );
}

#[test]
fn a_wake_says_what_it_releases() {
    let overdue = Recording::named("operator-not-running-mid-transition");
    assert!(steps(&overdue, &[])[0]["then"].as_str().unwrap().starts_with("The operator aborts"));
    assert_eq!(plan(&overdue, &[])["hazards"], json!([]));
    assert_eq!(plan(&overdue.without("blue"), &[])["hazards"][0]["id"], "abort");

    let stateless = Recording::named("healthy-active-green")
        .template(&json!({"image": "next:3", "job": {"upgradeMode": "stateless"}}));
    assert_eq!(plan(&stateless.later(5), &[])["hazards"][0]["id"], "state-loss");
}

#[test]
fn a_late_redeploy_and_a_deletion_under_a_pending_change_are_hazards() {
    let redeploy = json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": "s3://b/last-week"}});
    let hazard = |recording: Recording| plan(&recording.later(5), &[])["hazards"][0]["id"].clone();
    assert_eq!(hazard(Recording::named("healthy-active-green").template(&redeploy)), "state-loss");
    assert_eq!(
        hazard(Recording::named("aborted-transition").template(&json!({"image": "next:3"}))),
        "pending-transition"
    );
    assert_eq!(hazard(Recording::named("aborted-transition")), Value::Null);
}

#[test]
fn a_child_that_was_never_deployed_is_not_made_active() {
    let recording =
        Recording::named("first-deploy-aborted").patch("blue", &json!({"status": {"reconciliationStatus": null}}));
    assert_eq!(outline(&recording, &[]), [""; 0]);
    assert_eq!(repaired(&recording, &["--retry"]).subject()["step"]["row"], "I2");
}

#[test]
fn nothing_is_planned_while_the_operator_is_down_or_the_children_are_unread() {
    let dropped = Recording::named("change-swallowed");
    for (recording, outcome, status) in
        [(dropped.clone().with_operator("1.15.0", 0, ""), "refused", 1), (dropped.without("blue"), "unknown", 2)]
    {
        recording.run(&["repair"]).expect_status(status);
        assert_eq!(plan(&recording, &[])["outcome"], outcome);
    }
}

#[test]
fn only_limits_the_plan_to_one_cause() {
    let recording = Recording::named("aborted-stale-savepoint-trigger");
    let only = steps(&recording, &["--only", "stale-savepoint-trigger"]);
    assert_eq!(
        only.iter().map(|step| &step["patch"]).collect::<Vec<_>>(),
        [&json!({"status": {"savepointTriggerId": null}})]
    );
    recording.run(&["repair", "--only", "no-such-cause"]).expect_status(2);
}

#[test]
fn manifests_are_the_objects_as_they_would_become() {
    let mut recording = Recording::named("in-place-patch-aborted");
    let printed = parse_objects(&recording.run(&["repair", "-o", "manifests"]).success().stdout);
    recording.object("parent")["status"]["blueGreenState"] = "ACTIVE_GREEN".into();
    assert_eq!(printed, [recording.object("parent").clone()]);
    assert_eq!(parse_objects(&recording.run(&["repair", "-o", "manifests"]).stdout), Vec::<Value>::new());
}

#[test]
fn a_plan_from_files_reads_well() {
    insta::assert_snapshot!(
        Recording::named("aborted-stale-savepoint-trigger").run(&["repair", "--operator-version=1.14.0"])
    );
}

#[test]
fn an_operator_that_has_run_out_of_retries_is_woken() {
    let failing = Scene::running().applied(&json!({"image": "orders:2.5.0"})).error(
        "ReconciliationException",
        "The webhook timed out",
        None,
    );
    let failing = failing.repeated("Error", "The webhook timed out", 16, (6, 38));
    assert_eq!(failing.plan()["outcome"], "refused");
    let plan = failing.judged_at(120).plan();
    assert!(
        plan["steps"][0]["patch"]["spec"]["flinkConfiguration"]["kubernetes.operator.wake"].is_string(),
        "{plan:#}"
    );
}
