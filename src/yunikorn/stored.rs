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
pub enum Basis {
    Given,
    Image,
    Build,
    Chart,
    /// It is not, for this reason.
    Assumed(String),
}

pub struct ConfigMaps {
    pub namespace: String,
    pub objects: BTreeMap<Tier, Object>,
    /// The namespace that the scheduler reads, if it is another and holds no ConfigMaps.
    pub read_instead: Option<String>,
}

/// A scheduler's objects and its answer, with no text judged yet. That takes long for a large one.
pub(super) struct Stored {
    pub object: Object,
    pub deployment: Option<Deployment>,
    pub version: Version,
    pub basis: Basis,
    pub config_maps: ConfigMaps,
    pub values: Values,
    pub live: Result<Live, Unread>,
}

/// The text that a scheduler is meant to run, beside what it says it runs.
pub struct Intended {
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
            Some(version) => (version, Basis::Given),
            None => release(view, subject, deployment.as_ref(), neighbours)?,
        };
        let config_maps = ConfigMaps::of(view, deployment.as_ref(), nearby)?;
        if config_maps.objects.len() < Tier::ALL.len() && view.has_gaps() {
            return Err(Error::input("part of the input is malformed, and may be one of the scheduler's ConfigMaps"));
        }
        let values = config_maps.values()?;
        Ok(Self { object, deployment, version, basis, config_maps, values, live })
    }
}

impl Intended {
    /// A value that the scheduler drops is still the one that is meant.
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
        let reads = Tier::ALL.map(|tier| {
            view.get(&Kind::CONFIG_MAP.named(namespace, tier.name())).known().map(|found| Some((tier, found?)))
        });
        let objects = reads.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        Ok(Self { namespace: namespace.to_owned(), objects, read_instead: None })
    }

    /// Those that the Deployment reads; if it finds none, those `nearby` that were presumably meant for it.
    fn of(view: &View, deployment: Option<&Deployment>, nearby: Result<Self, Unread>) -> Result<Self, Unread> {
        let Some(deployment) = deployment else { return nearby };
        let namespace = deployment.config_namespace.as_deref().unwrap_or(FALLBACK_NAMESPACE);
        if namespace == deployment.object.namespace() {
            return nearby;
        }
        let read = Self::read(view, namespace);
        let finds_none = read.as_ref().map_or(deployment.config_namespace.is_none(), |read| read.objects.is_empty());
        match nearby {
            Ok(nearby) if finds_none && !nearby.objects.is_empty() => {
                Ok(Self { read_instead: Some(namespace.to_owned()), ..nearby })
            }
            _ => read,
        }
    }

    pub(super) fn values(&self) -> Result<Values> {
        let each: Result<Vec<_>, _> =
            self.objects.iter().map(|(tier, object)| configmap::values(*tier, object)).collect();
        Ok(each?.into_iter().flatten().collect())
    }

    pub fn last_written(&self) -> Option<Timestamp> {
        self.objects.values().flat_map(|object| &object.meta().writers).filter_map(|writer| writer.time).max()
    }
}

fn release(
    view: &View,
    subject: &ObjectRef,
    deployment: Option<&Deployment>,
    neighbours: Result<Vec<Deployment>, Unread>,
) -> Result<(Version, Basis)> {
    let assumed = |why: String| Ok((Version::CURRENT, Basis::Assumed(why)));
    let built = || live::build_version(&Rest::new(view, &subject.namespace)).map(|version| (version, Basis::Build));
    let Some(deployment) = deployment else {
        let why = neighbours.map_or_else(
            |unread| unread.to_string(),
            |_| format!("no scheduler Deployment is in {}", subject.namespace),
        );
        return built().map_or_else(|| assumed(why), Ok);
    };
    if neighbours.iter().flatten().any(|other| other.image_version != deployment.image_version) {
        return assumed(format!("schedulers of different releases share {}", subject.namespace));
    }
    match &deployment.image_version {
        Ok(version) => Ok((*version, Basis::Image)),
        Err(too_old @ VersionError::TooOld) => Err(Error::input(too_old.to_string())),
        Err(VersionError::Malformed) => built()
            .or_else(|| Some((deployment.chart_version()?, Basis::Chart)))
            .map_or_else(|| assumed("the image tag names no release".to_owned()), Ok),
    }
}
