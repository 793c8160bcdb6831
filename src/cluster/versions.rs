//! Which objects there are, and at which versions. Comparing that with the server's shows whether a watch has missed a change.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::names::METADATA_ONLY;
use super::{Cluster, Failure};
use crate::base::digest::digest;
use crate::snapshot::{Listing, Object};

/// Digests of each object's name and version, which take far less room than the texts.
#[derive(Default, PartialEq, Eq)]
pub struct Versions(BTreeMap<u64, u64>);

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(default)]
    namespace: String,
    name: String,
    resource_version: Option<String>,
}

impl Versions {
    pub fn of(objects: &[Object]) -> Self {
        Self(objects.iter().map(entry_of).collect())
    }

    pub fn put(&mut self, object: &Object) {
        self.0.extend([entry_of(object)]);
    }

    pub fn remove(&mut self, object: &Object) {
        self.0.remove(&entry_of(object).0);
    }
}

impl Cluster {
    /// What the server has now, and the version from which to watch it.
    pub(super) async fn versions(&self, listing: &Listing) -> Result<(Versions, String), Failure> {
        let read = |text: &str| {
            let Item { metadata } = serde_json::from_str(text).map_err(|error| error.to_string())?;
            Ok(entry(&metadata.namespace, &metadata.name, metadata.resource_version.as_deref()))
        };
        let (entries, version) = self.list_as(listing, METADATA_ONLY, read).await?;
        Ok((Versions(entries.into_iter().collect()), version))
    }
}

fn entry_of(object: &Object) -> (u64, u64) {
    entry(object.namespace(), object.name(), object.meta().resource_version.as_deref())
}

fn entry(namespace: &str, name: &str, version: Option<&str>) -> (u64, u64) {
    (digest((namespace, name)), digest(version))
}
