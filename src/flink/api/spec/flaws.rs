//! Finds the fields of a spec that the operator's CRDs refuse or do not know. Embedded Kubernetes types are not checked.

use serde_json::Value;

use super::flink_version;
use super::schema::{Field, SPEC};
use crate::flink::api::Version;

const SESSION_JOB_FIELDS: [&str; 4] = ["deploymentName", "job", "restartNonce", "flinkConfiguration"];
/// Each entry has a minor version of the operator, and the newest Flink that the CRDs before that version accept.
const NEWEST_FLINK: [(u32, (u32, u32)); 5] = [(10, (1, 19)), (11, (1, 20)), (13, (2, 0)), (15, (2, 2)), (16, (2, 4))];

#[derive(Debug, PartialEq, Eq)]
pub struct Flaw {
    pub text: String,
    /// If this is false, the field is known and its value cannot be stored.
    pub is_unknown_field: bool,
}

pub fn flaws(written: &Value, is_session_job: bool, operator: Option<&Version>) -> Vec<Flaw> {
    let mut found = Vec::new();
    let is_of_its_kind =
        |key: &str| if is_session_job { SESSION_JOB_FIELDS.contains(&key) } else { key != "deploymentName" };
    for (key, value) in written.as_object().into_iter().flatten() {
        if is_of_its_kind(key) {
            check_member(&SPEC, "", key, value, &mut found);
        } else if !value.is_null() {
            found.push(Flaw { text: format!("{key} is no field of this kind"), is_unknown_field: true });
        }
    }
    if let Some(name) = written["flinkVersion"].as_str() {
        found.extend(unknown_version(name, operator));
    }
    found
}

/// Checks one field of `class`. `prefix` is the path of the class, with its final dot.
fn check_member(class: &Field, prefix: &str, key: &str, value: &Value, found: &mut Vec<Flaw>) {
    if value.is_null() {
        return;
    }
    let path = format!("{prefix}{key}");
    if let Some((_, field)) = class.members().iter().find(|(name, _)| *name == key) {
        check_value(field, &path, value, found);
        return;
    }
    let likely_path = find_field(key, class, prefix).or_else(|| find_field(key, &SPEC, ""));
    let text = match likely_path {
        Some(likely_path) => format!("{path} is no field; did you mean {likely_path}?"),
        None => format!("{path} is no field"),
    };
    found.push(Flaw { text, is_unknown_field: true });
}

fn check_value(field: &Field, path: &str, value: &Value, found: &mut Vec<Flaw>) {
    let expected = match (field, value) {
        (Field::Or(field, _), _) => return check_value(field, path, value, found),
        (Field::Class([_, ..]), Value::Object(members)) => {
            for (key, member) in members {
                check_member(field, &format!("{path}."), key, member, found);
            }
            return;
        }
        (Field::Choice(words), _) if !words.iter().any(|word| value == word) => format!("one of {}", words.join(", ")),
        (Field::Text, _) if !value.is_string() => "text".to_owned(),
        (Field::Integer, _) if !value.is_i64() => "a whole number".to_owned(),
        (Field::Decimal, _) if !value.is_number() => "a number".to_owned(),
        (Field::Class(_) | Field::Pod, _) if !value.is_object() => "an object".to_owned(),
        _ => return,
    };
    found.push(Flaw { text: format!("{path} is {value}, and must be {expected}"), is_unknown_field: false });
}

/// The path of a field with this name at or below `class`, ignoring upper and lower case.
fn find_field(key: &str, class: &Field, prefix: &str) -> Option<String> {
    let members = class.members();
    if let Some((name, _)) = members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        return Some(format!("{prefix}{name}"));
    }
    members.iter().find_map(|(name, field)| find_field(key, field, &format!("{prefix}{name}.")))
}

fn unknown_version(name: &str, operator: Option<&Version>) -> Option<Flaw> {
    let Some(version) = flink_version(name) else {
        let text = format!("flinkVersion is \"{name}\", and must be a version such as v1_20");
        return Some(Flaw { text, is_unknown_field: false });
    };
    let operator = operator?;
    let (_, (major, minor)) = NEWEST_FLINK.into_iter().find(|(before, _)| operator.is_before(*before))?;
    if version <= (major, minor) {
        return None;
    }
    let text = format!("flinkVersion is {name}, and operator {operator} knows none after v{major}_{minor}");
    Some(Flaw { text, is_unknown_field: false })
}
