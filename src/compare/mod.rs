//! Comparison of JSON values.

pub mod path;
pub mod quantity;

pub use path::FieldPath;
use serde_json::Value;

/// One field that differs. `Null` stands for absent too.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub path: FieldPath,
    pub old: Value,
    pub new: Value,
}

/// Every leaf at which two values differ as written.
pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    fn walk(path: &FieldPath, old: &Value, new: &Value, found: &mut Vec<Difference>) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
                let keys: std::collections::BTreeSet<_> =
                    [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
                keys.into_iter().for_each(|key| walk(&path.key(key), &old[key], &new[key], found));
            }
            _ => found.push(Difference { path: path.clone(), old: old.clone(), new: new.clone() }),
        }
    }
    let mut found = Vec::new();
    walk(&FieldPath::root(), old, new, &mut found);
    found
}
