//! One timeline for a job, or for a parent and its children, from all that the cluster still holds.

mod releases;
mod witnesses;

use crate::analysis::timeline::{Entry, Reach, Timeline, Witness};
use crate::base::error::Result;
use crate::base::time::Timestamp;
use crate::flink::api::resource::Resource;
use crate::flink::api::{Colour, PARENT};
use crate::flink::evidence::events::{Event, Events};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::state_snapshot::StateSnapshot;
use crate::snapshot::{Object, ObjectRef, View};

const LIMITS: [(Witness, &str); 5] = [
    (Witness::Events, "a cluster keeps one for an hour, by default"),
    (Witness::Pods, "only those that exist, each with its last exit"),
    (Witness::Flink, "a JobManager knows its last 16 failures and 10 checkpoints"),
    (Witness::Snapshots, "the operator deletes old ones"),
    (Witness::Resource, "only each writer's last write"),
];

/// A name that runs the job, or has: a child's is used again and again.
struct Runner<'a> {
    id: &'a ObjectRef,
    /// Newest first.
    events: Vec<Event>,
    snapshots: Vec<StateSnapshot>,
    /// The resource that has the name now.
    present: Option<JobEvidence<'a>>,
}

pub fn timeline(view: &View, subject: &ObjectRef) -> Result<Timeline> {
    let object = view.existing(subject)?;
    let born = object.meta().creation_timestamp;
    let mut entries = witnesses::resource(&object);
    let runners = if subject.kind == PARENT {
        entries.extend(events(view, subject, Some(&object), born).iter().filter_map(witnesses::event));
        Colour::children_of(subject).to_vec()
    } else {
        vec![subject.clone()]
    };
    for id in &runners {
        let resource = view.get(id).if_present().map(|object| Resource::read(&object)).transpose()?;
        let runner = Runner {
            id,
            events: events(view, id, resource.as_ref().map(|resource| &resource.object), born),
            snapshots: StateSnapshot::since(view, id, born).unwrap_or_default(),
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
        // An Event tells of a change before the release that it leads to, in the same second.
        entries.extend(
            self.events.iter().rev().filter(|event| !self.is_told_by_flink(event)).filter_map(witnesses::event),
        );
        entries.extend(self.snapshots.iter().filter_map(|snapshot| witnesses::snapshot(self.id, snapshot)));
        entries.extend(releases::of(self));
        if let Some(facts) = &self.present {
            entries.extend(
                [witnesses::pods(facts), witnesses::flink(facts), witnesses::listed_savepoints(facts)].concat(),
            );
        }
        entries
    }

    /// Flink has the whole trace of a failure, where an Event has only its beginning.
    fn is_told_by_flink(&self, event: &Event) -> bool {
        let oldest = self.present.as_ref().and_then(|facts| facts.live()?.exceptions.last()?.timestamp);
        event.reason == "JobException"
            && oldest.is_some_and(|oldest| event.first.map(Timestamp::as_second) >= Some(oldest.as_second()))
    }
}

/// Those since `born`, as earlier ones are of a namesake of the subject. A file may hold only the present object's.
fn events(view: &View, id: &ObjectRef, present: Option<&Object>, born: Option<Timestamp>) -> Vec<Event> {
    let all = Events::of_all_named(&view.tentative(), id);
    let Events(mut events) = all.or_else(|why| present.map_or(Err(why), |it| Events::of(view, it))).unwrap_or_default();
    events.retain(|event| event.last >= born);
    events
}
