//! A scheduler's Deployment, its release and its ConfigMaps, as a view has them.

use std::collections::BTreeMap;

use super::configmap;
use super::deployment::Deployment;
use super::layers::{Layers, Text, Tier, Values};
use super::live::{self, Live};
use super::merged;
use super::queues::BUILT_IN;
use super::rest::Rest;
use super::version::{Version, VersionError};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Object, ObjectRef, Unread, View};

/// Where a scheduler without a `NAMESPACE` variable looks.
const FALLBACK_NAMESPACE: &str = "default";

/// How the release is known.
#[derive(Clone, PartialEq, Eq)]
pub enum VersionSource {
    /// From `--scheduler-version`.
    Given,
    /// From the tag of the image.
    Image,
    /// From what the running scheduler says of its build.
    Build,
    /// From the label of the Helm chart.
    Chart,
    /// It is not known, for this reason, and the current release is assumed.
    Assumed(String),
}

pub struct ConfigMaps {
    pub namespace: String,
    pub objects: BTreeMap<Tier, Object>,
    /// The namespace that the scheduler reads, if it is another and holds no ConfigMaps.
    pub read_instead: Option<String>,
}

/// A scheduler's objects and its answer, before the text is judged. Judging a large text takes long.
pub(super) struct Stored {
    pub object: Object,
    pub deployment: Option<Deployment>,
    pub version: Version,
    pub basis: VersionSource,
    pub config_maps: ConfigMaps,
    pub values: Values,
    pub live: Result<Live, Unread>,
}

/// The text that a scheduler is meant to run, beside what it says it runs.
pub struct IntendedConfig {
    pub text: Text,
    pub version: Version,
    pub live: Result<Live, Unread>,
}

impl Stored {
    pub(super) fn read(view: &View, subject: &ObjectRef, given: Option<Version>) -> Result<Self> {
        // Everything is asked for before anything is awaited, to share one round trip.
        let live = Live::ask(&Rest::new(view, &subject.namespace));
        let neighbours = Deployment::all_in(&view.tentative(), &subject.namespace);
        let nearby = ConfigMaps::read(view, &subject.namespace);
        let object = view.existing(subject)?;

        let deployment = Deployment::of(&object);
        let (version, basis) = match given {
            Some(version) => (version, VersionSource::Given),
            None => release(view, subject, deployment.as_ref(), neighbours)?,
        };
        let config_maps = ConfigMaps::of_deployment(view, deployment.as_ref(), nearby)?;
        if config_maps.objects.len() < Tier::ALL.len() && view.has_gaps() {
            return Err(Error::input("part of the input is malformed, and may be one of the scheduler's ConfigMaps"));
        }
        let values = config_maps.values()?;
        Ok(Self { object, deployment, version, basis, config_maps, values, live })
    }
}

impl IntendedConfig {
    /// Takes the strongest text that can be recovered, even if the scheduler drops it.
    pub fn read(view: &View, subject: &ObjectRef, given: Option<Version>) -> Result<Self> {
        let Stored { values, version, live, .. } = Stored::read(view, subject, given)?;
        if live == Err(Unread::Pending) {
            return Err(Unread::Pending.into());
        }
        let layers = Layers::of(&merged::key(&values, version), &values, version);
        let text = layers.0.iter().rev().find_map(|layer| layer.held.clone().ok()).filter(|text| !text.is_empty());
        Ok(Self { text: text.unwrap_or_else(|| Text::new(BUILT_IN.into())), version, live })
    }
}

impl ConfigMaps {
    pub(super) fn read(view: &View, namespace: &str) -> Result<Self, Unread> {
        // Both are asked for before either failure is returned, so that the requests go out together.
        let reads = Tier::ALL.map(|tier| (tier, view.get(&Kind::CONFIG_MAP.named(namespace, tier.name())).known()));
        let mut objects = BTreeMap::new();
        for (tier, read) in reads {
            if let Some(object) = read? {
                objects.insert(tier, object);
            }
        }
        Ok(Self { namespace: namespace.to_owned(), objects, read_instead: None })
    }

    /// The ConfigMaps that the Deployment reads. If it finds none, those `nearby` in its own namespace were presumably
    /// meant for it, and are returned instead.
    fn of_deployment(
        view: &View,
        deployment: Option<&Deployment>,
        nearby: Result<Self, Unread>,
    ) -> Result<Self, Unread> {
        let Some(deployment) = deployment else { return nearby };
        let namespace = deployment.config_namespace.as_deref().unwrap_or(FALLBACK_NAMESPACE);
        if namespace == deployment.object.namespace() {
            return nearby;
        }
        let read = Self::read(view, namespace);
        let finds_none = match &read {
            Ok(read) => read.objects.is_empty(),
            Err(_) => deployment.config_namespace.is_none(),
        };
        match nearby {
            Ok(nearby) if finds_none && !nearby.objects.is_empty() => {
                Ok(Self { read_instead: Some(namespace.to_owned()), ..nearby })
            }
            _ => read,
        }
    }

    pub(super) fn values(&self) -> Result<Values> {
        let mut values = Values::new();
        for (tier, object) in &self.objects {
            values.extend(configmap::values(*tier, object)?);
        }
        Ok(values)
    }

    pub fn last_written(&self) -> Option<Timestamp> {
        self.objects.values().flat_map(|object| &object.meta().writers).filter_map(|writer| writer.time).max()
    }
}

/// The scheduler's release, and how it is known. `neighbours` are all the schedulers in its namespace.
fn release(
    view: &View,
    subject: &ObjectRef,
    deployment: Option<&Deployment>,
    neighbours: Result<Vec<Deployment>, Unread>,
) -> Result<(Version, VersionSource)> {
    let assumed = |why: String| Ok((Version::CURRENT, VersionSource::Assumed(why)));
    let ask_scheduler = || live::build_version(&Rest::new(view, &subject.namespace));
    let Some(deployment) = deployment else {
        if let Some(version) = ask_scheduler() {
            return Ok((version, VersionSource::Build));
        }
        return match neighbours {
            Ok(_) => assumed(format!("no scheduler Deployment is in {}", subject.namespace)),
            Err(unread) => assumed(unread.to_string()),
        };
    };
    if neighbours.iter().flatten().any(|other| other.image_version != deployment.image_version) {
        return assumed(format!("schedulers of different releases share {}", subject.namespace));
    }
    match &deployment.image_version {
        Ok(version) => Ok((*version, VersionSource::Image)),
        Err(too_old @ VersionError::TooOld) => Err(Error::input(too_old.to_string())),
        Err(VersionError::Malformed) => {
            if let Some(version) = ask_scheduler() {
                Ok((version, VersionSource::Build))
            } else if let Some(version) = deployment.chart_version() {
                Ok((version, VersionSource::Chart))
            } else {
                assumed("the image tag names no release".to_owned())
            }
        }
    }
}
