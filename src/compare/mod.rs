//! Comparison by meaning: which differences between two objects count, and why the others do not.
//!
//! It knows Kubernetes' defaults, quantities and keyed lists, what an apply would store, and who wrote a field. It
//! knows no controller: the Flink operator's stricter comparison is in `flink::api`.

pub mod applied;
mod apply;
pub mod crd;
mod defaults;
mod difference;
pub mod drift;
mod engine;
pub mod hand_back;
mod keyed;
pub mod managers;
mod ownership;
pub mod path;
pub mod quantity;
pub mod record;
mod schema;
#[cfg(test)]
mod tests;
pub mod text;

pub use difference::{ClassifiedDifference, Cosmetic, Difference, Meaning, merge_patch};
pub use engine::differences;
pub use path::{FieldPath, PathSet, Segment};
pub use quantity::Quantity;
pub use record::Record;
