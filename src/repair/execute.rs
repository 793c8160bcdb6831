//! Carries out a confirmed plan. It plans again before every write, and writes only what was confirmed.

use std::time::{Duration, Instant};

use super::journal::{Journal, Shelf};
use crate::cluster::{Cluster, Failure, Mode};
use crate::error::{Error, Result};
use crate::plan::{Action, Plan, Refusal, Step};
use crate::report::plan::title;
use crate::snapshot::{Object, View};
use crate::source::Source;
use crate::terminal;

/// How often one step may lose to another writer.
const MAX_CONFLICTS: u32 = 30;
/// How often one step may go unanswered.
const MAX_SILENCES: u32 = 2;
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Sends every step as a dry run, so that a missing right stops the repair before it starts.
pub async fn rehearse(cluster: &Cluster, plan: &Plan) -> Result<()> {
    for step in &plan.steps {
        match cluster.write(step, Mode::DryRun).await {
            // The server checks rights before it checks the version, and the real write reads afresh.
            Err(failure) if !failure.is_conflict() => {
                return Err(Error::new(format!("a dry run of \"{}\" failed: {failure}", title(step))));
            }
            _ => {}
        }
    }
    Ok(())
}

pub struct Execution<'a> {
    pub cluster: &'a Cluster,
    pub confirmed: &'a Plan,
    pub shelf: Shelf,
    pub journal: Journal,
    /// How long to wait for a deleted object to go.
    pub patience: Duration,
}

impl Execution<'_> {
    pub async fn run(&mut self, source: &mut Source, planner: impl Fn(&View) -> Plan) -> Result<()> {
        let mut remaining = &self.confirmed.steps[..];
        let (mut conflicts, mut silences) = (0, 0);
        let mut waiting_since = None;
        while !remaining.is_empty() {
            source.refresh().await?;
            let fresh = source.read(|view| self.replan(view, &planner, remaining)).await?;
            let skipped = self.check(&fresh, remaining)?;
            for step in &remaining[..skipped] {
                let state = if step.action == Action::AwaitGone || silences > 0 { "done" } else { "no longer needed" };
                terminal::status(&format!("{}: {state}", title(step)));
                (conflicts, silences) = (0, 0);
            }
            remaining = &remaining[skipped..];
            let Some(step) = fresh.steps.first() else { break };
            if step.action == Action::AwaitGone {
                self.keep_waiting(step, &mut waiting_since).await?;
                continue;
            }
            waiting_since = None;
            match self.write(step).await? {
                Ok(()) => {
                    let verb = if step.action == Action::Delete { "deleted" } else { "patched" };
                    terminal::status(&format!("{} {verb}", step.object.id().full_name()));
                    (remaining, conflicts, silences) = (&remaining[1..], 0, 0);
                }
                Err(failure) if failure.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(failure) if failure.is_conflict() => {
                    return Err(Error::new(format!(
                        "another writer keeps changing {}; stop it first",
                        step.object.id()
                    )));
                }
                Err(failure) if failure.may_have_been_stored() && silences < MAX_SILENCES => {
                    terminal::warn(&format!(
                        "{failure}; reading {} to see whether the write was stored",
                        step.object.id()
                    ));
                    silences += 1;
                }
                Err(failure) => return Err(Error::new(format!("\"{}\" failed: {failure}", title(step)))),
            }
        }
        Ok(())
    }

    /// The steps that remain. A cluster may keep no sign that an edit is unseen, so while nothing has reacted to our
    /// last one, the planner is shown the object without it and asked how it would wake the controller.
    fn replan(&self, view: &View, planner: impl Fn(&View) -> Plan, remaining: &[Step]) -> Plan {
        let plan = planner(view);
        if !plan.steps.is_empty() || !remaining.iter().all(|step| step.wakes) {
            return plan;
        }
        let done = &self.confirmed.steps[..self.confirmed.steps.len() - remaining.len()];
        let Some(rewound) = done.last().and_then(|edit| rewind(view, edit)) else { return plan };
        let mut plan = planner(&rewound);
        plan.steps.retain(|step| step.wakes);
        plan
    }

    /// How many of the remaining steps are no longer needed; an error if `fresh` holds anything unconfirmed.
    fn check(&self, fresh: &Plan, remaining: &[Step]) -> Result<usize> {
        let subject = &self.confirmed.subject;
        if fresh.subject_uid != self.confirmed.subject_uid {
            let reason = fresh.refusals.first().filter(|_| fresh.subject_uid.is_none()).map(|refusal| &*refusal.why);
            return Err(Error::new(
                reason.map_or_else(|| format!("{subject} was deleted and created again"), str::to_owned),
            ));
        }
        let changed = |detail: &str| {
            Error::new(format!("{subject} changed, and the plan is no longer the one confirmed{detail}"))
        };
        let refused = |refusal: &Refusal| changed(&format!(": {}", refusal.why.trim_end_matches('.')));
        let is_new = |cause| self.confirmed.refusals.iter().all(|known| known.cause != cause);
        if let Some(refusal) = fresh.refusals.iter().find(|refusal| refusal.cause.is_none() && is_new(None)) {
            return Err(refused(refusal));
        }
        if fresh.hazards.iter().any(|hazard| self.confirmed.hazards.iter().all(|known| known.id != hazard.id)) {
            return Err(changed(""));
        }
        // A controller that has moved by itself needs no waking; the check afterwards shows whether it has.
        if remaining.iter().all(|step| step.wakes)
            && !fresh.steps.iter().all(|step| remaining.iter().any(|known| known.is_same(step)))
        {
            return Ok(remaining.len());
        }
        // Once its steps are done, a plan refuses whatever it left to the user, but not what it promised to fix.
        let has_edits_left = remaining.iter().any(|step| step.action != Action::AwaitGone && !step.wakes);
        let is_promised = |refusal: &Refusal| refusal.cause.is_some_and(|cause| self.confirmed.fixes.contains(&cause));
        let is_setback = |refusal: &&Refusal| {
            has_edits_left && is_new(refusal.cause) && (self.journal.entries.is_empty() || is_promised(refusal))
        };
        let mut confirmed = remaining.iter().enumerate();
        let mut positions =
            fresh.steps.iter().map(|step| confirmed.find(|(_, known)| known.is_same(step)).map(|(at, _)| at));
        match positions.by_ref().collect::<Option<Vec<_>>>().ok_or_else(|| changed(""))?.first() {
            Some(first) => Ok(*first),
            None => fresh.refusals.iter().find(is_setback).map_or(Ok(remaining.len()), |refusal| Err(refused(refusal))),
        }
    }

    async fn keep_waiting(&self, step: &Step, since: &mut Option<Instant>) -> Result<()> {
        let since = since.get_or_insert_with(|| {
            terminal::status(&format!("Waiting until {} is gone...", step.object.id()));
            Instant::now()
        });
        if !self.patience.is_zero() && since.elapsed() > self.patience {
            let (id, finalizers) = (step.object.id(), step.object.meta().finalizers.join(", "));
            return Err(Error::new(format!("{id} is still held by {finalizers} after {:?}", self.patience)));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(())
    }

    /// The outer error is the journal's, the inner one the server's.
    async fn write(&mut self, step: &Step) -> Result<Result<(), Failure>> {
        self.journal.entries.push(step.into());
        if let Err(error) = self.shelf.save(&self.journal) {
            self.journal.entries.pop();
            return Err(error);
        }
        let answer = self.cluster.write(step, Mode::Store).await;
        match (&answer, self.journal.entries.last_mut()) {
            (Ok(()), Some(entry)) => entry.confirmed = true,
            (Err(failure), _) if !failure.may_have_been_stored() => drop(self.journal.entries.pop()),
            _ => {}
        }
        self.shelf.save(&self.journal)?;
        Ok(answer)
    }
}

/// The view without `edit`, if its object is still as the edit left it.
fn rewind<'s>(view: &View<'s>, edit: &Step) -> Option<View<'s>> {
    let current = view.get(edit.object.id()).ok()??;
    let content = |object: &Object| {
        let mut value = object.value().clone();
        value["metadata"].take();
        value
    };
    let earlier = current.patched(&edit.inverse()?).ok()?;
    (content(&current) == content(&edit.result()?)).then(|| view.supposing(edit.object.id(), Some(earlier)))
}
