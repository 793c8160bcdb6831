//! Finds out why the operator does not take the step that the model predicts.

use super::fixable::FixableFinding;
use super::fixes::Fix;
use super::ids::{CHILD_WRITE_REFUSED, INGRESS_WRITE_FAILED, OPERATOR_NOT_RECONCILING};
use super::wording::child_line;
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::base::time::SignedDuration;
use crate::flink::api::MAX_NAME_LENGTH;
use crate::flink::evidence::operator::Operator;
use crate::flink::model::bluegreen::{Obstacle, ParentFacts, Row};
use crate::snapshot::{Kind, Listing, Object, Read};

/// A working operator usually reacts within this time.
const REACTS_BY: SignedDuration = SignedDuration::from_secs(5);

const MANAGES_INGRESS: &str = "kubernetes.operator.ingress.manage";

/// The four causes here look alike from outside, so one check tells them apart.
pub fn stalled(facts: &ParentFacts) -> Option<FixableFinding> {
    if facts.view.is_older(facts.due(), REACTS_BY)
        && !facts.is_overdue()
        && facts.pass.as_ref().is_some_and(|pass| !pass.throws)
        && (facts.status.failure().is_none() || facts.spec_written() > facts.status.heartbeat)
    {
        facts.watch();
    }
    operator_absent(facts)
        .or_else(|| ingress_write_failed(facts))
        .or_else(|| child_write_refused(facts))
        .or_else(|| operator_silent(facts))
}

fn postponed(facts: &ParentFacts) -> String {
    format!("Nothing, until the operator looks. Then: {}", facts.next())
}

fn operator_absent(facts: &ParentFacts) -> Option<FixableFinding> {
    let outage = facts.operator_outage()?;
    let operator = facts.operator.as_ref().ok()?;
    let is_needed = facts.due().is_some() || facts.is_in_transition() || facts.row() == Some(Row::PollSavepoint);
    let finding = if is_needed {
        facts.stuck(OPERATOR_NOT_RECONCILING, "The operator is not reconciling this parent.").since(facts.due())
    } else {
        facts.at_risk(OPERATOR_NOT_RECONCILING, "The operator is not running, so no change would be deployed.")
    };
    let mut fault =
        FixableFinding::from(finding.evidence(outage).advice([operator.advice_to_get_it_running()]).shared());
    if is_needed {
        fault.next = Some(postponed(facts));
    }
    Some(fault)
}

fn operator_silent(facts: &ParentFacts) -> Option<FixableFinding> {
    let pass = facts.pass.as_ref()?;
    if pass.obstacle.is_some() || !facts.is_overdue() || facts.gave_up_on_savepoint() {
        return None;
    }
    let heartbeat = facts.view.ago(facts.status.heartbeat);
    let evidence = if pass.row == Row::Initialize {
        format!("It was created {} and has no status", facts.view.ago(facts.parent.object.meta().creation_timestamp))
    } else if let Some(edited) = facts.status_edited() {
        format!("The status was edited {}, which does not wake the operator", facts.view.ago(Some(edited)))
    } else if facts.spec_written() > facts.status.heartbeat {
        format!("The spec changed {}; the operator last wrote {heartbeat}", facts.view.ago(facts.spec_written()))
    } else {
        format!("The operator last wrote {heartbeat}")
    };
    let finding = facts
        .stuck(OPERATOR_NOT_RECONCILING, "The operator has a step to take and is not taking it.")
        .since(facts.due())
        .likely()
        .evidence(evidence);
    let check = facts.operator_log(
        "Check that it is running and watches this namespace. Its log also shows a write that was refused.",
    );
    let fixes = [Fix::RemoveLeftover, Fix::Wake];
    let fault = if facts.status_edited().is_some() {
        FixableFinding::from(finding).fix(facts, "Wake it:", &fixes).advise([check])
    } else {
        FixableFinding::from(finding).advise([check]).fix(facts, "If it is well, wake it:", &fixes)
    };
    Some(FixableFinding { next: Some(postponed(facts)), ..fault })
}

fn child_write_refused(facts: &ParentFacts) -> Option<FixableFinding> {
    let pass = facts.pass.as_ref()?;
    let finding = facts
        .stuck(CHILD_WRITE_REFUSED, "The operator cannot write the child, and leaves no error or Event to say so.")
        .since(facts.due());
    if pass.obstacle == Some(Obstacle::NoJob) {
        let fix = "Add spec.template.spec.job. A session cluster cannot be deployed Blue/Green.";
        return Some(finding.evidence("The template has no job").advise(fix).into());
    }
    if pass.obstacle == Some(Obstacle::NeverDeployed) {
        let child = facts.named()?;
        if !facts.is_overdue() && child.error_message().is_none() {
            return None;
        }
        let finding = finding
            .evidence(child_line(child))
            .evidence(
                "It was never deployed, and the operator fails when it patches such a child with a savepoint path",
            )
            .run("It never ran, so it holds no state. Delete it:", Command::on("delete", child.object.id()))
            .run("Then see what is left:", facts.command("diagnose"));
        return Some(finding.into());
    }
    let throws_if_refused = pass.otherwise.as_ref().is_some_and(|otherwise| otherwise.throws);
    let colour = pass.writes?;
    let looks_refused = throws_if_refused
        && !pass.throws
        && facts.is_overdue()
        && facts.looping.is_none()
        && facts.status_edited().is_none();
    if !looks_refused {
        return None;
    }
    let name = colour.child_of(facts.id()).name;
    let is_too_long = name.len() > MAX_NAME_LENGTH;
    let is_alive = facts.operator.as_ref().is_ok_and(Operator::is_available)
        || facts.spec_written().is_some_and(|written| Some(written) <= facts.status.heartbeat)
        || facts.named().is_some_and(|child| child.object.status_written() > facts.due());
    if !is_alive && !is_too_long {
        return None;
    }
    let due = facts.view.ago(facts.due());
    let mut finding =
        finding.evidence(format!("The operator is alive, yet {name} has been due to be written since {due}"));
    if is_too_long {
        finding =
            finding.evidence(format!("That name has {} characters, and the limit is {MAX_NAME_LENGTH}", name.len()));
    }
    let log = facts.operator_log(
        "The operator's log has the reason, usually from the validating webhook. Correct the template; leave the webhook on.",
    );
    let finding = finding.advice([log]).likely_if(!is_too_long);
    let retry = "If the webhook was only down, wake the operator:";
    let mut fault = FixableFinding::from(finding).or_retry(facts, retry, &[Fix::Wake]);
    fault.next = Some("The operator tries the same write again, less and less often.".to_owned());
    Some(fault)
}

/// The parent's own Ingress. It comes from a list, so that all the parents in a namespace share one request.
fn ingress(facts: &ParentFacts) -> Read<Object> {
    let all = facts.view.list(&Listing::new(&Kind::INGRESS, Some(&facts.id().namespace))).all();
    all.map(|all| all.into_iter().find(|ingress| ingress.name() == facts.id().name)).into()
}

fn ingress_write_failed(facts: &ParentFacts) -> Option<FixableFinding> {
    if !facts.parent.has_ingress {
        return None;
    }
    let is_cutover = facts.is_overdue()
        && (facts.row() == Some(Row::Finish)
            || facts.pass.as_ref()?.deletes.is_some() && facts.other()?.object.is_terminating());
    let child = facts.named()?;
    if !facts.is_active() && !is_cutover {
        return None;
    }
    let service = format!("{}-rest", child.object.name());
    let evidence = match ingress(facts) {
        Read::Absent => format!("Ingress {} does not exist", facts.id().name),
        Read::Present(found) => {
            let backend = found.value().pointer("/spec/rules/0/http/paths/0/backend/service/name")?.as_str()?;
            if backend == service {
                return None;
            }
            format!("Ingress {} points at {backend}, not {service}", facts.id().name)
        }
        Read::Unread(_) if is_cutover => {
            format!("{} is ready, and switching the Ingress is all that remains", child.colour)
        }
        Read::Unread(_) => return None,
    };
    let settings = facts.settings(&facts.parent.template);
    if settings.is(MANAGES_INGRESS, "false") {
        return None;
    }
    let mut finding = facts
        .stuck(
            INGRESS_WRITE_FAILED,
            "The operator seems unable to write the parent's Ingress. It fails there before it looks at any change.",
        )
        .since(facts.due())
        .likely()
        .evidence(evidence)
        .advice([
            facts.operator_log("The operator's log has the reason."),
            Advice::say("Correct or remove spec.ingress; that edit starts no transition."),
        ]);
    if facts.is_overdue() {
        let next = format!("Nothing, until the Ingress can be written. Then: {}", facts.next());
        return Some(FixableFinding { next: Some(next), ..finding.into() });
    }
    // If the option could not be read, Ingress management may be off, and then a healthy parent looks like this too.
    finding.severity = if settings.get(MANAGES_INGRESS).known().is_ok() { Severity::AtRisk } else { Severity::Note };
    Some(finding.into())
}
