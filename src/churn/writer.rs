//! Identifies the clients that write to objects.

/// A client, with all that is known of it. A watch shows only the field manager, and not even that for a removal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Writer {
    pub(super) manager: String,
    pub(super) agent: String,
    pub(super) user: String,
}

pub(super) type WriterId = usize;

/// One running copy of a writer. A token that is bound to a pod names it for certain. An address may be a proxy's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Replica {
    Pod(String),
    Address(String),
}

pub(super) type ReplicaId = usize;

impl Writer {
    /// The name that `managedFields` would give it.
    pub(super) fn name(&self) -> &str {
        let program = self.agent.split('/').next().unwrap_or_default();
        [&self.manager, program, &self.user].into_iter().find(|name| !name.is_empty()).unwrap_or("an unnamed writer")
    }
}
