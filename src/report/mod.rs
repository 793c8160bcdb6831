//! What the commands print: pages for people, and JSON types of their own for programs.
//!
//! These are pure functions from the vocabulary of `analysis` to a page or a document. They pass text on as it came,
//! since the printer masks and escapes it. Only a field's value is masked here, where its path is still known.

mod attempt;
mod audience;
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
mod sections;
pub mod status;
mod subject;
pub mod timeline;

pub use audience::Audience;
pub use sections::not_checked;
