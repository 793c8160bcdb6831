//! Plans: as steps to confirm, as JSON, and as the manifests they lead to.

use std::collections::BTreeMap;

use anstyle::Style;
use serde::Serialize;
use serde_json::{Value, json};

pub use super::attempt::{Attempt, INTERRUPTED, conclusion, tally, way_back};
use super::audience::Audience;
use super::{diff, json, progress};
use crate::analysis::advice;
use crate::analysis::command::Command;
use crate::analysis::hazard::HazardKind;
use crate::analysis::plan::{Action, Part, Plan, Refusal, Step};
use crate::snapshot::Object;
use crate::terminal::{BOLD, PLAIN, Page, RED, Verbatim, YELLOW};

/// Whether a plan's page has the kubectl command for each step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commands {
    Shown,
    Hidden,
}

pub fn page(audience: &Audience, plan: &Plan, commands: Commands) -> Page {
    let mut page = Page::default();
    page.styled(BOLD, &plan.subject.place()).text(&format!("  {}  ", plan.subject.kind.name));
    let (style, title) = title(plan);
    page.line(style, &title);
    for (index, step) in plan.steps.iter().enumerate() {
        show_step(&mut page, audience, &format!("{}. {}", index + 1, step.title()), step);
        if commands == Commands::Shown {
            show_command(&mut page, audience, step, &plan.steps[..index]);
        }
    }
    for (number, step) in (plan.steps.len() + 1..).zip(&plan.closing) {
        show_step(&mut page, audience, &format!("{number}. Afterwards: {}", step.title()), step);
    }
    if let Some(proof) = proof(plan) {
        page.end_line().paragraph("State    ", proof);
    }
    for hazard in &plan.hazards {
        page.end_line().line(RED.bold(), &format!("Hazard {}", hazard.kind));
        page.paragraph("  ", &format!("{} Going ahead needs --accept {}.", hazard.why, hazard.kind));
    }
    let notes = [("Warning  ", &warnings(plan)), ("No undo  ", &plan.irreversible), ("Remains  ", &plan.remaining)];
    for (label, notes) in notes {
        for note in notes {
            page.end_line().paragraph(label, note);
        }
    }
    for refusal in &plan.refusals {
        let title = refusal.cause.map_or("Refused".to_owned(), |cause| format!("Not repaired: {}", cause.id));
        page.end_line().line(YELLOW.bold(), &title).paragraph("  ", &refusal.why);
    }
    let remedies = plan.refusals.iter().map(|refusal| &*refusal.remedy);
    let todo = advice::merge(remedies.chain([&*plan.afterwards]));
    if !todo.is_empty() {
        let heading = if plan.steps.is_empty() { "What to do" } else { "Left for you, afterwards" };
        page.end_line().line(BOLD, heading);
        audience.steps(&mut page, &todo);
    }
    for conflict in &plan.conflicts {
        diff::difference(page.end_line(), audience, conflict, "  ");
    }
    page
}

fn title(plan: &Plan) -> (Style, String) {
    if plan.steps.is_empty() && plan.refusals.is_empty() {
        let title = if !plan.closing.is_empty() {
            "only the tidying up is left"
        } else if plan.intent.is_some() {
            "nothing to write"
        } else {
            "nothing to do"
        };
        return (PLAIN, title.to_owned());
    }
    if plan.is_unknown {
        return (YELLOW, "no plan can be made".to_owned());
    }
    if plan.steps.is_empty() {
        return match plan.intent {
            Some(verb) => (YELLOW, format!("no {verb}")),
            None => (YELLOW, "nothing that can be done automatically".to_owned()),
        };
    }
    if let Some(verb) = plan.intent {
        return (PLAIN, format!("plan for {verb}"));
    }
    if plan.fixes.is_empty() {
        return (PLAIN, "plan".to_owned());
    }
    let ids: Vec<_> = plan.fixes.iter().map(|cause| cause.id).collect();
    (PLAIN, format!("plan for {}", ids.join(", ")))
}

fn show_step(page: &mut Page, audience: &Audience, heading: &str, step: &Step) {
    page.end_line().line(BOLD, heading);
    page.paragraph("   ", &step.why);
    for change in &step.changes() {
        diff::difference(page, audience, change, "     ");
    }
    if !step.then.is_empty() {
        page.paragraph("   Then  ", &step.then);
    }
}

fn show_command(page: &mut Page, audience: &Audience, step: &Step, earlier: &[Step]) {
    let Some(command) = kubectl_command(step, earlier) else { return };
    let holds_secret = step.merge_patch().is_some_and(|(_, patch)| audience.masked(&patch) != patch);
    if holds_secret {
        page.paragraph("   ", "Its command holds a secret. --show-secrets prints it, and -o manifests the result.");
    } else {
        page.command(3, command.line(&audience.cluster_flags));
    }
}

/// What shows that the job keeps its state. There is no proof while the restore point's path may not exist.
fn proof(plan: &Plan) -> Option<&str> {
    if plan.hazard_kinds().contains(&HazardKind::UncheckedPath) {
        return None;
    }
    plan.start.as_ref()?.proof.as_deref()
}

/// The plan's own warnings, and for a repair one for each edit that another tool will revert.
fn warnings(plan: &Plan) -> Vec<String> {
    let mut warnings = plan.warnings.clone();
    if plan.intent.is_some() {
        return warnings;
    }
    for step in &plan.steps {
        let is_edit = matches!(step.action, Action::Patch { part: Part::Main, .. }) && !step.wakes;
        if is_edit && let Some(tool) = step.object.managed_by() {
            let id = step.object.id();
            let when = tool.reverts();
            warnings.push(format!(
                "{id} is managed by {tool}, which will revert this {when}. For a lasting fix, make the same change at its source."
            ));
        }
    }
    warnings
}

/// The step as kubectl does it. A patch keeps its precondition, so it fails if the object has changed since.
fn kubectl_command(step: &Step, earlier: &[Step]) -> Option<Command> {
    let id = step.object.id();
    // Only the first patch of an object knows its version. One that only wakes the controller goes without it.
    let is_as_read = !step.wakes && earlier.iter().all(|earlier| earlier.object.id() != id);
    Some(match &step.action {
        Action::Patch { part, patch } => {
            let mut patch = patch.clone();
            if is_as_read && let Some(version) = &step.object.meta().resource_version {
                patch["metadata"]["resourceVersion"] = version.as_str().into();
            }
            if *part == Part::Status { Command::patch_status(id, &patch) } else { Command::patch(id, &patch) }
        }
        Action::Delete => Command::on("delete", id).with(["--wait=false"]),
        Action::AwaitGone => Command::on("wait", id).with(["--for=delete", "--timeout=5m"]),
        // Only actions have these, and they need a cluster.
        Action::HandBack(_) | Action::Create | Action::AwaitSavepoint => return None,
    })
}

/// The objects that would change, as they would become, in a List.
pub fn manifests<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Verbatim<Value> {
    let steps = plans.into_iter().flat_map(|plan| &plan.steps);
    let results: BTreeMap<_, _> = steps.map(|step| (step.object.id(), step.result())).collect();
    let items: Vec<&Value> = results.values().flatten().map(Object::value).collect();
    Verbatim(json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

pub fn json(audience: &Audience, attempts: &[Attempt]) -> impl Serialize {
    PlansJson { plans: attempts.iter().map(|attempt| PlanJson::new(audience, attempt)).collect() }
}

#[derive(Serialize)]
struct PlansJson<'a> {
    plans: Vec<PlanJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanJson<'a> {
    #[serde(flatten)]
    identity: json::Identity,
    intent: Option<String>,
    fixes: Vec<&'static str>,
    steps: Vec<Value>,
    closing: Vec<Value>,
    state: Option<&'a str>,
    hazards: Vec<Value>,
    warnings: Vec<String>,
    irreversible: &'a [String],
    remaining: &'a [String],
    afterwards: json::Remedy,
    refusals: Vec<RefusalJson>,
    outcome: &'static str,
    journal: Option<&'a str>,
    error: Option<String>,
    result: Option<String>,
    path: Option<&'a str>,
    way_back: Option<&'a str>,
}

#[derive(Serialize)]
struct RefusalJson {
    id: Option<&'static str>,
    why: String,
    #[serde(flatten)]
    remedy: json::Remedy,
}

impl<'a> PlanJson<'a> {
    fn new(audience: &Audience, attempt: &'a Attempt) -> Self {
        let Attempt { plan, outcome, journal, error, progress, way_back, .. } = attempt;
        Self {
            identity: (&plan.subject).into(),
            intent: plan.intent.map(|verb| verb.to_string()),
            fixes: plan.fixes.iter().map(|cause| cause.id).collect(),
            steps: plan.steps.iter().map(|step| step_json(audience, step)).collect(),
            closing: plan.closing.iter().map(|step| step_json(audience, step)).collect(),
            state: proof(plan),
            hazards: plan
                .hazards
                .iter()
                .map(|hazard| json!({"id": hazard.kind.to_string(), "why": hazard.why}))
                .collect(),
            warnings: warnings(plan),
            irreversible: &plan.irreversible,
            remaining: &plan.remaining,
            afterwards: audience.json_remedy(&plan.afterwards),
            refusals: plan.refusals.iter().map(|refusal| refusal_json(audience, refusal)).collect(),
            outcome: outcome.into(),
            journal: journal.as_deref(),
            error: error.clone(),
            result: progress.as_ref().map(progress::sentence),
            path: progress.as_ref().and_then(|progress| progress.saved.as_deref()),
            way_back: way_back.as_deref(),
        }
    }
}

fn step_json(audience: &Audience, step: &Step) -> Value {
    let (action, subresource, patch) = match &step.action {
        Action::Patch { part: Part::Main, patch } => ("patch", None, audience.masked(patch)),
        Action::Patch { part: Part::Status, patch } => ("patch", Some("status"), audience.masked(patch)),
        Action::HandBack(_) => ("hand-back", None, Value::Null),
        Action::Create => ("create", None, audience.masked(step.object.value())),
        Action::Delete => ("delete", None, Value::Null),
        Action::AwaitGone | Action::AwaitSavepoint => ("wait", None, Value::Null),
    };
    json!({
        "action": action,
        "object": step.object.id().to_string(),
        "subresource": subresource,
        "patch": patch,
        "why": step.why,
        "then": step.then,
    })
}

fn refusal_json(audience: &Audience, refusal: &Refusal) -> RefusalJson {
    RefusalJson {
        id: refusal.cause.map(|cause| cause.id),
        why: refusal.why.clone(),
        remedy: audience.json_remedy(&refusal.remedy),
    }
}
