//! `diff`: the desired, the recorded and the running spec, by the operator's own comparison.

pub mod bluegreen;
pub mod job;
