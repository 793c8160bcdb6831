//! The scheduler's validation of placement rules.

use super::go_regexp;
use super::names::{Principal, ROOT, is_identifier};
use super::problem::{Reporter, quote};
use super::schema::{Filter, Queue, Rule};
use crate::yunikorn::version::Version;

const FIXED: &str = "fixed";

pub(super) fn check(rule: &Rule<'_>, root: &Queue<'_>, version: Version, reporter: &mut Reporter<'_>) {
    for link in rule.chain() {
        if !is_identifier(link.name, "_") {
            reporter.report(
                link.line,
                format!("{} is no rule name; the rules are provided, user, tag and fixed", quote(link.name)),
            );
        }
        check_filter(&link.filter, version, reporter);
    }
    if version < Version::V1_3 {
        return;
    }
    let mut outermost_first: Vec<_> = rule.chain().collect();
    outermost_first.reverse();
    let target = if version < Version::V1_4 {
        check_target_in_1_3(&outermost_first, rule.create, root)
    } else {
        check_target(&outermost_first, rule.create, root)
    };
    if let Err(message) = target {
        reporter.report(rule.line, message);
    }
}

fn check_filter(filter: &Filter<'_>, version: Version, reporter: &mut Reporter<'_>) {
    if !["", "allow", "deny"].iter().any(|kind| kind.eq_ignore_ascii_case(filter.kind.value)) {
        reporter
            .report(filter.kind.line, format!("a filter's type is allow or deny, not {}", quote(filter.kind.value)));
    }
    for (principal, names) in [(Principal::User, &filter.users), (Principal::Group, &filter.groups)] {
        // Only a list of one name can be a pattern. In a longer list the scheduler skips bad names.
        let [only] = names.as_slice() else { continue };
        let looks_like_pattern = only.value.contains(['^', '$', '*', '+', '?', '(', ')', '[', '{', '}', '|']);
        let is_valid =
            principal.accepts(only.value, version) || (looks_like_pattern && go_regexp::compiles(only.value));
        if !is_valid {
            reporter.report(
                only.line,
                format!("{} is neither a {principal} name nor a Go regular expression", quote(only.value)),
            );
        }
    }
}

/// Checks the queue that the leading `fixed` rules of a chain lead to.
fn check_target(chain: &[&Rule<'_>], create: bool, root: &Queue<'_>) -> Result<(), String> {
    let fixed: Vec<&str> = chain.iter().take_while(|rule| rule.name == FIXED).map(|rule| rule.value).collect();
    let Some((first, rest)) = fixed.split_first() else { return Ok(()) };
    if let Some(absolute) = rest.iter().find(|value| value.starts_with(ROOT)) {
        return Err(format!("a fixed rule with a parent cannot name {}, which begins with root", quote(absolute)));
    }
    let path = if first.starts_with(ROOT) { fixed.join(".") } else { format!("{ROOT}.{}", fixed.join(".")) };
    let path = path.to_lowercase();
    let rule = format!("the rule places into {}", quote(&path));

    let mut found: Option<&Queue<'_>> = None;
    for name in path.split('.') {
        if let Some(leaf) = found.filter(|queue| queue.queues.is_empty() && !queue.parent) {
            return Err(format!("{rule}, but {} is a leaf; give it parent: true", quote(leaf.name)));
        }
        let candidates = found.map_or(std::slice::from_ref(root), |queue| &queue.queues);
        found = candidates.iter().find(|queue| queue.name == name);
        if found.is_none() {
            return check_missing_queue(&rule, create);
        }
    }
    let is_parent = found.is_some_and(|queue| queue.parent);
    let has_further_rules = fixed.len() < chain.len();
    match (is_parent, has_further_rules) {
        (true, false) => Err(format!("{rule}, which is a parent and so takes no applications")),
        (false, true) => Err(format!("{rule} and below, so that queue needs parent: true")),
        _ => Ok(()),
    }
}

/// YUNIKORN-1816: 1.3 wants every queue on the way to be marked as a parent, even the last.
fn check_target_in_1_3(chain: &[&Rule<'_>], create: bool, root: &Queue<'_>) -> Result<(), String> {
    let mut path = ROOT.to_owned();
    let mut dynamic = false;
    for rule in chain {
        let value = rule.value.to_lowercase();
        match rule.name {
            FIXED if value.starts_with(ROOT) => {
                path = value;
                dynamic = false;
            }
            FIXED if dynamic => ROOT.clone_into(&mut path),
            FIXED => path = format!("{path}.{value}"),
            _ => dynamic = true,
        }
    }
    let rule = format!("the rule places into {}", quote(&path));
    let mut candidates = std::slice::from_ref(root);
    for name in path.split('.') {
        match candidates.iter().find(|queue| queue.name == name) {
            None => return check_missing_queue(&rule, create),
            Some(queue) if queue.parent => candidates = &queue.queues,
            Some(queue) => return Err(format!("{rule}, and 1.3 then wants parent: true on {}", quote(queue.name))),
        }
    }
    Ok(())
}

fn check_missing_queue(rule: &str, create: bool) -> Result<(), String> {
    if create {
        Ok(())
    } else {
        Err(format!("{rule}, but no queue is spelled so in lower case and the rule lacks create: true"))
    }
}
