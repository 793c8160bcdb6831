//! What the controller of a FlinkDeployment or FlinkSessionJob does with a new spec.

use super::causes::STATE_NOT_CARRIED;
use super::validation;
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::preview::{Preview, Reaction, Start};
use crate::base::error::Result;
use crate::compare::{FieldPath, PathSet};
use crate::flink::api::SESSION_JOB;
use crate::flink::api::resource::{JobState, Lifecycle, Resource};
use crate::flink::api::spec::{self, Mode, Spec, SpecChange, UpgradeMode, Weight};
use crate::flink::config::ConfigReview;
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::settings::Settings;
use crate::flink::{Given, deployment};
use crate::snapshot::View;

pub fn preview(given: &Given, view: &View, before: Option<&Resource>, after: &Resource) -> Result<Preview> {
    let (id, spec) = (after.object.id(), &after.spec);
    let record = after.record().transpose().map_err(|error| error.about("its lastReconciledSpec cannot be read"))?;
    let settings = after.settings(view);
    let edits = before.map(|live| spec::changes(&live.spec, spec, spec.mode())).unwrap_or_default();
    let pending = record.as_ref().map(|record| {
        let waiting = before.map(|live| live.changes_since(view, record)).unwrap_or_default();
        // Any other difference from the record is the autoscaler's.
        let mut pending = after.changes_since(view, record);
        let (edited, waiting) = (spec::paths(&edits), spec::paths(&waiting));
        pending.retain(|change| change.is_among(&edited) || change.is_among(&waiting));
        pending
    });
    let weight = pending.as_ref().map(|pending| spec::heaviest(pending).unwrap_or(Weight::Ignore));
    let accepted = before.filter(|live| live.was_deployed() && !live.is_behind()).map(|live| &live.spec);
    let objections = validation::objections(id, spec, &settings, record.as_ref(), accepted);
    let refusal = validation::finding(id, "The operator refuses this spec.", objections);
    let refusal = refusal.map(|finding| finding.stuck_if_certain(true));

    let mut preview = match record.as_ref().zip(weight) {
        _ if after.object.is_terminating() => Preview::new(Reaction::Nothing, "Nothing. It is being deleted."),
        _ if refusal.as_ref().is_some_and(|refusal| refusal.severity == Severity::Stuck) => {
            Preview::new(Reaction::Fail, "The webhook or the operator refuses the spec. Whatever runs now runs on.")
        }
        None => first_deployment(spec),
        Some((record, weight)) => change(after, record, weight, !edits.is_empty(), &settings),
    };
    let root = FieldPath::root().key("spec");
    let pending = pending.as_deref().map(spec::paths);
    let changes = edits.iter().map(|edit| edit.under(&root, effect(edit, pending.as_ref(), preview.action)));
    preview.compared = Some((root.clone(), changes.collect()));
    preview.class = weight.map(Into::into);
    preview.findings.extend(refusal);
    let operator = Operator::find(view, &id.namespace).ok();
    if preview.action == Reaction::Nothing && before.is_some() && edits.is_empty() {
        preview.findings.extend(deployment::diagnose(given, view, after).findings);
    } else if id.kind != SESSION_JOB {
        let review = ConfigReview::new(view, operator.as_ref(), id);
        deployment::look_ahead(&review, spec, before.filter(|live| live.is_up()), &mut preview.findings);
    }
    preview.controller = super::controller(given, operator.as_ref());
    preview
        .findings
        .extend(before.filter(|live| live.was_deployed()).and_then(|live| state_not_carried(live, after, &preview)));
    preview.findings.sort_by_key(|finding| finding.severity);
    Ok(preview)
}

/// `deed` ends where the state that the job starts from is named.
fn starting(action: Reaction, deed: &str, start: Start) -> Preview {
    let from = match &start {
        Start::NewSavepoint => "from a new savepoint".to_owned(),
        Start::InitialSavepoint(path) => format!("from its initialSavepointPath ({path})"),
        Start::OwnState(Some(path)) => format!("from its own earlier state ({path})"),
        Start::OwnState(None) => "from its last checkpoint".to_owned(),
        Start::Undisturbed => "as it is".to_owned(),
        Start::Empty => "with no state".to_owned(),
    };
    Preview { start, ..Preview::new(action, format!("{deed} {from}.")) }
}

fn first_deployment(spec: &Spec) -> Preview {
    if !spec.has_job() {
        Preview::new(Reaction::Deploy, "The operator starts the session cluster.")
    } else if spec.is_suspended() {
        Preview::new(Reaction::Nothing, "Nothing, until job.state is set to running.")
    } else {
        starting(Reaction::Deploy, "The operator starts the job", Start::initial(spec.initial_savepoint()))
    }
}

fn change(after: &Resource, record: &Spec, weight: Weight, is_edited: bool, settings: &Settings) -> Preview {
    let spec = &after.spec;
    let is_back = after.lifecycle == Lifecycle::RolledBack
        && after.deployed().is_some_and(|running| spec::changes(&running, spec, spec.mode()).is_empty());
    let own_state = || Start::OwnState(after.restore_point().map(str::to_owned));
    match weight {
        _ if is_back => Preview::new(Reaction::Nothing, "Nothing. The rollback has already brought this spec back."),
        Weight::Ignore if !after.is_upgrading() && is_edited => {
            Preview::new(Reaction::PatchInPlace, "The operator takes the change in, and restarts nothing.")
        }
        Weight::Ignore if !after.is_upgrading() => Preview::new(Reaction::Nothing, "Nothing, until the spec changes."),
        _ if !spec.has_job() => {
            Preview::new(Reaction::Upgrade, "The operator restarts the session cluster, and with it all of its jobs.")
        }
        Weight::SavepointRedeploy if spec.is_suspended() => Preview::new(
            Reaction::Redeploy,
            "The operator drops the job's present state. When it is resumed, it starts from initialSavepointPath.",
        ),
        Weight::SavepointRedeploy => starting(
            Reaction::Redeploy,
            "The operator drops the job's present state, and starts it",
            Start::initial(spec.initial_savepoint()),
        ),
        _ if spec.is_suspended() && record.is_suspended() => {
            Preview::new(Reaction::Nothing, "Nothing, until job.state is set to running.")
        }
        _ if spec.is_suspended() && spec.is_stateful() => {
            Preview::new(Reaction::Suspend, "The operator suspends the job, keeping its state.")
        }
        _ if spec.is_suspended() => Preview::new(Reaction::Suspend, "The operator cancels the job, keeping no state."),
        _ if record.is_suspended() => {
            // In the middle of an upgrade, the record says suspended too.
            let action = if after.is_upgrading() { Reaction::Upgrade } else { Reaction::Resume };
            let start = if spec.is_stateful() && record.is_stateful() { own_state() } else { Start::Empty };
            starting(action, "The operator starts the stopped job", start)
        }
        Weight::Scale if rescales_in_place(after, settings) => {
            Preview::new(Reaction::Rescale, "The operator rescales the job in place, where it keeps its state.")
        }
        _ => upgrade(after),
    }
}

fn upgrade(after: &Resource) -> Preview {
    const RESTARTS: &str = "The operator stops the job, and starts it again";
    match (after.spec.upgrade_mode(), after.job_state()) {
        (UpgradeMode::Stateless, _) => starting(Reaction::Upgrade, RESTARTS, Start::Empty),
        (UpgradeMode::Savepoint, JobState::Running) => starting(Reaction::Upgrade, RESTARTS, Start::NewSavepoint),
        (_, JobState::Running) => starting(Reaction::Upgrade, RESTARTS, Start::OwnState(None)),
        _ => starting(
            Reaction::Upgrade,
            "The job is not running, so the operator waits until it is sure of a restore point. It then starts the job",
            Start::OwnState(None),
        ),
    }
}

fn rescales_in_place(after: &Resource, settings: &Settings) -> bool {
    if after.spec.mode() == Mode::Standalone {
        return settings.is("scheduler-mode", "reactive");
    }
    after.spec.flink_version().is_none_or(|version| version >= (1, 18))
        && settings.is("jobmanager.scheduler", "adaptive")
        && !settings.is("kubernetes.operator.job.upgrade.inplace-scaling.enabled", "false")
        && ![JobState::Finished, JobState::Failed, JobState::Canceled, JobState::Reconciling]
            .contains(&after.job_state())
}

fn effect(edit: &SpecChange, pending: Option<&PathSet>, action: Reaction) -> &'static str {
    match (action, edit.weight) {
        (Reaction::Fail, _) => "None: the spec is refused.",
        (Reaction::Nothing, _) => "None for now.",
        (Reaction::Deploy, _) => "Part of the first deployment.",
        (_, Weight::Ignore) => "Restarts nothing by itself.",
        _ if pending.is_some_and(|pending| !edit.is_among(pending)) => {
            "None: lastReconciledSpec has this value already."
        }
        (Reaction::Suspend, _) if edit.is_job_state() => "Suspends the job.",
        (Reaction::Resume, _) if edit.is_job_state() => "Resumes the job.",
        (Reaction::Suspend | Reaction::Resume, _) => "Takes effect when the job starts.",
        (Reaction::Rescale, _) => "Rescales the job in place.",
        (_, Weight::Scale) => "Restarts the job, which cannot be rescaled in place.",
        (_, Weight::Upgrade) => "Causes a restart.",
        (_, Weight::SavepointRedeploy) => "Restarts the job from initialSavepointPath.",
    }
}

fn state_not_carried(before: &Resource, after: &Resource, preview: &Preview) -> Option<Finding> {
    let is_dropped = preview.action == Reaction::Suspend && !after.spec.is_stateful();
    if preview.start != Start::Empty && !is_dropped {
        return None;
    }
    let reason = match preview.action {
        Reaction::Redeploy => "savepointRedeployNonce has changed, and there is no initialSavepointPath",
        _ if after.spec.is_stateful() => "The job was stopped with upgradeMode stateless",
        _ => "job.upgradeMode is stateless, which is also the default",
    };
    let had_state = before.spec.is_stateful() || after.spec.is_stateful();
    let severity = if had_state { Severity::AtRisk } else { Severity::Note };
    let finding = Finding::new(STATE_NOT_CARRIED, severity, after.object.id(), "The job's state is not carried over.");
    Some(
        finding.evidence(reason).advise(
            "If that is not meant, set job.upgradeMode to savepoint, or redeploy with an initialSavepointPath.",
        ),
    )
}
