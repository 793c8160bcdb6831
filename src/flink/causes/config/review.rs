//! What the checks of the configuration need to know about their subject.

use crate::flink::api::{Dialect, OperatorAssumptions};
use crate::flink::evidence::operator::Operator;
use crate::snapshot::{ObjectRef, View};

/// How a cluster is doing, which decides whether a flaw in its configuration is an outage or a risk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Symptom {
    Running,
    Starting,
    /// The JobManager exits, with this exception if its log was read.
    Crashing(Option<String>),
    JobFails,
    NoTaskManagers,
}

/// The context in which the checks of one subject run.
pub struct ConfigReview<'a> {
    pub given: &'a OperatorAssumptions,
    pub view: &'a View<'a>,
    pub operator: Option<&'a Operator>,
    /// The object that the user edits and repairs: a child's parent, else the resource itself.
    pub subject: &'a ObjectRef,
    /// Where the user can edit a spec so that the edit takes effect.
    pub spec_place: &'static str,
}

impl<'a> ConfigReview<'a> {
    pub fn new(
        given: &'a OperatorAssumptions,
        view: &'a View<'a>,
        operator: Option<&'a Operator>,
        subject: &'a ObjectRef,
    ) -> Self {
        Self { given, view, operator, subject, spec_place: "the spec" }
    }

    pub fn operator_dialect(&self) -> Option<Dialect> {
        self.operator?.dialect(self.view)
    }
}
