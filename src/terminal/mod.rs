//! Everything that leaves the program as text.
//!
//! Reports build a [`Page`] or a serialisable document from text as it came, and hand it to the one [`Printer`]. That
//! masks secrets and makes control characters visible, so no caller has to. What is meant to be applied opts out by being
//! [`Verbatim`]. No other folder touches standard output or standard error, which a test holds.

mod document;
mod escape;
mod jsonpath;
mod markdown;
mod meter;
mod page;
mod printer;
mod render;
mod screen;
mod spool;
mod table;

pub use document::{CommandLine, Format, Lines, Verbatim};
pub use escape::is_control;
pub use meter::Meter;
pub use page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, Row, YELLOW};
pub use printer::{Printer, can_ask, stdout_is_terminal};
pub use screen::Screen;
pub use spool::Spool;
