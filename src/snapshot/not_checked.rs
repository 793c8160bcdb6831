//! What a report says in place of something that it could not read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::need::Need;
use super::read::Unread;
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

    /// For a read that would add detail, and that no verdict rests on.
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
            let is_not_in_files = matches!(unread, Unread::NotInFiles(_));
            groups.entry((need.namespace(), why, is_not_in_files)).or_default().insert(plural_of(need));
        }
        let mut entries = Vec::new();
        for ((namespace, why, is_not_in_files), things) in groups {
            let what = match namespace {
                Some(namespace) => format!("{} in namespace {namespace}", joined(things)),
                None => joined(things),
            };
            entries.push(Self { what, why, is_not_in_files });
        }
        entries
    }
}

/// What `need` reads, in the plural, such as `ConfigMaps`.
fn plural_of(need: &Need) -> String {
    if matches!(need, Need::Log { .. }) {
        return "pods' logs".to_owned();
    }
    match &*need.kind().name {
        "Pod" => "pods".to_owned(),
        name if name.ends_with('s') => format!("{name}es"),
        name => format!("{name}s"),
    }
}
