//! Fills typed values from the tree as Go's YAML package does in strict mode: yaml.v2 up to 1.3, yaml.v3 since.

use std::collections::{HashMap, HashSet};

use super::problem::{MAX_DEPTH, MAX_FOOTPRINT, OverLimit, Problem, ReadError, has_enough, quote, shorten};
use super::scalar::{self, Typing};
use super::syntax::{Node, Shape, Tree};
use crate::yunikorn::version::Version;

/// A type that can be read from a YAML node.
pub(super) trait Decode<'t>: Default {
    /// `node` is neither an alias nor null. A wrong shape is reported to the decoder and leaves `self` as it is.
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError>;
}

pub(super) struct Decoder<'t> {
    pub version: Version,
    pub problems: Vec<Problem>,
    /// The key whose value is being read, for messages.
    key: &'t str,
    footprint: usize,
    depth: usize,
    alias_depth: usize,
    visits: u32,
    visits_through_aliases: u32,
}

/// Receives a key, its line and its value.
type Visitor<'v, 't> = dyn FnMut(&mut Decoder<'t>, &'t str, u32, Node<'t>) -> Result<(), ReadError> + 'v;

impl<'t> Decoder<'t> {
    pub fn new(tree: &Tree, version: Version) -> Self {
        Self {
            version,
            problems: Vec::new(),
            key: "",
            footprint: tree.footprint(),
            depth: 0,
            alias_depth: 0,
            visits: 0,
            visits_through_aliases: 0,
        }
    }

    /// Reads a node into `out`, and returns whether it held anything. A null leaves `out` as it is.
    pub fn read<T: Decode<'t>>(&mut self, node: Node<'t>, out: &mut T) -> Result<bool, ReadError> {
        self.enter(node, |decoder, node| match node.shape() {
            Shape::Scalar(text, Typing::Mistagged) => {
                Err(Problem::at(node.line(), format!("{} is not what its tag says", quote(text))).into())
            }
            Shape::Scalar(text, typing) if scalar::is_null(text, typing) => Ok(false),
            _ => out.fill(node, decoder).map(|()| true),
        })
    }

    pub fn report(&mut self, line: u32, message: String) {
        if !has_enough(&self.problems) {
            self.problems.push(Problem::at(line, message));
        }
    }

    pub fn scalar<T>(
        &mut self,
        node: Node<'t>,
        wanted: &str,
        read: impl FnOnce(&'t str, Typing, Version) -> Option<T>,
    ) -> Option<T> {
        let value = match node.shape() {
            Shape::Scalar(text, typing) => read(text, typing, self.version),
            _ => None,
        };
        if value.is_none() {
            self.mismatch(node, wanted);
        }
        value
    }

    pub fn list<T: Decode<'t>>(&mut self, node: Node<'t>) -> Result<Vec<T>, ReadError> {
        if !matches!(node.shape(), Shape::List) {
            self.mismatch(node, "a list");
            return Ok(Vec::new());
        }
        let key = self.key;
        let length = node.children().count();
        self.charge(length * size_of::<T>())?;
        let mut items = Vec::with_capacity(length);
        for child in node.children() {
            let mut item = T::default();
            self.key = key;
            let has_value = self.read(child, &mut item)?;
            // yaml.v2 keeps a null item as an empty one, and yaml.v3 drops it.
            if has_value || self.version < Version::V1_4 {
                items.push(item);
            }
        }
        Ok(items)
    }

    /// Visits the entries of a mapping, including those that `<<` merges in.
    pub fn mapping(&mut self, node: Node<'t>, visit: &mut Visitor<'_, 't>) -> Result<(), ReadError> {
        if matches!(node.shape(), Shape::Map) {
            self.entries(node, &mut None, visit)
        } else {
            self.mismatch(node, "a mapping");
            Ok(())
        }
    }

    /// Counts memory that the decoded config takes, and fails once that is over the limit.
    pub fn charge(&mut self, bytes: usize) -> Result<(), OverLimit> {
        self.footprint += bytes;
        if self.footprint > MAX_FOOTPRINT { Err(OverLimit::Footprint) } else { Ok(()) }
    }

    /// yaml.v2 merges where the `<<` stands, and lets later keys overwrite. yaml.v3 merges last, and skips the keys
    /// that are already set. `taken` holds those from the first merge on.
    fn entries(
        &mut self,
        node: Node<'t>,
        taken: &mut Option<HashSet<&'t str>>,
        visit: &mut Visitor<'_, 't>,
    ) -> Result<(), ReadError> {
        let merges_in_place = self.version < Version::V1_4;
        if self.has_repeated_keys(node, merges_in_place) {
            return Ok(());
        }
        let mut merge = None;
        for (key, value) in node.pairs() {
            if !is_merge(key) {
                let mut name = "";
                self.key = "a key";
                let has_name = self.read(key, &mut name)? || merges_in_place;
                if has_name && taken.as_mut().is_none_or(|taken| taken.insert(name)) {
                    self.key = name;
                    visit(self, name, key.line(), value)?;
                }
            } else if merges_in_place {
                for source in merge_sources(value)?.into_iter().rev() {
                    self.enter(source, |decoder, source| decoder.entries(source, taken, visit))?;
                }
            } else {
                merge = Some(value);
            }
        }
        let Some(merge) = merge else { return Ok(()) };
        if taken.is_none() {
            // Go reads the keys a second time here, and those visits count towards its limit on aliases.
            for (key, _) in node.pairs() {
                self.enter(key, |_, _| Ok(()))?;
            }
            *taken = Some(node.pairs().filter_map(|(key, _)| key_text(key)).collect());
        }
        for source in merge_sources(merge)? {
            self.enter(source, |decoder, source| decoder.entries(source, taken, visit))?;
        }
        Ok(())
    }

    fn has_repeated_keys(&mut self, node: Node<'t>, merge_may_repeat: bool) -> bool {
        let mut first_lines = HashMap::new();
        let mut repeated = false;
        for (key, _) in node.pairs() {
            if merge_may_repeat && is_merge(key) {
                continue;
            }
            let Some(name) = key_text(key) else { continue };
            let line = key.line();
            if let Some(first) = first_lines.insert(name, line) {
                self.report(line, format!("{} is already set on line {first}", quote(name)));
                repeated = true;
            }
        }
        repeated
    }

    /// Calls `visit` with a node, or with its target if it is an alias. It enforces the limits on depth and on aliases.
    fn enter<T>(
        &mut self,
        node: Node<'t>,
        visit: impl FnOnce(&mut Self, Node<'t>) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let outer_alias_depth = self.alias_depth;
        self.count_visit(node)?;
        if let Shape::Alias(target) = node.shape() {
            if target.contains(node) {
                return Err(Problem::at(node.line(), "this alias stands inside its own anchor").into());
            }
            self.alias_depth += 1;
            self.count_visit(node)?;
        }
        if self.alias_depth > 0
            && let Shape::Scalar(text, _) = node.target().shape()
        {
            self.charge(text.len())?;
        }
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { Err(OverLimit::Depth.into()) } else { visit(self, node.target()) };
        self.depth -= 1;
        self.alias_depth = outer_alias_depth;
        result
    }

    /// Go allows 99% of a small document to come from aliases, falling to 10% of a large one.
    fn count_visit(&mut self, node: Node<'t>) -> Result<(), Problem> {
        self.visits += 1;
        if self.alias_depth == 0 {
            return Ok(());
        }
        self.visits_through_aliases += 1;
        let visits = f64::from(self.visits + 1); // Go counts the document too
        let allowed = 0.99 - 0.89 * ((visits - 400_000.0) / 3_600_000.0).clamp(0.0, 1.0);
        if visits > 1000.0 && f64::from(self.visits_through_aliases) / visits > allowed {
            return Err(Problem::at(node.line(), "aliases expand to more than the scheduler's limit allows"));
        }
        Ok(())
    }

    fn mismatch(&mut self, node: Node<'t>, wanted: &str) {
        let found = match node.shape() {
            Shape::Scalar(text, Typing::Text) => format!("the quoted text {}", quote(text)),
            Shape::Scalar(text, _) => quote(text),
            Shape::List => "a list".to_owned(),
            Shape::Map | Shape::Alias(_) => "a mapping".to_owned(),
        };
        let place = if self.key.is_empty() { "the config".to_owned() } else { shorten(self.key) };
        self.report(node.line(), format!("{place} needs {wanted} here, not {found}"));
    }
}

fn is_merge(key: Node<'_>) -> bool {
    matches!(key.shape(), Shape::Scalar("<<", Typing::Implicit))
}

fn key_text(key: Node<'_>) -> Option<&str> {
    match key.target().shape() {
        Shape::Scalar(text, _) => Some(text),
        _ => None,
    }
}

fn merge_sources(value: Node<'_>) -> Result<Vec<Node<'_>>, Problem> {
    let sources: Vec<_> = if matches!(value.shape(), Shape::List) { value.children().collect() } else { vec![value] };
    if sources.iter().all(|source| matches!(source.target().shape(), Shape::Map)) {
        Ok(sources)
    } else {
        Err(Problem::at(value.line(), "<< needs a mapping or a list of mappings"))
    }
}

/// Implements `Decode` for the types that one scalar fills.
macro_rules! scalars {
    ($($type:ty: $wanted:literal, $read:expr;)*) => {$(
        impl<'t> Decode<'t> for $type {
            fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
                if let Some(value) = decoder.scalar(node, $wanted, $read) {
                    *self = value;
                }
                Ok(())
            }
        }
    )*};
}

scalars! {
    &'t str: "a single value", |text, _, _| Some(text);
    bool: "true or false", scalar::boolean;
    u64: "a whole number from 0 up", scalar::count;
    f64: "a number", scalar::float;
}

impl<'t, T: Decode<'t>> Decode<'t> for Vec<T> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        *self = decoder.list(node)?;
        Ok(())
    }
}

impl<'t, T: Decode<'t>> Decode<'t> for Option<T> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        self.get_or_insert_default().fill(node, decoder)
    }
}

impl<'t, T: Decode<'t>> Decode<'t> for Box<T> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        decoder.charge(size_of::<T>())?;
        T::fill(self, node, decoder)
    }
}

/// A value and its line, which is 0 if it was not given. Lines do not count in comparisons.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Located<T> {
    pub line: u32,
    pub value: T,
}

impl<T: PartialEq> PartialEq for Located<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<'t, T: Decode<'t>> Decode<'t> for Located<T> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        self.line = node.line();
        self.value.fill(node, decoder)
    }
}

/// A mapping with free keys, sorted by key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Map<'t, T>(pub Vec<(&'t str, Located<T>)>);

impl<'t, T: Decode<'t>> Decode<'t> for Map<'t, T> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        self.0.reserve_exact(node.pairs().count());
        decoder.mapping(node, &mut |decoder, key, line, node| {
            let mut value = T::default();
            decoder.read(node, &mut value)?;
            self.0.push((key, Located { line, value }));
            Ok(decoder.charge(size_of::<(&str, Located<T>)>())?)
        })?;
        self.0.sort_by_key(|(key, _)| *key);
        for [(key, first), (_, again)] in self.0.array_windows().filter(|[left, right]| left.0 == right.0) {
            let message =
                format!("before 1.4.0, {} cannot override the value merged from line {}", quote(key), first.line);
            decoder.report(again.line, message);
        }
        Ok(())
    }
}
