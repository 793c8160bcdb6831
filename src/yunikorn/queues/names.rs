//! The names that the scheduler accepts for queues, rules, users and groups.

use crate::yunikorn::version::Version;

pub(super) const ROOT: &str = "root";
pub const DEFAULT_PARTITION: &str = "default";
pub(super) const MAX_QUEUE_NAME: usize = 64;

/// What a limit or a filter names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Principal {
    User,
    Group,
}

impl Principal {
    pub fn accepts(self, name: &str, version: Version) -> bool {
        let name = if self == Self::User { name.strip_suffix('$').unwrap_or(name) } else { name };
        is_identifier(name, self.punctuation(version))
    }

    /// The characters beyond letters and digits that a name may have.
    pub fn punctuation(self, version: Version) -> &'static str {
        match self {
            Self::User if version < Version::V1_3 => "_-.@",
            Self::User if version < Version::V1_6 => "_-.@:",
            Self::User => "_-.@:#/",
            Self::Group if version < Version::V1_3 => "_-",
            Self::Group => "_-.:",
        }
    }
}

pub(super) fn is_queue_name(name: &str, version: Version) -> bool {
    (1..=MAX_QUEUE_NAME).contains(&name.len()) && is_made_of(name, queue_name_punctuation(version))
}

pub(super) fn queue_name_punctuation(version: Version) -> &'static str {
    if version < Version::V1_6 { "_-" } else { "_-:#/@" }
}

/// Whether `name` starts with a letter or `_`, and goes on with letters, digits and the given punctuation.
pub(super) fn is_identifier(name: &str, punctuation: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && is_made_of(name, punctuation)
}

fn is_made_of(name: &str, punctuation: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
