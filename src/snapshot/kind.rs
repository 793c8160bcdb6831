//! Resource types, and references to objects of them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use kube::core::{ApiResource, GroupVersionKind};

/// A resource type. Two kinds are equal when group and name agree, whatever the API version.
#[derive(Debug, Clone)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    pub short: Option<&'static str>,
    /// It is true only for a kind that the server's discovery has described.
    pub is_cluster_scoped: bool,
}

impl Kind {
    pub const CONFIG_MAP: Self = Self::new("", "v1", "ConfigMap", "configmaps").or("cm");
    pub const DEPLOYMENT: Self = Self::new("apps", "v1", "Deployment", "deployments").or("deploy");
    pub const EVENT: Self = Self::new("", "v1", "Event", "events");
    pub const INGRESS: Self = Self::new("networking.k8s.io", "v1", "Ingress", "ingresses").or("ing");
    pub const JOB: Self = Self::new("batch", "v1", "Job", "jobs");
    pub const LEASE: Self = Self::new("coordination.k8s.io", "v1", "Lease", "leases");
    pub const NAMESPACE: Self = Self::new("", "v1", "Namespace", "namespaces").or("ns");
    pub const SERVICE: Self = Self::new("", "v1", "Service", "services");
    pub const POD: Self = Self::new("", "v1", "Pod", "pods").or("po");

    pub const fn new(group: &'static str, version: &'static str, name: &'static str, plural: &'static str) -> Self {
        use Cow::Borrowed;
        Self {
            group: Borrowed(group),
            version: Borrowed(version),
            name: Borrowed(name),
            plural: Borrowed(plural),
            short: None,
            is_cluster_scoped: false,
        }
    }

    /// Adds the short name that kubectl also accepts.
    pub const fn or(mut self, short: &'static str) -> Self {
        self.short = Some(short);
        self
    }

    /// The kind that a manifest declares. Its plural is a guess, which is good enough for messages but not for
    /// requests.
    pub fn declared(api_version: &str, name: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let ApiResource { group, version, kind, plural, .. } =
            ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, name));
        Self {
            group: group.into(),
            version: version.into(),
            name: kind.into(),
            plural: plural.into(),
            ..Self::new("", "", "", "")
        }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The name that RBAC and kubectl's errors use, such as `deployments.apps`.
    pub fn resource(&self) -> String {
        self.qualified(&self.plural)
    }

    /// The shortest spelling that kubectl accepts.
    pub fn spelling(&self) -> String {
        if let Some(short) = self.short {
            return short.to_owned();
        }
        let name = self.name.to_lowercase();
        // A built-in kind of `apps` needs no group, and a name such as FlinkDeployment says its group already.
        let is_distinct =
            self.group.split('.').next().is_some_and(|vendor| vendor == "apps" || name.starts_with(vendor));
        if is_distinct { name } else { self.qualified(&name) }
    }

    /// Whether `word` names this kind as kubectl reads it: a name, then optionally `.VERSION` and `.GROUP`.
    pub fn is_spelled(&self, word: &str) -> bool {
        let (name, qualifier) = word.split_once('.').unwrap_or((word, ""));
        let group = match qualifier.strip_prefix(&*self.version) {
            Some(after_version) => after_version.trim_start_matches('.'),
            None => qualifier,
        };
        let is_name = |known: &str| known.eq_ignore_ascii_case(name);
        let is_known_name = is_name(&self.name) || is_name(&self.plural) || self.short.is_some_and(is_name);
        is_known_name && self.group.starts_with(group)
    }

    pub fn named(&self, namespace: &str, name: &str) -> ObjectRef {
        let namespace = if self.is_cluster_scoped { "" } else { namespace };
        ObjectRef { kind: self.clone(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    fn qualified(&self, name: &str) -> String {
        if self.group.is_empty() { name.to_owned() } else { format!("{name}.{}", self.group) }
    }
}

impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.name, &self.group).cmp(&(&other.name, &other.group))
    }
}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Kind {}

/// Where an object lives. The namespace is empty for a cluster-scoped one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    /// `kind.group/name`, as `kubectl -o name` prints it.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.kind.qualified(&self.kind.name.to_lowercase()), self.name)
    }

    /// `namespace/name`.
    pub fn place(&self) -> String {
        if self.namespace.is_empty() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

/// `kind/name`.
impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.name.to_lowercase(), self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_spelled_as_in_kubectl() {
        for word in ["Deployment", "deployment", "deployments", "deploy", "deploy.apps", "deployments.v1.apps"] {
            assert!(Kind::DEPLOYMENT.is_spelled(word), "{word}");
        }
        for word in ["dep", "deploy.batch", "deployments.v2.apps", ""] {
            assert!(!Kind::DEPLOYMENT.is_spelled(word), "{word}");
        }
    }
}
