//! The scheduler's ConfigMaps as Kubernetes objects: their values, their size limits and patches to them.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::encoding::{Encoding, unbase64};
use super::layers::{Section, Slot, Tier, Values};
use crate::base::error::{Error, Result};
use crate::compare::Record;
use crate::compare::record::KUBECTL;
use crate::snapshot::{Object, null_as_default};

/// The API server's limit on all values together.
pub const MAX_VALUES: usize = 1 << 20;
/// Its limit on all annotations together. Client-side apply keeps a copy of the manifest in one.
pub const MAX_ANNOTATIONS: usize = 256 << 10;

/// The new value of each key that changes, or `None` for a key that is removed.
pub type Writes = BTreeMap<Slot, Option<Vec<u8>>>;

pub fn values(tier: Tier, object: &Object) -> Result<Values> {
    #[derive(Deserialize, Default)]
    #[serde(default, rename_all = "camelCase")]
    struct Sections {
        #[serde(deserialize_with = "null_as_default")]
        data: BTreeMap<String, Option<String>>,
        #[serde(deserialize_with = "null_as_default")]
        binary_data: BTreeMap<String, Option<String>>,
    }
    let Sections { data, binary_data } = object.parse()?;
    let mut values = Values::new();
    for (key, text) in data {
        values.insert(Slot { tier, section: Section::Data, key }, text.unwrap_or_default().into_bytes());
    }
    for (key, text) in binary_data {
        let slot = Slot { tier, section: Section::BinaryData, key };
        let bytes = unbase64(text.unwrap_or_default().as_bytes())
            .map_err(|damage| Error::input(format!("the API server would refuse {slot}: {damage}")))?;
        values.insert(slot, bytes);
    }
    Ok(values)
}

pub fn is_immutable(object: &Object) -> bool {
    object.value()["immutable"] == true
}

pub fn size(values: &Values, tier: Tier) -> usize {
    values.iter().filter(|(slot, _)| slot.tier == tier).map(|(_, value)| value.len()).sum()
}

pub fn annotations_size(object: &Object) -> usize {
    let annotations = object.value()["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.filter_map(|(key, value)| Some(key.len() + value.as_str()?.len())).sum()
}

/// Roughly the size of the annotation that client-side apply would write.
pub fn applied_size(values: &Values, tier: Tier) -> usize {
    const METADATA: usize = 1024;
    let entries = values.iter().filter(|(slot, _)| slot.tier == tier);
    METADATA + entries.map(|(slot, value)| slot.key.len() + as_json(slot, value).to_string().len()).sum::<usize>()
}

pub fn patch(writes: &Writes) -> Value {
    let mut patch = json!({});
    for (slot, value) in writes {
        patch[slot.section.to_string()][&slot.key] = value.as_ref().map(|value| as_json(slot, value)).into();
    }
    patch
}

pub fn slot_for(tier: Tier, key: &str, encoding: Encoding) -> Slot {
    match encoding {
        Encoding::Plain => Slot { tier, section: Section::Data, key: key.to_owned() },
        Encoding::Gzip | Encoding::Double => Slot { tier, section: Section::BinaryData, key: format!("{key}.gz") },
    }
}

/// A manifest of `yunikorn-configs` that holds this text. With `live`, it also holds everything else of that ConfigMap
/// that an apply would otherwise remove.
pub fn manifest(text: &[u8], key: &str, encoding: Encoding, live: Option<&Object>) -> Result<Value, String> {
    let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": Tier::Configs.name()}});
    let mut writes = Writes::new();
    if let Some(live) = live {
        let applied = match Record::find(live.value(), Some(KUBECTL)) {
            Ok(Some(record)) => record.object,
            _ => Value::Null,
        };
        // The uid makes the server refuse the manifest for any ConfigMap but the one whose keys it holds.
        let metadata = json!({
            "namespace": live.namespace(),
            "uid": live.meta().uid,
            "labels": applied["metadata"]["labels"],
            "annotations": applied["metadata"]["annotations"],
        });
        json_patch::merge(&mut manifest["metadata"], &metadata);
        for (slot, value) in values(Tier::Configs, live).map_err(|error| error.message)? {
            // Another encoding of the same text could shadow the new one. An apply removes a key that is null.
            let is_replaced =
                slot.key.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.eq_ignore_ascii_case(".gz"));
            writes.insert(slot, if is_replaced { None } else { Some(value) });
        }
    }
    writes.insert(slot_for(Tier::Configs, key, encoding), Some(encoding.encode(text)));
    let stored = writes.iter().filter_map(|(slot, value)| Some((slot.clone(), value.clone()?)));
    check_storable(&stored.collect(), Tier::Configs)?;
    for (section, keys) in patch(&writes).as_object().into_iter().flatten() {
        manifest[section] = keys.clone();
    }
    Ok(manifest)
}

pub fn check_storable(values: &Values, tier: Tier) -> Result<(), String> {
    // The API server would put U+FFFD in place of each bad byte, and say nothing.
    if values.iter().any(|(slot, value)| slot.section == Section::Data && str::from_utf8(value).is_err()) {
        return Err("the text is not UTF-8, so it cannot be stored under data".to_owned());
    }
    let size = size(values, tier);
    if size > MAX_VALUES {
        return Err(format!("{} would hold {size} bytes, and the limit for a ConfigMap is {MAX_VALUES}", tier.name()));
    }
    Ok(())
}

fn as_json(slot: &Slot, value: &[u8]) -> Value {
    match slot.section {
        Section::Data => String::from_utf8_lossy(value).into(),
        Section::BinaryData => BASE64_STANDARD.encode(value).into(),
    }
}
