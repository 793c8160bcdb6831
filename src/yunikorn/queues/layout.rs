//! The settings of each queue in a config, in a form in which two configs can be compared by meaning.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::names::DEFAULT_PARTITION;
use super::outline::describe_limit;
use super::problem::Reporter;
use super::quantity::Amounts;
use super::schema::{Partition, Queue, QueueResources, Rule, Strings, with_config};
use crate::yunikorn::resources::{Resources, spelled};
use crate::yunikorn::version::Version;

const PREEMPTION_DELAY: &str = "quota.preemption.delay";

/// The queues by their full names, such as `root.batch`. Outside the default partition, a name begins with that of its
/// partition.
pub struct Layout(pub BTreeMap<String, ConfiguredQueue>);

/// One queue of a config. The settings of a partition are kept with those of its root queue.
pub struct ConfiguredQueue {
    pub is_leaf: bool,
    pub max: Resources,
    /// How long the scheduler tolerates use beyond `max` before it deletes pods, if it ever does.
    pub preempts_after: Option<String>,
    settings: Settings,
}

/// A difference between two configs. If it names no setting, the queue itself is in only one of them.
#[derive(Serialize)]
pub struct SettingDifference {
    pub queue: String,
    pub setting: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Default)]
struct Settings(BTreeMap<String, String>);

impl Layout {
    /// `None` if the text does not parse.
    pub fn of(text: &[u8], version: Version) -> Option<Self> {
        let layout = with_config(text, version, |config| {
            let mut layout = Self(BTreeMap::new());
            for partition in &config.partitions {
                layout.add_partition(partition);
            }
            layout
        });
        layout.ok()
    }

    pub fn variances(&self, new: &Self) -> Vec<SettingDifference> {
        let mut found = Vec::new();
        for queue in self.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let before = self.0.get(queue);
            let after = new.0.get(queue);
            if let (Some(before), Some(after)) = (before, after) {
                found.extend(before.settings.variances(&after.settings, queue));
            } else {
                let [old, new] = [before, after].map(|side| side.map(|_| "present".to_owned()));
                found.push(SettingDifference { queue: queue.clone(), setting: None, old, new });
            }
        }
        found
    }

    fn add_partition(&mut self, partition: &Partition<'_>) {
        let Some(root) = &partition.root else { return };
        let prefix = if partition.name == DEFAULT_PARTITION { String::new() } else { format!("{}/", partition.name) };
        let settings = self.add_queue(&prefix, root, partition.preemption.enforces_quotas, None);
        if root.limits.is_empty() {
            settings.set("limits", listed(partition.limits.iter().map(describe_limit)));
        }
        settings.set("placementrules", listed(partition.rules.iter().map(describe_rule)));
        settings.set("preemption", if partition.preemption.is_enabled == Some(false) { "off" } else { "" });
        settings.set("quota preemption", if partition.preemption.enforces_quotas { "on" } else { "" });
        settings.set("nodesortpolicy", partition.node_sorting.kind.value);
        settings.set("usergroupresolver", partition.resolver.kind.value);
        for (kind, weight) in &partition.node_sorting.weights.0 {
            settings.set(&format!("weight of {kind}"), weight.value.to_string());
        }
    }

    /// Adds a queue and those below it, and returns its settings. A queue inherits the preemption delay of its parent.
    fn add_queue(
        &mut self,
        prefix: &str,
        queue: &Queue<'_>,
        enforces_quotas: bool,
        inherited_delay: Option<&str>,
    ) -> &mut Settings {
        let name = format!("{prefix}{}", queue.name.to_lowercase());
        let own_delay =
            queue.properties.0.iter().find(|(key, _)| *key == PREEMPTION_DELAY).map(|(_, delay)| delay.value);
        let delay = own_delay.or(inherited_delay);
        for child in &queue.queues {
            self.add_queue(&format!("{name}."), child, enforces_quotas, delay);
        }
        let is_leaf = !queue.parent && queue.queues.is_empty();
        let is_above_zero = |delay: &str| delay.contains(|digit| ('1'..='9').contains(&digit));
        let preempts_after = match delay {
            Some(delay) if enforces_quotas && is_above_zero(delay) => Some(delay.to_owned()),
            _ => None,
        };
        let configured = ConfiguredQueue {
            is_leaf,
            max: resources(queue.resources.max.as_ref()),
            preempts_after,
            settings: Settings::of(queue, is_leaf),
        };
        &mut self.0.entry(name).or_insert(configured).settings
    }
}

impl ConfiguredQueue {
    /// The settings that say who may run how much in this queue, and that differ in `other`.
    pub fn changed_access_settings(&self, other: &Self) -> Vec<&'static str> {
        let names = ["submitacl", "adminacl", "limits", "maxapplications", "placementrules"].into_iter();
        names.filter(|name| self.settings.0.get(*name) != other.settings.0.get(*name)).collect()
    }
}

impl Settings {
    fn of(queue: &Queue<'_>, is_leaf: bool) -> Self {
        let mut settings = Self::default();
        settings.set("kind", if is_leaf { "leaf" } else { "parent" });
        settings.set("submitacl", queue.submit_acl.value);
        settings.set("adminacl", queue.admin_acl.value);
        settings.set("limits", listed(queue.limits.iter().map(describe_limit)));
        settings.set_quota("", &queue.resources, queue.max_applications.value, Some(&queue.properties));
        if let Some(template) = &queue.template {
            let properties = template.properties.as_ref();
            settings.set_quota("childtemplate ", &template.resources, template.max_applications, properties);
        }
        settings
    }

    fn variances(&self, new: &Self, queue: &str) -> Vec<SettingDifference> {
        let mut found = Vec::new();
        for name in self.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let before = self.0.get(name);
            let after = new.0.get(name);
            if before != after {
                found.push(SettingDifference {
                    queue: queue.to_owned(),
                    setting: Some(name.clone()),
                    old: before.cloned(),
                    new: after.cloned(),
                });
            }
        }
        found
    }

    fn set_quota(
        &mut self,
        prefix: &str,
        quota: &QueueResources<'_>,
        applications: u64,
        properties: Option<&Strings<'_>>,
    ) {
        for (bound, written) in [("guaranteed", &quota.guaranteed), ("max", &quota.max)] {
            let parsed = resources(written.as_ref());
            for (kind, text) in written.iter().flat_map(|amounts| &amounts.0) {
                let amount = parsed.get(kind).map_or_else(|| text.value.to_owned(), |amount| spelled(kind, amount));
                self.set(&format!("{prefix}{bound} {kind}"), amount);
            }
        }
        if applications > 0 {
            self.set(&format!("{prefix}maxapplications"), applications.to_string());
        }
        for (key, value) in properties.iter().flat_map(|properties| &properties.0) {
            self.set(&format!("{prefix}{key}"), value.value);
        }
    }

    /// An empty value is the same as none, and is not kept.
    fn set(&mut self, name: &str, value: impl Into<String>) {
        let value = value.into();
        if !value.is_empty() {
            self.0.insert(name.to_owned(), value);
        }
    }
}

fn resources(written: Option<&Strings<'_>>) -> Resources {
    Amounts::parse(written, "", &mut Reporter::default()).resources()
}

fn describe_rule(rule: &Rule<'_>) -> String {
    rule.chain().map(describe_rule_without_parent).collect::<Vec<_>>().join(" under ")
}

fn describe_rule_without_parent(rule: &Rule<'_>) -> String {
    let create = if rule.create { "(create)" } else { "" };
    let own = [rule.name, rule.value, create, rule.filter.kind.value];
    let mut words: Vec<_> = own.into_iter().filter(|word| !word.is_empty()).map(str::to_owned).collect();
    words.extend(rule.filter.users.iter().map(|user| format!("user {}", user.value)));
    words.extend(rule.filter.groups.iter().map(|group| format!("group {}", group.value)));
    words.join(" ")
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("; ")
}
