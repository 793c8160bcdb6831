//! A YAML node as it was written, and the JSON that kubectl makes of it.
//!
//! kubectl's parser sets the entries of a mapping in their order, merged ones too, so whichever comes last wins.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::scalar;

pub enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Mapping(Vec<(Spanned<Node>, Spanned<Node>)>),
}

/// A line, and what is wrong there.
type Fault = (u64, &'static str);

pub fn to_json(node: Spanned<Node>, source: &str) -> Result<Value, Fault> {
    let line = node.defined.line();
    let plain = plain_text(&node, source);
    match node.value {
        Node::Scalar(value) => match plain {
            Some(text) => scalar::resolve(text).ok_or((line, "JSON has no infinity and no NaN")),
            None => Ok(value),
        },
        Node::List(items) => items.into_iter().map(|item| to_json(item, source)).collect(),
        Node::Mapping(entries) => mapping_to_json(entries, source),
    }
}

fn mapping_to_json(entries: Vec<(Spanned<Node>, Spanned<Node>)>, source: &str) -> Result<Value, Fault> {
    let mut fields = Map::new();
    for (key, value) in entries {
        let line = key.referenced.line();
        let is_merge = plain_text(&key, source) == Some("<<");
        let key = to_json(key, source)?;
        let value = to_json(value, source)?;
        if is_merge {
            merge(&mut fields, value).ok_or((line, "<< takes a mapping, or a list of them"))?;
            continue;
        }
        let key = match key {
            Value::String(key) => key,
            // A key is resolved as a value is, so that `on` becomes "true".
            Value::Bool(_) | Value::Number(_) => key.to_string(),
            _ => return Err((line, "a key must be text, a number or a boolean")),
        };
        fields.insert(key, value);
    }
    Ok(fields.into())
}

/// Adds the value of a `<<` key. Of several mappings, the first wins. Returns `None` if it holds anything but mappings.
fn merge(fields: &mut Map<String, Value>, merged: Value) -> Option<()> {
    let mappings = if let Value::Array(mappings) = merged { mappings } else { vec![merged] };
    for mapping in mappings.into_iter().rev() {
        let Value::Object(mapping) = mapping else { return None };
        fields.extend(mapping);
    }
    Some(())
}

/// A scalar as it was written, if it is one word with no quotes and no tag.
fn plain_text<'s>(node: &Spanned<Node>, source: &'s str) -> Option<&'s str> {
    let span = node.defined.span();
    let (before, rest) = source.split_at_checked(usize::try_from(span.byte_offset()?).ok()?)?;
    let text = rest.get(..usize::try_from(span.byte_len()?).ok()?)?;
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._<".contains(c));
    // A block scalar that ends the input has a span of its text alone, without the `|` or `>`.
    let is_block = rest.len() == text.len() && before.trim_end_matches(' ').ends_with('\n');
    if !is_plain || is_block {
        return None;
    }
    // Tags and anchors stand just before the scalar.
    let mut properties =
        before.trim_end_matches(' ').rsplit([' ', '\n', '[', '{', ',']).take_while(|word| word.starts_with(['!', '&']));
    let has_tag = properties.any(|word| word.starts_with('!'));
    if has_tag { None } else { Some(text) }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML node")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Mapping)
    }
}
