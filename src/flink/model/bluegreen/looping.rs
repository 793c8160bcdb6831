//! Tells a transition that starts over on every pass (FLINK-38517) from one that is merely under way.

use crate::base::time::SignedDuration;
use crate::flink::api::parent::{self, Author, Parent, State, Status};
use crate::flink::api::timers::Timer;
use crate::flink::api::version::{Release, Version};
use crate::snapshot::View;

/// A pass that deploys sets the deadline and writes its heartbeat within about 2 ms.
const SAME_PASS: SignedDuration = SignedDuration::from_millis(25);

/// Signs that the controller restarts the transition on every pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Looping {
    /// The last pass deployed, and left a record that only the faulty build writes.
    ByItsRecord,
    /// The deadline moved by this much between two readings, though nothing else changed.
    Seen(SignedDuration),
}

/// The ignored fields are missing from healthy records too, so the mismatch alone shows nothing.
pub fn detect(view: &View, parent: &Parent, status: &Status, version: Option<&Version>) -> Option<Looping> {
    if !matches!(status.state(), Some(State::Transitioning(_))) {
        return None;
    }
    let record = status.recorded()?;
    let deadline = status.deadline.time()?;
    let deadline_set = deadline.checked_sub(parent.options.get(Timer::Grace)?).ok()?;
    let last_pass_deployed = status.heartbeat?.duration_since(deadline_set).abs() < SAME_PASS;
    if !last_pass_deployed
        || record.template.ignored_fields == parent.template.ignored_fields
        || record.template.value() != parent.template.value()
    {
        return None;
    }
    let same_generation = view.earlier(parent.object.id()).iter().filter(|earlier| {
        (&earlier.meta().uid, earlier.meta().generation) == (&parent.object.meta().uid, parent.object.meta().generation)
    });
    let moved = same_generation.filter_map(|earlier| parent::read(earlier).ok()).find_map(|(_, earlier)| {
        let is_alike = earlier.phase == status.phase && earlier.recorded()?.text == record.text;
        Some(deadline.duration_since(earlier.deadline.time()?)).filter(|moved| is_alike && moved.is_positive())
    });
    let is_possible =
        record.author == Author::Unreleased && version.is_none_or(|version| version.release() == Release::Unreleased);
    moved.map(Looping::Seen).or(is_possible.then_some(Looping::ByItsRecord))
}
