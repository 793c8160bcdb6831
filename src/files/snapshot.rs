//! A snapshot as one file. `docs/formats.md` describes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::time::Timestamp;
use crate::secrets::Redactor;
use crate::snapshot::{Basis, Clock, Need, Object, Origin, Saved, Snapshot, Unread};

const KIND: &str = "BlueGreenSnapshot";
/// Format 2 adds one kind of read to format 1, so the same types open both.
const FORMAT_VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotFile {
    kind: String,
    format_version: u64,
    at: Timestamp,
    #[serde(flatten)]
    selection: Saved,
    skipped: Vec<String>,
    reads: Vec<Reading>,
    /// Every observation, oldest first.
    objects: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
struct Reading {
    #[serde(flatten)]
    need: Need,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unread: Option<Unread>,
}

impl SnapshotFile {
    pub fn of(snapshot: &Snapshot, selection: Saved) -> Self {
        let reading = |(need, outcome): (&Need, &Result<Option<String>, Unread>)| Reading {
            need: need.clone(),
            content: outcome.clone().ok().flatten(),
            unread: outcome.clone().err(),
        };
        // No diagnosis reads a Secret, but files may hold one.
        let kept = snapshot.observations().filter(|object| object.id().kind.name != "Secret");
        let mut bundle = Self {
            kind: KIND.to_owned(),
            format_version: FORMAT_VERSION,
            at: snapshot.clock.now,
            selection,
            skipped: snapshot.skipped.clone(),
            reads: snapshot.answers.iter().filter(|(need, _)| need.kind().name != "Secret").map(reading).collect(),
            objects: kept.map(|object| object.value().clone()).collect(),
        };
        if bundle.selection.masked {
            bundle.redact();
        }
        bundle
    }

    pub fn is_in(document: &Value) -> bool {
        document["kind"] == KIND
    }

    pub fn read(document: Value) -> Result<Self, String> {
        match &document["formatVersion"] {
            version if matches!(version.as_u64(), Some(1..=FORMAT_VERSION)) => {
                serde_json::from_value(document).map_err(|error| format!("a damaged snapshot: {error}"))
            }
            version => Err(format!(
                "a snapshot of format {version}, and this release reads up to {FORMAT_VERSION}; upgrade the plugin"
            )),
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Result<Object, String>> {
        self.objects.iter().map(Object::from_value)
    }

    /// `objects` are those that [`Self::objects`] gave.
    pub fn into_snapshot(self, objects: Vec<Object>, at: Option<Timestamp>) -> Snapshot {
        let clock = Clock { now: at.unwrap_or(self.at), basis: if at.is_some() { Basis::Given } else { Basis::Saved } };
        let mut snapshot = Snapshot::new(Origin::Files, clock);
        for object in objects {
            snapshot.observe(object);
        }
        let outcome = |reading: Reading| (reading.need, reading.unread.map_or(Ok(reading.content), Err));
        snapshot.answers = self.reads.into_iter().map(outcome).collect();
        snapshot.skipped = self.skipped;
        snapshot.saved = Some(self.selection);
        snapshot
    }

    fn redact(&mut self) {
        let redactor = Redactor::new(&self.objects);
        for object in &mut self.objects {
            *object = redactor.value(object);
        }
        let texts = self.reads.iter_mut().flat_map(|reading| {
            let failure = if let Some(Unread::Failed(why)) = &mut reading.unread { Some(why) } else { None };
            // The names of objects stay as they are.
            let is_prose = matches!(reading.need, Need::Text(..));
            reading.content.iter_mut().filter(move |_| is_prose).chain(failure)
        });
        let gaps = self.selection.not_checked.iter_mut().map(|gap| &mut gap.why);
        for text in texts.chain(gaps).chain(&mut self.skipped) {
            *text = redactor.prose(text);
        }
    }
}
