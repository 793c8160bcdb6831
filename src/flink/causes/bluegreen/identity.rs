//! Finds a child that the operator does not recognise, or does not see.

use serde_json::json;

use super::fixable::FixableFinding;
use super::ids::{CHILD_IDENTITY_BROKEN, CHILD_NOT_SELECTED};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::flink::api::parent::State;
use crate::flink::api::{Colour, PARENT};
use crate::flink::model::bluegreen::{PATIENCE, ParentFacts};
use crate::snapshot::Object;

/// One thing wrong with one object.
struct IdentityFlaw {
    /// Whether it keeps the operator from going on.
    blocks: bool,
    evidence: String,
    advice: Advice,
}

pub fn child_identity_broken(facts: &ParentFacts) -> Option<FixableFinding> {
    let children = facts.children.as_ref().ok()?;
    let named = facts.status.state().filter(|state| *state != State::Initializing).map(State::colour);
    let mut flaws = Vec::new();
    for misfit in &children.mislabelled {
        flaws.push(mislabelled(facts, misfit));
    }
    for child in &children.known {
        if child.colour.child_of(facts.id()) != *child.object.id() {
            flaws.push(mislabelled(facts, &child.object));
        }
    }
    for (colour, stray) in &children.unowned {
        flaws.push(IdentityFlaw {
            blocks: named == Some(*colour),
            evidence: format!(
                "{} has no owner reference to this parent, so the operator does not see it, and would overwrite it",
                stray.name()
            ),
            advice: adopt(facts, stray, "If it is this parent's child, restore its owner reference:"),
        });
    }
    for child in &children.known {
        if is_owned_by_earlier_parent(facts, &child.object) {
            flaws.push(IdentityFlaw {
                blocks: false,
                evidence: format!(
                    "{} names an earlier parent's uid as its owner, so the garbage collector will delete it",
                    child.object.name()
                ),
                advice: adopt(facts, &child.object, "Point it at this parent:"),
            });
        }
    }
    if flaws.is_empty() {
        return None;
    }
    let summary = "The children's labels or owners do not match this parent. Do not delete the odd one out: it may hold the state.";
    let mut finding = facts.at_risk(CHILD_IDENTITY_BROKEN, summary).advice([facts.freeze()]);
    for flaw in flaws {
        if flaw.blocks {
            finding.severity = Severity::Stuck;
        }
        finding = finding.evidence(flaw.evidence).advice([flaw.advice]);
    }
    Some(finding.into())
}

fn is_owned_by_earlier_parent(facts: &ParentFacts, child: &Object) -> bool {
    let Some(uid) = &facts.parent.object.meta().uid else { return false };
    let mut owners = child.meta().owner_references.iter();
    owners.any(|owner| owner.kind == PARENT.name && !owner.uid.is_empty() && owner.uid != *uid)
}

fn mislabelled(facts: &ParentFacts, object: &Object) -> IdentityFlaw {
    let label = match object.label(Colour::LABEL) {
        Some(value) => format!("the colour label {value:?}"),
        None => "no colour label".to_owned(),
    };
    match Colour::BOTH.into_iter().find(|colour| colour.child_of(facts.id()) == *object.id()) {
        Some(colour) => IdentityFlaw {
            blocks: true,
            evidence: format!("{} has {label}", object.name()),
            advice: Advice::run(
                "Restore the label:",
                Command::on("label", object.id())
                    .with([&*format!("{}={}", Colour::LABEL, colour.label()), "--overwrite"]),
            ),
        },
        None => IdentityFlaw {
            blocks: true,
            evidence: format!(
                "{} names this parent as its owner and has {label}, but is not named as a child",
                object.name()
            ),
            advice: Advice::run(
                "If it is a copy, disown it:",
                Command::patch(object.id(), &json!({"metadata": {"ownerReferences": null}})),
            ),
        },
    }
}

fn adopt(facts: &ParentFacts, object: &Object, text: &str) -> Advice {
    let owner = json!({
        "apiVersion": PARENT.api_version(),
        "kind": PARENT.name,
        "name": facts.id().name,
        "uid": facts.parent.object.meta().uid,
        "blockOwnerDeletion": true,
        "controller": false,
    });
    Advice::run(text, Command::patch(object.id(), &json!({"metadata": {"ownerReferences": [owner]}})))
}

pub fn child_not_selected(facts: &ParentFacts) -> Option<FixableFinding> {
    let children = facts.children.as_ref().ok()?;
    let child = children.known.iter().find(|child| !child.has_status && child.object.meta().finalizers.is_empty())?;
    let operator = facts.operator.as_ref().ok();
    let selector = operator.and_then(|operator| operator.excluding_selector(&facts.view, &child.object.meta().labels));
    let ignored_for = facts.status.heartbeat?.duration_since(child.created()?);
    let is_cleared = operator.is_some_and(|operator| operator.option(&facts.view, "label.selector").known().is_ok());
    if selector.is_none() && (is_cleared || (ignored_for < PATIENCE && !child.spec.is_suspended())) {
        return None;
    }
    let summary = format!(
        "The operator does not see {}, so it never starts and every transition aborts (FLINK-41403).",
        child.colour
    );
    let mut finding = facts.stuck(CHILD_NOT_SELECTED, summary).since(child.created()).evidence(format!(
        "{} was created {} and has no status or finalizer, though its parent is being reconciled",
        child.colour,
        facts.view.ago(child.created())
    ));
    if let Some(selector) = &selector {
        finding = finding
            .evidence(format!("kubernetes.operator.label.selector is {selector}, and children inherit no labels"));
    }
    let finding = finding.advise(
        "Widen or remove kubernetes.operator.label.selector, and restart the operator. A label added by hand lasts only \
         until the next write.",
    );
    Some(finding.likely_if(selector.is_none()).into())
}
