//! Sorts restore points by how new their state is. Times alone do not tell: copying changes the times of files, and a
//! restore makes old state the newest.

use std::cmp::Reverse;

use crate::analysis::restore_point::{RestorePoint, Source};
use crate::base::time::Timestamp;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::state::directories::is_own;

/// Oldest first. A deployment begins a new line of descent, so what it started from outranks all that was taken before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Generation {
    BeforeDeployment,
    Start,
    SinceDeployment,
    /// The HA data or the operator says that the job got no further.
    Final,
}

pub fn newest_first(job: &JobEvidence, points: Vec<RestorePoint>) -> Vec<RestorePoint> {
    let began = line_began(job, &points);
    let times: Vec<_> = points.iter().map(|point| time_in_line(job, point, &points)).collect();
    let mut ranked: Vec<_> = points.into_iter().zip(times).collect();
    ranked.sort_by_cached_key(|(point, time)| Reverse((generation(job, point, began), *time, point.number())));
    ranked.into_iter().map(|(point, _)| point).collect()
}

/// When the present job was deployed. If that gave it a new id, all its own points are later, which bounds the time.
fn line_began(job: &JobEvidence, points: &[RestorePoint]) -> Option<Timestamp> {
    let own: Vec<_> = points.iter().filter(|point| is_own(job, point)).collect();
    let mut began = job.deployed_at()?;
    if job.resource.was_marked_stable() {
        began = job.resource.status.job.started().map_or(began, |started| started.min(began));
    }
    if own.iter().any(|point| point.source == Source::LastStart) {
        return Some(began);
    }
    let taken = own.iter().filter(|point| point.source != Source::Storage).filter_map(|point| point.taken);
    Some(taken.fold(began, Timestamp::min))
}

fn generation(job: &JobEvidence, point: &RestorePoint, began: Option<Timestamp>) -> Generation {
    match point.source {
        Source::HaData | Source::End => Generation::Final,
        Source::LastStart => Generation::Start,
        Source::Checkpoint => Generation::SinceDeployment,
        // Storage has a clock of its own.
        Source::Storage if is_own(job, point) => Generation::SinceDeployment,
        Source::Storage => Generation::BeforeDeployment,
        _ => {
            let is_since = point.taken.is_some() && point.taken >= began;
            if is_since { Generation::SinceDeployment } else { Generation::BeforeDeployment }
        }
    }
}

/// Its time, but no earlier than that of any point of the same job with a lower number.
fn time_in_line(job: &JobEvidence, point: &RestorePoint, all: &[RestorePoint]) -> Option<Timestamp> {
    let Some(number) = point.number() else { return point.taken };
    let is_own_point = is_own(job, point);
    let is_of_same_job = |other: &RestorePoint| {
        (point.is_checkpoint() && other.directory() == point.directory()) || (is_own_point && is_own(job, other))
    };
    let has_lower_number = |other: &RestorePoint| other.number().is_some_and(|other| other < number);
    let earlier = all.iter().filter(|other| has_lower_number(other) && is_of_same_job(other));
    earlier.map(|other| other.taken).fold(point.taken, Option::max)
}
