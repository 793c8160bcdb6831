//! Which state is a deleted job's, and what a new job of its name is told. Its storage is a local folder.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::scene::Scene;
use crate::server::Namespace;
use crate::setting::{expect_said, journals, objects, rules, save};
use crate::state::{date, metadata, write};
use crate::support::{Output, read_objects};

/// Where [`metadata`] has its operator's id.
const OPERATOR_ID: std::ops::Range<usize> = 24..40;

struct Site {
    namespace: Namespace,
    volume: TempDir,
}

/// One job id, made of this digit alone, and the one operator that it has.
#[derive(Clone, Copy)]
struct Run {
    digit: char,
    operator: u8,
}

const FIRST: Run = Run { digit: 'a', operator: 1 };
const SECOND: Run = Run { digit: 'b', operator: 1 };
const LOOKALIKE: Run = Run { digit: 'c', operator: 1 };
const STRANGER: Run = Run { digit: 'd', operator: 2 };

impl Run {
    fn id(self) -> String {
        self.digit.to_string().repeat(32)
    }
}

impl Site {
    fn new() -> Self {
        Self { namespace: Namespace::new("gone"), volume: tempfile::tempdir().unwrap() }
    }

    fn point(&self, folder: &str, run: Run, number: u64, minutes_old: u64) -> String {
        let mut bytes = metadata(number, &[]);
        bytes[OPERATOR_ID].fill(run.operator);
        let folder = self.volume.path().join(folder);
        write(&folder.join("_metadata"), &bytes);
        date(&folder.join("_metadata"), SystemTime::now() - Duration::from_mins(minutes_old));
        folder.to_str().unwrap().to_owned()
    }

    fn checkpoint(&self, run: Run, number: u64, minutes_old: u64) -> String {
        self.point(&format!("checkpoints/{}/chk-{number}", run.id()), run, number, minutes_old)
    }

    fn savepoint(&self, run: Run, number: u64, minutes_old: u64) -> String {
        self.point(&format!("savepoints/savepoint-{:.6}-{number}", run.id()), run, number, minutes_old)
    }

    /// Leaves a FlinkStateSnapshot that ties the path to `job`.
    fn note(&self, job: &str, path: &str) {
        self.namespace.load_objects(vec![json!({
            "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkStateSnapshot",
            "metadata": {"name": path.rsplit('/').next()},
            "spec": {"jobReference": {"kind": "FlinkDeployment", "name": job}, "savepoint": {}},
            "status": {"state": "COMPLETED", "path": path},
        })]);
    }

    fn manifest(&self) -> Value {
        let directory = |name: &str| self.volume.path().join(name);
        let mut parent = read_objects(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operator/orders.yaml")).remove(0);
        let mut spec = parent["spec"]["template"]["spec"].take();
        spec["flinkConfiguration"]["state.checkpoints.dir"] = json!(directory("checkpoints"));
        spec["flinkConfiguration"]["state.savepoints.dir"] = json!(directory("savepoints"));
        json!({"apiVersion": parent["apiVersion"], "kind": "FlinkDeployment", "metadata": {"name": "orders"}, "spec": spec})
    }

    fn file(&self) -> PathBuf {
        save(&self.namespace, "orders.json", &self.manifest())
    }

    fn restore(&self, flags: &[&str]) -> Output {
        self.namespace.plugin(["restore", "--yes", "--no-wait", "-f"]).arg(self.file()).args(flags).output()
    }

    fn preview(&self, start: Option<&str>, flags: &[&str]) -> Output {
        let mut manifest = self.manifest();
        if let Some(path) = start {
            manifest["spec"]["job"]["initialSavepointPath"] = path.into();
        }
        self.namespace.plugin(["preview", "-f-", "--fail-on=at-risk"]).args(flags).stdin(manifest.to_string()).output()
    }

    #[track_caller]
    fn expect_latest(&self, path: &str, flags: &[&str]) {
        self.restore(&[&["--from=latest"], flags].concat()).success();
        assert_eq!(self.namespace.get("flinkdep/orders")["spec"]["job"]["initialSavepointPath"], path);
    }

    #[track_caller]
    fn expect_doubt(&self, words: &str) {
        expect_said(&self.restore(&["--from=latest", "-ojson"]), 1, &["may be another job's", words]);
        assert!(self.namespace.find("flinkdep/orders").is_none());
    }
}

#[test]
fn the_run_after_an_upgrade_is_the_jobs_though_nothing_names_it() {
    for is_noted in [true, false] {
        let site = Site::new();
        let upgrade = site.savepoint(FIRST, 10, 30);
        if is_noted {
            site.note("orders", &upgrade);
        }
        site.expect_latest(&site.checkpoint(SECOND, 25, 5), &[]);
    }
}

#[test]
fn a_job_with_other_operators_is_set_aside() {
    let site = Site::new();
    site.note("orders", &site.savepoint(FIRST, 10, 30));
    let (own, strangers) = (site.checkpoint(SECOND, 25, 5), site.checkpoint(STRANGER, 90, 1));
    let listed = site.namespace.plugin(["restore-points", "-ojson", "-f"]).arg(site.file()).output().success().json();
    assert_eq!(json!([listed["restorePoints"][0]["path"], listed["beside"][0]["path"]]), json!([own, strangers]));
    expect_said(&site.restore(&["--from", &strangers]), 2, &["none of the operators", "--accept state-unproven"]);
    site.expect_latest(&own, &[]);
}

#[test]
fn the_user_chooses_where_a_run_may_be_another_jobs() {
    let two_ends = Site::new();
    two_ends.note("orders", &two_ends.savepoint(FIRST, 10, 30));
    let own = two_ends.checkpoint(SECOND, 25, 5);
    let newer = two_ends.checkpoint(LOOKALIKE, 40, 1);
    two_ends.expect_doubt("nothing shows that run cccccc went on from run bbbbbb");
    for path in [&own, &newer] {
        expect_said(&two_ends.restore(&["--from", path]), 2, &["--accept state-unproven"]);
    }
    two_ends.restore(&["--from", &own, "--accept=state-unproven"]).success();

    let counts_anew = Site::new();
    counts_anew.note("orders", &counts_anew.savepoint(FIRST, 10, 30));
    counts_anew.checkpoint(LOOKALIKE, 3, 1);
    counts_anew.expect_doubt("nothing shows");
    counts_anew.checkpoint(SECOND, 25, 5);
    counts_anew.expect_doubt("Only run bbbbbb counts on");

    let sibling = Site::new();
    sibling.note("orders", &sibling.savepoint(FIRST, 10, 30));
    sibling.note("refunds", &sibling.savepoint(LOOKALIKE, 11, 29));
    sibling.checkpoint(SECOND, 25, 5);
    sibling.expect_doubt("refunds uses the same directory");
}

#[test]
fn the_state_of_a_job_that_runs_is_never_the_latest() {
    let site = Site::new();
    let own = site.savepoint(FIRST, 10, 30);
    site.note("orders", &own);
    let running = Run { digit: 'e', ..FIRST };
    site.checkpoint(running, 40, 0);
    let sibling = Scene::running().patch(&json!({"metadata": {"name": "refunds"}}));
    site.namespace.load_objects(sibling.status(&json!({"jobStatus": {"jobId": running.id()}})).objects);
    site.expect_latest(&own, &[]);
}

#[test]
fn a_broken_point_is_passed_over_at_a_stated_cost() {
    let site = Site::new();
    let whole = site.checkpoint(FIRST, 24, 6);
    write(&PathBuf::from(site.checkpoint(FIRST, 25, 5)).join("_metadata"), &metadata(25, &["gone"]));
    expect_said(&site.restore(&["--from=latest"]), 2, &["cannot be restored", "--accept state-loss"]);
    site.expect_latest(&whole, &["--accept=state-loss"]);
}

#[test]
fn a_new_job_beside_left_state_is_at_risk_unless_it_starts_from_the_newest() {
    let site = Site::new();
    site.preview(None, &[]).success();
    let stale = site.savepoint(FIRST, 10, 30);
    let newest = site.checkpoint(SECOND, 25, 5);
    expect_said(&site.preview(None, &["--storage"]), 1, &["state-not-carried", "restore-points -f MANIFEST"]);
    site.note("orders", &stale);
    expect_said(&site.preview(None, &[]), 1, &["state-not-carried"]);
    expect_said(&site.preview(Some(&stale), &[]), 1, &["state-unproven"]);
    expect_said(&site.preview(Some(&stale), &["--storage"]), 1, &["state-not-carried", &newest]);
    expect_said(&site.preview(Some(&format!("{stale}0")), &["--storage"]), 1, &["restore-failed"]);
    site.preview(Some(&newest), &["--storage"]).success();

    expect_said(&site.namespace.plugin(["diagnose", "orders"]).output(), 2, &["not found", "has left 1 savepoint"]);
    expect_said(&site.restore(&["--from=none"]), 2, &["--accept state-loss"]);
}

#[test]
fn a_reinstalled_job_is_shown_what_it_had_before() {
    let site = Site::new();
    let earlier = site.checkpoint(FIRST, 25, 5);
    site.namespace.apply(&site.manifest());
    let listed = site.namespace.plugin(["restore-points", "orders", "--storage"]).output();
    assert!(listed.stdout.contains("Earlier runs") && listed.stdout.contains(&earlier), "{listed}");
}

#[test]
fn bad_input_gets_a_clear_error_and_writes_nothing() {
    let site = Site::new();
    let unmounted = site.restore(&["--from=latest"]);
    expect_said(&unmounted, 1, &["not known what state", "not mounted"]);
    assert!(!unmounted.to_string().contains("--from none"), "{unmounted}");
    std::fs::create_dir_all(site.volume.path().join("checkpoints").join(STRANGER.id())).unwrap();
    expect_said(&site.restore(&["--from=latest"]), 1, &["No state of this job was found", "--from none"]);
    let point = site.checkpoint(FIRST, 25, 5);
    expect_said(&site.restore(&["--from", &format!("{point}0")]), 1, &["does not exist"]);
    expect_said(&site.restore(&["--from=latest", "refunds"]), 2, &["holds no such Flink job"]);
    expect_said(&site.restore(&["--from=latest", "--allow-non-restored-state"]), 2, &["--no-wait"]);
    assert!(objects(&site.namespace).is_empty());

    site.namespace.apply(&site.manifest());
    let before = objects(&site.namespace);
    expect_said(&site.restore(&["--from=latest"]), 1, &["exists in namespace"]);
    let onto_itself = site.namespace.plugin(["move", "orders", "--yes", "-f"]).arg(site.file()).output();
    expect_said(&onto_itself, 2, &["holds no Flink job with another name"]);
    assert!(objects(&site.namespace) == before && journals(&site.namespace).is_empty());
}

#[test]
fn the_shipped_role_can_create_the_job() {
    let site = Site::new();
    site.checkpoint(FIRST, 25, 5);
    let roles = read_objects(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rbac/actions.yaml"));
    let role = |name: &str| roles.iter().find(|it| it["metadata"]["name"] == name).unwrap()["rules"].clone();
    for (name, status) in [("bluegreen-restore", 2), ("bluegreen-create", 0)] {
        let all = [rules(&["read"]), role(name)].map(|rules| rules.as_array().unwrap().clone()).concat();
        let account = site.namespace.service_account(name, &json!(all));
        let restore = site.namespace.plugin_as(&account, ["restore", "--from=latest", "--yes", "--no-wait", "-f"]);
        restore.arg(site.file()).output().expect_status(status);
    }
}

#[test]
fn a_restore_that_was_cut_short_is_a_finding_until_its_patch_is_run() {
    let namespace = Namespace::new("unfinished");
    let note = json!({"kubectl-bluegreen/put-back": r#"{"job":{"upgradeMode":"savepoint"}}"#});
    let scene = Scene::running().deployed(&json!({"job": {"upgradeMode": "stateless"}}));
    namespace.load_objects(scene.patch(&json!({"metadata": {"annotations": note}})).objects);
    let diagnose = || namespace.plugin(["diagnose", "orders", "-ojson"]).output();
    let found = diagnose().json()["subjects"][0].take();
    assert_eq!(found["findings"][0]["id"], "action-unfinished");
    namespace.kubectl(&shlex::split(found["todo"][0]["command"].as_str().unwrap()).unwrap()[1..]).output().success();
    assert_eq!(namespace.get("flinkdep/orders")["spec"]["job"]["upgradeMode"], "savepoint");
    assert!(!diagnose().stdout.contains("action-unfinished"));
}

#[test]
fn a_moved_job_whose_successor_is_missing_says_so() {
    let suspended = |notes: Value| {
        let site = Site::new();
        let scene = Scene::running().deployed(&json!({"job": {"state": "suspended"}})).job("FINISHED");
        let scene = scene.deployed(&site.manifest()["spec"]).patch(&json!({"metadata": {"annotations": notes}}));
        let stopped =
            json!({"lifecycleState": "SUSPENDED", "jobStatus": {"upgradeSavepointPath": "s3://state/savepoint-1"}});
        site.namespace.load_objects(scene.status(&stopped).objects);
        site
    };
    let moved_to = "FlinkDeployment/nowhere/refunds";
    let cut_short = suspended(json!({"kubectl-bluegreen/moved-to": moved_to}));
    expect_said(
        &cut_short.namespace.plugin(["diagnose", "orders"]).output(),
        1,
        &["action-unfinished", "bluegreen move"],
    );

    let outlived = suspended(json!({"kubectl-bluegreen/moved-to": moved_to, "kubectl-bluegreen/taken-over": "true"}));
    outlived.namespace.plugin(["diagnose", "orders"]).output().success();
    let resume =
        |site: &Site| site.namespace.plugin(["resume", "orders", "--dry-run"]).output().success().stdout.clone();
    assert!(
        resume(&outlived).contains("ran on from its state") && !resume(&cut_short).contains("ran on from its state")
    );
}
