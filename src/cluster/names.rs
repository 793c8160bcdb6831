//! The names of objects, as cheaply as the server gives them.

use kube::core::{ObjectList, PartialObjectMeta};

use super::{Cluster, Request, collection_path};
use crate::snapshot::Kind;

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

impl Cluster {
    /// From the server's cache, so they may be a moment old. `None` if they cannot be read.
    pub async fn names(&self, kind: &Kind, namespace: Option<&str>) -> Option<Vec<String>> {
        let path = format!("{}?resourceVersion=0", collection_path(kind, namespace));
        let body = self.call(&Request { accept: METADATA_ONLY, ..Request::get(path) }).await.ok()?;
        let list: ObjectList<PartialObjectMeta> = serde_json::from_str(&body).ok()?;
        Some(list.items.into_iter().filter_map(|item| item.metadata.name).collect())
    }
}
