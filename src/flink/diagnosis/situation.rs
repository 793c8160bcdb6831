//! What the statuses say about a job, in a form that is the same for all three kinds.

use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::snapshot::Object;

/// A job as its statuses show it. What Flink or a finding says outweighs them.
pub struct Situation<'a> {
    /// The resource that does the work, or would.
    pub serving: Option<&'a Resource>,
    pub wanted: &'a Spec,
    /// Whether the wanted spec has yet to take effect.
    pub is_outdated: bool,
    /// The object with a change that the operator has yet to deploy, unless that has a deadline of its own.
    pub pending: Option<&'a Object>,
    /// Why the statuses cannot be relied on.
    pub doubt: Option<&'static str>,
}

pub const OPERATOR_IS_DOWN: &str = "the operator is not keeping the status up to date";
