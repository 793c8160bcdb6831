//! What is known of a cluster at one time: its objects, and how each read of it ended.
//!
//! A cluster and files fill the same [`Snapshot`]. A judgement sees it through a [`View`], which tells present, absent
//! and unread apart, and notes both what the judgement still needs and what it had to do without.

mod followed;
mod kind;
mod managed_by;
mod memo;
mod need;
mod not_checked;
mod object;
mod object_set;
mod packed;
mod read;
mod samples;
pub mod selector;
mod store;
mod stored;
mod trace;
mod view;

pub use kind::{Kind, ObjectRef};
pub use managed_by::DeploymentTool;
pub use need::{Answer, CUT, Listing, LogPart, Need, Ownership};
pub use not_checked::NotChecked;
pub use object::{Object, ObjectReader, null_as_default};
pub use object_set::ObjectSet;
pub use read::{Read, Unread};
pub use store::{Basis, Clock, Depth, Origin, Saved, Snapshot};
pub use stored::{Inspection, Probe, Soundness, Stored};
pub use trace::Trace;
pub use view::{ParsedObjects, View};

pub use crate::metadata::MetadataHeader;
