//! What every other folder builds on: errors, time, numerals, and the small words of a sentence. It knows nothing of Kubernetes.

pub mod digest;
pub mod error;
pub mod go;
pub mod time;
pub mod words;
