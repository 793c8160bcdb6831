//! One timeline for a job, or for a parent and its children, from all that the cluster still holds.

mod releases;
mod runner;
mod witnesses;

use runner::Runner;

use crate::analysis::timeline::{Entry, Reach, Timeline, Witness};
use crate::base::error::Result;
use crate::base::time::Timestamp;
use crate::flink::api::resource::Resource;
use crate::flink::api::{Colour, PARENT};
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::snapshot::{Object, ObjectRef, View};

/// How far back each source reaches.
const LIMITS: [(Witness, &str); 5] = [
    (Witness::Events, "a cluster keeps one for an hour, by default"),
    (Witness::Pods, "only those that exist, each with its last exit"),
    (Witness::Flink, "a JobManager knows its last 16 failures and 10 checkpoints"),
    (Witness::Snapshots, "the operator deletes old ones"),
    (Witness::Resource, "only each writer's last write"),
];

pub fn timeline(view: &View, subject: &ObjectRef) -> Result<Timeline> {
    let object = view.existing(subject)?;
    let created = object.meta().creation_timestamp;
    let mut entries = witnesses::resource(&object);
    let runners = if subject.kind == PARENT {
        entries.extend(events(view, subject, Some(&object), created).iter().filter_map(witnesses::event));
        Colour::children_of(subject).to_vec()
    } else {
        vec![subject.clone()]
    };
    for id in &runners {
        let resource = view.get(id).if_present().map(|object| Resource::read(&object)).transpose()?;
        let runner = Runner {
            id,
            events: events(view, id, resource.as_ref().map(|resource| &resource.object), created),
            snapshots: StateSnapshot::since(view, id, created).unwrap_or_default(),
            present: resource.as_ref().map(|resource| JobEvidence::gather(view, resource)),
        };
        entries.extend(runner.entries());
    }
    let reach = LIMITS.map(|(source, limit)| {
        let own = entries.iter().filter(|entry| entry.source == source);
        Reach { source, since: own.map(|entry| entry.at).min(), limit }
    });
    Ok(Timeline { subject: subject.clone(), entries, reach: reach.into(), not_checked: view.not_checked() })
}

impl Runner<'_> {
    fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        // The Events go first, so that a change is listed before the release that it leads to in the same second.
        for event in self.events.iter().rev() {
            if !self.is_told_by_flink(event) {
                entries.extend(witnesses::event(event));
            }
        }
        entries.extend(self.snapshots.iter().filter_map(|snapshot| witnesses::snapshot(self.id, snapshot)));
        entries.extend(releases::of(self));
        if let Some(facts) = &self.present {
            entries.extend(witnesses::pods(facts));
            entries.extend(witnesses::flink(facts));
            entries.extend(witnesses::listed_savepoints(facts));
        }
        entries
    }

    /// Whether Flink still knows the failure in this Event. It has the whole trace, and the Event only its beginning.
    fn is_told_by_flink(&self, event: &Event) -> bool {
        let oldest = self.present.as_ref().and_then(|facts| facts.live()?.exceptions.last()?.timestamp);
        event.reason == "JobException"
            && oldest.is_some_and(|oldest| event.first.map(Timestamp::as_second) >= Some(oldest.as_second()))
    }
}

/// The Events about any object of this name since the subject was `created`. Earlier ones belong to an earlier subject of
/// the same name. A file may hold only the Events of the `present` object, so those are the fallback.
fn events(view: &View, id: &ObjectRef, present: Option<&Object>, created: Option<Timestamp>) -> Vec<Event> {
    let Events(mut events) = match (Events::of_all_named(&view.tentative(), id), present) {
        (Ok(events), _) => events,
        (Err(_), Some(object)) => Events::of(view, object).unwrap_or_default(),
        (Err(_), None) => Events::default(),
    };
    events.retain(|event| event.last >= created);
    events
}
