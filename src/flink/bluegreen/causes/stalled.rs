//! The model has a step, and the operator is not taking it.

use super::{CHILD_WRITE_REFUSED, Fault, INGRESS_WRITE_FAILED, OPERATOR_NOT_RECONCILING, child_line};
use crate::analysis::command::Command;
use crate::analysis::finding::{Advice, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::MAX_NAME_LENGTH;
use crate::flink::bluegreen::facts::Case;
use crate::flink::bluegreen::parent::Phase;
use crate::flink::bluegreen::pass::{Obstacle, Row};
use crate::flink::bluegreen::plan::Mend;
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{Kind, Listing, NotChecked, Object, Unread};

/// A live operator usually reacts within this.
const PROMPT: SignedDuration = SignedDuration::from_secs(5);

/// These look alike from outside, so one check tells them apart.
pub fn stalled(case: &Case) -> Option<Fault> {
    if case.view.is_older(case.due(), PROMPT)
        && !case.is_overdue()
        && case.step.as_ref().is_some_and(|step| !step.throws)
        && case.status.failure().is_none_or(|_| case.spec_written() > case.status.heartbeat)
    {
        case.watch();
    }
    operator_absent(case)
        .or_else(|| ingress_write_failed(case))
        .or_else(|| child_write_refused(case))
        .or_else(|| operator_silent(case))
}

impl Case<'_> {
    /// Why the operator cannot be looking at this parent, where its own objects show that.
    pub fn operator_outage(&self) -> Option<String> {
        let operator = self.operator.as_ref().ok()?;
        let is_suspect = self.is_overdue() || self.status.phase == Phase::NoStatus;
        operator.outage().or_else(|| {
            is_suspect.then(|| {
                operator.blind_spot(&self.view, &self.parent.object).or_else(|| operator.leaderless(&self.view))
            })?
        })
    }
}

fn postponed(case: &Case) -> String {
    format!("Nothing, until the operator looks. Then: {}", case.next())
}

fn operator_absent(case: &Case) -> Option<Fault> {
    let outage = case.operator_outage()?;
    let operator = case.operator.as_ref().ok()?;
    let is_needed = case.due().is_some() || case.is_in_transition() || case.row() == Some(Row::PollSavepoint);
    let finding = if is_needed {
        case.stuck(OPERATOR_NOT_RECONCILING, "The operator is not reconciling this parent.").since(case.due())
    } else {
        case.at_risk(OPERATOR_NOT_RECONCILING, "The operator is not running, so no change would be deployed.")
    };
    let finding = finding.evidence(outage).run(
        "Get it running and watching this object. Do not edit the status meanwhile:",
        Command::on("describe", operator.deployment.id()),
    );
    Some(Fault { next: is_needed.then(|| postponed(case)), ..finding.into() })
}

fn operator_silent(case: &Case) -> Option<Fault> {
    let step = case.step.as_ref().filter(|step| step.obstacle.is_none() && case.is_overdue())?;
    if case.gave_up_on_savepoint() {
        return None;
    }
    let evidence = match (step.row, case.status_edited()) {
        (Row::Initialize, _) => {
            format!("It was created {} and has no status", case.view.ago(case.parent.object.meta().creation_timestamp))
        }
        (_, Some(edited)) => {
            format!("The status was edited {}, which does not wake the operator", case.view.ago(Some(edited)))
        }
        _ if case.spec_written() > case.status.heartbeat => {
            format!(
                "The spec changed {}; the operator last wrote {}",
                case.view.ago(case.spec_written()),
                case.view.ago(case.status.heartbeat)
            )
        }
        _ => format!("The operator last wrote {}", case.view.ago(case.status.heartbeat)),
    };
    let finding = case
        .stuck(OPERATOR_NOT_RECONCILING, "The operator has a step to take and is not taking it.")
        .since(case.due())
        .likely()
        .evidence(evidence);
    let check = case.operator_log(
        "Check that it is running and watches this namespace. Its log also shows a write that was refused.",
    );
    let fault = if case.status_edited().is_some() {
        Fault::from(finding).mend(case, "Wake it:", &[Mend::RemoveLeftover, Mend::Wake]).advise([check])
    } else {
        Fault::from(finding.advice([check])).mend(case, "If it is well, wake it:", &[Mend::RemoveLeftover, Mend::Wake])
    };
    Some(Fault { next: Some(postponed(case)), ..fault })
}

fn child_write_refused(case: &Case) -> Option<Fault> {
    let step = case.step.as_ref()?;
    let finding = case
        .stuck(CHILD_WRITE_REFUSED, "The operator cannot write the child, and leaves no error or Event to say so.")
        .since(case.due());
    if step.obstacle == Some(Obstacle::NoJob) {
        return Some(
            finding
                .evidence("The template has no job")
                .advise("Add spec.template.spec.job. A session cluster cannot be deployed Blue/Green.")
                .into(),
        );
    }
    if step.obstacle == Some(Obstacle::NeverDeployed) {
        let child = case.named().filter(|child| case.is_overdue() || child.error_message().is_some())?;
        let finding = finding
            .evidence(child_line(child))
            .evidence(
                "It was never deployed, and the operator throws when it patches such a child with a savepoint path",
            )
            .run("It never ran, so it holds no state. Delete it:", Command::on("delete", child.object.id()))
            .run("Then:", case.command("diagnose"));
        return Some(finding.into());
    }
    let throws_if_refused = step.otherwise.as_ref().is_some_and(|otherwise| otherwise.throws);
    let colour = step.writes.filter(|_| {
        throws_if_refused
            && !step.throws
            && case.is_overdue()
            && case.looping.is_none()
            && case.status_edited().is_none()
    })?;
    let name = colour.child_of(case.id()).name;
    let is_too_long = name.len() > MAX_NAME_LENGTH;
    let is_alive = case.operator.as_ref().is_ok_and(Operator::is_available)
        || case.spec_written().is_some_and(|written| Some(written) <= case.status.heartbeat)
        || case.named().is_some_and(|child| child.object.status_written() > case.due());
    if !is_alive && !is_too_long {
        return None;
    }
    let finding = finding
        .evidence(format!("The operator is alive, yet {name} has been due to be written since {}", case.view.ago(case.due())))
        .evidence_from(is_too_long.then(|| format!("That name has {} characters, and the limit is {MAX_NAME_LENGTH}", name.len())))
        .advice([case.operator_log("The operator's log has the reason, usually from the validating webhook. Correct the template; leave the webhook on.")]);
    let fault = Fault::from(finding.likely_if(!is_too_long)).or_retry(
        case,
        "If the webhook was only down, wake the operator:",
        &[Mend::Wake],
    );
    Some(Fault { next: Some("The operator tries the same write again, less and less often.".to_owned()), ..fault })
}

/// The parent's own Ingress, read by one list for each namespace.
fn ingress(case: &Case) -> Option<Result<Option<Object>, Unread>> {
    let listed = || case.view.list(&Listing::new(&Kind::INGRESS, Some(&case.id().namespace)));
    case.parent
        .has_ingress
        .then(|| listed().map(|all| all.into_iter().find(|ingress| ingress.name() == case.id().name)))
}

pub fn ingress_gap(case: &Case) -> Option<NotChecked> {
    Some(NotChecked::new(format!("Ingresses in namespace {}", case.id().namespace), &ingress(case)?.err()?))
}

fn ingress_write_failed(case: &Case) -> Option<Fault> {
    let ingress = ingress(case)?;
    let is_cutover = case.is_overdue()
        && (case.row() == Some(Row::Finish)
            || case.step.as_ref()?.deletes.is_some() && case.other()?.object.is_terminating());
    let child = case.named().filter(|_| case.is_active() || is_cutover)?;
    let service = format!("{}-rest", child.object.name());
    let evidence = match ingress {
        Ok(None) => format!("Ingress {} does not exist", case.id().name),
        Ok(Some(found)) => {
            let backend = found
                .value()
                .pointer("/spec/rules/0/http/paths/0/backend/service/name")?
                .as_str()
                .filter(|backend| *backend != service)?;
            format!("Ingress {} points at {backend}, not {service}", case.id().name)
        }
        Err(_) if is_cutover => format!("{} is ready, and switching the Ingress is all that remains", child.colour),
        Err(_) => return None,
    };
    let settings = case.operator.as_ref().ok().and_then(|operator| operator.settings(&case.view));
    if settings.as_ref().is_some_and(|settings| {
        settings.get("kubernetes.operator.ingress.manage").is_some_and(|value| value == "false")
    }) {
        return None;
    }
    let mut finding = case
        .stuck(
            INGRESS_WRITE_FAILED,
            "The operator seems unable to write the parent's Ingress. It throws there before it looks at any change.",
        )
        .since(case.due())
        .likely()
        .evidence(evidence)
        .advice([
            case.operator_log("The operator's log has the reason."),
            Advice::say("Correct or remove spec.ingress; that edit starts no transition."),
        ]);
    if !case.is_overdue() {
        // With Ingress management off, this is how a sound parent looks.
        finding.severity = if settings.is_some() { Severity::AtRisk } else { Severity::Note };
    }
    Some(Fault {
        next: case.is_overdue().then(|| format!("Nothing, until the Ingress can be written. Then: {}", case.next())),
        ..finding.into()
    })
}
