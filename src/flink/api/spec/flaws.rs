//! What the operator's CRDs refuse or do not know in a spec, short of the Kubernetes types within it.

use serde_json::Value;

use super::flink_version;
use super::schema::{Field, SPEC};
use crate::flink::api::Version;

const SESSION_JOB_FIELDS: [&str; 4] = ["deploymentName", "job", "restartNonce", "flinkConfiguration"];
/// The newest Flink that the CRD of each operator lists, for those before 1.`minor`.
const NEWEST_FLINK: [(u32, (u32, u32)); 5] = [(10, (1, 19)), (11, (1, 20)), (13, (2, 0)), (15, (2, 2)), (16, (2, 4))];

#[derive(Debug, PartialEq, Eq)]
pub struct Flaw {
    pub text: String,
    /// Otherwise it is a value that cannot be stored.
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
    found.extend(written["flinkVersion"].as_str().and_then(|name| unknown_version(name, operator)));
    found
}

fn check_member(class: &Field, within: &str, key: &str, value: &Value, found: &mut Vec<Flaw>) {
    let path = format!("{within}{key}");
    match class.members().iter().find(|(name, _)| *name == key) {
        _ if value.is_null() => {}
        Some((_, field)) => check(field, &path, value, found),
        None => {
            let home = place_of(key, class, within).or_else(|| place_of(key, &SPEC, ""));
            let hint = home.map(|home| format!("; did you mean {home}?")).unwrap_or_default();
            found.push(Flaw { text: format!("{path} is no field{hint}"), is_unknown_field: true });
        }
    }
}

fn check(field: &Field, path: &str, value: &Value, found: &mut Vec<Flaw>) {
    let expected = match (field, value) {
        (Field::Or(field, _), _) => return check(field, path, value, found),
        (Field::Class([_, ..]), Value::Object(fields)) => {
            return fields.iter().for_each(|(key, value)| check_member(field, &format!("{path}."), key, value, found));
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

/// Where a field of this name is, in any case, at or below `class`.
fn place_of(key: &str, class: &Field, within: &str) -> Option<String> {
    let members = || class.members().iter();
    let here = members().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(name, _)| format!("{within}{name}"));
    here.or_else(|| members().find_map(|(name, field)| place_of(key, field, &format!("{within}{name}."))))
}

fn unknown_version(name: &str, operator: Option<&Version>) -> Option<Flaw> {
    let text = match flink_version(name) {
        None => format!("flinkVersion is \"{name}\", and must be a version such as v1_20"),
        Some(version) => {
            let operator = operator?;
            let (_, (major, minor)) = NEWEST_FLINK.into_iter().find(|(before, _)| operator.is_before(*before))?;
            if version <= (major, minor) {
                return None;
            }
            format!("flinkVersion is {name}, and operator {operator} knows none after v{major}_{minor}")
        }
    };
    Some(Flaw { text, is_unknown_field: false })
}
