//! One parent with everything known about it, and the model's next step.

use serde_json::Value;

use super::children::{Child, Children, Colour};
use super::model::{self, Class, World};
use super::options::Timer;
use super::parent::{self, Author, Parent, State, Status};
use super::step::{Row, Step};
use crate::command::{Command, PLUGIN};
use crate::finding::NotChecked;
use crate::flink::operator::Operator;
use crate::flink::spec::{self, Mode, Spec, SpecChange, Weight};
use crate::flink::version::Release;
use crate::flink::{Flink, KINDS, Version};
use crate::secrets::Secrets;
use crate::snapshot::{Kind, Object, ObjectRef, View};
use crate::time::{self, SignedDuration, Timestamp};

/// The controller is rate limited and pauses for up to 35 seconds; a step is overdue only well after that.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(90);
/// A pass that deploys sets the deadline and writes its heartbeat within about 2 ms.
const SAME_PASS: SignedDuration = SignedDuration::from_millis(25);

pub struct Case<'a> {
    pub view: View<'a>,
    pub secrets: Secrets,
    pub parent: Parent,
    pub status: Status,
    /// The children, or why they are not known.
    pub children: Result<Children, String>,
    pub operator: Result<Operator, String>,
    pub version: Option<Version>,
    /// The release that is modelled: the version's, or the likeliest.
    pub release: Release,
    pub looping: Option<Looping>,
    pub class: Option<Class>,
    pub step: Option<Step>,
}

/// Signs that the controller restarts the transition on every pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Looping {
    /// The last pass deployed, and left a record that only the faulty build writes.
    ByItsRecord,
    /// The deadline moved by this much between two readings, though nothing else changed.
    Seen(SignedDuration),
}

impl<'a> Case<'a> {
    pub fn read(flink: &Flink, view: &View<'a>, object: &Object) -> Result<Self, String> {
        let (parent, status) = parent::read(object)?;
        let operator = Operator::find(view, object.namespace());
        let version = flink.version.clone().or_else(|| operator.as_ref().ok()?.version());
        let mut children = Children::read(view, object.id());
        if view.has_gaps() && children.as_ref().is_ok_and(|found| lacks_a_needed_child(found, &status)) {
            children = Err("part of the input is malformed, and a child may be in it".to_owned());
        }
        let looping = looping(view, &parent, &status, version.as_ref());
        let release = match (&version, status.recorded().map(|record| record.author)) {
            _ if looping.is_some() => Release::Unreleased,
            (Some(version), _) => version.release(),
            (None, Some(Author::Before1_16)) => Release::V1_15,
            (None, _) => Release::V1_16,
        };
        let class = status.recorded().map(|record| model::classify(&record.template, &parent.template, release));
        let step = World {
            parent: &parent,
            status: &status,
            children: children.as_ref().ok(),
            class,
            release,
            now: view.now(),
        }
        .step();
        Ok(Self {
            view: view.clone(),
            secrets: flink.secrets,
            parent,
            status,
            children,
            operator,
            version,
            release,
            looping,
            class,
            step,
        })
    }

    pub fn id(&self) -> &ObjectRef {
        self.parent.object.id()
    }

    /// `kubectl bluegreen VERB NAME`, with the type only where the name could be taken for one.
    pub fn command(&self, verb: &str) -> Command {
        let id = self.id();
        if KINDS.iter().chain(&[Kind::CONFIG_MAP, Kind::DEPLOYMENT]).any(|kind| kind.is_spelled(&id.name)) {
            return Command::plugin(verb, id);
        }
        Command::kubectl([PLUGIN, verb, &id.name]).in_namespace(&id.namespace)
    }

    pub fn row(&self) -> Option<Row> {
        self.step.as_ref().map(|step| step.row)
    }

    pub fn child(&self, colour: Colour) -> Option<&Child> {
        self.children.as_ref().ok()?.get(colour)
    }

    /// The child that the state names.
    pub fn named(&self) -> Option<&Child> {
        self.child(self.status.state()?.colour())
    }

    /// The child that the state does not name.
    pub fn other(&self) -> Option<&Child> {
        self.child(self.status.state()?.colour().other())
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status.state(), Some(State::Active(_)))
    }

    pub fn is_in_transition(&self) -> bool {
        matches!(self.status.state(), Some(State::Transitioning(_)))
    }

    /// The child that is doing the work: in a transition the old one, for as long as it runs.
    pub fn serving(&self) -> Option<&Child> {
        let old = self.other().filter(|old| self.is_in_transition() && old.is_working());
        old.or(self.named()).or(self.other())
    }

    /// Whether the build may be the one with FLINK-38517, which cannot resume a suspended child either.
    pub fn may_be_unreleased(&self) -> bool {
        self.release == Release::Unreleased
            || (self.version.is_none()
                && self.status.recorded().is_some_and(|record| record.author == Author::Unreleased))
    }

    /// How `wanted` differs from the spec that `child` was given, leaving out what the controller itself changes.
    pub fn changes_from(&self, child: &Child, wanted: &Spec) -> Vec<SpecChange> {
        self.changes_between(child, &child.spec, wanted)
    }

    /// How the template differs from what `child` really runs, which lags if it has not accepted its own spec.
    pub fn changes_from_running(&self, child: &Child) -> Vec<SpecChange> {
        let Some(deployed) = child.deployed().filter(|deployed| !child.changes_since(deployed).is_empty()) else {
            return self.changes_from(child, &self.parent.template);
        };
        let mut changes = self.changes_between(child, &deployed, &self.parent.template);
        changes.retain(|change| change.weight > Weight::Ignore);
        changes
    }

    fn changes_between(&self, child: &Child, given: &Spec, wanted: &Spec) -> Vec<SpecChange> {
        let mut changes =
            spec::changes(&given.edited(|spec| as_template(spec, child.colour, wanted)), wanted, Mode::Native);
        // FLINK-38548: the unreleased build put the child's name wherever the parent's stood.
        let is_renamed = |change: &SpecChange| {
            let [old, new] = [&change.difference.old, &change.difference.new].map(Value::to_string);
            old == new.replace(&self.id().name, child.object.name())
        };
        changes.retain(|change| !(self.may_be_unreleased() && is_renamed(change)));
        changes
    }

    /// When the spec last changed, where that can be known.
    pub fn spec_written(&self) -> Option<Timestamp> {
        let meta = self.parent.object.meta();
        if meta.generation == Some(1) { meta.creation_timestamp } else { self.parent.object.spec_written() }
    }

    /// When somebody edited the status, if the controller has not written it since. Such an edit does not wake it.
    pub fn status_edited(&self) -> Option<Timestamp> {
        let writers = self.parent.object.meta().writers.iter();
        let edits = writers
            .filter(|writer| writer.subresource.as_deref() == Some("status") && writer.manager.starts_with("kubectl"));
        let edited = edits.filter_map(|writer| writer.time).max()?;
        self.status.heartbeat.is_none_or(|heartbeat| edited.as_second() >= heartbeat.as_second()).then_some(edited)
    }

    /// Since when the next step has been there for the taking; `None` if it is only to wait.
    pub fn due(&self) -> Option<Timestamp> {
        let step = self.step.as_ref()?;
        let options = &self.parent.options;
        let stirred = self
            .spec_written()
            .max(self.status.heartbeat)
            .max(self.status_edited())
            .max(self.parent.object.meta().creation_timestamp);
        let with_child = stirred.max(self.named().and_then(|child| child.changed()));
        let due = match step.row {
            _ if step.throws => stirred,
            Row::AwaitResume if step.job_state != self.status.job_state => stirred,
            Row::AwaitResume | Row::Dormant | Row::Idle | Row::Hold | Row::PollSavepoint => None,
            Row::AwaitDelay if self.status.ready_since.time().is_some() => None,
            Row::DeleteOld
                if self.release < Release::V1_16 && self.other().is_some_and(|old| old.object.is_terminating()) =>
            {
                None
            }
            Row::DeleteOld => with_child
                .max(self.status.ready_since.time().map(|since| time::after(since, options.or_default(Timer::Delay)))),
            Row::AwaitTarget | Row::Abort => stirred.map(|last| time::after(last, options.or_default(Timer::Interval))),
            Row::Initialize | Row::FirstDeploy | Row::SuspendOrResume | Row::Drop | Row::Repatch => stirred,
            _ => with_child,
        };
        due.filter(|due| step.row != Row::AwaitTarget || self.view.is_older(Some(*due), PATIENCE))
    }

    pub fn is_overdue(&self) -> bool {
        self.view.is_older(self.due(), PATIENCE)
    }

    /// Asks for a second reading of the parent and both children.
    pub fn watch(&self) {
        self.view.watch(self.id());
        for colour in Colour::BOTH {
            self.view.watch(&colour.child_of(self.id()));
        }
    }

    pub fn children_gap(&self) -> Option<NotChecked> {
        let reason = self.children.as_ref().err()?;
        let dump = Command::kubectl(["get", "flinkbgdep,flinkdep"]).in_namespace(&self.id().namespace).with([
            "-o",
            "yaml",
            "--show-managed-fields",
        ]);
        let hint = if reason.starts_with("the files") {
            format!("; dump them too: {}", dump.line(&[]))
        } else {
            String::new()
        };
        Some(NotChecked {
            what: format!("the children in namespace {}", self.id().namespace),
            why: format!("{reason}{hint}"),
        })
    }
}

/// Undoes what the controller adds to a child's spec: the savepoint to start from, and the colour in the ingress.
pub fn as_template(spec: &mut Value, colour: Colour, template: &Spec) {
    if let Some(job) = spec.get_mut("job").and_then(Value::as_object_mut) {
        match &template.value()["job"]["initialSavepointPath"] {
            Value::Null => drop(job.shift_remove("initialSavepointPath")),
            path => drop(job.insert("initialSavepointPath".to_owned(), path.clone())),
        }
    }
    if let Some(ingress) = spec.get_mut("ingress").and_then(Value::as_object_mut) {
        match ingress.get("template").and_then(Value::as_str).and_then(|text| text.strip_prefix(&format!("{colour}-")))
        {
            Some("null") => drop(ingress.shift_remove("template")),
            Some(plain) => ingress["template"] = plain.to_owned().into(),
            None => {}
        }
    }
}

fn lacks_a_needed_child(children: &Children, status: &Status) -> bool {
    match status.state() {
        Some(State::Active(colour) | State::Savepointing(colour)) if status.failure().is_none() => {
            children.get(colour).is_none()
        }
        _ => children.known.len() < 2,
    }
}

/// The ignored fields are missing from healthy records too, so the mismatch alone shows nothing.
fn looping(view: &View, parent: &Parent, status: &Status, version: Option<&Version>) -> Option<Looping> {
    let record = status.recorded().filter(|_| matches!(status.state(), Some(State::Transitioning(_))))?;
    let deadline = status.deadline.time()?;
    let deadline_set = deadline.checked_sub(parent.options.get(Timer::Grace)?).ok()?;
    let last_pass_deployed = status.heartbeat?.duration_since(deadline_set).abs() < SAME_PASS;
    if !last_pass_deployed
        || record.template.ignored_fields == parent.template.ignored_fields
        || record.template.value() != parent.template.value()
    {
        return None;
    }
    let same_generation = view.earlier(parent.object.id()).iter().filter(|earlier| {
        (&earlier.meta().uid, earlier.meta().generation) == (&parent.object.meta().uid, parent.object.meta().generation)
    });
    let moved = same_generation.filter_map(|earlier| parent::read(earlier).ok()).find_map(|(_, earlier)| {
        let is_alike = earlier.phase == status.phase && earlier.recorded()?.text == record.text;
        Some(deadline.duration_since(earlier.deadline.time()?)).filter(|moved| is_alike && moved.is_positive())
    });
    let is_possible =
        record.author == Author::Unreleased && version.is_none_or(|version| version.release() == Release::Unreleased);
    moved.map(Looping::Seen).or(is_possible.then_some(Looping::ByItsRecord))
}
