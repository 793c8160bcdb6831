//! Compares two specs as the operator does, and says how the operator reacts to each difference.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use strum::IntoStaticStr;

use super::{Mode, Spec, flatten};
use crate::analysis::diff::Change;
use crate::compare::path::Segment;
use crate::compare::quantity::Quantity;
use crate::compare::{Difference, FieldPath, PathSet};

/// What the operator does about a change. Where several fields change, the highest weight wins.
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
    /// The same change with its path in the whole object, whose spec is at `root`.
    pub fn under(&self, root: &FieldPath, effect: impl Into<String>) -> Change {
        let path = self.difference.path.under(root);
        Change::new(Difference { path, ..self.difference.clone() }, effect)
    }

    pub fn is_among(&self, paths: &PathSet) -> bool {
        paths.overlaps(&self.difference.path)
    }

    /// What it does, if it is a nonce that asks for a snapshot.
    pub fn snapshot_effect(&self) -> Option<&'static str> {
        if self.difference.new.is_null() {
            return None;
        }
        match self.difference.path.keys().collect::<Vec<_>>()[..] {
            ["job", "savepointTriggerNonce"] => Some("Takes a savepoint, once the job is running."),
            ["job", "checkpointTriggerNonce"] => Some("Takes a checkpoint, once the job is running."),
            _ => None,
        }
    }

    /// Whether the change only stops or starts the job, without changing what the job runs.
    pub fn is_control(&self) -> bool {
        let keys: Vec<_> = self.difference.path.keys().collect();
        matches!(keys[..], ["restartNonce"] | ["job", "state" | "savepointRedeployNonce"])
    }

    pub fn is_job_state(&self) -> bool {
        self.difference.path.keys().eq(["job", "state"])
    }
}

/// Every field in which the specs are unequal for Java, including the fields that the operator then ignores.
pub fn changes(old: &Spec, new: &Spec, mode: Mode) -> Vec<SpecChange> {
    let mut differences = Vec::new();
    walk(&FieldPath::root(), &old.value, &new.value, &mut differences);
    let (in_configuration, others): (Vec<_>, Vec<_>) =
        differences.into_iter().partition(|difference| difference.path.keys().next() == Some(CONFIGURATION));
    let mut changes = Vec::new();
    for difference in others {
        changes.push(SpecChange { weight: weight_of_field(&difference, mode), difference });
    }
    if in_configuration.is_empty() {
        return changes;
    }
    let settings = setting_changes(&old.value[CONFIGURATION], &new.value[CONFIGURATION], mode);
    if settings.is_empty() {
        // The same settings are only written differently, such as nested in place of flat.
        changes
            .extend(in_configuration.into_iter().map(|difference| SpecChange { difference, weight: Weight::Ignore }));
    } else {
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

const IGNORED_SETTING_PREFIXES: [&str; 3] = ["job.autoscaler", "parallelism.default", "kubernetes.operator"];

fn weight_of_field(difference: &Difference, mode: Mode) -> Weight {
    match difference.path.keys().collect::<Vec<_>>()[..] {
        ["restartNonce"] | ["job", "savepointRedeployNonce"] if difference.new.is_null() => Weight::Ignore,
        ["job", "savepointRedeployNonce"] => Weight::SavepointRedeploy,
        ["job", field] if IGNORED_JOB_FIELDS.contains(&field) => Weight::Ignore,
        ["job", "parallelism"] | ["taskManager", "replicas"] if mode == Mode::Standalone => Weight::Scale,
        _ => Weight::Upgrade,
    }
}

fn weight_of_setting(key: &str, mode: Mode) -> Weight {
    if IGNORED_SETTING_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
        Weight::Ignore
    } else if key.starts_with(PARALLELISM_OVERRIDES) && mode == Mode::Native {
        Weight::Scale
    } else {
        Weight::Upgrade
    }
}

fn setting_changes(old: &Value, new: &Value, mode: Mode) -> Vec<SpecChange> {
    let old = flatten::flatten(old);
    let new = flatten::flatten(new);
    let changed_keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let mut changes = Vec::new();
    for key in changed_keys {
        let difference = Difference {
            path: FieldPath::root().key(CONFIGURATION).key(key),
            old: old.get(key).cloned().into(),
            new: new.get(key).cloned().into(),
        };
        changes.push(SpecChange { difference, weight: weight_of_setting(key, mode) });
    }
    changes
}

/// Adds each field that makes Java's `equals` false. The order of a list matters, an absent field differs from an
/// empty one, and quantities are compared by their amount.
fn walk(path: &FieldPath, old: &Value, new: &Value, found: &mut Vec<Difference>) {
    if is_equal(old, new) || is_same_quantity(path, old, new) {
        return;
    }
    let is_explained_by_parts = match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            walk_fields(path, old_fields, new_fields, found);
            true
        }
        (Value::Array(old_items), Value::Array(new_items)) => walk_items(path, old_items, new_items, found),
        _ => false,
    };
    if !is_explained_by_parts {
        found.push(Difference { path: path.clone(), old: old.clone(), new: new.clone() });
    }
}

fn walk_fields(path: &FieldPath, old: &Map<String, Value>, new: &Map<String, Value>, found: &mut Vec<Difference>) {
    let removed_keys = old.keys().filter(|key| !new.contains_key(*key));
    for key in new.keys().chain(removed_keys) {
        match (old.get(key), new.get(key)) {
            // Only a setting can be an explicit null, which Flink gets as the text "null".
            (None, Some(Value::Null)) | (Some(Value::Null), None) => {
                found.push(Difference { path: path.key(key), old: Value::Null, new: Value::Null });
            }
            (old, new) => walk(&path.key(key), old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null), found),
        }
    }
}

/// Compares two lists item by item. Returns false if they can only be reported as a whole, as after a reordering.
fn walk_items(path: &FieldPath, old: &[Value], new: &[Value], found: &mut Vec<Difference>) -> bool {
    let (Some(old_names), Some(new_names)) = (unique_names(old), unique_names(new)) else {
        if old.len() != new.len() || !old.iter().all(Value::is_object) {
            return false;
        }
        for (index, (old_item, new_item)) in old.iter().zip(new).enumerate() {
            walk(&path.index(index), old_item, new_item, found);
        }
        return true;
    };
    let found_before = found.len();
    let old_by_name: BTreeMap<_, _> = old_names.iter().copied().zip(old).collect();
    let new_by_name: BTreeMap<_, _> = new_names.iter().copied().zip(new).collect();
    let removed_names = old_names.iter().filter(|name| !new_by_name.contains_key(*name));
    for &name in new_names.iter().chain(removed_names) {
        let item_path = path.join(Segment::Item(vec![("name".to_owned(), name.to_owned())]));
        let old_item = old_by_name.get(name).copied().unwrap_or(&Value::Null);
        let new_item = new_by_name.get(name).copied().unwrap_or(&Value::Null);
        walk(&item_path, old_item, new_item, found);
    }
    found.len() > found_before || old_names == new_names
}

/// A faster `==`. That operator hashes every key, which is needless where both specs have their keys in the same order.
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

/// The items' names, if every item has one and no two are the same.
fn unique_names(items: &[Value]) -> Option<Vec<&str>> {
    let names: Vec<_> = items.iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
    let are_unique = BTreeSet::from_iter(&names).len() == names.len();
    if are_unique { Some(names) } else { None }
}

fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.to_string().parse().ok(),
    }
}

fn is_same_quantity(path: &FieldPath, old: &Value, new: &Value) -> bool {
    let holds_quantity = match path.keys().collect::<Vec<_>>()[..] {
        [CONFIGURATION, ..] | [.., "annotations" | "labels", _] => false,
        [.., "limits" | "requests" | "overhead", _] | [.., "sizeLimit" | "divisor"] => true,
        _ => false,
    };
    holds_quantity && quantity(old).is_some_and(|old| Some(old) == quantity(new))
}
