//! What the controller of a FlinkDeployment or FlinkSessionJob does with a new spec: the model's step in words, and
//! what stands in its way or costs state.

pub mod admission;
pub mod obstacles;
pub mod state;
pub mod words;

use super::model::{self, Hold, Obstacle, Pass, Step};
use super::validation;
use crate::analysis::preview::{Preview, Reaction};
use crate::base::error::Result;
use crate::compare::FieldPath;
use crate::flink::api::SESSION_JOB;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, Weight};
use crate::flink::config::ConfigReview;
use crate::flink::evidence::operator::Operator;
use crate::flink::{Given, deployment};
use crate::snapshot::View;

pub fn preview(given: &Given, view: &View, before: Option<&Resource>, after: &Resource) -> Result<Preview> {
    let (id, spec) = (after.object.id(), &after.spec);
    let record = after.record().transpose().map_err(|error| error.about("its lastReconciledSpec cannot be read"))?;
    let edits = before.map(|live| spec::changes(&live.spec, spec, spec.mode())).unwrap_or_default();
    let pass = model::after_edit(given, view, before, after);

    let mut preview = if pass.is_refused() {
        Preview::new(Reaction::Fail, "The webhook or the operator refuses the spec. Whatever runs now runs on.")
    } else {
        let is_edited = after.was_deployed() && !edits.is_empty();
        let mut preview = Preview::new(reaction(after, &pass, is_edited), words::next(after, &pass, is_edited));
        if !spec.is_suspended() {
            preview.start = pass.outcome().origin().map(model::Origin::start).unwrap_or_default();
        }
        preview.findings.extend(obstacles::find(id, "The job", after, &pass));
        if let Some(live) = before.filter(|live| live.was_deployed()) {
            let change = state::Change { subject: id, job: "The job", live, spec, pass: &pass };
            preview.findings.extend(change.cost(view));
            preview.findings.extend(state::unused_initial_savepoint(id, &live.spec, spec, pass.outcome().origin()));
        }
        preview
    };
    let refusal = validation::finding(id, "The operator refuses this spec.", &pass.objections);
    preview.findings.extend(refusal.map(|finding| finding.stuck_if_certain(true)));

    let root = FieldPath::root().key("spec");
    let pending = record.is_some().then(|| spec::paths(&pass.changes));
    let changes = edits.iter().map(|edit| edit.under(&root, words::effect(edit, pending.as_ref(), preview.action)));
    preview.compared = Some((root.clone(), changes.collect()));
    preview.class = record.map(|_| spec::heaviest(&pass.changes).unwrap_or(Weight::Ignore).into());
    let operator = Operator::find(view, &id.namespace).ok();
    if preview.action == Reaction::Nothing && before.is_some() && edits.is_empty() {
        preview.findings.extend(deployment::diagnose(given, view, after).findings);
    } else if id.kind != SESSION_JOB {
        let review = ConfigReview::new(given, view, operator.as_ref(), id);
        deployment::look_ahead(&review, spec, before.filter(|live| live.is_up()), &mut preview.findings);
    }
    preview.controller = super::controller(given, operator.as_ref());
    preview.findings.sort_by_key(|finding| finding.severity);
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
