//! Plans: as steps to confirm, as JSON, and as the manifests they lead to.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Audience, diff, json, progress};
use crate::analysis::advice::{self, Advice};
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::plan::{Action, Outcome, Part, Plan, Step};
use crate::analysis::progress::Progress;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::snapshot::{Object, ObjectRef};
use crate::terminal::{BOLD, PLAIN, Page, RED, Verbatim, YELLOW};

/// How the error of a run begins that Ctrl-C has ended.
pub const INTERRUPTED: &str = "interrupted";

/// A plan and what became of it.
pub struct Attempt {
    pub plan: Plan,
    pub outcome: Outcome,
    /// The id that `undo` takes, once anything has been sent.
    pub journal: Option<String>,
    /// Whether `undo` would take all of it back.
    pub can_be_undone: bool,
    pub error: Option<String>,
    /// How near an action came to its goal.
    pub progress: Option<Progress>,
    /// Where the state is that an action has dropped.
    pub way_back: Option<String>,
    /// The job that an action creates.
    pub new_job: Option<ObjectRef>,
    /// Whether the plan's closing steps are done.
    pub is_closed: bool,
}

impl Attempt {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            outcome: Outcome::Planned,
            journal: None,
            can_be_undone: false,
            error: None,
            progress: None,
            way_back: None,
            new_job: None,
            is_closed: false,
        }
    }

    /// What went wrong for one subject, or could not be seen to go right, may well go wrong for the next.
    pub fn stops_the_rest(&self) -> bool {
        match self.outcome {
            Outcome::Failed | Outcome::NotHelped | Outcome::Missed | Outcome::TimedOut | Outcome::Declined => true,
            Outcome::Unknown => self.journal.is_some() || self.plan.intent.is_some(),
            _ => false,
        }
    }

    pub fn was_interrupted(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.starts_with(INTERRUPTED))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commands {
    Shown,
    Hidden,
}

pub fn page(audience: &Audience, plan: &Plan, commands: Commands) -> Page {
    let mut page = Page::default();
    page.styled(BOLD, &plan.subject.place()).text(&format!("  {}  ", plan.subject.kind.name));
    match (&plan.steps[..], &plan.refusals[..]) {
        ([], []) if !plan.closing.is_empty() => page.line(PLAIN, "only the tidying up is left"),
        ([], []) if plan.intent.is_some() => page.line(PLAIN, "nothing to write"),
        ([], []) => page.line(PLAIN, "nothing to do"),
        _ if plan.is_unknown => page.line(YELLOW, "no plan can be made"),
        ([], _) if let Some(verb) = plan.intent => page.line(YELLOW, &format!("no {verb}")),
        _ if let Some(verb) = plan.intent => page.line(PLAIN, &format!("plan for {verb}")),
        ([], _) => page.line(YELLOW, "nothing that can be done for you"),
        _ if plan.fixes.is_empty() => page.line(PLAIN, "plan"),
        _ => page.line(
            PLAIN,
            &format!("plan for {}", plan.fixes.iter().map(|cause| cause.id).collect::<Vec<_>>().join(", ")),
        ),
    };
    for (number, step) in plan.steps.iter().enumerate() {
        show_step(&mut page, audience, &format!("{}. {}", number + 1, step.title()), step);
        if let Some(command) = command(step, &plan.steps[..number]).filter(|_| commands == Commands::Shown) {
            if step.merge_patch().is_some_and(|(_, patch)| audience.masked(&patch) != patch) {
                page.paragraph(
                    "   ",
                    "Its command holds a secret. --show-secrets prints it, and -o manifests the result.",
                );
            } else {
                page.command(3, command.line(&audience.cluster_flags));
            }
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
    let lists = plan.refusals.iter().map(|refusal| &*refusal.remedy).chain([&*plan.afterwards]);
    let todo = advice::merge(lists);
    if !todo.is_empty() {
        audience.steps(
            page.end_line().line(BOLD, if plan.steps.is_empty() { "What to do" } else { "Left for you, afterwards" }),
            &todo,
        );
    }
    for conflict in &plan.conflicts {
        diff::difference(page.end_line(), audience, conflict, "  ");
    }
    page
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

/// What shows that the job keeps its state. It says nothing of a path that may not exist.
fn proof(plan: &Plan) -> Option<&str> {
    let is_in_doubt = plan.hazard_kinds().contains(&HazardKind::UncheckedPath);
    plan.start.as_ref()?.proof.as_deref().filter(|_| !is_in_doubt)
}

/// How it ended, and the way back if there is one.
pub fn conclusion(audience: &Audience, attempt: &Attempt, journal_dir: Option<&str>) -> Page {
    let mut page = Page::default();
    if attempt.outcome == Outcome::DryRun {
        page.end_line();
        for step in &attempt.plan.steps {
            page.line(PLAIN, &format!("{} (server dry run)", step.title()));
        }
    }
    if let Some(reached) = &attempt.progress {
        page.end_line().paragraph("", &progress::told(reached));
        reached.saved.iter().for_each(|path| _ = page.line(PLAIN, path));
    }
    let verdict = match attempt.outcome {
        Outcome::Unknown if attempt.journal.is_some() => Some("Written, but the result could not be read."),
        Outcome::NothingToDo | Outcome::Refused | Outcome::Unknown | Outcome::Failed | Outcome::Done => None,
        Outcome::Missed => Some("It did not get there: see above."),
        Outcome::TimedOut => Some("Still under way when --timeout ran out. Run the same command again to follow it."),
        Outcome::Planned | Outcome::DryRun => Some("Nothing was written (dry run)."),
        Outcome::Declined => Some("Nothing was written."),
        Outcome::Applied => Some("Written. The result was not watched."),
        Outcome::Recovered if attempt.plan.fixes.is_empty() => Some("Done, with no fault in what could be checked."),
        Outcome::Recovered => Some("Recovered: no fault is left in what could be checked."),
        Outcome::UnderWay => Some("Still under way when --timeout ran out, with no fault so far."),
        Outcome::Partial => Some("The plan did its part. What remains above is up to you."),
        Outcome::NotHelped => Some("Written, but it has not helped: see above."),
    };
    if let Some(verdict) = verdict {
        page.end_line().line(BOLD, verdict);
    }
    let next = match attempt.outcome {
        Outcome::UnderWay => Some(("To follow it to the end:", "wait")),
        Outcome::Applied => Some(("To see what came of it:", "diagnose")),
        _ => None,
    };
    if let Some((text, command)) = next {
        audience.step(
            &mut page,
            "",
            &Advice::run(text, Command::plugin(command, attempt.new_job.as_ref().unwrap_or(&attempt.plan.subject))),
        );
    }
    if matches!(attempt.outcome, Outcome::Applied | Outcome::Missed) && !attempt.is_closed {
        for command in attempt.plan.closing.iter().filter_map(unconditional_patch) {
            let text = "The tidying up was left out. Once the job is as you asked, this does it:";
            audience.step(&mut page, "", &Advice::run(text, command));
        }
    }
    let has_acted = attempt.journal.is_some() && attempt.outcome != Outcome::Failed;
    let verb = attempt.plan.intent.filter(|_| has_acted);
    if let Some(advice) = verb.and_then(|verb| way_back(&attempt.plan.subject, verb, attempt.way_back.as_deref())) {
        audience.step(&mut page, "", &advice);
    }
    match &attempt.journal {
        Some(_) if attempt.plan.intent == Some(Verb::Savepoint) || attempt.new_job.is_some() => {}
        Some(id) if attempt.can_be_undone => {
            let folder = journal_dir.into_iter().flat_map(|folder| ["--journal-dir", folder]);
            let undo = Command::kubectl([PLUGIN, "undo", id]).with(folder);
            audience.step(&mut page, "", &Advice::run("To take it back:", undo));
        }
        Some(id) => _ = page.paragraph("", &format!("Journal {id} keeps what was there before.")),
        None => {}
    }
    page
}

fn unconditional_patch(step: &Step) -> Option<Command> {
    let Action::Patch { patch, .. } = &step.action else { return None };
    Some(Command::patch(step.object.id(), patch))
}

/// One line on how the savepoints of several jobs ended.
pub fn tally(attempts: &[Attempt]) -> String {
    let is_taken = |attempt: &&Attempt| attempt.progress.as_ref().is_some_and(|progress| progress.saved.is_some());
    let (taken, others): (Vec<_>, Vec<_>) = attempts.iter().partition(is_taken);
    let headline = format!("{} of {} savepoints were taken.", taken.len(), attempts.len());
    if others.is_empty() {
        return headline;
    }
    let told = |attempt: &&Attempt| format!("{} ({})", attempt.plan.subject.place(), <&str>::from(attempt.outcome));
    format!("{headline} Without one: {}.", others.iter().map(told).collect::<Vec<_>>().join(", "))
}

/// What takes the place of `undo` after an action. `path` is where the state is that it dropped.
pub fn way_back(subject: &ObjectRef, verb: Verb, path: Option<&str>) -> Option<Advice> {
    let run = |text, verb: Verb| Advice::run(text, Command::plugin(&verb.to_string(), subject));
    match (verb, path) {
        (Verb::Suspend, None) => Some(run("To start it again:", Verb::Resume)),
        (Verb::Move, _) => Some(run(
            "To go back, delete the new job if it has not run. If it has, this tells how to take its state along:",
            Verb::Resume,
        )),
        (_, Some(path)) => {
            let is_directory = RestorePoint::new(path, Source::Storage, None).is_job_directory();
            let command =
                Command::plugin("restore", subject).with(["--from", path]).with(is_directory.then_some("--storage"));
            Some(Advice::run("To go back to the state that it had before:", command))
        }
        (_, None) => None,
    }
}

/// The plan's own warnings, and for a repair one for each edit that another tool will revert.
fn warnings(plan: &Plan) -> Vec<String> {
    let is_edit = |step: &&Step| matches!(step.action, Action::Patch { part: Part::Main, .. }) && !step.wakes;
    let reverted = plan.steps.iter().filter(|step| plan.intent.is_none() && is_edit(step)).filter_map(|step| {
        let (id, tool) = (step.object.id(), step.object.managed_by()?);
        let when = tool.reverts();
        Some(format!("{id} is managed by {tool}, which will revert this {when}. For a lasting fix, make the same change at its source."))
    });
    plan.warnings.iter().cloned().chain(reverted).collect()
}

/// The step as kubectl does it. A patch keeps its precondition, so it fails if the object has changed since.
fn command(step: &Step, earlier: &[Step]) -> Option<Command> {
    let id = step.object.id();
    let is_as_read = !step.wakes && earlier.iter().all(|earlier| earlier.object.id() != id);
    Some(match &step.action {
        Action::Patch { part, patch } => {
            let mut patch = patch.clone();
            if let Some(version) = step.object.meta().resource_version.as_deref().filter(|_| is_as_read) {
                patch["metadata"]["resourceVersion"] = version.into();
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
    #[derive(Serialize)]
    struct Body<'a> {
        plans: Vec<Entry<'a>>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry<'a> {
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
        refusals: Vec<Refusal>,
        outcome: &'static str,
        journal: Option<&'a str>,
        error: Option<String>,
        result: Option<String>,
        path: Option<&'a str>,
        way_back: Option<&'a str>,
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
            Action::Patch { part, patch } => {
                ("patch", (*part == Part::Status).then_some("status"), audience.masked(patch))
            }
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
    };
    let refusal = |refusal: &crate::analysis::plan::Refusal| Refusal {
        id: refusal.cause.map(|cause| cause.id),
        why: refusal.why.clone(),
        remedy: audience.json_remedy(&refusal.remedy),
    };
    let plans = attempts.iter().map(|Attempt { plan, outcome, journal, error, progress, way_back, .. }| Entry {
        identity: (&plan.subject).into(),
        intent: plan.intent.map(|verb| verb.to_string()),
        fixes: plan.fixes.iter().map(|cause| cause.id).collect(),
        steps: plan.steps.iter().map(step).collect(),
        closing: plan.closing.iter().map(step).collect(),
        state: proof(plan),
        hazards: plan.hazards.iter().map(|hazard| json!({"id": hazard.kind.to_string(), "why": hazard.why})).collect(),
        warnings: warnings(plan),
        irreversible: &plan.irreversible,
        remaining: &plan.remaining,
        afterwards: audience.json_remedy(&plan.afterwards),
        refusals: plan.refusals.iter().map(refusal).collect(),
        outcome: outcome.into(),
        journal: journal.as_deref(),
        error: error.clone(),
        result: progress.as_ref().map(progress::told),
        path: progress.as_ref().and_then(|progress| progress.saved.as_deref()),
        way_back: way_back.as_deref(),
    });
    Body { plans: plans.collect() }
}
