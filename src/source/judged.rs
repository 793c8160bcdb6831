//! The results of judgements, while and after their reads are fetched.

use std::collections::{BTreeMap, BTreeSet};

use crate::snapshot::{Need, Trace};

/// A judgement, and what it has read.
pub struct Judged<T> {
    pub value: T,
    pub trace: Trace,
}

/// How far the items have come before the first round of judging.
pub(super) struct HeadStart<T> {
    /// `None` for an item that needs more, or has not been judged.
    pub results: Vec<Option<Judged<T>>>,
    /// What some items are known to need, by index. It spares them a judgement that would only find that out.
    pub lacking: BTreeMap<usize, BTreeSet<Need>>,
}

impl<T> HeadStart<T> {
    pub fn none(count: usize) -> Self {
        Self { results: (0..count).map(|_| None).collect(), lacking: BTreeMap::new() }
    }
}
