//! Masks for a snapshot, which must still be diagnosable: equal secrets stay equal, and different ones different.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

use super::{replace_secrets, text};

const PREFIX: &str = "masked-";
/// A shorter value, such as `false`, is too likely to turn up by chance.
const MIN_QUOTED_LENGTH: usize = 6;

pub struct Redactor {
    /// A random key that is never saved, so that a mask cannot be tested against guesses.
    key: RandomState,
    /// Every secret in the objects, longest first. A message may quote one without its key.
    known: Vec<String>,
}

impl Redactor {
    pub fn new(objects: &[Value]) -> Self {
        let found = RefCell::new(BTreeSet::new());
        let note = |secret: &str| {
            found.borrow_mut().insert(secret.to_owned());
            secret.to_owned()
        };
        for object in objects {
            replace_secrets(object, false, &note);
        }
        let mut known: Vec<_> =
            found.into_inner().into_iter().filter(|secret| secret.len() >= MIN_QUOTED_LENGTH).collect();
        known.sort_by_key(|secret| Reverse(secret.len()));
        Self { key: RandomState::new(), known }
    }

    pub fn value(&self, object: &Value) -> Value {
        let mut masked = replace_secrets(object, false, &|secret| self.mask(secret));
        self.scrub_messages(&mut masked);
        masked
    }

    /// A log or a message.
    pub fn prose(&self, prose: &str) -> String {
        self.scrub(&text::replace(prose, &|secret| self.mask(secret)))
    }

    fn mask(&self, secret: &str) -> String {
        format!("{PREFIX}{:016x}", self.key.hash_one(secret))
    }

    fn scrub(&self, prose: &str) -> String {
        let quoted = self.known.iter().filter(|secret| prose.contains(*secret));
        quoted.fold(prose.to_owned(), |prose, secret| prose.replace(secret, &self.mask(secret)))
    }

    /// Only messages: elsewhere, a name that happens to equal a secret must stay as it is.
    fn scrub_messages(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_messages(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match field {
                        Value::String(prose) if ["message", "error", "note"].contains(&key.as_str()) => {
                            *prose = self.scrub(prose);
                        }
                        _ => self.scrub_messages(field),
                    }
                }
            }
            _ => {}
        }
    }
}
