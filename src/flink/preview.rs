//! `preview` for Flink objects. A parent's forecast is beside its model, in `bluegreen/preview.rs`.

use super::api::PARENT;
use super::api::resource::Resource;
use super::bluegreen::{self, ParentFacts};
use super::{Flink, deployment};
use crate::analysis::preview::Preview;
use crate::snapshot::{Object, View};

/// What the operator does once `applied` is stored, along with the rest of its `manifest`.
pub fn preview(flink: &Flink, view: &View, manifest: &[Object], applied: &Object) -> Result<Preview, String> {
    let live = view.get(applied.id()).map_err(|unread| unread.to_string())?;
    let after = view.supposing_all(manifest);
    // A live object that is malformed is no reason to refuse the manifest that corrects it.
    if applied.id().kind == PARENT {
        let before = live.and_then(|live| ParentFacts::read(flink, view, &live).ok());
        bluegreen::preview(flink, before.as_ref(), ParentFacts::read(flink, &after, applied)?)
    } else {
        let before = live.and_then(|live| Resource::read(&live).ok());
        Ok(deployment::preview::preview(&after, before.as_ref(), &Resource::read(applied)?))
    }
}
