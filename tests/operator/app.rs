//! One FlinkBlueGreenDeployment in a namespace of its own, handled as its user would.

use std::path::Path;
use std::sync::RwLock;
use std::time::Duration;
use std::{env, fs, thread};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::decisions::{self, Decision};
use crate::flink::Flink;
use crate::killing::killed_after_each_write;
use crate::passes::{self, Pass};
use crate::server::{Namespace, eventually, exported, kubectl};
use crate::support::{Output, parse_objects};
use crate::view::View;

pub const PARENT: &str = "flinkbgdep/orders";
/// Far more than any step needs, so that a busy machine fails nothing.
pub const PATIENCE: Duration = Duration::from_mins(3);

/// The blue/green options, in the parent's `spec.configuration`.
pub const GRACE: &str = "kubernetes.operator.bluegreen.abort.grace-period";
pub const INTERVAL: &str = "kubernetes.operator.bluegreen.reconciliation.reschedule-interval";
pub const DELETION_DELAY: &str = "kubernetes.operator.bluegreen.deployment-deletion.delay";

pub fn operator_version() -> String {
    env::var("OPERATOR_VERSION").expect("tests/operator/run sets the version")
}

/// Whether the operator is release 1.`minor` or a later one.
pub fn operator_is_at_least(minor: u32) -> bool {
    let version = operator_version();
    let actual = version.split(['.', '-']).nth(1).and_then(|minor| minor.parse::<u32>().ok());
    actual.expect("the version is 1.MINOR") >= minor
}

/// Scenarios share the operator, except one that restarts it.
static OPERATOR: RwLock<()> = RwLock::new(());

pub fn scenario(play: impl FnOnce(&mut App)) {
    sharing_the_operator(|| play_and_check(play));
}

pub fn sharing_the_operator(play: impl FnOnce()) {
    let _shared = OPERATOR.read();
    play();
}

pub fn scenario_with_restart(play: impl FnOnce(&mut App)) {
    let _alone = OPERATOR.write();
    play_and_check(play);
}

/// Restarts the controllers, and puts up the pod that a new process would have.
pub fn restart_operator() {
    let marker = exported("TEST_EXCHANGE").join("restart");
    fs::write(&marker, "").expect("the folder is writable");
    eventually(PATIENCE, || if marker.exists() { Err("the operator did not restart") } else { Ok(()) });
    let name = "flink-kubernetes-operator";
    let process = json!({"name": name, "image": name, "imageID": "", "ready": true, "restartCount": 0,
        "state": {"running": {"startedAt": Timestamp::now().to_string()}}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app.kubernetes.io/name": name}},
        "spec": {"containers": [{"name": name, "image": name}]}, "status": {"containerStatuses": [process]}});
    for verb in [&["apply"][..], &["replace", "--subresource=status"]] {
        kubectl(verb).args(["--validate=false", "-f-"]).stdin(pod.to_string()).output().success();
    }
}

/// Plays a scenario, then holds the plugin's model against every pass that the operator made in it.
fn play_and_check(play: impl FnOnce(&mut App)) {
    let test = thread::current().name().and_then(|path| path.rsplit("::").next()).map(|name| name.replace('_', "-"));
    let mut app = App::new(test.expect("a test's thread has its name"));
    play(&mut app);

    let (recorded, decided) = (app.flink.passes(), app.flink.decisions());
    drop(app);
    passes::assert_predicted(&recorded, &operator_version());
    if env::var_os("RECORD_PASSES").is_some() {
        passes::add_to_fixture(recorded, &operator_version());
    }
    check_decisions(&decided);
}

/// The same for the passes of the FlinkDeployment and session job controllers.
pub fn check_decisions(log: &[Decision]) {
    let distinct = decisions::distinct(log);
    decisions::assert_predicted(&distinct, &operator_version());
    if env::var_os("RECORD_PASSES").is_some() {
        decisions::add_to_fixture(distinct, &operator_version());
    }
}

/// With arguments of its own, or `preview` would take it for the successor of a suspended job in another scenario.
pub fn orders(namespace: &Namespace) -> Value {
    let mut manifest = parse_objects(include_str!("orders.yaml")).remove(0);
    let suffix = namespace.name.rsplit('-').next();
    manifest["spec"]["template"]["spec"]["job"]["args"] = json!([suffix]);
    manifest
}

pub struct App {
    pub namespace: Namespace,
    pub flink: Flink,
    /// The user's file. Edits reach the cluster with [`Self::apply`].
    pub manifest: Value,
    name: String,
}

impl App {
    pub fn new(name: String) -> Self {
        let namespace = Namespace::new(&name);
        let manifest = orders(&namespace);
        Self { flink: Flink::new(&namespace.name), namespace, manifest, name }
    }

    /// Runs an action on `orders`, which is killed after each write, must make `writes` of them, and must succeed.
    #[track_caller]
    pub fn act(&self, verb: &str, flags: &[&str], writes: usize) -> Output {
        let (output, killed) = killed_after_each_write(&self.namespace, &[&[verb, "orders"], flags].concat());
        assert_eq!((output.status, killed), (0, writes), "{output}");
        output
    }

    /// The gate that a pipeline puts before the apply.
    pub fn gate(&self) -> Output {
        self.namespace
            .plugin(["preview", "-f-", "--fail-on=at-risk", "-ojson"])
            .stdin(self.manifest.to_string())
            .output()
    }

    /// Merges `patch` into the manifest's `spec.template.spec`.
    pub fn edit(&mut self, patch: &Value) -> &mut Self {
        json_patch::merge(&mut self.manifest["spec"]["template"]["spec"], patch);
        self
    }

    pub fn image(&mut self, image: &str) -> &mut Self {
        self.edit(&json!({"image": image}))
    }

    pub fn job_state(&mut self, state: &str) -> &mut Self {
        self.edit(&json!({"job": {"state": state}}))
    }

    pub fn option(&mut self, key: &str, value: &str) -> &mut Self {
        self.manifest["spec"]["configuration"][key] = json!(value);
        self
    }

    pub fn apply(&self) {
        self.namespace.apply(&self.manifest);
    }

    /// Makes the controller look at the parent again, which a status edit does not.
    pub fn wake(&self, child: &str) {
        let nonce = self.flink.passes().len().to_string();
        self.namespace.patch(&format!("flinkdep/{child}"), &json!({"metadata": {"annotations": {"test/wake": nonce}}}));
    }

    pub fn view(&self) -> View {
        let list = self.namespace.kubectl(["get", "flinkbgdep,flinkdep", "-ojson"]).output().success().json();
        let mut children = list["items"].as_array().cloned().expect("kubectl prints a List");
        View { status: children.remove(0)["status"].take(), children }
    }

    /// Waits for a state that the operator brings about.
    #[track_caller]
    pub fn until(&self, reached: impl Fn(&View) -> bool) {
        let check = |view: View| if reached(&view) { Ok(()) } else { Err(format!("{}\n{view}", self.namespace.name)) };
        eventually(PATIENCE, || {
            // Polling with kubectl would starve the operator on a small machine. Every change to a child causes a pass.
            let pass = self.flink.last_pass().ok_or("the operator made no pass")?;
            check(View { status: pass.status, children: pass.children })?;
            check(self.view())
        });
    }

    /// Waits for a pass of the controller that leaves no other trace.
    #[track_caller]
    pub fn until_pass(&self, matches: impl Fn(&Pass) -> bool) {
        eventually(PATIENCE, || self.flink.last_pass().filter(&matches).ok_or("the operator made no such pass"));
    }

    #[track_caller]
    pub fn until_it_throws(&self) {
        self.until_pass(Pass::throws);
    }

    /// `kubectl bluegreen COMMAND orders -n NAMESPACE FLAGS`.
    pub fn plugin(&self, command: &str, flags: &[&str]) -> Output {
        self.namespace.plugin([command, "orders", "-n", &self.namespace.name]).args(flags).output()
    }

    /// Asserts that `diagnose` names `cause`, once any time that the plugin allows the operator has passed.
    #[track_caller]
    pub fn expect_cause(&self, cause: &str) {
        self.save_recording();
        self.until_diagnosis(|subject| {
            subject["findings"].as_array().into_iter().flatten().any(|found| found["id"] == cause)
        });
    }

    #[track_caller]
    pub fn until_diagnosis(&self, matches: impl Fn(&Value) -> bool) {
        eventually(PATIENCE, || {
            let diagnosis = self.plugin("diagnose", &["-ojson"]);
            if matches(&diagnosis.json()["subjects"][0]) {
                return Ok(());
            }
            thread::sleep(Duration::from_secs(5));
            Err(diagnosis)
        });
    }

    /// Runs `repair --yes`, which must succeed.
    #[track_caller]
    pub fn repair(&self, flags: &[&str]) {
        self.plugin("repair", &[&["--yes"], flags].concat()).success();
    }

    /// Asserts that `repair --yes` writes nothing, whatever it says.
    #[track_caller]
    pub fn expect_no_repair(&self) {
        let writes = || {
            let is_write = |event: &Value| {
                ["create", "update", "patch", "delete"].iter().any(|verb| event["verb"] == *verb)
                    && !event["requestURI"].as_str().is_some_and(|uri| uri.contains("dryRun"))
            };
            self.namespace.audit_events().into_iter().filter(is_write).count()
        };
        let before = writes();
        let output = self.plugin("repair", &["--yes", "-ojson"]);
        assert!(output.json()["plans"].is_array(), "{output}");
        assert_eq!(writes(), before, "{output}");
    }

    /// Asserts the end of every recovery: the manifest's image runs with all state, and nothing is left to repair.
    #[track_caller]
    pub fn expect_recovery(&self) {
        let image = self.manifest["spec"]["template"]["spec"]["image"].as_str().expect("the manifest has an image");
        self.until(|view| view.runs(image));
        self.flink.assert_runs_with_all_state(image);
        self.until_diagnosis(|subject| subject["verdict"] == "healthy");
        self.expect_no_repair();
    }

    fn save_recording(&self) {
        if let Some(folder) = env::var_os("RECORD_FAULTS") {
            let dump = self
                .namespace
                .kubectl(["get", "flinkbgdep,flinkdep,events", "-oyaml", "--show-managed-fields"])
                .output();
            let path = Path::new(&folder).join(format!("{}.yaml", self.name));
            fs::write(path, &dump.success().stdout).expect("RECORD_FAULTS names a folder");
        }
    }
}

impl Drop for App {
    /// The operator would go on observing the jobs, at the other scenarios' cost.
    fn drop(&mut self) {
        self.namespace.kubectl(["delete", "flinkbgdep,flinkdep", "--all", "--wait=false"]).output();
    }
}
