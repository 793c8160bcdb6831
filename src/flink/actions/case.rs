//! A subject, and the job that does its work.

use serde_json::{Value, json};

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding};
use crate::analysis::order::Denial;
use crate::base::error::Result;
use crate::flink::Given;
use crate::flink::api::PARENT;
use crate::flink::api::resource::{JobState, Resource};
use crate::flink::api::spec::{self, Spec};
use crate::flink::bluegreen::ParentFacts;
use crate::flink::config::ConfigReview;
use crate::flink::deployment::causes::{JOB_FAILING, STATE_REWOUND};
use crate::flink::deployment::facts::DeploymentFacts;
use crate::flink::deployment::{self, headline};
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{Object, ObjectRef, View};

pub struct Case<'a> {
    pub given: &'a Given,
    pub view: &'a View<'a>,
    /// What the user has applied: a parent, or else the job's own resource.
    pub object: &'a Object,
    /// Its spec, which for a parent is the template.
    pub spec: &'a Spec,
    pub parent: Option<&'a ParentFacts<'a>>,
    pub job: DeploymentFacts<'a>,
    /// What is wrong with the job.
    pub findings: Vec<Finding>,
}

impl Case<'_> {
    /// Under a parent the job is `child` for as long as that exists, and otherwise the child that does the work.
    pub fn open<T>(
        given: &Given,
        view: &View,
        subject: &ObjectRef,
        child: Option<&ObjectRef>,
        judge: impl FnOnce(&Case) -> Result<T, Denial>,
    ) -> Result<T, Denial> {
        let object = view.existing(subject)?;
        if object.is_terminating() {
            return Err(Denial::new(format!("{subject} is being deleted.")));
        }
        let parent = (subject.kind == PARENT).then(|| ParentFacts::read(given, view, &object)).transpose()?;
        let resource = match &parent {
            Some(parent) => child_of(parent, child)?.clone(),
            None => Resource::read(&object)?,
        };
        let operator = Operator::find(view, &subject.namespace).ok();
        let review = ConfigReview::new(given, view, operator.as_ref(), subject);
        let (findings, unread) = deployment::findings(&review, &resource);
        unread.map_or(Ok(()), Err)?;
        let spec = parent.as_ref().map_or(&resource.spec, |facts| &facts.parent.template);
        let job = DeploymentFacts::new(&review, &resource);
        judge(&Case { given, view, object: &object, spec, parent: parent.as_ref(), job, findings })
    }

    pub fn require_job(&self) -> Result<(), Denial> {
        let why = "It is a session cluster, which has no job of its own. Name one of its FlinkSessionJobs.";
        if self.spec.has_job() { Ok(()) } else { Err(Denial::new(why)) }
    }

    pub fn require_operator(&self) -> Result<(), Denial> {
        match self.job.review.operator.and_then(Operator::outage) {
            Some(outage) => Err(Denial::new(format!("The operator is down: {outage}. Get it running first."))),
            None => Ok(()),
        }
    }

    pub fn resource(&self) -> &Resource {
        self.job.resource
    }

    pub fn has(&self, cause: Cause) -> bool {
        self.findings.iter().any(|finding| finding.is_fault() && cause.is_in(std::slice::from_ref(finding)))
    }

    /// Whether its job runs, and can be expected to go on.
    pub fn is_sound(&self) -> bool {
        self.resource().is_ready()
            && self.job.job_state() == JobState::Running
            && !self.has(JOB_FAILING)
            && !headline::is_interrupted(self.view, self.resource())
    }

    /// Whether a new JobManager has gone back to old state, and has built nothing on it that is worth keeping.
    pub fn is_rewound(&self) -> bool {
        self.has(STATE_REWOUND) && !self.is_sound() && self.job.live().is_none_or(|job| job.last_checkpoint().is_none())
    }

    /// Its spec after a merge patch.
    pub fn edited(&self, edit: &Value) -> Result<Spec> {
        let mut value = self.spec.value().clone();
        json_patch::merge(&mut value, edit);
        Spec::read(value)
    }

    /// Whether its spec has the edit already.
    pub fn holds(&self, edit: &Value) -> Result<bool> {
        Ok(spec::changes(self.spec, &self.edited(edit)?, self.spec.mode()).is_empty())
    }

    /// The edit as a patch to the whole object.
    pub fn patch(&self, edit: &Value) -> Value {
        if self.parent.is_some() { json!({"spec": {"template": {"spec": edit}}}) } else { json!({"spec": edit}) }
    }

    /// A value for the nonce at `pointer` that no spec in sight has had.
    pub fn next_nonce(&self, pointer: &str) -> i64 {
        let children = self.parent.iter().flat_map(|facts| facts.children.iter().flat_map(|it| &it.known));
        let resources = children.map(|child| &**child).chain([self.resource()]);
        let specs = resources.flat_map(|it| [Some(it.spec.clone()), it.record().and_then(Result::ok)]).flatten();
        let recorded = self.parent.and_then(|facts| facts.status.recorded()).map(|record| record.template.clone());
        let all = specs.chain(recorded).chain([self.spec.clone()]);
        all.filter_map(|spec| spec.value().pointer(pointer)?.as_i64()).max().unwrap_or(0).wrapping_add(1)
    }

    /// Advice to run one of the plugin's commands on the subject.
    pub fn run<'w>(&self, text: &str, verb: &str, flags: impl IntoIterator<Item = &'w str>) -> Advice {
        let command = self.parent.map_or_else(|| Command::plugin(verb, self.object.id()), |facts| facts.command(verb));
        Advice::run(text, command.with(flags))
    }

    pub fn diagnose(&self) -> Advice {
        self.run("This says why, and what to do:", "diagnose", [])
    }
}

fn child_of<'p>(parent: &'p ParentFacts, wanted: Option<&ObjectRef>) -> Result<&'p Resource, Denial> {
    let children = parent
        .children
        .as_ref()
        .map_err(|why| why.with_hint(&parent.id().namespace).about("The children could not be read"))?;
    let found = children.known.iter().find(|child| Some(child.object.id()) == wanted).or(parent.serving());
    found.filter(|_| children.misfits.is_empty()).map(|child| &**child).ok_or_else(|| {
        let diagnose = Advice::run("This says why, and what to do:", parent.command("diagnose"));
        Denial::new("The operator has no child that it takes for this deployment's.").advice([diagnose])
    })
}
