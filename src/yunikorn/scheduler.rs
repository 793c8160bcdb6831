//! One scheduler as a view shows it: what it has stored, what its release makes of that, and what it says it runs.

use std::rc::Rc;

use super::deployment::{self, Deployment};
use super::layers::Tier;
use super::live::Live;
use super::merged::Merged;
use super::outage;
use super::queues::{self, DEFAULT_PARTITION};
use super::rest::{Queue, Rest};
use super::stored::{Basis, ConfigMaps, Stored};
use super::version::Version;
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::finding::Finding;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Object, ObjectRef, Unread, View};

pub struct Scheduler {
    pub subject: Object,
    pub deployment: Option<Deployment>,
    pub basis: Basis,
    pub config_maps: ConfigMaps,
    pub merged: Rc<Merged>,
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

impl Scheduler {
    pub fn read(view: &View, subject: &ObjectRef, given: Option<Version>) -> Result<Self> {
        let Stored { object, deployment, version, basis, config_maps, values, live } =
            Stored::read(view, subject, given)?;
        // This comes before the scheduler's answer is needed, so that both take their time side by side.
        let merged = Merged::once(view, values, version)
            .map_err(|limit| Error::input(format!("the queue config was not judged: {limit}")))?;
        if live == Err(Unread::Pending) {
            return Err(Unread::Pending.into());
        }
        let rest = Rest::new(view, &subject.namespace);
        let actual =
            view.actual().and_then(|actual| ConfigMaps::read(&actual, &config_maps.namespace).ok()?.values().ok());
        let before = actual
            .filter(|actual| *actual != merged.values)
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

/// A scheduler that refused the text runs an earlier one, which most likely has the usual partition.
fn presumed_partitions(merged: &Merged) -> Vec<String> {
    if merged.is_accepted() { merged.judgement.partitions.clone() } else { vec![DEFAULT_PARTITION.to_owned()] }
}
