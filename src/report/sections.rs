//! Headings, rows and sections that several reports have.

use crate::snapshot::NotChecked;
use crate::terminal::{BOLD, PLAIN, Page, Row};

/// The list of what was not checked is cut, since a firewall in front of a fleet's JobManagers adds to it for each job.
const MAX_GAPS: usize = 12;

/// Names the cluster whose part follows, where there are several.
pub fn cluster_heading(page: &mut Page, context: &str) {
    page.gap().line(BOLD, &format!("== {context} =="));
}

pub fn header_row<const N: usize>(names: [&str; N]) -> Row {
    names.map(|name| (BOLD, name.to_owned())).to_vec()
}

/// The rows, each with its context in front if there is one to name.
pub fn with_context_column(context: Option<&str>, mut rows: Vec<Row>) -> Vec<Row> {
    if let Some(context) = context {
        for row in &mut rows {
            row.insert(0, (PLAIN, context.to_owned()));
        }
    }
    rows
}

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
