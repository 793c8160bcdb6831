//! Which resource types a server has, and which of them a word or a manifest means.

use futures::future::try_join;
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::core::discovery::v2::APIGroupDiscovery;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::request::ApiRequest;
use super::{Cluster, Failure};
use crate::base::error::{Error, Result};
use crate::snapshot::Kind;

/// Servers before 1.30 may not know the first form, and then answer in the second.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const MAX_CONCURRENT_REQUESTS: usize = 8;

/// Every version of every resource type, in the server's order of preference.
pub struct Catalog(Vec<ServedType>);

#[derive(Clone)]
struct ServedType {
    kind: Kind,
    /// The singular and the short names.
    aliases: Vec<String>,
}

/// The answer from `/api` or `/apis`. A server with aggregated discovery fills `items`, and an older one the other fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DiscoveryRoot {
    items: Vec<APIGroupDiscovery>,
    versions: Vec<String>,
    groups: Vec<APIGroup>,
}

impl Cluster {
    pub async fn discover(&self) -> Result<Catalog> {
        let (core, named) = Box::pin(try_join(self.served_under("/api"), self.served_under("/apis"))).await?;
        Ok(Catalog([core, named].concat()))
    }

    async fn served_under(&self, path: &str) -> Result<Vec<ServedType>, Failure> {
        let DiscoveryRoot { items, mut versions, groups } = self.describe(path.to_owned()).await?;
        let mut served: Vec<_> = items.into_iter().flat_map(types_of_group).collect();
        for group in groups {
            versions.extend(group.versions.into_iter().map(|version| version.group_version));
        }
        let requests = versions.iter().map(|version| self.describe::<APIResourceList>(format!("{path}/{version}")));
        let mut answers = stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS);
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(list) => served.extend(types_of_list(list)),
                // One broken extension server must not hide the other groups.
                Err(failure) => self.warn(&format!("some resource types are unknown: {failure}")),
            }
        }
        Ok(served)
    }

    async fn describe<T: DeserializeOwned>(&self, path: String) -> Result<T, Failure> {
        self.call_for(&ApiRequest { accept: AGGREGATED, ..ApiRequest::get(path) }).await
    }
}

impl Catalog {
    /// The type that `word` names as kubectl reads it, where a full name outranks a short one.
    pub fn spelled(&self, word: &str) -> Result<&Kind> {
        let (name, qualifier) = word.split_at(word.find('.').unwrap_or(word.len()));
        let is_alias = |served: &&ServedType| {
            served.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name))
                && served.kind.is_spelled(&format!("{}{qualifier}", served.kind.plural))
        };
        let by_full_name = self.0.iter().find(|served| served.kind.is_spelled(word));
        match by_full_name.or_else(|| self.0.iter().find(is_alias)) {
            Some(served) => Ok(&served.kind),
            None => {
                Err(Error::usage(format!("the server has no resource type {word:?}")).hint("see kubectl api-resources"))
            }
        }
    }

    /// The type that a manifest declares, in that version.
    pub fn declared(&self, kind: &Kind) -> Option<&Kind> {
        self.0.iter().map(|served| &served.kind).find(|served| *served == kind && served.version == kind.version)
    }
}

impl ServedType {
    fn new(api_version: &str, name: &str, plural: String, is_namespaced: bool, aliases: Vec<String>) -> Self {
        let kind =
            Kind { plural: plural.into(), is_cluster_scoped: !is_namespaced, ..Kind::declared(api_version, name) };
        Self { kind, aliases }
    }
}

fn types_of_group(group: APIGroupDiscovery) -> Vec<ServedType> {
    let group_name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
    let mut served = Vec::new();
    for version in group.versions {
        let api_version = format!("{group_name}/{}", version.version.unwrap_or_default());
        for resource in version.resources {
            let kind_name = resource.response_kind.and_then(|kind| kind.kind).unwrap_or_default();
            let plural = resource.resource.unwrap_or_default();
            let is_namespaced = resource.scope.as_deref() == Some("Namespaced");
            let mut aliases = resource.short_names;
            aliases.extend(resource.singular_resource);
            served.push(ServedType::new(&api_version, &kind_name, plural, is_namespaced, aliases));
        }
    }
    served
}

fn types_of_list(APIResourceList { group_version, resources }: APIResourceList) -> impl Iterator<Item = ServedType> {
    resources.into_iter().filter(|resource| !resource.name.contains('/')).map(move |resource| {
        let aliases = resource.short_names.into_iter().flatten().chain([resource.singular_name]).collect();
        ServedType::new(&group_version, &resource.kind, resource.name, resource.namespaced, aliases)
    })
}
