//! Reads the writes out of API server audit logs, a line at a time.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::hash::hash;
use super::resource::Resource;
use super::writer::{Replica, Writer};
use crate::base::time::Timestamp;

/// The server takes bodies of up to 3 MiB, and an event holds two.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// A request that changed an object, or could have.
#[derive(Debug)]
pub struct Write {
    pub(super) at: Timestamp,
    /// A hash that identifies the audit event, so that one which is read twice is counted once.
    pub(super) event_hash: Option<u32>,
    pub(super) verb: Verb,
    pub(super) object: Resource,
    pub(super) subresource: String,
    pub(super) writer: Writer,
    /// Which replica of the writer sent it, if the log says.
    pub(super) replica: Option<Replica>,
    /// The `resourceVersion` that an update was conditional on.
    pub(super) sent_version: Option<String>,
    pub(super) body: Option<LoggedBody>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Create,
    Update,
    Patch,
    Delete,
}

#[derive(Debug)]
pub(super) enum LoggedBody {
    Request(Box<RawValue>),
    Response(Box<RawValue>),
}

/// One log, as an iterator over its successful writes.
pub struct Log<R> {
    reader: R,
    line: Vec<u8>,
    pub summary: Summary,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub lines: u64,
    pub events: u64,
    /// Lines that were cut off or are not audit events: how many, and the number of the first.
    pub skipped: u64,
    pub first_skipped: Option<u64>,
    /// What ended the reading early, such as a gzip stream that is cut short.
    pub failure: Option<io::Error>,
    pub newest: Option<Timestamp>,
    /// Whether a skipped line is an entry of Google Cloud Logging.
    pub is_from_gke: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(default, borrow, rename = "auditID")]
    audit_id: Cow<'a, str>,
    #[serde(borrow)]
    stage: Cow<'a, str>,
    #[serde(borrow)]
    verb: Cow<'a, str>,
    #[serde(default, borrow, rename = "requestURI")]
    request_uri: Cow<'a, str>,
    #[serde(default, borrow)]
    user: User<'a>,
    #[serde(borrow)]
    impersonated_user: Option<User<'a>>,
    #[serde(default, borrow)]
    user_agent: Cow<'a, str>,
    #[serde(default, borrow, rename = "sourceIPs")]
    source_ips: Vec<Cow<'a, str>>,
    #[serde(borrow)]
    object_ref: Option<ObjectReference<'a>>,
    response_status: Option<Status>,
    #[serde(borrow)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    response_object: Option<&'a RawValue>,
    stage_timestamp: Timestamp,
}

#[derive(Default, Deserialize)]
struct User<'a> {
    #[serde(default, borrow)]
    username: Cow<'a, str>,
    #[serde(default)]
    extra: Extra,
}

#[derive(Default, Deserialize)]
struct Extra {
    #[serde(default, rename = "authentication.kubernetes.io/pod-name")]
    pod_names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectReference<'a> {
    #[serde(borrow)]
    api_group: Cow<'a, str>,
    #[serde(borrow)]
    resource: Cow<'a, str>,
    #[serde(borrow)]
    subresource: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    resource_version: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Status {
    #[serde(default)]
    code: u16,
}

impl<R: BufRead> Log<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, line: Vec::new(), summary: Summary::default() }
    }

    /// Reads the next line, and returns whether there was one. A line that is too long is cut short.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        let length = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
        if length as u64 == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(length > 0)
    }
}

impl<R: BufRead> Iterator for Log<R> {
    type Item = Write;

    fn next(&mut self) -> Option<Write> {
        while self.summary.failure.is_none() {
            match self.read_line() {
                Ok(true) => self.summary.lines += 1,
                Ok(false) => break,
                Err(failure) => {
                    self.summary.failure = Some(failure);
                    break;
                }
            }
            let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
            if line.is_empty() {
                continue;
            }
            let Some(event) = Event::parse(line) else {
                self.summary.skipped += 1;
                self.summary.is_from_gke |= memchr::memmem::find(line, br#""protoPayload""#).is_some();
                self.summary.first_skipped.get_or_insert(self.summary.lines);
                continue;
            };
            self.summary.events += 1;
            self.summary.newest = self.summary.newest.max(Some(event.stage_timestamp));
            if let Some(write) = event.into_write() {
                return Some(write);
            }
        }
        None
    }
}

/// The writes of several logs in the order of time, since each API server keeps its own and rotates it.
pub fn interleave<R: BufRead>(logs: &mut [Log<R>]) -> impl Iterator<Item = Write> {
    let mut logs: Vec<_> = logs.iter_mut().map(Iterator::peekable).collect();
    std::iter::from_fn(move || {
        let unfinished = logs.iter_mut().filter_map(|log| Some((log.peek()?.at, log)));
        let (_, earliest) = unfinished.min_by_key(|&(at, _)| at)?;
        earliest.next()
    })
}

impl<'a> Event<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_str(str::from_utf8(line).ok()?).ok()
    }

    /// Returns `None` unless the event is the successful end of a request that writes an object.
    fn into_write(mut self) -> Option<Write> {
        let target = self.object_ref.filter(|target| !target.name.is_empty())?;
        let verb = match &*self.verb {
            // Creating a subresource, such as an eviction or a token, does not write the object that it names.
            "create" if target.subresource.is_empty() => Verb::Create,
            "update" => Verb::Update,
            "patch" => Verb::Patch,
            "delete" => Verb::Delete,
            _ => return None,
        };
        let query = self.request_uri.split_once('?').map_or("", |(_, query)| query);
        let code = self.response_status?.code;
        let has_succeeded = self.stage == "ResponseComplete" && (200..300).contains(&code);
        if !has_succeeded || query_parameter(query, "dryRun").is_some() || target.subresource == "proxy" {
            return None;
        }
        let body = match (self.response_object, self.request_object) {
            (Some(response), _) => Some(LoggedBody::Response(response.to_owned())),
            (None, Some(request)) => Some(LoggedBody::Request(request.to_owned())),
            (None, None) => None,
        };
        let is_conditional = verb == Verb::Update && !matches!(&*target.resource_version, "" | "0");
        let replica = match self.user.extra.pod_names.pop() {
            Some(pod) => Some(Replica::Pod(pod)),
            None => self.source_ips.first().map(|address| Replica::Address(address.to_string())),
        };
        Some(Write {
            replica,
            at: self.stage_timestamp,
            event_hash: if self.audit_id.is_empty() {
                None
            } else {
                Some(hash((&self.audit_id, self.stage_timestamp)))
            },
            // An apply or an update may create its object.
            verb: if code == 201 { Verb::Create } else { verb },
            writer: Writer {
                manager: query_parameter(query, "fieldManager").unwrap_or_default().into_owned(),
                agent: self.user_agent.into_owned(),
                user: self.impersonated_user.unwrap_or(self.user).username.into_owned(),
            },
            sent_version: if is_conditional { Some(target.resource_version.into_owned()) } else { None },
            body,
            subresource: target.subresource.into_owned(),
            object: Resource {
                group: target.api_group.into_owned(),
                plural: target.resource.into_owned(),
                namespace: target.namespace.into_owned(),
                name: target.name.into_owned(),
            },
        })
    }
}

fn query_parameter<'q>(query: &'q str, name: &str) -> Option<Cow<'q, str>> {
    let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
    Some(value)
}
