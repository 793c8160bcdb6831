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
        let [group, version, name, plural] =
            [&kind.group, &kind.version, &kind.name, &kind.plural].map(ToString::to_string);
        Self { group, version, name, plural }
    }
}

impl From<StoredKind> for Kind {
    fn from(StoredKind { group, version, name, plural }: StoredKind) -> Self {
        let [group, version, name, plural] = [group, version, name, plural].map(Into::into);
        Self { group, version, name, plural, short: None, is_cluster_scoped: false }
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
