//! The scheduler's validation of the limits on users and groups.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::decode::Located;
use super::names::{Principal, ROOT};
use super::problem::{Reporter, quote};
use super::quantity::Amounts;
use super::schema::{Limit, Partition, Queue};
use crate::yunikorn::version::Version;

const EVERYONE: &str = "*";

/// What one user or group may use in a queue and below it.
struct Allowance<'t> {
    line: u32,
    resources: Rc<Amounts<'t>>,
    applications: u64,
}

type Allowances<'t> = HashMap<(Principal, &'t str), Allowance<'t>>;

pub(super) fn check<'t>(partition: &Partition<'t>, root: &Queue<'t>, version: Version, reporter: &mut Reporter<'t>) {
    let mut root_limits = &root.limits;
    if version < Version::V1_5 {
        check_own(&partition.limits, root, version, reporter);
    } else if root.limits.is_empty() {
        root_limits = &partition.limits;
    } else if let Some(first) = partition.limits.first()
        && partition.limits != root.limits
    {
        reporter.report(
            first.line,
            "the partition's limits differ from root's; spell them alike, or keep only one of the lists",
        );
    }
    check_tree(root, root_limits, &mut Vec::new(), version, reporter);
}

fn check_tree<'t>(
    queue: &Queue<'t>,
    limits: &[Located<Limit<'t>>],
    ancestors: &mut Vec<Allowances<'t>>,
    version: Version,
    reporter: &mut Reporter<'t>,
) {
    reporter.inside(queue.name, |reporter| {
        let depth = ancestors.len();
        let resources = check_own(limits, queue, version, reporter);
        if version >= Version::V1_4 && !limits.is_empty() {
            let allowances = check_against_ancestors(limits, resources, ancestors, version, reporter);
            ancestors.push(allowances);
        }
        for child in &queue.queues {
            check_tree(child, &child.limits, ancestors, version, reporter);
        }
        ancestors.truncate(depth);
    });
}

/// Checks the limits of one queue, apart from its ancestors. Returns the resources of each limit.
fn check_own<'t>(
    limits: &[Located<Limit<'t>>],
    queue: &Queue<'t>,
    version: Version,
    reporter: &mut Reporter<'t>,
) -> Vec<Amounts<'t>> {
    if limits.is_empty() {
        return Vec::new();
    }
    let written_max = if queue.name == ROOT { None } else { queue.resources.max.as_ref() };
    // A bad quantity in the queue's max is reported with the queue, so it is not reported again here.
    let queue_max = Amounts::parse(written_max, "", &mut Reporter::default());
    let mut used_names = UsedNames::default();
    let mut all_resources = Vec::with_capacity(limits.len());
    for &Located { line, value: ref limit } in limits {
        used_names.check(limit, line, version, reporter);
        let resources = check_resources(limit, line, version, reporter);
        if version >= Version::V1_3 {
            match (limit.max_applications, queue.max_applications.value) {
                (0, 1..) if version < Version::V1_4 => {
                    reporter.report(line, "before 1.4.0 a limit needs maxapplications if its queue has them");
                }
                (own, most @ 1..) if own > most => {
                    reporter.report(line, format!("the limit allows {own} applications, the queue only {most}"));
                }
                _ => {}
            }
            if let Some((amount, bound)) = resources.exceeding(&queue_max) {
                reporter.report(amount.line, format!("the limit allows {amount}, more than the queue's max {bound}"));
            }
        }
        all_resources.push(resources);
    }
    all_resources
}

/// Parses the resources of a limit, and checks that it limits something.
fn check_resources<'t>(limit: &Limit<'t>, line: u32, version: Version, reporter: &mut Reporter<'_>) -> Amounts<'t> {
    let problems_before = reporter.problems.len();
    let resources = Amounts::parse(limit.max_resources.as_ref(), "maxresources", reporter);
    let lists_resources = limit.max_resources.as_ref().is_some_and(|map| !map.0.is_empty());
    if resources.is_zero() && reporter.problems.len() == problems_before {
        if lists_resources && version >= Version::V1_4 {
            reporter.report(line, "maxresources needs an amount above zero");
        } else if limit.max_applications == 0 {
            reporter.report(line, "a limit needs maxresources or maxapplications");
        }
    }
    resources
}

/// The names that one queue's limits have used so far.
#[derive(Default)]
struct UsedNames<'t> {
    names: HashSet<(Principal, &'t str)>,
    groups: usize,
}

impl<'t> UsedNames<'t> {
    fn check(&mut self, limit: &Limit<'t>, line: u32, version: Version, reporter: &mut Reporter<'_>) {
        if limit.names().next().is_none() {
            reporter.report(line, "a limit needs users or groups");
        }
        for (principal, name) in limit.names() {
            let mut report = |fault: &str| reporter.report(line, format!("{principal} {} {fault}", quote(name)));
            if name != EVERYONE && !principal.accepts(name, version) {
                let others = principal.punctuation(version);
                report(&format!("must start with a letter or _ and go on with letters, digits or any of {others}"));
            }
            if version < Version::V1_3 {
                continue;
            }
            if principal == Principal::Group {
                self.groups += 1;
            }
            if !self.names.insert((principal, name)) {
                report("has two limits in this queue");
            } else if name != EVERYONE && self.names.contains(&(principal, EVERYONE)) {
                report("comes after \"*\", which must be last");
            } else if principal == Principal::Group && name == EVERYONE && self.groups == 1 {
                report("needs a limit for a named group before it");
            }
        }
    }
}

fn check_against_ancestors<'t>(
    limits: &[Located<Limit<'t>>],
    resources: Vec<Amounts<'t>>,
    ancestors: &[Allowances<'t>],
    version: Version,
    reporter: &mut Reporter<'_>,
) -> Allowances<'t> {
    // 1.4.0 looks no further than the nearest queue with any limits, and does not fall back on "*".
    let is_1_4 = version < Version::V1_5;
    let reach = if is_1_4 { 1 } else { usize::MAX };
    let nearest = |key| ancestors.iter().rev().take(reach).find_map(|allowances| allowances.get(&key));
    let mut allowances = Allowances::new();
    for (Located { line, value: limit }, resources) in limits.iter().zip(resources.into_iter().map(Rc::new)) {
        for (principal, name) in limit.names() {
            let mut own =
                Allowance { line: *line, resources: Rc::clone(&resources), applications: limit.max_applications };
            let by_name = nearest((principal, name));
            let applicable = if is_1_4 { by_name } else { by_name.or_else(|| nearest((principal, EVERYONE))) };
            if let Some(above) = applicable {
                own.check_within(above, &format!("{principal} {}", quote(name)), reporter);
            }
            if let Some(above) = by_name {
                Rc::make_mut(&mut own.resources).tighten(&above.resources);
                if is_1_4 {
                    own.applications = own.applications.min(above.applications);
                }
            }
            allowances.insert((principal, name), own);
        }
    }
    allowances
}

impl Allowance<'_> {
    fn check_within(&self, above: &Self, who: &str, reporter: &mut Reporter<'_>) {
        if let Some((amount, bound)) = self.resources.exceeding(&above.resources) {
            reporter.report(
                amount.line,
                format!("{who} may use {amount}, but an ancestor's limit is {bound} (line {})", bound.line),
            );
        }
        let own = self.applications;
        let most = above.applications;
        if most > 0 && !(1..=most).contains(&own) {
            let own = if own == 0 { "any number of".to_owned() } else { own.to_string() };
            reporter.report(
                self.line,
                format!("{who} may run {own} applications, but an ancestor's limit is {most} (line {})", above.line),
            );
        }
    }
}
