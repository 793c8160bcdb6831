//! Compares two whole values by what they mean.

use serde_json::{Value, json};

use super::difference::{ClassifiedDifference, Cosmetic, Difference, Meaning};
use super::keyed::{Identity, KeyedList};
use super::path::FieldPath;
use super::quantity::Quantity;
use super::schema::{Order, Schema, Shape};
use super::text;

/// Every leaf at which two values differ as written. A repair shows these, since it must account for every byte.
pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    compare(Schema::Literal, old, new).into_iter().map(|weighed| weighed.difference).collect()
}

/// Every way in which `new` differs from `old`, cosmetic ones included.
pub(super) fn compare(schema: Schema, old: &Value, new: &Value) -> Vec<ClassifiedDifference> {
    Engine { schema }.values(&FieldPath::root(), old, new)
}

struct Engine<'a> {
    schema: Schema<'a>,
}

impl Engine<'_> {
    fn values(&self, path: &FieldPath, old: &Value, new: &Value) -> Vec<ClassifiedDifference> {
        if old == new {
            return Vec::new();
        }
        match (old, new) {
            (Value::Object(old_fields), Value::Object(new_fields)) => {
                let added = new_fields.keys().filter(|key| !old_fields.contains_key(*key));
                old_fields.keys().chain(added).flat_map(|key| self.field(path, key, old, new)).collect()
            }
            (Value::Array(old_items), Value::Array(new_items)) => self
                .lists(path, old_items, new_items)
                .unwrap_or_else(|| vec![ClassifiedDifference::new(path, Some(old), Some(new), Meaning::Changed)]),
            _ => {
                let meaning = match why_equivalent(self.schema.shape(path), old, new) {
                    Some(why) => Meaning::Cosmetic(why),
                    None => Meaning::Changed,
                };
                vec![ClassifiedDifference::new(path, Some(old), Some(new), meaning)]
            }
        }
    }

    /// Compares one field of two objects as the server would store it: without empty values, and with defaults.
    fn field(
        &self,
        parent: &FieldPath,
        key: &str,
        old_holder: &Value,
        new_holder: &Value,
    ) -> Vec<ClassifiedDifference> {
        let old = old_holder.get(key);
        let new = new_holder.get(key);
        if old == new {
            return Vec::new();
        }
        let path = parent.key(key);
        if self.schema == Schema::Literal {
            return self.literal_field(&path, &old_holder[key], &new_holder[key]);
        }
        let shape = self.schema.shape(&path);
        let cosmetic = |why| vec![ClassifiedDifference::new(&path, old, new, Meaning::Cosmetic(why))];
        let [old_set, new_set] = [old, new].map(|value| value.filter(|value| self.why_unset(shape, value).is_none()));
        if old_set.is_none() && new_set.is_none() {
            let old_reason = old.and_then(|value| self.why_unset(shape, value));
            let new_reason = new.and_then(|value| self.why_unset(shape, value));
            return cosmetic(old_reason.max(new_reason).unwrap_or(Cosmetic::Empty));
        }
        let fill = self.schema.fill(&path);
        if new_set.is_none() && fill.is_some_and(|fill| fill.is_assigned(new_holder)) {
            return cosmetic(Cosmetic::Assigned);
        }
        let old_filled = fill.and_then(|fill| fill.applied_to(old_set, old_holder));
        let new_filled = fill.and_then(|fill| fill.applied_to(new_set, new_holder));
        match (old_filled.as_ref().or(old_set), new_filled.as_ref().or(new_set)) {
            (Some(old_stored), Some(new_stored)) => {
                let mut found = self.values(&path, old_stored, new_stored);
                if new_set.is_none() {
                    for weighed in found.iter_mut().filter(|weighed| weighed.matters()) {
                        weighed.meaning = Meaning::Reset;
                    }
                }
                let defaulted = old_set != Some(old_stored) || new_set != Some(new_stored);
                if defaulted && !found.iter().any(ClassifiedDifference::matters) {
                    cosmetic(Cosmetic::Default)
                } else {
                    found
                }
            }
            // A whole section, such as a ConfigMap's `data`, is too much to show as one value.
            (Some(section @ Value::Object(_)), None) if parent.segments().is_empty() => {
                self.values(&path, section, &json!({}))
            }
            (None, Some(section @ Value::Object(_))) if parent.segments().is_empty() => {
                self.values(&path, &json!({}), section)
            }
            (Some(only), None) | (None, Some(only)) => match self.why_empty(&path, shape, only) {
                Some(why) => cosmetic(why),
                None => vec![ClassifiedDifference::new(&path, old, new, Meaning::Changed)],
            },
            (None, None) => cosmetic(Cosmetic::Empty),
        }
    }

    /// Compares a field as it is written. An object that is added or removed is shown leaf by leaf.
    fn literal_field(&self, path: &FieldPath, old: &Value, new: &Value) -> Vec<ClassifiedDifference> {
        match (old, new) {
            (Value::Null, Value::Object(_)) => self.values(path, &json!({}), new),
            (Value::Object(_), Value::Null) => self.values(path, old, &json!({})),
            _ => self.values(path, old, new),
        }
    }

    /// Why `value` means the same as no value, if it does.
    fn why_unset(&self, shape: Shape, value: &Value) -> Option<Cosmetic> {
        let is_zero = *value == false || *value == 0;
        let drops_text = self.schema.is_built_in() && !matches!(shape, Shape::Verbatim | Shape::Base64Entry);
        match value {
            Value::Null => Some(Cosmetic::Empty),
            Value::Array(items) if items.is_empty() => Some(Cosmetic::Empty),
            Value::Object(fields) if fields.is_empty() && !shape.is_marker() => Some(Cosmetic::Empty),
            Value::String(text) if text.is_empty() && drops_text => Some(Cosmetic::Zero),
            Value::Bool(_) | Value::Number(_) if is_zero && shape == Shape::Omitted => Some(Cosmetic::Zero),
            _ => None,
        }
    }

    /// Why an object means the same as no object, if it holds nothing but empty values and defaults.
    fn why_empty(&self, path: &FieldPath, shape: Shape, value: &Value) -> Option<Cosmetic> {
        if !value.is_object() || shape.is_marker() {
            return None;
        }
        let mut why = Cosmetic::Empty;
        for weighed in self.values(path, &json!({}), value) {
            why = why.max(weighed.cosmetic()?);
        }
        Some(why)
    }

    /// Returns `None` if the items cannot be paired, so that the lists can only be shown whole.
    fn lists(&self, path: &FieldPath, old: &[Value], new: &[Value]) -> Option<Vec<ClassifiedDifference>> {
        let (key, order) = match self.schema.shape(path) {
            Shape::Set | Shape::MergedSet => return self.sets(path, old, new),
            Shape::Keyed(key, order) => (key, order),
            Shape::Unions => ("name", Order::Free),
            _ => ("name", Order::Counts),
        };
        if let Some([old, new]) = KeyedList::align(key, [old, new]) {
            return Some(self.keyed_lists(path, order, &old, &new));
        }
        if old.len() != new.len() {
            return None;
        }
        let pairs = old.iter().zip(new).enumerate();
        let found: Vec<_> = pairs.flat_map(|(index, (old, new))| self.values(&path.index(index), old, new)).collect();
        // A list of scalars, such as a command line, is shown whole if it has really changed.
        if !old.iter().all(Value::is_object) && found.iter().any(ClassifiedDifference::matters) {
            return None;
        }
        Some(found)
    }

    fn keyed_lists(
        &self,
        path: &FieldPath,
        order: Order,
        old: &KeyedList,
        new: &KeyedList,
    ) -> Vec<ClassifiedDifference> {
        let mut found = Vec::new();
        for (identity, item) in &old.items {
            let path = path.join(identity.segment());
            match new.get(identity) {
                Some(counterpart) => found.extend(self.values(&path, item, counterpart)),
                None => found.push(ClassifiedDifference::new(&path, Some(item), None, Meaning::Changed)),
            }
        }
        for (identity, item) in new.items.iter().filter(|(identity, _)| old.get(identity).is_none()) {
            found.push(ClassifiedDifference::new(&path.join(identity.segment()), None, Some(item), Meaning::Changed));
        }
        if !old.shared_with(new).eq(new.shared_with(old)) {
            let counts = order == Order::Counts || (order == Order::OfReferences && moves_a_reference(old, new));
            let meaning = if counts { Meaning::Reordered } else { Meaning::Cosmetic(Cosmetic::Order) };
            let labels = |list: &KeyedList, other| list.shared_with(other).map(Identity::label).collect();
            found.push(ClassifiedDifference::new(path, Some(&labels(old, new)), Some(&labels(new, old)), meaning));
        }
        found
    }

    fn sets(&self, path: &FieldPath, old: &[Value], new: &[Value]) -> Option<Vec<ClassifiedDifference>> {
        if old.len() != new.len() {
            return None;
        }
        let between = |from: usize, to: usize| self.values(&path.index(from), &old[from], &new[to]);
        let mut unpaired: Vec<usize> = (0..new.len()).collect();
        let mut found = Vec::new();
        let mut changed = Vec::new();
        let mut moved = false;
        for (from, item) in old.iter().enumerate() {
            let equal = unpaired.iter().position(|&to| new[to] == *item);
            let alike = || unpaired.iter().position(|&to| !between(from, to).iter().any(ClassifiedDifference::matters));
            match equal.or_else(alike).map(|position| unpaired.remove(position)) {
                Some(to) => {
                    moved |= from != to;
                    found.extend(between(from, to));
                }
                None => changed.push(from),
            }
        }
        if changed.is_empty() && moved {
            found.push(ClassifiedDifference::new(
                path,
                Some(&old.into()),
                Some(&new.into()),
                Meaning::Cosmetic(Cosmetic::Order),
            ));
        }
        // Objects that changed where they stand are shown field by field.
        let changed_in_place = changed == unpaired && changed.iter().all(|&index| old[index].is_object());
        if !changed_in_place {
            return None;
        }
        for index in changed {
            found.extend(between(index, index));
        }
        Some(found)
    }
}

/// Whether a variable has moved past one that it refers to. `$(NAME)` expands only if `NAME` comes earlier.
fn moves_a_reference(old: &KeyedList, new: &KeyedList) -> bool {
    for (variable, item) in &old.items {
        let Some(value) = item["value"].as_str() else { continue };
        for other in old.shared_with(new) {
            let is_referred_to = value.contains(&format!("$({})", other.label()));
            let comes_earlier = |list: &KeyedList| list.position(other) < list.position(variable);
            if is_referred_to && comes_earlier(old) != comes_earlier(new) {
                return true;
            }
        }
    }
    false
}

/// Why two unequal scalars mean the same, if they do.
fn why_equivalent(shape: Shape, old: &Value, new: &Value) -> Option<Cosmetic> {
    let (is_same, why) = match (shape, old, new) {
        (Shape::Quantity, ..) => (amount(old)? == amount(new)?, Cosmetic::Amount),
        (Shape::Resource, ..) => (amount(old)?.rounded_up() == amount(new)?.rounded_up(), Cosmetic::Amount),
        (Shape::Base64 | Shape::Base64Entry, Value::String(old), Value::String(new)) => {
            (text::content(old)? == text::content(new)?, Cosmetic::Encoding)
        }
        (_, Value::Number(_), Value::Number(_)) => (amount(old)? == amount(new)?, Cosmetic::Number),
        (_, Value::Number(number), Value::String(text)) | (_, Value::String(text), Value::Number(number)) => {
            (number.to_string() == *text, Cosmetic::Number)
        }
        _ => return None,
    };
    is_same.then_some(why)
}

fn amount(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}
