//! Judges each job of a fleet as soon as Flink has answered for it, while the others' answers are on their way.

use std::collections::BTreeMap;

use super::driver::Source;
use super::judged::{HeadStart, Judged};
use super::requests::{Priority, Reply, Requests};
use crate::snapshot::{Need, View};
use crate::terminal::Meter;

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
        // For each request, the index of the item that asked for it.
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
            let Some(first) = replies.first() else { continue };
            let Some(&index) = askers.get(&first.need) else { continue };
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
        // An item must be judged again if what it lacked has been fetched since for another item.
        head_start.lacking.retain(|_, needs| !needs.is_empty() && needs.iter().all(|need| !askers.contains_key(need)));
        head_start
    }
}
