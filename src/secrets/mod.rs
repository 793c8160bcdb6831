//! Masks values under secret-looking keys.

mod redact;
mod text;

use std::borrow::Cow;

pub use redact::Redactor;
use serde_json::Value;
use text::is_secret_key;

use crate::compare::path::Segment;
use crate::compare::{Difference, FieldPath};

pub const MASK: &str = "***";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Masked,
    Shown,
}

impl Secrets {
    /// Free text, such as an error message that quotes a setting.
    pub fn text(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Masked => text::replace(text, &|_| MASK.to_owned()),
            Self::Shown => text.into(),
        }
    }

    /// The value at `path`, with every secret in it masked.
    pub fn value(self, path: &FieldPath, value: &Value) -> Value {
        match self {
            Self::Masked => replace_secrets(value, is_secret_path(path), &|_| MASK.to_owned()),
            Self::Shown => value.clone(),
        }
    }

    /// Whether everything at `path` is masked.
    pub fn hides(self, path: &FieldPath) -> bool {
        self == Self::Masked && is_secret_path(path)
    }

    /// Both sides masked, yet still showing that they differ.
    pub fn difference(self, difference: &Difference) -> Difference {
        let Difference { path, old, new } = difference;
        let (mut masked_old, mut masked_new) = (self.value(path, old), self.value(path, new));
        if let (Value::String(before), Value::String(after)) = (&mut masked_old, &mut masked_new)
            && before == after
            && old != new
        {
            before.push_str(" (before)");
            after.push_str(" (after)");
        }
        Difference { path: path.clone(), old: masked_old, new: masked_new }
    }
}

/// `value` with each secret in it replaced by `mask` of that secret. `is_secret` says whether it is one as a whole.
fn replace_secrets(value: &Value, is_secret: bool, mask: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) if is_secret && !text.is_empty() => mask(text).into(),
        Value::Number(number) if is_secret => mask(&number.to_string()).into(),
        Value::String(text)
            if text.starts_with('{')
                && let Ok(embedded) = serde_json::from_str::<Value>(text) =>
        {
            let masked = replace_secrets(&embedded, false, mask);
            if masked == embedded { value.clone() } else { masked.to_string().into() }
        }
        Value::String(text) => text::replace(text, mask).into(),
        Value::Array(items) => {
            let is_flag = |item: &Value| {
                item.as_str().is_some_and(|arg| arg.starts_with('-') && !arg.contains('=') && is_secret_key(arg))
            };
            let follows_flag = std::iter::once(false).chain(items.iter().map(is_flag));
            items
                .iter()
                .zip(follows_flag)
                .map(|(item, follows)| replace_secrets(item, is_secret || follows, mask))
                .collect()
        }
        Value::Object(fields) => {
            let named_secret = fields.get("name").and_then(Value::as_str).is_some_and(is_secret_key);
            let masked = fields.iter().map(|(key, field)| {
                // Nested configuration may split a word, as in `access: {key: x}`.
                let opens_secret = field.get("key").is_some() && is_secret_key(&format!("{key}.key"));
                let is_secret = is_secret || opens_secret || is_secret_key(key) || (named_secret && key == "value");
                (key.clone(), if is_reference(key) { field.clone() } else { replace_secrets(field, is_secret, mask) })
            });
            Value::Object(masked.collect())
        }
        _ => value.clone(),
    }
}

fn is_secret_path(path: &FieldPath) -> bool {
    let keys: Vec<_> = path.keys().collect();
    let in_secret_item = |step: &Segment| matches!(step, Segment::Item(identity) if identity.iter().any(|(_, name)| is_secret_key(name)));
    // Joined, as nested configuration may split a word such as `access.key`.
    !keys.iter().copied().any(is_reference)
        && (is_secret_key(&keys.join(".")) || path.segments().iter().any(in_secret_item))
}

/// Fields that say where a secret is, not what it is.
fn is_reference(key: &str) -> bool {
    ["secretKeyRef", "secretRef", "secretName", "imagePullSecrets", "serviceAccountToken", "mountPath"].contains(&key)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn masks_secrets_wherever_a_spec_keeps_them() {
        let spec = |secret: &str| {
            json!({
                "flinkConfiguration": {"s3.secret-key": secret, "ssl": {"password": secret}, "access": {"key": secret}, "slots": 2},
                "args": ["--db-password", secret, format!("--token={secret}"), format!("jdbc:pg://app:{secret}@db/x"), "--topic", "t"],
                "env": [{"name": "API_KEY", "value": secret}, {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "n"}}}],
                "imagePullSecrets": [{"name": "registry"}],
            })
        };
        assert_eq!(Secrets::Masked.value(&FieldPath::root(), &spec("hunter2")), spec(MASK));
        assert_eq!(Secrets::Shown.value(&FieldPath::root(), &spec("hunter2")), spec("hunter2"));
    }

    #[test]
    fn a_changed_secret_still_shows_as_changed() {
        let change = Difference { path: FieldPath::root().key("password"), old: "a".into(), new: "b".into() };
        let masked = Secrets::Masked.difference(&change);
        assert_eq!([masked.old, masked.new], ["*** (before)", "*** (after)"]);
    }
}
