//! The scheduler's own validation of partitions and queues.

use std::collections::{HashMap, HashSet};

use super::problem::{Problem, Walk, quote};
use super::quantity::Amounts;
use super::schema::{Config, Partition, Queue};
use super::{limits, placement};
use crate::yunikorn::version::Version;

const MAX_QUEUE_NAME: usize = 64;

pub(super) fn errors(config: &Config<'_>, version: Version) -> Vec<Problem> {
    let mut walk = Walk::default();
    let mut names = HashSet::new();
    for partition in &config.partitions {
        walk.partition = partition.name;
        if !names.insert(partition.name.to_lowercase()) {
            walk.report(
                partition.line,
                "an earlier partition has this name; case does not count, and no name means default",
            );
        }
        check_node_sorting(partition, &mut walk);
        let Some(root) = &partition.root else {
            walk.report(partition.line, "a partition needs queues");
            continue;
        };
        walk.inside(root.name, |walk| {
            if root.resources.guaranteed.is_some() || root.resources.max.is_some() {
                walk.report(
                    root.line,
                    "root may have neither guaranteed nor max resources: it always has the whole cluster",
                );
            }
            check_queue(root, &Amounts::default(), version, walk);
        });
        limits::check(partition, root, version, &mut walk);
        partition.rules.iter().for_each(|rule| placement::check(rule, root, version, &mut walk));
    }
    walk.problems.sort_by_key(|problem| problem.line);
    walk.problems
}

fn check_node_sorting(partition: &Partition<'_>, walk: &mut Walk<'_>) {
    let policy = &partition.node_sorting;
    if !matches!(policy.kind.value, "" | "fair" | "binpacking") {
        walk.report(
            policy.kind.line,
            format!("the node sort policy is fair or binpacking, not {}", quote(policy.kind.value)),
        );
    }
    for (resource, weight) in policy.weights.0.iter().filter(|(_, weight)| weight.value < 0.0) {
        walk.report(weight.line, format!("the weight of {} is negative", quote(resource)));
    }
}

/// Returns the guarantee that the queue asks of its parent.
fn check_queue<'t>(
    queue: &Queue<'t>,
    inherited_max: &Amounts<'t>,
    version: Version,
    walk: &mut Walk<'t>,
) -> Amounts<'t> {
    for (field, acl) in [("adminacl", queue.admin_acl), ("submitacl", queue.submit_acl)] {
        if acl.value.split_whitespace().count() > 2 {
            let form = "write users, one space, then groups, with commas inside each list";
            walk.report(acl.line, format!("{field} {} has more than two parts; {form}", quote(acl.value)));
        }
    }

    let guaranteed = Amounts::parse(queue.resources.guaranteed.as_ref(), "guaranteed", walk);
    let mut max = Amounts::parse(queue.resources.max.as_ref(), "max", walk);
    if let Some((amount, bound)) = guaranteed.exceeding(&max) {
        walk.report(amount.line, format!("guaranteed {amount} is more than its own max {bound}"));
    }
    if let Some((amount, bound)) = max.exceeding(inherited_max) {
        walk.report(amount.line, format!("max {amount} is more than an ancestor's max {bound} (line {})", bound.line));
    }
    if queue.queues.is_empty() {
        return if guaranteed.is_zero() { Amounts::default() } else { guaranteed };
    }

    max.tighten(inherited_max);
    let promised = check_children(queue, &max, version, walk);
    for (field, bounds) in [("guaranteed", &guaranteed), ("max", &max)] {
        // Before 1.4.0 a guarantee of all zeros bounded nothing.
        let unbounded = version < Version::V1_4 && field == "guaranteed" && guaranteed.is_zero();
        if let Some((sum, bound)) = promised.exceeding(bounds).filter(|_| !unbounded) {
            walk.report(bound.line, format!("the guarantees below it add up to {sum}, more than {field} {bound}"));
        }
    }
    if guaranteed.is_zero() {
        return promised;
    }
    if let Some(sum) = promised.missing_from(&guaranteed).filter(|_| version < Version::V1_4) {
        walk.report(
            queue.line,
            format!("its children are guaranteed {sum}; before 1.4.0 its own guarantee must name that too"),
        );
    }
    guaranteed
}

/// Returns the sum of their guarantees.
fn check_children<'t>(parent: &Queue<'t>, max: &Amounts<'t>, version: Version, walk: &mut Walk<'t>) -> Amounts<'t> {
    let mut promised = Amounts::default();
    let mut siblings = HashMap::with_capacity(parent.queues.len());
    for child in &parent.queues {
        walk.inside(child.name, |walk| {
            if !is_queue_name(child.name, version) {
                let others = queue_name_punctuation(version);
                walk.report(
                    child.line,
                    format!("a queue name is 1 to {MAX_QUEUE_NAME} letters, digits or any of {others}"),
                );
            }
            if let Some(line) = siblings.insert(child.name.to_ascii_lowercase(), child.line) {
                walk.report(child.line, format!("the queue on line {line} has this name too; case does not count"));
            }
            match (child.max_applications.value, parent.max_applications.value) {
                (0, most @ 1..) => {
                    walk.report(child.line, format!("it needs maxapplications, since its parent sets {most}"));
                }
                (own, most @ 1..) if own > most => {
                    walk.report(
                        child.max_applications.line,
                        format!("maxapplications {own} is more than its parent's {most}"),
                    );
                }
                _ => {}
            }
            promised.add(&check_queue(child, max, version, walk));
        });
    }
    promised
}

pub(super) fn is_queue_name(name: &str, version: Version) -> bool {
    (1..=MAX_QUEUE_NAME).contains(&name.len()) && is_made_of(name, queue_name_punctuation(version))
}

fn queue_name_punctuation(version: Version) -> &'static str {
    if version < Version::V1_6 { "_-" } else { "_-:#/@" }
}

/// A letter or `_`, then letters, digits and the given punctuation.
pub(super) fn is_identifier(name: &str, punctuation: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && is_made_of(name, punctuation)
}

fn is_made_of(name: &str, punctuation: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
