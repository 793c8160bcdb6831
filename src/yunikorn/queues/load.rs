//! Finds what is wrong with a config that passes validation, and so the admission webhook, but cannot be loaded.

use super::names::{ROOT, is_queue_name};
use super::problem::{Problem, Reporter, quote};
use super::quantity::Amounts;
use super::schema::{Config, Queue, Rule, Template};
use super::useless;
use super::warning::{Effect, Warning};
use crate::yunikorn::version::Version;

/// Every warning about a valid config, the worst first.
pub(super) fn warnings(config: &Config<'_>, version: Version) -> Vec<Warning> {
    let mut start = Reporter::default();
    let mut templates = Reporter::default();
    let mut rules = Reporter::default();
    let mut ldap = Reporter::default();
    for partition in &config.partitions {
        for reporter in [&mut start, &mut templates, &mut rules, &mut ldap] {
            reporter.partition = partition.name;
        }
        if let Some(root) = &partition.root {
            if root.name != ROOT {
                start.report(root.line, format!("the top queue must be spelled root, not {}", root.name));
            }
            root.check_each(&mut start, check_acls);
            root.check_each(if version < Version::V1_6 { &mut templates } else { &mut start }, check_template);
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
    let mut empty = Vec::new();
    if config.partitions.is_empty() {
        empty.push(Problem::at(0, "the config has no partitions"));
    }
    let by_effect = [
        (Effect::StartFails, start.problems),
        (Effect::NoPartitions, empty),
        (Effect::RulesDropped, rules.problems),
        (Effect::QuotaDropped, templates.problems),
        (Effect::NeedsLdap, ldap.problems),
    ];
    let mut warnings = Vec::new();
    for (effect, problems) in by_effect.into_iter().chain(useless::problems(config)) {
        warnings.extend(problems.into_iter().map(|problem| Warning { effect, problem }));
    }
    warnings
}

fn check_acls(queue: &Queue<'_>, reporter: &mut Reporter<'_>) {
    for (field, acl) in [("adminacl", queue.admin_acl), ("submitacl", queue.submit_acl)] {
        if acl.value.matches(' ').count() > 1 {
            reporter.report(acl.line, format!("{field} {} holds more than one space", quote(acl.value)));
        }
    }
}

fn check_template(queue: &Queue<'_>, reporter: &mut Reporter<'_>) {
    let is_parent = queue.parent || !queue.queues.is_empty();
    if let Some(template) = &queue.template
        && is_parent
        && !is_blank(template)
    {
        Amounts::parse(template.resources.guaranteed.as_ref(), "childtemplate guaranteed", reporter);
        Amounts::parse(template.resources.max.as_ref(), "childtemplate max", reporter);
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
