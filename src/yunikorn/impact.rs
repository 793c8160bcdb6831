//! What a new queue config does to the work that runs under the present one.

use super::causes::{QUEUE_ACCESS_CHANGED, QUEUE_NOT_A_LEAF, QUEUE_REMOVED, QUOTA_LOWERED};
use super::live;
use super::merged::Merged;
use super::queues::{Configured, Layout};
use super::resources::Resources;
use super::rest::{Application, Rest, is_within};
use super::scheduler::Scheduler;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::words::{counted, joined, some_of};
use crate::snapshot::View;

/// Of one kind, so that a rewrite of a large config still fits a screen.
const MAX_FINDINGS: usize = 5;

/// What happens to the applications in one queue.
enum Change<'l> {
    Removed,
    BecomesParent,
    /// In these settings.
    Access(Vec<&'static str>),
    Lowered {
        max: Resources,
        preempts_after: Option<&'l str>,
    },
}

pub fn findings(view: &View, scheduler: &Scheduler, after: &Merged) -> Vec<Finding> {
    let (before, rest) = (&scheduler.merged, Rest::new(view, scheduler.subject.namespace()));
    // A text that is refused or dropped has a finding of its own.
    let is_dropped = after.layers.intended().is_some_and(|layer| !layer.is_read());
    if is_dropped || !after.is_accepted() || before.text() == after.text() {
        return Vec::new();
    }
    let is_lagging = scheduler.live.as_ref().is_ok_and(|live| !live.runs(before.text()));
    let running = is_lagging.then(|| live::file(&rest).ok()).flatten();
    if running.is_none() && !before.is_accepted() {
        return Vec::new();
    }
    let texts = [running.as_ref().map_or(before.text(), String::as_bytes), after.text()];
    let [Some(old), Some(new)] = texts.map(|text| Layout::of(text, after.version)) else { return Vec::new() };
    // A queue that goes with its parent is covered by that.
    let has_parent = |name: &str| new.0.contains_key(name.rsplit_once('.').map_or(name, |(parent, _)| parent));
    let changes = old.0.iter().filter(|(name, _)| has_parent(name));
    let changes: Vec<_> = changes.filter_map(|(name, old)| Some((name, Change::of(old, new.0.get(name))?))).collect();
    if changes.is_empty() {
        return Vec::new();
    }
    let applications = scheduler.live.as_ref().map_err(Clone::clone).and_then(|_| rest.active_applications());
    if let Err(why) = &applications {
        view.do_without("which applications run in the queues that change", why);
    }
    let weigh = |(queue, change): (&String, Change)| {
        let inside = applications
            .as_ref()
            .ok()
            .map(|all| all.iter().filter(|it| is_within(&it.queue_name, queue)).collect::<Vec<_>>());
        change.finding(scheduler, queue, inside.as_deref())
    };
    condensed(changes.into_iter().filter_map(weigh).collect())
}

impl<'l> Change<'l> {
    fn of(old: &Configured, new: Option<&'l Configured>) -> Option<Self> {
        let Some(new) = new else { return Some(Self::Removed) };
        if old.is_leaf && !new.is_leaf {
            return Some(Self::BecomesParent);
        }
        let starts_to_preempt = old.preempts_after.is_none() && new.preempts_after.is_some();
        let max = if starts_to_preempt { new.max.clone() } else { new.max.tighter_than(&old.max) };
        let lowered = (!max.is_empty()).then_some(Self::Lowered { max, preempts_after: new.preempts_after.as_deref() });
        lowered.or_else(|| Some(old.access_unlike(new)).filter(|settings| !settings.is_empty()).map(Self::Access))
    }

    /// `inside` are the queue's applications, if they are known.
    fn finding(&self, scheduler: &Scheduler, queue: &str, inside: Option<&[&Application]>) -> Option<Finding> {
        let used: Option<Resources> = inside.map(|all| all.iter().flat_map(|it| it.used_resource.amounts()).collect());
        let (cause, severity, summary, advice) = match self {
            _ if inside.is_some_and(<[_]>::is_empty) => return None,
            Self::Lowered { max, .. } if used.as_ref().is_some_and(|used| used.over(max).is_empty()) => return None,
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
        let use_now = match (self, used) {
            (Self::Lowered { max, .. }, Some(used)) => Some(format!("It uses {}.", used.over(max))),
            _ => None,
        };
        let names = inside.map(|all| {
            let mut ids: Vec<_> = all.iter().map(|application| &application.id).collect();
            ids.sort();
            format!("It has {}: {}.", counted(ids.len(), "application"), some_of(&ids))
        });
        let finding = Finding::new(cause, severity, scheduler.subject.id(), summary).likely_if(inside.is_none());
        Some(finding.evidence_from(use_now).evidence_from(names).advise(advice))
    }
}

/// The worst few of each cause. The last of those counts the rest.
fn condensed(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.severity);
    let of_cause = |cause: Cause| {
        let mut all = findings.iter().filter(|finding| finding.cause == cause);
        let mut shown: Vec<_> = all.by_ref().take(MAX_FINDINGS).cloned().collect();
        if let (Some(last), more @ 1..) = (shown.last_mut(), all.count()) {
            last.evidence.push(format!("The like holds for {}.", counted(more, "more queue")).into());
        }
        shown
    };
    [QUOTA_LOWERED, QUEUE_NOT_A_LEAF, QUEUE_REMOVED, QUEUE_ACCESS_CHANGED].into_iter().flat_map(of_cause).collect()
}
