//! A child that the operator does not recognise, or does not see.

use serde_json::json;

use super::{CHILD_IDENTITY_BROKEN, CHILD_NOT_SELECTED, FixableFinding};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::flink::api::parent::State;
use crate::flink::api::{Colour, PARENT};
use crate::flink::model::bluegreen::{PATIENCE, ParentFacts};
use crate::snapshot::Object;

/// One thing wrong with one object.
struct Flaw {
    blocks: bool,
    evidence: String,
    advice: Advice,
}

pub fn child_identity_broken(facts: &ParentFacts) -> Option<FixableFinding> {
    let children = facts.children.as_ref().ok()?;
    let named = facts.status.state().filter(|state| *state != State::Initializing).map(State::colour);
    let misfits = children.misfits.iter().map(|object| mislabelled(facts, object));
    let misnamed = children
        .known
        .iter()
        .filter(|child| child.colour.child_of(facts.id()) != *child.object.id())
        .map(|child| mislabelled(facts, &child.object));
    let strays = children.strays.iter().map(|(colour, object)| Flaw {
        blocks: named == Some(*colour),
        evidence: format!(
            "{} has no owner reference to this parent, so the operator does not see it, and would overwrite it",
            object.name()
        ),
        advice: adopt(facts, object, "If it is this parent's child, restore its owner reference:"),
    });
    let uid = facts.parent.object.meta().uid.as_ref();
    let is_orphan = |object: &&Object| {
        let mut owners =
            object.meta().owner_references.iter().filter(|owner| owner.kind == PARENT.name && !owner.uid.is_empty());
        owners.any(|owner| uid.is_some_and(|uid| *uid != owner.uid))
    };
    let orphans = children.known.iter().map(|child| &child.object).filter(is_orphan).map(|object| Flaw {
        blocks: false,
        evidence: format!(
            "{} names an earlier parent's uid as its owner, so the garbage collector will delete it",
            object.name()
        ),
        advice: adopt(facts, object, "Point it at this parent:"),
    });
    let flaws: Vec<_> = misfits.chain(misnamed).chain(strays).chain(orphans).collect();
    flaws.first()?;
    let mut finding = facts.at_risk(CHILD_IDENTITY_BROKEN, "The children's labels or owners do not match this parent. Do not delete the odd one out: it may hold the state.");
    if flaws.iter().any(|flaw| flaw.blocks) {
        finding.severity = Severity::Stuck;
    }
    Some(
        flaws
            .into_iter()
            .fold(finding.advice([facts.freeze()]), |finding, flaw| {
                finding.evidence(flaw.evidence).advice([flaw.advice])
            })
            .into(),
    )
}

fn mislabelled(facts: &ParentFacts, object: &Object) -> Flaw {
    let label = object
        .label(Colour::LABEL)
        .map_or_else(|| "no colour label".to_owned(), |value| format!("the colour label {value:?}"));
    match Colour::BOTH.into_iter().find(|colour| colour.child_of(facts.id()) == *object.id()) {
        Some(colour) => Flaw {
            blocks: true,
            evidence: format!("{} has {label}", object.name()),
            advice: Advice::run(
                "Restore the label:",
                Command::on("label", object.id())
                    .with([&*format!("{}={}", Colour::LABEL, colour.label()), "--overwrite"]),
            ),
        },
        None => Flaw {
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
    let child = facts
        .children
        .as_ref()
        .ok()?
        .known
        .iter()
        .find(|child| !child.has_status && child.object.meta().finalizers.is_empty())?;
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
    let finding = facts
        .stuck(CHILD_NOT_SELECTED, summary)
        .since(child.created())
        .evidence(format!("{} was created {} and has no status or finalizer, though its parent is being reconciled", child.colour, facts.view.ago(child.created())))
        .evidence_from(selector.as_ref().map(|selector| format!("kubernetes.operator.label.selector is {selector}, and children inherit no labels")))
        .advise("Widen or remove kubernetes.operator.label.selector, and restart the operator. A label added by hand lasts only until the next write.");
    Some(finding.likely_if(selector.is_none()).into())
}
