//! One scheduler as a view shows it: its Deployment, its release, its ConfigMaps and what it says it runs.

use std::collections::BTreeMap;

use super::deployment::{self, Deployment};
use super::layers::{Tier, Values};
use super::live::{self, Live};
use super::merged::Merged;
use super::queues::{self, DEFAULT_PARTITION};
use super::rest::{Queue, Rest};
use super::version::{Version, VersionError};
use super::{configmap, outage};
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::finding::Finding;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Object, ObjectRef, Unread, View};

/// Where a scheduler without a `NAMESPACE` variable looks.
const FALLBACK_NAMESPACE: &str = "default";

pub struct Scheduler {
    pub subject: Object,
    pub deployment: Option<Deployment>,
    pub basis: Basis,
    pub config_maps: ConfigMaps,
    pub merged: Merged,
    pub live: Result<Live, Unread>,
    /// Why it schedules nothing.
    pub outage: Option<Finding>,
    /// The queues that it still has of an earlier config, if it has fallen back on the built-in one.
    pub draining: Vec<String>,
    /// The partitions that it runs before it sees any supposed change; a guess unless it answers.
    pub running_partitions: Vec<String>,
    /// Whether the ConfigMaps are only supposed, so that the scheduler cannot have seen them.
    pub is_supposed: bool,
    pub now: Timestamp,
}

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

impl Scheduler {
    pub fn read(view: &View, subject: &ObjectRef, given: Option<Version>) -> Result<Self> {
        // Everything is asked for before anything is awaited, to share one round trip.
        let rest = Rest::new(view, &subject.namespace);
        let live = Live::ask(&rest);
        let neighbours = Deployment::all_in(&view.tentative(), &subject.namespace);
        let nearby = ConfigMaps::read(view, &subject.namespace);
        let object = view.existing(subject)?;
        if live == Err(Unread::Pending) {
            return Err(Unread::Pending.into());
        }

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

        let actual =
            view.actual().and_then(|actual| ConfigMaps::read(&actual, &config_maps.namespace).ok()?.values().ok());
        let before = actual
            .filter(|actual| *actual != values)
            .map(|actual| Merged::new(actual, version).map(|merged| presumed_partitions(&merged)));
        let outage = live.as_ref().err().and_then(|why| outage::find(view, &rest, subject, deployment.as_ref(), why));
        if let (Err(why), None) = (&live, &outage) {
            view.leave_unchecked(format!("whether the scheduler in {} has loaded its config", subject.namespace), why);
        }
        if let Basis::Assumed(why) = &basis {
            let why =
                format!("{why}, so the ConfigMaps were judged for current releases; --scheduler-version names another");
            view.leave_unchecked(format!("the release of the scheduler in {}", subject.namespace), why);
        }
        let is_supposed = before.is_some();
        let merged = Merged::new(values, version)
            .map_err(|limit| Error::input(format!("the queue config was not judged: {limit}")))?;
        let running_partitions = match &live {
            Ok(live) => live.partitions.clone(),
            Err(_) => before.and_then(Result::ok).unwrap_or_else(|| presumed_partitions(&merged)),
        };
        let has_fallen_back = merged.source().is_none() && merged.layers.intended().is_some() && live.is_ok();
        let queues = if has_fallen_back && !is_supposed { rest.queues().unwrap_or_default() } else { Vec::new() };
        Ok(Self {
            outage,
            draining: queues.into_iter().filter(Queue::is_draining).map(|queue| queue.name).collect(),
            subject: object,
            deployment,
            basis,
            config_maps,
            merged,
            live,
            running_partitions,
            is_supposed,
            now: view.now(),
        })
    }

    pub fn describe_release(&self) -> String {
        let version = self.merged.version;
        match self.basis {
            Basis::Given | Basis::Image | Basis::Build => format!("YuniKorn {version}"),
            Basis::Chart => format!("YuniKorn {version}, going by its chart"),
            Basis::Assumed(_) => format!("YuniKorn {version} assumed"),
        }
    }

    /// Whether it takes a question and never answers, as a deadlocked one does, and one behind a firewall too.
    pub fn hangs(&self) -> bool {
        matches!(&self.live, Err(Unread::TimedOut(_)))
    }

    /// The partitions that went with a config it no longer reads, if losing them at a reload may have deadlocked it.
    pub fn lost_partitions(&self) -> Option<String> {
        let unread = self.merged.layers.intended().filter(|layer| !layer.is_read() && self.live.is_err())?;
        let meant = queues::judge(unread.held.as_ref().ok()?, self.merged.version).ok()?;
        self.merged.deadlocking(&meant.partitions)
    }

    pub fn config_map(&self, tier: Tier) -> ObjectRef {
        Kind::CONFIG_MAP.named(&self.config_maps.namespace, tier.name())
    }

    pub fn repair_command(&self) -> Command {
        self.with_version(Command::plugin("repair", self.subject.id()))
    }

    /// `kubectl bluegreen scheduler WORDS`.
    pub fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Command {
        self.with_version(Command::kubectl([PLUGIN, "scheduler"]).with(words).in_namespace(self.subject.namespace()))
    }

    pub fn restart(&self, why: impl Into<String>) -> Advice {
        deployment::restart(self.deployment.as_ref(), why)
    }

    fn with_version(&self, command: Command) -> Command {
        if self.basis == Basis::Given {
            command.with(["--scheduler-version", &self.merged.version.to_string()])
        } else {
            command
        }
    }
}

impl ConfigMaps {
    fn read(view: &View, namespace: &str) -> Result<Self, Unread> {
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

    fn values(&self) -> Result<Values> {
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

/// A scheduler that refused the text runs an earlier one, which most likely has the usual partition.
fn presumed_partitions(merged: &Merged) -> Vec<String> {
    if merged.is_accepted() { merged.judgement.partitions.clone() } else { vec![DEFAULT_PARTITION.to_owned()] }
}
