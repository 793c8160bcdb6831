//! `preview` for Flink objects. A parent's forecast is beside its model, in `bluegreen/preview.rs`.

mod resource;
pub mod validation;

use super::bluegreen::{self, Case};
use super::resource::Resource;
use super::spec::SpecChange;
use super::{Flink, PARENT};
use crate::compare::{Difference, FieldPath};
use crate::comparison::Change;
use crate::forecast::Forecast;
use crate::snapshot::{Object, View};

/// What the operator does once `applied` is stored, along with the rest of its `manifest`.
pub fn forecast(flink: &Flink, view: &View, manifest: &[Object], applied: &Object) -> Result<Forecast, String> {
    let live = view.get(applied.id()).map_err(|unread| unread.to_string())?;
    let after = view.supposing_all(manifest);
    // A live object that is malformed is no reason to refuse the manifest that corrects it.
    if applied.id().kind == PARENT {
        let before = live.and_then(|live| Case::read(flink, view, &live).ok());
        bluegreen::forecast(flink, before.as_ref(), Case::read(flink, &after, applied)?)
    } else {
        let before = live.and_then(|live| Resource::read(&live).ok());
        Ok(resource::forecast(&after, before.as_ref(), &Resource::read(applied)?))
    }
}

impl SpecChange {
    /// As a change to the whole object, whose spec is at `root`.
    pub fn under(&self, root: &FieldPath, effect: impl Into<String>) -> Change {
        let path = root.steps().iter().chain(self.difference.path.steps()).cloned().collect();
        Change::new(Difference { path, ..self.difference.clone() }, effect)
    }

    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.difference.path.overlaps(&self.difference.path))
    }

    pub fn is_job_state(&self) -> bool {
        self.difference.path.keys().eq(["job", "state"])
    }
}
