//! Decides whether the newest run in a job's directories is that job's. Nothing names the run that followed the last
//! upgrade. So it counts only if each run before it can be seen to have handed its state over to the next.

use super::runs::{Run, RunOwner};
use super::witnesses::Witnesses;
use crate::base::time::{self, SignedDuration};

/// Storage, the cluster and this machine each have their own clock, and a job takes a moment to stop.
const LEEWAY: SignedDuration = SignedDuration::from_mins(1);

/// Why the newest run may be another job's, if it may. `runs` are newest first. `may_overlap` says whether a run goes
/// on for a while after it has handed over, as the old colour of a Blue/Green deployment does.
pub fn doubt(runs: &[Run], witnesses: &Witnesses, may_overlap: bool) -> Option<String> {
    let candidates: Vec<_> = runs.iter().filter(|run| run.may_be_the_jobs()).collect();
    let newest = candidates.first().filter(|run| run.owner == RunOwner::Unknown)?;
    let opening = format!("The newest state, {}, may be another job's", newest.newest().path);

    for (later, earlier) in candidates.iter().zip(&candidates[1..]) {
        if later.owner != RunOwner::Unknown {
            break;
        }
        if !was_restored_between(earlier, later, witnesses) && !has_handed_over(earlier, later, may_overlap) {
            return Some(format!("{opening}: nothing shows that run {} went on from run {}.", later.key, earlier.key));
        }
    }
    if witnesses.stopped.is_some_and(|stopped| newest.ended() > Some(time::after(stopped, LEEWAY))) {
        return Some(format!("{opening}: it was written after this job had been stopped."));
    }
    for run in runs {
        if let RunOwner::Other(name) = &run.owner
            && !run.is_unlike(newest)
        {
            return Some(format!("{opening}: {name} uses the same directory, and nothing tells its operators apart."));
        }
    }
    None
}

/// The one run that can have gone on from the newest that is known to be the job's, if there is just one.
pub fn only_successor(runs: &[Run], may_overlap: bool) -> Option<&Run> {
    let place = runs.iter().position(|run| matches!(run.owner, RunOwner::Own(_)))?;
    let is_successor =
        |later: &&Run| later.owner == RunOwner::Unknown && has_handed_over(&runs[place], later, may_overlap);
    match runs[..place].iter().filter(is_successor).collect::<Vec<_>>()[..] {
        [successor] => Some(successor),
        _ => None,
    }
}

/// A job that starts from a savepoint numbers its checkpoints on from there, and has all its operators.
fn has_handed_over(earlier: &Run, later: &Run, may_overlap: bool) -> bool {
    let last_points = if may_overlap { &earlier.points[..] } else { &earlier.points[..1] };
    let Some(savepoint) = last_points.iter().find(|point| !point.is_checkpoint()) else { return false };
    let counts_on = later.points.iter().all(|point| point.number() > savepoint.number());
    let keeps_operators = match (earlier.operators(), later.operators()) {
        (Some(before), Some(after)) => before.is_subset(&after),
        _ => true,
    };
    savepoint.number().is_some() && counts_on && keeps_operators
}

fn was_restored_between(earlier: &Run, later: &Run, witnesses: &Witnesses) -> bool {
    let is_between = |at: &_| earlier.ended() < Some(time::after(*at, LEEWAY)) && Some(*at) < later.ended();
    witnesses.restores.iter().any(is_between) && !later.is_unlike(earlier)
}
