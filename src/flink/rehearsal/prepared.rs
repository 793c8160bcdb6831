//! A rehearsal whose choices have been made.

use serde_json::Value;

use super::options::{LABEL, RehearsalOptions};
use super::point::RehearsalPoint;
use super::release::RehearsedRelease;
use crate::analysis::inspection::OperatorNames;
use crate::flink::api::OperatorAssumptions;
use crate::snapshot::{Kind, Listing, Object, ObjectRef};

pub struct FlinkRehearsal<'a> {
    pub(super) given: &'a OperatorAssumptions,
    pub(super) options: &'a RehearsalOptions,
    /// The name of its Job, its ConfigMap and its FlinkStateSnapshot.
    pub(super) name: String,
    pub(super) release: RehearsedRelease,
    pub(super) pod: Value,
    pub(super) point: RehearsalPoint,
    /// The FlinkStateSnapshots that earlier rehearsals of the job have left.
    pub(super) earlier_snapshots: Vec<Object>,
    pub(super) names: OperatorNames,
    pub(super) warnings: Vec<String>,
}

impl FlinkRehearsal<'_> {
    /// The id of the rehearsal's own object of this kind.
    pub(super) fn own(&self, kind: &Kind) -> ObjectRef {
        kind.named(&self.options.manifest.id().namespace, &self.name)
    }

    pub(super) fn own_pods(&self) -> Listing {
        Listing::new(&Kind::POD, Some(&self.options.manifest.id().namespace)).labelled(format!("{LABEL}={}", self.name))
    }
}
