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
    /// The names of objects and images. They stay readable even if they contain or equal a secret.
    names: BTreeSet<String>,
    /// Built on first use, and again after anything new is learned.
    matchers: OnceCell<Matchers>,
}

struct Matchers {
    secrets: AhoCorasick,
    names: AhoCorasick,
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

    /// Where `text` holds a secret, whether that is a known one or one that is recognised by its key or its shape.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = text::find(text);
        if found.is_empty() && self.secrets.is_empty() {
            return found;
        }
        let Matchers { secrets, names } =
            self.matchers.get_or_init(|| Matchers { secrets: matcher(&self.secrets), names: matcher(&self.names) });
        found.retain(|secret| !starts_inside_a_name(text, secret, names));
        for known in secrets.find_iter(text) {
            let range = known.range();
            if !is_within_a_word(text, &range) && !is_within_a_name(text, &range, names) {
                found.push(range);
            }
        }
        found
    }

    fn learn_images(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.learn_images(item)),
            // Embedded JSON, such as a lastReconciledSpec, names the image that still runs.
            Value::String(text) if text.starts_with('{') && text.contains("\"image\"") => {
                self.learn_images(&serde_json::from_str(text).unwrap_or_default());
            }
            Value::Object(fields) => {
                if let Some(Value::String(image)) = fields.get("image") {
                    self.learn_image(image);
                }
                fields.values().for_each(|field| self.learn_images(field));
            }
            _ => {}
        }
    }
}

/// The forms in which a message may quote a secret: whole, escaped as in JSON, a line at a time, or only the part that
/// matters, such as the password of `user:password` or of a JAAS line.
fn ways_to_quote(secret: &str) -> Vec<String> {
    let json = Value::from(secret).to_string();
    let escaped = &json[1..json.len() - 1];
    let mut forms = vec![secret, escaped];
    forms.extend(secret.lines().map(str::trim));
    forms.extend(text::find(secret).into_iter().map(|inner| &secret[inner]));
    if let Some(last_word) = secret.rsplit([':', ' ']).next()
        && !last_word.contains('/')
    {
        forms.push(last_word);
    }
    forms.into_iter().map(str::to_owned).collect()
}

fn matcher(texts: &BTreeSet<String>) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).build(texts).expect("the input limits are below the matcher's")
}

/// A secret that is a plain word must not break up a longer word, or an id such as `savepoint-pending`.
fn is_within_a_word(text: &str, at: &Range<usize>) -> bool {
    let continues_word = |c: char| c.is_alphanumeric() || c == '-';
    let is_plain_word = text[at.clone()].bytes().all(|byte| byte.is_ascii_lowercase());
    is_plain_word && (text[..at.start].ends_with(continues_word) || text[at.end..].starts_with(continues_word))
}

fn is_within_a_name(text: &str, at: &Range<usize>, names: &AhoCorasick) -> bool {
    names_around(text, at, names).any(|name| name.start <= at.start && at.end <= name.end)
}

/// This happens to the tag of an image such as `token:blue`, whose name looks like a secret's key.
fn starts_inside_a_name(text: &str, at: &Range<usize>, names: &AhoCorasick) -> bool {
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
