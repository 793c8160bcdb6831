//! Gathers what the cluster and the journals still say about a job's name, and which job had each job id.

use std::collections::BTreeMap;

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::base::words::counted;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::{Colour, DEPLOYMENT, OperatorAssumptions, PARENT, SESSION_JOB};
use crate::flink::evidence::events::Events;
use crate::flink::evidence::ha;
use crate::flink::evidence::state_snapshot::{Outcome, StateSnapshot};
use crate::flink::state::answer::Gap;
use crate::snapshot::{Listing, ObjectRef, Read, Unread, View};

/// Older operators make a job id of a 32-bit hash, so that every id begins with one of these.
const COMMON_PREFIXES: [&str; 2] = ["000000", "ffffff"];
const JOURNAL: &str = "a journal";

#[derive(Default)]
pub struct Witnesses {
    /// The runs that are tied to the name, each with what ties it.
    pub own: BTreeMap<String, &'static str>,
    /// The runs of other jobs, each with that job's name.
    pub others: BTreeMap<String, String>,
    /// When a journal says that the job was started from a point of the user's choice.
    pub restores: Vec<Timestamp>,
    /// When an Event says that the job was stopped for the last time.
    pub stopped: Option<Timestamp>,
    /// A read that failed, and might have told of the name.
    pub gap: Option<Gap>,
    savepoints: Vec<RestorePoint>,
    /// Each job id in the HA data, with the number of its newest checkpoint.
    ha_checkpoints: Vec<(String, u64)>,
    has_run: bool,
}

impl Witnesses {
    pub fn of(given: &OperatorAssumptions, view: &View, id: &ObjectRef) -> Self {
        let jobs = if id.kind == PARENT { Colour::children_of(id).to_vec() } else { vec![id.clone()] };
        let mut witnesses = Self::default();
        let view = view.tentative();
        let snapshots = witnesses.add_snapshots(&view, id);
        witnesses.note_gap("FlinkStateSnapshots", snapshots);
        let events = witnesses.add_events(&view, &jobs);
        witnesses.note_gap("Events", events);
        witnesses.add_ha_data(&view, &jobs);
        witnesses.add_journals(given, id);
        witnesses
    }

    /// The savepoints that FlinkStateSnapshots hold for the name.
    pub fn savepoints_of(view: &View, id: &ObjectRef) -> Result<Vec<RestorePoint>, Unread> {
        let mut witnesses = Self::default();
        witnesses.add_snapshots(&view.tentative(), id)?;
        Ok(witnesses.savepoints)
    }

    /// What shows that a job has had the name, each as a phrase.
    pub fn signs(&self, view: &View) -> Vec<String> {
        let mut signs = Vec::new();
        if let Some(newest) = self.savepoints.iter().max_by_key(|point| point.taken) {
            let count = counted(self.savepoints.len(), "savepoint");
            signs.push(format!("{count} (the newest taken {})", view.ago(newest.taken)));
        }
        if !self.ha_checkpoints.is_empty() {
            signs.push("its HA data".to_owned());
        }
        if self.has_run {
            signs.push("Events from when it ran".to_owned());
        }
        if self.own.values().any(|witness| *witness == JOURNAL) {
            signs.push("a journal on this machine".to_owned());
        }
        signs
    }

    /// The points that the witnesses name. The HA data has only a number, so its path is built from `checkpoint_root`.
    pub fn points(&self, checkpoint_root: Option<&str>) -> Vec<RestorePoint> {
        let mut points = self.savepoints.clone();
        if let Some(root) = checkpoint_root {
            for (job_id, number) in &self.ha_checkpoints {
                points.push(RestorePoint::new(&format!("{root}/{job_id}/chk-{number}"), Source::HaData, None));
            }
        }
        points
    }

    fn note_gap(&mut self, what: &'static str, read: Result<(), Unread>) {
        if let Err(why) = read
            && why.is_failure()
        {
            self.gap = Some(Gap::Unread(what, why));
        }
    }

    /// FlinkStateSnapshots have no owner, so they outlive their job.
    fn add_snapshots(&mut self, view: &View, id: &ObjectRef) -> Result<(), Unread> {
        let children = Colour::children_of(id);
        for object in view.list(&StateSnapshot::listing(Some(&id.namespace))).all()? {
            let reference = object.part("/spec/jobReference");
            let name = reference["name"].as_str().unwrap_or_default();
            let kind = if reference["kind"] == *SESSION_JOB.name { &SESSION_JOB } else { &DEPLOYMENT };
            let snapshot = StateSnapshot::read(object.clone(), &kind.named(&id.namespace, name));
            let Some(StateSnapshot { outcome: Outcome::Completed { path, at }, is_savepoint, .. }) = snapshot else {
                continue;
            };
            let point = RestorePoint::new(&path, Source::Snapshot(object.id().clone()), at);
            if name != id.name && children.iter().all(|child| child.name != name) {
                self.others.insert(run_key(&point), name.to_owned());
                continue;
            }
            self.own.insert(run_key(&point), "a FlinkStateSnapshot");
            if is_savepoint {
                self.savepoints.push(point);
            }
        }
        Ok(())
    }

    fn add_events(&mut self, view: &View, jobs: &[ObjectRef]) -> Result<(), Unread> {
        // All are read before any error is returned, so that they are requested in the same round.
        let reads: Vec<_> = jobs.iter().map(|job| Events::of_all_named(view, job)).collect();
        for read in reads {
            let events = read?;
            self.has_run |= events.0.iter().any(|event| event.is_change_to(JobState::Running));
            // A deletion that follows a suspension stops nothing.
            let submitted = events.latest(&["Submit"]).and_then(|event| event.last);
            let stops = events.0.iter().filter(|event| ["Suspended", "Cleanup"].contains(&&*event.reason));
            let first_stop = stops.filter_map(|event| event.last).filter(|at| Some(*at) > submitted).min();
            self.stopped = self.stopped.max(first_stop);
        }
        Ok(())
    }

    /// The operator deletes the HA data along with the job. Some is left only if the operator's cleanup did not run.
    fn add_ha_data(&mut self, view: &View, jobs: &[ObjectRef]) {
        for job in jobs.iter().filter(|job| job.kind == DEPLOYMENT) {
            for map in ha::job_config_maps(view, job).unwrap_or_default() {
                let job_id = map.name().trim_end_matches("-config-map").rsplit('-').next().unwrap_or_default();
                if let Some(number) = ha::newest_checkpoint(&map) {
                    self.own.insert(run_key_of(job_id), "its HA data");
                    self.ha_checkpoints.push((job_id.to_owned(), number));
                }
            }
        }
    }

    fn add_journals(&mut self, given: &OperatorAssumptions, id: &ObjectRef) {
        for action in given.past_actions.iter().filter(|action| action.subject == *id) {
            for job_id in &action.job_ids {
                self.own.entry(run_key_of(job_id)).or_insert(JOURNAL);
            }
            if action.has_chosen_state {
                self.restores.push(action.at);
            }
        }
    }

    /// Adds the run of each job that is in the cluster, whose status outweighs any other witness.
    pub fn with_live_jobs(mut self, view: &View, id: &ObjectRef) -> Self {
        for job in jobs_in_sight(view, &id.namespace) {
            let Some(key) = job.status.job.job_id.as_deref().map(run_key_of) else { continue };
            if job.subject() == *id {
                self.own.insert(key, "its status");
            } else {
                self.own.remove(&key);
                self.others.insert(key, job.subject().place());
            }
        }
        self
    }
}

/// Every job that has been deployed: in all namespaces, or where that is not allowed, in this one.
pub fn jobs_in_sight(view: &View, namespace: &str) -> Vec<Resource> {
    let view = view.tentative();
    let mut objects = Vec::new();
    for kind in [DEPLOYMENT, SESSION_JOB] {
        objects.extend(match view.list(&Listing::new(&kind, None)) {
            Read::Unread(why) if why != Unread::Pending => {
                view.list(&Listing::new(&kind, Some(namespace))).any_present()
            }
            everywhere => everywhere.any_present(),
        });
    }
    let jobs = objects.iter().filter_map(|object| Resource::read(object).ok());
    jobs.filter(|job| job.was_deployed() && job.spec.has_job()).collect()
}

/// The key that all points of one job id share. It is usually the first digits of the id, because a savepoint's name
/// has no more than those.
pub fn run_key(point: &RestorePoint) -> String {
    if point.is_checkpoint() {
        return run_key_of(point.directory().rsplit('/').next().unwrap_or_default());
    }
    run_key_of(point.folder().trim_start_matches("savepoint-"))
}

pub fn run_key_of(job_id: &str) -> String {
    match job_id.get(..6) {
        Some(prefix) if !COMMON_PREFIXES.contains(&prefix) => prefix.to_owned(),
        _ => job_id.to_owned(),
    }
}
