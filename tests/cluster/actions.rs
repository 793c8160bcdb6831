//! What the actions refuse, warn of, journal and need. No operator is here, so none is watched to its end.

use std::time::Duration;

use serde_json::{Value, json};

use crate::scene::Scene;
use crate::server::{Namespace, eventually};
use crate::setting::{PARENT, WITHOUT_FLINK, expect_said, journals, objects, repairable, rules, save};
use crate::support::{Output, parse_objects, read_objects};

const BOTH_RUN: &str = "waiting-for-deletion-delay";
const JOB: &str = "flinkdep/orders";
const RESTORE: [&str; 3] = ["restore", "--from=s3://state/savepoint-1", "--no-savepoint"];
const ACCEPT: &str = "--accept=state-loss,unchecked-path";

fn plain(change: impl FnOnce(Scene) -> Scene) -> Namespace {
    let settings = json!({
        "state.savepoints.dir": "s3://state", "state.checkpoints.dir": "s3://state", "jobmanager.memory.process.size": "1g",
    });
    let namespace = Namespace::new("actions");
    namespace.load_objects(
        change(Scene::running().deployed(&json!({"serviceAccount": "flink", "flinkConfiguration": settings}))).objects,
    );
    namespace
}

/// With a deletion delay that has not run out since it was recorded.
fn recorded(name: &str) -> Namespace {
    let (namespace, delay) = (repairable(name), "kubernetes.operator.bluegreen.deployment-deletion.delay");
    namespace.patch(PARENT, &json!({"spec": {"configuration": {delay: "10000 d"}}}));
    namespace
}

fn act(namespace: &Namespace, args: &[&str]) -> Output {
    namespace.plugin(args).args(["orders", "--yes", "--no-wait", WITHOUT_FLINK]).output()
}

fn spec(namespace: &Namespace) -> Value {
    namespace.get(JOB)["spec"].take()
}

/// Each run takes its nonce from the clock, so only whether there is one can be compared.
fn without_nonces(namespace: &Namespace) -> Value {
    let mut spec = spec(namespace);
    for pointer in ["/restartNonce", "/job/savepointRedeployNonce"] {
        spec.pointer_mut(pointer).into_iter().for_each(|nonce| *nonce = true.into());
    }
    spec
}

fn under_argo(scene: Scene) -> Scene {
    scene.patch(&json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "jobs"}}}))
}

#[test]
fn bad_input_gets_a_clear_error_and_writes_nothing() {
    let (job, parent) = (plain(|scene| scene), repairable("healthy-active-blue"));
    let other = save(&job, "other.yaml", "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: orders}\r\n");
    let cases: [(_, &[&str], _, _); 12] = [
        (&parent, &["abort"], 1, "no transition to abort"),
        (&parent, &["promote"], 1, "no transition"),
        (&parent, &["rollback", "--state=current"], 1, "no longer holds the previous spec"),
        (&job, &["abort"], 1, "Only a Blue/Green deployment"),
        (&job, &["rollback"], 2, "--state"),
        (&job, &["rollback", "--state=current", "--image=orders:2.4.0"], 1, "nothing to roll back"),
        (&job, &["rollback", "--state=current", "-f", other.to_str().unwrap()], 2, "holds no flinkdeployment/orders"),
        (
            &job,
            &["rollback", "--state=before-release", "--image=orders:2.3.0"],
            1,
            "No savepoint of the release's start",
        ),
        (&job, &["restore", "--from=savepoint-1"], 2, "a whole path"),
        (&job, &["restore", "--from=latest"], 1, "bluegreen restart"),
        (&job, &RESTORE, 2, "--accept state-loss,unchecked-path"),
        (&job, &["resume"], 0, "nothing to write"),
    ];
    for (namespace, args, status, words) in cases {
        let before = objects(namespace);
        expect_said(&act(namespace, args), status, &[words]);
        assert!(objects(namespace) == before && journals(namespace).is_empty(), "{args:?}");
    }
}

#[test]
fn what_would_drop_state_or_deploy_a_failed_change_is_a_hazard() {
    let stateless = plain(|scene| scene.deployed(&json!({"job": {"upgradeMode": "stateless"}})));
    let aborted = repairable("aborted-leftover-deleted");
    for verb in ["restart", "suspend"] {
        expect_said(&act(&stateless, &[verb]), 2, &["--accept state-loss", "Secures the way back"]);
        expect_said(&act(&aborted, &[verb]), 2, &["--accept undeployed-change", "image"]);
    }
    let pending = plain(|scene| scene.applied(&json!({"image": "orders:2.5.0"})));
    expect_said(&act(&pending, &["restart"]), 0, &["not running yet: image"]);
}

#[test]
fn a_status_alone_proves_nothing_whether_the_change_is_written_or_printed() {
    let namespace = plain(|scene| scene);
    let before = objects(&namespace);
    for format in ["-ojson", "-opatch"] {
        let output = namespace.plugin(["restart", "orders", "--yes", format]).output();
        expect_said(&output, 2, &["no Service orders-rest", "needs --accept state-unproven"]);
        assert!(!output.stdout.contains("restartNonce:"), "{output}");
    }
    assert_eq!(objects(&namespace), before);
}

#[test]
fn a_loss_is_stated_only_as_far_as_the_times_are_known() {
    let down = plain(|scene| scene.job("FAILED").completed("savepoint", 0));
    let typed = act(&down, &["restore", "--from=s3://state/job/chk-7", "--dry-run"]);
    expect_said(&typed, 0, &["The time of this point is not known", "s3://state/savepoint-0"]);
    assert!(!typed.stdout.contains("It has newer state"), "{typed}");

    let started = json!({"jobStatus": {"upgradeSavepointPath": "s3://state/upgrade"}});
    let back = act(&plain(|scene| scene.status(&started)), &["restore", "--from=s3://state/upgrade", "--dry-run"]);
    expect_said(&back, 0, &["which is more than"]);
}

#[test]
fn a_cluster_that_is_gone_is_not_taken_to_run_before_the_operator_notices() {
    let stopped = |scene: Scene, pod: &str| {
        let pod = json!({"kind": "Pod", "metadata": {"name": pod}});
        scene.event_about(&pod, "Killing", "Stopping container", 1, 0).and(&json!({"type": "Normal"}))
    };
    let judged = |namespace: &Namespace| {
        let subject = namespace.plugin(["diagnose", JOB, "-ojson"]).output().json()["subjects"][0].take();
        json!([subject["verdict"], subject["processing"]])
    };
    let gone = plain(|scene| stopped(scene, "orders-7d4b9-x2x7k").completed("savepoint", 0));
    assert_eq!(judged(&gone), json!(["progressing", false]));
    gone.plugin(["wait", JOB, "--timeout=2s"]).output().expect_status(2);
    expect_said(&act(&gone, &["restore", "--from=latest", "--dry-run"]), 0, &["s3://state/savepoint-0"]);

    let replaced = plain(|scene| stopped(scene, "orders-7d4b9-x2x7k").up("jobmanager"));
    let beside_another = plain(|scene| stopped(scene, "refunds-7d4b9-x2x7k"));
    assert_eq!([&replaced, &beside_another].map(judged), [json!(["healthy", true]), json!(["healthy", true])]);
}

#[test]
fn a_nonce_that_is_waiting_is_not_raised_again() {
    let namespace = plain(|scene| scene);
    for args in [&["restart"][..], &[&RESTORE[..], &[ACCEPT]].concat()] {
        act(&namespace, args).success();
        let written = spec(&namespace);
        expect_said(&act(&namespace, args), 0, &["nothing to write"]);
        assert_eq!(spec(&namespace), written);
    }
}

#[test]
fn a_restore_that_waits_for_its_savepoint_does_not_go_on_over_a_colleagues_change() {
    for (colleague, status, words) in
        [(json!({}), 0, "The way back is"), (json!({"image": "orders:2.3.0"}), 2, "changed image")]
    {
        let namespace = plain(|scene| scene);
        let restore = namespace.plugin([RESTORE[0], RESTORE[1], ACCEPT, "orders", "--yes", "--no-wait"]).spawn();
        let request = eventually(Duration::from_mins(1), || {
            let listed = namespace.kubectl(["get", "flinkstatesnapshots", "-oname"]).output().stdout;
            listed.lines().next().map(str::to_owned).ok_or("no savepoint was asked for")
        });
        namespace.patch(JOB, &json!({"spec": colleague}));
        namespace.patch_status(&request, &json!({"state": "COMPLETED", "path": "s3://state/way-back"}));
        expect_said(&restore.wait(), status, &[words]);
        assert_eq!(spec(&namespace)["job"]["savepointRedeployNonce"].is_number(), status == 0);
    }
}

#[test]
fn a_sync_that_would_rewind_the_job_is_a_hazard() {
    let restore = [&RESTORE[..], &[ACCEPT]].concat();
    let with_nonce = plain(|scene| under_argo(scene.deployed(&json!({"job": {"savepointRedeployNonce": 4}}))));
    expect_said(&act(&with_nonce, &restore), 2, &["--accept sync-rewinds", "Argo CD", "back to 4", "self-heal"]);
    act(&plain(under_argo), &restore).success();
    expect_said(&act(&plain(under_argo), &["suspend"]), 0, &["If the manifest sets job.state", "That resumes the job"]);
}

#[test]
fn the_patch_for_git_is_what_would_have_been_written() {
    let (by_git, by_plugin) = (plain(under_argo), plain(under_argo));
    let rollback = ["rollback", "--state=current", "--image=orders:2.3.0"];
    for args in
        [&["restart"][..], &rollback, &[&RESTORE[..], &[ACCEPT]].concat(), &["suspend", ACCEPT, "--no-savepoint"]]
    {
        let before = spec(&by_git);
        let patch = act(&by_git, &[args, &["-opatch"]].concat()).success().stdout.clone();
        assert_eq!(spec(&by_git), before);
        by_git.kubectl(["patch", JOB, "--type=merge", "-p", &patch]).output().success();
        act(&by_plugin, args).success();
        assert_eq!(without_nonces(&by_git), without_nonces(&by_plugin));
    }
    let savepoint = parse_objects(&act(&by_git, &["savepoint", "-opatch"]).success().stdout).remove(0);
    assert_eq!(savepoint["spec"]["savepoint"]["disposeOnDelete"], false);
    let abort = act(&recorded(BOTH_RUN), &["abort", "-opatch"]);
    expect_said(&abort, 0, &["Run abort first", "image:"]);
}

#[test]
fn an_action_has_a_journal_of_format_2_which_undo_never_plays_back() {
    let ended = json!({"jobStatus": {"upgradeSavepointPath": "s3://state/chk-9"}});
    let namespace = plain(|scene| scene.job("FAILED").status(&ended));
    expect_said(&act(&namespace, &[&RESTORE[..], &[ACCEPT]].concat()), 0, &["newer state", "--from s3://state/chk-9"]);
    let (_, journal) = journals(&namespace).remove(0);
    assert_eq!(json!([journal["formatVersion"], journal["order"]["wayBack"]]), json!([2, "s3://state/chk-9"]));
    let written = spec(&namespace);
    expect_said(&namespace.plugin(["undo", "--yes"]).output(), 1, &["cannot take back", "--from s3://state/chk-9"]);
    assert_eq!(spec(&namespace), written);
}

#[test]
fn every_savepoint_of_a_selector_is_asked_for_though_one_fails() {
    let namespace = plain(|scene| scene);
    namespace.load_objects(Scene::running().job("FAILED").patch(&json!({"metadata": {"name": "down"}})).objects);
    let output = namespace.plugin(["savepoint", "flinkdep", "--yes", "--timeout=1s", "-ojson"]).output();
    let outcomes: Vec<_> =
        output.json()["plans"].as_array().unwrap().iter().map(|plan| plan["outcome"].clone()).collect();
    assert_eq!((output.status, json!(outcomes)), (1, json!(["refused", "timed-out"])), "{output}");
    assert!(output.stderr.contains("0 of 2 savepoints were taken"), "{output}");
}

#[test]
fn an_abort_that_came_too_late_leaves_the_new_colour_and_is_repaired() {
    let namespace = recorded(BOTH_RUN);
    let plan = act(&namespace, &["abort", "--dry-run", "-ojson"]).json()["plans"][0].take();
    namespace.patch_status(PARENT, &plan["steps"][0]["patch"]["status"]);
    namespace.delete("flinkdep/orders-blue");
    expect_said(&act(&namespace, &["abort"]), 1, &["too late"]);
    act(&namespace, &["repair"]).success();
    assert_eq!(namespace.get(PARENT)["status"]["blueGreenState"], "ACTIVE_GREEN");
    assert!(namespace.find("flinkdep/orders-green").is_some());
}

#[test]
fn each_role_is_enough_for_its_actions_and_needs_each_of_its_writes() {
    let roles = read_objects(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rbac/actions.yaml"));
    let rollback = ["rollback", "--state=current", "--image=orders:1"];
    let cases: [(_, _, &[&str]); 6] = [
        ("savepoint", "healthy-active-blue", &["savepoint"]),
        ("edit", "healthy-active-blue", &["suspend"]),
        ("edit", "healthy-active-blue", &["restart"]),
        ("restore", "active-child-not-ready", &rollback),
        ("abort", BOTH_RUN, &["abort"]),
        ("promote", BOTH_RUN, &["promote"]),
    ];
    for (role, recording, args) in cases {
        let namespace = recorded(recording);
        let own =
            roles.iter().find(|it| it["metadata"]["name"] == format!("bluegreen-{role}")).unwrap()["rules"].clone();
        let run = |name: &str, own: &[Value]| {
            let account = namespace.service_account(name, &json!([rules(&["read"]).as_array().unwrap(), own].concat()));
            namespace.plugin_as(&account, args).args(["orders", "--yes", "--no-wait", WITHOUT_FLINK]).output()
        };
        let before = objects(&namespace);
        expect_said(&run("lesser", &own.as_array().unwrap()[1..]), 2, &["forbidden"]);
        assert_eq!(objects(&namespace), before);
        expect_said(&run("least", own.as_array().unwrap()), 0, &["Written"]);
    }
}
