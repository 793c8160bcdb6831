//! What the plans and `preview` make of the ways in which Flink and the operator lose state.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::scene::{FLINK, Recording, Scene};
use crate::analysis::controller::Controller;
use crate::analysis::intent::{Intent, ReleaseChoice, StateChoice, Verb};
use crate::analysis::plan::{Action, Plan};

const SOUND: &str = "flink1-started";
const SOUND_CHECKPOINTS: &str = "file:/mnt/data/checkpoints/c8eb1ddfd16e946811a9ce9940604f2e";
/// Where the job of `ha-data-lost` wrote its checkpoints.
const LOST: &str = "/mnt/data/checkpoints/7f7fc768bc1aa068dbe589e44edc1fdf";
const OLD_SAVEPOINT: &str = "/mnt/data/savepoints/savepoint-7f7fc7-000000000000";
const IN_HISTORY: &str = "file:/mnt/data/savepoints/savepoint-95d173-0b1b2f7c0021";
const SKIPPED: &str = "INFO  org.apache.flink.runtime.checkpoint.Checkpoints [] - Skipping savepoint state for operator \
    b71731f1c0df9c3076c4a455334d0ad6.\n";

/// `kept`, `refused`, or the ids of the hazards.
fn outline(plan: &Plan) -> String {
    let hazards: Vec<_> = plan.hazard_kinds().iter().map(ToString::to_string).collect();
    match (&plan.steps[..], &hazards[..]) {
        ([], _) => "refused".to_owned(),
        (_, []) => "kept".to_owned(),
        _ => hazards.join(","),
    }
}

#[track_caller]
fn expect(scene: &Scene, intent: &Intent, expected: &str, words: &str) -> Plan {
    let plan = scene.plan(intent);
    let said = format!("{:?}", (&plan.hazards, &plan.refusals, &plan.warnings, &plan.irreversible));
    assert!(outline(&plan) == expected && said.contains(words), "{}: {said}", outline(&plan));
    plan
}

fn warnings(scene: &Scene, edit: &Value) -> Vec<&'static str> {
    let preview = scene.preview(edit);
    preview.findings.iter().filter(|finding| finding.is_fault()).map(|finding| finding.cause.id).collect()
}

fn edit_of(plan: &Plan) -> &Value {
    let Action::Patch { patch, .. } = &plan.steps.last().unwrap().action else { panic!("{plan:?}") };
    &patch["spec"]
}

fn back_to(image: &str, state: StateChoice) -> Intent {
    Intent { release: Some(ReleaseChoice::Image(image.to_owned())), ..Intent::rollback(state) }
}

fn with_storage(recording: Recording, folders: impl IntoIterator<Item = (String, Option<i64>)>) -> Scene {
    Scene { storage: Some(BTreeMap::from_iter(folders)), ..recording.scene() }
}

fn checkpoint(number: u32, minutes_ago: Option<i64>) -> (String, Option<i64>) {
    (format!("{LOST}/chk-{number}"), minutes_ago)
}

#[test]
fn latest_is_the_highest_complete_checkpoint_whatever_lies_above_it_and_whatever_the_times_say() {
    let old = (OLD_SAVEPOINT.to_owned(), Some(20 * 24 * 60));
    let empty = (101..130).map(|number| checkpoint(number, None));
    let savepoints = (0..501).map(|number| (format!("{OLD_SAVEPOINT}{number}"), Some(24 * 60)));
    let folders = [old, checkpoint(99, Some(1)), checkpoint(100, Some(2))].into_iter().chain(empty).chain(savepoints);
    let scene = with_storage(Recording::named("ha-data-lost"), folders);
    let plan = expect(&scene, &Intent::restore_latest_on_storage(), "kept", "");
    assert!(plan.start.unwrap().path.unwrap().ends_with("/chk-100"));
}

#[test]
fn a_listing_that_is_empty_or_cut_short_proves_nothing() {
    let old = || (OLD_SAVEPOINT.to_owned(), Some(24 * 60));
    let elsewhere = with_storage(Recording::named("ha-data-lost"), [old()]);
    expect(&elsewhere, &Intent::restore_latest_on_storage(), "state-unproven", "no complete checkpoint is in");
    let crowd = (2..2_100).map(|number| checkpoint(number, None)).chain([old(), checkpoint(1, Some(5))]);
    let crowded = with_storage(Recording::named("ha-data-lost"), crowd);
    expect(&crowded, &Intent::restore_latest_on_storage(), "state-unproven", "too many folders");
}

#[test]
fn checkpoints_are_looked_for_where_that_flink_writes_them() {
    let cases = [
        ("state.checkpoints.create-subdir", "false", "/mnt/data/checkpoints/chk-7".to_owned()),
        ("state.checkpoints.dir", "file:///mnt/data/outranked", format!("{LOST}/chk-7")),
    ];
    for (key, value, folder) in cases {
        let recording = Recording::named("ha-data-lost").without("ConfigMap").configured(key, value);
        let plan = expect(
            &with_storage(recording, [(folder.clone(), Some(2))]),
            &Intent::restore_latest_on_storage(),
            "kept",
            "",
        );
        assert!(plan.start.unwrap().path.unwrap().ends_with(&folder), "{key}");
    }
}

#[test]
fn the_entropy_marker_is_no_part_of_a_checkpoints_path() {
    let recording = Recording::named("ha-data-lost")
        .without("ConfigMap")
        .configured("s3.entropy.key", "_entropy_")
        .configured("execution.checkpointing.dir", "s3://bucket/_entropy_/checkpoints");
    let folder = "/s3://bucket/checkpoints/7f7fc768bc1aa068dbe589e44edc1fdf/chk-7";
    let scene = with_storage(recording, [(folder.to_owned(), Some(2)), (OLD_SAVEPOINT.to_owned(), Some(600))]);
    let plan = expect(&scene, &Intent::restore_latest_on_storage(), "kept", "");
    assert_eq!(plan.start.unwrap().path.unwrap(), folder[1..]);
}

#[test]
fn no_way_back_is_taken_that_would_have_the_target_deleted() {
    let recording = || Recording::named("old-entry-in-savepoint-history");
    let restore = Intent::restore(IN_HISTORY);
    expect(&recording().scene(), &restore, "refused", "kubernetes.operator.savepoint.cleanup.enabled");
    expect(&recording().scene(), &Intent { allows_savepoint: false, ..restore.clone() }, "state-loss", "");
    for (key, value) in [("cleanup.enabled", "false"), ("history.max.age", "24 h")] {
        let scene = recording().configured(&format!("kubernetes.operator.savepoint.{key}"), value).scene();
        assert_eq!(expect(&scene, &restore, "state-loss", "").steps[1].action, Action::AwaitSavepoint);
    }
}

#[test]
fn checkpoints_that_go_with_a_cancel_are_neither_a_target_nor_a_way_back() {
    let deleting =
        || Recording::named(SOUND).answering("/config", &json!({"externalization": {"delete_on_cancellation": true}}));
    let own = Intent::restore(&format!("{SOUND_CHECKPOINTS}/chk-1"));
    expect(&deleting().configured("state.checkpoints.num-retained", "5").scene(), &own, "refused", "at a cancel");
    let other = Intent { allows_savepoint: false, ..Intent::restore("s3://state/savepoint-1") };
    let plan = expect(&deleting().scene(), &other, "state-loss,unchecked-path", "delete the job's checkpoints");
    assert_eq!(plan.steps[0].way_back, None);
    let refusal = &expect(&Recording::named(SOUND).scene(), &own, "refused", "further checkpoints").refusals[0];
    assert!(!format!("{refusal:?}").contains("suspend"), "a stop with a savepoint deletes the checkpoint");
}

#[test]
fn a_restore_that_claims_its_savepoint_says_so() {
    let scene = Recording::named(SOUND).configured("execution.savepoint-restore-mode", "CLAIM").scene();
    expect(&scene, &Intent::restore("s3://state/savepoint-1"), "state-loss,unchecked-path", "only once");
}

#[test]
fn a_savepoint_has_the_format_that_the_job_chose_or_needs() {
    let format = |recording: Recording| {
        let plan = recording.scene().plan(&Intent::to(Verb::Savepoint));
        plan.steps[0].object.value()["spec"]["savepoint"]["formatType"].clone()
    };
    assert_eq!(format(Recording::named(SOUND)), "CANONICAL");
    assert_eq!(
        format(Recording::named(SOUND).configured("kubernetes.operator.savepoint.format.type", "NATIVE")),
        "NATIVE"
    );
    assert_eq!(
        format(Recording::named(SOUND).answering("/config", &json!({"state_backend": "ForStStateBackend"}))),
        "NATIVE"
    );
}

#[test]
fn a_nonce_is_not_the_number_that_git_will_use_next() {
    let nonce = |present: i64| {
        let plan = Recording::named(SOUND)
            .deployed(&json!({"restartNonce": present}))
            .scene()
            .plan(&Intent::to(Verb::Restart));
        edit_of(&plan)["restartNonce"].as_i64().unwrap()
    };
    assert!((1_700_000_000..2_000_000_000).contains(&nonce(4)));
    assert_eq!(nonce(5_000_000_000), 5_000_000_001);
}

#[test]
fn a_rescale_is_no_release() {
    let scene = Recording::named("autoscaled-then-released").scene();
    expect(&scene, &Intent::rollback(StateChoice::Current), "refused", "no longer holds the previous spec");
    let plan = expect(&scene, &back_to("counter:v1", StateChoice::Current), "kept", "");
    assert_eq!(*edit_of(&plan), json!({"image": "counter:v1"}));
    let plan = expect(&scene, &back_to("counter:v1", StateChoice::BeforeRelease), "state-loss", "");
    assert!(edit_of(&plan)["job"]["initialSavepointPath"].as_str().unwrap().ends_with("savepoint-559dde-e2a7de309d0e"));
}

#[test]
fn state_that_may_be_skipped_is_unproven_only_where_the_graph_may_change() {
    let scene = Recording::named(SOUND).deployed(&json!({"job": {"allowNonRestoredState": true}})).scene();
    expect(&scene, &Intent::to(Verb::Restart), "kept", "");
    expect(&scene, &back_to("counter:other", StateChoice::Current), "state-unproven", "allowNonRestoredState");
    assert_eq!(warnings(&scene, &json!({"job": {"args": ["v2"]}})), ["state-unproven"]);
    assert_eq!(warnings(&scene, &json!({"taskManager": {"replicas": 3}})), ["state-unproven"]);
    assert_eq!(warnings(&scene, &json!({"taskManager": {"resource": {"memory": "2g"}}})), [""; 0]);
    assert_eq!(warnings(&scene, &json!({"job": {"args": ["v2"], "allowNonRestoredState": false}})), [""; 0]);
}

#[test]
fn state_that_was_skipped_is_a_finding_and_a_loss() {
    let allowed = Recording::named(SOUND).deployed(&json!({"job": {"allowNonRestoredState": true}})).scene();
    let causes = |scene: &Scene| {
        let diagnosis = scene.judge(|view| FLINK.diagnose(view, scene.subject()));
        diagnosis.faults().map(|finding| finding.cause.id).collect::<Vec<_>>()
    };
    assert_eq!(causes(&allowed), [""; 0]);
    let skipped = Scene { log: SKIPPED, ..allowed };
    assert_eq!(causes(&skipped), ["state-skipped"]);
    expect(&skipped, &Intent::to(Verb::Restart), "state-loss", "skipped the state of 1 operator");
    let unread = Scene { forbidden: vec!["pods/log"], ..skipped };
    expect(&unread, &Intent::to(Verb::Restart), "state-unproven", "get pods/log");
}

#[test]
fn an_older_flink_is_given_only_state_that_it_may_read() {
    let scene = |version: &str| Recording::named(SOUND).deployed(&json!({"flinkVersion": version})).scene();
    let to = |version: &str| json!({"flinkVersion": version, "image": format!("counter:{version}")});
    assert_eq!(warnings(&scene("v2_2"), &to("v1_20")), ["restore-failed"]);
    assert_eq!(warnings(&scene("v1_20"), &to("v1_19")), ["state-unproven"]);
    assert_eq!(warnings(&scene("v1_20"), &to("v2_2")), [""; 0]);
    expect(&scene("v2_2"), &back_to("orders:7-flink-1.20", StateChoice::Current), "refused", "cannot read it");
    let downgraded = Recording::named("downgraded-2.2-to-1.20").scene();
    expect(&downgraded, &back_to("counter:v1", StateChoice::Current), "refused", "changed flinkVersion too");
    // The state is kept. The recorded manifest has a nonce of its own, which its next apply would put back.
    let plan = expect(&downgraded, &Intent::rollback(StateChoice::Current), "sync-rewinds", "");
    assert!(plan.start.is_some_and(|start| start.proof.is_some()));
}

#[test]
fn state_that_goes_with_the_pods_does_not_survive() {
    let on = |volumes: Value| {
        Recording::named(SOUND).without("Pod").deployed(&json!({"podTemplate": {"spec": volumes}})).scene()
    };
    let restart = Intent::to(Verb::Restart);
    let plan =
        expect(&on(json!({"volumes": [{"name": "data", "emptyDir": {}}]})), &restart, "state-loss", "an emptyDir");
    assert_eq!(plan.steps.len(), 1, "a savepoint there is no way back");
    expect(&on(json!({"containers": null})), &restart, "state-loss", "own disk");
    let moved = json!({"flinkConfiguration": {"execution.checkpointing.savepoint-dir": "file:///tmp/savepoints"}});
    assert_eq!(warnings(&Recording::named(SOUND).scene(), &moved), ["state-not-carried"]);
}

#[test]
fn an_unset_upgrade_mode_is_no_choice_for_a_job_that_takes_checkpoints() {
    let scene = Recording::named(SOUND).deployed(&json!({"job": {"upgradeMode": "stateless"}})).scene();
    assert_eq!(warnings(&scene, &json!({"image": "counter:v2"})), [""; 0]);
    assert_eq!(warnings(&scene, &json!({"image": "counter:v2", "job": {"upgradeMode": null}})), ["state-not-carried"]);
}

#[test]
fn a_rewind_still_counts_once_the_job_has_failed() {
    let failed = Recording::named("state-rewound").failed();
    let noted = json!({"jobStatus": {"upgradeSavepointPath": "file:/mnt/data/checkpoints/02c1144a786ec06a7ffe9677fbd201c4/chk-99"}});
    expect(&failed.status(&noted).scene(), &Intent::to(Verb::Restart), "state-loss", "back to old state");
}

#[test]
fn a_rewound_job_that_runs_is_not_sent_to_its_latest_checkpoint() {
    let scene = Recording::named("state-rewound").scene();
    expect(&scene, &Intent::to(Verb::Restart), "state-loss", "copy it away now");
    expect(
        &Scene { storage: Some(BTreeMap::new()), ..scene },
        &Intent::restore_latest_on_storage(),
        "refused",
        "copy it away now",
    );
}

#[test]
fn storage_that_cannot_be_read_takes_no_loss_away() {
    let scene = with_storage(Recording::named("down-since-an-old-checkpoint"), []);
    let plan = scene.plan(&Intent::restore_latest_on_storage());
    assert!(outline(&plan).starts_with("state-loss"), "{:?}", (plan.hazards, plan.refusals));
}

#[test]
fn the_colour_that_has_the_state_is_not_deleted_for_one_that_skipped_it() {
    let advises_abort = |scene: &Scene| {
        let diagnosis = scene.judge(|view| FLINK.diagnose(view, scene.subject()));
        format!("{:?}", diagnosis.findings).contains("verb: Abort")
    };
    let new_skipped = Recording::named("new-colour-skipped-state").scene();
    assert!(advises_abort(&new_skipped));
    expect(&new_skipped, &Intent::to(Verb::Abort), "kept", "");
    expect(&new_skipped, &Intent::to(Verb::Promote), "state-loss", "skipped the state");
    let old_skipped = Recording::named("old-colour-skipped-state").scene();
    assert!(!advises_abort(&old_skipped));
    expect(&old_skipped, &Intent::to(Verb::Abort), "state-loss", "skipped the state");
}

#[test]
fn a_reinstalled_job_takes_no_old_folder_for_its_newest_state() {
    let folder = |job: i64| format!("/mnt/data/checkpoints/{job:032}/chk-5");
    let typed = json!({"job": {"initialSavepointPath": format!("file:{}", folder(8))}});
    let never_ran = json!({"jobStatus": {"upgradeSavepointPath": null, "startTime": null}, "reconciliationStatus": {"lastStableSpec": null}});
    let recording =
        Recording::named(SOUND).without("Event").without("Pod").deployed(&typed).status(&never_ran).failed();
    let recording = recording.answering("/checkpoints", &json!({"latest": {"completed": null}, "history": []}));
    let scene = with_storage(recording, (1..=8).map(|job| (folder(job), Some(job * 600))));
    expect(&scene, &Intent::restore_latest_on_storage(), "state-unproven", &folder(1));
    expect(&scene, &Intent::restore(&format!("file:{}", folder(8))), "state-unproven", "a later checkpoint");
}

#[test]
fn no_advice_names_an_action_that_is_refused() {
    let down = Recording::named("other-uid").status(&json!({"error": null})).scene();
    for intent in [Intent::to(Verb::Restart), Intent { state: Some(StateChoice::Latest), ..Intent::to(Verb::Restore) }]
    {
        let plan = expect(&down, &intent, "refused", "");
        let remedies = plan.refusals.iter().flat_map(|refusal| &refusal.remedy);
        let offers = remedies.filter_map(|advice| advice.command.as_ref()?.action.as_deref());
        for (_, offered) in offers {
            assert_ne!(outline(&down.plan(offered)), "refused", "{intent:?} points to {offered:?}");
        }
    }
}
