//! The user's choices that every report follows, and how advice is written for them.

use serde_json::Value;

use crate::analysis::advice::{Advice, Purpose};
use crate::compare::FieldPath;
use crate::secrets::Secrets;
use crate::terminal::{PLAIN, Page};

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
            if !is_alternative {
                number += 1;
            }
            let mut label = format!("{number}. ");
            if is_alternative {
                label = " ".repeat(label.len());
            }
            self.step(page, &label, step);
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
