//! Reads a spec as the operator's Java classes do: defaults filled in, and nulls and unknown keys dropped.

use serde_json::{Map, Value, json};

use crate::base::error::{Error, Result};

pub enum Field {
    Text,
    /// Text that the CRD limits to these words. Any other is read as it is.
    Choice(&'static [&'static str]),
    Integer,
    Decimal,
    /// Kept as written.
    Verbatim,
    /// A Kubernetes type.
    Embedded,
    /// A pod template. Its unknown top-level keys are stripped before every comparison.
    Pod,
    Class(&'static [(&'static str, Field)]),
    /// A field with the default value that its Java class gives it.
    Or(&'static Field, fn() -> Value),
}

use Field::{Choice, Class, Decimal, Embedded, Integer, Or, Pod, Text, Verbatim};

const RESOURCE: Field = Class(&[("cpu", Decimal), ("memory", Text), ("ephemeralStorage", Text)]);

const JOB: Field = Class(&[
    ("jarURI", Text),
    ("parallelism", Or(&Integer, || json!(0))),
    ("entryClass", Text),
    ("args", Or(&Verbatim, || json!([]))),
    ("state", Or(&Choice(&["running", "suspended"]), || json!("running"))),
    ("savepointTriggerNonce", Integer),
    ("initialSavepointPath", Text),
    ("checkpointTriggerNonce", Integer),
    ("upgradeMode", Or(&Choice(&["stateless", "savepoint", "last-state"]), || json!("stateless"))),
    ("allowNonRestoredState", Verbatim),
    ("savepointRedeployNonce", Integer),
    ("autoscalerResetNonce", Integer),
]);

/// The fields of a FlinkDeployment's spec and a FlinkSessionJob's together.
pub const SPEC: Field = Class(&[
    ("image", Text),
    ("job", JOB),
    ("restartNonce", Integer),
    ("flinkConfiguration", Or(&Class(&[]), || json!({}))),
    ("imagePullPolicy", Text),
    ("serviceAccount", Text),
    ("flinkVersion", Text),
    (
        "ingress",
        Class(&[
            ("template", Text),
            ("className", Text),
            ("annotations", Verbatim),
            ("labels", Verbatim),
            ("tls", Embedded),
        ]),
    ),
    ("podTemplate", Pod),
    (
        "jobManager",
        Class(&[
            ("resource", RESOURCE),
            ("resources", Embedded),
            ("replicas", Or(&Integer, || json!(1))),
            ("podTemplate", Pod),
        ]),
    ),
    (
        "taskManager",
        Class(&[("resource", RESOURCE), ("resources", Embedded), ("replicas", Integer), ("podTemplate", Pod)]),
    ),
    ("logConfiguration", Verbatim),
    ("mode", Choice(&["native", "standalone"])),
    ("deploymentName", Text),
]);

/// Fields of Kubernetes types that are maps. An empty one vanishes, unlike an empty struct such as `emptyDir`.
const MAPS: &[&str] = &[
    "annotations",
    "labels",
    "limits",
    "matchLabels",
    "nodeSelector",
    "options",
    "overhead",
    "requests",
    "volumeAttributes",
];

impl Field {
    pub fn members(&self) -> &'static [(&'static str, Self)] {
        if let Class(members) = self { members } else { &[] }
    }

    /// The value as the operator holds it, which is `Null` if the field is unset. `name` is for the error message.
    pub fn read(&self, name: &str, value: Value) -> Result<Value> {
        let mismatch = |expected| Error::input(format!("{name} is not {expected}"));
        Ok(match (self, value) {
            (Or(_, default), Value::Null) => default(),
            (Or(field, _), value) => field.read(name, value)?,
            (Choice(_), value) => Text.read(name, value)?,
            (_, Value::Null) => Value::Null,
            (Verbatim, value) | (Text, value @ Value::String(_)) | (Class([]), value @ Value::Object(_)) => value,
            (Text, value @ (Value::Number(_) | Value::Bool(_))) => value.to_string().into(),
            (Text, _) => return Err(mismatch("text")),
            (Integer, value) => {
                let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
                number.ok_or_else(|| mismatch("a whole number"))?.into()
            }
            (Decimal, value) => {
                let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
                number.ok_or_else(|| mismatch("a number"))?.into()
            }
            (Embedded, value) => without_empties(value),
            (Pod, Value::Object(mut fields)) => {
                fields.retain(|key, _| is_pod_field(key));
                without_empties(Value::Object(fields))
            }
            (Class(members), Value::Object(fields)) => read_members(members, fields)?,
            (Pod | Class(_), _) => return Err(mismatch("an object")),
        })
    }
}

fn read_members(members: &[(&str, Field)], mut written: Map<String, Value>) -> Result<Value> {
    let mut fields = Map::new();
    for (name, member) in members {
        let value = member.read(name, written.swap_remove(*name).unwrap_or_default())?;
        if !value.is_null() {
            fields.insert((*name).to_owned(), value);
        }
    }
    Ok(Value::Object(fields))
}

pub fn is_pod_field(key: &str) -> bool {
    key == "metadata" || key == "spec"
}

/// Drops the nulls, empty lists and empty maps that Java's Kubernetes client drops.
fn without_empties(mut value: Value) -> Value {
    match &mut value {
        Value::Array(items) => {
            for item in items {
                *item = without_empties(item.take());
            }
        }
        Value::Object(fields) => fields.retain(|key, field| {
            *field = without_empties(field.take());
            match field {
                Value::Null => false,
                Value::Array(items) => !items.is_empty(),
                Value::Object(entries) => !entries.is_empty() || !MAPS.contains(&key.as_str()),
                _ => true,
            }
        }),
        _ => {}
    }
    value
}
