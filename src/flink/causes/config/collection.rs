//! Reads a list or map from YAML flow text, and writes it in the legacy syntax of `flink-conf.yaml`.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::options::Shape;
use crate::flink::api::java::{is_blank, trim};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Collection {
    List(Vec<String>),
    Map(Entries),
    Maps(Vec<Entries>),
}

/// A map in the order in which it was written, with every scalar as text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entries(Vec<(String, String)>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    /// Quotes what Flink's own writer quotes, which loses empty and padded text.
    LikeFlink,
    /// Also quotes text that is empty, is padded, or starts with a bracket.
    Thorough,
}

impl Collection {
    /// `None` unless `text` is one whole flow collection of this shape.
    pub fn from_flow(shape: Shape, text: &str) -> Option<Self> {
        let list = || serde_yaml::from_str(text).ok().map(Self::List);
        match (shape, text.chars().next()?) {
            (Shape::List | Shape::Enums, '[') => list(),
            (Shape::Map, '{') => serde_yaml::from_str(text).ok().map(Self::Map),
            // The standard dialect also takes each map as a string in the legacy syntax.
            (Shape::Maps, '[') => serde_yaml::from_str(text).ok().map(Self::Maps).or_else(list),
            _ => None,
        }
    }

    /// The text that Flink reads back as this value, in its own spelling where that works. The legacy file has no
    /// escape for `#` or a line break.
    pub fn to_legacy(&self) -> Option<String> {
        for quoting in [Quoting::LikeFlink, Quoting::Thorough] {
            let text = self.write(quoting);
            let fits_the_file = !text.is_empty() && !text.contains(['#', '\n', '\r']);
            if fits_the_file && !may_pass_for_flow(trim(&text)) && self.reread(trim(&text)).as_ref() == Some(self) {
                return Some(text);
            }
        }
        None
    }

    /// What Flink's legacy reader makes of `text` under an option of this shape, or `None` if that reader fails.
    pub fn reread(&self, text: &str) -> Option<Self> {
        Some(match self {
            Self::List(_) => Self::List(split(text, ';')?),
            Self::Map(_) => Self::Map(Entries::read(text)?),
            Self::Maps(_) => Self::Maps(split(text, ';')?.iter().map(|map| Entries::read(map)).collect::<Option<_>>()?),
        })
    }

    fn write(&self, quoting: Quoting) -> String {
        match self {
            Self::List(items) => join(items, ';', quoting),
            Self::Map(entries) => entries.write(quoting),
            Self::Maps(maps) => join(maps.iter().map(|entries| entries.write(quoting)), ';', quoting),
        }
    }
}

impl Entries {
    fn read(text: &str) -> Option<Self> {
        let mut entries = Vec::new();
        for entry in split(text, ',')? {
            let [key, value] = <[String; 2]>::try_from(split(&entry, ':')?).ok()?;
            entries.push((key, value));
        }
        let keys: BTreeSet<_> = entries.iter().map(|(key, _)| key).collect();
        if keys.len() < entries.len() {
            return None;
        }
        Some(Self(entries))
    }

    fn write(&self, quoting: Quoting) -> String {
        join(self.0.iter().map(|(key, value)| join([key, value], ':', quoting)), ',', quoting)
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct InOrder;
        impl<'de> Visitor<'de> for InOrder {
            type Value = Entries;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map of scalars")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
                let mut entries = Vec::new();
                while let Some(entry) = map.next_entry()? {
                    entries.push(entry);
                }
                Ok(Entries(entries))
            }
        }
        input.deserialize_map(InOrder)
    }
}

/// Whether legacy text looks like YAML flow text. It would be taken for a leak again, and a second repair would strip
/// its brackets. Text whose first bracket closes early, as in `[a-z]+`, is safe whatever follows it on the line.
fn may_pass_for_flow(text: &str) -> bool {
    let Some(inside) = text.strip_prefix(['[', '{']) else { return false };
    let after = inside.trim_start_matches(|c| !"[]{}'\"".contains(c)).strip_prefix([']', '}']);
    after.is_none_or(str::is_empty)
}

fn quoted(item: &str, delimiter: char, quoting: Quoting) -> String {
    let is_fragile =
        item.is_empty() || item.starts_with(is_blank) || item.starts_with(['[', '{']) || trim(item) != item;
    if item.contains([delimiter, '\'', '"']) || (quoting == Quoting::Thorough && is_fragile) {
        format!("'{}'", item.replace('\'', "''"))
    } else {
        item.to_owned()
    }
}

fn join(items: impl IntoIterator<Item: AsRef<str>>, delimiter: char, quoting: Quoting) -> String {
    let items: Vec<_> = items.into_iter().map(|item| quoted(item.as_ref(), delimiter, quoting)).collect();
    // No text at all would leave the option unset.
    if items.is_empty() && quoting == Quoting::Thorough { delimiter.into() } else { items.join(&delimiter.to_string()) }
}

/// Splits text as Flink's `StructuredOptionsSplitter` does. It returns `None` where that throws an exception.
fn split(text: &str, delimiter: char) -> Option<Vec<String>> {
    let mut items = Vec::new();
    let mut rest = text.trim_start_matches(is_blank);
    while let Some(first) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix(delimiter) {
            rest = after.trim_start_matches(is_blank);
            if rest.starts_with(delimiter) {
                items.push(String::new());
            }
        } else if matches!(first, '\'' | '"') {
            let (item, after) = unquote(&rest[1..], first)?;
            rest = after.trim_start_matches(is_blank);
            if !rest.is_empty() && !rest.starts_with(delimiter) {
                return None;
            }
            items.push(item);
        } else {
            let (item, after) = rest.split_at(rest.find(delimiter).unwrap_or(rest.len()));
            items.push(trim(item).to_owned());
            rest = after;
        }
    }
    Some(items)
}

/// The text up to the closing quote, and what follows that.
fn unquote(mut rest: &str, quote: char) -> Option<(String, &str)> {
    let mut item = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        item.push_str(part);
        let Some(more) = after.strip_prefix(quote) else { return Some((item, after)) };
        item.push(quote);
        rest = more;
    }
}
