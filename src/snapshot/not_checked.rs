//! What a report says in place of something that it could not read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Need, Unread};
use crate::base::words::joined;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotChecked {
    pub what: String,
    pub why: String,
    /// Whether the only reason is that files do not hold it, and no verdict rests on it.
    pub is_not_in_files: bool,
}

impl NotChecked {
    pub fn new(what: impl Into<String>, why: impl fmt::Display) -> Self {
        Self { what: what.into(), why: why.to_string(), is_not_in_files: false }
    }

    /// For something that only deepens a judgement.
    pub fn unread(what: impl Into<String>, why: &Unread) -> Self {
        Self { is_not_in_files: matches!(why, Unread::NotInFiles(_)), ..Self::new(what, why) }
    }

    /// One entry for each namespace and reason, naming the kinds of thing that were not read there.
    pub(super) fn of_reads(reads: &BTreeMap<Need, Unread>) -> Vec<Self> {
        let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (need, unread) in reads {
            let why = match unread {
                // Nothing can exist of a type that the server lacks.
                Unread::NotInstalled(_) | Unread::Pending | Unread::NotAsked => continue,
                Unread::NotInFiles(_) => "the files hold none".to_owned(),
                _ => unread.to_string(),
            };
            groups
                .entry((need.namespace(), why, matches!(unread, Unread::NotInFiles(_))))
                .or_default()
                .insert(things(need));
        }
        let place = |namespace: Option<&str>| namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
        groups
            .into_iter()
            .map(|((namespace, why, is_not_in_files), things)| Self {
                what: joined(things) + &place(namespace),
                why,
                is_not_in_files,
            })
            .collect()
    }
}

fn things(need: &Need) -> String {
    match (need, &*need.kind().name) {
        (Need::Log { .. }, _) => "pods' logs".to_owned(),
        (_, "Pod") => "pods".to_owned(),
        (_, name) if name.ends_with('s') => format!("{name}es"),
        (_, name) => format!("{name}s"),
    }
}
