//! A FlinkDeployment or FlinkSessionJob that is a subject of its own.

use super::resource::{Lifecycle, Resource};
use crate::finding::{Diagnosis, Motion};

/// Tells a settled resource from one that is not. It does not look for why.
pub fn diagnose(resource: &Resource) -> Diagnosis {
    let id = resource.object.id();
    let is_up = resource.lifecycle == Lifecycle::Stable
        && (!resource.spec.has_job() || ["RUNNING", "FINISHED"].contains(&resource.job_state()));
    let is_paused =
        resource.spec.is_suspended() && matches!(resource.lifecycle, Lifecycle::Suspended | Lifecycle::Created);
    let error = resource.error_message();
    if (is_up || is_paused) && error.is_none() && !resource.is_behind() && !resource.object.is_terminating() {
        return Diagnosis::new(id, Motion::Settled, "Nothing. The applied spec is in effect.");
    }
    let detail = error.map(|error| format!(" and reports \"{error}\"")).unwrap_or_default();
    Diagnosis::unknown(id, format!("it is {}{detail}, and its pods and Events are not examined", resource.condition()))
}
