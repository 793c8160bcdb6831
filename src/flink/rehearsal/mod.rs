//! `rehearse`: runs a probe in the release's image, which checks the release's job graph against the job's state.
//!
//! `release` works out what would be deployed, `point` chooses the state, and `pod` and `workload` make the objects
//! that run the probe, whose Java source is in `probe`. `progress` follows them, `answer` reads what the probe prints,
//! and `words` says what that means. `disposal` removes the savepoints that were taken only for this.

mod answer;
mod disposal;
mod options;
mod pod;
mod point;
mod prepared;
mod progress;
mod release;
mod template;
#[cfg(test)]
mod tests;
mod words;
mod workload;

pub use options::RehearsalOptions;
pub use pod::checked_label;
use point::RehearsalPoint;
pub use prepared::FlinkRehearsal;
use release::RehearsedRelease;
use serde_json::Value;

use super::api::OperatorAssumptions;
use super::evidence::state_snapshot::StateSnapshot;
use super::plans::actions::ActionTarget;
use super::plans::draft::Draft;
use super::state::restore_points::names_in_flink;
use crate::analysis::advice::Advice;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Action, Plan, Step};
use crate::analysis::rehearsal::{Rehearsal, RehearsalProgress};
use crate::snapshot::{Kind, Listing, Object, ObjectRef, Unread, View};

impl<'a> FlinkRehearsal<'a> {
    pub fn prepare(
        given: &'a OperatorAssumptions,
        view: &View,
        options: &'a RehearsalOptions,
    ) -> Result<Self, ActionRefusal> {
        let subject = options.manifest.id();
        if view.get(subject).known()?.is_none() {
            return Self::prepare_against(given, view, options, None);
        }
        ActionTarget::open(given, view, subject, None, |live| Self::prepare_against(given, view, options, Some(live)))
    }

    /// `live` is the job in the cluster, if there is one.
    fn prepare_against(
        given: &'a OperatorAssumptions,
        view: &View,
        options: &'a RehearsalOptions,
        live: Option<&ActionTarget>,
    ) -> Result<Self, ActionRefusal> {
        let name = format!("{}-rehearsal-{}", short_name(options.manifest.name()), options.suffix);
        let mut warnings = Vec::new();
        let release = RehearsedRelease::of(view, options, live, &mut warnings)?;
        let point = point::choose(&release, options.from.as_ref(), live, &name, &mut warnings)?;
        let pod = pod::manifest(&release, options, &name, &mut warnings)?;
        let earlier_snapshots = live.map(disposal::of_earlier_rehearsals).unwrap_or_default();
        let names = live.map(|target| names_in_flink(&target.job)).unwrap_or_default();
        Ok(Self { given, options, name, release, pod, point, earlier_snapshots, names, warnings })
    }

    fn seal(&self, view: &View, draft: Draft) -> Result<Plan, ActionRefusal> {
        let live = view.get(self.subject()).known()?;
        draft.seal(self.given, view, live.as_ref().unwrap_or(&self.options.manifest))
    }
}

impl Rehearsal for FlinkRehearsal<'_> {
    fn subject(&self) -> &ObjectRef {
        self.options.manifest.id()
    }

    fn pod(&self) -> &Value {
        &self.pod
    }

    fn plan(&self, view: &View) -> Result<Plan, ActionRefusal> {
        let mut draft = Draft { warnings: self.warnings.clone(), ..Draft::default() };
        let path = self.point.plan(view, self.subject(), &mut draft)?;
        let job = if let Some(stored) = view.get(&self.own(&Kind::JOB)).known().map_err(with_the_role)? {
            stored
        } else {
            let job = workload::job(self)?;
            draft.steps.push(Step::new(&job, Action::Create, what_runs(self)));
            job
        };
        if view.get(&self.own(&Kind::CONFIG_MAP)).known()?.is_none() {
            let files = workload::config_map(self, &job, path.as_deref().unwrap_or_default())?;
            let why = "Holds the probe and the release's configuration, for that pod.";
            draft.steps.push(Step::new(&files, Action::Create, why));
        }
        draft.closing.push(delete_job(&job));
        draft.closing.extend(disposal::announced(self));
        self.seal(view, draft)
    }

    fn progress(&self, view: &View) -> RehearsalProgress {
        progress::of(self, view)
    }

    fn tidy_up(&self, view: &View) -> Result<Plan, ActionRefusal> {
        let mut draft = Draft::default();
        if let Some(job) = view.get(&self.own(&Kind::JOB)).known()?.filter(|job| !job.is_terminating()) {
            draft.steps.push(delete_job(&job));
        }
        disposal::plan(self, view, &mut draft);
        self.seal(view, draft)
    }

    fn watches(&self) -> Vec<Listing> {
        let mut watches = vec![self.own_pods()];
        if matches!(self.point, RehearsalPoint::NewSavepoint { .. }) {
            watches.push(StateSnapshot::listing(Some(&self.subject().namespace)));
        }
        watches
    }
}

/// A Job's name becomes the value of a label, which can hold only 63 characters.
fn short_name(name: &str) -> String {
    format!("{name:.40}").trim_end_matches(['-', '.']).to_owned()
}

fn what_runs(rehearsal: &FlinkRehearsal) -> String {
    let spec = &rehearsal.pod["spec"];
    let account = spec["serviceAccountName"].as_str().unwrap_or("default");
    let mut text = format!(
        "Runs the pod that is shown above. The release's main() will run in it, with the job's credentials and the service \
         account {account}, up to its call of execute(). No job is submitted, and the state is only read."
    );
    if rehearsal.options.opens_functions {
        text += " Its functions' initializeState() and open() also run, except for sources and sinks.";
    }
    if spec["initContainers"].is_array() {
        text += " The job's init containers run first.";
    }
    text
}

fn delete_job(job: &Object) -> Step {
    let why = "Its pod and its ConfigMap go with it. If this command is killed, the cluster does that.";
    Step::new(job, Action::Delete, why)
}

/// Only a rehearsal reads Jobs, so whoever may not do that lacks its other rights too.
fn with_the_role(why: Unread) -> ActionRefusal {
    let is_forbidden = matches!(why, Unread::Forbidden(_));
    let refusal = ActionRefusal::from(why);
    if !is_forbidden {
        return refusal;
    }
    refusal.advice([Advice::say("Ask for the role bluegreen-rehearse, which docs/install.md describes.")])
}
