//! A snapshot as one file, which `docs/formats.md` describes. These types are the format: no other type is stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored::{StoredKind, StoredRef};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::secrets::Redactor;
use crate::snapshot::{
    Answer, Basis, Clock, Listing, LogPart, Need, NotChecked, Object, Origin, Ownership, Saved, Snapshot, Unread,
};

const KIND: &str = "BlueGreenSnapshot";
/// Formats 2 and 3 only add a kind of read each, so the same types open all three.
const FORMAT_VERSION: u64 = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotFile {
    kind: String,
    format_version: u64,
    at: Timestamp,
    masked: bool,
    subjects: Vec<StoredRef>,
    not_checked: Vec<StoredGap>,
    skipped: Vec<String>,
    reads: Vec<StoredRead>,
    /// Every observation, oldest first.
    objects: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
struct StoredGap {
    what: String,
    why: String,
}

#[derive(Serialize, Deserialize)]
struct StoredRead {
    #[serde(flatten)]
    need: StoredNeed,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unread: Option<StoredUnread>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StoredNeed {
    Get(StoredRef),
    List(StoredListing),
    Owners(StoredListing),
    /// The object, and the path of the subresource.
    Text(StoredRef, String),
    /// A JobManager's Service, and the path in Flink's REST API.
    Flink(StoredRef, String),
}

#[derive(Serialize, Deserialize)]
struct StoredListing {
    kind: StoredKind,
    namespace: Option<String>,
    labels: String,
    fields: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StoredUnread {
    NotInFiles(String),
    NotInstalled(String),
    Forbidden(String),
    Failed(String),
}

impl SnapshotFile {
    pub fn of(snapshot: &Snapshot, saved: &Saved) -> Self {
        // No diagnosis reads a Secret, but files may hold one.
        let kept = snapshot.objects.observations().filter(|object| object.id().kind.name != "Secret");
        let objects: Vec<_> = kept.map(|object| object.value().clone()).collect();
        let redactor = if saved.masked { Some(Redactor::new(&objects)) } else { None };
        let prose = |text: &str| match &redactor {
            Some(redactor) => redactor.prose(text),
            None => text.to_owned(),
        };
        let reads = snapshot.answers().filter(|(need, _)| need.kind().name != "Secret");
        let gap = |gap: &NotChecked| StoredGap { what: gap.what.clone(), why: prose(&gap.why) };
        Self {
            kind: KIND.to_owned(),
            format_version: FORMAT_VERSION,
            at: snapshot.clock.now,
            masked: saved.masked,
            subjects: saved.subjects.iter().map(Into::into).collect(),
            not_checked: saved.not_checked.iter().map(gap).collect(),
            skipped: snapshot.skipped.iter().map(|error| prose(&error.to_string())).collect(),
            reads: reads.map(|(need, answer)| StoredRead::of(need, answer, prose)).collect(),
            objects: match &redactor {
                Some(redactor) => objects.iter().map(|object| redactor.value(object)).collect(),
                None => objects,
            },
        }
    }

    pub fn is_in(document: &Value) -> bool {
        document["kind"] == KIND
    }

    pub fn read(document: Value) -> Result<Self> {
        let version = &document["formatVersion"];
        if !matches!(version.as_u64(), Some(1..=FORMAT_VERSION)) {
            let message = format!("a snapshot of format {version}, and this release reads up to {FORMAT_VERSION}");
            return Err(Error::input(message).hint("upgrade the plugin"));
        }
        serde_json::from_value(document).map_err(|error| Error::input(format!("a damaged snapshot: {error}")))
    }

    pub fn objects(&self) -> Result<Vec<Object>> {
        self.objects.iter().map(Object::from_value).collect()
    }

    /// `objects` are those that [`Self::objects`] gave.
    pub fn into_snapshot(self, objects: Vec<Object>, at: Option<Timestamp>) -> Snapshot {
        let clock = match at {
            Some(now) => Clock { now, basis: Basis::Given },
            None => Clock { now: self.at, basis: Basis::Saved },
        };
        let mut snapshot = Snapshot::new(Origin::Files, clock);
        for (need, answer) in self.reads.into_iter().map(StoredRead::into_need_and_answer) {
            snapshot.record(need, answer);
        }
        snapshot.objects = objects.into_iter().collect();
        snapshot.skipped = self.skipped.into_iter().map(Error::input).collect();
        snapshot.saved = Some(Saved {
            masked: self.masked,
            subjects: self.subjects.into_iter().map(Into::into).collect(),
            not_checked: self.not_checked.into_iter().map(|gap| NotChecked::new(gap.what, gap.why)).collect(),
        });
        snapshot
    }
}

impl StoredRead {
    /// `prose` masks the secrets in a text.
    fn of(need: &Need, answer: &Result<Answer, Unread>, prose: impl Fn(&str) -> String) -> Self {
        let content = match answer {
            Ok(Answer::Text(text)) if matches!(need, Need::Flink { .. }) => Some(within_strings(text, &prose)),
            Ok(Answer::Text(text)) => Some(prose(text)),
            Ok(Answer::Owners(all)) => Some(all.iter().map(ownership_line).collect::<Vec<_>>().join("\n")),
            Ok(Answer::Objects(_)) | Err(_) => None,
        };
        let unread = answer.as_ref().err().map(|unread| match unread {
            Unread::NotInFiles(what) => StoredUnread::NotInFiles(what.clone()),
            Unread::NotInstalled(what) => StoredUnread::NotInstalled(what.clone()),
            Unread::Forbidden(right) => StoredUnread::Forbidden(right.clone()),
            Unread::Pending | Unread::NotAsked | Unread::TimedOut(_) | Unread::Failed(_) => {
                StoredUnread::Failed(prose(&unread.to_string()))
            }
        });
        Self { need: need.into(), content, unread }
    }

    fn into_need_and_answer(self) -> (Need, Result<Answer, Unread>) {
        let need = Need::from(self.need);
        let answer = match (self.unread, self.content) {
            (Some(unread), _) => Err(unread.into()),
            (None, Some(text)) if need.is_text() => Ok(Answer::Text(text)),
            (None, Some(lines)) => Ok(Answer::Owners(lines.lines().filter_map(parse_ownership).collect())),
            (None, None) => Ok(Answer::Objects(Vec::new())),
        };
        (need, answer)
    }
}

impl From<StoredUnread> for Unread {
    fn from(stored: StoredUnread) -> Self {
        match stored {
            StoredUnread::NotInFiles(what) => Self::NotInFiles(what),
            StoredUnread::NotInstalled(what) => Self::NotInstalled(what),
            StoredUnread::Forbidden(right) => Self::Forbidden(right),
            // The format has no word of its own for a time-out.
            StoredUnread::Failed(why) if why.contains("timed out") => Self::TimedOut(why),
            StoredUnread::Failed(why) => Self::Failed(why),
        }
    }
}

fn ownership_line(Ownership { owner_kind, owner, dependent }: &Ownership) -> String {
    format!("{owner_kind}/{owner}/{dependent}")
}

fn parse_ownership(line: &str) -> Option<Ownership> {
    let parts: Vec<_> = line.split('/').map(str::to_owned).collect();
    let [owner_kind, owner, dependent] = parts.try_into().ok()?;
    Some(Ownership { owner_kind, owner, dependent })
}

/// Edits each string of a JSON text by itself, so that no escape hides a secret and no mask can break the syntax.
fn within_strings(json: &str, edit: &impl Fn(&str) -> String) -> String {
    let Ok(mut value) = serde_json::from_str(json) else { return edit(json) };
    edit_strings(&mut value, edit);
    value.to_string()
}

fn edit_strings(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}

impl From<&Listing> for StoredListing {
    fn from(Listing { kind, namespace, labels, fields }: &Listing) -> Self {
        Self { kind: kind.into(), namespace: namespace.clone(), labels: labels.clone(), fields: fields.clone() }
    }
}

impl From<StoredListing> for Listing {
    fn from(StoredListing { kind, namespace, labels, fields }: StoredListing) -> Self {
        Self { kind: kind.into(), namespace, labels, fields }
    }
}

impl From<&Need> for StoredNeed {
    fn from(need: &Need) -> Self {
        match need {
            Need::Get(id) => Self::Get(id.into()),
            Need::List(listing) => Self::List(listing.into()),
            Need::Owners(listing) => Self::Owners(listing.into()),
            Need::Log { pod, container, part } => {
                Self::Text(pod.into(), format!("log?container={container}&{}", log_name(*part)))
            }
            Need::Service { service, path } => Self::Text(service.into(), format!("proxy/{path}")),
            Need::Flink { service, path } => Self::Flink(service.into(), path.clone()),
        }
    }
}

impl From<StoredNeed> for Need {
    fn from(need: StoredNeed) -> Self {
        match need {
            StoredNeed::Get(id) => Self::Get(id.into()),
            StoredNeed::List(listing) => Self::List(listing.into()),
            StoredNeed::Owners(listing) => Self::Owners(listing.into()),
            StoredNeed::Flink(id, path) => Self::Flink { service: id.into(), path },
            StoredNeed::Text(id, path) => {
                match path.strip_prefix("log?container=").and_then(|rest| rest.split_once('&')) {
                    Some((container, rest)) => {
                        Self::Log { pod: id.into(), container: container.to_owned(), part: log_part(rest) }
                    }
                    None => Self::Service { service: id.into(), path: path.trim_start_matches("proxy/").to_owned() },
                }
            }
        }
    }
}

/// What the format calls each part of a log. It looks like the query for that part, but must stay if the query changes.
fn log_name(part: LogPart) -> &'static str {
    match part {
        LogPart::End => "previous=false&tailLines=300&limitBytes=262144",
        LogPart::PreviousEnd => "previous=true&tailLines=300&limitBytes=262144",
        LogPart::Beginning => "previous=false&limitBytes=1048576",
    }
}

fn log_part(query: &str) -> LogPart {
    if query.starts_with("previous=true") {
        LogPart::PreviousEnd
    } else if query == log_name(LogPart::Beginning) {
        LogPart::Beginning
    } else {
        LogPart::End
    }
}
