//! What became of a plan, and what the user can do next.

use super::audience::Audience;
use super::progress;
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::intent::Verb;
use crate::analysis::plan::{Action, Outcome, Plan};
use crate::analysis::progress::Progress;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::snapshot::ObjectRef;
use crate::terminal::{BOLD, PLAIN, Page};

/// The beginning of the error with which Ctrl-C ends a run.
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

    /// Whether to leave the remaining subjects alone. What went wrong for one, or could not be seen to go right, may
    /// well go wrong for the next.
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
        page.end_line().paragraph("", &progress::sentence(reached));
        if let Some(path) = &reached.saved {
            page.line(PLAIN, path);
        }
    }
    if let Some(sentence) = outcome_sentence(attempt) {
        page.end_line().line(BOLD, sentence);
    }
    for advice in &next_steps(attempt) {
        audience.step(&mut page, "", advice);
    }
    add_journal(&mut page, audience, attempt, journal_dir);
    page
}

fn outcome_sentence(attempt: &Attempt) -> Option<&'static str> {
    match attempt.outcome {
        Outcome::Unknown if attempt.journal.is_some() => Some("Written, but the result could not be read."),
        Outcome::NothingToDo | Outcome::Refused | Outcome::Unknown | Outcome::Failed | Outcome::Done => None,
        Outcome::Missed => Some("The change was written, but did not reach its goal. The reason is above."),
        Outcome::TimedOut => Some("Still under way when --timeout ran out. Run the same command again to follow it."),
        Outcome::Planned | Outcome::DryRun => Some("Nothing was written (dry run)."),
        Outcome::Declined => Some("Nothing was written."),
        Outcome::Applied => Some("Written. The result was not watched."),
        Outcome::Recovered if attempt.plan.fixes.is_empty() => Some("Done, with no fault in what could be checked."),
        Outcome::Recovered => Some("Recovered: no fault is left in what could be checked."),
        Outcome::UnderWay => Some("Still under way when --timeout ran out, with no fault so far."),
        Outcome::Partial => Some("The plan did its part. What remains above is up to you."),
        Outcome::NotHelped => Some("Written, but it has not helped: see above."),
    }
}

/// How to see the result, to finish what was left out, and to go back after an action.
fn next_steps(attempt: &Attempt) -> Vec<Advice> {
    let plan = &attempt.plan;
    let mut steps = Vec::new();
    let job = attempt.new_job.as_ref().unwrap_or(&plan.subject);
    match attempt.outcome {
        Outcome::UnderWay => steps.push(Advice::run("To follow it to the end:", Command::plugin("wait", job))),
        Outcome::Applied => steps.push(Advice::run("To see what came of it:", Command::plugin("diagnose", job))),
        _ => {}
    }
    if matches!(attempt.outcome, Outcome::Applied | Outcome::Missed) && !attempt.is_closed {
        for step in &plan.closing {
            if let Action::Patch { patch, .. } = &step.action {
                let text = "The tidying up was left out. Once the job is as you asked, this does it:";
                steps.push(Advice::run(text, Command::patch(step.object.id(), patch)));
            }
        }
    }
    let has_acted = attempt.journal.is_some() && attempt.outcome != Outcome::Failed;
    if has_acted && let Some(verb) = plan.intent {
        steps.extend(way_back(&plan.subject, verb, attempt.way_back.as_deref()));
    }
    steps
}

/// Names the journal, with the command that undoes it if there is one.
fn add_journal(page: &mut Page, audience: &Audience, attempt: &Attempt, journal_dir: Option<&str>) {
    let Some(id) = &attempt.journal else { return };
    if attempt.plan.intent == Some(Verb::Savepoint) || attempt.new_job.is_some() {
        return;
    }
    if !attempt.can_be_undone {
        page.paragraph("", &format!("Journal {id} keeps what was there before."));
        return;
    }
    let mut undo = Command::kubectl([PLUGIN, "undo", id]);
    if let Some(folder) = journal_dir {
        undo = undo.with(["--journal-dir", folder]);
    }
    audience.step(page, "", &Advice::run("To take it back:", undo));
}

/// One line on how the savepoints of several jobs ended.
pub fn tally(attempts: &[Attempt]) -> String {
    let is_taken = |attempt: &&Attempt| attempt.progress.as_ref().is_some_and(|progress| progress.saved.is_some());
    let (taken, others): (Vec<_>, Vec<_>) = attempts.iter().partition(is_taken);
    let headline = format!("{} of {} savepoints were taken.", taken.len(), attempts.len());
    if others.is_empty() {
        return headline;
    }
    let describe = |attempt: &Attempt| format!("{} ({})", attempt.plan.subject.place(), <&str>::from(attempt.outcome));
    format!("{headline} Without one: {}.", others.into_iter().map(describe).collect::<Vec<_>>().join(", "))
}

/// The advice that takes the place of `undo` after an action. `path` is where the state is that the action dropped.
pub fn way_back(subject: &ObjectRef, verb: Verb, path: Option<&str>) -> Option<Advice> {
    let run = |text, verb: Verb| Advice::run(text, Command::plugin(&verb.to_string(), subject));
    match (verb, path) {
        (Verb::Suspend, None) => Some(run("To start it again:", Verb::Resume)),
        (Verb::Move, _) => Some(run(
            "To go back, delete the new job if it has not run. If it has, this tells how to take its state along:",
            Verb::Resume,
        )),
        // That state was written by the release that was taken back, and need not fit the one that runs now.
        (Verb::Rollback, Some(path)) => {
            let flags = ["--state", "before-release", "--from", path, "-f", "MANIFEST"];
            let text = "To go back to the release that it ran before, with the state that it had then:";
            Some(Advice::run(text, Command::plugin("rollback", subject).with(flags).filling_in("MANIFEST")))
        }
        (_, Some(path)) => {
            let mut command = Command::plugin("restore", subject).with(["--from", path]);
            // Only storage can tell which checkpoint in a job's directory is the newest.
            if RestorePoint::new(path, Source::Storage, None).is_job_directory() {
                command = command.with(["--storage"]);
            }
            Some(Advice::run("To go back to the state that it had before:", command))
        }
        (_, None) => None,
    }
}
