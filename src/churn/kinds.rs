//! An audit log names a resource, such as `deployments`, and at Metadata level never its kind.

use super::Resource;
use crate::snapshot::{Kind, ObjectRef};

/// Kinds that controllers commonly write. Any other goes by its resource name.
const COMMON: &str = "APIService ClusterRole ClusterRoleBinding ConfigMap CronJob CustomResourceDefinition DaemonSet \
    Deployment Endpoints EndpointSlice FlinkBlueGreenDeployment FlinkDeployment FlinkSessionJob FlinkStateSnapshot \
    HorizontalPodAutoscaler Ingress Job MutatingWebhookConfiguration Namespace NetworkPolicy Node PersistentVolume \
    PersistentVolumeClaim Pod PodDisruptionBudget PriorityClass ReplicaSet ResourceQuota Role RoleBinding Secret \
    Service ServiceAccount StatefulSet StorageClass ValidatingWebhookConfiguration";

impl Resource {
    pub(super) fn reference(&self, known_kind: Option<&str>) -> ObjectRef {
        let common = || COMMON.split(' ').find(|name| Kind::declared("v1", name).plural == self.plural);
        let name = known_kind.or_else(common).unwrap_or(&self.plural);
        let kind = Kind::declared(&format!("{}/", self.group), name);
        Kind { plural: self.plural.clone().into(), ..kind }.named(&self.namespace, &self.name)
    }
}
