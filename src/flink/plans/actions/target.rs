//! The target of an action: the object that the user names, and the job that does its work.

use serde_json::Value;

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::intent::Intent;
use crate::analysis::order::ActionRefusal;
use crate::base::error::{Error, Result};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{self, Spec};
use crate::flink::api::{OperatorAssumptions, PARENT, job_spec};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::operator::Operator;
use crate::flink::model::bluegreen::ParentFacts;
use crate::snapshot::{Object, ObjectRef, View};

pub struct ActionTarget<'a> {
    pub given: &'a OperatorAssumptions,
    pub view: &'a View<'a>,
    /// What the user has applied: a parent, or else the job's own resource.
    pub object: &'a Object,
    /// Its spec, which for a parent is the template.
    pub spec: &'a Spec,
    pub parent: Option<&'a ParentFacts<'a>>,
    pub job: JobEvidence<'a>,
}

impl ActionTarget<'_> {
    /// Reads the target, and passes it to `judge`. Under a parent, the job is `child` for as long as that exists, and
    /// otherwise the child that does the work.
    pub fn open<T>(
        given: &OperatorAssumptions,
        view: &View,
        subject: &ObjectRef,
        child: Option<&ObjectRef>,
        judge: impl FnOnce(&ActionTarget) -> Result<T, ActionRefusal>,
    ) -> Result<T, ActionRefusal> {
        let object = view.existing(subject)?;
        if object.is_terminating() {
            return Err(ActionRefusal::new(format!("{subject} is being deleted.")));
        }
        let parent = if subject.kind == PARENT { Some(ParentFacts::read(given, view, &object)?) } else { None };
        let resource = match &parent {
            Some(parent) => child_of(parent, child)?.clone(),
            None => Resource::read(&object)?,
        };
        // The operator does not look at a session job while its cluster is down, so the job's status says nothing
        // alone.
        if resource.spec.session_cluster().is_some() {
            let cluster = resource.cluster();
            let about = format!("its session cluster {} was not read", cluster.name);
            view.get(&cluster).known().map_err(|why| Error::from(why).about(about))?;
        }
        let spec = parent.as_ref().map_or(&resource.spec, |facts| &facts.parent.template);
        let job = JobEvidence::gather(view, &resource);
        judge(&ActionTarget { given, view, object: &object, spec, parent: parent.as_ref(), job })
    }

    pub fn require_job(&self) -> Result<(), ActionRefusal> {
        let why = "It is a session cluster, which has no job of its own. Name one of its FlinkSessionJobs.";
        if self.spec.has_job() { Ok(()) } else { Err(ActionRefusal::new(why)) }
    }

    pub fn require_operator(&self) -> Result<(), ActionRefusal> {
        require_operator(self.view, self.object.namespace())
    }

    pub fn resource(&self) -> &Resource {
        self.job.resource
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
        job_spec::patch(&self.object.id().kind, edit)
    }

    /// A field under `job` as it is stored, with no default filled in.
    pub fn stored(&self, field: &str) -> &Value {
        &job_spec::of(&self.object.id().kind, self.object.value())["job"][field]
    }

    /// The job's own resource, and under a parent the other colour too.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        let children = self.parent.iter().flat_map(|facts| facts.children.iter().flat_map(|children| &children.known));
        children.map(|child| &**child).chain([self.resource()])
    }

    /// A value for the nonce at `pointer` that none of the known specs has. It is the current time rather than the next
    /// number, because a colleague may commit that number later, and the operator would take their nonce as done.
    pub fn next_nonce(&self, pointer: &str) -> i64 {
        let nonce_in = |spec: &Spec| spec.value().pointer(pointer).and_then(Value::as_i64);
        let mut highest = nonce_in(self.spec);
        for resource in self.resources() {
            highest = highest.max(nonce_in(&resource.spec));
            if let Some(Ok(record)) = resource.record() {
                highest = highest.max(nonce_in(&record));
            }
        }
        if let Some(record) = self.parent.and_then(|facts| facts.status.recorded()) {
            highest = highest.max(nonce_in(&record.template));
        }
        let highest = highest.unwrap_or(0);
        self.view.now().as_second().max(highest.wrapping_add(1))
    }

    /// Advice to run one of the plugin's commands on the subject.
    pub fn run<'w>(&self, text: &str, verb: &str, flags: impl IntoIterator<Item = &'w str>) -> Advice {
        let command = self.parent.map_or_else(|| Command::plugin(verb, self.object.id()), |facts| facts.command(verb));
        Advice::run(text, command.with(flags))
    }

    /// Advice to take an action on the subject. The action is planned before the advice is shown.
    pub fn act(&self, text: &str, intent: Intent) -> Advice {
        let command = match self.parent {
            Some(facts) => facts.action(intent),
            None => Command::action(self.object.id(), intent),
        };
        Advice::run(text, command)
    }

    pub fn diagnose(&self) -> Advice {
        self.run("This says why, and what to do:", "diagnose", [])
    }

    pub fn list_restore_points(&self) -> Advice {
        self.run("These are the restore points that it has:", "restore-points", [])
    }
}

/// Denies an action while the operator of this namespace is known to be down.
pub fn require_operator(view: &View, namespace: &str) -> Result<(), ActionRefusal> {
    match Operator::find(view, namespace).ok().and_then(|operator| operator.outage()) {
        Some(outage) => Err(ActionRefusal::new(format!("The operator is down: {outage}. Get it running first."))),
        None => Ok(()),
    }
}

fn child_of<'p>(parent: &'p ParentFacts, wanted: Option<&ObjectRef>) -> Result<&'p Resource, ActionRefusal> {
    let children = parent
        .children
        .as_ref()
        .map_err(|why| why.with_hint(&parent.id().namespace).about("The children could not be read"))?;
    let found = children.known.iter().find(|child| Some(child.object.id()) == wanted).or(parent.serving());
    if let Some(child) = found
        && children.mislabelled.is_empty()
    {
        return Ok(child);
    }
    let diagnose = Advice::run("This says why, and what to do:", parent.command("diagnose"));
    Err(ActionRefusal::new("The operator has no child that it takes for this deployment's.").advice([diagnose]))
}
