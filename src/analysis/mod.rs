//! The vocabulary between the controllers' models and everything that shows or acts on what they find.
//!
//! A model implements [`controller::Controller`] and answers with these types: a diagnosis and its findings, a diff, a
//! preview, the progress of a change, a plan. Reports and the write engine know only these, so they serve any
//! controller.

pub mod advice;
mod cause;
mod change;
pub mod command;
pub mod confirmed;
pub mod controller;
pub mod diagnosis;
pub mod diff;
pub mod drift;
pub mod events;
pub mod finding;
pub mod flow;
pub mod hazard;
pub mod inspection;
pub mod intent;
mod offers;
pub mod order;
pub mod past_action;
pub mod plan;
pub mod preview;
pub mod progress;
pub mod rehearsal;
pub mod restore_point;
pub mod summary;
pub mod timeline;
