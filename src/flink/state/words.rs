//! Turns the answers on a job's state into sentences. Each says what was seen, and what would change the answer.

use super::answer::{Abandoned, Abandonment, Downgrade, Gap, Loss, Obstacle, Proof};
use super::rewind::Rewind;
use crate::analysis::restore_point::RestorePoint;
use crate::base::time::{self, Timestamp};
use crate::base::words::{counted, joined, some_of};
use crate::flink::model::job::WhyEmpty;
use crate::snapshot::View;

const REPROCESSED: &str = "That input is processed again, or is lost where its source cannot repeat it.";

impl Proof {
    pub fn sentence(&self, view: &View) -> String {
        match self {
            Self::NothingToLose => "It has none to lose.".to_owned(),
            Self::NewSavepoint => {
                "It is kept: the job runs, and is replaced only once it has a new savepoint.".to_owned()
            }
            Self::LastCheckpoint(Some(at)) => {
                format!(
                    "It is kept: the job goes on from its last checkpoint, and completed one {}.",
                    view.ago(Some(*at))
                )
            }
            Self::LastCheckpoint(None) => "It is kept: the job goes on from its last checkpoint.".to_owned(),
            Self::NewestPoint(point) => format!(
                "It is kept: {}{} is its newest state. What it has read since then is processed again.",
                point.folder(),
                age(view, point)
            ),
            Self::HaData => "It is kept: its HA data holds its last checkpoint.".to_owned(),
            Self::HandedOver(path) => {
                format!("It is kept: the new colour started from the old one's savepoint, {path}.")
            }
            Self::SessionJobsRecover => "It is kept: each job comes back from its last checkpoint.".to_owned(),
        }
    }
}

impl Loss {
    pub fn sentence(&self, view: &View) -> String {
        let since = |time: Timestamp| time::brief(time.duration_until(view.now()));
        match self {
            Self::Everything(why) => format!("The job starts with no state, as {}.", why_empty(*why)),
            Self::ProgressSince { point, before } => {
                let amount = match (point.taken, before) {
                    (Some(taken), _) => format!("up to {} of progress", since(taken)),
                    (None, Some(before)) => format!(
                        "all progress since that point, which is more than {} old (--storage reads its time)",
                        since(*before)
                    ),
                    (None, None) => "all that it has done since that point".to_owned(),
                };
                format!("The job starts from {}, and loses {amount}. {REPROCESSED}", point.path)
            }
            Self::OlderPoint { point, newest, is_surely_older: true } => {
                let later = match point.taken.zip(newest.taken) {
                    Some((taken, later)) if later > taken => {
                        format!(", {} later", time::brief(taken.duration_until(later)))
                    }
                    _ => String::new(),
                };
                format!("It has newer state{later}: {}. {REPROCESSED}", newest.path)
            }
            Self::OlderPoint { newest, .. } => format!(
                "The time of this point is not known (--storage reads it). If it is older than {}{}, newer state is lost.",
                newest.path,
                age(view, newest)
            ),
            Self::NewestIsUnfit { point, newest } => {
                let older = match point.older_than(newest) {
                    Some(span) => format!("{} older", time::brief(span)),
                    None => "older".to_owned(),
                };
                format!("{} The job starts from {}, which is {older}. {REPROCESSED}", unfit(newest), point.folder())
            }
            Self::LeftBehind(point) => {
                format!(
                    "The job starts with no state, and an earlier job has left some: {}{}.",
                    point.path,
                    age(view, point)
                )
            }
            Self::Abandoned(abandoned) => abandoned.sentence(view),
            Self::SinceLastCheckpoint(Some(last)) => format!(
                "The job goes on from its last checkpoint, and has completed none for {}. {REPROCESSED} \
                 With job.upgradeMode savepoint it takes a savepoint instead.",
                since(*last)
            ),
            Self::SinceLastCheckpoint(None) => "The job goes on from its last checkpoint, and has completed none. \
                 Wait for one, or set job.upgradeMode to savepoint."
                .to_owned(),
            Self::DeletedOnCancel => {
                "The operator cancels the job to go on from its last checkpoint, and Flink is set to \
                 delete its checkpoints at a cancel. With job.upgradeMode savepoint it takes a savepoint instead."
                    .to_owned()
            }
            Self::Ephemeral { directory, medium } => format!(
                "The job's state does not survive: {directory} is on {medium}, which goes with the pods. Copy a savepoint \
                 out of them to lasting storage first, and restore from there."
            ),
            Self::SessionJobs(names) if names.is_empty() => {
                "Without HA before and after, the restart ends every job on this cluster, and takes no savepoint."
                    .to_owned()
            }
            Self::SessionJobs(names) => format!(
                "Without HA before and after, the restart ends every job on this cluster, and takes no savepoint. It runs {}.",
                joined(names)
            ),
            Self::NotHandedOver(why) => format!("The new colour does not get the old one's state: {why}."),
            Self::EditedLate(handed_over) => format!(
                "The operator takes no new savepoint for an edit in a transition, so the new colour lacks what the old \
                 one has processed in the last {}. {REPROCESSED}",
                since(*handed_over)
            ),
        }
    }
}

impl Abandoned {
    fn sentence(&self, view: &View) -> String {
        let whereabouts = self.whereabouts(view);
        match &self.how {
            Abandonment::Rewound(rewind) => format!(
                "A new JobManager took the job back to old state {}, and this goes on without what it had before. {whereabouts}",
                view.ago(Some(rewind.at))
            ),
            Abandonment::Skipped(operators) => format!(
                "Flink skipped the state of {} when it started the job, and this goes on without it. \
                 `diagnose` says how to get it back.",
                counted(operators.len(), "operator")
            ),
            Abandonment::Unrecorded => {
                format!("The job ran on from the state that this starts it with. {whereabouts} {REPROCESSED}")
            }
        }
    }

    /// Where the abandoned state is, or how to find it.
    fn whereabouts(&self, view: &View) -> String {
        let place = self.directory.as_deref().unwrap_or("its checkpoint directory");
        if matches!(self.how, Abandonment::Rewound(Rewind { has_gone_on: true, .. })) {
            return rescue(place);
        }
        match &self.point {
            Some(point) => format!("Its newest state is {}{}.", point.path, age(view, point)),
            None => format!(
                "Its newest state may be in {place}: --storage looks there, as in `restore --from latest --storage`."
            ),
        }
    }
}

impl Gap {
    pub fn sentence(&self, view: &View) -> String {
        match self {
            Self::Unread(what, why) => format!("{what} could not be read, so a loss would not show ({why})."),
            Self::PossibleRewind(rewind) => format!(
                "Its JobManager restarted {} with no HA data, and no Event is left to show whether the job had run before. \
                 If it had, it went back to old state then. `restore-points --storage` shows any later checkpoint.",
                view.ago(Some(rewind.at))
            ),
            Self::EmptyListing(directory) => format!(
                "The job has run, and no complete checkpoint is in {}. It may have written them somewhere else, as when \
                 its code sets the directory. If you find a newer one, name it with `restore --from`.",
                directory.as_deref().unwrap_or("any directory that its settings name")
            ),
            Self::ListingCutShort(directory) => {
                format!("{directory} holds too many folders to look into them all, so newer state may be among them.")
            }
            Self::ForeignPoint(None) => {
                "The job has saved no state of its own to hold this path against, and an earlier \
                 job of its name may have got further. --storage looks for later checkpoints."
                    .to_owned()
            }
            Self::ForeignPoint(Some(later)) => format!(
                "There is a later checkpoint, which may be of an earlier job of this name: {}{}.",
                later.path,
                age(view, later)
            ),
            Self::EarlierJob(signs) => format!(
                "A job of this name was here before, and has left {}. --storage looks for its last checkpoint.",
                joined(signs)
            ),
            Self::WhoseState(why) => format!("Nothing shows that this is the job's own newest state. {why}"),
            Self::SuccessorGone(id) => format!(
                "It was moved to {id}, which ran on from its state and has been deleted. `restore-points -f` with that \
                 job's manifest lists the newer state."
            ),
            Self::NotFound(path) => {
                format!("Flink has looked for {path} in vain. --storage checks whether it is there now.")
            }
            Self::Unfit(point) if point.is_broken() => format!(
                "{} The job's next checkpoint may be no better. With job.upgradeMode savepoint it takes a savepoint instead.",
                unfit(point)
            ),
            Self::Unfit(point) => format!("{} --storage checks whether the file is back.", unfit(point)),
            Self::HaDataOutOfSight => {
                "Its HA data is not in Kubernetes, so nothing shows that it holds a checkpoint.".to_owned()
            }
            Self::SavepointsFail(evidence) => format!(
                "This needs a savepoint, and the job's latest one failed ({evidence}). `savepoint` shows whether they work again."
            ),
            Self::SavepointWouldWait => {
                "This needs a savepoint, which would wait for a task that is held up. `diagnose` says which.".to_owned()
            }
            Self::MaySkipState(fields) => {
                let doubt = if fields.is_empty() {
                    "it is not known which release wrote this state".to_owned()
                } else {
                    format!("this changes {}", some_of(fields))
                };
                format!(
                    "allowNonRestoredState is on, and {doubt}. If an operator is gone or has another uid, Flink drops its \
                     state and reports no error. With the option off, it refuses to start instead."
                )
            }
            Self::OlderFlink(downgrade) => {
                format!("{} Flink does not promise that an older version can restore that.", downgrade.sentence())
            }
        }
    }
}

impl Obstacle {
    pub fn sentence(&self) -> String {
        match self {
            Self::HaDataGone => "The job cannot start: its latest state was in HA data, and there is none.".to_owned(),
            Self::Missing(path) => format!("{path} does not exist, or has no _metadata file."),
            Self::Broken(point) => unfit(point),
            Self::NotAPoint(path) => {
                format!("{path} is a job's checkpoint directory, and no complete checkpoint was seen in it.")
            }
            Self::Replaced(path) => {
                format!(
                    "Flink deletes {path} as the job takes further checkpoints, which may be before it has stopped."
                )
            }
            Self::DeletedOnCancel(path) => {
                format!("A redeploy cancels the job first, and Flink is set to delete {path} at a cancel.")
            }
            Self::UnreadableFormat(downgrade) => format!("{} That version cannot read it.", downgrade.sentence()),
            Self::FailedBefore(words) => {
                format!("This spec has failed to restore this state, and would again: {}.", words.trim_end_matches('.'))
            }
        }
    }
}

impl Downgrade {
    fn sentence(self) -> String {
        let name = |(major, minor): (u32, u32)| format!("Flink {major}.{minor}");
        let writer = match self.writer {
            Some(writer) if writer > self.reader => name(writer),
            _ => "a newer Flink".to_owned(),
        };
        format!("The state was written by {writer}, and the job would run on {}.", name(self.reader))
    }
}

/// How to get at the state from before a rewind, once the job takes checkpoints again.
pub fn rescue(directory: &str) -> String {
    format!(
        "If the earlier run's last chk-N is still in {directory}, copy it away now, before the new run reaches its number. \
         Then give the copy to `restore --from`."
    )
}

/// Why a point that exists cannot be restored.
pub fn unfit(point: &RestorePoint) -> String {
    match point.damage() {
        Some(damage) => format!("{} cannot be restored: {damage}.", point.path),
        None => format!("Flink has just failed to restore {}, as a file of it was missing.", point.path),
    }
}

fn why_empty(why: WhyEmpty) -> &'static str {
    match why {
        WhyEmpty::NoInitialSavepoint => "it is deployed anew and has no initialSavepointPath",
        WhyEmpty::Stateless => "job.upgradeMode is stateless, which is also the default",
        WhyEmpty::StoppedStateless => "it was stopped as stateless, and kept nothing",
        WhyEmpty::NothingRecorded => "it has no savepoint or checkpoint that the operator knows of",
        WhyEmpty::NoCheckpointInHaData => "its HA data holds no checkpoint",
    }
}

fn age(view: &View, point: &RestorePoint) -> String {
    match point.taken {
        Some(taken) => format!(" (taken {})", view.ago(Some(taken))),
        None => String::new(),
    }
}
