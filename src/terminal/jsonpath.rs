//! kubectl's templates for `-o jsonpath`: text with `{.path}`, `{"\n"}` and `{range .path}…{end}` in it.
//!
//! This file reads the template. The paths themselves are left to the crate `jsonpath-rust`.

use std::str::FromStr;
use std::sync::LazyLock;

use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use regex::Regex;
use serde_json::Value;

/// The text up to the next pair of braces, and what is between them. A quoted string may hold a brace.
static NEXT_BRACES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^([^{]*)\{((?:"(?:[^"\\]|\\.)*"|[^"}])*)\}"#).expect("the pattern is valid"));

#[derive(Debug, Clone, PartialEq)]
pub struct Template(Vec<Part>);

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Text(String),
    Path(JpQuery),
    /// The template is filled in once for each value at the path.
    Range(JpQuery, Template),
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        // Each range that has no `{end}` yet, with the parts that came before it.
        let mut open_ranges = Vec::new();
        while let Some(found) = NEXT_BRACES.captures(text) {
            let (whole, [before, inside]) = found.extract();
            text = &text[whole.len()..];
            parts.push(Part::Text(before.to_owned()));
            let inside = inside.trim();
            if let Some(path) = inside.strip_prefix("range ") {
                open_ranges.push((parse_path(path.trim())?, std::mem::take(&mut parts)));
            } else if inside == "end" {
                let (path, outer_parts) = open_ranges.pop().ok_or("there is an {end} without a {range}")?;
                let body = std::mem::replace(&mut parts, outer_parts);
                parts.push(Part::Range(path, Self(body)));
            } else if inside.starts_with('"') {
                let quoted = serde_json::from_str(inside).map_err(|_| format!("{inside} is not a valid string"))?;
                parts.push(Part::Text(quoted));
            } else {
                parts.push(Part::Path(parse_path(inside)?));
            }
        }
        if text.contains('{') {
            return Err("a { is not closed".to_owned());
        }
        if !open_ranges.is_empty() {
            return Err("a {range} has no {end}".to_owned());
        }
        if parts.is_empty() {
            return Err("expected a path in braces, such as jsonpath='{.subjects[*].name}'".to_owned());
        }
        parts.push(Part::Text(text.to_owned()));
        Ok(Self(parts))
    }
}

impl Template {
    /// As in kubectl, a path that leads to nothing prints nothing, and several values are set apart by spaces.
    pub fn fill_in(&self, document: &Value) -> String {
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Path(path) => {
                    let values: Vec<_> = select(path, document).map(as_text).collect();
                    text.push_str(&values.join(" "));
                }
                Part::Range(path, body) => text.extend(select(path, document).map(|item| body.fill_in(item))),
            }
        }
        text
    }
}

/// kubectl lets the `$` at the start of a path be left out.
fn parse_path(path: &str) -> Result<JpQuery, String> {
    let steps = if path == "." { "" } else { path.trim_start_matches(['$', '@']) };
    parse_json_path(&format!("${steps}")).map_err(|_| {
        format!("{path:?} is not a path such as .subjects[*].name; write a key with a dot or a hyphen as ['a.b-c']")
    })
}

fn select<'d>(path: &JpQuery, document: &'d Value) -> impl Iterator<Item = &'d Value> {
    js_path_process(path, document).unwrap_or_default().into_iter().map(|found| found.val)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_forms_that_kubectl_users_type_are_filled_in() {
        let document = json!({"items": [{"name": "a", "tags": [1, 2], "x-y": true}, {"name": "b", "tags": []}]});
        for (template, expected) in [
            ("{.items[*].name}", "a b"),
            ("first: {$.items[0].name}!", "first: a!"),
            ("{.items[0].tags}", "[1,2]"),
            ("{.items[0]['x-y']}", "true"),
            ("{.missing}", ""),
            (r#"{.items[?(@.name=="b")].name}{"}"}"#, "b}"),
            (r#"{range .items[*]}{.name}:{range .tags[*]}{@}{end}{"\n"}{end}"#, "a:12\nb:\n"),
        ] {
            assert_eq!(template.parse::<Template>().unwrap().fill_in(&document), expected, "{template}");
        }
    }

    #[test]
    fn a_broken_template_is_refused() {
        for template in ["", ".items", "{.items", "{.a}{", "{range .items[*]}", "{end}", "{.items[}", r#"{"\q"}"#] {
            assert!(template.parse::<Template>().is_err(), "{template}");
        }
    }
}
