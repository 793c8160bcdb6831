//! The defaults that a CRD gives its objects.

use serde_json::Value;

/// The schema of the version that `object` is in.
pub fn schema<'c>(crd: &'c Value, object: &Value) -> Option<&'c Value> {
    let (_, version) = object["apiVersion"].as_str()?.split_once('/')?;
    let versions = crd["spec"]["versions"].as_array()?;
    let served = versions.iter().find(|served| served["name"] == version)?;
    served["schema"].get("openAPIV3Schema")
}

/// Fills in what is left out, as the server does before it stores an object.
pub(super) fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, &schema["items"])),
        Value::Object(fields) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    fields.entry(key).or_insert_with(|| default.clone());
                }
            }
            for (key, field) in fields {
                fill_defaults(field, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]));
            }
        }
        _ => {}
    }
}
