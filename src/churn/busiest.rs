//! Ranks the writers by how much they write, whether or not they are in a loop.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::intake::Churn;
use crate::snapshot::ObjectRef;

const MAX_WRITERS: usize = 5;

#[derive(Default)]
pub struct BusyWriter {
    pub writer: String,
    pub writes: u64,
    /// The object that it wrote most often, of those that still exist, and how often.
    pub favourite: Option<(ObjectRef, u64)>,
}

impl Churn {
    /// The busiest writers in a namespace, or in all of them for `None`. The busiest comes first.
    pub fn busiest(&self, namespace: Option<&str>) -> Vec<BusyWriter> {
        let is_wanted = |place: &str| namespace.is_none_or(|namespace| namespace == place);
        let mut all = BTreeMap::<_, BusyWriter>::new();
        for ((_, writer), writes) in self.writes_to_deleted.iter().filter(|((place, _), _)| is_wanted(place)) {
            all.entry(self.writers[*writer].name()).or_default().writes += writes;
        }
        for (resource, history) in self.objects.iter().filter(|(resource, _)| is_wanted(&resource.namespace)) {
            let mut to_this_object = BTreeMap::<_, u64>::new();
            for (writer, writes) in history.writes() {
                *to_this_object.entry(self.writers[writer].name()).or_default() += writes;
            }
            for (writer, writes) in to_this_object {
                let busy = all.entry(writer).or_default();
                busy.writes += writes;
                if busy.favourite.as_ref().is_none_or(|(_, most)| writes > *most) {
                    busy.favourite = Some((resource.reference(history.kind.as_deref()), writes));
                }
            }
        }
        let mut all: Vec<_> =
            all.into_iter().map(|(writer, busy)| BusyWriter { writer: writer.to_owned(), ..busy }).collect();
        all.sort_by_key(|busy| Reverse(busy.writes));
        all.truncate(MAX_WRITERS);
        all
    }
}
