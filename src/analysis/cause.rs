//! The kinds of fault that the plugin knows by name.

/// A named fault. Ids are part of the interface and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cause {
    pub id: &'static str,
    /// The text of `docs/causes/ID.md`.
    pub page: &'static str,
}
