//! The scheduler's validation of placement rules.

use super::go_regexp;
use super::limits::Principal;
use super::problem::{Walk, quote};
use super::schema::{Filter, Queue, ROOT, Rule};
use super::validate::is_identifier;
use crate::yunikorn::version::Version;

const FIXED: &str = "fixed";

impl Rule<'_> {
    /// This rule, its parent, and so on outwards.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |rule| rule.parent.as_deref())
    }
}

pub(super) fn check(rule: &Rule<'_>, root: &Queue<'_>, version: Version, walk: &mut Walk<'_>) {
    for link in rule.chain() {
        if !is_identifier(link.name, "_") {
            walk.report(
                link.line,
                format!("{} is no rule name; the rules are provided, user, tag and fixed", quote(link.name)),
            );
        }
        check_filter(&link.filter, version, walk);
    }
    let outermost_first: Vec<_> = rule.chain().collect::<Vec<_>>().into_iter().rev().collect();
    let target = match version {
        _ if version < Version::V1_3 => Ok(()),
        _ if version < Version::V1_4 => check_target_in_1_3(&outermost_first, rule.create, root),
        _ => check_target(&outermost_first, rule.create, root),
    };
    if let Err(message) = target {
        walk.report(rule.line, message);
    }
}

fn check_filter(filter: &Filter<'_>, version: Version, walk: &mut Walk<'_>) {
    if !["", "allow", "deny"].iter().any(|kind| kind.eq_ignore_ascii_case(filter.kind.value)) {
        walk.report(filter.kind.line, format!("a filter's type is allow or deny, not {}", quote(filter.kind.value)));
    }
    for (principal, names) in [(Principal::User, &filter.users), (Principal::Group, &filter.groups)] {
        // Only a list of one can be a pattern; in longer ones bad names are skipped.
        let [only] = names.as_slice() else { continue };
        let looks_like_pattern = only.value.contains(['^', '$', '*', '+', '?', '(', ')', '[', '{', '}', '|']);
        if !(principal.accepts(only.value, version) || looks_like_pattern && go_regexp::compiles(only.value)) {
            walk.report(
                only.line,
                format!("{} is neither a {principal} name nor a Go regular expression", quote(only.value)),
            );
        }
    }
}

/// Follows the leading `fixed` rules into the queues.
fn check_target(chain: &[&Rule<'_>], create: bool, root: &Queue<'_>) -> Result<(), String> {
    let fixed: Vec<&str> = chain.iter().take_while(|rule| rule.name == FIXED).map(|rule| rule.value).collect();
    let Some((first, rest)) = fixed.split_first() else { return Ok(()) };
    if let Some(absolute) = rest.iter().find(|value| value.starts_with(ROOT)) {
        return Err(format!("a fixed rule with a parent cannot name {}, which begins with root", quote(absolute)));
    }
    let path =
        if first.starts_with(ROOT) { fixed.join(".") } else { format!("{ROOT}.{}", fixed.join(".")) }.to_lowercase();
    let rule = format!("the rule places into {}", quote(&path));

    let mut found: Option<&Queue<'_>> = None;
    for name in path.split('.') {
        if let Some(leaf) = found.filter(|queue| queue.queues.is_empty() && !queue.parent) {
            return Err(format!("{rule}, but {} is a leaf; give it parent: true", quote(leaf.name)));
        }
        let candidates = found.map_or(std::slice::from_ref(root), |queue| &queue.queues);
        found = candidates.iter().find(|queue| queue.name == name);
        if found.is_none() {
            return missing(&rule, create);
        }
    }
    match (found.is_some_and(|queue| queue.parent), fixed.len() < chain.len()) {
        (true, false) => Err(format!("{rule}, which is a parent and so takes no applications")),
        (false, true) => Err(format!("{rule} and below, so that queue needs parent: true")),
        _ => Ok(()),
    }
}

/// YUNIKORN-1816: 1.3 wants every queue on the way to be marked as a parent, even the last.
fn check_target_in_1_3(chain: &[&Rule<'_>], create: bool, root: &Queue<'_>) -> Result<(), String> {
    let (mut path, mut dynamic) = (ROOT.to_owned(), false);
    for rule in chain {
        let value = rule.value.to_lowercase();
        match rule.name {
            FIXED if value.starts_with(ROOT) => (path, dynamic) = (value, false),
            FIXED if dynamic => ROOT.clone_into(&mut path),
            FIXED => path = format!("{path}.{value}"),
            _ => dynamic = true,
        }
    }
    let rule = format!("the rule places into {}", quote(&path));
    let mut candidates = std::slice::from_ref(root);
    for name in path.split('.') {
        match candidates.iter().find(|queue| queue.name == name) {
            None => return missing(&rule, create),
            Some(queue) if queue.parent => candidates = &queue.queues,
            Some(queue) => return Err(format!("{rule}, and 1.3 then wants parent: true on {}", quote(queue.name))),
        }
    }
    Ok(())
}

fn missing(rule: &str, create: bool) -> Result<(), String> {
    if create {
        Ok(())
    } else {
        Err(format!("{rule}, but no queue is spelled so in lower case and the rule lacks create: true"))
    }
}
