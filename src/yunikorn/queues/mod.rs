//! The queue config: whether a release accepts a text, and whether it can then use it.
//!
//! The text goes through `syntax` to a tree, through `decode` to the types of `schema`, and then to `validate` and
//! `load`.

mod decode;
mod dialect;
mod go_regexp;
mod layout;
mod limits;
mod load;
mod names;
mod outline;
mod placement;
mod problem;
mod quantity;
mod scalar;
mod schema;
mod syntax;
mod useless;
mod validate;
mod warning;

pub use layout::{ConfiguredQueue, Layout, SettingDifference};
pub use names::DEFAULT_PARTITION;
pub use outline::{Outline, outline};
use problem::ReadError;
pub use problem::{OverLimit, Problem};
pub use warning::{Effect, Warning};

use super::version::Version;

/// What the core runs when it is given no text.
pub const BUILT_IN: &str = "
partitions:
  - name: default
    placementrules:
      - name: tag
        value: namespace
        create: true
    queues:
      - name: root
        submitacl: '*'
";

/// Completes a sentence which says that a text is empty.
pub const WITHOUT_TEXT: &str = "so the scheduler would run its built-in config, which has no quotas";

/// What one release of the scheduler makes of a text.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Why the scheduler's own validation rejects the text. The scheduler stops at the first error, but this lists
    /// more.
    pub errors: Vec<Problem>,
    /// Why a valid text still cannot be used, or does not do what it seems to.
    pub warnings: Vec<Warning>,
    pub partitions: Vec<String>,
    pub embedded_checksum: Option<EmbeddedChecksum>,
}

/// The `checksum` field of a text.
#[derive(Debug)]
pub struct EmbeddedChecksum {
    pub line: usize,
    pub digits: String,
}

impl EmbeddedChecksum {
    pub fn is_stale(&self, checksum: &str) -> bool {
        !self.digits.is_empty() && !self.digits.eq_ignore_ascii_case(checksum)
    }
}

impl Judgement {
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }

    /// Whether a running scheduler starts to apply the text at a reload, whatever then comes of it.
    pub fn is_reloaded(&self) -> bool {
        let is_refused = |warning: &Warning| matches!(warning.effect, Effect::StartFails | Effect::RulesDropped);
        self.is_valid() && !self.warnings.iter().any(is_refused)
    }

    pub fn has(&self, effect: Effect) -> bool {
        self.warnings.iter().any(|warning| warning.effect == effect)
    }

    /// The worst reason why a valid text is certain not to work.
    pub fn obstacle(&self) -> Option<&Warning> {
        self.warnings.first().filter(|warning| warning.effect < Effect::NeedsLdap)
    }
}

pub fn judge(text: &[u8], version: Version) -> Result<Judgement, OverLimit> {
    match schema::with_config(text, version, |config| judge_config(config, text.is_empty(), version)) {
        Ok(judgement) => Ok(judgement),
        Err(ReadError::Invalid(errors)) => Ok(Judgement { errors, ..Judgement::default() }),
        Err(ReadError::OverLimit(limit)) => Err(limit),
    }
}

fn judge_config(config: &schema::Config<'_>, is_empty_text: bool, version: Version) -> Judgement {
    let mut judgement = Judgement {
        errors: validate::errors(config, version),
        partitions: config.partitions.iter().map(|partition| partition.name.to_owned()).collect(),
        ..Judgement::default()
    };
    // An empty text stands for the built-in config, which needs no warning.
    if judgement.is_valid() && !is_empty_text {
        judgement.warnings = load::warnings(config, version);
    }
    let field = config.checksum;
    if field.line > 0 {
        judgement.embedded_checksum =
            Some(EmbeddedChecksum { line: field.line as usize, digits: field.value.to_owned() });
    }
    judgement
}

#[cfg(test)]
mod tests;
