//! The first things that a report says: one sentence on what runs, and the cells of the tree under it.

use super::situation::Situation;
use crate::analysis::diagnosis::{Activity, Diagnosis};
use crate::analysis::flow::Trend;
use crate::base::time;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;
use crate::flink::evidence::rest::LiveJob;
use crate::snapshot::{Read, View};

/// `running` is the spec of the job that does the work, if one does.
pub fn of(situation: &Situation, activity: Activity, running: Option<&Spec>, diagnosis: &Diagnosis) -> String {
    let old = running.map_or("The job", Spec::short_image);
    let is_new_image = running.is_some_and(|spec| spec.short_image() != situation.wanted.short_image());
    let new = if is_new_image { situation.wanted.short_image() } else { "The latest change" };
    match activity {
        Activity::Down => "The job is down: no data is being processed.".to_owned(),
        Activity::Hung => "The job hangs: it reads RUNNING, but its records do not get through.".to_owned(),
        Activity::Flapping => "The job keeps failing, and processes data only in between.".to_owned(),
        Activity::Outdated => format!("{new} is not deployed. {old} still runs, so there is no outage."),
        Activity::Updating => format!("{new} is on its way. {old} still runs, so there is no outage."),
        Activity::Running if diagnosis.is_verified == Some(false) => {
            format!("{old} is running, by its status. That is unverified, as Flink was not heard.")
        }
        Activity::Running => match diagnosis.flow.lag.trend {
            Some(Trend::Growing) => format!("{old} is running, and falls behind."),
            Some(Trend::Shrinking) => format!("{old} is running, and catches up."),
            Some(Trend::Steady) | None => format!("{old} is running."),
        },
        Activity::Starting if situation.serving.is_some_and(|job| job.job_state() == JobState::Restarting) => {
            "Flink is restarting the job, so no data is being processed for now.".to_owned()
        }
        Activity::Starting => "No data is being processed yet.".to_owned(),
        Activity::Suspended => "It is suspended, as its spec asks, and processes no data.".to_owned(),
        Activity::Finished => "The job has finished.".to_owned(),
        Activity::Unknown => {
            let why = situation.doubt.unwrap_or("the operator has lost sight of the job");
            format!("Whether data is being processed is not known: {why}.")
        }
    }
}

/// The cell of a tree's row that tells what Flink adds to the status.
pub fn from_flink(view: &View, resource: &Resource) -> String {
    let Read::Present(job) = LiveJob::of(&view.tentative(), resource) else { return String::new() };
    if job.state() != resource.job_state() {
        return format!("({} in Flink)", job.state());
    }
    match job.last_checkpoint().zip(job.now()) {
        Some((last, now)) if job.state() == JobState::Running => {
            format!("checkpoint {} ago", time::to_the_second(now.duration_since(last)))
        }
        _ => String::new(),
    }
}

/// The cells of a tree's row that name the image: the one that it was started with, and its spec's if that differs.
pub fn images(resource: &Resource) -> [String; 2] {
    let running = resource.running_spec();
    let wanted = resource.spec.short_image();
    let change = if running.short_image() == wanted { String::new() } else { format!("(wanted: {wanted})") };
    [running.short_image().to_owned(), change]
}
