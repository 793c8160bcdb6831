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
    /// `--storage`
    pub reads_storage: bool,
    /// `--allow-non-restored-state`
    pub may_skip_state: bool,
    /// `--savepoint`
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

    /// The flags that say it. A manifest is a file of the user's, so whoever advises one adds `-f` and a blank.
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
        flags.extend(self.reads_storage.then_some("--storage"));
        flags.extend((!self.allows_savepoint).then_some("--no-savepoint"));
        flags.extend(self.may_skip_state.then_some("--allow-non-restored-state"));
        flags.extend(self.stops_with_savepoint.then_some("--savepoint"));
        flags
    }
}
