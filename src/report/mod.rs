//! What the commands print: pages for people, and JSON types of their own for programs.
//!
//! These are pure functions from the vocabulary of `analysis` to a page or a document. They pass text on as it came,
//! since the printer masks and escapes it. Only a field's value is masked here, where its path is still known.

pub mod diagnosis;
pub mod diff;
mod findings;
mod fleet;
mod flow;
pub mod inspection;
pub mod json;
pub mod metrics;
pub mod outcome;
pub mod plan;
mod preview;
pub mod progress;
pub mod rehearsal;
pub mod restore_points;
pub mod status;
pub mod timeline;

use serde_json::Value;

use crate::analysis::advice::{Advice, Purpose};
use crate::compare::FieldPath;
use crate::secrets::Secrets;
use crate::snapshot::NotChecked;
use crate::terminal::{BOLD, PLAIN, Page, Row};

/// Whom a report is for.
pub struct Audience {
    pub secrets: Secrets,
    /// The flags that point a printed command at the same cluster.
    pub cluster_flags: Vec<String>,
    /// What the user calls the cluster; `None` for files.
    pub context: Option<String>,
    /// `--details`: nothing is left out for the sake of one screen.
    pub wants_details: bool,
}

impl Audience {
    /// A whole object or patch, masked by its keys. The printer sees only its strings, one at a time.
    pub fn masked(&self, object: &Value) -> Value {
        self.secrets.value(&FieldPath::root(), object)
    }

    /// A numbered list, in which an alternative shares the number of the step that it replaces.
    pub fn steps(&self, page: &mut Page, advice: &[Advice]) {
        let mut number = 0;
        for step in advice {
            let is_alternative = step.purpose == Purpose::Otherwise && number > 0;
            number += usize::from(!is_alternative);
            let label = format!("{number}. ");
            self.step(page, &if is_alternative { " ".repeat(label.len()) } else { label }, step);
        }
    }

    /// A command stands on a line of its own, so that it can be copied whole.
    pub fn step(&self, page: &mut Page, label: &str, Advice { text, command, hazards, .. }: &Advice) {
        let text = match command.as_ref().and_then(|command| command.blank) {
            Some(blank) => format!("{} (fill in {blank}):", text.trim_end_matches([':', '.'])),
            None if hazards.is_empty() => text.clone(),
            None => {
                let ids: Vec<_> = hazards.iter().map(ToString::to_string).collect();
                format!("{} (needs --accept {}):", text.trim_end_matches([':', '.']), ids.join(","))
            }
        };
        page.marked((PLAIN, label), &text);
        if let Some(command) = command {
            page.command(label.len() + 2, command.line(&self.cluster_flags));
        }
    }
}

/// Names the cluster whose part follows, where there are several.
fn cluster_heading(page: &mut Page, context: &str) {
    page.gap().line(BOLD, &format!("== {context} =="));
}

/// The rows, each with its context in front if there is one to name.
fn led_by(context: Option<&str>, rows: Vec<Row>) -> Vec<Row> {
    rows.into_iter().map(|row| context.map(|name| (PLAIN, name.to_owned())).into_iter().chain(row).collect()).collect()
}

/// A firewall in front of a fleet's JobManagers makes a gap for each job.
const MAX_GAPS: usize = 12;

pub fn not_checked(page: &mut Page, gaps: &[NotChecked]) {
    if !gaps.is_empty() {
        page.gap().line(BOLD, "Not checked");
    }
    for NotChecked { what, why, .. } in gaps.iter().take(MAX_GAPS) {
        page.paragraph("  ", &format!("{what}: {why}"));
    }
    if gaps.len() > MAX_GAPS {
        page.paragraph("  ", &format!("{} more, which -o json lists", gaps.len() - MAX_GAPS));
    }
}
