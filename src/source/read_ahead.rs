//! Judges each job of a fleet as soon as Flink has answered for it, while the others' answers are on their way.

use std::collections::{BTreeMap, BTreeSet};

use super::requests::{Priority, Reply, Requests};
use super::{Judged, Source};
use crate::snapshot::{Need, View};
use crate::terminal::Meter;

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

impl Source {
    /// Fetches what `prefetch` asks of Flink for each item. One that asks nothing is not judged.
    pub(super) async fn read_ahead<I, T>(
        &mut self,
        items: &[&I],
        prefetch: impl Fn(&View, &I),
        judge: &impl Fn(&View, &I) -> T,
    ) -> HeadStart<T> {
        let mut head_start = HeadStart::none(items.len());
        let Some(cluster) = self.cluster() else { return head_start };
        let mut requests = Requests::new(&cluster);
        let mut askers = BTreeMap::new();
        let mut parsed_objects = BTreeMap::new();
        let mut unasked = items.iter().enumerate();
        let mut meter = Meter::new("Asking Flink", Some(items.len()));
        loop {
            // Finding out what to ask takes time too, so the server gets its first requests before all are known.
            while requests.has_room()
                && let Some((index, item)) = unasked.next()
            {
                let view = View::new(&self.snapshot);
                prefetch(&view, item);
                let notes = view.into_notes();
                let mut needs = notes.needs;
                needs.retain(|need| matches!(need, Need::Flink { .. }) && !askers.contains_key(need));
                if needs.is_empty() {
                    continue;
                }
                parsed_objects.insert(index, notes.parsed);
                requests.ask(&needs, Priority::Routine);
                askers.extend(needs.into_iter().map(|need| (need, index)));
            }
            let Some(replies) = requests.next().await else { break };
            let Some(&index) = replies.first().and_then(|reply| askers.get(&reply.need)) else { continue };
            for Reply { need, answer, .. } in replies {
                self.record(need, answer);
            }
            let view = View::with_parsed(&self.snapshot, parsed_objects.remove(&index).unwrap_or_default());
            let value = judge(&view, items[index]);
            let notes = view.into_notes();
            if notes.is_provisional() {
                head_start.lacking.insert(index, notes.needs);
            } else {
                head_start.results[index] = Some(Judged { value, trace: notes.trace });
            }
            self.printer.learn(notes.consulted);
            meter.tick();
            // The connections make progress only while this task waits.
            tokio::task::yield_now().await;
        }
        // What another item has asked for has come since, and may change what this one needs.
        head_start.lacking.retain(|_, needs| !needs.is_empty() && needs.iter().all(|need| !askers.contains_key(need)));
        head_start
    }
}
