//! Foresees the causes that applying a parent would lead to. `diagnose` knows each cause by its traces, but before an
//! apply there are none yet, so these checks go by the model's step.

use super::{room, state};
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::preview::Start;
use crate::base::time;
use crate::flink::api::spec::{self, Weight};
use crate::flink::api::timers::Timer;
use crate::flink::api::{Colour, MAX_NAME_LENGTH};
use crate::flink::causes::bluegreen::{
    self, ACTIVE_CHILD_UNHEALTHY, CHANGE_DROPPED_NOT_READY, CHILD_WRITE_REFUSED, EDIT_IN_TRANSITION, GRACE_TOO_SHORT,
    GREEN_STRANDED, INVALID_DURATION, LEFTOVER_CHILD, OPTION_IGNORED, REVERT_IN_TRANSITION, SAVEPOINT_TRIGGER_FAILED,
    STALE_READINESS, STATE_NOT_CARRIED,
};
use crate::flink::diagnosis::bluegreen::family;
use crate::flink::diagnosis::examine::check_next_deploy;
use crate::flink::evidence::children::Child;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::flink::preview::obstacles;
use crate::snapshot::Object;

/// The checks for what the operator or Flink would refuse. The model has these cases in a step's `otherwise`.
const REFUSALS: &[fn(&ParentFacts) -> Option<Finding>] = &[refused_name, refused_spec, no_savepoint_now];
const CHECKS: &[fn(&ParentFacts) -> Option<Finding>] =
    &[dropped, no_savepoint_later, strands_green, revert_in_transition, stale_readiness, room::for_both_colours];

/// The findings for a manifest, given what was `diagnosed` in the supposed state.
pub fn findings(
    before: Option<&ParentFacts>,
    facts: &ParentFacts,
    manifest: &Object,
    mut diagnosed: Vec<Finding>,
) -> Vec<Finding> {
    // What ails a child says nothing of the spec that replaces it, which may well be the cure.
    if facts.start().is_some() {
        let family = family(facts);
        let running = family.children.iter().copied().find(|child| child.is_ready());
        diagnosed = bluegreen::find(facts).into_iter().map(|fault| fault.finding).collect();
        // Whether this start inherits the loss from an earlier edit is judged along with its state.
        diagnosed.retain(|finding| finding.cause != EDIT_IN_TRANSITION);
        check_next_deploy(&family.review, family.template, running, &mut diagnosed);
    }
    if facts.row() == Some(Row::Drop) {
        diagnosed.retain(|finding| finding.cause != ACTIVE_CHILD_UNHEALTHY);
    }
    let blame_manifest = |finding: Finding| {
        if [INVALID_DURATION, GRACE_TOO_SHORT].contains(&finding.cause) { finding.in_manifest() } else { finding }
    };
    diagnosed = diagnosed.into_iter().map(blame_manifest).collect();
    let foreseen = REFUSALS.iter().chain(CHECKS).filter_map(|check| check(facts));
    for finding in foreseen.chain(state::findings(before, facts, manifest)) {
        match diagnosed.iter_mut().find(|known| known.cause == finding.cause) {
            Some(known) if !known.is_fault() && finding.is_fault() => *known = finding,
            Some(_) => {}
            None => diagnosed.push(finding),
        }
    }
    // Either of these two causes reports the same loss of state, and also says why.
    let has = |cause| diagnosed.iter().any(|finding| finding.is_fault() && finding.cause == cause);
    if has(GREEN_STRANDED) || (has(LEFTOVER_CHILD) && matches!(facts.start(), Some((_, Start::OwnState(_))))) {
        diagnosed.retain(|finding| finding.cause != STATE_NOT_CARRIED);
    }
    // A revert is an edit too, and its own finding says more.
    if REVERT_IN_TRANSITION.is_in(&diagnosed) {
        diagnosed.retain(|finding| finding.cause != EDIT_IN_TRANSITION);
    }
    // An ignored option does a running job no harm, but whoever applies it counts on it.
    for finding in diagnosed.iter_mut().filter(|finding| finding.cause == OPTION_IGNORED) {
        finding.severity = Severity::AtRisk;
    }
    let rank =
        |finding: &Finding| bluegreen::ALL.iter().position(|cause| *cause == finding.cause).unwrap_or(usize::MAX);
    diagnosed.sort_by_key(|finding| (finding.severity, rank(finding)));
    diagnosed
}

fn dropped(facts: &ParentFacts) -> Option<Finding> {
    if facts.row() != Some(Row::Drop) {
        return None;
    }
    let colour = facts.status.state()?.colour();
    let condition = facts.named().map_or_else(|| "missing".to_owned(), |child| child.condition());
    let summary = "The operator would mark this change as done and never deploy it. Applying it again would not help.";
    let finding = Finding::new(CHANGE_DROPPED_NOT_READY, Severity::Stuck, facts.id(), summary);
    let advice = format!(
        "Do not apply it until {colour} is ready. If it will not recover, `kubectl bluegreen rollback -f` deploys a manifest onto it as it is."
    );
    Some(finding.evidence(format!("{colour} is {condition}")).advise(advice))
}

fn refused_name(facts: &ParentFacts) -> Option<Finding> {
    let name = |colour: Colour| colour.child_of(facts.id()).name;
    let colour = Colour::BOTH.into_iter().find(|colour| name(*colour).len() > MAX_NAME_LENGTH)?;
    let summary = match colour {
        Colour::Blue => "Neither child can be deployed under this name.",
        Colour::Green => "Blue can be deployed under this name, but green cannot, so every transition fails.",
    };
    let longest = MAX_NAME_LENGTH - (name(Colour::Green).len() - facts.id().name.len());
    let finding = Finding::new(CHILD_WRITE_REFUSED, Severity::AtRisk, facts.id(), summary).evidence(format!(
        "{} has {} characters, and the limit is {MAX_NAME_LENGTH}",
        name(colour),
        name(colour).len()
    ));
    let is_hit = facts.overlong_name().is_some();
    Some(finding.advise(format!("Give the parent a name of at most {longest} characters.")).stuck_if_certain(is_hit))
}

fn refused_spec(facts: &ParentFacts) -> Option<Finding> {
    let objections = facts.objections_to_child();
    let summary = "Nothing validates a parent, so the apply succeeds, but the operator refuses a child with this spec.";
    Some(obstacles::refused_spec(facts.id(), summary, &objections)?.stuck_if_certain(facts.start().is_some()))
}

fn no_savepoint_now(facts: &ParentFacts) -> Option<Finding> {
    let lack = facts.objection_to_savepoint()?;
    let colour = facts.named()?.colour;
    let summary =
        format!("The savepoint cannot be taken. Its directory is read from the running {colour}, never the template.");
    let finding = obstacles::objected(SAVEPOINT_TRIGGER_FAILED, facts.id(), &summary, &[lack])?.advise(
        "Set it in the operator's defaults first, or deploy from a savepoint of your own with a savepointRedeployNonce.",
    );
    Some(finding.stuck_if_certain(true))
}

fn no_savepoint_later(facts: &ParentFacts) -> Option<Finding> {
    let template = &facts.parent.template;
    if !template.is_stateful() {
        return None;
    }
    let lack = facts.lacks_savepoint_directory(template)?;
    let summary = "Every transition of a stateful job takes a savepoint, and a job with this spec cannot take one.";
    let finding = obstacles::objected(SAVEPOINT_TRIGGER_FAILED, facts.id(), summary, &[lack])?;
    let fix = "Set it in flinkConfiguration now: once the job runs without it, adding it takes a savepoint too.";
    Some(finding.advise(fix))
}

/// The child whose job is restarted in place.
fn restarted<'c>(facts: &'c ParentFacts) -> Option<&'c Child> {
    let (colour, _) = facts.start().filter(|(_, start)| *start != Start::Undisturbed)?;
    facts.named().filter(|child| child.colour == colour && child.was_deployed())
}

pub fn strands_green(facts: &ParentFacts) -> Option<Finding> {
    let template = &facts.parent.template;
    let green = restarted(facts)?;
    if green.colour != Colour::Green || facts.other().is_some() {
        return None;
    }
    let changes = facts.changes_from(green, template);
    if !template.is_stateful() {
        return None;
    }
    let is_untried = changes.iter().any(|change| change.weight > Weight::Ignore && !change.is_job_state());
    let summary = format!(
        "This starts green in place. If it is not ready within {}, the parent forgets green, and the next edit starts \
         blue without its state.",
        time::brief(facts.parent.options.or_default(Timer::Grace))
    );
    let finding = if is_untried {
        Finding::new(GREEN_STRANDED, Severity::AtRisk, facts.id(), summary)
            .advise("Get green running as it is, then make the other changes by a transition.")
    } else {
        Finding::new(GREEN_STRANDED, Severity::Note, facts.id(), summary)
    };
    Some(finding.advise("If it does abort, run diagnose before any edit or revert."))
}

/// The old colour, if the edit is written to a transition's target while that colour still does the work.
fn old_colour_beside_edit<'c>(facts: &'c ParentFacts) -> Option<&'c Child> {
    if facts.row() == Some(Row::Repatch) { facts.old_colour_at_work() } else { None }
}

/// A revert does not turn a transition back. It is one more change to the target.
fn revert_in_transition(facts: &ParentFacts) -> Option<Finding> {
    let old = old_colour_beside_edit(facts)?;
    let target = facts.named()?;
    let differs = |child| spec::heaviest(&facts.changes_from(child, &facts.parent.template)) > Some(Weight::Ignore);
    if differs(old) || !differs(target) {
        return None;
    }
    let summary = format!(
        "This is what {} runs, and applying it aborts nothing. {} gets the old code with the new release's state, and {0} is deleted.",
        old.colour, target.colour
    );
    let finding = Finding::new(REVERT_IN_TRANSITION, Severity::AtRisk, facts.id(), summary);
    Some(finding.run(
        format!("Stay on {} first. After that, this manifest is safe to apply:", old.colour),
        facts.action(Intent::to(Verb::Abort)),
    ))
}

fn stale_readiness(facts: &ParentFacts) -> Option<Finding> {
    let old = old_colour_beside_edit(facts)?;
    let target = restarted(facts)?;
    if !target.is_ready() || revert_in_transition(facts).is_some() {
        return None;
    }
    let summary = format!(
        "{} counts as ready on its present spec, so {} may be deleted before the new spec has run (FLINK-41074).",
        target.colour, old.colour
    );
    Some(Finding::new(STALE_READINESS, Severity::AtRisk, facts.id(), summary).advise("Apply it after the transition."))
}
