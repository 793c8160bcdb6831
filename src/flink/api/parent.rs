//! A FlinkBlueGreenDeployment, parsed. A status that the operator cannot read is a value here, not an error.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use strum::{Display, EnumString};

use super::Colour;
use super::spec::Spec;
use super::timers::Options;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::Object;

/// Follows the error of an abort that was the user's, and not the operator's.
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
    /// The result of the controller's last step. It never follows the child's job.
    pub job_state: Option<ParentJobState>,
    pub error: String,
    pub record: Record,
    pub deadline: Stamp,
    pub ready_since: Stamp,
    /// The controller's last status write.
    pub heartbeat: Option<Timestamp>,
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
    /// Also a first deployment, or an in-place patch.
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

/// `lastReconciledSpec`. It means "last seen", not "running".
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

/// Each build writes every field that it knows, so a record shows which build wrote it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Unreleased,
    Before1_16,
    From1_16,
    Person,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Stamp {
    /// Absent, or the epoch.
    #[default]
    Unset,
    At(Timestamp),
    Unparsable(String),
}

/// The step that set `FAILING`, by the opening of its message.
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
    Spec::read(
        spec.pointer_mut("/template/spec")
            .map(Value::take)
            .filter(|spec| !spec.is_null())
            .ok_or_else(|| Error::input("there is no spec.template.spec"))?,
    )
}

impl From<WrittenStatus> for Status {
    fn from(written: WrittenStatus) -> Self {
        Self {
            phase: written
                .blue_green_state
                .map_or(Phase::NoState, |name| State::parse(&name).map_or(Phase::Unknown(name), Phase::In)),
            job_state: written.job_status["state"].as_str().and_then(|state| state.parse().ok()),
            error: written.error.unwrap_or_default(),
            record: written
                .last_reconciled_spec
                .map_or(Record::Missing, |text| Recorded::read(text).map_or_else(Record::Unreadable, Record::Read)),
            deadline: Stamp::read(written.abort_timestamp),
            ready_since: Stamp::read(written.deployment_ready_timestamp),
            heartbeat: Stamp::read(written.last_reconciled_timestamp).time(),
            trigger: written.savepoint_trigger_id.filter(|id| !id.is_empty()),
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

    /// Whether the last savepoint failed for want of a directory, which the operator reports as an exception without a message.
    pub fn lacked_savepoint_directory(&self) -> bool {
        self.error.ends_with("Details: null")
    }

    pub fn was_aborted_by_hand(&self) -> bool {
        self.failure() == Some(Failure::Aborted) && self.error.contains(BY_HAND)
    }

    pub fn failure(&self) -> Option<Failure> {
        let openings = [
            ("Aborting deployment", Failure::Aborted),
            ("Transition to", Failure::NotReady),
            ("Could not trigger Savepoint", Failure::SavepointNotTriggered),
            ("Could not start", Failure::NotStarted),
        ];
        let known = openings.into_iter().find(|(opening, _)| self.error.starts_with(opening));
        (self.job_state == Some(ParentJobState::Failing)).then(|| known.map_or(Failure::Other, |(_, failure)| failure))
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
        let in_template = |pointer: &str| spec.pointer(&format!("/template/spec/{pointer}")).is_some();
        let author = if !["restartNonce", "logConfiguration", "mode"].iter().all(|field| in_template(field)) {
            Author::Person
        } else if spec.get("ingress").is_none() {
            Author::Unreleased
        } else if in_template("jobManager/resources") || in_template("taskManager/resources") {
            Author::From1_16
        } else {
            Author::Before1_16
        };
        Ok(Self { options: Options::read(&spec["configuration"]), template: take_template(spec)?, author, text })
    }
}

impl Stamp {
    pub const UNSET: &str = "1970-01-01T00:00:00Z";

    fn read(text: Option<String>) -> Self {
        match text.map(|text| text.parse::<Timestamp>().map_err(|_| text)) {
            Some(Ok(time)) if time.as_millisecond() != 0 => Self::At(time),
            Some(Err(text)) => Self::Unparsable(text),
            _ => Self::Unset,
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        if let Self::At(time) = self { Some(*time) } else { None }
    }
}
