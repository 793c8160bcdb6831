//! What the commands print: trees and tables for people, and JSON types of their own for programs.

pub mod diagnosis;
pub mod diff;
mod json;
pub mod plan;
mod preview;
pub mod progress;

use serde::Serialize;

use crate::analysis::finding::Advice;
use crate::base::error::{Error, Result};
use crate::files::yaml;
use crate::secrets::Secrets;
use crate::snapshot::NotChecked;
use crate::terminal::{self, CYAN, Page};

const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Encoding {
    Json,
    Yaml,
}

impl Encoding {
    /// Prints one versioned document.
    pub fn print(self, body: &impl Serialize) -> Result<()> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Document<T> {
            schema_version: u32,
            #[serde(flatten)]
            body: T,
        }
        self.print_bare(&Document { schema_version: SCHEMA_VERSION, body })
    }

    pub fn print_bare(self, document: &impl Serialize) -> Result<()> {
        terminal::print_data(&match self {
            Self::Json => serde_json::to_string_pretty(document).map_err(|error| Error::new(error.to_string()))? + "\n",
            Self::Yaml => yaml::to_string(document)?,
        })
    }
}

/// How this run presents text and commands.
pub struct Voice {
    pub secrets: Secrets,
    /// The flags that point a printed command at the same cluster.
    pub cluster_flags: Vec<String>,
}

impl Voice {
    pub fn prose(&self, page: &mut Page, label: &str, text: &str) {
        page.paragraph(label, &self.secrets.text(text));
    }

    /// Each piece of advice under `label`, with its command on a line of its own so that it can be copied whole.
    pub fn advice(&self, page: &mut Page, label: &str, advice: &[Advice]) {
        let indent = " ".repeat(label.len());
        for (number, Advice { text, command }) in advice.iter().enumerate() {
            self.prose(page, if number == 0 { label } else { &indent }, text);
            if let Some(command) = command {
                page.text(&indent).text("  ").line(CYAN, &command.line(&self.cluster_flags));
            }
        }
    }

    pub fn not_checked(&self, page: &mut Page, gaps: &[NotChecked]) {
        if !gaps.is_empty() {
            page.end_line().line(terminal::BOLD, "Not checked");
        }
        for NotChecked { what, why } in gaps {
            self.prose(page, "  ", &format!("{what}: {why}"));
        }
    }
}
