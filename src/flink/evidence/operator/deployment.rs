//! The operator's Deployment, and the parts of its pod template that the rest of this folder reads.

use serde_json::Value;

use crate::snapshot::Object;

/// The chart uses this name for the operator's container, and by default for its `app.kubernetes.io/name` label.
pub(super) const NAME: &str = "flink-kubernetes-operator";

#[derive(Clone)]
pub struct Operator {
    pub deployment: Object,
}

impl Operator {
    pub(super) fn is_stopped(&self) -> bool {
        self.deployment.value()["spec"]["replicas"] == 0
    }

    pub(super) fn pod(&self) -> &Value {
        &self.deployment.value()["spec"]["template"]["spec"]
    }

    pub(super) fn container(&self) -> &Value {
        operator_container(&self.deployment).unwrap_or(&self.pod()["containers"][0])
    }

    /// The entry of the container's `env` with this name.
    pub(super) fn variable(&self, name: &str) -> Option<&Value> {
        self.container()["env"].as_array()?.iter().find(|variable| variable["name"] == name)
    }

    /// The value of an entry of `env`. OLM passes the watched namespaces by a reference to an annotation of the pod.
    pub(super) fn value_of<'v>(&'v self, variable: &'v Value) -> Option<&'v str> {
        if let Some(value) = variable["value"].as_str() {
            return Some(value);
        }
        let field = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str()?;
        let annotation = field.strip_prefix("metadata.annotations['")?.strip_suffix("']")?;
        self.deployment.value()["spec"]["template"]["metadata"]["annotations"][annotation].as_str()
    }
}

pub(super) fn operator_container(deployment: &Object) -> Option<&Value> {
    let containers = deployment.value()["spec"]["template"]["spec"]["containers"].as_array()?;
    containers.iter().find(|container| container["name"] == NAME)
}
