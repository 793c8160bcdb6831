//! Replays a recording of a real job. It answers each read as the cluster did, except where a test edits or forbids it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::analysis::controller::{Actor, Controller};
use crate::analysis::intent::Intent;
use crate::analysis::plan::Plan;
use crate::analysis::preview::{Admission, Applied, Preview};
use crate::base::time::{self, SignedDuration};
use crate::compare::applied;
use crate::files::Contents;
use crate::flink::Flink;
use crate::flink::api::{OperatorAssumptions, PARENT};
use crate::snapshot::{
    Answer, Clock, Depth, Kind, LogPart, Need, ObjectRef, Origin, Probe, Read, Snapshot, Stored, Unread, View,
};

pub const FLINK: Flink =
    Flink { given: OperatorAssumptions { version: None, operator_was_restarted: false, past_actions: Vec::new() } };

/// The snapshot file, to be edited.
pub struct Recording(Value);

#[derive(Clone)]
pub struct Scene {
    pub recorded: Rc<Snapshot>,
    /// The resources that may not be read, as RBAC names them.
    pub forbidden: Vec<&'static str>,
    /// After more than an hour, the Events have expired.
    pub hours_later: i64,
    /// With `--storage`: each folder, and how many minutes ago its `_metadata` was written, if it has one.
    pub storage: Option<BTreeMap<String, Option<i64>>>,
    /// The beginning of the JobManager's log, where that was not recorded.
    pub log: &'static str,
}

impl Recording {
    pub fn named(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/real/{name}.json.gz"));
        Self(serde_json::from_reader(GzDecoder::new(File::open(path).unwrap())).unwrap())
    }

    /// Edits the job's spec and each of the operator's copies, as if it had always been so.
    pub fn deployed(mut self, edit: &Value) -> Self {
        let patch = json!({"spec": edit});
        for job in self.jobs() {
            json_patch::merge(job, &patch);
            for key in ["lastReconciledSpec", "lastStableSpec"] {
                let text = &mut job["status"]["reconciliationStatus"][key];
                let mut record: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
                json_patch::merge(&mut record, &patch);
                *text = record.to_string().into();
            }
        }
        self
    }

    pub fn configured(self, key: &str, value: &str) -> Self {
        self.deployed(&json!({"flinkConfiguration": {key: value}}))
    }

    pub fn status(mut self, edit: &Value) -> Self {
        for job in self.jobs() {
            json_patch::merge(&mut job["status"], edit);
        }
        self
    }

    pub fn without(mut self, kind: &str) -> Self {
        self.0["objects"].as_array_mut().unwrap().retain(|object| object["kind"] != kind);
        self
    }

    /// Merges `edit` into Flink's answer to the request whose path ends with `path`.
    pub fn answering(self, path: &str, edit: &Value) -> Self {
        self.edit_answer(path, |answer| json_patch::merge(answer, edit))
    }

    pub fn failed(self) -> Self {
        let seen = self.status(&json!({"jobStatus": {"state": "FAILED"}}));
        seen.edit_answer("overview", |answer| answer["jobs"][0]["state"] = "FAILED".into())
    }

    fn edit_answer(mut self, path: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let mut reads = self.0["reads"].as_array_mut().unwrap().iter_mut();
        let read = reads.find(|read| read["flink"][1].as_str().is_some_and(|asked| asked.ends_with(path))).unwrap();
        let mut answer = serde_json::from_str(read["content"].as_str().unwrap()).unwrap();
        edit(&mut answer);
        read["content"] = answer.to_string().into();
        self
    }

    pub fn scene(self) -> Scene {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.0.to_string()).unwrap();
        let recorded = Rc::new(Contents::read(&[file.path().to_owned()], "default").unwrap().into_snapshot(None));
        Scene { recorded, forbidden: Vec::new(), hours_later: 0, storage: None, log: "" }
    }

    fn jobs(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0["objects"].as_array_mut().unwrap().iter_mut().filter(|object| object["kind"] == "FlinkDeployment")
    }
}

impl Scene {
    pub fn subject(&self) -> &ObjectRef {
        &self.recorded.saved.as_ref().unwrap().subjects[0]
    }

    pub fn plan(&self, intent: &Intent) -> Plan {
        let subject = self.subject();
        self.judge(|view| FLINK.plan_action(view, subject, intent.verb, &FLINK.order(view, subject, intent)))
    }

    /// The preview of a manifest that makes this edit to the job's spec.
    pub fn preview(&self, edit: &Value) -> Preview {
        let spec = if self.subject().kind == PARENT { json!({"template": {"spec": edit}}) } else { edit.clone() };
        let live = View::new(&self.recorded).existing(self.subject()).unwrap();
        let edited = live.patched(&json!({"spec": spec})).unwrap();
        self.judge(|view| {
            let object = applied::written(edited.clone(), &live, view.now()).unwrap();
            let manifest = Rc::new([object.clone()].into_iter().collect());
            let applied =
                Applied { manifest: object.clone(), object, admission: Admission::NotAsked(Unread::NotAsked) };
            FLINK.preview(view, &manifest, &applied).unwrap()
        })
    }

    /// Answers what the judgement asks for until it asks for no more.
    pub fn judge<T>(&self, judge: impl Fn(&View) -> T) -> T {
        let now = time::after(self.recorded.clock.now, SignedDuration::from_hours(self.hours_later));
        let mut snapshot = Snapshot::new(Origin::Cluster, Clock { now, ..self.recorded.clock });
        snapshot.depth = Depth::Deep;
        snapshot.storage = self.storage.as_ref().map(|_| BTreeMap::new());
        loop {
            let view = View::new(&snapshot);
            let value = judge(&view);
            let notes = view.into_notes();
            if !notes.is_provisional() {
                return value;
            }
            for need in notes.needs {
                let answer = self.answer(&need);
                snapshot.record(need, answer);
            }
            for probe in notes.probes {
                let found = self.probe(&probe);
                snapshot.storage.as_mut().unwrap().insert(probe, found);
            }
        }
    }

    fn answer(&self, need: &Need) -> Result<Answer, Unread> {
        let right = need.right();
        if self.forbidden.iter().any(|resource| right.split(' ').nth(1) == Some(resource)) {
            return Err(Unread::Forbidden(right));
        }
        let view = View::new(&self.recorded);
        if *need.kind() == Kind::EVENT && self.hours_later > 1 {
            return Ok(Answer::Objects(Vec::new()));
        }
        let objects = match need {
            Need::Get(id) => Vec::from_iter(view.get(id).if_present()),
            Need::List(listing) => {
                let mut all = Snapshot::new(Origin::Cluster, self.recorded.clock);
                all.record(need.clone(), Ok(Answer::Objects(self.recorded.objects.current().cloned().collect())));
                View::new(&all).list(listing).if_present().unwrap_or_default()
            }
            Need::Owners(_) => return Err(Unread::Forbidden(right)),
            Need::Log { part: LogPart::Beginning, .. } if view.text(need).if_present().is_none() => {
                return Ok(Answer::Text(self.log.to_owned()));
            }
            Need::Log { .. } | Need::Service { .. } | Need::Flink { .. } => match view.text(need) {
                Read::Present(text) => return Ok(Answer::Text(text.to_owned())),
                Read::Unread(why) if why.is_failure() => return Err(why),
                Read::Absent | Read::Unread(_) => Vec::new(),
            },
        };
        Ok(Answer::Objects(objects))
    }

    fn probe(&self, probe: &Probe) -> Read<Stored> {
        let folders = self.storage.as_ref().unwrap();
        let plain = |path: &str| format!("/{}", path.trim_start_matches("file:").trim_matches('/'));
        match probe {
            Probe::File(path) => match folders.get(plain(path).trim_end_matches("/_metadata")) {
                Some(Some(minutes)) => {
                    let written = time::after(self.recorded.clock.now, SignedDuration::from_mins(-minutes));
                    Read::Present(Stored::File { written, header: None })
                }
                _ => Read::Absent,
            },
            Probe::Contents(_) => Read::Unread(Unread::NotAsked),
            Probe::Directory(path) => {
                let prefix = format!("{}/", plain(path));
                let below = folders.keys().filter_map(|folder| folder.strip_prefix(&prefix)?.split('/').next());
                let mut names: Vec<_> = below.map(str::to_owned).collect();
                names.dedup();
                if names.is_empty() { Read::Absent } else { Read::Present(Stored::Folders(names)) }
            }
        }
    }
}
