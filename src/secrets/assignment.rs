//! Finds the value that follows a secret's key in text, in any syntax: `key=value`, YAML, JSON, XML or a flag.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::key::pattern;

/// What may stand between a key and its value: the end of an XML `tag`, the `value` field of a name and value `pair`,
/// an `equals` sign or a `colon`, or the space after a `flag`.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u) ^(?:
          (?<tag> </name> \s* <value> | > )
        | (?<pair> \\?["']? (?: ,\s* | [\x20\r]*\n\s* ) \\?["']? value \\?["']? \x20* [:=] \x20* )
        | (?<quote> \\?["'] )? (?<gap> [\x20\t]* ) (?: (?<equals> =>? ) | (?<colon> : ) ) (?<space> [\x20\t]* )
        | (?<flag> \\?["']? (?: , \s* | ; | [\x20\r]*\n \s* - \x20+ | \x20+ ) ) )"#,
    )
});

static IMAGE_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^(?:v?\d+(?:\.\d|\b)|latest\b|[0-9a-f]{7,40}\b)"));

/// The value that follows the secret key at `key`. For `KEY : OLD -> NEW`, it returns both values.
pub fn values_after(text: &str, key: Range<usize>) -> Vec<Range<usize>> {
    let Some(separator) = SEPARATOR.captures(&text[key.end..]) else { return Vec::new() };
    let value_start = key.end + separator[0].len();
    let assignment = Assignment { text, key, separator, value_start };
    if assignment.is_false_match() {
        return Vec::new();
    }
    let value = assignment.value();
    match text[value.end..].strip_prefix(" -> ") {
        Some(after_arrow) => vec![value, word(text, text.len() - after_arrow.len())],
        None => vec![value],
    }
}

/// A secret's key in a text, followed by a separator.
struct Assignment<'t> {
    text: &'t str,
    key: Range<usize>,
    separator: Captures<'t>,
    value_start: usize,
}

impl Assignment<'_> {
    /// Whether the separator has this named group of [`SEPARATOR`].
    fn has(&self, group: &str) -> bool {
        self.separator.name(group).is_some_and(|part| !part.is_empty())
    }

    fn name(&self) -> &str {
        &self.text[self.key.clone()]
    }

    fn before_key(&self) -> &str {
        &self.text[..self.key.start]
    }

    fn after_separator(&self) -> &str {
        &self.text[self.value_start..]
    }

    /// Whether the text only looks like a key with a value.
    fn is_false_match(&self) -> bool {
        (self.has("tag") && !self.before_key().ends_with(['<', '>']))
            || (self.has("flag") && (!self.name().starts_with('-') || self.after_separator().starts_with('-')))
            || (self.has("colon") && self.is_name_before_colon())
            || names_a_kubernetes_secret(self.before_key(), &self.text[self.key.start..])
    }

    /// Whether the key is really the name of an object or an image in a sentence, as in `pod/token-1: gone`,
    /// `card-authorization:2.4.1` or `"db-secret" : not found`.
    fn is_name_before_colon(&self) -> bool {
        let rest = self.after_separator();
        let may_be_an_image =
            self.name().contains('-') && !self.has("quote") && !self.has("space") && IMAGE_TAG.is_match(rest);
        let is_quoted_name = self.has("quote") && self.has("gap") && !rest.starts_with(['"', '\'', '\\']);
        self.before_key().ends_with('/') || may_be_an_image || is_quoted_name
    }

    /// Where the value ends depends on the syntax around the key.
    fn value(&self) -> Range<usize> {
        if self.has("tag") {
            return self.value_until(&['<']);
        }
        if let Some(value) = quoted(self.text, self.value_start) {
            return value;
        }
        let previous = self.before_key().chars().next_back();
        // In the address of a database, braces quote a value that holds a semicolon.
        if self.has("equals") && previous == Some(';') && self.after_separator().starts_with('{') {
            return in_braces(self.text, self.value_start);
        }
        if self.has("pair") && self.separator[0].contains('\n') {
            return line_or_block(self.text, self.value_start);
        }
        match previous {
            Some('?' | '&') => return self.value_until(&['&', '#', ' ', '"', '\'', '\\', '\n']),
            Some(';') => return self.value_until(&[';', '"', '\'', '\n']),
            // One pair of quotes holds both the key and the value.
            Some(quote @ ('"' | '\'')) if !self.has("quote") && !self.has("flag") && !self.has("pair") => {
                return self.value_until(&[quote, '\n']);
            }
            _ => {}
        }
        let is_config_line = self.key_opens_line() && !self.name().starts_with('-') && !self.has("quote");
        if is_config_line || self.name().ends_with("jaas.config") {
            return line_or_block(self.text, self.value_start);
        }
        word(self.text, self.value_start)
    }

    fn value_until(&self, terminators: &[char]) -> Range<usize> {
        let rest = self.after_separator();
        self.value_start..self.value_start + rest.find(terminators).unwrap_or(rest.len())
    }

    fn key_opens_line(&self) -> bool {
        let before_indent = self.before_key().trim_end_matches([' ', '\t', '-']);
        before_indent.is_empty() || before_indent.ends_with('\n')
    }
}

/// Flink's `kubernetes.env.secretKeyRef` says where a variable comes from as `env:NAME,secret:NAME,key:NAME`.
fn names_a_kubernetes_secret(before: &str, from_key: &str) -> bool {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let follows_env = |before: &str| before.trim_end_matches(is_in_a_name).ends_with("env:");
    let precedes_key = |rest: &str| rest.trim_start_matches(is_in_a_name).starts_with(",key:");
    from_key.strip_prefix("secret:").is_some_and(precedes_key) && before.strip_suffix(',').is_some_and(follows_env)
}

/// What is between the quotes that open at `start`, or the rest of the text if they never close.
pub fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text[start..].starts_with(quote))?;
    let inside = start + quote.len();
    let mut closings = text[inside..].match_indices(quote).map(|(at, _)| inside + at);
    Some(inside..closings.find(|at| !text[inside..*at].ends_with('\\')).unwrap_or(text.len()))
}

/// The value up to its closing brace. A brace that belongs to the value is doubled.
fn in_braces(text: &str, start: usize) -> Range<usize> {
    let line = text[start..].lines().next().unwrap_or_default();
    start..start + line.replace("}}", "  ").find('}').map_or(line.len(), |at| at + 1)
}

/// The rest of the line, or if that opens a YAML block, the lines that are indented under it.
pub fn line_or_block(text: &str, start: usize) -> Range<usize> {
    let line = text[start..].split_inclusive('\n').next().unwrap_or_default();
    if !matches!(line.trim_end(), "|" | "|-" | "|+" | ">" | ">-" | ">+") {
        return start..start + line.trim_end().len();
    }
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let key_indent = indent(text[..start].rsplit('\n').next().unwrap_or_default());
    let block_start = start + line.len();
    let following = &text[block_start..];
    let lines = following.split_inclusive('\n').take_while(|line| indent(line) > key_indent || line.trim().is_empty());
    let block = following[..lines.map(str::len).sum()].trim_end();
    block_start + indent(block)..block_start + block.len()
}

/// The value up to the next space, without the punctuation that follows it. The scheme of an `Authorization` header
/// counts as part of the value.
fn word(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start..];
    let first = rest.split_inclusive(' ').next().unwrap_or_default();
    let is_scheme = ["bearer ", "basic ", "token "].iter().any(|scheme| scheme.eq_ignore_ascii_case(first));
    let skipped = if is_scheme { first.len() } else { 0 };
    let end = rest[skipped..].find(|c: char| c.is_whitespace() || c == '"').map_or(rest.len(), |at| skipped + at);
    start..start + rest[..end].trim_end_matches([',', ';', ')', ']', '}', '\'', '\\']).len()
}
