//! Configs that pass validation, and the admission webhook with it, yet cannot be used.

use serde::Serialize;

use super::problem::{Problem, Walk, quote};
use super::quantity::Amounts;
use super::schema::{Config, Queue, ROOT, Rule, Template};
use super::useless;
use super::validate::is_queue_name;
use crate::yunikorn::version::Version;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub effect: Effect,
    #[serde(flatten)]
    pub problem: Problem,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    StartFails,
    NoPartitions,
    RulesDropped,
    QuotaDropped,
    NeedsLdap,
    NoDefaultPartition,
    NobodyMaySubmit,
    FitsNoPod,
    GuaranteesNothing,
    LimitsNothing,
}

impl Effect {
    /// Whether the scheduler runs the config as it is written, which is not what anyone means.
    pub fn is_useless(self) -> bool {
        self > Self::NeedsLdap
    }

    /// Whether it is certain that the scheduler exits or hangs, fails pods, or runs without quotas that the text has.
    pub fn is_unsafe(self) -> bool {
        self <= Self::NobodyMaySubmit && self != Self::NeedsLdap
    }

    pub fn is_quantity_in_bytes(self) -> bool {
        matches!(self, Self::FitsNoPod | Self::GuaranteesNothing)
    }

    pub fn consequence(self, version: Version) -> &'static str {
        match self {
            Self::StartFails => {
                "A running scheduler refuses the reload and keeps its old queues; a restarted one exits."
            }
            Self::NoPartitions if version.deadlocks_on_removed_partition() => {
                "A running scheduler deadlocks on the reload; a restarted one schedules nothing and refuses every reload."
            }
            Self::NoPartitions => "The scheduler schedules nothing and refuses every later reload.",
            Self::RulesDropped => {
                "A running scheduler refuses the reload. A restarted one has no placement rules, so it rejects every application and fails their running pods."
            }
            Self::QuotaDropped => {
                "Before 1.6.0 the scheduler then silently skips that queue's resources and properties."
            }
            Self::NeedsLdap => "The scheduler exits at start-up unless its LDAP secret is mounted.",
            Self::NoDefaultPartition => {
                "Pods go only to that one, so a restarted scheduler rejects every application, and can fail their running pods."
            }
            Self::NobodyMaySubmit => "The scheduler rejects every application. submitacl: '*' on root admits everyone.",
            Self::FitsNoPod => "Pods wait there for ever.",
            Self::GuaranteesNothing => "So little guarantees no pod its place.",
            Self::LimitsNothing => "No pod asks for a resource of that name, so the amount does nothing.",
        }
    }
}

pub(super) fn warnings(config: &Config<'_>, version: Version) -> Vec<Warning> {
    let [mut start, mut templates, mut rules, mut ldap] = std::array::from_fn(|_| Walk::default());
    for partition in &config.partitions {
        for walk in [&mut start, &mut templates, &mut rules, &mut ldap] {
            walk.partition = partition.name;
        }
        if let Some(root) = &partition.root {
            if root.name != ROOT {
                start.report(root.line, format!("the top queue must be spelled root, not {}", root.name));
            }
            each_queue(root, &mut start, check_acls);
            each_queue(root, if version < Version::V1_6 { &mut templates } else { &mut start }, check_template);
        }
        for rule in partition.rules.iter().flat_map(Rule::chain) {
            if let Some(fault) = rule_fault(rule, version) {
                rules.report(rule.line, fault);
            }
        }
        if partition.resolver.kind.value == "ldap" {
            ldap.report(partition.resolver.kind.line, "the ldap resolver needs settings from a mounted secret");
        }
    }
    let empty = Vec::from_iter(config.partitions.is_empty().then(|| Problem::at(0, "the config has no partitions")));
    [
        (Effect::StartFails, start.problems),
        (Effect::NoPartitions, empty),
        (Effect::RulesDropped, rules.problems),
        (Effect::QuotaDropped, templates.problems),
        (Effect::NeedsLdap, ldap.problems),
    ]
    .into_iter()
    .chain(useless::problems(config))
    .flat_map(|(effect, problems)| problems.into_iter().map(move |problem| Warning { effect, problem }))
    .collect()
}

pub(super) fn each_queue<'t>(queue: &Queue<'t>, walk: &mut Walk<'t>, check: fn(&Queue<'_>, &mut Walk<'_>)) {
    walk.inside(queue.name, |walk| {
        check(queue, walk);
        queue.queues.iter().for_each(|child| each_queue(child, walk, check));
    });
}

fn check_acls(queue: &Queue<'_>, walk: &mut Walk<'_>) {
    for (field, acl) in [("adminacl", queue.admin_acl), ("submitacl", queue.submit_acl)] {
        if acl.value.matches(' ').count() > 1 {
            walk.report(acl.line, format!("{field} {} holds more than one space", quote(acl.value)));
        }
    }
}

fn check_template(queue: &Queue<'_>, walk: &mut Walk<'_>) {
    let is_parent = queue.parent || !queue.queues.is_empty();
    if let Some(template) = queue.template.as_ref().filter(|template| is_parent && !is_blank(template)) {
        Amounts::parse(template.resources.guaranteed.as_ref(), "childtemplate guaranteed", walk);
        Amounts::parse(template.resources.max.as_ref(), "childtemplate max", walk);
    }
}

fn is_blank(template: &Template<'_>) -> bool {
    let maps = [&template.properties, &template.resources.guaranteed, &template.resources.max];
    let mut entries = maps.into_iter().flatten().flat_map(|map| &map.0);
    template.max_applications == 0 && entries.all(|(key, text)| key.is_empty() || text.value.is_empty())
}

fn rule_fault(rule: &Rule<'_>, version: Version) -> Option<String> {
    let value = rule.value.to_lowercase();
    match rule.name.to_lowercase().as_str() {
        name @ ("fixed" | "tag") if value.is_empty() => Some(format!("a {name} rule needs a value")),
        "fixed" if version >= Version::V1_6 && !value.split('.').all(|name| is_queue_name(name, version)) => {
            Some(format!("{} is not a legal queue path", quote(rule.value)))
        }
        "fixed" if value.starts_with(ROOT) && rule.parent.is_some() => {
            Some(format!("a fixed rule with a parent cannot name {}, which begins with root", quote(rule.value)))
        }
        "fixed" | "tag" | "provided" | "user" | "test" => None,
        _ => Some(format!("there is no rule {}; the rules are provided, user, tag and fixed", quote(rule.name))),
    }
}
