//! Every savepoint and checkpoint of a job that the cluster, Flink and storage know of, newest state first.

mod sources;
mod stored;

use std::cmp::Reverse;

pub use sources::directory;
pub use stored::newest_in;

use super::facts::DeploymentFacts;
use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::flink::api::PARENT;
use crate::flink::api::resource::JobState;

pub struct RestorePoints {
    pub known: Vec<RestorePoint>,
    /// The job's checkpoint directory, if it may well hold newer state than any of those.
    pub newer_in: Option<String>,
}

impl RestorePoints {
    pub fn of(facts: &DeploymentFacts) -> Self {
        let directory = directory(facts);
        let mut found = sources::all(facts, directory.as_deref());
        let is_listed = stored::add(facts, directory.as_deref(), &mut found);
        let began = line_began(facts, &found);
        found.sort_by_key(|point| Reverse((rank(facts, point, began), point.taken)));
        let is_newest_known = is_listed || found.iter().any(|point| point.source.is_newest());
        let mut known: Vec<RestorePoint> = Vec::new();
        for mut point in found {
            point.image = point.image.take().or_else(|| writer(facts, &point));
            match known.iter_mut().find(|first| first.is_at(&point.path)) {
                Some(first) => {
                    // Storage tells only when the writing ended, which can be long after the time of the state.
                    if first.source == Source::Storage {
                        std::mem::swap(first, &mut point);
                    }
                    first.exists = first.exists.or(point.exists);
                    first.taken = first.taken.or(point.taken);
                    first.image = first.image.take().or(point.image);
                }
                None => known.push(point),
            }
        }
        Self { known, newer_in: directory.filter(|_| sources::has_run(facts) && !is_newest_known) }
    }

    /// Those that are not known to be gone.
    pub fn usable(&self) -> impl Iterator<Item = &RestorePoint> {
        self.known.iter().filter(|point| point.exists != Some(false))
    }

    /// The point at `path`, with all that is known of it.
    pub fn at(&self, facts: &DeploymentFacts, path: &str) -> RestorePoint {
        self.known.iter().find(|point| point.is_at(path)).cloned().unwrap_or_else(|| {
            let mut point = RestorePoint::new(path, Source::Storage, None);
            stored::check(facts, &mut point);
            point
        })
    }
}

/// Whether anything shows that it has ever existed. What somebody typed, or what was worked out, may never have.
pub fn is_attested(facts: &DeploymentFacts, point: &RestorePoint) -> bool {
    let is_typed = facts.resource.spec.initial_savepoint().is_some_and(|path| point.is_at(path));
    let is_from_cutover = facts.review.subject.kind == PARENT && facts.resource.spec.redeploy_nonce().is_none();
    let has_worked =
        || facts.job_state() == JobState::Running || facts.live().is_some_and(|job| job.last_checkpoint().is_some());
    match point.source {
        _ if point.exists.is_some() || point.taken.is_some() => true,
        Source::Storage | Source::HaData | Source::EarlierInitial => false,
        _ => !is_typed || is_from_cutover || has_worked(),
    }
}

/// What the job that is deployed now was started from, unless that was its HA data.
pub fn last_start(facts: &DeploymentFacts) -> Option<String> {
    let mut starts = sources::starts(facts).into_iter().filter(|point| point.source == Source::LastStart);
    starts.find(|point| !is_own(facts, point)).map(|point| point.path)
}

/// Whether the job that is deployed now has taken it. Flink names a savepoint after the first digits of the job's id.
pub fn is_own(facts: &DeploymentFacts, point: &RestorePoint) -> bool {
    facts.resource.status.job.job_id.as_deref().is_some_and(|id| {
        sources::is_checkpoint_of(id, &point.path) || point.folder().starts_with(&stored::savepoint_prefix(id))
    })
}

/// The latest time at which the present job can have been deployed. The operator's own time for that moves on with
/// each change that it records, such as a `savepointTriggerNonce`.
pub fn deployed(facts: &DeploymentFacts) -> Option<Timestamp> {
    let started = facts.resource.status.job.started().filter(|_| sources::was_stable(facts));
    facts.resource.reconciled().map(|recorded| started.map_or(recorded, |started| started.min(recorded)))
}

/// A job with another id than the one whose state it started from has taken all of its own points since.
fn line_began(facts: &DeploymentFacts, points: &[RestorePoint]) -> Option<Timestamp> {
    let own = || points.iter().filter(|point| is_own(facts, point));
    let has_kept_its_id = own().any(|point| point.source == Source::LastStart);
    let since = own().filter(|point| !has_kept_its_id && point.source != Source::Storage).filter_map(|it| it.taken);
    deployed(facts).map(|deployed| since.fold(deployed, Timestamp::min))
}

/// A deployment starts a new line of descent, so what it started from outranks all that was taken before it.
fn rank(facts: &DeploymentFacts, point: &RestorePoint, began: Option<Timestamp>) -> (Option<Timestamp>, bool) {
    let is_own = is_own(facts, point);
    match point.source {
        Source::HaData | Source::End => (Some(Timestamp::MAX), true),
        Source::LastStart => (began, false),
        // Storage has a clock of its own.
        Source::Storage if is_own => (point.taken.max(began), true),
        _ => (point.taken, is_own),
    }
}

/// The image of the job that took it. A job keeps its id through a `last-state` upgrade, so the time counts too.
fn writer(facts: &DeploymentFacts, point: &RestorePoint) -> Option<String> {
    let resource = facts.resource;
    let is_since_deployed = point.source == Source::End || point.taken >= resource.reconciled();
    let image = if is_own(facts, point) && is_since_deployed {
        resource.running_spec().image().to_owned()
    } else if point.source == Source::LastStart {
        let change = &facts.history.latest(&["SpecChanged"])?.message;
        let is_upgrade = !change.contains("savepointRedeployNonce");
        facts.replaced_image().filter(|_| is_upgrade)?
    } else {
        return None;
    };
    (!image.is_empty()).then_some(image)
}
