//! The first YAML document of a text, as a compact tree that keeps lines and leaves aliases unexpanded.

use std::collections::HashMap;
use std::io::{BufReader, Read};

use libyaml_safer::{EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

use super::dialect;
use super::problem::{MAX_DEPTH, MAX_FOOTPRINT, MAX_SCALAR, OverLimit, Problem, ReadError, quote};
use super::scalar::{self, Typing};
use crate::base::words::non_breaking_space_hint;
use crate::yunikorn::encoding::MAX_TEXT;
use crate::yunikorn::version::Version;

/// Go reads this much at a time, and so never meets a bad character far into a later document.
const READ_AHEAD: usize = 512;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Nodes in document order, each collection followed by its descendants.
#[derive(Default)]
pub(super) struct Tree {
    entries: Vec<Entry>,
    scalars: String,
}

#[derive(Clone, Copy)]
struct Entry {
    line: u32,
    kind: Kind,
}

/// The `end` of a list or a map is the index of the first entry after its descendants.
#[derive(Clone, Copy)]
enum Kind {
    Scalar { typing: Typing, start: u32, end: u32 },
    List { end: u32 },
    Map { end: u32 },
    Alias { target: u32 },
}

#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    tree: &'t Tree,
    index: u32,
}

pub(super) enum Shape<'t> {
    Scalar(&'t str, Typing),
    List,
    Map,
    Alias(Node<'t>),
}

impl Tree {
    pub fn root(&self) -> Option<Node<'_>> {
        (!self.entries.is_empty()).then_some(Node { tree: self, index: 0 })
    }

    pub fn footprint(&self) -> usize {
        size_of_val(self.entries.as_slice()) + self.scalars.len()
    }
}

impl<'t> Node<'t> {
    pub fn line(self) -> u32 {
        self.entry().line
    }

    pub fn shape(self) -> Shape<'t> {
        match self.entry().kind {
            Kind::Scalar { typing, start, end } => {
                Shape::Scalar(&self.tree.scalars[start as usize..end as usize], typing)
            }
            Kind::List { .. } => Shape::List,
            Kind::Map { .. } => Shape::Map,
            Kind::Alias { target } => Shape::Alias(Self { index: target, ..self }),
        }
    }

    /// What an alias stands for, or else the node itself.
    pub fn target(self) -> Self {
        if let Shape::Alias(target) = self.shape() { target } else { self }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.end()).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.end()))
    }

    pub fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    pub fn contains(self, other: Self) -> bool {
        (self.index..self.end()).contains(&other.index)
    }

    fn end(self) -> u32 {
        match self.entry().kind {
            Kind::List { end } | Kind::Map { end } => end,
            Kind::Scalar { .. } | Kind::Alias { .. } => self.index + 1,
        }
    }

    fn entry(self) -> Entry {
        self.tree.entries[self.index as usize]
    }
}

pub(super) fn parse(bytes: &[u8], version: Version) -> Result<Tree, ReadError> {
    if bytes.len() > MAX_TEXT {
        return Err(OverLimit::Size.into());
    }
    let text = dialect::prepare(bytes, version)?;
    // The parser looks for a byte order mark and can mistake other first bytes for one, so it is always given a real
    // one. It also needs the last line to be ended.
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    let input = BOM.chain(text.as_bytes()).chain(line_end.as_bytes());
    let mut parser = Parser::new();
    parser.set_input(BufReader::with_capacity(READ_AHEAD, input));

    let mut builder =
        Builder { version, tree: Tree::default(), anchors: HashMap::new(), anchor_bytes: 0, open: Vec::new() };
    loop {
        let event = parser.parse().map_err(|error| syntax_error(&error, &text))?;
        let line = narrow(event.start_mark.line + 1);
        let span = narrow(event.start_mark.index) as usize..narrow(event.end_mark.index) as usize;
        match event.data {
            EventData::StreamStart { .. } => {}
            EventData::DocumentStart { version_directive, .. } => {
                if version_directive.is_some_and(|yaml| yaml.minor != 1) {
                    return Err(Problem::at(line, "the scheduler accepts no %YAML directive but 1.1").into());
                }
            }
            EventData::DocumentEnd { .. } | EventData::StreamEnd => return Ok(builder.tree),
            EventData::Alias { anchor } => builder.alias(line, &anchor)?,
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                let source = text.get(span);
                if source.is_none() && value.ends_with('\n') {
                    value.pop(); // a block scalar took in the line end that was added above
                }
                builder.check_spelling(line, source.unwrap_or_default(), style)?;
                builder.scalar(line, anchor, tag.as_deref(), value, style)?;
            }
            EventData::SequenceStart { anchor, style, .. } => {
                builder.open(line, anchor, Kind::List { end: 0 }, style == SequenceStyle::Flow)?;
            }
            EventData::MappingStart { anchor, style, .. } => {
                builder.open(line, anchor, Kind::Map { end: 0 }, style == MappingStyle::Flow)?;
            }
            EventData::SequenceEnd | EventData::MappingEnd => builder.close(),
        }
    }
}

struct Builder {
    version: Version,
    tree: Tree,
    anchors: HashMap<String, u32>,
    anchor_bytes: usize,
    open: Vec<OpenCollection>,
}

/// A list or a map whose end is still to come.
struct OpenCollection {
    index: usize,
    flow: bool,
}

impl Builder {
    fn check_spelling(&self, line: u32, source: &str, style: ScalarStyle) -> Result<(), Problem> {
        let in_flow = self.open.last().is_some_and(|open| open.flow);
        match style {
            ScalarStyle::Plain if in_flow && source.contains('?') => {
                Err(Problem::at(line, format!("{} needs quotes: inside [] or {{}} a ? ends the value", quote(source))))
            }
            ScalarStyle::DoubleQuoted if dialect::escapes_a_slash(source) => {
                Err(Problem::at(line, r"the scheduler does not know the escape \/; write a plain /"))
            }
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        line: u32,
        anchor: Option<String>,
        tag: Option<&str>,
        value: String,
        style: ScalarStyle,
    ) -> Result<(), OverLimit> {
        if value.len() > MAX_SCALAR {
            return Err(OverLimit::Scalar);
        }
        let (value, typing) = scalar::apply_tag(value, tag, style == ScalarStyle::Plain, self.version);
        let start = narrow(self.tree.scalars.len());
        self.tree.scalars += &value;
        self.push(line, anchor, Kind::Scalar { typing, start, end: narrow(self.tree.scalars.len()) })
    }

    fn alias(&mut self, line: u32, anchor: &str) -> Result<(), ReadError> {
        let undefined = || Problem::at(line, format!("no anchor named {} comes before this alias", quote(anchor)));
        let target = *self.anchors.get(anchor).ok_or_else(undefined)?;
        Ok(self.push(line, None, Kind::Alias { target })?)
    }

    fn open(&mut self, line: u32, anchor: Option<String>, kind: Kind, flow: bool) -> Result<(), OverLimit> {
        if self.open.len() >= MAX_DEPTH {
            return Err(OverLimit::Depth);
        }
        self.open.push(OpenCollection { index: self.tree.entries.len(), flow });
        self.push(line, anchor, kind)
    }

    fn close(&mut self) {
        let next = narrow(self.tree.entries.len());
        let Some(closed) = self.open.pop() else { return };
        if let Kind::List { end } | Kind::Map { end } = &mut self.tree.entries[closed.index].kind {
            *end = next;
        }
    }

    fn push(&mut self, line: u32, anchor: Option<String>, kind: Kind) -> Result<(), OverLimit> {
        if let Some(anchor) = anchor {
            self.anchor_bytes += anchor.len() + 4 * size_of::<(String, u32)>();
            self.anchors.insert(anchor, narrow(self.tree.entries.len()));
        }
        self.tree.entries.push(Entry { line, kind });
        if self.tree.footprint() + self.anchor_bytes > MAX_FOOTPRINT { Err(OverLimit::Footprint) } else { Ok(()) }
    }
}

/// The limits keep every position far below `u32::MAX`.
fn narrow(position: impl TryInto<u32>) -> u32 {
    position.try_into().unwrap_or(u32::MAX)
}

fn syntax_error(error: &libyaml_safer::Error, text: &str) -> Problem {
    let Some(mark) = error.problem_mark() else {
        let is_control = |c: char| c.is_control() && !"\t\r\u{85}".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
        let line = text.lines().position(|line| line.contains(is_control));
        return Problem::at(line.map_or(0, |index| narrow(index + 1)), "YAML does not allow control characters");
    };
    let hint = if text.as_bytes().get(narrow(mark.index) as usize) == Some(&b'\t') {
        "; indent with spaces, not tabs"
    } else if error.context() == Some("while scanning an alias") {
        "; a lone * needs quotes"
    } else {
        ""
    };
    let begun = match error.context_mark() {
        Some(context) if context.line != mark.line => format!(", in what begins on line {}", context.line + 1),
        _ => String::new(),
    };
    let hard_space = non_breaking_space_hint(text, 1, mark.line + 1);
    Problem::at(narrow(mark.line + 1), format!("broken YAML: {}{begun}{hint}{hard_space}", error.problem()))
}
