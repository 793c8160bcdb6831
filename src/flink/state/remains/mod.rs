//! Finds the state that is left of the jobs that have had a name, once their objects are gone.
//!
//! Flink files state under a job id that changes with nearly every deployment, and never under the name. So `witnesses`
//! gathers what ties an id to a name, `runs` sorts the directories by id, and `lineage` says how sure it is that the
//! newest of them is the job's.

mod lineage;
mod runs;
mod witnesses;

use runs::{Run, RunOwner};
pub use witnesses::{Witnesses, jobs_in_sight, run_key, run_key_of};

use super::answer::Gap;
use super::directories::root;
use super::restore_points::{self, Listing};
use crate::analysis::restore_point::{RestorePoint, RestorePointList, Source};
use crate::base::time::Timestamp;
use crate::flink::api::spec::Spec;
use crate::flink::api::{OperatorAssumptions, PARENT};
use crate::flink::evidence::options::{CHECKPOINT_DIRECTORY, SAVEPOINT_DIRECTORY};
use crate::flink::evidence::settings::Settings;
use crate::flink::evidence::storage::StateDirectories;
use crate::snapshot::{ObjectRef, Unread, View};

pub struct Remains<'a> {
    view: &'a View<'a>,
    id: ObjectRef,
    storage: StateDirectories<'a>,
    pub witnesses: Witnesses,
    /// Newest first.
    runs: Vec<Run>,
    /// Why the directories may hold more than `runs`. It is set only if storage was to be read.
    pub gap: Option<Gap>,
}

impl<'a> Remains<'a> {
    /// `spec` is that of the job's manifest, which names the directories.
    pub fn of(given: &OperatorAssumptions, view: &'a View<'a>, id: &ObjectRef, spec: &Spec) -> Self {
        let settings = Settings::of_job(view, &id.namespace, spec);
        let checkpoints = root(&settings, &CHECKPOINT_DIRECTORY);
        let savepoints = root(&settings, &SAVEPOINT_DIRECTORY);
        let storage = StateDirectories::new(view, checkpoints.iter().chain(&savepoints).cloned().collect());
        let witnesses = Witnesses::of(given, view, id).with_live_jobs(view, id);

        let mut points = witnesses.points(checkpoints.as_deref());
        let mut gap = None;
        if view.may_read_storage() {
            match runs::on_storage(&storage, checkpoints.as_deref(), savepoints.as_deref()) {
                Ok(found) => points.extend(found),
                Err(Listing::Unread(why)) => gap = Some(Gap::Unread("Storage", why)),
                Err(Listing::CutShort(directory)) => gap = Some(Gap::ListingCutShort(directory)),
                Err(_) => {}
            }
            if let Err(why) = settings.option(&CHECKPOINT_DIRECTORY).known() {
                gap = Some(Gap::Unread("The default checkpoint directory", why));
            }
        }
        let mut runs = runs::sorted(&storage, &witnesses, points);
        // Until every read is in, it is not known which runs come first.
        if view.may_read_storage() && !view.is_provisional() {
            runs::examine(&storage, &mut runs);
        }
        Self { view, id: id.clone(), storage, witnesses, runs, gap }
    }

    /// Every point that may be the job's, newest state first.
    pub fn points(&self) -> impl Iterator<Item = &RestorePoint> {
        self.candidates().flat_map(|run| &run.points).filter(|point| point.exists != Some(false))
    }

    /// The newest that is not known to be broken.
    pub fn latest(&self) -> Option<&RestorePoint> {
        self.points().find(|point| !point.is_unfit())
    }

    /// Why the newest state may be another job's.
    pub fn doubt(&self) -> Option<String> {
        let may_overlap = self.id.kind == PARENT;
        let mut sentences = vec![lineage::doubt(&self.runs, &self.witnesses, may_overlap)?];
        if let Some(successor) = lineage::only_successor(&self.runs, may_overlap) {
            sentences.push(format!("Only run {} counts on from this job's last known savepoint.", successor.key));
        }
        if let Some(stopped) = self.witnesses.stopped {
            sentences.push(format!("By its Events, this job was stopped {}.", self.view.ago(Some(stopped))));
        }
        Some(sentences.join(" "))
    }

    /// Why `point` may be another job's. While the runs are in doubt, that holds for whichever of them is chosen.
    pub fn doubt_about(&self, point: &RestorePoint) -> Option<String> {
        let run = self.runs.iter().find(|run| run.key == run_key(point));
        match run.map(|run| &run.owner) {
            Some(RunOwner::Other(name)) => Some(format!("It was written by {name}.")),
            Some(RunOwner::Unlike) => Some("It has none of the operators that this job had.".to_owned()),
            Some(RunOwner::Own(_) | RunOwner::Unknown) | None => self.doubt(),
        }
    }

    /// Whether everything that was found may as well belong to other jobs that use the same directories.
    pub fn may_be_of_others(&self) -> bool {
        self.witnesses.signs(self.view).is_empty()
            && self.runs.iter().any(|run| matches!(run.owner, RunOwner::Other(_)))
    }

    /// The path itself, or for a job's checkpoint directory the newest checkpoint in it.
    pub fn resolve(&self, path: &str) -> String {
        if !RestorePoint::new(path, Source::Storage, None).is_job_directory() {
            return path.to_owned();
        }
        let complete = restore_points::complete_checkpoints(&self.storage, path).unwrap_or_default();
        complete.into_iter().next().unwrap_or_else(|| path.to_owned())
    }

    /// The point at `path`, with all that can be known of it.
    pub fn at(&self, path: &str) -> RestorePoint {
        let known = self.runs.iter().flat_map(|run| &run.points).find(|point| point.is_at(path));
        let mut point = known.cloned().unwrap_or_else(|| RestorePoint::new(path, Source::Storage, None));
        restore_points::examine(&self.storage, &mut point);
        point
    }

    /// Fails unless storage has shown whether `path` exists.
    pub fn require_checked(&self, path: &str) -> Result<(), Unread> {
        self.storage.completed(path).known().map(drop)
    }

    /// The newest point of each run that may be this name's, unless it is among the `known` ones.
    ///
    /// A run that ended after the job was `created` may be any other job's, so it counts only if a known point is from it
    /// too. The old colour of a transition is such a run, and its checkpoints go further than the savepoint that it
    /// handed over.
    pub fn apart_from(&self, known: &[RestorePoint], created: Option<Timestamp>) -> Vec<RestorePoint> {
        let mut apart = Vec::new();
        for run in self.candidates() {
            let Some(newest) = run.points.first().filter(|point| point.taken.is_some()) else { continue };
            let is_forerunner = known.iter().any(|point| run_key(point) == run.key);
            let is_listed = known.iter().any(|point| point.is_at(&newest.path));
            if !is_listed && (is_forerunner || newest.taken < created) {
                apart.push(newest.clone());
            }
        }
        apart
    }

    /// The listing of restore points for a job that is no longer in the cluster.
    pub fn inventory(&self) -> RestorePointList {
        let of_others = self.runs.iter().filter(|run| !run.may_be_the_jobs());
        let newer_in = match &self.gap {
            Some(Gap::ListingCutShort(directory)) => Some(directory.clone()),
            _ => None,
        };
        RestorePointList {
            subject: self.id.clone(),
            job: None,
            points: self.points().cloned().collect(),
            beside: of_others.filter_map(|run| run.points.first().cloned()).collect(),
            doubt: self.doubt(),
            newer_in,
            not_checked: self.view.not_checked(),
        }
    }

    fn candidates(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.may_be_the_jobs())
    }
}
