//! The secrets of the objects that were read, which an error or a log may quote without any key.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::{text, value};

/// A shorter value, such as `false`, is too likely to turn up by chance.
const MIN_LENGTH: usize = 6;

#[derive(Default)]
pub struct KnownSecrets {
    secrets: BTreeSet<String>,
    /// Those of objects and images. They stay readable, whatever they hold or equal.
    names: BTreeSet<String>,
    /// For the secrets and for the names.
    matchers: OnceCell<[AhoCorasick; 2]>,
}

impl KnownSecrets {
    pub fn learn(&mut self, object: &Value) {
        let found = RefCell::new(Vec::new());
        value::replace("", object, &|secret| {
            found.borrow_mut().extend(ways_to_quote(secret));
            secret.to_owned()
        });
        self.secrets.extend(found.into_inner().into_iter().filter(|secret| secret.len() >= MIN_LENGTH));
        self.learn_images(object);
        self.learn_names(["name", "namespace"].into_iter().filter_map(|key| object["metadata"][key].as_str()));
    }

    pub fn learn_names<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) {
        self.names.extend(names.into_iter().filter(|name| value::is_name(name)).map(str::to_owned));
        self.matchers.take();
    }

    pub fn learn_image(&mut self, image: &str) {
        self.learn_names([image].into_iter().chain(image.rsplit('/').next()));
    }

    /// Where `text` holds a secret: one that is known, or one that shows itself.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = text::find(text);
        if found.is_empty() && self.secrets.is_empty() {
            return found;
        }
        let [secrets, names] = self.matchers.get_or_init(|| [&self.secrets, &self.names].map(matcher));
        found.retain(|secret| !is_end_of_a_name(text, secret, names));
        let quoted = secrets.find_iter(text).map(|quoted| quoted.range());
        found.extend(quoted.filter(|quoted| !is_within_a_word(text, quoted) && !is_within_a_name(text, quoted, names)));
        found
    }

    fn learn_images(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.learn_images(item)),
            // As in a lastReconciledSpec, which has the image that still runs.
            Value::String(text) if text.starts_with('{') && text.contains("\"image\"") => {
                self.learn_images(&serde_json::from_str(text).unwrap_or_default());
            }
            Value::Object(fields) => {
                fields.get("image").and_then(Value::as_str).into_iter().for_each(|image| self.learn_image(image));
                fields.values().for_each(|field| self.learn_images(field));
            }
            _ => {}
        }
    }
}

/// Whole, escaped as in JSON, one line of it, or the part that matters, as in `user:password` or a JAAS line.
fn ways_to_quote(secret: &str) -> Vec<String> {
    let escaped = Value::from(secret).to_string();
    let inner = text::find(secret).into_iter().map(|inner| &secret[inner]);
    let last = secret.rsplit([':', ' ']).next().filter(|last| !last.contains('/'));
    let parts = [secret, &escaped[1..escaped.len() - 1]].into_iter().chain(secret.lines().map(str::trim));
    parts.chain(inner).chain(last).map(str::to_owned).collect()
}

fn matcher(texts: &BTreeSet<String>) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).build(texts).expect("the input limits are below the matcher's")
}

/// A secret that is a plain word must not break up a longer word, or an id such as `savepoint-pending`.
fn is_within_a_word(text: &str, at: &Range<usize>) -> bool {
    let neighbours = [text[..at.start].chars().next_back(), text[at.end..].chars().next()];
    text[at.clone()].bytes().all(|byte| byte.is_ascii_lowercase())
        && neighbours.into_iter().flatten().any(|c| c.is_alphanumeric() || c == '-')
}

fn is_within_a_name(text: &str, at: &Range<usize>, names: &AhoCorasick) -> bool {
    names_around(text, at, names).any(|name| name.start <= at.start && at.end <= name.end)
}

/// As the tag of an image whose name was taken for a key.
fn is_end_of_a_name(text: &str, at: &Range<usize>, names: &AhoCorasick) -> bool {
    names_around(text, at, names).any(|name| name.start < at.start && at.start < name.end)
}

fn names_around<'a>(
    text: &'a str,
    at: &Range<usize>,
    names: &'a AhoCorasick,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let reach = names.max_pattern_len();
    let near = at.start.saturating_sub(reach)..text.len().min(at.end + reach);
    names.find_iter(aho_corasick::Input::new(text).span(near)).map(|name| name.range())
}
