//! The vocabulary of `history`: what happened, in order, and how far back each source can tell.

use strum::IntoStaticStr;

use crate::base::time::{SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::snapshot::{NotChecked, ObjectRef};

/// An entry that comes again within this time is counted as a repeat. After a longer time it gets a line of its own.
const MAX_TIME_BETWEEN_REPEATS: SignedDuration = SignedDuration::from_mins(30);

pub struct Timeline {
    pub subject: ObjectRef,
    /// Oldest first, once it is arranged.
    pub entries: Vec<Entry>,
    pub reach: Vec<Reach>,
    pub not_checked: Vec<NotChecked>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub at: Timestamp,
    /// When it last happened.
    pub until: Timestamp,
    pub count: u64,
    pub source: Witness,
    /// The name of the resource.
    pub object: String,
    pub weight: Weight,
    pub text: String,
    /// For a release, the savepoint or checkpoint that it started from.
    pub started_from: Option<String>,
}

/// Where an entry is known from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Witness {
    Events,
    Pods,
    Flink,
    Snapshots,
    Resource,
    Journals,
}

/// The sort of an entry, which decides how it is marked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Weight {
    Release,
    /// Somebody asked for something.
    Change,
    Trouble,
    Routine,
}

/// How far back one source can tell.
pub struct Reach {
    pub source: Witness,
    /// `None` if it holds nothing.
    pub since: Option<Timestamp>,
    /// Why it reaches no further.
    pub limit: &'static str,
}

impl Entry {
    pub fn new(at: Timestamp, source: Witness, object: &str, weight: Weight, text: impl Into<String>) -> Self {
        Self {
            at,
            until: at,
            count: 1,
            source,
            object: object.to_owned(),
            weight,
            text: text.into(),
            started_from: None,
        }
    }

    /// Splits an entry into its first and its last time, if one of `borders` lies between them. An Event keeps only
    /// those two times.
    fn split_at(self, borders: &[Timestamp]) -> Vec<Self> {
        if !borders.iter().any(|border| self.at < *border && *border <= self.until) {
            return vec![self];
        }
        let between = self.count.saturating_sub(2);
        let more = if between > 0 {
            format!(" (and {} since the first)", counted(between, "more time"))
        } else {
            String::new()
        };
        let last = Self { at: self.until, count: 1, text: format!("{}{more}", self.text), ..self.clone() };
        vec![Self { until: self.at, count: 1, ..self }, last]
    }

    fn is_repeated_by(&self, later: &Self) -> bool {
        self.source == later.source
            && self.object == later.object
            && self.compared_text().eq(later.compared_text())
            && later.at.duration_since(self.until) <= MAX_TIME_BETWEEN_REPEATS
    }

    /// The text without its digits if it tells of trouble, since the same fault comes with another offset or id each
    /// time.
    fn compared_text(&self) -> impl Iterator<Item = char> {
        self.text.chars().filter(|character| self.weight != Weight::Trouble || !character.is_ascii_digit())
    }
}

impl Timeline {
    /// Puts the entries in order, folds the repeats within each release, and drops what was over before `since`.
    pub fn arrange(&mut self, since: Option<Timestamp>) {
        let releases = self.entries.iter().filter(|entry| entry.weight == Weight::Release).map(|entry| entry.at);
        let borders: Vec<_> = releases.chain(since).collect();
        let mut all: Vec<_> = self.entries.drain(..).flat_map(|entry| entry.split_at(&borders)).collect();
        if let Some(since) = since {
            all.retain(|entry| entry.until >= since);
        }
        all.sort_by_key(|entry| entry.at.as_second());
        let mut latest_release = 0;
        for entry in all {
            if entry.weight == Weight::Release {
                latest_release = self.entries.len();
            }
            match self.entries[latest_release..].iter_mut().rfind(|earlier| earlier.is_repeated_by(&entry)) {
                Some(first) => {
                    first.until = first.until.max(entry.until);
                    first.count = first.count.saturating_add(entry.count);
                }
                None => self.entries.push(entry),
            }
        }
    }
}
