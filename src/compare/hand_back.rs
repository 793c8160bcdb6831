//! Gives up the fields that this plugin has come to own by writing them. A server-side apply that sets such a field to
//! another value would otherwise fail with a conflict.

use serde_json::{Map, Value, json};

/// The plugin's name in `managedFields`.
pub const OUR_MANAGER: &str = env!("CARGO_PKG_NAME");

/// Says who gets the fields that the plugin gives up. The lists hold the last part of a field's name, such as `image`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HandBack {
    /// The server-side applier that gets the fields. Its next apply sets each, or removes it if the manifest lacks it.
    /// Without one they have no owner, so that any tool may set them.
    pub heir: Option<String>,
    /// These get no owner even where there is an heir.
    pub disowned: &'static [&'static str],
    /// These stay ours, because a conflict is better than what an apply would do to them.
    pub kept: &'static [&'static str],
}

impl HandBack {
    /// The merge patch that gives up the fields, or `None` if there are none left to give up.
    pub fn patch(&self, object: &Value) -> Option<Value> {
        let mut entries = object["metadata"]["managedFields"].as_array()?.clone();
        let is_for_main = |entry: &Value| entry["subresource"].is_null();
        let ours = entries.iter_mut().find(|entry| entry["manager"] == OUR_MANAGER && is_for_main(entry))?;

        let is_our_annotation = |name: &str| name.split_once('/').is_some_and(|(prefix, _)| prefix == OUR_MANAGER);
        let (mut kept, mut given) =
            split(&ours["fieldsV1"], &|name| self.kept.contains(&name) || is_our_annotation(name));
        // An empty `f:spec` conflicts with nothing. It stays ours so that the entry keeps the time of our write.
        if given.get("f:spec") == Some(&json!({})) {
            given.shift_remove("f:spec");
        }
        if given.is_empty() {
            return None;
        }
        kept.entry("f:spec").or_insert(json!({}));
        ours["fieldsV1"] = kept.into();

        let (_, inherited) = split(&given.into(), &|name| self.disowned.contains(&name));
        let is_heir =
            |entry: &Value| entry["operation"] == "Apply" && entry["manager"].as_str() == self.heir.as_deref();
        if let Some(heir) = entries.iter_mut().find(|entry| is_heir(entry) && is_for_main(entry)) {
            json_patch::merge(&mut heir["fieldsV1"], &inherited.into());
        }
        Some(json!({"metadata": {"managedFields": entries}}))
    }
}

/// Splits a field set in two: the fields whose name is chosen, at any depth, and the rest.
fn split(fields: &Value, is_chosen: &dyn Fn(&str) -> bool) -> (Map<String, Value>, Map<String, Value>) {
    let mut chosen = Map::new();
    let mut rest = Map::new();
    for (key, inner) in fields.as_object().into_iter().flatten() {
        if key.strip_prefix("f:").is_some_and(is_chosen) {
            chosen.insert(key.clone(), inner.clone());
            continue;
        }
        let (inner_chosen, inner_rest) = split(inner, is_chosen);
        if inner_chosen.is_empty() || !inner_rest.is_empty() {
            rest.insert(key.clone(), inner_rest.into());
        }
        if !inner_chosen.is_empty() {
            chosen.insert(key.clone(), inner_chosen.into());
        }
    }
    (chosen, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_goes_where_it_is_meant_to_and_only_once() {
        let entry = |manager, operation, spec| json!({"manager": manager, "operation": operation, "fieldsV1": {"f:spec": spec}});
        let object = |helm, ours| json!({"metadata": {"managedFields": [entry("helm", "Apply", helm), entry(OUR_MANAGER, "Update", ours)]}});
        let written = json!({"f:image": {}, "f:job": {"f:path": {}, "f:nonce": {}}});
        let before = object(json!({"f:job": {"f:args": {}}}), written);
        let heir = json!({"f:job": {"f:args": {}}, "f:image": {}});
        for (kept, ours) in [(&["nonce"][..], json!({"f:job": {"f:nonce": {}}})), (&[], json!({}))] {
            let hand_back = HandBack { heir: Some("helm".to_owned()), disowned: &["path", "nonce"], kept };
            let after = hand_back.patch(&before).unwrap();
            assert_eq!(after, object(heir.clone(), ours));
            assert_eq!(hand_back.patch(&after), None);
        }
    }
}
