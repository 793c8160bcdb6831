//! One scheduler as a view shows it: what it has stored, what its release makes of that, and what it says it runs.

use std::rc::Rc;

use super::deployment::{self, Deployment};
use super::layers::{Tier, Values};
use super::live::Live;
use super::merged::Merged;
use super::outage;
use super::queues::{self, DEFAULT_PARTITION};
use super::rest::{Queue, Rest};
use super::stored::{ConfigMaps, Stored, VersionSource};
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
    pub basis: VersionSource,
    pub config_maps: ConfigMaps,
    pub merged: Rc<Merged>,
    pub live: Result<Live, Unread>,
    /// Why it schedules nothing, if that is so.
    pub outage: Option<Finding>,
    /// The queues that it still has of an earlier config, if it has fallen back on the built-in one.
    pub draining: Vec<String>,
    /// The partitions that it runs before it sees any previewed change. They are a guess unless it answers.
    pub running_partitions: Vec<String>,
    /// Whether the ConfigMaps are as a preview or a plan would leave them, so that the scheduler cannot have seen them.
    pub is_supposed: bool,
    pub now: Timestamp,
}

impl Scheduler {
    pub fn read(view: &View, subject: &ObjectRef, given: Option<Version>) -> Result<Self> {
        let Stored { object, deployment, version, basis, config_maps, values, live } =
            Stored::read(view, subject, given)?;
        // The text is judged before the scheduler's answer is needed, so that the request is under way meanwhile.
        let merged = Merged::cached(view, values, version)
            .map_err(|limit| Error::input(format!("the queue config was not judged: {limit}")))?;
        if live == Err(Unread::Pending) {
            return Err(Unread::Pending.into());
        }
        let rest = Rest::new(view, &subject.namespace);
        let before = match actual_values(view, &config_maps.namespace) {
            Some(actual) if actual != merged.values => {
                Some(Merged::new(actual, version).map(|merged| presumed_partitions(&merged)))
            }
            _ => None,
        };
        let outage = match &live {
            Ok(_) => None,
            Err(why) => outage::find(view, &rest, subject, deployment.as_ref(), why),
        };
        if let Err(why) = &live
            && outage.is_none()
        {
            view.leave_unchecked(format!("whether the scheduler in {} has loaded its config", subject.namespace), why);
        }
        if let VersionSource::Assumed(why) = &basis {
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
            VersionSource::Given | VersionSource::Image | VersionSource::Build => format!("YuniKorn {version}"),
            VersionSource::Chart => format!("YuniKorn {version}, going by its chart"),
            VersionSource::Assumed(_) => format!("YuniKorn {version} assumed"),
        }
    }

    /// Whether a request to it timed out. That happens with a deadlocked scheduler, and with one behind a firewall.
    pub fn hangs(&self) -> bool {
        matches!(&self.live, Err(Unread::TimedOut(_)))
    }

    /// The partitions of a config that it no longer reads, if losing them at a reload may have deadlocked it.
    pub fn lost_partitions(&self) -> Option<String> {
        let intended = self.merged.layers.intended()?;
        if intended.is_read() || self.live.is_ok() {
            return None;
        }
        let meant = queues::judge(intended.held.as_ref().ok()?, self.merged.version).ok()?;
        self.merged.deadlocking_partitions(&meant.partitions)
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
        if self.basis == VersionSource::Given {
            command.with(["--scheduler-version", &self.merged.version.to_string()])
        } else {
            command
        }
    }
}

/// What the ConfigMaps really hold, if the view shows them with a change applied.
fn actual_values(view: &View, namespace: &str) -> Option<Values> {
    let actual = view.actual()?;
    ConfigMaps::read(&actual, namespace).ok()?.values().ok()
}

/// A scheduler that refused the text runs an earlier one, which most likely has the usual partition.
fn presumed_partitions(merged: &Merged) -> Vec<String> {
    if merged.is_accepted() { merged.judgement.partitions.clone() } else { vec![DEFAULT_PARTITION.to_owned()] }
}
