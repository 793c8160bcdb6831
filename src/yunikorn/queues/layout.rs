//! A config by meaning, queue by queue, to hold it against another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::outline::describe_limit;
use super::problem::Walk;
use super::quantity::Amounts;
use super::schema::{self, DEFAULT_PARTITION, Partition, Queue, Rule, Strings};
use super::with_config;
use crate::yunikorn::resources::{Resources, spelled};
use crate::yunikorn::version::Version;

const PREEMPTION_DELAY: &str = "quota.preemption.delay";

/// By full name, such as `root.batch`. Outside the default partition, a name begins with its partition's.
pub struct Layout(pub BTreeMap<String, Configured>);

/// A queue. The settings of a partition stand with those of its root.
pub struct Configured {
    pub is_leaf: bool,
    pub max: Resources,
    /// How long the scheduler bears use beyond `max` before it deletes pods, if it ever does.
    pub preempts_after: Option<String>,
    settings: Settings,
}

/// Something that two configs do not have alike. Without a setting, it is the queue itself.
#[derive(Serialize)]
pub struct Variance {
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
            config.partitions.iter().for_each(|partition| layout.add_partition(partition));
            layout
        });
        layout.ok()
    }

    pub fn variances(&self, new: &Self) -> Vec<Variance> {
        let mut found = Vec::new();
        for queue in self.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let variance = |setting, old, new| Variance { queue: queue.clone(), setting, old, new };
            match [self, new].map(|layout| layout.0.get(queue).map(|configured| &configured.settings.0)) {
                [Some(old), Some(new)] => {
                    let names: BTreeSet<_> =
                        old.keys().chain(new.keys()).filter(|it| old.get(*it) != new.get(*it)).collect();
                    let differ =
                        |name: &String| variance(Some(name.clone()), old.get(name).cloned(), new.get(name).cloned());
                    found.extend(names.into_iter().map(differ));
                }
                sides => {
                    let [old, new] = sides.map(|side| side.map(|_| "present".to_owned()));
                    found.push(variance(None, old, new));
                }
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

    fn add_queue(&mut self, prefix: &str, queue: &Queue<'_>, enforces: bool, inherited: Option<&str>) -> &mut Settings {
        let name = format!("{prefix}{}", queue.name.to_lowercase());
        let own = queue.properties.0.iter().find(|(key, _)| *key == PREEMPTION_DELAY).map(|(_, delay)| delay.value);
        let delay = own.or(inherited);
        for child in &queue.queues {
            self.add_queue(&format!("{name}."), child, enforces, delay);
        }
        let is_leaf = !queue.parent && queue.queues.is_empty();
        let is_above_zero = |delay: &&str| delay.contains(|digit| ('1'..='9').contains(&digit));
        let configured = Configured {
            is_leaf,
            max: resources(queue.resources.max.as_ref()),
            preempts_after: delay.filter(|delay| enforces && is_above_zero(delay)).map(str::to_owned),
            settings: Settings::of(queue, is_leaf),
        };
        &mut self.0.entry(name).or_insert(configured).settings
    }
}

impl Configured {
    /// The settings on who may run how much in it that `other` has otherwise.
    pub fn access_unlike(&self, other: &Self) -> Vec<&'static str> {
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

    fn set_quota(
        &mut self,
        of: &str,
        quota: &schema::Resources<'_>,
        applications: u64,
        properties: Option<&Strings<'_>>,
    ) {
        for (bound, written) in [("guaranteed", &quota.guaranteed), ("max", &quota.max)] {
            let parsed = resources(written.as_ref());
            for (kind, text) in written.iter().flat_map(|amounts| &amounts.0) {
                let amount = parsed.get(kind).map_or_else(|| text.value.to_owned(), |amount| spelled(kind, amount));
                self.set(&format!("{of}{bound} {kind}"), amount);
            }
        }
        if applications > 0 {
            self.set(&format!("{of}maxapplications"), applications.to_string());
        }
        for (key, value) in properties.iter().flat_map(|properties| &properties.0) {
            self.set(&format!("{of}{key}"), value.value);
        }
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.extend(Some(value.into()).filter(|value| !value.is_empty()).map(|value| (name.to_owned(), value)));
    }
}

fn resources(written: Option<&Strings<'_>>) -> Resources {
    Amounts::parse(written, "", &mut Walk::default()).resources()
}

fn describe_rule(rule: &Rule<'_>) -> String {
    let describe = |rule: &Rule<'_>| {
        let (users, groups) = (rule.filter.users.iter(), rule.filter.groups.iter());
        let named = users.map(|it| format!("user {}", it.value)).chain(groups.map(|it| format!("group {}", it.value)));
        let words = [rule.name, rule.value, if rule.create { "(create)" } else { "" }, rule.filter.kind.value];
        let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).map(str::to_owned).chain(named).collect();
        words.join(" ")
    };
    rule.chain().map(describe).collect::<Vec<_>>().join(" under ")
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("; ")
}
