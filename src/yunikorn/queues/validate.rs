//! The scheduler's own validation of partitions and queues.

use std::collections::{HashMap, HashSet};

use super::names::{MAX_QUEUE_NAME, is_queue_name, queue_name_punctuation};
use super::problem::{Problem, Reporter, quote};
use super::quantity::Amounts;
use super::schema::{Config, Partition, Queue};
use super::{limits, placement};
use crate::yunikorn::version::Version;

pub(super) fn errors(config: &Config<'_>, version: Version) -> Vec<Problem> {
    let mut reporter = Reporter::default();
    let mut names = HashSet::new();
    for partition in &config.partitions {
        reporter.partition = partition.name;
        if !names.insert(partition.name.to_lowercase()) {
            reporter.report(
                partition.line,
                "an earlier partition has this name; case does not count, and no name means default",
            );
        }
        check_node_sorting(partition, &mut reporter);
        let Some(root) = &partition.root else {
            reporter.report(partition.line, "a partition needs queues");
            continue;
        };
        reporter.inside(root.name, |reporter| {
            if root.resources.guaranteed.is_some() || root.resources.max.is_some() {
                reporter.report(
                    root.line,
                    "root may have neither guaranteed nor max resources: it always has the whole cluster",
                );
            }
            check_queue(root, &Amounts::default(), version, reporter);
        });
        limits::check(partition, root, version, &mut reporter);
        for rule in &partition.rules {
            placement::check(rule, root, version, &mut reporter);
        }
    }
    reporter.problems.sort_by_key(|problem| problem.line);
    reporter.problems
}

fn check_node_sorting(partition: &Partition<'_>, reporter: &mut Reporter<'_>) {
    let policy = &partition.node_sorting;
    if !matches!(policy.kind.value, "" | "fair" | "binpacking") {
        reporter.report(
            policy.kind.line,
            format!("the node sort policy is fair or binpacking, not {}", quote(policy.kind.value)),
        );
    }
    for (resource, weight) in policy.weights.0.iter().filter(|(_, weight)| weight.value < 0.0) {
        reporter.report(weight.line, format!("the weight of {} is negative", quote(resource)));
    }
}

/// Checks a queue and those below it. Returns the guarantee that it needs from its parent.
fn check_queue<'t>(
    queue: &Queue<'t>,
    inherited_max: &Amounts<'t>,
    version: Version,
    reporter: &mut Reporter<'t>,
) -> Amounts<'t> {
    for (field, acl) in [("adminacl", queue.admin_acl), ("submitacl", queue.submit_acl)] {
        if acl.value.split_whitespace().count() > 2 {
            let form = "write users, one space, then groups, with commas inside each list";
            reporter.report(acl.line, format!("{field} {} has more than two parts; {form}", quote(acl.value)));
        }
    }

    let guaranteed = Amounts::parse(queue.resources.guaranteed.as_ref(), "guaranteed", reporter);
    let mut max = Amounts::parse(queue.resources.max.as_ref(), "max", reporter);
    if let Some((amount, bound)) = guaranteed.exceeding(&max) {
        reporter.report(amount.line, format!("guaranteed {amount} is more than its own max {bound}"));
    }
    if let Some((amount, bound)) = max.exceeding(inherited_max) {
        reporter
            .report(amount.line, format!("max {amount} is more than an ancestor's max {bound} (line {})", bound.line));
    }
    if queue.queues.is_empty() {
        return if guaranteed.is_zero() { Amounts::default() } else { guaranteed };
    }

    max.tighten(inherited_max);
    let promised = check_children(queue, &max, version, reporter);
    for (field, bounds) in [("guaranteed", &guaranteed), ("max", &max)] {
        // Before 1.4.0 a guarantee of all zeros bounded nothing.
        let unbounded = version < Version::V1_4 && field == "guaranteed" && guaranteed.is_zero();
        if !unbounded && let Some((sum, bound)) = promised.exceeding(bounds) {
            reporter.report(bound.line, format!("the guarantees below it add up to {sum}, more than {field} {bound}"));
        }
    }
    if guaranteed.is_zero() {
        return promised;
    }
    if version < Version::V1_4
        && let Some(sum) = promised.missing_from(&guaranteed)
    {
        reporter.report(
            queue.line,
            format!("its children are guaranteed {sum}; before 1.4.0 its own guarantee must name that too"),
        );
    }
    guaranteed
}

/// Checks the children of a queue, and returns the sum of their guarantees.
fn check_children<'t>(
    parent: &Queue<'t>,
    max: &Amounts<'t>,
    version: Version,
    reporter: &mut Reporter<'t>,
) -> Amounts<'t> {
    let mut promised = Amounts::default();
    let mut siblings = HashMap::with_capacity(parent.queues.len());
    for child in &parent.queues {
        reporter.inside(child.name, |reporter| {
            if !is_queue_name(child.name, version) {
                let others = queue_name_punctuation(version);
                reporter.report(
                    child.line,
                    format!("a queue name is 1 to {MAX_QUEUE_NAME} letters, digits or any of {others}"),
                );
            }
            if let Some(line) = siblings.insert(child.name.to_ascii_lowercase(), child.line) {
                reporter.report(child.line, format!("the queue on line {line} has this name too; case does not count"));
            }
            match (child.max_applications.value, parent.max_applications.value) {
                (0, most @ 1..) => {
                    reporter.report(child.line, format!("it needs maxapplications, since its parent sets {most}"));
                }
                (own, most @ 1..) if own > most => {
                    reporter.report(
                        child.max_applications.line,
                        format!("maxapplications {own} is more than its parent's {most}"),
                    );
                }
                _ => {}
            }
            promised.add(&check_queue(child, max, version, reporter));
        });
    }
    promised
}
