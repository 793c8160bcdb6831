//! What Kubernetes' types say about a field: how its values compare and how `kubectl apply` merges them.
//!
//! The API names its fields consistently, so the rules go by the end of a path and not by type. A pattern is
//! matched against the kind followed by the map keys. `a|b` is either name, and `*b` any name that ends in `b`.
//! The first match wins.

use serde_json::Value;

use super::defaults::{DEFAULTS, Fill};
use super::path::FieldPath;

/// The rules for one kind of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schema<'a> {
    BuiltIn {
        kind: &'a str,
    },
    /// A custom resource, which the server stores as it was sent.
    Custom,
    /// No rules: whatever is written differently differs.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Nothing special. A list is replaced whole, and its order counts.
    Plain,
    /// An empty string here is not the same as no value.
    Verbatim,
    /// The server does not store `false` or `0` here.
    Omitted,
    Quantity,
    /// A quantity that the server rounds up to thousandths.
    Resource,
    Base64,
    /// Base64 in a map, where an empty string is not the same as no value.
    Base64Entry,
    /// An object that means something by being there, even when it is empty.
    Marker,
    /// A marker that apply replaces whole.
    AtomicMarker,
    /// An object that holds one of several alternatives: apply clears the fields that a manifest leaves out.
    Union,
    /// A list that is replaced whole, and whose order means nothing.
    Set,
    /// A list of strings to which apply adds, and whose order means nothing.
    MergedSet,
    /// A list that apply merges item by item.
    Keyed(&'static str, Order),
    /// A list keyed by `name`, whose items are unions.
    Unions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Counts,
    Free,
    /// Counts between an item and those that it names as `$(NAME)`.
    OfReferences,
}

const BUILT_IN_GROUPS: &str = "|apps|autoscaling|batch|policy|admissionregistration.k8s.io|apiextensions.k8s.io\
    |apiregistration.k8s.io|certificates.k8s.io|coordination.k8s.io|discovery.k8s.io|events.k8s.io\
    |flowcontrol.apiserver.k8s.io|networking.k8s.io|node.k8s.io|rbac.authorization.k8s.io|resource.k8s.io\
    |scheduling.k8s.io|storage.k8s.io";

const BUILT_IN: &[(&str, Shape)] = &[
    // Maps come first, since a user may name a key after any field.
    ("Secret.data.*", Shape::Base64Entry),
    ("ConfigMap.binaryData.*", Shape::Base64Entry),
    ("ConfigMap.data.*", Shape::Verbatim),
    ("labels|annotations|matchLabels|nodeSelector|volumeAttributes.*", Shape::Verbatim),
    ("Service|ReplicationController.spec.selector.*", Shape::Verbatim),
    ("StorageClass|VolumeAttributesClass.parameters.*", Shape::Verbatim),
    ("flexVolume.options.*", Shape::Verbatim),
    ("resources.limits|requests.*", Shape::Resource),
    ("spec.hard|capacity|overhead.*", Shape::Resource),
    ("LimitRange.spec.limits.min|max|default|defaultRequest|maxLimitRequestRatio.*", Shape::Resource),
    ("overhead.podFixed.*", Shape::Quantity),
    // Single values.
    ("sizeLimit|divisor|averageValue|tolerance|maximumVolumeSize", Shape::Quantity),
    ("target.value", Shape::Quantity),
    ("CSIStorageCapacity.capacity", Shape::Quantity),
    ("caBundle", Shape::Base64),
    ("CertificateSigningRequest.spec.request", Shape::Base64),
    ("PersistentVolume.spec.storageClassName", Shape::Plain),
    ("spec.storageClassName|volumeAttributesClassName", Shape::Verbatim),
    ("properties.*.default", Shape::Verbatim),
    ("volumes.csi.readOnly", Shape::Plain),
    ("hostIPC|hostNetwork|hostPID|hostPort|stdin|stdinOnce|tty|readOnly|partition|lun", Shape::Omitted),
    ("*Probe.initialDelaySeconds|timeoutSeconds|periodSeconds|successThreshold|failureThreshold", Shape::Omitted),
    ("minReadySeconds|paused|unschedulable|globalDefault|clusterScope|matchingPrecedence", Shape::Omitted),
    ("nodePort|healthCheckNodePort|targetPort|publishNotReadyAddresses", Shape::Omitted),
    ("chapAuthDiscovery|chapAuthSession|sslEnabled", Shape::Omitted),
    ("port.number", Shape::Omitted),
    ("queuing.*", Shape::Omitted),
    ("ordinals.start", Shape::Omitted),
    ("additionalPrinterColumns.priority", Shape::Omitted),
    ("versions.served|storage|deprecated", Shape::Omitted),
    ("preserveUnknownFields|nullable|uniqueItems|exclusiveMinimum|exclusiveMaximum", Shape::Omitted),
    ("x-kubernetes-embedded-resource|x-kubernetes-int-or-string", Shape::Omitted),
    // Objects. An empty selector matches everything, and a missing one nothing.
    ("webhooks|matchConstraints|matchResources.namespaceSelector", Shape::Plain),
    ("labelSelector|namespaceSelector|nodeTopology", Shape::Marker),
    ("from|to.podSelector", Shape::Marker),
    ("PodDisruptionBudget.spec.selector", Shape::AtomicMarker),
    ("paramRef.selector", Shape::Marker),
    ("subresources.status", Shape::Marker),
    ("Deployment.spec.strategy", Shape::Union),
    // Lists that apply merges.
    ("spec.containers|initContainers|ephemeralContainers|variables", Shape::Keyed("name", Order::Counts)),
    ("*ontainers.env", Shape::Keyed("name", Order::OfReferences)),
    ("*ontainers.ports", Shape::Keyed("containerPort", Order::Free)),
    ("*ontainers.volumeMounts", Shape::Keyed("mountPath", Order::Free)),
    ("*ontainers.volumeDevices", Shape::Keyed("devicePath", Order::Free)),
    ("spec.volumes|resourceClaims", Shape::Unions),
    ("spec.imagePullSecrets|schedulingGates|drivers", Shape::Keyed("name", Order::Free)),
    ("spec.hostAliases", Shape::Keyed("ip", Order::Free)),
    ("spec.topologySpreadConstraints", Shape::Keyed("topologyKey", Order::Free)),
    ("Service.spec.ports", Shape::Keyed("port", Order::Free)),
    ("ServiceAccount.secrets", Shape::Keyed("name", Order::Free)),
    ("MutatingWebhookConfiguration.webhooks", Shape::Keyed("name", Order::Counts)),
    ("webhooks|matchConditions", Shape::Keyed("name", Order::Free)),
    ("metadata.ownerReferences", Shape::Keyed("uid", Order::Free)),
    ("metadata.finalizers", Shape::MergedSet),
    ("spec.podCIDRs", Shape::MergedSet),
    // Lists that are sets by their meaning, though the server keeps their order.
    ("Role|ClusterRole|webhooks.rules", Shape::Set),
    ("rules|*Rules.verbs|apiGroups|apiVersions|resources|resourceNames|nonResourceURLs|operations", Shape::Set),
    ("subjects|clusterRoleSelectors|tolerations|taints|accessModes|supplementalGroups", Shape::Set),
    ("matchExpressions|matchFields|nodeSelectorTerms|*DuringSchedulingIgnoredDuringExecution", Shape::Set),
    ("matchExpressions|matchFields.values", Shape::Set),
    ("capabilities.add|drop", Shape::Set),
    ("NetworkPolicy.spec.ingress|egress|policyTypes", Shape::Set),
    ("ingress|egress.from|to|ports", Shape::Set),
    ("ipBlock.except", Shape::Set),
    ("tls.hosts", Shape::Set),
    ("spec.metrics|scopes|externalIPs|loadBalancerSourceRanges|validationActions", Shape::Set),
    ("scaleUp|scaleDown.policies", Shape::Set),
    ("ServiceAccount.imagePullSecrets", Shape::Set),
    ("Endpoints.subsets", Shape::Set),
    ("subsets.addresses|notReadyAddresses|ports", Shape::Set),
    ("names.shortNames|categories", Shape::Set),
];

/// What holds by convention wherever a custom resource embeds these well-known fields.
const CUSTOM: &[(&str, Shape)] = &[
    ("resources.limits|requests.*", Shape::Quantity),
    ("emptyDir.sizeLimit", Shape::Quantity),
    ("nodeSelector", Shape::Plain),
    ("selector|*Selector|emptyDir|selfSigned", Shape::Marker),
    ("metadata.finalizers|ownerReferences", Shape::Set),
];

impl Shape {
    pub(super) fn is_marker(self) -> bool {
        matches!(self, Self::Marker | Self::AtomicMarker)
    }
}

impl<'a> Schema<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        let (Some(version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            return Self::Custom;
        };
        let group = version.split_once('/').map_or("", |(group, _)| group);
        if BUILT_IN_GROUPS.split('|').any(|known| known == group) { Self::BuiltIn { kind } } else { Self::Custom }
    }

    pub(super) fn is_built_in(self) -> bool {
        matches!(self, Self::BuiltIn { .. })
    }

    pub(super) fn shape(self, path: &FieldPath) -> Shape {
        let shape = match self {
            Self::BuiltIn { kind } => look_up(BUILT_IN, kind, path),
            Self::Custom => look_up(CUSTOM, "", path),
            Self::Literal => None,
        };
        shape.unwrap_or(Shape::Plain)
    }

    /// What the server fills in at `path` if the field is left out.
    pub(super) fn fill(self, path: &FieldPath) -> Option<Fill> {
        let Self::BuiltIn { kind } = self else { return None };
        look_up(DEFAULTS, kind, path)
    }
}

fn look_up<T: Copy>(rules: &[(&str, T)], kind: &str, path: &FieldPath) -> Option<T> {
    let (_, rule) = rules.iter().find(|(pattern, _)| pattern_matches(pattern, kind, path))?;
    Some(*rule)
}

fn pattern_matches(pattern: &str, kind: &str, path: &FieldPath) -> bool {
    let mut names = path.keys().rev().chain([kind]);
    pattern.rsplit('.').all(|segment| names.next().is_some_and(|name| segment_matches(segment, name)))
}

fn segment_matches(segment: &str, name: &str) -> bool {
    segment.split('|').any(|choice| match choice.strip_prefix('*') {
        Some(ending) => name.ends_with(ending),
        None => choice == name,
    })
}
