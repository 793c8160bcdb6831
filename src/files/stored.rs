//! How both stored formats name an object.

use serde::{Deserialize, Serialize};

use crate::snapshot::{Kind, ObjectRef};

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredKind {
    group: String,
    version: String,
    name: String,
    plural: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredRef {
    kind: StoredKind,
    namespace: String,
    name: String,
}

impl From<&Kind> for StoredKind {
    fn from(kind: &Kind) -> Self {
        Self {
            group: kind.group.to_string(),
            version: kind.version.to_string(),
            name: kind.name.to_string(),
            plural: kind.plural.to_string(),
        }
    }
}

impl From<StoredKind> for Kind {
    fn from(StoredKind { group, version, name, plural }: StoredKind) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            name: name.into(),
            plural: plural.into(),
            short: None,
            is_cluster_scoped: false,
        }
    }
}

impl From<&ObjectRef> for StoredRef {
    fn from(id: &ObjectRef) -> Self {
        Self { kind: (&id.kind).into(), namespace: id.namespace.clone(), name: id.name.clone() }
    }
}

impl From<StoredRef> for ObjectRef {
    fn from(StoredRef { kind, namespace, name }: StoredRef) -> Self {
        Self { kind: kind.into(), namespace, name }
    }
}
