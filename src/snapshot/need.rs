//! Reads as data, and the three ways one can end.

use serde::{Deserialize, Serialize};

use super::{Kind, ObjectRef};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Need {
    Get(ObjectRef),
    List(Listing),
    /// Who owns the objects of a listing, as one [`ownership`] a line. It spares the server their specs.
    Owners(Listing),
    /// The text behind a subresource, such as a pod's `log?previous=true` or a service's `proxy/ws/v1/config`.
    Text(ObjectRef, String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
        let namespace = namespace.filter(|_| !kind.is_cluster_scoped).map(str::to_owned);
        Self { kind: kind.clone(), namespace, labels: String::new(), fields: String::new() }
    }

    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self { labels: selector.into(), ..self }
    }
}

impl Need {
    pub fn kind(&self) -> &Kind {
        match self {
            Self::Get(object) | Self::Text(object, _) => &object.kind,
            Self::List(listing) | Self::Owners(listing) => &listing.kind,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Get(object) | Self::Text(object, _) => Some(&*object.namespace).filter(|name| !name.is_empty()),
            Self::List(listing) | Self::Owners(listing) => listing.namespace.as_deref(),
        }
    }

    /// The right that this read takes, such as `list pods in namespace payments`.
    pub fn right(&self) -> String {
        let resource = self.kind().resource();
        let what = match self {
            Self::Get(_) => format!("get {resource}"),
            Self::List(_) | Self::Owners(_) => format!("list {resource}"),
            Self::Text(_, path) => format!("get {resource}/{}", path.split(['/', '?']).next().unwrap_or(path)),
        };
        self.namespace().map_or_else(|| format!("{what} cluster-wide"), |name| format!("{what} in namespace {name}"))
    }
}

/// A line of the answer to [`Need::Owners`].
pub fn ownership(owner_kind: &str, owner: &str, dependent: &str) -> String {
    format!("{owner_kind}/{owner}/{dependent}")
}

/// What a read found. `Ok(None)` is absent, which is knowledge; `Err` is not.
pub type Read<T> = Result<Option<T>, Unread>;

/// Why something is not known. The text says what would settle it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unread {
    /// Asked for in this round; the judgement is made again once it is in.
    #[error("not fetched yet")]
    Pending,
    #[error("the files hold no {0}")]
    NotInFiles(String),
    #[error("the server has no resource type {0}: its CRD is not installed")]
    NotInstalled(String),
    #[error("forbidden: you lack the right to {0}")]
    Forbidden(String),
    #[error("{0}")]
    Failed(String),
}
