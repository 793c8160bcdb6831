//! Parses a FlinkBlueGreenDeployment. A status that the operator cannot read still parses here, so that it can be
//! diagnosed.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString};

use super::colour::Colour;
use super::spec::Spec;
use super::timers::Options;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::Object;

/// In `status.error`, this marks an abort that the user made with this plugin.
pub const BY_HAND: &str = "(by kubectl bluegreen";

#[derive(Clone)]
pub struct Parent {
    pub object: Object,
    pub template: Spec,
    pub options: Options,
    pub has_ingress: bool,
}

#[derive(Clone, Default)]
pub struct Status {
    pub phase: Phase,
    /// The result of the controller's last step. It is not updated when the state of the child's job changes.
    pub job_state: Option<ParentJobState>,
    pub error: String,
    pub record: Record,
    /// `abortTimestamp`.
    pub deadline: StatusTimestamp,
    /// `deploymentReadyTimestamp`.
    pub ready_since: StatusTimestamp,
    /// `lastReconciledTimestamp`, which is when the controller last wrote the status.
    pub heartbeat: Option<Timestamp>,
    /// `savepointTriggerId`.
    pub trigger: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    NoStatus,
    NoState,
    /// A state from a newer operator.
    Unknown(String),
    In(State),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Initializing,
    Active(Colour),
    Savepointing(Colour),
    /// The controller also uses this state for a first deployment and for an in-place patch.
    Transitioning(Colour),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ParentJobState {
    Reconciling,
    Running,
    Failing,
    Suspended,
}

/// `lastReconciledSpec`. It is the spec that the controller saw last, which need not be the one that runs.
#[derive(Clone, Default)]
pub enum Record {
    #[default]
    Missing,
    Unreadable(Error),
    Read(Recorded),
}

#[derive(Clone)]
pub struct Recorded {
    pub text: String,
    pub template: Spec,
    pub options: Options,
    pub author: Author,
}

/// Who wrote a `lastReconciledSpec`. Each build of the operator writes every field that it knows, which gives it away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Unreleased,
    Before1_16,
    From1_16,
    Person,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum StatusTimestamp {
    /// Absent, or the epoch.
    #[default]
    Unset,
    At(Timestamp),
    Unparsable(String),
}

/// The step that set the job state to `FAILING`, as the beginning of the error message shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Aborted,
    NotReady,
    SavepointNotTriggered,
    NotStarted,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenStatus {
    blue_green_state: Option<String>,
    job_status: Value,
    error: Option<String>,
    last_reconciled_spec: Option<String>,
    abort_timestamp: Option<String>,
    deployment_ready_timestamp: Option<String>,
    last_reconciled_timestamp: Option<String>,
    savepoint_trigger_id: Option<String>,
}

pub fn read(object: &Object) -> Result<(Parent, Status)> {
    #[derive(Deserialize)]
    struct Body {
        #[serde(default)]
        spec: Value,
        status: Option<WrittenStatus>,
    }
    let Body { mut spec, status } = object.parse()?;
    let template = take_template(&mut spec).map_err(|reason| object.malformed(reason))?;
    let parent = Parent {
        object: object.clone(),
        template,
        options: Options::read(&spec["configuration"]),
        has_ingress: spec["ingress"].is_object(),
    };
    Ok((parent, status.map(Status::from).unwrap_or_default()))
}

fn take_template(spec: &mut Value) -> Result<Spec> {
    match spec.pointer_mut("/template/spec").map(Value::take) {
        None | Some(Value::Null) => Err(Error::input("there is no spec.template.spec")),
        Some(template) => Spec::read(template),
    }
}

impl From<WrittenStatus> for Status {
    fn from(written: WrittenStatus) -> Self {
        Self {
            phase: Phase::read(written.blue_green_state),
            job_state: written.job_status["state"].as_str().and_then(|state| state.parse().ok()),
            error: written.error.unwrap_or_default(),
            record: Record::read(written.last_reconciled_spec),
            deadline: StatusTimestamp::read(written.abort_timestamp),
            ready_since: StatusTimestamp::read(written.deployment_ready_timestamp),
            heartbeat: StatusTimestamp::read(written.last_reconciled_timestamp).time(),
            trigger: written.savepoint_trigger_id.filter(|id| !id.is_empty()),
        }
    }
}

impl Phase {
    fn read(name: Option<String>) -> Self {
        let Some(name) = name else { return Self::NoState };
        match State::parse(&name) {
            Some(state) => Self::In(state),
            None => Self::Unknown(name),
        }
    }
}

impl Record {
    fn read(text: Option<String>) -> Self {
        match text.map(Recorded::read) {
            None => Self::Missing,
            Some(Ok(recorded)) => Self::Read(recorded),
            Some(Err(error)) => Self::Unreadable(error),
        }
    }
}

impl Status {
    pub fn state(&self) -> Option<State> {
        if let Phase::In(state) = self.phase { Some(state) } else { None }
    }

    pub fn has_record(&self) -> bool {
        !matches!(self.record, Record::Missing)
    }

    pub fn recorded(&self) -> Option<&Recorded> {
        if let Record::Read(recorded) = &self.record { Some(recorded) } else { None }
    }

    /// Whether the last savepoint failed because no directory was set. The operator reports that as an exception
    /// without a message.
    pub fn lacked_savepoint_directory(&self) -> bool {
        self.error.ends_with("Details: null")
    }

    pub fn was_aborted_by_hand(&self) -> bool {
        self.failure() == Some(Failure::Aborted) && self.error.contains(BY_HAND)
    }

    pub fn failure(&self) -> Option<Failure> {
        if self.job_state != Some(ParentJobState::Failing) {
            return None;
        }
        let openings = [
            ("Aborting deployment", Failure::Aborted),
            ("Transition to", Failure::NotReady),
            ("Could not trigger Savepoint", Failure::SavepointNotTriggered),
            ("Could not start", Failure::NotStarted),
        ];
        let known = openings.into_iter().find(|(opening, _)| self.error.starts_with(opening));
        Some(known.map_or(Failure::Other, |(_, failure)| failure))
    }
}

impl State {
    fn parse(name: &str) -> Option<Self> {
        let coloured = Colour::BOTH
            .into_iter()
            .flat_map(|colour| [Self::Active(colour), Self::Savepointing(colour), Self::Transitioning(colour)]);
        coloured.chain([Self::Initializing]).find(|state| state.to_string() == name)
    }

    /// The colour that the state names.
    pub fn colour(self) -> Colour {
        match self {
            Self::Initializing => Colour::Blue,
            Self::Active(colour) | Self::Savepointing(colour) | Self::Transitioning(colour) => colour,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = match self {
            Self::Initializing => "INITIALIZING",
            Self::Active(_) => "ACTIVE",
            Self::Savepointing(_) => "SAVEPOINTING",
            Self::Transitioning(_) => "TRANSITIONING_TO",
        };
        write!(f, "{stem}_{}", self.colour().label())
    }
}

impl Recorded {
    fn read(text: String) -> Result<Self> {
        let mut record: Value =
            serde_json::from_str(&text).map_err(|error| Error::input(format!("it is not JSON ({error})")))?;
        let spec = record.get_mut("spec").ok_or_else(|| Error::input("it is not wrapped in {\"spec\": ...}"))?;
        let mut keys = spec["template"].as_object().into_iter().flat_map(|template| template.keys());
        if let Some(key) = keys.find(|key| !["metadata", "spec", "additionalProperties"].contains(&key.as_str())) {
            return Err(Error::input(format!("its template has the unknown key {key:?}")));
        }
        let author = Author::of(spec);
        let options = Options::read(&spec["configuration"]);
        let template = take_template(spec)?;
        Ok(Self { text, template, options, author })
    }
}

impl Author {
    fn of(spec: &Value) -> Self {
        let in_template = |pointer: &str| spec.pointer(&format!("/template/spec/{pointer}")).is_some();
        if !["restartNonce", "logConfiguration", "mode"].into_iter().all(in_template) {
            Self::Person
        } else if spec.get("ingress").is_none() {
            Self::Unreleased
        } else if in_template("jobManager/resources") || in_template("taskManager/resources") {
            Self::From1_16
        } else {
            Self::Before1_16
        }
    }
}

impl StatusTimestamp {
    pub const UNSET: &str = "1970-01-01T00:00:00Z";

    fn read(text: Option<String>) -> Self {
        let Some(text) = text else { return Self::Unset };
        match text.parse::<Timestamp>() {
            Ok(time) if time.as_millisecond() == 0 => Self::Unset,
            Ok(time) => Self::At(time),
            Err(_) => Self::Unparsable(text),
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        if let Self::At(time) = self { Some(*time) } else { None }
    }
}
