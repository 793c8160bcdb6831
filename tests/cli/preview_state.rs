//! What `preview --fail-on at-risk` lets through of a job's state, and what it knows of the schema without a cluster.

use serde_json::{Value, json};

use crate::preview::{Apply, harmless, healthy, image, job, lone};
use crate::recording::Recording;
use crate::scene::Scene;

const HA_DATA: &str = "orders-0b28-config-map";

/// A valid application that runs under an operator of known defaults, deployed with this patch.
fn deployed(spec: &Value) -> Scene {
    let settings = json!({"state.checkpoints.dir": "s3://chk", "state.savepoints.dir": "s3://sp"});
    let rest = json!({"serviceAccount": "flink", "jobManager": {"resource": {"memory": "1g"}}, "flinkConfiguration": settings});
    Scene::running().deployed(&rest).deployed(spec).operator(&["flink-conf.yaml"], "")
}

fn last_state(state: &str) -> Value {
    json!({"flinkConfiguration": {"high-availability.type": "kubernetes"}, "job": {"upgradeMode": "last-state", "state": state}})
}

fn with_checkpoint(scene: Scene) -> Scene {
    scene.config_map(HA_DATA, &json!({"checkpointID-0000000000000000007": "x"}))
}

fn stopped_at(scene: Scene, path: &str) -> Scene {
    scene
        .job("FINISHED")
        .status(&json!({"jobManagerDeploymentStatus": "MISSING", "jobStatus": {"upgradeSavepointPath": path}}))
}

fn resume() -> Value {
    job(&json!({"state": "running"}))
}

fn redeploy(nonce: i64, path: &str) -> Value {
    job(&json!({"savepointRedeployNonce": nonce, "initialSavepointPath": path}))
}

#[track_caller]
fn assert_says(preview: &Value, words: &str) {
    assert!(preview.to_string().contains(words), "no {words:?} in {preview:#}");
}

#[test]
fn a_redeploy_fails_the_gate_unless_it_is_accepted_or_costs_nothing() {
    let revert = Apply::scene(deployed(&redeploy(2, "s3://today"))).edit(&redeploy(1, "s3://march"));
    assert_says(&revert.expect("redeploy", Some("initial-savepoint"), &["redeploy-drops-state"]), "back from 2 to 1");
    let gate = |accepted| revert.run(&["--fail-on=at-risk", "--accept", accepted]);
    let accepted = gate("redeploy-drops-state");
    assert!(accepted.success().stdout.contains("redeploy-drops-state"));
    assert!(accepted.stdout.contains("You have accepted this"), "{accepted}");
    assert!(!gate("state-not-carried").expect_status(1).stdout.contains("You have accepted this"));
    assert!(gate("redeploy").expect_status(2).stderr.contains(r#"there is no cause "redeploy""#));

    let suspended =
        || Apply::scene(stopped_at(deployed(&job(&json!({"state": "suspended"}))), "s3://last")).edit(&resume());
    suspended().edit(&redeploy(1, "s3://last")).expect("redeploy", Some("initial-savepoint"), &[]);
    suspended().edit(&redeploy(1, "s3://march")).expect(
        "redeploy",
        Some("initial-savepoint"),
        &["redeploy-drops-state"],
    );
}

#[test]
fn a_change_that_is_held_up_is_judged_by_what_follows() {
    let busy = deployed(&json!({})).status(&json!({"jobStatus": {"savepointInfo": {"triggerId": "7f"}}}));
    Apply::scene(busy).edit(&redeploy(1, "s3://march")).expect(
        "hold",
        Some("initial-savepoint"),
        &["redeploy-drops-state"],
    );
}

#[test]
fn a_small_edit_does_not_put_an_older_nonce_back_unseen() {
    let parent = |child_nonce| {
        let mut live = Recording::named("healthy-active-blue");
        let rewrite = |holder: &mut Value, pointer: &str, patch: &Value| {
            let mut record: Value = serde_json::from_str(holder.as_str().unwrap()).unwrap();
            json_patch::merge(record.pointer_mut(pointer).unwrap(), patch);
            *holder = record.to_string().into();
        };
        let (old, own) = (redeploy(3, "s3://march"), redeploy(child_nonce, "s3://today"));
        rewrite(&mut live.object("parent")["status"]["lastReconciledSpec"], "/spec/template/spec", &old);
        for record in ["lastReconciledSpec", "lastStableSpec"] {
            rewrite(&mut live.object("blue")["status"]["reconciliationStatus"][record], "/spec", &own);
        }
        Apply::of(live.template(&old).patch("blue", &json!({"spec": own})), "parent").edit(&harmless())
    };
    parent(3).expect("patch-in-place", None, &[]);
    let output = parent(4).run(&["-ojson", "--fail-on=at-risk"]);
    let preview = &output.expect_status(1).json()["objects"][0];
    assert_eq!((&preview["action"], &preview["startsFrom"]["path"]), (&json!("redeploy"), &json!("s3://march")));
    assert_says(preview, "redeploy-drops-state");
}

#[test]
fn a_job_that_was_stopped_without_state_is_not_said_to_resume_from_it() {
    let stopped = |mode| stopped_at(deployed(&job(&json!({"state": "suspended", "upgradeMode": mode}))), "s3://old");
    let resumed =
        |mode| Apply::scene(stopped(mode).applied(&job(&json!({"upgradeMode": "savepoint"})))).edit(&resume());
    assert_eq!(resumed("savepoint").expect("resume", Some("own-state"), &[])["startsFrom"]["path"], "s3://old");
    resumed("stateless").expect("resume", Some("empty"), &["state-not-carried"]);
}

#[test]
fn a_transition_onto_a_child_from_a_stateless_attempt_starts_empty() {
    let mut live = Recording::named("aborted-transition");
    let record = &mut live.object("green")["status"]["reconciliationStatus"]["lastReconciledSpec"];
    *record = record.as_str().unwrap().replace(r#""upgradeMode":"savepoint""#, r#""upgradeMode":"stateless""#).into();
    Apply::of(live, "parent").edit(&image()).expect(
        "transition",
        Some("empty"),
        &["state-not-carried", "leftover-child"],
    );
}

#[test]
fn a_last_state_resume_goes_by_the_ha_data_and_never_the_path() {
    let suspended = || stopped_at(deployed(&last_state("suspended")), "s3://march");
    let resumed = Apply::scene(with_checkpoint(suspended())).edit(&resume()).expect("resume", Some("own-state"), &[]);
    assert!(!resumed.to_string().contains("march"), "{resumed:#}");
    Apply::scene(suspended()).edit(&resume()).expect("resume", Some("lost"), &["ha-metadata-missing"]);
    let bare =
        suspended().config_map(HA_DATA, &json!({"counter": "1"})).status(&json!({"jobStatus": {"startTime": "1"}}));
    Apply::scene(bare).edit(&resume()).expect("resume", Some("empty"), &["state-not-carried"]);
}

#[test]
fn older_operators_decide_differently() {
    let step = |scene: &Scene, version| {
        let report = scene.run(&["diagnose", "-ojson", "--operator-version", version]).json();
        let step = &report["subjects"][0]["step"];
        let words = [&step["action"], &step["stop"], &step["reason"]].into_iter().filter_map(Value::as_str);
        words.chain((step["refused"] == true).then_some("refused")).collect::<Vec<_>>().join(" ")
    };
    let to_last_state = deployed(&json!({})).applied(&image()).applied(&job(&json!({"upgradeMode": "last-state"})));
    assert_eq!(["1.9.0", "1.10.0"].map(|it| step(&to_last_state, it)), ["rest refused", "upgrade cancel"]);
    let gaining_ha = deployed(&json!({})).applied(&last_state("running"));
    assert_eq!(["1.9.0", "1.10.0"].map(|it| step(&gaining_ha, it)), ["upgrade savepoint", "upgrade cancel"]);
    let restarting = deployed(&json!({})).job("RESTARTING").applied(&image());
    assert_eq!(["1.9.0", "1.10.0"].map(|it| step(&restarting, it)), ["hold no-safe-state", "upgrade cancel"]);
    let failed = with_checkpoint(deployed(&last_state("running"))).job("FAILED").applied(&image());
    assert_eq!(["1.14.0", "1.15.0"].map(|it| step(&failed, it)), ["upgrade keep-ha-data", "upgrade ended"]);
    let gone = stopped_at(deployed(&job(&json!({"upgradeMode": "stateless"}))), "s3://old").job("FAILED");
    assert_eq!(["1.8.0", "1.9.0"].map(|it| step(&gone, it)), ["recover", "leave-down failed-job"]);
}

#[test]
fn a_plain_job_does_not_move_to_blue_green_without_its_state() {
    let moved = |plain: Scene, template: &Value| {
        // Files show that there is no parent of its name only if they hold some parent.
        let bystander = Recording::named("healthy-active-blue").object("parent").take();
        let mut apply = Apply::scene(plain.with(bystander));
        let spec = apply.manifest["spec"].take();
        apply
            .patch(&json!({"kind": "FlinkBlueGreenDeployment", "spec": {"template": {"spec": spec}}}))
            .edit(&resume())
            .edit(template)
    };
    let (running, from_last) = (|| deployed(&json!({})), job(&json!({"initialSavepointPath": "s3://last"})));
    let suspended = || stopped_at(deployed(&job(&json!({"state": "suspended"}))), "s3://last");
    moved(running(), &json!({})).expect("deploy", Some("empty"), &["state-not-carried"]);
    moved(running(), &from_last).expect("deploy", Some("initial-savepoint"), &["state-not-carried"]);
    assert_says(&moved(suspended(), &json!({})).expect("deploy", Some("empty"), &["state-not-carried"]), "s3://last");
    moved(suspended(), &from_last).expect("deploy", Some("initial-savepoint"), &[]);
    moved(running(), &json!({})).named("another").expect("deploy", Some("empty"), &[]);
}

#[test]
fn a_session_cluster_keeps_its_jobs_only_with_ha_before_and_after() {
    let ha = json!({"flinkConfiguration": {"high-availability.type": "kubernetes"}});
    let cluster = |spec: &Value| {
        let mut scene = deployed(spec).hosting_a_job();
        scene.objects.swap(0, 1);
        Apply::scene(scene)
    };
    assert_says(&cluster(&json!({})).edit(&image()).expect("upgrade", None, &["session-jobs-lost"]), "It runs report");
    cluster(&json!({})).edit(&ha).expect("upgrade", None, &["session-jobs-lost"]);
    cluster(&json!({})).edit(&harmless()).expect("patch-in-place", None, &[]);
    cluster(&ha).edit(&image()).expect("upgrade", None, &[]);

    let mut emptied = cluster(&json!({})).edit(&image());
    emptied.live.objects[1]["status"]["jobStatus"]["state"] = json!("FINISHED");
    emptied.expect("upgrade", None, &[]);
}

#[test]
fn with_unread_defaults_ha_data_shows_whether_they_have_ha() {
    let cluster = |spec: &Value| {
        let mut scene =
            deployed(spec).deployed(&json!({"job": null})).config_map("orders-cluster-config-map", &json!({}));
        scene.objects.retain(|object| object["kind"] != "Deployment");
        Apply::scene(scene)
    };
    let ha = |kind: Value| json!({"flinkConfiguration": {"high-availability.type": kind}});
    cluster(&json!({})).edit(&image()).expect("upgrade", None, &[]);
    let dropped = cluster(&ha(json!("kubernetes"))).edit(&ha(Value::Null));
    assert_eq!(dropped.expect("upgrade", None, &["session-jobs-lost"])["findings"][0]["confidence"], "likely");
}

#[test]
fn a_session_job_needs_its_cluster_and_a_jar_that_the_operator_fetches() {
    let new =
        |jar: &str| Apply::scene(deployed(&json!({})).hosting_a_job()).named("new").edit(&job(&json!({"jarURI": jar})));
    new("https://jars.example/a.jar").expect("deploy", Some("empty"), &[]);
    assert_says(&new("s3://jars/a.jar").expect("fail", None, &["validation-error"]), "allowed-schemes");
    new("s3://jars/a.jar").run(&["--fail-on=at-risk", "--operator-version=1.14.0"]).success();
    let astray =
        new("https://jars.example/a.jar").edit(&json!({"deploymentName": "odrers", "job": {"upgradeMode": null}}));
    assert_says(&astray.expect("hold", Some("empty"), &["session-cluster-unavailable"]), "odrers");
}

#[test]
fn it_says_what_a_path_or_a_nonce_does_by_itself() {
    let path = job(&json!({"initialSavepointPath": "s3://kept"}));
    lone().edit(&path).expect("patch-in-place", None, &["initial-savepoint-unused"]);
    lone().edit(&path).edit(&image()).expect("upgrade", Some("new-savepoint"), &["initial-savepoint-unused"]);
    healthy().edit(&path).edit(&image()).expect("transition", Some("new-savepoint"), &["initial-savepoint-unused"]);
    lone().edit(&path).named("new").expect("deploy", Some("initial-savepoint"), &[]);
    for apply in [lone(), healthy()] {
        let preview = apply.edit(&job(&json!({"savepointTriggerNonce": 1}))).expect("patch-in-place", None, &[]);
        assert_says(&preview, "Takes a savepoint");
    }
}

#[test]
fn a_shorter_delay_is_warned_of_where_it_deletes_the_old_colour() {
    let waiting = || Apply::of(Recording::named("waiting-for-deletion-delay").later(1), "parent");
    waiting().option("deployment-deletion.delay", "0").expect("transition", None, &["delay-cut-short"]);
    waiting().option("deployment-deletion.delay", "2 d").expect("nothing", None, &[]);
}

#[test]
fn a_revert_while_both_colours_run_points_to_abort() {
    let waiting = || Recording::named("waiting-for-deletion-delay").later(1);
    let blue =
        waiting().objects.iter().find(|it| it["metadata"]["name"] == "ledger-sync-blue").unwrap()["spec"]["image"]
            .clone();
    let revert = Apply::of(waiting(), "parent").edit(&json!({"image": blue}));
    assert_says(&revert.expect("patch-in-place", Some("own-state"), &["revert-in-transition"]), "bluegreen abort");
    Apply::of(waiting(), "parent").edit(&image()).expect("patch-in-place", Some("own-state"), &["stale-readiness"]);
}

#[test]
fn an_edit_late_in_a_transition_points_to_abort() {
    let edit = |live| Apply::of(live, "parent").edit(&image()).run(&["--fail-on=at-risk"]);
    edit(Recording::named("transition-in-progress")).success();

    // Files are judged at the newest time that they hold.
    let mut later = Recording::named("transition-in-progress").later(2);
    let metadata = json!({"name": "new", "creationTimestamp": later.at.to_string()});
    later.objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    let late = edit(later);
    assert!(late.expect_status(1).stdout.contains("edit-in-transition"), "{late}");
    assert!(late.stdout.contains("bluegreen abort"), "{late}");
}

#[test]
fn a_refusal_that_depends_on_unread_settings_is_a_doubt() {
    let output = lone().edit(&json!({"jobManager": {"replicas": 2}})).run(&["--fail-on=at-risk"]);
    assert!(output.expect_status(1).stdout.contains("The operator may refuse this spec"), "{output}");
    assert!(output.stdout.contains("--accept validation-error"), "{output}");
}

#[test]
fn without_a_cluster_it_knows_the_words_and_the_blocks() {
    let refused = |apply: Apply, words| assert_says(&apply.expect("fail", None, &["validation-error"]), words);
    refused(lone().edit(&json!({"flinkVersion": "${VERSION}"})), "${VERSION}");
    refused(healthy().edit(&job(&json!({"upgradeMode": "laststate"}))), "stateless, savepoint, last-state");
    refused(lone().edit(&job(&json!({"parallelism": "two"}))), "a whole number");
    refused(lone().edit(&json!({"flinkVersion": "v2_9"})).with_defaults(""), "none after v2_4");
    refused(lone().edit(&json!({"jobManager": {"replicas": 2}})).with_defaults(""), "needs HA");

    let astray = lone().edit(&json!({"taskManager": {"memory": "4g"}}));
    assert_says(&astray.expect("nothing", None, &["unknown-field"]), "did you mean taskManager.resource.memory?");
    assert!(astray.run(&[]).stdout.contains("what the API server and its webhooks refuse or fill in"));
    let known_here = Apply::scene(deployed(&json!({"novelty": 1})));
    known_here.edit(&image()).expect("upgrade", Some("new-savepoint"), &[]);
}

#[test]
fn a_version_that_a_webhook_filled_in_for_a_neighbour_may_be_left_out() {
    let unversioned = json!({"flinkVersion": null});
    let new = || Apply::scene(deployed(&json!({}))).edit(&unversioned);
    new().named("new").run(&["--fail-on=stuck"]).expect_status(1);
    let mut apply = new();
    apply.live.objects[0]["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": apply.manifest.to_string()});
    apply.named("new").expect("deploy", Some("empty"), &[]);
}
