//! Holds the plugin's model of the Blue/Green controller against passes that the real controller made.
//!
//! Include it beside `support`: `#[path = "../support/passes.rs"] mod passes;`.
#![allow(dead_code, reason = "the operator tier records passes, and the replay reads them")]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Mutex;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{bluegreen, fixture};

/// What one pass saw and did, as `Pass.java` logs it.
#[derive(Deserialize, Serialize)]
pub struct Pass {
    began: String,
    ended: String,
    pub parent: Value,
    pub children: Vec<Value>,
    /// The status as the pass left it in memory. After an exception it is not stored.
    pub status: Value,
    recorded: bool,
    exception: Option<String>,
    requests: Vec<Request>,
    /// Flink's answers about savepoints.
    flink: Vec<String>,
}

/// A write to a child.
#[derive(Debug, Deserialize, Serialize)]
struct Request {
    method: String,
    child: String,
    code: u16,
}

impl Request {
    fn succeeded(&self) -> bool {
        self.code < 300
    }
}

/// The fields of `step` in a diagnosis that can be observed.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    throws: bool,
    state: Option<String>,
    job_state: Option<String>,
    records: bool,
    writes: Option<String>,
    suspends: Option<String>,
    deletes: Option<String>,
}

impl Pass {
    /// Failing to store the status comes after the decision, and is no part of it.
    pub fn throws(&self) -> bool {
        let is_about_storing = |text: &str| text.contains("StatusConflictException") || text.contains("/status. ");
        self.exception.as_deref().is_some_and(|exception| !is_about_storing(exception))
    }

    fn outcome(&self) -> Outcome {
        let throws = self.throws();
        let status = if throws { &self.parent["status"] } else { &self.status };
        // A deployment first tries to create the child. An abort only replaces it.
        let colour_if_begun_with = |method: &str| {
            let (first, last) = (self.requests.first()?, self.requests.last()?);
            let colour = first.child.rsplit('-').next().map(str::to_owned);
            colour.filter(|_| first.method == method && last.succeeded())
        };
        Outcome {
            throws,
            state: status["blueGreenState"].as_str().map(str::to_owned),
            job_state: status["jobStatus"]["state"].as_str().map(str::to_owned),
            records: self.recorded && !throws,
            writes: colour_if_begun_with("POST"),
            suspends: colour_if_begun_with("PUT"),
            deletes: colour_if_begun_with("DELETE"),
        }
    }

    /// Whether Flink or the API server had a say, so that the step's `otherwise` may apply.
    fn rests_on_an_answer(&self) -> bool {
        // Without a savepoint directory, the operator fails before it asks Flink.
        let has_no_directory = self.status["error"].as_str().is_some_and(|error| error.ends_with("Details: null"));
        has_no_directory || !self.flink.is_empty() || self.requests.last().is_some_and(|sent| !sent.succeeded())
    }

    /// The controller acted on a copy of a child that has since changed or gone, which no snapshot can show.
    fn lost_a_race(&self) -> bool {
        self.requests.last().is_some_and(|sent| [404, 409].contains(&sent.code))
    }

    fn predicted_step(&self, at: &str, version: &str) -> Value {
        // Files show that a parent has no children only if they hold some FlinkDeployment.
        let bystander = json!({
            "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "spec": {},
            "metadata": {"name": "bystander", "namespace": self.parent["metadata"]["namespace"]},
        });
        let items: Vec<_> = [&self.parent, &bystander].into_iter().chain(&self.children).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        let run = bluegreen(["diagnose", "-f-", "--at", at, "--operator-version", version, "-ojson"]);
        let report = run.stdin(list.to_string()).output().json();
        let mut subjects = report["subjects"].as_array().into_iter().flatten();
        subjects
            .find(|subject| subject["kind"] == self.parent["kind"])
            .map_or(Value::Null, |parent| parent["step"].clone())
    }

    /// The model's step if it is not what happened. A deadline may have passed at any time during the pass.
    fn misprediction(&self, version: &str) -> Option<Value> {
        let outcome = self.outcome();
        let describes = |step: &Value| Outcome::deserialize(step).is_ok_and(|predicted| predicted == outcome);
        let wrong_at = |time| {
            let step = self.predicted_step(time, version);
            let right = describes(&step) || (self.rests_on_an_answer() && describes(&step["otherwise"]));
            (!right).then_some(step)
        };
        wrong_at(&self.began).and_then(|_| wrong_at(&self.ended))
    }

    /// Equal for passes that met the same kind of situation and did the same.
    fn likeness(&self) -> String {
        let children = self.children.iter().map(|child| {
            let (metadata, status) = (&child["metadata"], &child["status"]);
            let (wanted, job) = (&child["spec"]["job"]["state"], &status["jobStatus"]["state"]);
            json!([metadata["labels"], metadata["deletionTimestamp"].is_null(), wanted, status["lifecycleState"], job])
        });
        let mut children: Vec<_> = children.map(|summary| summary.to_string()).collect();
        children.sort();
        let before = &self.parent["status"];
        let (state, job) = (&before["blueGreenState"], &before["jobStatus"]["state"]);
        let exception = self.exception.as_ref().and_then(|text| text.split(':').next());
        format!("{state} {job} {children:?} {:?} {:?} {exception:?}", self.outcome(), self.flink)
    }
}

/// Asserts that the model, given what each pass saw, predicts what it did.
#[track_caller]
pub fn assert_predicted(passes: &[Pass], version: &str) {
    assert!(!passes.is_empty(), "no pass was recorded");
    let wrong: Vec<_> = passes
        .iter()
        .filter(|pass| !pass.lost_a_race())
        .filter_map(|pass| {
            let step = pass.misprediction(version)?;
            let (began, outcome, Pass { flink, requests, exception, .. }) = (&pass.began, pass.outcome(), pass);
            Some(format!(
                "{began}\n  model:    {step}\n  operator: {outcome:?}\n  {flink:?} {requests:?} {exception:?}"
            ))
        })
        .collect();
    assert!(wrong.is_empty(), "{} of {} passes of {version} differ:\n{}", wrong.len(), passes.len(), wrong.join("\n"));
}

pub fn read_fixture(version: &str) -> Vec<Pass> {
    read_lines(&format!("passes/{version}"))
}

/// Rewrites the version's fixture with one pass of each kind that this process has been given.
pub fn add_to_fixture(passes: Vec<Pass>, version: &str) {
    static KEPT: Mutex<BTreeMap<String, Pass>> = Mutex::new(BTreeMap::new());
    let mut kept = KEPT.lock().expect("no writer panicked");
    for mut pass in passes {
        for object in pass.children.iter_mut().chain([&mut pass.parent]) {
            json_patch::merge(object, &json!({"metadata": {"managedFields": null, "annotations": null}}));
        }
        kept.entry(pass.likeness()).or_insert(pass);
    }
    write_lines(&format!("passes/{version}"), kept.values());
}

pub fn read_lines<T: DeserializeOwned>(name: &str) -> Vec<T> {
    let file = File::open(fixture(format!("{name}.jsonl.gz"))).expect("the fixture is readable");
    let lines = BufReader::new(GzDecoder::new(file)).lines();
    lines.map(|line| serde_json::from_str(&line.expect("the fixture is gzip")).expect("a line is a pass")).collect()
}

pub fn write_lines(name: &str, lines: impl Iterator<Item: Serialize>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.jsonl.gz"));
    let mut file = GzEncoder::new(File::create(path).expect("the fixture is writable"), Compression::best());
    for line in lines {
        writeln!(file, "{}", json!(line)).expect("the fixture is writable");
    }
    file.finish().expect("the fixture is writable");
}
