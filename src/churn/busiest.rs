//! Who writes the most, loop or not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Churn;
use crate::snapshot::ObjectRef;

const MAX_WRITERS: usize = 5;

#[derive(Default)]
pub struct Busy {
    pub writer: String,
    pub writes: u64,
    /// The object that it wrote most often, of those that still exist, and how often.
    pub favourite: Option<(ObjectRef, u64)>,
}

impl Churn {
    /// The busiest first. `None` is every namespace.
    pub fn busiest(&self, namespace: Option<&str>) -> Vec<Busy> {
        let is_wanted = |place: &str| namespace.is_none_or(|namespace| namespace == place);
        let mut all = BTreeMap::<_, Busy>::new();
        for ((_, writer), writes) in self.forgotten.iter().filter(|((place, _), _)| is_wanted(place)) {
            all.entry(self.writers[*writer].name()).or_default().writes += writes;
        }
        for (resource, history) in self.objects.iter().filter(|(resource, _)| is_wanted(&resource.namespace)) {
            let mut here = BTreeMap::<_, u64>::new();
            history
                .writes()
                .for_each(|(writer, writes)| *here.entry(self.writers[writer].name()).or_default() += writes);
            for (writer, writes) in here {
                let busy = all.entry(writer).or_default();
                busy.writes += writes;
                if busy.favourite.as_ref().is_none_or(|(_, most)| writes > *most) {
                    busy.favourite = Some((resource.reference(history.kind.as_deref()), writes));
                }
            }
        }
        let mut all: Vec<_> =
            all.into_iter().map(|(writer, busy)| Busy { writer: writer.to_owned(), ..busy }).collect();
        all.sort_by_key(|busy| Reverse(busy.writes));
        all.truncate(MAX_WRITERS);
        all
    }
}
