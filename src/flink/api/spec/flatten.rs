//! Flattens `flinkConfiguration` to the keys and values that Flink gets.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::flink::api::java;

pub type Table = BTreeMap<String, String>;

/// Objects are joined with `.` and arrays with `;`. Empty ones vanish.
pub fn flatten(configuration: &Value) -> Table {
    let mut settings = Table::new();
    collect(String::new(), configuration, &mut settings);
    settings
}

fn collect(key: String, value: &Value, settings: &mut Table) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                let full_key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                collect(full_key, field, settings);
            }
        }
        Value::Array(items) if items.is_empty() => {}
        Value::Array(items) => {
            let texts: Vec<_> = items.iter().map(as_text).collect();
            settings.insert(key, texts.join(";"));
        }
        scalar => {
            settings.insert(key, as_text(scalar));
        }
    }
}

/// Jackson's `asText`.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(_) | Value::Object(_) => String::new(),
        Value::Number(number) if number.is_f64() => java::double(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn flattens_as_the_operator_does() {
        let flat = flatten(
            &json!({"a": {"b": 2, "c": {}}, "d": [], "e": [1.5, 1e7, 1e-4, 2.0, {"x": 1}, null, true], "f": null}),
        );
        let pairs: Vec<_> = flat.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(pairs, ["a.b=2", "e=1.5;1.0E7;1.0E-4;2.0;;null;true", "f=null"]);
    }
}
