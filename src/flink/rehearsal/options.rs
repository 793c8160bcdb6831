//! What the user asks of a rehearsal.

use std::collections::BTreeMap;

use crate::analysis::intent::StateChoice;
use crate::base::time::SignedDuration;
use crate::snapshot::Object;

/// Everything that a rehearsal creates has this label, with the name of the rehearsal as its value.
pub const LABEL: &str = "kubectl-bluegreen/rehearsal";

pub struct RehearsalOptions {
    pub manifest: Object,
    /// A session job's cluster, where the same release brings a new one.
    pub session_cluster: Option<Object>,
    pub from: Option<StateChoice>,
    pub opens_functions: bool,
    pub labels: BTreeMap<String, String>,
    /// After this, the cluster ends the pod.
    pub deadline: SignedDuration,
    /// Tells this rehearsal from any other of the same job.
    pub suffix: String,
}
