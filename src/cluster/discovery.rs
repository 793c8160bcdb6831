//! Which resource types a server has, and which of them a word or a manifest means.

use futures::future::try_join;
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Cluster, Failure, Request};
use crate::base::error::{Error, Result};
use crate::snapshot::Kind;

/// Servers before 1.30 may not know the first form, and then answer in the second.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const MAX_CONCURRENT_REQUESTS: usize = 8;

/// Every version of every resource type, in the server's order of preference.
pub struct Catalog(Vec<Served>);

#[derive(Clone)]
struct Served {
    kind: Kind,
    /// The singular and the short names.
    aliases: Vec<String>,
}

/// The answer from `/api` or `/apis`: `items` if it is aggregated, else `versions` or `groups`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Root {
    items: Vec<Group>,
    versions: Vec<String>,
    groups: Vec<APIGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: kube::core::ObjectMeta,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    #[serde(rename = "resource")]
    plural: String,
    response_kind: ResponseKind,
    scope: String,
    #[serde(rename = "singularResource")]
    singular: String,
    short_names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

impl Cluster {
    pub async fn discover(&self) -> Result<Catalog> {
        let (core, named) = Box::pin(try_join(self.served_under("/api"), self.served_under("/apis"))).await?;
        Ok(Catalog([core, named].concat()))
    }

    async fn served_under(&self, path: &str) -> Result<Vec<Served>, Failure> {
        let Root { items, versions, groups } = self.describe(path.to_owned()).await?;
        let mut served: Vec<_> = items.into_iter().flat_map(Group::into_served).collect();
        let versions =
            versions.into_iter().chain(groups.into_iter().flat_map(|group| group.versions).map(|v| v.group_version));
        let requests = versions.map(|version| self.describe::<APIResourceList>(format!("{path}/{version}")));
        let mut answers = stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS);
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(list) => served.extend(listed(list)),
                // One broken extension server must not hide the other groups.
                Err(failure) => self.warn(&format!("some resource types are unknown: {failure}")),
            }
        }
        Ok(served)
    }

    async fn describe<T: DeserializeOwned>(&self, path: String) -> Result<T, Failure> {
        self.call_for(&Request { accept: AGGREGATED, ..Request::get(path) }).await
    }
}

impl Catalog {
    /// The type that `word` names as kubectl reads it, where a full name outranks a short one.
    pub fn spelled(&self, word: &str) -> Result<&Kind> {
        let (name, qualifier) = word.split_at(word.find('.').unwrap_or(word.len()));
        let is_alias = |served: &&Served| {
            served.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name))
                && served.kind.is_spelled(&format!("{}{qualifier}", served.kind.plural))
        };
        (self.0.iter().find(|served| served.kind.is_spelled(word)))
            .or_else(|| self.0.iter().find(is_alias))
            .map(|served| &served.kind)
            .ok_or_else(|| {
                Error::usage(format!("the server has no resource type {word:?}")).hint("see kubectl api-resources")
            })
    }

    /// The type that a manifest declares, in that version.
    pub fn declared(&self, kind: &Kind) -> Option<&Kind> {
        self.0.iter().map(|served| &served.kind).find(|served| *served == kind && served.version == kind.version)
    }
}

impl Served {
    fn new(api_version: &str, name: &str, plural: String, is_namespaced: bool, aliases: Vec<String>) -> Self {
        let kind =
            Kind { plural: plural.into(), is_cluster_scoped: !is_namespaced, ..Kind::declared(api_version, name) };
        Self { kind, aliases }
    }
}

impl Group {
    fn into_served(self) -> Vec<Served> {
        let group = self.metadata.name.unwrap_or_default();
        let mut served = Vec::new();
        for Version { version, resources } in self.versions {
            served.extend(resources.into_iter().map(|resource| {
                let Resource { plural, response_kind, scope, singular, mut short_names } = resource;
                short_names.push(singular);
                Served::new(
                    &format!("{group}/{version}"),
                    &response_kind.kind,
                    plural,
                    scope == "Namespaced",
                    short_names,
                )
            }));
        }
        served
    }
}

fn listed(APIResourceList { group_version, resources }: APIResourceList) -> impl Iterator<Item = Served> {
    resources.into_iter().filter(|resource| !resource.name.contains('/')).map(move |resource| {
        let aliases = resource.short_names.into_iter().flatten().chain([resource.singular_name]).collect();
        Served::new(&group_version, &resource.kind, resource.name, resource.namespaced, aliases)
    })
}
