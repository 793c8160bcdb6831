//! The spec that is awaited, and whether it is the one in the cluster.

use crate::analysis::controller::Rollout;
use crate::analysis::progress::{Gate, Progress, SpecSimilarity, Stage};
use crate::compare::applied;
use crate::snapshot::{Object, ObjectRef, View};

const MAX_FIELDS: usize = 3;

pub struct Goal {
    pub id: ObjectRef,
    manifest: Option<Object>,
    /// The object when it was first seen with that spec.
    arrived: Option<Object>,
}

impl Goal {
    /// Whatever spec the object has when it is first read.
    pub fn present(id: ObjectRef) -> Self {
        Self { id, manifest: None, arrived: None }
    }

    pub fn declared(id: ObjectRef, manifest: Object) -> Self {
        Self { id, manifest: Some(manifest), arrived: None }
    }

    /// Takes in a version of any object.
    pub fn note(&mut self, rollout: &dyn Rollout, live: &Object) {
        if self.arrived.is_none() && *live.id() == self.id && self.has_arrived(rollout, live) {
            self.arrived = Some(live.clone());
        }
    }

    /// Whether the awaited spec is, or was, the one that a diagnosis speaks of.
    pub fn is_applied(&self) -> bool {
        self.arrived.is_some()
    }

    pub fn progress(&self, rollout: &dyn Rollout, view: &View, gate: &Gate) -> Progress {
        let live = match view.get(&self.id).known() {
            Ok(Some(live)) => live,
            Ok(None) if self.is_applied() || self.manifest.is_none() => return Progress::failed("It was deleted."),
            Ok(None) => {
                return Progress::under_way("Waiting for the manifest to be applied: there is no such object yet.");
            }
            Err(unread) => return Progress::new(Stage::Unknown, format!("It could not be read: {unread}")),
        };
        let progress = rollout.progress(view, &live, gate);
        match self.obstacle(rollout, &live) {
            Some(obstacle) => Progress { state: progress.state, tree: progress.tree, ..obstacle },
            None => progress,
        }
    }

    /// Why the progress of `live` is not that of the awaited spec, if it is not.
    fn obstacle(&self, rollout: &dyn Rollout, live: &Object) -> Option<Progress> {
        if self.arrived.is_none() && !self.has_arrived(rollout, live) {
            let difference = self.applied_over(live).map(|wanted| difference(&wanted, live)).unwrap_or_default();
            let step = format!("Waiting for the manifest to be applied: the cluster has another spec{difference}.");
            return Some(Progress::under_way(step));
        }
        if let Some(arrived) = &self.arrived {
            let is_as_declared = self.manifest.is_some() && self.has_arrived(rollout, live);
            if !is_as_declared && rollout.likeness(arrived, live) == SpecSimilarity::Different {
                let difference = difference(arrived, live);
                return Some(Progress::failed(format!("Another spec has superseded the awaited one{difference}.")));
            }
        }
        live.is_terminating().then(|| Progress::failed("It is being deleted."))
    }

    /// Whether applying the manifest would change nothing. Fields of other writers, such as a retry's nonce, stay then too.
    fn has_arrived(&self, rollout: &dyn Rollout, live: &Object) -> bool {
        let is_same = |after: Object| rollout.likeness(&after, live) == SpecSimilarity::Same;
        self.manifest.is_none() || (!live.is_terminating() && self.applied_over(live).is_some_and(is_same))
    }

    fn applied_over(&self, live: &Object) -> Option<Object> {
        applied::over(&applied::with_removals(self.manifest.as_ref()?, live), live).ok()
    }
}

/// Such as `, which differs in spec.image`. It names no value, since one may be a secret.
fn difference(one: &Object, other: &Object) -> String {
    let fields = applied::differing_fields(one, other);
    let named: Vec<_> = fields.iter().take(MAX_FIELDS).map(ToString::to_string).collect();
    match fields.len() {
        0 => String::new(),
        1..=MAX_FIELDS => format!(", which differs in {}", named.join(", ")),
        count => format!(", which differs in {} and {} more", named.join(", "), count - MAX_FIELDS),
    }
}
