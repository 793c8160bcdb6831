//! A model of the controller of FlinkBlueGreenDeployments. One reconciliation of one object is called a pass.
//!
//! `decide` says what the next pass does with a parent and its children. `facts` holds that result together with
//! everything that was read. The other files add methods that draw conclusions from those facts.

mod decide;
mod describe;
mod facts;
mod looping;
mod pass;
mod refusal;
mod roles;
mod skipped_cleanup;
mod start;
mod template;
mod timing;

pub use decide::Class;
pub use facts::ParentFacts;
pub use looping::Looping;
pub use pass::{Obstacle, Pass, Row};
pub use roles::{has_own_state, is_newer};
pub use skipped_cleanup::SkippedCleanup;
pub use start::Rewrite;
pub use template::{as_template, for_child};
pub use timing::PATIENCE;
