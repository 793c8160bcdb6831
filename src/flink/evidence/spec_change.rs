//! The operator's `SpecChanged` Event, which is the only history of specs that a cluster has.

use std::sync::LazyLock;

use regex::Regex;

use super::events::{Event, Events};
use crate::base::time::Timestamp;
use crate::flink::api::spec::PARALLELISM_OVERRIDES;

/// Matches the name that begins each entry of the list. Splitting at commas would not do, as values hold commas too.
static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|, )([^ ,]+) : ").expect("the pattern is valid"));

/// These fields say when and from where a job starts, and do not change what it runs.
const CONTROLS: [&str; 5] = [
    "restartNonce",
    "job.state",
    "job.savepointRedeployNonce",
    "job.initialSavepointPath",
    "job.savepointTriggerNonce",
];

pub struct SpecChanged<'e> {
    pub at: Option<Timestamp>,
    /// The operator repeats the Event for as long as the change has to wait.
    pub first_seen: Option<Timestamp>,
    /// The operator's word for the heaviest change, such as `UPGRADE`.
    weight: &'e str,
    pub fields: Vec<ChangedField<'e>>,
}

pub struct ChangedField<'e> {
    pub name: &'e str,
    /// `None` where it was not set.
    pub old: Option<&'e str>,
    pub new: Option<&'e str>,
}

impl<'e> SpecChanged<'e> {
    pub fn of(event: &'e Event) -> Option<Self> {
        if event.reason != "SpecChanged" {
            return None;
        }
        let list = event.message.split_once("Spec[").map_or("", |(_, rest)| rest);
        let list = list.rsplit_once(']').map_or(list, |(list, _)| list);
        let names = FIELD.captures_iter(list).filter_map(|found| Some(found.get(1)?.as_str()));
        let entries = names.zip(FIELD.split(list).skip(1));
        let mut fields: Vec<_> = entries.filter_map(|(name, values)| ChangedField::read(name, values)).collect();
        // The operator compares this one with how it last deployed the job, and not with the earlier spec.
        fields.retain(|field| field.name != "job.upgradeMode");
        let weight = event.message.split(' ').next().unwrap_or_default();
        Some(Self { at: event.last, first_seen: event.first, weight, fields })
    }

    pub fn field(&self, name: &str) -> Option<&ChangedField<'e>> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn is_redeploy(&self) -> bool {
        self.weight == "SAVEPOINT_REDEPLOY"
            || self.field("job.savepointRedeployNonce").is_some_and(|nonce| nonce.new.is_some())
    }

    /// Whether the operator starts a job for it.
    pub fn starts_the_job(&self) -> bool {
        let suspends = self.field("job.state").is_some_and(|state| state.new == Some("suspended"));
        (self.weight == "UPGRADE" || self.is_redeploy()) && !suspends
    }

    /// Whether it only stopped or started the job, and left the release as it was.
    pub fn is_only_a_restart(&self) -> bool {
        let mut edited = self.fields.iter().filter(|field| !field.is_from_autoscaler()).peekable();
        edited.peek().is_some() && edited.all(|field| CONTROLS.contains(&field.name))
    }

    /// Whether it changed nothing but what the autoscaler changes.
    pub fn is_only_a_rescale(&self) -> bool {
        !self.fields.is_empty() && self.fields.iter().all(ChangedField::is_from_autoscaler)
    }
}

impl<'e> ChangedField<'e> {
    fn read(name: &'e str, values: &'e str) -> Option<Self> {
        let (old, new) = values.split_once(" -> ")?;
        let if_set = |value| if value == "null" { None } else { Some(value) };
        Some(Self { name, old: if_set(old), new: if_set(new) })
    }

    fn is_from_autoscaler(&self) -> bool {
        self.name.ends_with(PARALLELISM_OVERRIDES)
    }
}

impl Events {
    /// Newest first.
    pub fn spec_changes(&self) -> impl Iterator<Item = SpecChanged<'_>> {
        self.0.iter().filter_map(SpecChanged::of)
    }

    /// The latest change that somebody made to the spec.
    pub fn last_edit(&self) -> Option<SpecChanged<'_>> {
        self.spec_changes().find(|change| !change.is_only_a_rescale())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(list: &str) -> Event {
        let message =
            format!("UPGRADE change(s) detected (Diff: FlinkDeploymentSpec[{list}]), starting reconciliation.");
        let mut event = Event::default();
        event.reason = "SpecChanged".to_owned();
        event.message = message;
        event
    }

    #[test]
    fn a_value_may_hold_commas_and_brackets() {
        let event =
            event(r#"image : a:1 -> a:2, job.args : null -> ["x, y"], job.upgradeMode : stateless -> savepoint"#);
        let change = SpecChanged::of(&event).unwrap();
        let fields: Vec<_> = change.fields.iter().map(|field| (field.name, field.old, field.new)).collect();
        assert_eq!(fields, [("image", Some("a:1"), Some("a:2")), ("job.args", None, Some(r#"["x, y"]"#))]);
        assert!(change.starts_the_job() && !change.is_only_a_restart());
    }

    #[test]
    fn a_restart_is_known_beside_what_the_operator_adds() {
        let event = event("restartNonce : null -> 1, job.upgradeMode : stateless -> savepoint");
        assert!(SpecChanged::of(&event).unwrap().is_only_a_restart());
    }
}
