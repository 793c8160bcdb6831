//! Models of the operator's three controllers, as pure functions. All code that says what happens next asks these.

pub mod bluegreen;
pub mod job;
