//! What the controller of a FlinkDeployment or FlinkSessionJob does with a new spec: the model's step in words, and
//! what stands in its way or costs state.

use super::{obstacles, state};
use crate::analysis::finding::sort_worst_first;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::error::Result;
use crate::compare::{FieldPath, PathSet};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, SpecChange, Weight};
use crate::flink::api::{OperatorAssumptions, SESSION_JOB};
use crate::flink::causes::config::ConfigReview;
use crate::flink::diagnosis::examine::check_next_deploy;
use crate::flink::diagnosis::job;
use crate::flink::evidence::operator::Operator;
use crate::flink::model::job::{Doubt, Hold, Obstacle, Origin, Pass, Step, after_edit, words};
use crate::flink::state::starts;
use crate::snapshot::{Object, View};

pub fn preview(
    given: &OperatorAssumptions,
    view: &View,
    before: Option<&Resource>,
    after: &Resource,
    manifest: &Object,
) -> Result<Preview> {
    let id = after.object.id();
    let spec = &after.spec;
    let record = after.record().transpose().map_err(|error| error.about("its lastReconciledSpec cannot be read"))?;
    let edits = before.map(|live| spec::changes(&live.spec, spec, spec.mode())).unwrap_or_default();
    let pass = after_edit(given, view, before, after);

    let mut preview = if pass.is_refused() {
        Preview::new(Reaction::Fail, "The webhook or the operator refuses the spec. Whatever runs now runs on.")
    } else {
        let is_edited = after.was_deployed() && !edits.is_empty();
        let mut preview = Preview::new(reaction(after, &pass, is_edited), words::next(after, &pass, is_edited));
        if !spec.is_suspended() {
            preview.start = pass.outcome().origin().map(Origin::start).unwrap_or_default();
        }
        preview.findings.extend(obstacles::find(id, "The job", after, &pass));
        if let Some(live) = before.filter(|live| live.was_deployed()) {
            if let Some(start) = starts::of_pass(view, live, spec, &pass) {
                let declared = &manifest.part("/spec");
                let findings = state::ManifestStart { view, subject: id, job: "The job", declared }.findings(&start);
                let is_assumed = pass.doubts.contains(&Doubt::HaData);
                preview.findings.extend(findings.into_iter().map(|finding| finding.likely_if(is_assumed)));
            }
            preview.findings.extend(state::unused_initial_savepoint(id, &live.spec, spec, pass.outcome().origin()));
        }
        preview
    };
    let refusal = obstacles::refused_spec(id, "The operator refuses this spec.", &pass.objections);
    preview.findings.extend(refusal.map(|finding| finding.stuck_if_certain(true)));

    let root = FieldPath::root().key("spec");
    let pending = record.as_ref().map(|_| spec::paths(&pass.changes));
    let changes = edits.iter().map(|edit| edit.under(&root, effect(edit, pending.as_ref(), preview.action)));
    preview.compared = Some((root.clone(), changes.collect()));
    preview.class = record.map(|_| spec::heaviest(&pass.changes).unwrap_or(Weight::Ignore).into());
    let operator = Operator::find(view, &id.namespace).ok();
    if preview.action == Reaction::Nothing && before.is_some() && edits.is_empty() {
        preview.findings.extend(job::diagnose(given, view, after).findings);
    } else if id.kind != SESSION_JOB {
        let review = ConfigReview::new(given, view, operator.as_ref(), id);
        check_next_deploy(&review, spec, before.filter(|live| live.is_up()), &mut preview.findings);
    }
    preview.controller = job::controller(given, operator.as_ref());
    sort_worst_first(&mut preview.findings);
    Ok(preview)
}

fn reaction(after: &Resource, pass: &Pass, is_edited: bool) -> Reaction {
    match pass.step {
        Step::Rest | Step::LeaveDown(_) if is_edited => Reaction::PatchInPlace,
        // A cluster and its jobs are often applied together.
        Step::Hold(Hold::SessionClusterNotReady) if !after.was_deployed() => Reaction::Deploy,
        Step::Rest | Step::StaySuspended | Step::LeaveDown(_) | Step::Delete | Step::Adopt => Reaction::Nothing,
        Step::TakeSavepoint | Step::TakeCheckpoint => Reaction::PatchInPlace,
        Step::Deploy(_) | Step::StartCluster => Reaction::Deploy,
        Step::Rescale => Reaction::Rescale,
        // In the middle of an upgrade, the record says suspended too.
        Step::Resume(_) if after.is_suspended() => Reaction::Resume,
        Step::Resume(_) | Step::Upgrade(..) | Step::RestartCluster { .. } => Reaction::Upgrade,
        Step::RollBack(_) | Step::Recover(_) | Step::RestartFailed(_) => Reaction::Restart,
        Step::Suspend(..) => Reaction::Suspend,
        Step::Redeploy(_) => Reaction::Redeploy,
        Step::Hold(_) => Reaction::Hold,
        Step::Fail(Obstacle::UnreadableRecord) => Reaction::Unknown,
        Step::Fail(_) => Reaction::Fail,
    }
}

/// What one edit does. `pending` holds the paths that the operator acts on, if it has deployed anything before.
fn effect(edit: &SpecChange, pending: Option<&PathSet>, action: Reaction) -> &'static str {
    match action {
        Reaction::Fail => return "None: the operator does not deploy the spec.",
        Reaction::Nothing => return "None for now.",
        Reaction::Deploy => return "Part of the first deployment.",
        _ => {}
    }
    if edit.weight != Weight::Ignore && pending.is_some_and(|pending| !edit.is_among(pending)) {
        return "None: lastReconciledSpec has this value already.";
    }
    match (action, edit.weight) {
        (_, Weight::Ignore) => edit.snapshot_effect().unwrap_or("Restarts nothing by itself."),
        (Reaction::Hold | Reaction::Restart, _) => "Has to wait.",
        (Reaction::Suspend, _) if edit.is_job_state() => "Suspends the job.",
        (Reaction::Resume, _) if edit.is_job_state() => "Resumes the job.",
        (Reaction::Suspend | Reaction::Resume, _) => "Takes effect when the job starts.",
        (Reaction::Rescale, _) => "Rescales the job in place.",
        (_, Weight::Scale) => "Restarts the job, which cannot be rescaled in place.",
        (_, Weight::Upgrade) => "Causes a restart.",
        (_, Weight::SavepointRedeploy) => "Restarts the job from initialSavepointPath.",
    }
}
