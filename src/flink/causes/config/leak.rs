//! A leak is YAML flow text under a list or map option. This works out what Flink's legacy reader makes of it.

use super::collection::Collection;
use super::options::{self, CLASSPATHS, JARS, Shape};
use crate::flink::api::spec::{Mode, PARALLELISM_OVERRIDES, Spec};
use crate::flink::evidence::trace;
use crate::secrets::Secrets;

#[derive(Debug, Clone)]
pub struct Leak {
    pub key: String,
    pub text: String,
    pub value: Collection,
    pub effect: LeakEffect,
}

/// What a leak does to the cluster. The worst effect comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum LeakEffect {
    #[strum(to_string = "fatal: the JobManager exits at start")]
    Fatal,
    #[strum(to_string = "the job fails when it is submitted")]
    FailsJob,
    #[strum(to_string = "no TaskManager pod can be created")]
    BlocksTaskManagers,
    #[strum(to_string = "whatever reads this option fails")]
    Throws,
    #[strum(to_string = "silently misread")]
    Misread,
    #[strum(to_string = "harmless")]
    Harmless,
}

impl Leak {
    /// The leak in one setting of a cluster deployed from `spec`, if there is one.
    pub fn find(key: &str, text: &str, spec: &Spec) -> Option<Self> {
        let shape = options::shape(key)?;
        let value = Collection::from_flow(shape, text)?;
        let is_application = spec.has_job() && spec.session_cluster().is_none();
        let is_native = spec.mode() == Mode::Native;
        let effect = match key {
            CLASSPATHS if is_application => LeakEffect::Fatal,
            JARS if is_application && is_native => LeakEffect::Fatal,
            PARALLELISM_OVERRIDES => LeakEffect::FailsJob,
            // Only the operator reads these, and it has done so by the time that the file exists.
            "kubernetes.jobmanager.annotations" | "kubernetes.jobmanager.owner.reference" => LeakEffect::Harmless,
            "kubernetes.taskmanager.labels" if is_native => LeakEffect::BlocksTaskManagers,
            _ => {
                let is_unreadable = shape == Shape::Enums || value.reread(text).is_none();
                if is_unreadable { LeakEffect::Throws } else { LeakEffect::Misread }
            }
        };
        Some(Self { key: key.to_owned(), text: text.to_owned(), value, effect })
    }

    /// The flow text that `spec.flinkConfiguration` itself holds.
    pub fn in_spec(spec: &Spec) -> Vec<Self> {
        let leaks = spec.settings().iter().filter_map(|(key, text)| Self::find(key, text.trim(), spec));
        // No leak in a spec is harmless, because the operator has yet to read the options that only it reads.
        leaks.map(|leak| Self { effect: leak.effect.min(LeakEffect::Misread), ..leak }).collect()
    }

    /// Whether the value should not be shown at all. Masking goes by the word before a value, and so would not find
    /// every secret inside a collection.
    pub fn may_be_secret(&self) -> bool {
        let line = format!("{}: {}", self.key, self.text);
        Secrets::Masked.file(&line) != line
    }

    pub fn evidence(&self) -> String {
        let Self { key, text, effect, .. } = self;
        if *effect == LeakEffect::Harmless || self.may_be_secret() {
            format!("{key} ({effect})")
        } else {
            format!("{key}: {} ({effect})", trace::first_line(text))
        }
    }
}
