//! One counter job in a namespace of its own, handled as its user would.

use std::cell::{Cell, RefCell};
use std::sync::RwLock;
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::diagnosis::Expected;
use crate::judge::Judge;
use crate::killing::killed_after_each_write;
use crate::ledger::{self, Run};
use crate::server::{Namespace, eventually, kubectl};
use crate::storage::Storage;
use crate::support::{self, Output, parse_objects};

/// Far more than any step needs, so that a busy machine fails nothing.
pub const PATIENCE: Duration = Duration::from_mins(8);

/// In counts, of which there is one a second.
pub const CHECKPOINT_INTERVAL: u64 = 5;

const DELETION_DELAY: &str = "kubernetes.operator.bluegreen.deployment-deletion.delay";

/// Patches to the manifest.
pub const FLINK_2: &str = include_str!("manifests/flink2.yaml");
pub const LAST_STATE: &str = include_str!("manifests/last-state.yaml");
pub const ROCKSDB: &str = include_str!("manifests/rocksdb.yaml");
pub const AUTOSCALED: &str = include_str!("manifests/autoscaled.yaml");
pub const SESSION_CLUSTER: &str = include_str!("manifests/session-cluster.yaml");
pub const SESSION_JOB: &str = include_str!("manifests/session-job.yaml");
pub const ORDERS: &str = include_str!("manifests/orders.yaml");
pub const SHAPES: &str = include_str!("manifests/shapes.yaml");
pub const BLUE_GREEN: &str = include_str!("manifests/bluegreen.json");

/// Scenarios share the operator, except those that stop it.
static OPERATOR: RwLock<()> = RwLock::new(());

pub fn scenario(patches: &[&str], play: impl FnOnce(&Job, &Judge)) {
    let _shared = OPERATOR.read();
    play_and_judge(patches, play);
}

pub fn scenario_alone(patches: &[&str], play: impl FnOnce(&Job, &Judge)) {
    let _alone = OPERATOR.write();
    play_and_judge(patches, play);
}

fn play_and_judge(patches: &[&str], play: impl FnOnce(&Job, &Judge)) {
    let area = thread::current().name().and_then(|path| path.split("::").next()).map(str::to_owned);
    let namespace = Namespace::new(&area.expect("a test's thread has its name"));
    let manifest = manifest(patches);
    let text = |field: &Value| field.as_str().expect("a manifest has a kind and a name").to_owned();
    let job = Job {
        object: format!("{}/{}", text(&manifest["kind"]).to_lowercase(), text(&manifest["metadata"]["name"])),
        storage: Storage::of(&namespace.name),
        namespace,
        manifest: RefCell::new(manifest),
        runs_seen: Cell::new(0),
    };
    let judge = Judge::new(&job.namespace, &job.object);
    play(&job, &judge);
    judge.conclude();
}

/// The counter job's manifest, as `tests/jobs/rig manifest` gives it.
pub fn manifest(patches: &[&str]) -> Value {
    let mut manifest = parse_objects(include_str!("manifests/counter.yaml")).remove(0);
    for patch in patches {
        match serde_json::from_str::<json_patch::Patch>(patch) {
            Ok(operations) => json_patch::patch(&mut manifest, &operations).expect("the patch fits"),
            Err(_) => json_patch::merge(&mut manifest, &parse_objects(patch)[0]),
        }
    }
    manifest
}

pub struct Job {
    pub namespace: Namespace,
    pub storage: Storage,
    /// Its name for kubectl, with its kind.
    pub object: String,
    /// The user's file. Edits reach the cluster with [`Self::apply`].
    manifest: RefCell<Value>,
    runs_seen: Cell<usize>,
}

impl Job {
    /// Merges `patch` into the job's spec, which for a Blue/Green deployment is the template's.
    pub fn edit(&self, patch: &Value) -> &Self {
        let spec = &mut self.manifest.borrow_mut()["spec"];
        match spec.pointer_mut("/template/spec") {
            Some(template) => json_patch::merge(template, patch),
            None => json_patch::merge(spec, patch),
        }
        self
    }

    /// Sets the release's name, followed by any of the faults in `Fault.java`.
    pub fn release(&self, arguments: &[&str]) -> &Self {
        self.edit(&json!({"job": {"args": arguments}}))
    }

    pub fn setting(&self, key: &str, value: &str) -> &Self {
        self.edit(&json!({"flinkConfiguration": {key: value}}))
    }

    /// Turns on Kubernetes HA, and leaves the upgrade mode as it is.
    pub fn with_ha(&self) -> &Self {
        self.setting("high-availability.type", "kubernetes")
            .setting("high-availability.storageDir", "file:///mnt/data/ha")
    }

    pub fn deletion_delay(&self, delay: &str) -> &Self {
        self.manifest.borrow_mut()["spec"]["configuration"][DELETION_DELAY] = json!(delay);
        self
    }

    /// Writes the manifest as it is now to a file, and gives its path.
    pub fn save_manifest(&self) -> String {
        self.save(&self.manifest.borrow())
    }

    /// Writes a manifest over the one that was saved before, and gives its path.
    pub fn save(&self, manifest: &Value) -> String {
        let path = self.namespace.kubeconfig.with_file_name("earlier.json");
        std::fs::write(&path, manifest.to_string()).expect("the scratch folder is writable");
        path.to_string_lossy().into_owned()
    }

    pub fn apply(&self) -> &Self {
        self.namespace.apply(&*self.manifest.borrow());
        self
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> Output {
        self.namespace.kubectl(args).output().success().clone()
    }

    pub fn wait(&self, flags: &[&str]) -> Output {
        let timeout = format!("--timeout={}s", PATIENCE.as_secs());
        self.namespace.plugin(["wait", &self.object, &timeout]).args(flags).output()
    }

    /// Runs an action, which is killed after each write and must succeed, and gives its plan.
    #[track_caller]
    pub fn act(&self, verb: &str, flags: &[&str]) -> Value {
        let (output, killed) =
            killed_after_each_write(&self.namespace, &[&[verb, &self.object, "-ojson"], flags].concat());
        assert!(output.status == 0 && killed > 0, "{output}");
        output.json()["plans"][0].take()
    }

    /// Runs a command with `--storage`, where the job's volume is mounted as in its pods.
    pub fn with_storage(&self, verb: &str, flags: &[&str]) -> Output {
        self.mounted(&[&[verb, &self.object, "--storage"], flags].concat())
    }

    /// Runs the plugin where the job's volume is mounted as in its pods.
    pub fn mounted(&self, args: &[&str]) -> Output {
        let rig = support::Run::new("tests/jobs/rig").env("PATH", std::env::var_os("PATH").unwrap_or_default());
        let rig = rig.env("KUBECONFIG", &self.namespace.kubeconfig).env("XDG_STATE_HOME", self.namespace.state_home());
        rig.arg("mounted").arg(self.storage.folder()).arg(support::BINARY).args(args).output()
    }

    pub fn manifest(&self) -> Value {
        self.manifest.borrow().clone()
    }

    /// The gate that a pipeline puts before the apply.
    pub fn preview(&self) -> Output {
        self.preview_with(&[])
    }

    pub fn preview_with(&self, flags: &[&str]) -> Output {
        let manifest = self.manifest.borrow().to_string();
        self.namespace.plugin(["preview", "-f", "-", "--fail-on", "at-risk"]).args(flags).stdin(manifest).output()
    }

    pub fn runs(&self) -> Vec<Run> {
        ledger::read(&self.storage.ledger())
    }

    #[track_caller]
    pub fn last_run(&self) -> Run {
        self.runs().pop().expect("the job has run")
    }

    /// Flink's id of a plain or session job.
    pub fn id(&self) -> String {
        let object = self.namespace.get(&self.object);
        object["status"]["jobStatus"]["jobId"].as_str().expect("the job was deployed").to_owned()
    }

    /// Waits for a run of `release` that is new since the last call, and for the operator to see the job running.
    #[track_caller]
    pub fn await_run(&self, release: &str) -> Run {
        let runs = self.await_runs("a new run that counts", |runs| {
            let counts = |run: &Run| run.release == release && run.reached > run.restored + 1;
            runs.len() > self.runs_seen.get() && runs.last().is_some_and(counts)
        });
        self.runs_seen.set(runs.len());
        if self.manifest.borrow()["spec"]["configuration"][DELETION_DELAY].is_null() {
            self.await_field(&self.object, "/status/jobStatus/state", "RUNNING");
        } else {
            // A parent says so only once the delay is over.
            self.wait(&["--until=ready"]);
        }
        runs[runs.len() - 1].clone()
    }

    /// Like [`Self::await_run`], and gives the run before it too.
    #[track_caller]
    pub fn await_handover(&self, release: &str) -> (Run, Run) {
        let earlier = self.runs_seen.get() - 1;
        let new = self.await_run(release);
        (self.runs().remove(earlier), new)
    }

    #[track_caller]
    pub fn await_crashes(&self, release: &str, times: usize) {
        self.await_runs("more crashes", |runs| {
            runs.iter().filter(|run| run.release == release && run.crashed).count() >= times
        });
    }

    /// Waits until `release` counts, and no other does.
    #[track_caller]
    pub fn await_only(&self, release: &str) {
        eventually(PATIENCE, || {
            let before = self.runs();
            pause();
            let counting = self.runs().into_iter().zip(before).filter(|(now, before)| now.reached > before.reached);
            let releases: Vec<_> = counting.map(|(run, _)| run.release).collect();
            if releases == [release] { Ok(()) } else { Err(format!("{releases:?} count")) }
        });
    }

    /// Waits until the newest run has counted this much more.
    #[track_caller]
    pub fn await_counts(&self, more: u64) {
        let goal = self.last_run().reached + more;
        self.await_runs("more counts", |runs| runs.last().is_some_and(|run| run.reached >= goal));
    }

    #[track_caller]
    pub fn await_checkpoint(&self) {
        let (id, now) = (self.id(), Some(SystemTime::now()));
        eventually(PATIENCE, || if self.storage.last_checkpoint(&id) > now { Ok(()) } else { Err("no checkpoint") });
    }

    #[track_caller]
    pub fn await_field(&self, object: &str, pointer: &str, part: &str) {
        eventually(PATIENCE, || {
            let found = self.namespace.find(object).unwrap_or_default();
            if found.pointer(pointer).is_some_and(|value| value.to_string().contains(part)) {
                return Ok(());
            }
            pause();
            Err(format!("{pointer} of {object} lacks {part}: {}", found["status"]))
        });
    }

    #[track_caller]
    pub fn await_event(&self, words: &str) {
        self.await_any_event(&[words]);
    }

    #[track_caller]
    pub fn await_any_event(&self, words: &[&str]) {
        eventually(PATIENCE, || {
            pause();
            let messages = self.namespace.kubectl(["get", "events", "-o=jsonpath={.items[*].message}"]).output().stdout;
            if words.iter().any(|words| messages.contains(words)) {
                Ok(())
            } else {
                Err(format!("no Event says {words:?}"))
            }
        });
    }

    #[track_caller]
    pub fn await_diagnosis_with_storage(&self, expected: Expected) {
        eventually(PATIENCE, || expected.check(|flags| self.with_storage("diagnose", flags)).inspect_err(|_| pause()));
    }

    /// Waits until a JobManager has logged `words`, in its present run or the one before.
    #[track_caller]
    pub fn await_log(&self, words: &str) {
        eventually(PATIENCE, || {
            pause();
            let logs = ["logs", "--selector=component=jobmanager", "--tail=-1"];
            let read = |run| self.namespace.kubectl(logs).arg(run).output().stdout;
            let is_logged = ["--previous=false", "--previous"].into_iter().any(|run| read(run).contains(words));
            if is_logged { Ok(()) } else { Err(format!("no JobManager has logged {words:?}")) }
        });
    }

    #[track_caller]
    fn await_runs(&self, what: &str, is_reached: impl Fn(&[Run]) -> bool) -> Vec<Run> {
        eventually(PATIENCE, || {
            let runs = self.runs();
            if is_reached(&runs) { Ok(runs) } else { Err(format!("the ledger lacks {what}: {runs:#?}")) }
        })
    }
}

/// Between two runs of kubectl, which would otherwise take a core from Flink.
pub fn pause() {
    thread::sleep(Duration::from_secs(2));
}

impl Drop for Job {
    /// Frees the cores for the next scenario. The operator cannot clean up in a namespace that is being deleted.
    fn drop(&mut self) {
        for objects in [&[self.object.as_str()][..], &["flinkbluegreendeployments,flinkdeployments", "--all"]] {
            self.namespace.kubectl(["delete", "--timeout=30s"]).args(objects).output();
        }
        kubectl(["delete", "namespace", &self.namespace.name, "--wait=false"]).output();
    }
}
