//! The operator's comparison of two specs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use strum::IntoStaticStr;

use super::{Mode, Spec, flatten};
use crate::analysis::diff::Change;
use crate::compare::path::Segment;
use crate::compare::quantity::Quantity;
use crate::compare::{Difference, FieldPath, PathSet};

/// What a FlinkDeployment or FlinkSessionJob does about a change. The highest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Weight {
    Ignore,
    Scale,
    Upgrade,
    SavepointRedeploy,
}

#[derive(Debug, Clone)]
pub struct SpecChange {
    pub difference: Difference,
    pub weight: Weight,
}

impl SpecChange {
    /// As a change to the whole object, whose spec is at `root`.
    pub fn under(&self, root: &FieldPath, effect: impl Into<String>) -> Change {
        let path = self.difference.path.under(root);
        Change::new(Difference { path, ..self.difference.clone() }, effect)
    }

    pub fn is_among(&self, paths: &PathSet) -> bool {
        paths.overlaps(&self.difference.path)
    }

    /// What it does, if it is a nonce that asks for a snapshot.
    pub fn snapshot_effect(&self) -> Option<&'static str> {
        match self.difference.path.keys().collect::<Vec<_>>()[..] {
            _ if self.difference.new.is_null() => None,
            ["job", "savepointTriggerNonce"] => Some("Takes a savepoint, once the job is running."),
            ["job", "checkpointTriggerNonce"] => Some("Takes a checkpoint, once the job is running."),
            _ => None,
        }
    }

    /// Whether it only has the job stopped or started, and leaves what runs as it is.
    pub fn is_control(&self) -> bool {
        let keys: Vec<_> = self.difference.path.keys().collect();
        matches!(keys[..], ["restartNonce"] | ["job", "state" | "savepointRedeployNonce"])
    }

    pub fn is_job_state(&self) -> bool {
        self.difference.path.keys().eq(["job", "state"])
    }
}

/// Every field at which the specs are unequal in Java, those that the operator then ignores included.
pub fn changes(old: &Spec, new: &Spec, mode: Mode) -> Vec<SpecChange> {
    let mut differences = Vec::new();
    walk(&FieldPath::root(), &old.value, &new.value, &mut differences);
    let (respelt, others): (Vec<_>, Vec<_>) =
        differences.into_iter().partition(|found| found.path.keys().next() == Some(CONFIGURATION));
    let mut changes: Vec<_> =
        others.into_iter().map(|difference| SpecChange { weight: weigh(&difference, mode), difference }).collect();
    if !respelt.is_empty() {
        let settings = setting_changes(&old.value[CONFIGURATION], &new.value[CONFIGURATION], mode);
        if settings.is_empty() {
            changes.extend(respelt.into_iter().map(|difference| SpecChange { difference, weight: Weight::Ignore }));
        }
        changes.extend(settings);
    }
    changes
}

pub fn paths(changes: &[SpecChange]) -> PathSet<'_> {
    changes.iter().map(|change| &change.difference.path).collect()
}

pub fn heaviest(changes: &[SpecChange]) -> Option<Weight> {
    changes.iter().map(|change| change.weight).max()
}

const CONFIGURATION: &str = "flinkConfiguration";
pub const PARALLELISM_OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";

const IGNORED_JOB_FIELDS: [&str; 6] = [
    "upgradeMode",
    "initialSavepointPath",
    "allowNonRestoredState",
    "savepointTriggerNonce",
    "checkpointTriggerNonce",
    "autoscalerResetNonce",
];

fn weigh(difference: &Difference, mode: Mode) -> Weight {
    match difference.path.keys().collect::<Vec<_>>()[..] {
        ["restartNonce"] | ["job", "savepointRedeployNonce"] if difference.new.is_null() => Weight::Ignore,
        ["job", "savepointRedeployNonce"] => Weight::SavepointRedeploy,
        ["job", field] if IGNORED_JOB_FIELDS.contains(&field) => Weight::Ignore,
        ["job", "parallelism"] | ["taskManager", "replicas"] if mode == Mode::Standalone => Weight::Scale,
        _ => Weight::Upgrade,
    }
}

fn setting_changes(old: &Value, new: &Value, mode: Mode) -> Vec<SpecChange> {
    let (old, new) = (flatten::flatten(old), flatten::flatten(new));
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let change = |key: &String| SpecChange {
        difference: Difference {
            path: FieldPath::root().key(CONFIGURATION).key(key),
            old: old.get(key).cloned().into(),
            new: new.get(key).cloned().into(),
        },
        weight: if ["job.autoscaler", "parallelism.default", "kubernetes.operator"]
            .iter()
            .any(|prefix| key.starts_with(prefix))
        {
            Weight::Ignore
        } else if key.starts_with(PARALLELISM_OVERRIDES) && mode == Mode::Native {
            Weight::Scale
        } else {
            Weight::Upgrade
        },
    };
    keys.into_iter().map(change).collect()
}

/// Java's `equals`, told field by field: order matters, absent differs from empty, and quantities go by amount.
fn walk(path: &FieldPath, old: &Value, new: &Value, found: &mut Vec<Difference>) {
    let before = found.len();
    match (old, new) {
        _ if is_equal(old, new) || is_same_quantity(path, old, new) => return,
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for key in new_fields.keys().chain(old_fields.keys().filter(|key| !new_fields.contains_key(*key))) {
                match (old_fields.get(key), new_fields.get(key)) {
                    // Only a setting can be an explicit null, which is the text "null".
                    (None, Some(Value::Null)) | (Some(Value::Null), None) => {
                        found.push(Difference { path: path.key(key), old: Value::Null, new: Value::Null });
                    }
                    _ => walk(&path.key(key), &old[key], &new[key], found),
                }
            }
            return;
        }
        (Value::Array(old_items), Value::Array(new_items)) => {
            if let (Some(old_names), Some(new_names)) = (names(old_items), names(new_items)) {
                let [old_by_name, new_by_name] = [(&old_names, old_items), (&new_names, new_items)]
                    .map(|(names, items)| names.iter().copied().zip(items).collect::<BTreeMap<_, _>>());
                for &name in new_names.iter().chain(old_names.iter().filter(|name| !new_by_name.contains_key(*name))) {
                    let [old, new] =
                        [&old_by_name, &new_by_name].map(|items| items.get(name).copied().unwrap_or(&Value::Null));
                    walk(&path.join(Segment::Item(vec![("name".to_owned(), name.to_owned())])), old, new, found);
                }
                if found.len() > before || old_names == new_names {
                    return;
                }
            } else if old_items.len() == new_items.len() && old_items.iter().all(Value::is_object) {
                let pairs = old_items.iter().zip(new_items).enumerate();
                return pairs.for_each(|(index, (old, new))| walk(&path.index(index), old, new, found));
            }
        }
        _ => {}
    }
    found.push(Difference { path: path.clone(), old: old.clone(), new: new.clone() });
}

/// The same as `==`, which hashes every key. Two specs mostly have their keys in the same order, so this seldom has to.
fn is_equal(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            if old_fields.keys().eq(new_fields.keys()) {
                return old_fields.values().zip(new_fields.values()).all(|(old, new)| is_equal(old, new));
            }
            let has_equal = |(key, old)| new_fields.get::<String>(key).is_some_and(|new| is_equal(old, new));
            old_fields.len() == new_fields.len() && old_fields.iter().all(has_equal)
        }
        (Value::Array(old_items), Value::Array(new_items)) => {
            old_items.len() == new_items.len() && old_items.iter().zip(new_items).all(|(old, new)| is_equal(old, new))
        }
        _ => old == new,
    }
}

/// The items' names, if each has one of its own.
fn names(items: &[Value]) -> Option<Vec<&str>> {
    let names: Vec<_> = items.iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
    (BTreeSet::from_iter(&names).len() == names.len()).then_some(names)
}

fn is_same_quantity(path: &FieldPath, old: &Value, new: &Value) -> bool {
    let amount =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned).parse::<Quantity>().ok();
    let holds_quantity = match path.keys().collect::<Vec<_>>()[..] {
        [CONFIGURATION, ..] | [.., "annotations" | "labels", _] => false,
        [.., "limits" | "requests" | "overhead", _] | [.., "sizeLimit" | "divisor"] => true,
        _ => false,
    };
    holds_quantity && amount(old).is_some_and(|old| Some(old) == amount(new))
}
