//! The controller of FlinkBlueGreenDeployments.
//!
//! `decide` says what its next pass does with a parent and its children. `facts` holds that together with all that was
//! read, and the other files add what follows from it.

mod decide;
mod describe;
mod facts;
mod looping;
mod pass;
mod refusal;
mod roles;
mod start;
mod template;
mod timing;
mod used_name;

pub use decide::Class;
pub use facts::ParentFacts;
pub use looping::Looping;
pub use pass::{Obstacle, Pass, Row};
pub use roles::{has_own_state, is_newer};
pub use start::Rewrite;
pub use template::{as_template, for_child};
pub use timing::PATIENCE;
pub use used_name::SkippedCleanup;
