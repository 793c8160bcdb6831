//! A plan whose effect on the job's state has not been judged yet. [`Draft::seal`] is the only way to make a plan for
//! Flink, and the only source of the hazards on state.

use serde_json::{Value, json};

use super::effect;
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::Cause;
use crate::analysis::hazard::{Hazard, HazardKind};
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{GitChange, Plan, PlannedStart, Refusal, Step};
use crate::flink::api::OperatorAssumptions;
use crate::flink::causes::bluegreen::RESUMED_STALE_STATE;
use crate::flink::causes::job::{SAVEPOINT_IGNORED, STATE_REWOUND, STATE_SKIPPED};
use crate::flink::state::starts::JudgedStart;
use crate::flink::state::{Continuity, Loss, Obstacle};
use crate::snapshot::{Object, ObjectRef, View};

const SIGNS_OF_LOSS: &[Cause] = &[STATE_SKIPPED, STATE_REWOUND, SAVEPOINT_IGNORED, RESUMED_STALE_STATE];

/// The fields mean what they do in a [`Plan`].
#[derive(Default)]
pub struct Draft {
    pub intent: Option<Verb>,
    pub fixes: Vec<Cause>,
    pub steps: Vec<Step>,
    pub closing: Vec<Step>,
    pub hazards: Vec<Hazard>,
    pub warnings: Vec<String>,
    pub irreversible: Vec<String>,
    pub remaining: Vec<String>,
    pub afterwards: Vec<Advice>,
    pub refusals: Vec<Refusal>,
    pub for_git: Option<GitChange>,
}

impl Draft {
    pub fn hazard(&mut self, kind: HazardKind, why: impl Into<String>) {
        self.hazards.push(Hazard { kind, why: why.into() });
    }

    /// Judges every start of a job that the steps cause. If one of them cannot succeed, the whole plan is denied.
    pub fn seal(self, given: &OperatorAssumptions, view: &View, subject: &Object) -> Result<Plan, ActionRefusal> {
        let starts = effect::starts(given, view, subject, &self.steps)?;
        let mut plan = Plan {
            intent: self.intent,
            fixes: self.fixes,
            steps: self.steps,
            closing: self.closing,
            warnings: self.warnings,
            irreversible: self.irreversible,
            remaining: self.remaining,
            afterwards: self.afterwards,
            refusals: self.refusals,
            for_git: self.for_git,
            ..Plan::new(subject.id(), subject.meta().uid.clone())
        };
        for start in &starts {
            add_start(&mut plan, view, start)?;
        }
        plan.hazards.extend(self.hazards);
        Ok(plan)
    }
}

fn add_start(plan: &mut Plan, view: &View, start: &JudgedStart) -> Result<(), ActionRefusal> {
    let mut proof = None;
    match &start.continuity {
        Continuity::Kept(kept) => {
            if plan.hazards.is_empty() {
                proof = Some(kept.sentence(view));
            }
        }
        Continuity::Lost(loss, doubt) => {
            let is_asked_for = plan.intent == Some(Verb::Restore) && matches!(loss, Loss::Everything(_));
            let why = if is_asked_for { "The job drops all its state.".to_owned() } else { loss.sentence(view) };
            plan.hazard(HazardKind::StateLoss, why);
            if let Some(gap) = doubt {
                plan.hazard(HazardKind::StateUnproven, gap.sentence(view));
            }
        }
        Continuity::Unproven(gap) => plan.hazard(HazardKind::StateUnproven, gap.sentence(view)),
        Continuity::WillNotStart(obstacle) => {
            return Err(ActionRefusal::new(obstacle.sentence()).advice(way_round(&plan.subject, obstacle)));
        }
    }
    // The plan itself raises this nonce to ask for a savepoint, so it is left out of the spec that the user confirms.
    let mut unconfirmed = json!({"savepointTriggerNonce": null});
    let mut path = start.origin.path();
    // A move is confirmed before its savepoint exists. That the path is the old job's last savepoint is judged anyway.
    if plan.intent == Some(Verb::Move) {
        unconfirmed["initialSavepointPath"] = Value::Null;
        path = None;
    }
    let spec = start.spec.edited(|spec| {
        if start.spec.has_job() {
            json_patch::merge(&mut spec["job"], &unconfirmed);
        }
    });
    plan.start = Some(PlannedStart {
        path: path.map(str::to_owned),
        spec: spec.value().clone(),
        proof,
        signs_of_loss: SIGNS_OF_LOSS,
    });
    Ok(())
}

fn way_round(subject: &ObjectRef, obstacle: &Obstacle) -> Vec<Advice> {
    let list = |text| Advice::run(text, Command::plugin("restore-points", subject).with(["--storage"]));
    match obstacle {
        Obstacle::HaDataGone => {
            let restore = Command::action(subject, Intent::restore_latest_on_storage());
            vec![Advice::run("Start it from its newest state:", restore)]
        }
        Obstacle::Missing(_) => vec![list("See what there is:")],
        Obstacle::Broken(point) => vec![
            Advice::run("See what it lacks, in case that can be put back:", Command::inspect(&point.path)),
            list("Or choose another restore point:"),
        ],
        Obstacle::NotAPoint(_) => {
            vec![Advice::say("Name the highest chk-N in it that has a _metadata file, or add --storage.")]
        }
        Obstacle::Replaced(_) | Obstacle::DeletedOnCancel(_) => vec![list("Name a savepoint instead:")],
        Obstacle::UnreadableFormat(_) => vec![
            Advice::say("Go back to state from before the upgrade: `rollback --state before-release`."),
            list("If that knows of none, look for such a savepoint, and add --from PATH:"),
        ],
        Obstacle::FailedBefore(_) => {
            vec![Advice::run("This says what would work:", Command::plugin("diagnose", subject))]
        }
    }
}
