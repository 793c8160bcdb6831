//! The names and owners of objects, as cheaply as the server gives them: from its cache, so they may be a moment old.

use kube::core::{ObjectList, ObjectMeta, PartialObjectMeta};

use super::request::{ApiRequest, list_path};
use super::{Cluster, Failure};
use crate::snapshot::{Listing, Ownership};

pub(super) const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

impl Cluster {
    pub async fn names(&self, listing: Listing) -> Result<Vec<String>, Failure> {
        Ok(self.metadata(&listing).await?.filter_map(|meta| meta.name).collect())
    }

    pub(super) async fn owners(&self, listing: &Listing) -> Result<Vec<Ownership>, Failure> {
        let mut ownerships = Vec::new();
        for metadata in self.metadata(listing).await? {
            let name = metadata.name.unwrap_or_default();
            for owner in metadata.owner_references.unwrap_or_default() {
                ownerships.push(Ownership { owner_kind: owner.kind, owner: owner.name, dependent: name.clone() });
            }
        }
        Ok(ownerships)
    }

    async fn metadata(&self, listing: &Listing) -> Result<impl Iterator<Item = ObjectMeta>, Failure> {
        let path = list_path(listing, &[("resourceVersion", "0")]);
        let list: ObjectList<PartialObjectMeta> =
            self.call_for(&ApiRequest { accept: METADATA_ONLY, ..ApiRequest::get(path) }).await?;
        Ok(list.items.into_iter().map(|item| item.metadata))
    }
}
