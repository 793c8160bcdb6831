//! The scheduler's validation of the limits on users and groups.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::decode::Located;
use super::problem::{Walk, quote};
use super::quantity::Amounts;
use super::schema::{Limit, Partition, Queue, ROOT};
use super::validate::is_identifier;
use crate::yunikorn::version::Version;

const EVERYONE: &str = "*";

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Principal {
    User,
    Group,
}

impl Principal {
    pub fn accepts(self, name: &str, version: Version) -> bool {
        let name = if self == Self::User { name.strip_suffix('$').unwrap_or(name) } else { name };
        is_identifier(name, self.punctuation(version))
    }

    fn punctuation(self, version: Version) -> &'static str {
        match self {
            Self::User if version < Version::V1_3 => "_-.@",
            Self::User if version < Version::V1_6 => "_-.@:",
            Self::User => "_-.@:#/",
            Self::Group if version < Version::V1_3 => "_-",
            Self::Group => "_-.:",
        }
    }
}

impl<'t> Limit<'t> {
    pub fn names(&self) -> impl Iterator<Item = (Principal, &'t str)> {
        let users = self.users.iter().flatten().map(|name| (Principal::User, *name));
        users.chain(self.groups.iter().flatten().map(|name| (Principal::Group, *name)))
    }
}

/// What one name may use in a queue and below it.
struct Allowance<'t> {
    line: u32,
    resources: Rc<Amounts<'t>>,
    applications: u64,
}

type Allowances<'t> = HashMap<(Principal, &'t str), Allowance<'t>>;

pub(super) fn check<'t>(partition: &Partition<'t>, root: &Queue<'t>, version: Version, walk: &mut Walk<'t>) {
    let mut root_limits = &root.limits;
    if version < Version::V1_5 {
        check_own(&partition.limits, root, version, walk);
    } else if root.limits.is_empty() {
        root_limits = &partition.limits;
    } else if let Some(first) = partition.limits.first().filter(|_| partition.limits != root.limits) {
        walk.report(
            first.line,
            "the partition's limits differ from root's; spell them alike, or keep only one of the lists",
        );
    }
    check_tree(root, root_limits, &mut Vec::new(), version, walk);
}

fn check_tree<'t>(
    queue: &Queue<'t>,
    limits: &[Located<Limit<'t>>],
    ancestors: &mut Vec<Allowances<'t>>,
    version: Version,
    walk: &mut Walk<'t>,
) {
    walk.inside(queue.name, |walk| {
        let depth = ancestors.len();
        let resources = check_own(limits, queue, version, walk);
        if version >= Version::V1_4 && !limits.is_empty() {
            let allowances = check_against_ancestors(limits, resources, ancestors, version, walk);
            ancestors.push(allowances);
        }
        queue.queues.iter().for_each(|child| check_tree(child, &child.limits, ancestors, version, walk));
        ancestors.truncate(depth);
    });
}

/// Returns the resources of each limit.
fn check_own<'t>(
    limits: &[Located<Limit<'t>>],
    queue: &Queue<'t>,
    version: Version,
    walk: &mut Walk<'t>,
) -> Vec<Amounts<'t>> {
    if limits.is_empty() {
        return Vec::new();
    }
    // A bad quantity here is reported with the queue.
    let queue_max =
        Amounts::parse(queue.resources.max.as_ref().filter(|_| queue.name != ROOT), "", &mut Walk::default());
    let mut named = Named::default();
    let check = |&Located { line, value: ref limit }: &Located<Limit<'t>>| {
        named.check(limit, line, version, walk);
        let reported = walk.problems.len();
        let resources = Amounts::parse(limit.max_resources.as_ref(), "maxresources", walk);
        let lists_resources = limit.max_resources.as_ref().is_some_and(|map| !map.0.is_empty());
        if resources.is_zero() && walk.problems.len() == reported {
            if lists_resources && version >= Version::V1_4 {
                walk.report(line, "maxresources needs an amount above zero");
            } else if limit.max_applications == 0 {
                walk.report(line, "a limit needs maxresources or maxapplications");
            }
        }
        if version >= Version::V1_3 {
            match (limit.max_applications, queue.max_applications.value) {
                (0, 1..) if version < Version::V1_4 => {
                    walk.report(line, "before 1.4.0 a limit needs maxapplications if its queue has them");
                }
                (own, most @ 1..) if own > most => {
                    walk.report(line, format!("the limit allows {own} applications, the queue only {most}"));
                }
                _ => {}
            }
            if let Some((amount, bound)) = resources.exceeding(&queue_max) {
                walk.report(amount.line, format!("the limit allows {amount}, more than the queue's max {bound}"));
            }
        }
        resources
    };
    limits.iter().map(check).collect()
}

/// The names that one queue's limits have used so far.
#[derive(Default)]
struct Named<'t> {
    names: HashSet<(Principal, &'t str)>,
    groups: usize,
}

impl<'t> Named<'t> {
    fn check(&mut self, limit: &Limit<'t>, line: u32, version: Version, walk: &mut Walk<'_>) {
        if limit.names().next().is_none() {
            walk.report(line, "a limit needs users or groups");
        }
        for (principal, name) in limit.names() {
            let mut report = |fault: &str| walk.report(line, format!("{principal} {} {fault}", quote(name)));
            if name != EVERYONE && !principal.accepts(name, version) {
                let others = principal.punctuation(version);
                report(&format!("must start with a letter or _ and go on with letters, digits or any of {others}"));
            }
            if version < Version::V1_3 {
                continue;
            }
            self.groups += usize::from(principal == Principal::Group);
            if !self.names.insert((principal, name)) {
                report("has two limits in this queue");
            } else if name != EVERYONE && self.names.contains(&(principal, EVERYONE)) {
                report("comes after \"*\", which must be last");
            } else if (principal, name, self.groups) == (Principal::Group, EVERYONE, 1) {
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
    walk: &mut Walk<'_>,
) -> Allowances<'t> {
    // 1.4.0 looks no further than the nearest queue with any limits, and does not fall back on "*".
    let early = version < Version::V1_5;
    let nearest = |key| {
        ancestors.iter().rev().take(if early { 1 } else { usize::MAX }).find_map(|allowances| allowances.get(&key))
    };
    let mut allowances = Allowances::new();
    for (Located { line, value: limit }, resources) in limits.iter().zip(resources.into_iter().map(Rc::new)) {
        for (principal, name) in limit.names() {
            let mut own =
                Allowance { line: *line, resources: Rc::clone(&resources), applications: limit.max_applications };
            let by_name = nearest((principal, name));
            if let Some(above) = by_name.or_else(|| nearest((principal, EVERYONE)).filter(|_| !early)) {
                own.check_within(above, &format!("{principal} {}", quote(name)), walk);
            }
            if let Some(above) = by_name {
                Rc::make_mut(&mut own.resources).tighten(&above.resources);
                if early {
                    own.applications = own.applications.min(above.applications);
                }
            }
            allowances.insert((principal, name), own);
        }
    }
    allowances
}

impl Allowance<'_> {
    fn check_within(&self, above: &Self, who: &str, walk: &mut Walk<'_>) {
        if let Some((amount, bound)) = self.resources.exceeding(&above.resources) {
            walk.report(
                amount.line,
                format!("{who} may use {amount}, but an ancestor's limit is {bound} (line {})", bound.line),
            );
        }
        let (own, most) = (self.applications, above.applications);
        if most > 0 && !(1..=most).contains(&own) {
            let own = if own == 0 { "any number of".to_owned() } else { own.to_string() };
            walk.report(
                self.line,
                format!("{who} may run {own} applications, but an ancestor's limit is {most} (line {})", above.line),
            );
        }
    }
}
