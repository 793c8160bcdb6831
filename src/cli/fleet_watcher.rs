//! Follows the jobs of one cluster or of several, for as long as the command runs.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use futures::future::select_all;

use super::args::clusters::{ClusterChoice, Clusters};
use super::args::reach::Reach;
use super::args::selection::Selection;
use super::args::target;
use super::context::Context;
use crate::analysis::controller::Controller;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::time::Timestamp;
use crate::report::json::Versioned;
use crate::report::status;
use crate::snapshot::ObjectRef;
use crate::source::dated::DatedClusterSummary;
use crate::source::fleet::{Fleet, VerdictChange};
use crate::source::follow::{Follower, Link};
use crate::terminal::{Format, Printer};

/// How often Flink is asked, and how often a list is read that may not be watched.
const POLL: Duration = Duration::from_secs(30);
const RECONNECT: Duration = Duration::from_secs(30);

pub struct FleetWatcher<'a> {
    pub selection: &'a Selection,
    pub clusters: &'a Clusters,
    pub reach: Reach,
}

/// What has happened on one cluster, and how all of them stand. There is one every second, even if nothing happens.
pub struct FleetUpdate<'a> {
    pub context: &'a str,
    pub changes: &'a [VerdictChange],
    /// The state of the connection to that cluster, if it has changed.
    pub link: Option<&'a Link>,
    /// The clusters that have been heard from, in the order in which they were named.
    pub clusters: Vec<DatedClusterSummary>,
    /// Whether that is all of them.
    pub is_complete: bool,
    pub now: Timestamp,
}

/// Keeps the latest summary of each cluster, so that every update can show all of them.
struct Publisher<F> {
    latest: Vec<Option<DatedClusterSummary>>,
    on_update: F,
}

impl FleetWatcher<'_> {
    /// Ends when it is told to stop, when `on_update` fails, or when the only cluster cannot even be set up.
    pub async fn run(&self, context: &Context, on_update: impl FnMut(&FleetUpdate) -> Result<()>) -> Result<()> {
        let choices = self.clusters.choices(context)?;
        let publisher = RefCell::new(Publisher { latest: vec![None; choices.len()], on_update });
        let all = choices.iter().enumerate().map(|(index, choice)| Box::pin(self.follow(choice, index, &publisher)));
        tokio::select! {
            (Err(error), ..) = select_all(all) => Err(error),
            () = stop_signal() => Ok(()),
        }
    }

    async fn follow(
        &self,
        ClusterChoice { name, context }: &ClusterChoice,
        index: usize,
        publisher: &RefCell<Publisher<impl FnMut(&FleetUpdate) -> Result<()>>>,
    ) -> Result<Infallible> {
        let flink = context.controllers().flink;
        let mut last_link = Link::Starting;
        let mut input = loop {
            let error = match self.selection.open(context, flink.kinds()).await {
                Ok(input) => break input,
                Err(error) => error,
            };
            // A cluster that was named as one of several may come back, and must not end the watch on the others.
            let Some(name) = name else { return Err(error) };
            if error.kind == ErrorKind::Usage {
                return Err(error);
            }
            let link = if_changed(&mut last_link, &Link::Lost(error.to_string()));
            publisher.borrow_mut().publish(
                index,
                DatedClusterSummary::unreached(name.clone()),
                &[],
                link,
                Timestamp::now(),
            )?;
            tokio::time::sleep(RECONNECT).await;
        };
        let cluster = input.source.cluster().ok_or_else(|| Error::usage("only a cluster can be followed"))?;
        input.set_reach(self.reach);
        let is_wanted = |id: &ObjectRef| target::selects(&input.targets, id);
        let mut fleet = Fleet::new(Follower::new(input.source, &cluster, POLL), &flink, input.scope, &is_wanted);
        loop {
            let changes = fleet.next().await;
            context.printer.spare_images(changes.iter().flat_map(|change| &change.after).flat_map(|job| job.images()));
            let link = if_changed(&mut last_link, fleet.link());
            publisher.borrow_mut().publish(index, fleet.sample(), &changes, link, fleet.now())?;
        }
    }
}

impl<F: FnMut(&FleetUpdate) -> Result<()>> Publisher<F> {
    fn publish(
        &mut self,
        index: usize,
        summary: DatedClusterSummary,
        changes: &[VerdictChange],
        link: Option<&Link>,
        now: Timestamp,
    ) -> Result<()> {
        let context = summary.context.clone();
        self.latest[index] = Some(summary);
        let clusters: Vec<_> = self.latest.iter().flatten().cloned().collect();
        let is_complete = clusters.len() == self.latest.len();
        (self.on_update)(&FleetUpdate { context: &context, changes, link, clusters, is_complete, now })
    }
}

impl FleetUpdate<'_> {
    /// Prints one line of JSON for each change of verdict.
    pub fn log(&self, printer: &Printer, is_wanted: impl Fn(&VerdictChange) -> bool) -> Result<()> {
        for change in self.changes.iter().filter(|change| is_wanted(change)) {
            if let Some(line) = status::turn(self.context, change.before.as_deref(), change.after.as_deref(), self.now)
            {
                printer.document(&Format::JsonLine, &Versioned::new(line))?;
            }
        }
        Ok(())
    }

    /// Says on standard error that a cluster is lost, or found.
    pub fn tell_of_link(&self, printer: &Printer) {
        match self.link {
            Some(Link::Lost(why)) => {
                printer.warn(&format!("{} is not seen as it is now; trying again: {why}", self.context));
            }
            Some(Link::Up) => printer.status(&format!("Following {}.", self.context)),
            Some(Link::Starting) | None => {}
        }
    }
}

/// Remembers the new link, and gives it back if it is of another kind than the last. A new reason for the same outage
/// is no change.
fn if_changed<'l>(last: &'l mut Link, new: &Link) -> Option<&'l Link> {
    let has_changed = std::mem::discriminant(last) != std::mem::discriminant(new);
    last.clone_from(new);
    has_changed.then_some(last)
}

/// Waits for Ctrl-C or SIGTERM. The first process of a container would ignore them unless it handles them itself.
async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminated) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminated.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    drop(tokio::signal::ctrl_c().await);
}
