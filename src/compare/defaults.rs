//! What the API server fills in when a built-in object leaves a field out. Patterns are as in [`super::schema`].

use serde_json::{Value, json};

use Fill::{Assigned, AssignedWith, Flag, Forced, From, Number, Text};

/// How the server fills in a field.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fill {
    Text(&'static str),
    Number(i64),
    Flag(bool),
    /// Worked out from the object that holds the field. A map is filled key by key.
    From(fn(&Value) -> Option<Value>),
    /// As `From`, but it also replaces a value that was given.
    Forced(fn(&Value) -> Option<Value>),
    /// The cluster picks a value and keeps it through updates that leave the field out.
    Assigned,
    /// As `Assigned`, while this sibling field is set.
    AssignedWith(&'static str),
}

impl Fill {
    /// The value that the server would store, if that is not just `given`. `holder` is the object that has the field.
    pub(super) fn applied_to(self, given: Option<&Value>, holder: &Value) -> Option<Value> {
        match (self, given) {
            (Text(text), None) => Some(text.into()),
            (Number(number), None) => Some(number.into()),
            (Flag(flag), None) => Some(flag.into()),
            (From(derive), None) | (Forced(derive), _) => derive(holder),
            (From(derive), Some(given @ Value::Object(_))) => overlay(&[&derive(holder)?, given]),
            _ => None,
        }
    }

    pub(super) fn is_assigned(self, holder: &Value) -> bool {
        match self {
            Assigned => true,
            AssignedWith(sibling) => !holder[sibling].is_null(),
            _ => false,
        }
    }
}

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) const DEFAULTS: &[(&str, Fill)] = &[
    // Workloads.
    ("Deployment|StatefulSet|ReplicaSet|ReplicationController.spec.replicas", Number(1)),
    ("Deployment|StatefulSet|DaemonSet.spec.revisionHistoryLimit", Number(10)),
    ("Deployment.spec.progressDeadlineSeconds", Number(600)),
    ("spec.strategy|updateStrategy.type", Text("RollingUpdate")),
    ("Deployment.spec.strategy.rollingUpdate.maxSurge|maxUnavailable", Text("25%")),
    ("DaemonSet.spec.updateStrategy.rollingUpdate.maxSurge", Number(0)),
    ("updateStrategy.rollingUpdate.maxUnavailable", Number(1)),
    ("updateStrategy.rollingUpdate.partition", Number(0)),
    ("StatefulSet.spec.podManagementPolicy", Text("OrderedReady")),
    ("persistentVolumeClaimRetentionPolicy.whenDeleted|whenScaled", Text("Retain")),
    ("volumeClaimTemplates.apiVersion", Forced(|_| Some("v1".into()))),
    ("volumeClaimTemplates.kind", Forced(|_| Some("PersistentVolumeClaim".into()))),
    ("volumeClaimTemplates.status.phase", Text("Pending")),
    ("ReplicationController.spec.selector", Assigned),
    ("Job|ReplicationController.metadata.labels", Assigned),
    ("Job|CronJob.spec.suspend|manualSelector", Flag(false)),
    ("Job.spec.parallelism", Number(1)),
    ("Job.spec.completions", From(|job| if job["parallelism"].is_null() { Some(1.into()) } else { None })),
    (
        "Job.spec.backoffLimit",
        From(|job| Some(if job["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX }.into())),
    ),
    ("Job.spec.completionMode", Text("NonIndexed")),
    ("Job.spec.podReplacementPolicy", From(pod_replacement_policy)),
    ("onPodConditions.status", Text("True")),
    ("CronJob.spec.concurrencyPolicy", Text("Allow")),
    ("CronJob.spec.successfulJobsHistoryLimit", Number(3)),
    ("CronJob.spec.failedJobsHistoryLimit", Number(1)),
    // Pods.
    ("spec.dnsPolicy", Text("ClusterFirst")),
    ("spec.restartPolicy", Text("Always")),
    ("spec.schedulerName", Text("default-scheduler")),
    ("spec.terminationGracePeriodSeconds", Number(30)),
    ("spec.serviceAccountName", From(|pod| text(pod, "serviceAccount").map(Value::from))),
    ("spec.serviceAccount", Forced(|pod| text(pod, "serviceAccountName").map(Value::from))),
    ("Pod.spec.priority|preemptionPolicy", Assigned),
    ("Pod.spec.enableServiceLinks", Flag(true)),
    ("Pod.spec.*ontainers.resources.requests", From(|resources| overlay(&[&resources["limits"]]))),
    ("*ontainers.imagePullPolicy", From(|container| Some(pull_policy(text(container, "image"))))),
    ("*ontainers.terminationMessagePath", Text("/dev/termination-log")),
    ("*ontainers.terminationMessagePolicy", Text("File")),
    ("ports.protocol", Text("TCP")),
    ("*Probe.timeoutSeconds|successThreshold", Number(1)),
    ("*Probe.periodSeconds", Number(10)),
    ("*Probe.failureThreshold", Number(3)),
    ("httpGet.path", Text("/")),
    ("httpGet.scheme", Text("HTTP")),
    ("fieldRef.apiVersion", Text("v1")),
    ("fileKeyRef.optional", Flag(false)),
    ("resourceFieldRef.divisor", Text("0")),
    // Volumes and storage.
    ("configMap|secret|downwardAPI|projected.defaultMode", Number(0o644)),
    ("serviceAccountToken.expirationSeconds", Number(3600)),
    ("volumes.image.pullPolicy", From(|image| Some(pull_policy(text(image, "reference"))))),
    ("iscsi.iscsiInterface", Text("default")),
    ("rbd.pool", Text("rbd")),
    ("rbd.user", Text("admin")),
    ("rbd.keyring", Text("/etc/ceph/keyring")),
    ("azureDisk.cachingMode", Text("ReadWrite")),
    ("azureDisk.fsType", Text("ext4")),
    ("azureDisk.kind", Text("Shared")),
    ("scaleIO.storageMode", Text("ThinProvisioned")),
    ("scaleIO.fsType", Text("xfs")),
    ("spec.volumeMode", Text("Filesystem")),
    ("spec.persistentVolumeReclaimPolicy", Text("Retain")),
    ("StorageClass.reclaimPolicy", Text("Delete")),
    ("StorageClass.volumeBindingMode", Text("Immediate")),
    ("CSIDriver.spec.attachRequired", Flag(true)),
    ("CSIDriver.spec.podInfoOnMount|storageCapacity|requiresRepublish|seLinuxMount", Flag(false)),
    ("CSIDriver.spec.fsGroupPolicy", Text("ReadWriteOnceWithFSType")),
    ("CSIDriver.spec.volumeLifecycleModes", From(|_| Some(json!(["Persistent"])))),
    // Networking.
    ("Service.spec.type", Text("ClusterIP")),
    ("Service.spec.sessionAffinity", Text("None")),
    ("sessionAffinityConfig.clientIP.timeoutSeconds", Number(10_800)),
    ("Service.spec.externalTrafficPolicy|internalTrafficPolicy", Text("Cluster")),
    ("Service.spec.allocateLoadBalancerNodePorts", Flag(true)),
    ("Service.spec.clusterIP|clusterIPs|ipFamilies|ipFamilyPolicy|healthCheckNodePort", Assigned),
    ("Service.spec.ports.nodePort", Assigned),
    ("Service.spec.ports.targetPort", From(|port| port.get("port").cloned())),
    ("NetworkPolicy.spec.policyTypes", From(policy_types)),
    ("IngressClass.spec.parameters.scope", Text("Cluster")),
    // Autoscaling.
    ("HorizontalPodAutoscaler.spec.minReplicas", Number(1)),
    ("HorizontalPodAutoscaler.spec.targetCPUUtilizationPercentage", Number(80)),
    ("HorizontalPodAutoscaler.spec.metrics", From(|_| Some(cpu_metrics(&80.into())))),
    ("scaleUp|scaleDown.selectPolicy", Text("Max")),
    ("scaleUp.stabilizationWindowSeconds", Number(0)),
    ("scaleUp.policies", From(|_| Some(json!([scaling_policy("Pods", 4), scaling_policy("Percent", 100)])))),
    ("scaleDown.policies", From(|_| Some(json!([scaling_policy("Percent", 100)])))),
    // Access and admission.
    ("roleRef.apiGroup", Text(RBAC)),
    ("*RoleBinding.subjects.apiGroup", From(subject_api_group)),
    ("ClusterRole.rules", AssignedWith("aggregationRule")),
    ("webhooks|spec.failurePolicy", Text("Fail")),
    ("webhooks|matchConstraints|matchResources.matchPolicy", Text("Equivalent")),
    ("webhooks.timeoutSeconds", Number(10)),
    ("webhooks.reinvocationPolicy", Text("Never")),
    ("rules|resourceRules|excludeResourceRules.scope", Text("*")),
    ("clientConfig.service.port", Number(443)),
    ("APIService.spec.service.port", Number(443)),
    // The rest.
    ("Secret.type", Text("Opaque")),
    ("Namespace.metadata.labels", Forced(namespace_labels)),
    ("Namespace.spec.finalizers", Assigned),
    ("PriorityClass.preemptionPolicy", Text("PreemptLowerPriority")),
    ("PriorityClass.value", Number(0)),
    ("LimitRange.spec.limits.default", From(|limit| container_limits(limit, &["max"]))),
    ("LimitRange.spec.limits.defaultRequest", From(|limit| container_limits(limit, &["min", "max", "default"]))),
    ("spec.names.singular", From(|names| Some(text(names, "kind")?.to_lowercase().into()))),
    ("spec.names.listKind", From(|names| Some(format!("{}List", text(names, "kind")?).into()))),
    ("spec.conversion.strategy", Text("None")),
    ("FlowSchema.spec.matchingPrecedence", Number(1000)),
    ("limited.nominalConcurrencyShares", Number(30)),
    ("limited|exempt.lendablePercent|nominalConcurrencyShares", Number(0)),
    ("queuing.handSize", Number(8)),
    ("queuing.queues", Number(64)),
    ("queuing.queueLengthLimit", Number(50)),
];

fn text<'a>(holder: &'a Value, field: &str) -> Option<&'a str> {
    holder[field].as_str().filter(|text| !text.is_empty())
}

/// The entries of several maps, later ones winning.
fn overlay(maps: &[&Value]) -> Option<Value> {
    let entries = maps.iter().filter_map(|map| map.as_object()).flatten();
    let merged: serde_json::Map<_, _> = entries.map(|(key, value)| (key.clone(), value.clone())).collect();
    if merged.is_empty() { None } else { Some(merged.into()) }
}

fn subject_api_group(subject: &Value) -> Option<Value> {
    if subject["kind"] == "ServiceAccount" { None } else { Some(RBAC.into()) }
}

fn namespace_labels(metadata: &Value) -> Option<Value> {
    overlay(&[&metadata["labels"], &json!({"kubernetes.io/metadata.name": metadata["name"]})])
}

fn pull_policy(image: Option<&str>) -> Value {
    if image.is_some_and(is_latest) { "Always".into() } else { "IfNotPresent".into() }
}

/// Whether an image has the tag `latest`, or neither a tag nor a digest.
fn is_latest(image: &str) -> bool {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit_once(':') {
        // A colon before the last slash belongs to a registry's port.
        Some((_, tag)) if !tag.contains('/') => tag == "latest",
        _ => digest.is_empty(),
    }
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of `Fill::From`")]
fn pod_replacement_policy(job: &Value) -> Option<Value> {
    Some(if job["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" }.into())
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of `Fill::From`")]
fn policy_types(policy: &Value) -> Option<Value> {
    Some(if policy["egress"][0].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) })
}

pub(super) fn cpu_metrics(percent: &Value) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
}

fn scaling_policy(kind: &str, value: u32) -> Value {
    json!({"type": kind, "value": value, "periodSeconds": 15})
}

fn container_limits(limit: &Value, sources: &[&str]) -> Option<Value> {
    if limit["type"] != "Container" {
        return None;
    }
    let maps: Vec<_> = sources.iter().map(|&source| &limit[source]).collect();
    overlay(&maps)
}
