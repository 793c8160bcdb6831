//! The operator's three controllers, as pure step functions. Everything that says what happens next asks these.

pub mod bluegreen;
pub mod job;
