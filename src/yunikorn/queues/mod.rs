//! The queue config: whether a release accepts a text, and whether it can then use it.
//!
//! The text goes through `syntax` to a tree, through `decode` to the types of `schema`, and then to `validate` and `load`.

mod decode;
mod dialect;
mod go_regexp;
mod layout;
mod limits;
mod load;
mod outline;
mod placement;
mod problem;
mod quantity;
mod scalar;
mod schema;
mod syntax;
mod useless;
mod validate;

pub use layout::{Configured, Layout, Variance};
pub use load::{Effect, Warning};
pub use outline::{Outline, outline};
use problem::Stop;
pub use problem::{OverLimit, Problem};
use schema::Config;
pub use schema::DEFAULT_PARTITION;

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

pub const WITHOUT_TEXT: &str = "so the scheduler would run its built-in config, which has no quotas";

#[derive(Debug, Default)]
pub struct Judgement {
    /// Why the scheduler's own validation rejects the text. It stops at the first; this goes on, up to a screenful.
    pub errors: Vec<Problem>,
    /// Why a valid text still cannot be used, or does not do what it seems to.
    pub warnings: Vec<Warning>,
    pub partitions: Vec<String>,
    pub embedded_checksum: Option<Embedded>,
}

/// The `checksum` field of a text.
#[derive(Debug)]
pub struct Embedded {
    pub line: usize,
    pub digits: String,
}

impl Embedded {
    pub fn is_stale(&self, checksum: &str) -> bool {
        !self.digits.is_empty() && !self.digits.eq_ignore_ascii_case(checksum)
    }
}

impl Judgement {
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }

    /// Whether a running scheduler starts to apply the text, whatever then comes of it.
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
    let judged = with_config(text, version, |config| {
        let errors = validate::errors(config, version);
        let field = config.checksum;
        Judgement {
            // No text at all stands for the built-in config.
            warnings: if errors.is_empty() && !text.is_empty() { load::warnings(config, version) } else { Vec::new() },
            errors,
            partitions: config.partitions.iter().map(|partition| partition.name.to_owned()).collect(),
            embedded_checksum: (field.line > 0)
                .then(|| Embedded { line: field.line as usize, digits: field.value.to_owned() }),
        }
    });
    match judged {
        Ok(judgement) => Ok(judgement),
        Err(Stop::Invalid(errors)) => Ok(Judgement { errors, ..Judgement::default() }),
        Err(Stop::OverLimit(limit)) => Err(limit),
    }
}

/// The config borrows its strings from the tree, so it lives only as long as this call.
fn with_config<T>(text: &[u8], version: Version, read: impl FnOnce(&Config<'_>) -> T) -> Result<T, Stop> {
    let tree = syntax::parse(text, version)?;
    Ok(read(&schema::config(&tree, version)?))
}

#[cfg(test)]
mod tests;
