//! The findings, evidence and advice that many checks of a parent share.

use serde_json::{Value, json};

use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Fact, Finding, Severity};
use crate::compare::Difference;
use crate::flink::api::spec::SpecChange;
use crate::flink::evidence::children::Child;
use crate::flink::evidence::operator::Operator;
use crate::flink::model::bluegreen::ParentFacts;

/// How many differences a finding lists before it points to `diff`.
const MAX_CHANGES_SHOWN: usize = 3;

impl ParentFacts<'_> {
    pub(super) fn stuck(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        Finding::new(cause, Severity::Stuck, self.id(), summary).since(self.status.heartbeat)
    }

    pub(super) fn at_risk(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        Finding::new(cause, Severity::AtRisk, self.id(), summary)
    }

    pub(super) fn note(&self, cause: Cause, summary: impl Into<String>) -> Finding {
        Finding::new(cause, Severity::Note, self.id(), summary)
    }

    /// The advice to change nothing yet. It comes first wherever the next edit would lose state.
    pub(super) fn freeze(&self) -> Advice {
        let tool = self.parent.object.managed_by().map(|tool| format!(" ({tool})")).unwrap_or_default();
        Advice::say(format!("Pause GitOps sync{tool}, and do not edit or revert the manifest yet.")).to(Purpose::Hold)
    }

    /// What the parent's status says, as evidence.
    pub(super) fn status_line(&self) -> String {
        let state = self.status.state().map_or_else(|| "in no state".to_owned(), |state| state.to_string());
        let job_state = self.status.job_state.map(|state| format!(", {state}")).unwrap_or_default();
        let error = if self.status.error.is_empty() { String::new() } else { format!(": {}", self.status.error) };
        format!("The parent is {state}{job_state}{error}")
    }

    pub(super) fn patch_template(&self, spec: &Value) -> Command {
        Command::patch(self.id(), &json!({"spec": {"template": {"spec": spec}}}))
    }

    pub(super) fn patch_status(&self, status: &Value) -> Command {
        Command::patch_status(self.id(), &json!({"status": status}))
    }

    /// Advice to read the operator's log, which is the only trace of an exception in its controller.
    pub(super) fn operator_log(&self, text: &str) -> Advice {
        match &self.operator {
            Ok(operator) => Advice::run(text, operator.logs()),
            Err(_) => Advice::run(format!("{text} This finds its pods:"), Operator::search()),
        }
    }
}

/// How a child is doing, as evidence.
pub fn child_line(child: &Child) -> String {
    let error = child.error_message().map(|error| format!(": {error}")).unwrap_or_default();
    format!("{} is {}{error}", child.colour, child.condition())
}

pub fn describe_child(child: &Child, text: &str) -> Advice {
    Advice::run(text, Command::on("describe", child.object.id())).to(Purpose::FindCause)
}

/// The first few changes between the child called `from` and the template, as evidence.
pub fn change_lines(changes: &[SpecChange], from: &str) -> Vec<Fact> {
    let mut lines = Vec::new();
    for change in changes.iter().take(MAX_CHANGES_SHOWN) {
        lines.push(Fact::quoting(|secrets| {
            let Difference { path, old, new } = secrets.difference(&change.difference);
            format!("{path} is {} in {from} and {} in the template", shown(&old), shown(&new))
        }));
    }
    if changes.len() > MAX_CHANGES_SHOWN {
        lines.push(format!("and {} more, which diff shows", changes.len() - MAX_CHANGES_SHOWN).into());
    }
    lines
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "unset".to_owned(),
        other => other.to_string(),
    }
}
