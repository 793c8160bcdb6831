//! The vocabulary of `rehearse`: whether a release fits a job's state.

use serde_json::Value;

use super::advice::Advice;
use super::order::ActionRefusal;
use super::plan::Plan;
use crate::snapshot::{Listing, ObjectRef, View};

/// A rehearsal with every choice made. Each method is a pure function of the view.
pub trait Rehearsal {
    fn subject(&self) -> &ObjectRef;

    /// The pod that will run, as a manifest.
    fn pod(&self) -> &Value;

    /// The steps that remain until the pod can start.
    fn plan(&self, view: &View) -> Result<Plan, ActionRefusal>;

    fn progress(&self, view: &View) -> RehearsalProgress;

    /// The steps that remove what it has made, and what earlier ones have left.
    fn tidy_up(&self, view: &View) -> Result<Plan, ActionRefusal>;

    fn watches(&self) -> Vec<Listing>;
}

pub enum RehearsalProgress {
    /// What is happening, as a sentence.
    UnderWay(String),
    /// Something is in the way that may yet clear. If it does not, this is the answer.
    Hindered(FitReport),
    Ended(FitReport),
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "the variants are the words of the JSON output")]
pub enum Fit {
    DoesNotFit,
    /// The job would start, but without this state.
    Lost,
    NotChecked,
    Migrates,
    Fits,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    pub fit: Fit,
    /// A stable name for why.
    pub reason: &'static str,
    pub why: String,
}

#[derive(Default)]
pub struct FitReport {
    /// The restore point, once it is known.
    pub path: Option<String>,
    pub flink_version: Option<String>,
    /// Why the rehearsal did not get as far as the operators, or what is wrong with the restore point as a whole.
    pub stops: Vec<Judgement>,
    pub files: Option<FileCheck>,
    pub operators: Vec<OperatorFit>,
    pub advice: Vec<Advice>,
}

pub struct FileCheck {
    pub count: u64,
    /// `None` if some could not be looked for.
    pub are_all_there: Option<bool>,
    /// The first few.
    pub missing: Vec<String>,
}

pub struct OperatorFit {
    pub id: String,
    pub uid: Option<String>,
    pub name: Option<String>,
    pub bytes: u64,
    pub has_state: bool,
    /// What holds for all of its state, if anything does.
    pub judgement: Option<Judgement>,
    pub states: Vec<StateFit>,
}

pub struct StateFit {
    /// `None` for what the job's code does not name, such as timers.
    pub name: Option<String>,
    pub kind: String,
    pub bytes: u64,
    /// Whether `bytes` covers the operator's other keyed states too.
    pub shares_bytes: bool,
    pub judgement: Judgement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Conclusion {
    DoesNotFit,
    LosesState,
    CouldNotCheck,
    NoMisfitFound,
}

impl FitReport {
    pub fn could_not_check(reason: &'static str, why: impl Into<String>) -> Self {
        Self { stops: vec![Judgement { fit: Fit::NotChecked, reason, why: why.into() }], ..Self::default() }
    }

    pub fn refused(denial: ActionRefusal) -> Self {
        Self { advice: denial.remedy, ..Self::could_not_check("refused", denial.why.to_string()) }
    }

    pub fn advise(mut self, text: impl Into<String>) -> Self {
        self.advice.push(Advice::say(text));
        self
    }

    pub fn states(&self) -> impl Iterator<Item = &StateFit> {
        self.operators.iter().flat_map(|operator| &operator.states)
    }

    /// It is usual that a single state cannot be checked. Only a whole operator or more counts as "could not check".
    pub fn conclusion(&self) -> Conclusion {
        let of_operators = self.operators.iter().filter_map(|operator| operator.judgement.as_ref());
        let broad: Vec<Fit> = self.stops.iter().chain(of_operators).map(|judgement| judgement.fit).collect();
        let has = |fit| broad.contains(&fit) || self.states().any(|state| state.judgement.fit == fit);
        if has(Fit::DoesNotFit) {
            Conclusion::DoesNotFit
        } else if has(Fit::Lost) {
            Conclusion::LosesState
        } else if broad.contains(&Fit::NotChecked) {
            Conclusion::CouldNotCheck
        } else {
            Conclusion::NoMisfitFound
        }
    }
}

impl OperatorFit {
    /// The shortest name by which its author would know it.
    pub fn label(&self) -> &str {
        self.uid.as_deref().or(self.name.as_deref()).unwrap_or(&self.id)
    }

    /// The worst that holds for any of its state. `None` if nothing was compared.
    pub fn fit(&self) -> Option<Fit> {
        let of_states = self.states.iter().map(|state| &state.judgement);
        self.judgement.iter().chain(of_states).map(|judgement| judgement.fit).min()
    }
}
