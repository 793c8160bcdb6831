//! Chooses the restore point that a release is checked against.

use super::options::LABEL;
use super::release::{RehearsedRelease, start_path};
use crate::analysis::advice::Advice;
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::intent::StateChoice;
use crate::analysis::order::{ActionRefusal, SavepointOrder};
use crate::analysis::plan::{Action, Step};
use crate::flink::api::SNAPSHOT;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::plans::actions::{ActionTarget, savepoint};
use crate::flink::plans::draft::Draft;
use crate::flink::state::directories::{REHEARSAL_FOLDER, savepoint_root};
use crate::flink::state::durability;
use crate::flink::state::restore_points::RestorePoints;
use crate::snapshot::{Object, ObjectRef, View};

pub enum RehearsalPoint {
    At(String),
    NewSavepoint {
        /// The FlinkStateSnapshot to create.
        snapshot: Object,
        /// Under a parent, the child that takes it.
        job: ObjectRef,
    },
}

pub fn choose(
    release: &RehearsedRelease,
    from: Option<&StateChoice>,
    live: Option<&ActionTarget>,
    name: &str,
    warnings: &mut Vec<String>,
) -> Result<RehearsalPoint, ActionRefusal> {
    if let Some(StateChoice::Path(path)) = from {
        return Ok(RehearsalPoint::At(path.clone()));
    }
    if from.is_none()
        && let Some(path) = start_path(&release.spec, live)
    {
        return Ok(RehearsalPoint::At(path.to_owned()));
    }
    let Some(target) = live else {
        let list = Command::kubectl([PLUGIN, "restore-points", "-f", "MANIFEST"]).filling_in("MANIFEST");
        let advice =
            Advice::run("Name the state with --from PATH. If the job was deleted, this lists what it has left:", list);
        return Err(
            ActionRefusal::new("The cluster has no job of that name, so its state is not known.").advice([advice])
        );
    };
    target.require_job()?;
    let can_take_one = target.job.is_sound() && target.job.restore_failure().if_present().is_none();
    if from.is_none() && can_take_one { new_savepoint(target, name) } else { latest(target, warnings) }
}

fn latest(target: &ActionTarget, warnings: &mut Vec<String>) -> Result<RehearsalPoint, ActionRefusal> {
    let points = RestorePoints::of(&target.job);
    let Some(point) = points.usable().next() else {
        if target.job.is_sound() {
            let why = "The job runs, and the cluster names no restore point of it that lasts.";
            return Err(ActionRefusal::new(why).advice([Advice::say("Leave out --from, and a savepoint is taken.")]));
        }
        let list = target.run("Name one with --from PATH. This looks for them:", "restore-points", ["--storage"]);
        return Err(ActionRefusal::new("No restore point of the job was found in the cluster.").advice([list]));
    };
    if let Some(directory) = points.newer_in(&target.job) {
        warnings.push(format!("{directory} may hold newer state than {}, which the cluster names.", point.path));
    }
    Ok(RehearsalPoint::At(point.path.clone()))
}

fn new_savepoint(target: &ActionTarget, name: &str) -> Result<RehearsalPoint, ActionRefusal> {
    target.require_operator()?;
    let by_hand = || target.run("Take one yourself, and name it with --from PATH:", "savepoint", []);
    // A nonce would edit the job, and its savepoint could push an older one out of the operator's history.
    if matches!(savepoint::order(target)?, SavepointOrder::Nonce(_)) {
        let why = "This operator has no FlinkStateSnapshots, so it takes no savepoint without an edit of the job.";
        return Err(ActionRefusal::new(why).advice([by_hand()]));
    }
    let Some(root) = savepoint_root(&target.job) else {
        return Err(ActionRefusal::new("The job's savepoint directory could not be read.").advice([by_hand()]));
    };
    if durability::loss(&target.job, root.clone()).is_some() {
        return Err(ActionRefusal::new(format!("The job's savepoints go to {root}, which only its own pods can see.")));
    }
    let mut manifest = savepoint::manifest(&target.job, name);
    manifest["metadata"]["labels"][LABEL] = name.into();
    manifest["spec"]["savepoint"]["path"] = format!("{root}/{REHEARSAL_FOLDER}").into();
    let snapshot = Object::of_kind(SNAPSHOT, &manifest.to_string())?;
    Ok(RehearsalPoint::NewSavepoint { snapshot, job: target.job.id().clone() })
}

impl RehearsalPoint {
    /// Adds the steps that remain until there is a path, and gives it once there is.
    pub fn plan(&self, view: &View, subject: &ObjectRef, draft: &mut Draft) -> Result<Option<String>, ActionRefusal> {
        let (snapshot, job) = match self {
            Self::At(path) => return Ok(Some(path.clone())),
            Self::NewSavepoint { snapshot, job } => (snapshot, job),
        };
        match view.get(snapshot.id()).known()?.and_then(|stored| StateSnapshot::read(stored, job)) {
            Some(StateSnapshot { outcome: Outcome::Completed { path, .. }, .. }) => return Ok(Some(path)),
            Some(stored) => {
                if let Some(why) = stored.failure() {
                    let other =
                        Advice::say("To rehearse against the job's newest checkpoint instead, add --from latest.");
                    return Err(ActionRefusal::new(format!("The savepoint has failed: {why}.")).advice([other]));
                }
            }
            None => {
                let why = "Has the operator take a savepoint while the job runs on.";
                draft.steps.push(Step::new(snapshot, Action::Create, why));
            }
        }
        let why = "The release is checked against this savepoint.";
        draft.steps.push(Step::new(&view.existing(subject)?, Action::AwaitSavepoint, why));
        Ok(None)
    }

    pub fn path(&self, view: &View, subject: &ObjectRef) -> Option<String> {
        self.plan(view, subject, &mut Draft::default()).ok().flatten()
    }
}
