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

/// The record lacks the pod template's ignored fields, but so does a healthy record. So there must be a further sign.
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
    if let Some(moved) = deadline_moved_by(view, parent, status) {
        return Some(Looping::Seen(moved));
    }
    let may_be_faulty_build =
        record.author == Author::Unreleased && version.is_none_or(|version| version.release() == Release::Unreleased);
    if may_be_faulty_build { Some(Looping::ByItsRecord) } else { None }
}

/// How far the deadline has moved since an earlier reading in which the spec, the state and the record were the same.
fn deadline_moved_by(view: &View, parent: &Parent, status: &Status) -> Option<SignedDuration> {
    let record = status.recorded()?;
    let deadline = status.deadline.time()?;
    let meta = parent.object.meta();
    for object in view.earlier(parent.object.id()) {
        if object.meta().uid != meta.uid || object.meta().generation != meta.generation {
            continue;
        }
        let Ok((_, earlier)) = parent::read(object) else { continue };
        let Some(earlier_deadline) = earlier.deadline.time() else { continue };
        let has_same_record = earlier.recorded().is_some_and(|earlier| earlier.text == record.text);
        if earlier.phase == status.phase && has_same_record && deadline > earlier_deadline {
            return Some(deadline.duration_since(earlier_deadline));
        }
    }
    None
}
