//! The state of each feed, which decides whether what a follower has is up to date.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::feed::FeedUpdate;
use crate::snapshot::{Listing, Need};

/// After an outage every feed is back within this time, unless it has trouble of its own.
const RECOVERY_TIME: Duration = Duration::from_secs(20);

/// Whether a follower is in touch with its cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Link {
    Lost(String),
    Starting,
    Up,
}

#[derive(Default)]
pub struct FeedStates(BTreeMap<Listing, State>);

enum State {
    Starting,
    Up {
        since: Instant,
        /// When it last brought anything.
        heard: Instant,
    },
    Lost {
        since: Instant,
        why: String,
    },
    /// It cannot be listed. Judgements go on without it, and see it as unread.
    Unread,
}

impl FeedStates {
    /// Returns whether the listing is new.
    pub fn add(&mut self, listing: &Listing) -> bool {
        let is_new = !self.0.contains_key(listing);
        self.0.entry(listing.clone()).or_insert(State::Starting);
        is_new
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.0.keys()
    }

    /// Whether a feed answers `need`, by itself or as part of its whole list.
    pub fn cover(&self, need: &Need) -> bool {
        if let Need::List(listing) = need
            && self.0.contains_key(listing)
        {
            return true;
        }
        if !matches!(need, Need::List(_) | Need::Get(_)) {
            return false;
        }
        self.0.iter().any(|(listing, state)| matches!(state, State::Up { .. }) && includes(listing, need))
    }

    pub fn overall(&self) -> Link {
        let mut link = Link::Up;
        for state in self.0.values() {
            match state {
                State::Lost { why, .. } => return Link::Lost(why.clone()),
                State::Starting => link = Link::Starting,
                State::Up { .. } | State::Unread => {}
            }
        }
        link
    }

    /// The time up to which every feed that is up has told of all changes.
    pub fn heard(&self) -> Option<Instant> {
        let heard = self.0.values().filter_map(|state| match state {
            State::Up { heard, .. } => Some(*heard),
            State::Starting | State::Lost { .. } | State::Unread => None,
        });
        heard.min()
    }

    /// Whether that feed has been lost for a while, though the server answers another.
    pub fn fails_alone(&self, listing: &Listing) -> bool {
        let lost = match self.0.get(listing) {
            Some(State::Lost { since, .. }) => *since,
            Some(State::Unread) => return self.overall() == Link::Up && self.heard().is_some(),
            _ => return false,
        };
        let is_sound = |state: &State| match state {
            State::Up { since, heard } => since.elapsed() >= RECOVERY_TIME && *heard > lost + RECOVERY_TIME / 2,
            State::Starting | State::Lost { .. } | State::Unread => false,
        };
        lost.elapsed() >= RECOVERY_TIME && self.0.values().any(is_sound)
    }

    pub fn note(&mut self, listing: &Listing, update: &FeedUpdate) {
        let Some(state) = self.0.get_mut(listing) else { return };
        let now = Instant::now();
        match (&mut *state, update) {
            (_, FeedUpdate::Whole(Err(_))) => *state = State::Unread,
            (State::Lost { why, .. }, FeedUpdate::Lost(latest)) => why.clone_from(latest),
            (_, FeedUpdate::Lost(why)) => *state = State::Lost { since: now, why: why.clone() },
            (State::Up { heard, .. }, _) => *heard = now,
            (_, _) => *state = State::Up { since: now, heard: now },
        }
    }
}

/// Whether `listing` selects every object of the kind and namespace that `need` is about.
fn includes(listing: &Listing, need: &Need) -> bool {
    listing.kind == *need.kind()
        && listing.labels.is_empty()
        && listing.fields.is_empty()
        && (listing.namespace.is_none() || listing.namespace.as_deref() == need.namespace())
}
