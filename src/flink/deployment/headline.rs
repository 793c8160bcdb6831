//! The first thing that a report says: what runs, and whether data is being processed.

use crate::analysis::diagnosis::{Diagnosis, Motion, Verdict};
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::Spec;

/// A job as its statuses show it.
pub struct Situation<'a> {
    /// The resource that does the work, or would.
    pub serving: Option<&'a Resource>,
    pub wanted: &'a Spec,
    /// Whether the wanted spec has yet to take effect.
    pub is_outdated: bool,
    /// Why the statuses cannot be relied on.
    pub doubt: Option<&'static str>,
}

const DOWN: &str = "The job is down: no data is being processed.";
pub const OPERATOR_IS_DOWN: &str = "the operator is not keeping the status up to date";

impl Situation<'_> {
    pub fn tell(&self, diagnosis: &mut Diagnosis) {
        let running =
            self.serving.filter(|resource| resource.is_processing() != Some(false)).map(Resource::running_spec);
        let running = running.as_deref().filter(|spec| !spec.image().is_empty());
        diagnosis.running_image = running.map(|spec| spec.image().to_owned());
        diagnosis.wanted_image = Some(self.wanted.image().to_owned()).filter(|image| !image.is_empty());
        if !self.wanted.has_job() {
            return;
        }
        diagnosis.is_processing =
            if self.doubt.is_some() { None } else { self.serving.map_or(Some(false), Resource::is_processing) };
        let is_moving =
            diagnosis.verdict() != Verdict::Stuck && matches!(diagnosis.motion, Motion::Awaited | Motion::UnderWay);
        diagnosis.headline = Some(match diagnosis.is_processing {
            Some(true) => self.while_running(running, is_moving),
            Some(false) => self.while_stopped(is_moving).to_owned(),
            None => {
                let why = self.doubt.unwrap_or("the operator has lost sight of the job");
                format!("Whether data is being processed is not known: {why}.")
            }
        });
    }

    fn while_running(&self, running: Option<&Spec>, is_moving: bool) -> String {
        let old = running.map_or("The job", Spec::short_image);
        if !self.is_outdated {
            return format!("{old} is running.");
        }
        let is_new_image = running.is_some_and(|spec| spec.short_image() != self.wanted.short_image());
        let new = if is_new_image { self.wanted.short_image() } else { "The latest change" };
        let fate = if is_moving { "is on its way" } else { "is not deployed" };
        format!("{new} {fate}. {old} still runs, so there is no outage.")
    }

    fn while_stopped(&self, is_moving: bool) -> &'static str {
        match self.serving.map(Resource::job_state) {
            _ if self.wanted.is_suspended() => "It is suspended, as its spec asks, and processes no data.",
            Some(JobState::Finished) if self.serving.is_some_and(Resource::is_up) => "The job has finished.",
            Some(JobState::Restarting | JobState::Failing | JobState::Failed) => DOWN,
            _ if is_moving => "No data is being processed yet.",
            _ => DOWN,
        }
    }
}

/// The cells of a tree's row that name the image: the one that it was started with, and its spec's if that differs.
pub fn images(resource: &Resource) -> [String; 2] {
    let (running, wanted) = (resource.running_spec(), resource.spec.short_image());
    let change = if running.short_image() == wanted { String::new() } else { format!("(wanted: {wanted})") };
    [running.short_image().to_owned(), change]
}
