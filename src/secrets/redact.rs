//! Masks for a snapshot, which must still be diagnosable: equal secrets stay equal, and different ones different.

use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

use super::known::KnownSecrets;
use super::{text, value};

const PREFIX: &str = "masked-";
const DIGITS: usize = 16;

pub struct Redactor {
    /// A random key that is never saved, so that a mask cannot be tested against guesses.
    key: RandomState,
    known: KnownSecrets,
}

/// Whether `text` holds one of a snapshot's masks.
pub fn is_redacted(text: &str) -> bool {
    let mut endings = text.split(PREFIX).skip(1);
    endings.any(|ending| ending.get(..DIGITS).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())))
}

impl Redactor {
    pub fn new(objects: &[Value]) -> Self {
        let mut known = KnownSecrets::default();
        for object in objects {
            known.learn(object);
        }
        Self { key: RandomState::new(), known }
    }

    pub fn value(&self, object: &Value) -> Value {
        let mut masked = value::replace("", object, &|secret| self.mask(secret));
        self.scrub_messages(&mut masked);
        masked
    }

    /// Masks free text, such as a log or a message.
    pub fn prose(&self, prose: &str) -> String {
        text::replace(prose, self.known.find(prose), &|secret| self.mask(secret)).into_owned()
    }

    fn mask(&self, secret: &str) -> String {
        if secret.len() == PREFIX.len() + DIGITS && is_redacted(secret) {
            return secret.to_owned();
        }
        format!("{PREFIX}{:0DIGITS$x}", self.key.hash_one(secret))
    }

    /// Masks known secrets in messages only. Elsewhere, a name that happens to equal a secret must stay as it is.
    fn scrub_messages(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_messages(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match field {
                        Value::String(prose) if ["message", "error", "note"].contains(&key.as_str()) => {
                            *prose = self.prose(prose);
                        }
                        _ => self.scrub_messages(field),
                    }
                }
            }
            _ => {}
        }
    }
}
