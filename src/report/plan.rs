//! Repair plans: as steps to confirm, as JSON, and as the manifests they lead to.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Voice, diff, json};
use crate::analysis::command::Command;
use crate::analysis::plan::{Action, Outcome, Part, Plan, Step};
use crate::base::error::Result;
use crate::files::yaml;
use crate::snapshot::Object;
use crate::terminal::{BOLD, CYAN, PLAIN, Page, RED, YELLOW};

/// A plan and what became of it.
pub struct Attempt {
    pub plan: Plan,
    pub outcome: Outcome,
    /// The id that `undo` takes, once anything has been sent.
    pub journal: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commands {
    Shown,
    Hidden,
}

pub fn page(voice: &Voice, plan: &Plan, commands: Commands) -> Page {
    let mut page = Page::default();
    page.styled(BOLD, &plan.subject.place()).text(&format!("  {}  ", plan.subject.kind.name));
    match (&plan.steps[..], &plan.refusals[..]) {
        ([], []) => page.line(PLAIN, "nothing to do"),
        ([], _) => page.line(YELLOW, "nothing that can be done for you"),
        _ if plan.fixes.is_empty() => page.line(PLAIN, "plan"),
        _ => page.line(
            PLAIN,
            &format!("plan for {}", plan.fixes.iter().map(|cause| cause.id).collect::<Vec<_>>().join(", ")),
        ),
    };
    for (number, step) in plan.steps.iter().enumerate() {
        page.end_line().line(BOLD, &format!("{}. {}", number + 1, title(step)));
        voice.prose(&mut page, "   ", &step.why);
        step.changes.iter().for_each(|change| diff::difference(&mut page, voice, change, "     "));
        if !step.then.is_empty() {
            voice.prose(&mut page, "   Then  ", &step.then);
        }
        if commands == Commands::Shown {
            page.text("   ").line(CYAN, &command(step, &plan.steps[..number]).line(&voice.cluster_flags));
        }
    }
    for hazard in &plan.hazards {
        page.end_line().line(RED.bold(), &format!("Hazard {}", hazard.id));
        voice.prose(&mut page, "  ", &format!("{} To go ahead, add --accept {}.", hazard.why, hazard.id));
    }
    for (label, notes) in [("Warning  ", warnings(plan)), ("No undo  ", plan.irreversible.clone())] {
        for note in notes {
            voice.prose(page.end_line(), label, &note);
        }
    }
    if !plan.afterwards.is_empty() {
        voice.advice(page.end_line(), "After    ", &plan.afterwards);
    }
    for refusal in &plan.refusals {
        page.end_line().line(
            YELLOW.bold(),
            &refusal.cause.map_or("Refused".to_owned(), |cause| format!("Not repaired: {}", cause.id)),
        );
        voice.prose(&mut page, "  ", &refusal.why);
        voice.advice(&mut page, "  Fix      ", &refusal.remedy);
    }
    for conflict in &plan.conflicts {
        diff::difference(page.end_line(), voice, conflict, "  ");
    }
    page
}

pub fn title(step: &Step) -> String {
    let id = step.object.id();
    match step.action {
        Action::Patch { .. } if step.wakes => format!("Annotate {id}"),
        Action::Patch { part: Part::Main, .. } => format!("Patch {id}"),
        Action::Patch { part: Part::Status, .. } => format!("Patch the status of {id}"),
        Action::Delete => format!("Delete {id}"),
        Action::AwaitGone => format!("Wait until {id} is gone"),
    }
}

/// The plan's own warnings, and one for each edit that another tool will revert.
fn warnings(plan: &Plan) -> Vec<String> {
    let edits =
        plan.steps.iter().filter(|step| matches!(step.action, Action::Patch { part: Part::Main, .. }) && !step.wakes);
    let reverted = edits.filter_map(|step| {
        let (id, managed_by) = (step.object.id(), step.object.managed_by()?);
        Some(format!("{id} is managed by {managed_by}, which will revert this. For a lasting fix, make the same change at its source."))
    });
    plan.warnings.iter().cloned().chain(reverted).collect()
}

/// The step as kubectl does it. A patch keeps its precondition, so it fails if the object has changed since.
fn command(step: &Step, earlier: &[Step]) -> Command {
    let id = step.object.id();
    let is_as_read = !step.wakes && earlier.iter().all(|earlier| earlier.object.id() != id);
    match &step.action {
        Action::Patch { part, patch } => {
            let mut patch = patch.clone();
            if let Some(version) = step.object.meta().resource_version.as_deref().filter(|_| is_as_read) {
                patch["metadata"]["resourceVersion"] = version.into();
            }
            if *part == Part::Status { Command::patch_status(id, &patch) } else { Command::patch(id, &patch) }
        }
        Action::Delete => Command::on("delete", id).with(["--wait=false"]),
        Action::AwaitGone => Command::on("wait", id).with(["--for=delete", "--timeout=5m"]),
    }
}

/// The objects that would change, as they would become, in a List.
pub fn manifests<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Result<String> {
    let steps = plans.into_iter().flat_map(|plan| &plan.steps);
    let results: BTreeMap<_, _> = steps.map(|step| (step.object.id(), step.result())).collect();
    let items: Vec<&Value> = results.values().flatten().map(Object::value).collect();
    yaml::to_string(&json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

pub fn json(voice: &Voice, attempts: &[Attempt]) -> impl Serialize {
    #[derive(Serialize)]
    struct Body<'a> {
        plans: Vec<Entry<'a>>,
    }
    #[derive(Serialize)]
    struct Entry<'a> {
        #[serde(flatten)]
        identity: json::Identity,
        fixes: Vec<&'static str>,
        steps: Vec<Value>,
        hazards: Vec<Value>,
        warnings: Vec<String>,
        irreversible: &'a [String],
        afterwards: json::Remedy,
        refusals: Vec<Refusal>,
        outcome: &'static str,
        journal: Option<&'a str>,
        error: Option<String>,
    }
    #[derive(Serialize)]
    struct Refusal {
        id: Option<&'static str>,
        why: String,
        #[serde(flatten)]
        remedy: json::Remedy,
    }
    let step = |step: &Step| {
        let (action, subresource, patch) = match &step.action {
            Action::Patch { part, patch } => ("patch", (*part == Part::Status).then_some("status"), Some(patch)),
            Action::Delete => ("delete", None, None),
            Action::AwaitGone => ("wait", None, None),
        };
        json!({
            "action": action,
            "object": step.object.id().to_string(),
            "subresource": subresource,
            "patch": patch,
            "why": voice.json_text(&step.why),
            "then": voice.json_text(&step.then),
        })
    };
    let refusal = |refusal: &crate::analysis::plan::Refusal| Refusal {
        id: refusal.cause.map(|cause| cause.id),
        why: voice.json_text(&refusal.why),
        remedy: voice.json_remedy(&refusal.remedy),
    };
    let plans = attempts.iter().map(|Attempt { plan, outcome, journal, error }| Entry {
        identity: (&plan.subject).into(),
        fixes: plan.fixes.iter().map(|cause| cause.id).collect(),
        steps: plan.steps.iter().map(step).collect(),
        hazards: plan.hazards.iter().map(|hazard| json!({"id": hazard.id, "why": hazard.why})).collect(),
        warnings: warnings(plan),
        irreversible: &plan.irreversible,
        afterwards: voice.json_remedy(&plan.afterwards),
        refusals: plan.refusals.iter().map(refusal).collect(),
        outcome: outcome.into(),
        journal: journal.as_deref(),
        error: error.as_deref().map(|error| voice.json_text(error)),
    });
    Body { plans: plans.collect() }
}
