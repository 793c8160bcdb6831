//! A difference between two values, and whether it counts.

use serde_json::Value;

use super::path::FieldPath;

/// One field that differs. `Null` stands for absent too.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: FieldPath,
    pub old: Value,
    pub new: Value,
}

/// A difference, and whether it counts.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassifiedDifference {
    pub difference: Difference,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Changed,
    /// The field is left out, and its default is another value.
    Reset,
    /// A list whose order counts has a new one. The values are the keys of its items.
    Reordered,
    Cosmetic(Cosmetic),
}

/// Why a difference does not count. Where several reasons apply, the last is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Cosmetic {
    #[strum(to_string = "null, empty and absent mean the same")]
    Empty,
    #[strum(to_string = "the server does not store a zero value here")]
    Zero,
    #[strum(to_string = "the same amount")]
    Amount,
    #[strum(to_string = "the same number")]
    Number,
    #[strum(to_string = "the same content, encoded differently")]
    Encoding,
    #[strum(to_string = "the order means nothing here")]
    Order,
    #[strum(to_string = "the server's default")]
    Default,
    #[strum(to_string = "the cluster assigns it")]
    Assigned,
    #[strum(to_string = "stored under data, with the same value")]
    StringData,
    #[strum(to_string = "not declared, and apply leaves it alone")]
    Undeclared,
}

impl ClassifiedDifference {
    pub(super) fn new(path: &FieldPath, old: Option<&Value>, new: Option<&Value>, meaning: Meaning) -> Self {
        let [old, new] = [old, new].map(|value| value.cloned().unwrap_or_default());
        Self { difference: Difference { path: path.clone(), old, new }, meaning }
    }

    pub fn matters(&self) -> bool {
        self.cosmetic().is_none()
    }

    pub fn cosmetic(&self) -> Option<Cosmetic> {
        match self.meaning {
            Meaning::Cosmetic(why) => Some(why),
            Meaning::Changed | Meaning::Reset | Meaning::Reordered => None,
        }
    }

    pub(super) fn reversed(mut self) -> Self {
        std::mem::swap(&mut self.difference.old, &mut self.difference.new);
        self
    }
}

/// The JSON merge patch that turns `old` into `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = serde_json::Map::new();
    for (key, value) in new {
        let old_value = old.get(key);
        if old_value != Some(value) {
            patch.insert(key.clone(), merge_patch(old_value.unwrap_or(&Value::Null), value));
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        patch.insert(key.clone(), Value::Null);
    }
    patch.into()
}
