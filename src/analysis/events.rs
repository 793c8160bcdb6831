//! Reads the Kubernetes Events about an object, newest first.

use serde::Deserialize;
use serde_json::Value;

use crate::base::time::{SignedDuration, Timestamp};
use crate::snapshot::{Kind, Listing, Need, Object, ObjectRef, Unread, View};

/// A fault that lasts repeats its Event well within this time, even while the operator backs off between retries.
const RECENT: SignedDuration = SignedDuration::from_mins(15);

#[derive(Debug, Clone, Default)]
pub struct Event {
    /// The name of the object that it is about.
    pub about: String,
    about_uid: String,
    pub reason: String,
    pub message: String,
    pub component: String,
    pub is_warning: bool,
    pub count: u64,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

#[derive(Clone, Default)]
pub struct Events(pub Vec<Event>);

/// The fields that are used, each of any type. The metadata is most of an Event's text, and is skipped.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EventFields {
    involved_object: Value,
    reason: Value,
    message: Value,
    source: Value,
    r#type: Value,
    count: Value,
    series: Value,
    event_time: Value,
    first_timestamp: Value,
    last_timestamp: Value,
}

impl Events {
    /// The Events of this very object. They are found by uid, since the names of Blue/Green children are used again.
    pub fn of(view: &View, object: &Object) -> Result<Self, Unread> {
        match &object.meta().uid {
            Some(uid) => Self::about(view, object.id(), format!("involvedObject.uid={uid}")),
            None => Self::of_all_named(view, object.id()),
        }
    }

    /// The listing of the Events about every object of a kind.
    pub fn listing(about: &Kind, namespace: Option<&str>) -> Listing {
        Listing { fields: format!("involvedObject.kind={}", about.name), ..Listing::new(&Kind::EVENT, namespace) }
    }

    /// The Events of every object that has had this name.
    pub fn of_all_named(view: &View, id: &ObjectRef) -> Result<Self, Unread> {
        Self::about(view, id, format!("involvedObject.kind={},involvedObject.name={}", id.kind.name, id.name))
    }

    /// The Events of the last object that had this name, which may be gone.
    pub fn of_last_named(view: &View, id: &ObjectRef) -> Result<Self, Unread> {
        let Self(mut events) = Self::of_all_named(view, id)?;
        let uid = events.first().map(|newest| newest.about_uid.clone());
        events.retain(|event| Some(&event.about_uid) == uid.as_ref());
        Ok(Self(events))
    }

    /// Warnings about pods, those that are gone included.
    pub fn pod_warnings(view: &View, namespace: &str) -> Result<Self, Unread> {
        Self::of_pods(view, namespace, "type=Warning")
    }

    /// The Events that a kubelet leaves when it stops a pod's containers.
    pub fn pod_stops(view: &View, namespace: &str) -> Result<Self, Unread> {
        Self::of_pods(view, namespace, "reason=Killing")
    }

    fn of_pods(view: &View, namespace: &str, field: &str) -> Result<Self, Unread> {
        let fields = format!("involvedObject.kind=Pod,{field}");
        Ok(Self::read(&view.list(&Listing { fields, ..Listing::new(&Kind::EVENT, Some(namespace)) }).all()?))
    }

    /// Takes them from the Events of the whole kind if those have been read, since the server has no index and scans
    /// all Events for each request.
    fn about(view: &View, id: &ObjectRef, fields: String) -> Result<Self, Unread> {
        let whole_kind = Self::listing(&id.kind, Some(&id.namespace));
        let own = Listing { fields, ..whole_kind.clone() };
        view.read_once(Need::List(own.clone()), || Ok(Self::read(&view.list_part_of(&whole_kind, &own).all()?)))
    }

    fn read(objects: &[Object]) -> Self {
        let mut events: Vec<_> = objects.iter().map(Event::read).collect();
        events.sort_by_key(|event| std::cmp::Reverse(event.last));
        Self(events)
    }

    /// These Events without the old ones, which do not prove a present fault.
    pub fn recent(&self, now: Timestamp) -> Self {
        let is_recent = |event: &&Event| event.last.is_some_and(|last| now.duration_since(last) <= RECENT);
        Self(self.0.iter().filter(is_recent).cloned().collect())
    }

    pub fn latest(&self, reasons: &[&str]) -> Option<&Event> {
        self.0.iter().find(|event| reasons.contains(&&*event.reason))
    }
}

impl Event {
    fn read(object: &Object) -> Self {
        let event: EventFields = object.parse().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let time = |value: &Value| value.as_str().and_then(|text| text.parse::<Timestamp>().ok());
        let first = time(&event.first_timestamp).or(time(&event.event_time));
        let last = time(&event.series["lastObservedTime"]).or(time(&event.last_timestamp));
        Self {
            about: text(&event.involved_object["name"]),
            about_uid: text(&event.involved_object["uid"]),
            reason: text(&event.reason),
            message: text(&event.message),
            component: text(&event.source["component"]),
            is_warning: event.r#type == "Warning",
            count: event.series["count"].as_u64().or(event.count.as_u64()).unwrap_or(1),
            first,
            last: last.or(first).or(object.meta().creation_timestamp),
        }
    }
}
