//! Label selectors, as `-l` takes them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use kube::core::{Expression, Selector};
use regex::{Captures, Regex};

use crate::base::error::{Error, Result};

/// Parses kubectl's syntax: `a=b`, `a==b`, `a!=b`, `a`, `!a`, `a in (x,y)` and `a notin (x)`, joined by commas.
pub fn parse(text: &str) -> Result<Selector> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x-u) ^\s* (?: ! \s* (?<absent>[\w./-]+)
            | (?<key>[\w./-]+) (?: \s* (?<op>==|!=|=) \s* (?<value>[\w.-]*) | \s+ (?<set>in|notin) \s* \( (?<values>[\w.,\s-]*) \) )?
            ) \s* (?:,|$)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut terms = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let term = TERM.captures(rest).ok_or_else(|| Error::usage(format!("{rest:?} is not a label selector")))?;
        terms.push(expression(&term));
        rest = &rest[term[0].len()..];
    }
    Ok(terms.into_iter().collect())
}

fn expression(term: &Captures) -> Expression {
    let part = |name| term.name(name).map_or("", |found| found.as_str());
    if term.name("absent").is_some() {
        return Expression::DoesNotExist(part("absent").to_owned());
    }
    let values = || part("values").split(',').map(|value| value.trim().to_owned()).collect::<BTreeSet<_>>();
    let key = part("key").to_owned();
    match (part("op"), part("set")) {
        ("=" | "==", _) => Expression::Equal(key, part("value").to_owned()),
        ("!=", _) => Expression::NotEqual(key, part("value").to_owned()),
        (_, "in") => Expression::In(key, values()),
        (_, "notin") => Expression::NotIn(key, values()),
        _ => Expression::Exists(key),
    }
}

#[cfg(test)]
mod tests {
    use kube::core::SelectorExt;

    use super::*;

    #[test]
    fn selects_as_the_server_does() {
        let labels = [("team".to_owned(), "pay".to_owned()), ("a.io/tier".to_owned(), "1".to_owned())].into();
        let selects = |text| parse(text).unwrap().matches(&labels);
        for text in ["", "team", "team=pay", "team == pay, a.io/tier!=2", "team in (x, pay),!other", "other notin (x)"]
        {
            assert!(selects(text), "{text}");
        }
        for text in ["other", "!team", "team=", "team!=pay", "team notin (pay)", "team=pay,a.io/tier in (2)"] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn refuses_other_text() {
        for text in ["a b", "a in (x", "=x", "a=b=c"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
