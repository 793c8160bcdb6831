//! Where a value sits in an object.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Bound;

use serde_json::Value;

/// A path as users read it, such as `spec.containers[name=app].image` or `data["a.b"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
    /// The list item whose identifying fields have these values.
    Item(Vec<(String, String)>),
}

impl FieldPath {
    pub fn root() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn key(&self, key: impl Into<String>) -> Self {
        self.join(Segment::Key(key.into()))
    }

    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.join(Segment::Index(index))
    }

    #[must_use]
    pub fn join(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    /// The full path, where this one is relative to `root`.
    #[must_use]
    pub fn under(&self, root: &Self) -> Self {
        root.0.iter().chain(&self.0).cloned().collect()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The map keys along the path, without its list items.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) | Segment::Item(_) => None,
        })
    }
}

/// A set of paths that is quick to search.
pub struct PathSet<'p>(BTreeSet<&'p [Segment]>);

impl PathSet<'_> {
    /// Whether `path` is one of them, leads into one, or lies within one.
    pub fn overlaps(&self, FieldPath(path): &FieldPath) -> bool {
        let next = self.0.range::<[Segment], _>((Bound::Included(&path[..]), Bound::Unbounded)).next();
        let leads_into_one = next.is_some_and(|other| other.starts_with(path));
        leads_into_one || (0..path.len()).any(|end| self.0.contains(&path[..end]))
    }
}

impl<'p> FromIterator<&'p FieldPath> for PathSet<'p> {
    fn from_iter<I: IntoIterator<Item = &'p FieldPath>>(paths: I) -> Self {
        Self(paths.into_iter().map(FieldPath::segments).collect())
    }
}

impl FromIterator<Segment> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(".");
        }
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if !is_word(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Item(identity) => {
                    let fields: Vec<_> = identity.iter().map(|(field, value)| format!("{field}={value}")).collect();
                    write!(f, "[{}]", fields.join(","))?;
                }
            }
        }
        Ok(())
    }
}

fn is_word(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_read_as_users_write_them() {
        let spec = FieldPath::root().key("spec");
        let app = Segment::Item(vec![("name".into(), "app".into())]);
        let dns = Segment::Item(vec![("port".into(), "53".into()), ("protocol".into(), "UDP".into())]);
        assert_eq!(spec.key("containers").join(app).key("image").to_string(), "spec.containers[name=app].image");
        assert_eq!(spec.key("ports").join(dns).to_string(), "spec.ports[port=53,protocol=UDP]");
        assert_eq!(spec.key("args").index(2).to_string(), "spec.args[2]");
        assert_eq!(FieldPath::root().to_string(), ".");
    }

    #[test]
    fn a_set_finds_what_is_above_and_below_its_paths() {
        let path = |text: &str| text.split('.').map(|key| Segment::Key(key.to_owned())).collect::<FieldPath>();
        let paths = [path("a.b"), path("c")];
        let overlaps = |text| paths.iter().collect::<PathSet>().overlaps(&path(text));
        assert_eq!(
            ["a", "a.b", "a.b.c", "c.d", "a.a", "a.c", "b"].map(overlaps),
            [true, true, true, true, false, false, false]
        );
    }

    #[test]
    fn keys_that_are_not_words_are_quoted() {
        let data = FieldPath::root().key("data");
        assert_eq!(data.key("a.b").to_string(), r#"data["a.b"]"#);
        assert_eq!(data.key("").to_string(), r#"data[""]"#);
        assert_eq!(data.key("say \"hi\"\n").to_string(), r#"data["say \"hi\"\n"]"#);
    }
}
