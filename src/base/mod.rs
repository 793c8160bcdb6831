//! What every other folder builds on: errors, time, numbers and helpers for sentences. It knows nothing of Kubernetes.

pub mod digest;
pub mod error;
pub mod go;
pub mod time;
pub mod words;
