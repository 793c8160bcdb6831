//! Identifies an object as an audit log does: by its resource, such as `deployments`, and not by its kind.

use crate::snapshot::{Kind, ObjectRef};

/// Kinds that controllers commonly write. A log at Metadata level never gives the kind, so any other object goes by its
/// resource name.
const COMMON: &str = "APIService ClusterRole ClusterRoleBinding ConfigMap CronJob CustomResourceDefinition DaemonSet \
    Deployment Endpoints EndpointSlice FlinkBlueGreenDeployment FlinkDeployment FlinkSessionJob FlinkStateSnapshot \
    HorizontalPodAutoscaler Ingress Job MutatingWebhookConfiguration Namespace NetworkPolicy Node PersistentVolume \
    PersistentVolumeClaim Pod PodDisruptionBudget PriorityClass ReplicaSet ResourceQuota Role RoleBinding Secret \
    Service ServiceAccount StatefulSet StorageClass ValidatingWebhookConfiguration";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Resource {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) plural: String,
    pub(super) group: String,
}

impl Resource {
    pub(super) fn reference(&self, known_kind: Option<&str>) -> ObjectRef {
        let common = || COMMON.split(' ').find(|name| Kind::declared("v1", name).plural == self.plural);
        let name = known_kind.or_else(common).unwrap_or(&self.plural);
        let kind = Kind::declared(&format!("{}/", self.group), name);
        Kind { plural: self.plural.clone().into(), ..kind }.named(&self.namespace, &self.name)
    }

    /// Whether it is a Lease or an Event. Those are written all the time by design.
    pub(super) fn is_heartbeat(&self) -> bool {
        matches!((&*self.group, &*self.plural), ("coordination.k8s.io", "leases") | ("" | "events.k8s.io", "events"))
    }

    pub(super) fn is_node(&self) -> bool {
        self.group.is_empty() && self.plural == "nodes"
    }
}

impl From<&ObjectRef> for Resource {
    fn from(ObjectRef { kind, namespace, name }: &ObjectRef) -> Self {
        Self {
            name: name.clone(),
            namespace: namespace.clone(),
            plural: kind.plural.to_string(),
            group: kind.group.to_string(),
        }
    }
}
