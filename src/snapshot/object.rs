//! One Kubernetes object: its metadata parsed, the rest kept as compressed JSON until somebody asks.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::rc::{Rc, Weak};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::kind::{Kind, ObjectRef};
use super::packed::Packed;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;

/// An object never changes, and is cheap to clone.
#[derive(Debug, Clone)]
pub struct Object(Rc<ObjectData>);

#[derive(Debug)]
struct ObjectData {
    id: ObjectRef,
    meta: Meta,
    packed: Packed,
    value: OnceCell<Box<Value>>,
    involved: Option<Box<InvolvedObject>>,
    /// The result of the last patch. A planner applies the same one each time that it looks at the outcome of its
    /// steps.
    last_patch: RefCell<Option<Box<AppliedPatch>>>,
}

/// What an Event is about. Events are looked up by these fields, so they are not left packed.
#[derive(Debug, Deserialize)]
struct InvolvedObject {
    kind: Option<Box<str>>,
    name: Option<Box<str>>,
    uid: Option<Box<str>>,
}

#[derive(Debug)]
struct AppliedPatch {
    /// It is compared as text, since the order of its keys shows in the result.
    patch: String,
    /// It goes when the judgement that made it ends. A fleet would otherwise keep one for each job in trouble.
    result: Weak<ObjectData>,
}

/// Reads many objects of one kind. It compresses each against the first, with which they have much in common.
pub struct ObjectReader {
    kind: Kind,
    first: Option<Rc<str>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    #[serde(deserialize_with = "null_as_default")]
    name: String,
    namespace: Option<String>,
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "text_map")]
    pub labels: BTreeMap<String, String>,
    /// Their values stay packed, since one of them is often a copy of the whole object.
    #[serde(rename = "annotations", deserialize_with = "text_keys")]
    pub annotation_keys: Box<[String]>,
    #[serde(deserialize_with = "null_as_default")]
    pub finalizers: Box<[String]>,
    #[serde(deserialize_with = "null_as_default")]
    pub owner_references: Box<[Owner]>,
    #[serde(rename = "managedFields", deserialize_with = "null_as_default")]
    pub writers: Box<[Writer]>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// A `managedFields` entry.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Writer {
    pub manager: String,
    pub operation: String,
    pub subresource: Option<String>,
    pub time: Option<Timestamp>,
    #[serde(rename = "fieldsV1")]
    fields: OwnedFields,
}

impl Writer {
    pub fn has_written_spec(&self) -> bool {
        self.fields.spec.is_some()
    }
}

#[derive(Debug, Default, Deserialize)]
struct OwnedFields {
    #[serde(rename = "f:spec")]
    spec: Option<serde::de::IgnoredAny>,
}

impl ObjectReader {
    pub fn new(kind: Kind) -> Self {
        Self { kind, first: None }
    }

    pub fn read(&mut self, json: &str) -> Result<Object> {
        let dictionary = self.first.get_or_insert_with(|| json.into());
        Object::with_dictionary(self.kind.clone(), json, Some(dictionary))
    }
}

impl Object {
    /// Reads an object whose kind is known from the request that fetched it.
    pub fn of_kind(kind: Kind, json: &str) -> Result<Self> {
        Self::with_dictionary(kind, json, None)
    }

    fn with_dictionary(kind: Kind, json: &str, dictionary: Option<&Rc<str>>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            metadata: Meta,
            #[serde(borrow, rename = "involvedObject")]
            involved: Option<&'a RawValue>,
        }
        let Envelope { metadata: mut meta, involved } = serde_json::from_str(json)
            .map_err(|error| Error::input(format!("a {} has bad metadata: {}", kind.name, reason(&error))))?;
        if meta.name.is_empty() {
            return Err(Error::input(format!("a {} has no metadata.name", kind.name)));
        }
        let namespace = meta.namespace.take().unwrap_or_default();
        let name = std::mem::take(&mut meta.name);
        Ok(Self(Rc::new(ObjectData {
            id: ObjectRef { kind, namespace, name },
            meta,
            packed: Packed::new(json, dictionary),
            value: OnceCell::new(),
            involved: involved.and_then(|text| serde_json::from_str(text.get()).ok()),
            last_patch: RefCell::default(),
        })))
    }

    /// Reads an object that declares its own kind.
    pub fn from_value(value: &Value) -> Result<Self> {
        let (Some(api_version), Some(kind)) = (value["apiVersion"].as_str(), value["kind"].as_str()) else {
            return Err(Error::input("not a Kubernetes object: it has no apiVersion and kind"));
        };
        Self::of_kind(Kind::declared(api_version, kind), &value.to_string())
    }

    /// This object after a JSON merge patch.
    pub fn patched(&self, patch: &Value) -> Result<Self> {
        let patch_text = patch.to_string();
        if let Some(last) = &*self.0.last_patch.borrow()
            && last.patch == patch_text
            && let Some(result) = last.result.upgrade()
        {
            return Ok(Self(result));
        }
        let mut value: Value = self.parse()?;
        json_patch::merge(&mut value, patch);
        let result = Self::of_kind(self.id().kind.clone(), &value.to_string())?;
        self.0.last_patch.replace(Some(Box::new(AppliedPatch { patch: patch_text, result: Rc::downgrade(&result.0) })));
        Ok(result)
    }

    pub fn id(&self) -> &ObjectRef {
        &self.0.id
    }

    /// A number that is the same for an object and its clones, and differs for any other object that is alive.
    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn name(&self) -> &str {
        &self.0.id.name
    }

    pub fn namespace(&self) -> &str {
        &self.0.id.namespace
    }

    pub fn meta(&self) -> &Meta {
        &self.0.meta
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.meta().labels.get(key).map(String::as_str)
    }

    /// The whole object, parsed once and kept. Where there may be thousands, use [`Self::parse`] or [`Self::part`].
    pub fn value(&self) -> &Value {
        self.0.value.get_or_init(|| {
            let mut value: Value = serde_json::from_str(&self.json()).unwrap_or_default();
            // The items of a built-in list do not say what they are.
            if let Some(fields) = value.as_object_mut()
                && !fields.contains_key("kind")
            {
                fields.shift_insert(0, "apiVersion".into(), self.id().kind.api_version().into());
                fields.shift_insert(1, "kind".into(), self.id().kind.name.clone().into());
            }
            Box::new(value)
        })
    }

    /// What is at a path of keys such as `/spec/job`, or null.
    pub fn part(&self, pointer: &str) -> Value {
        let json = self.json();
        text_at(&json, pointer).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// The text at a path as a field selector spells it, such as `involvedObject.uid`.
    pub(super) fn field(&self, path: &str) -> Option<Cow<'_, str>> {
        match (path, &self.0.involved) {
            ("metadata.name", _) => Some(self.name().into()),
            ("involvedObject.kind", Some(involved)) => involved.kind.as_deref().map(Cow::from),
            ("involvedObject.name", Some(involved)) => involved.name.as_deref().map(Cow::from),
            ("involvedObject.uid", Some(involved)) => involved.uid.as_deref().map(Cow::from),
            _ => {
                let pointer = format!("/{}", path.replace('.', "/"));
                Some(self.part(&pointer).as_str()?.to_owned().into())
            }
        }
    }

    pub fn json(&self) -> String {
        self.0.packed.json()
    }

    /// Parses the fields that `T` has, and skips the rest.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.json()).map_err(|error| self.malformed(reason(&error)))
    }

    pub fn malformed(&self, reason: impl fmt::Display) -> Error {
        Error::input(format!("{} is malformed: {reason}", self.id()))
    }

    /// Whether it has never been on a server, which gives each object a uid and a creation time.
    pub fn is_only_a_manifest(&self) -> bool {
        let meta = self.meta();
        meta.uid.is_none() && meta.creation_timestamp.is_none() && self.part("/status").is_null()
    }

    pub fn is_terminating(&self) -> bool {
        self.meta().deletion_timestamp.is_some()
    }

    /// When a subresource such as the status was last written, if the object came with its managed fields.
    pub fn status_written(&self) -> Option<Timestamp> {
        self.meta().writers.iter().filter(|writer| writer.subresource.is_some()).filter_map(|writer| writer.time).max()
    }

    /// When a writer of the spec last wrote, if the object came with its managed fields.
    pub fn spec_written(&self) -> Option<Timestamp> {
        self.meta().writers.iter().filter(|writer| writer.has_written_spec()).filter_map(|writer| writer.time).max()
    }
}

/// The JSON text at a pointer. It skips over the other fields, which is far cheaper than building them.
fn text_at<'j>(json: &'j str, pointer: &str) -> Option<&'j str> {
    let mut text = json;
    for key in pointer.split('/').skip(1) {
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        text = fields.remove(key)?.get();
    }
    Some(text)
}

/// A JSON error without its position, which refers to text that the user never saw.
fn reason(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason).to_owned()
}

/// Reads a map of strings and drops its nulls, by which a manifest asks for a key to be removed.
fn text_map<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let entries: BTreeMap<String, Option<String>> = null_as_default(input)?;
    Ok(entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn text_keys<'de, D: Deserializer<'de>>(input: D) -> Result<Box<[String]>, D::Error> {
    Ok(text_map(input)?.into_keys().collect())
}

pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}
