//! The vocabulary of `history`: what happened, in order, and how far back each source can tell.

use strum::IntoStaticStr;

use crate::base::time::{SignedDuration, Timestamp};
use crate::base::words::counted;
use crate::snapshot::{NotChecked, ObjectRef};

/// The same thing after a longer quiet is news again.
const ONE_SPELL: SignedDuration = SignedDuration::from_mins(30);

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Weight {
    Release,
    /// Somebody asked for something.
    Change,
    Trouble,
    Routine,
}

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

    /// An Event keeps only its first and last time. Where one of `borders` lies between them, each is told in its place.
    fn split_at(self, borders: &[Timestamp]) -> Vec<Self> {
        if !borders.iter().any(|border| self.at < *border && *border <= self.until) {
            return vec![self];
        }
        let between = self.count.checked_sub(2).filter(|more| *more > 0);
        let more =
            between.map(|more| format!(" (and {} since the first)", counted(more, "more time"))).unwrap_or_default();
        let last = Self { at: self.until, count: 1, text: format!("{}{more}", self.text), ..self.clone() };
        vec![Self { until: self.at, count: 1, ..self }, last]
    }

    /// The same fault comes with another offset or id each time.
    fn is_repeated_by(&self, later: &Self) -> bool {
        let [words, later_words] =
            [self, later].map(|it| it.text.chars().filter(|c| it.weight != Weight::Trouble || !c.is_ascii_digit()));
        (self.source, &self.object) == (later.source, &later.object)
            && words.eq(later_words)
            && later.at.duration_since(self.until) <= ONE_SPELL
    }
}

impl Timeline {
    /// Puts the entries in order, folds the repeats within each release, and drops what was over before `since`.
    pub fn arrange(&mut self, since: Option<Timestamp>) {
        let releases = self.entries.iter().filter(|entry| entry.weight == Weight::Release).map(|entry| entry.at);
        let borders: Vec<_> = releases.chain(since).collect();
        let mut all: Vec<_> = self.entries.drain(..).flat_map(|entry| entry.split_at(&borders)).collect();
        all.retain(|entry| Some(entry.until) >= since);
        all.sort_by_key(|entry| entry.at.as_second());
        let mut chapter = 0;
        for entry in all {
            if entry.weight == Weight::Release {
                chapter = self.entries.len();
            }
            match self.entries[chapter..].iter_mut().rfind(|earlier| earlier.is_repeated_by(&entry)) {
                Some(first) => {
                    first.until = first.until.max(entry.until);
                    first.count = first.count.saturating_add(entry.count);
                }
                None => self.entries.push(entry),
            }
        }
    }
}
