//! Reads as data: what a judgement can ask for, and what comes back.

use super::kind::{Kind, ObjectRef};
use super::object::Object;

/// One read that a judgement can ask for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Get(ObjectRef),
    List(Listing),
    /// The owners of a listing's objects. Only metadata is asked for, so the server need not send the specs.
    Owners(Listing),
    /// Part of a container's log.
    Log {
        pod: ObjectRef,
        container: String,
        part: LogPart,
    },
    /// A GET of this path from a service.
    Service {
        service: ObjectRef,
        path: String,
    },
    /// A GET of this path from a JobManager. The service's name is as the proxy takes it, with scheme and port.
    Flink {
        service: ObjectRef,
        path: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogPart {
    End,
    /// The end of what the container logged before its last restart.
    PreviousEnd,
    /// As far back as the node still has it.
    Beginning,
}

impl LogPart {
    /// The query that asks for it. The server counts `limitBytes` from the first line, so a low limit would cut off the
    /// end.
    pub fn query(self) -> &'static str {
        match self {
            Self::End => "previous=false&tailLines=300&limitBytes=67108864",
            Self::PreviousEnd => "previous=true&tailLines=300&limitBytes=67108864",
            Self::Beginning => "previous=false&limitBytes=1048576",
        }
    }
}

/// Marks the place where the rest of a very long line of an answer was left out.
pub const CUT: &str = "[cut]";

/// What a successful read brought.
#[derive(Debug, Clone)]
pub enum Answer {
    Objects(Vec<Object>),
    Owners(Vec<Ownership>),
    Text(String),
}

/// One owner reference: the object named `dependent` is owned by the one named `owner`.
#[derive(Debug, Clone)]
pub struct Ownership {
    pub owner_kind: String,
    pub owner: String,
    pub dependent: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub kind: Kind,
    /// `None` means every namespace.
    pub namespace: Option<String>,
    pub labels: String,
    /// A field selector of the form `path=value,path=value`.
    pub fields: String,
}

impl Listing {
    pub fn new(kind: &Kind, namespace: Option<&str>) -> Self {
        let namespace = if kind.is_cluster_scoped { None } else { namespace.map(str::to_owned) };
        Self { kind: kind.clone(), namespace, labels: String::new(), fields: String::new() }
    }

    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }
}

impl Need {
    pub fn kind(&self) -> &Kind {
        match self {
            Self::Get(object) | Self::Log { pod: object, .. } => &object.kind,
            Self::Service { service, .. } | Self::Flink { service, .. } => &service.kind,
            Self::List(listing) | Self::Owners(listing) => &listing.kind,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Get(object)
            | Self::Log { pod: object, .. }
            | Self::Service { service: object, .. }
            | Self::Flink { service: object, .. } => Some(&*object.namespace).filter(|name| !name.is_empty()),
            Self::List(listing) | Self::Owners(listing) => listing.namespace.as_deref(),
        }
    }

    /// Whether it is answered by a program behind the API server, and not from the stored objects.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Log { .. } | Self::Service { .. } | Self::Flink { .. })
    }

    /// The JobManager's Service, if this is answered out of Flink's cache of metrics.
    pub fn metrics_of(&self) -> Option<&ObjectRef> {
        match self {
            Self::Flink { service, path } if path.contains("/metrics") || path.ends_with("/backpressure") => {
                Some(service)
            }
            _ => None,
        }
    }

    /// The right that this read takes, such as `list pods in namespace payments`.
    pub fn right(&self) -> String {
        let resource = self.kind().resource();
        let what = match self {
            Self::Get(_) => format!("get {resource}"),
            Self::List(_) | Self::Owners(_) => format!("list {resource}"),
            Self::Log { .. } => format!("get {resource}/log"),
            Self::Service { .. } | Self::Flink { .. } => format!("get {resource}/proxy"),
        };
        match self.namespace() {
            Some(namespace) => format!("{what} in namespace {namespace}"),
            None => format!("{what} cluster-wide"),
        }
    }
}
