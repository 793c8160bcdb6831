//! What the user wants done to a job, as they say it on the command line.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Savepoint,
    Restore,
    Restart,
    Suspend,
    Resume,
    Abort,
    Promote,
    Rollback,
    Move,
}

/// An action and its flags, before anything is read from the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Intent {
    pub verb: Verb,
    /// The state to start from, where the user chooses it.
    pub state: Option<StateChoice>,
    /// The spec to go back to, where the user names one.
    pub release: Option<ReleaseChoice>,
    /// The object to create, as its manifest has it.
    pub new_job: Option<Value>,
    /// Whether a savepoint may be taken before state is dropped.
    pub allows_savepoint: bool,
    /// Whether the state directories may be read, as with `--storage`.
    pub reads_storage: bool,
    /// Whether state that no operator claims may be dropped, as with `--allow-non-restored-state`.
    pub may_skip_state: bool,
    /// Whether a suspend takes a savepoint whatever the upgrade mode is, as with `--savepoint`.
    pub stops_with_savepoint: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StateChoice {
    Path(String),
    Latest,
    Current,
    BeforeRelease,
    Nothing,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReleaseChoice {
    Image(String),
    /// The object as its manifest has it.
    Manifest(Value),
}

impl Intent {
    pub fn to(verb: Verb) -> Self {
        Self {
            verb,
            state: None,
            release: None,
            new_job: None,
            allows_savepoint: true,
            reads_storage: false,
            may_skip_state: false,
            stops_with_savepoint: false,
        }
    }

    pub fn restore(path: &str) -> Self {
        Self { state: Some(StateChoice::Path(path.to_owned())), ..Self::to(Verb::Restore) }
    }

    pub fn restore_latest_on_storage() -> Self {
        Self { state: Some(StateChoice::Latest), reads_storage: true, ..Self::to(Verb::Restore) }
    }

    pub fn restore_nothing() -> Self {
        Self { state: Some(StateChoice::Nothing), ..Self::to(Verb::Restore) }
    }

    pub fn rollback(state: StateChoice) -> Self {
        Self { state: Some(state), ..Self::to(Verb::Rollback) }
    }

    /// The flags that ask for it. They leave out a manifest, whose path only the user knows, so the caller adds `-f`.
    pub fn flags(&self) -> Vec<&str> {
        let mut flags = match &self.state {
            None => Vec::new(),
            Some(StateChoice::Path(path)) if self.verb == Verb::Rollback => {
                vec!["--state", "before-release", "--from", path]
            }
            Some(StateChoice::Path(path)) => vec!["--from", path],
            Some(StateChoice::Latest) => vec!["--from", "latest"],
            Some(StateChoice::Nothing) => vec!["--from", "none"],
            Some(StateChoice::Current) => vec!["--state", "current"],
            Some(StateChoice::BeforeRelease) => vec!["--state", "before-release"],
        };
        if let Some(ReleaseChoice::Image(image)) = &self.release {
            flags.extend(["--image", image]);
        }
        if self.reads_storage {
            flags.push("--storage");
        }
        if !self.allows_savepoint {
            flags.push("--no-savepoint");
        }
        if self.may_skip_state {
            flags.push("--allow-non-restored-state");
        }
        if self.stops_with_savepoint {
            flags.push("--savepoint");
        }
        flags
    }
}
