//! What a new queue config does to the work that runs under the present one.

use super::causes::{QUEUE_ACCESS_CHANGED, QUEUE_NOT_A_LEAF, QUEUE_REMOVED, QUOTA_LOWERED};
use super::live;
use super::merged::Merged;
use super::queues::{ConfiguredQueue, Layout};
use super::resources::Resources;
use super::rest::{Application, Rest, is_within};
use super::scheduler::Scheduler;
use crate::analysis::finding::{Finding, Severity, sort_worst_first};
use crate::base::words::{counted, joined, some_of};
use crate::snapshot::View;

/// The most findings of one cause, so that the report on a rewrite of a large config still fits a screen.
const MAX_FINDINGS: usize = 5;

/// What happens to the applications in one queue.
enum Change<'l> {
    Removed,
    BecomesParent,
    /// These settings on who may run how much have changed.
    Access(Vec<&'static str>),
    Lowered {
        max: Resources,
        preempts_after: Option<&'l str>,
    },
}

pub fn findings(view: &View, scheduler: &Scheduler, after: &Merged) -> Vec<Finding> {
    let before = &scheduler.merged;
    let rest = Rest::new(view, scheduler.subject.namespace());
    // A text that is refused or dropped has a finding of its own.
    let is_dropped = after.layers.intended().is_some_and(|layer| !layer.is_read());
    if is_dropped || !after.is_accepted() || before.text() == after.text() {
        return Vec::new();
    }
    let Some(old) = running_layout(scheduler, &rest, after) else { return Vec::new() };
    let Some(new) = Layout::of(after.text(), after.version) else { return Vec::new() };
    let changes = changes(&old, &new);
    if changes.is_empty() {
        return Vec::new();
    }
    let applications = match &scheduler.live {
        Ok(_) => rest.active_applications(),
        Err(unread) => Err(unread.clone()),
    };
    if let Err(why) = &applications {
        view.do_without("which applications run in the queues that change", why);
    }
    let mut findings = Vec::new();
    for (queue, change) in changes {
        let inside: Option<Vec<_>> = match &applications {
            Ok(all) => Some(all.iter().filter(|application| is_within(&application.queue_name, queue)).collect()),
            Err(_) => None,
        };
        findings.extend(change.finding(scheduler, queue, inside.as_deref()));
    }
    condensed(findings)
}

/// The queues that the scheduler runs now. If it has not loaded what is stored, it is asked for them.
fn running_layout(scheduler: &Scheduler, rest: &Rest, after: &Merged) -> Option<Layout> {
    let stored = &scheduler.merged;
    let is_lagging = scheduler.live.as_ref().is_ok_and(|live| !live.runs(stored.text()));
    if is_lagging && let Ok(running) = live::file(rest) {
        return Layout::of(running.as_bytes(), after.version);
    }
    if !stored.is_accepted() {
        return None;
    }
    Layout::of(stored.text(), after.version)
}

fn changes<'l>(old: &'l Layout, new: &'l Layout) -> Vec<(&'l str, Change<'l>)> {
    let mut changes = Vec::new();
    for (name, queue) in &old.0 {
        // A queue that is removed together with its parent is covered by the finding on the parent.
        let parent = name.rsplit_once('.').map_or(name.as_str(), |(parent, _)| parent);
        if new.0.contains_key(parent)
            && let Some(change) = Change::of(queue, new.0.get(name))
        {
            changes.push((name.as_str(), change));
        }
    }
    changes
}

impl<'l> Change<'l> {
    fn of(old: &ConfiguredQueue, new: Option<&'l ConfiguredQueue>) -> Option<Self> {
        let Some(new) = new else { return Some(Self::Removed) };
        if old.is_leaf && !new.is_leaf {
            return Some(Self::BecomesParent);
        }
        let starts_to_preempt = old.preempts_after.is_none() && new.preempts_after.is_some();
        let max = if starts_to_preempt { new.max.clone() } else { new.max.tighter_than(&old.max) };
        if !max.is_empty() {
            return Some(Self::Lowered { max, preempts_after: new.preempts_after.as_deref() });
        }
        let settings = old.changed_access_settings(new);
        if settings.is_empty() { None } else { Some(Self::Access(settings)) }
    }

    /// Returns `None` if the change affects nothing that runs. `inside` are the queue's applications, if they are
    /// known.
    fn finding(&self, scheduler: &Scheduler, queue: &str, inside: Option<&[&Application]>) -> Option<Finding> {
        let mut evidence = Vec::new();
        if let Some(applications) = inside {
            if applications.is_empty() {
                return None;
            }
            if let Self::Lowered { max, .. } = self {
                let used: Resources =
                    applications.iter().flat_map(|application| application.used_resource.amounts()).collect();
                let excess = used.over(max);
                if excess.is_empty() {
                    return None;
                }
                evidence.push(format!("It uses {excess}."));
            }
            let mut ids: Vec<_> = applications.iter().map(|application| &application.id).collect();
            ids.sort();
            evidence.push(format!("It has {}: {}.", counted(ids.len(), "application"), some_of(&ids)));
        }
        let (cause, severity, summary, advice) = match self {
            Self::Access(settings) => (
                QUEUE_ACCESS_CHANGED,
                Severity::Note,
                format!(
                    "{queue} has a change of {}. Running pods stay; whether its applications may start more was not judged.",
                    joined(settings)
                ),
                "Check that their users are still admitted, and within their limits.",
            ),
            Self::Removed => (
                QUEUE_REMOVED,
                Severity::AtRisk,
                format!(
                    "{queue} is removed. What runs there goes on; a new or restarted application is rejected, or lands in the next placement rule's queue."
                ),
                "Move the applications to another queue first.",
            ),
            Self::BecomesParent => (
                QUEUE_NOT_A_LEAF,
                Severity::AtRisk,
                format!(
                    "{queue} becomes a parent. Applications that run in it get no more pods, not even to replace one."
                ),
                "Put the new queues elsewhere, or empty this one first.",
            ),
            Self::Lowered { max, preempts_after: Some(delay) } => (
                QUOTA_LOWERED,
                Severity::AtRisk,
                format!(
                    "{queue} is held to {max}. After {delay}, the scheduler deletes running pods for the use over that."
                ),
                "Scale the applications down first, or switch quota preemption off for this queue.",
            ),
            Self::Lowered { max, preempts_after: None } => (
                QUOTA_LOWERED,
                if inside.is_some() { Severity::AtRisk } else { Severity::Note },
                format!("{queue} is held to {max}. Pods over that run on, but one that ends cannot be replaced."),
                "Scale the applications down first.",
            ),
        };
        let finding = Finding::new(cause, severity, scheduler.subject.id(), summary).likely_if(inside.is_none());
        Some(finding.evidence_from(evidence).advise(advice))
    }
}

/// Keeps the worst few findings of each cause. The last one that is kept says how many more there are.
fn condensed(mut findings: Vec<Finding>) -> Vec<Finding> {
    sort_worst_first(&mut findings);
    let mut kept = Vec::new();
    for cause in [QUOTA_LOWERED, QUEUE_NOT_A_LEAF, QUEUE_REMOVED, QUEUE_ACCESS_CHANGED] {
        let mut of_cause = findings.iter().filter(|finding| finding.cause == cause);
        kept.extend(of_cause.by_ref().take(MAX_FINDINGS).cloned());
        let more = of_cause.count();
        if more > 0
            && let Some(last) = kept.last_mut()
        {
            last.evidence.push(format!("The like holds for {}.", counted(more, "more queue")).into());
        }
    }
    kept
}
