//! Finds and masks secrets: values under secret-looking keys, secrets that show by their shape, and copies of either.
//!
//! [`Masker`] masks text just before it is printed, and only the printer holds one. [`Secrets`] masks a value whose
//! path is known, which finds more than its text alone would. [`Redactor`] masks a snapshot so that it can still be
//! diagnosed.

mod assignment;
mod key;
mod known;
mod redact;
mod text;
mod value;

use std::borrow::Cow;
use std::cell::RefCell;

use known::KnownSecrets;
pub use redact::{Redactor, is_redacted};
use serde_json::Value;

use crate::compare::{Difference, FieldPath};
use crate::snapshot::Object;

pub const MASK: &str = "***";

/// Planning makes edited copies of objects, and each stays in memory until it has been searched.
const MAX_UNSEARCHED: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Masked,
    Shown,
}

/// Masks text. It also knows the secrets of the objects that it is shown, and finds those without their keys.
pub struct Masker {
    secrets: Secrets,
    known: RefCell<KnownSecrets>,
    /// These are searched for secrets only once there is text to mask.
    unsearched: RefCell<Vec<Object>>,
}

impl Masker {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, known: RefCell::default(), unsearched: RefCell::default() }
    }

    pub fn learn(&self, objects: impl IntoIterator<Item = Object>) {
        if self.secrets == Secrets::Masked {
            self.unsearched.borrow_mut().extend(objects);
        }
        if self.unsearched.borrow().len() > MAX_UNSEARCHED {
            self.search();
        }
    }

    /// Keeps the name of `image` readable, even if it looks like a secret.
    pub fn spare_image(&self, image: &str) {
        self.known.borrow_mut().learn_image(image);
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.secrets == Secrets::Shown {
            return text.into();
        }
        self.search();
        text::replace(text, self.known.borrow_mut().find(text), &|_| MASK.to_owned())
    }

    /// Learns the secrets and names in the objects that were given to [`Self::learn`], and drops those objects.
    pub fn search(&self) {
        let mut known = self.known.borrow_mut();
        let mut objects = self.unsearched.take();
        objects.sort_by_key(Object::address);
        objects.dedup_by_key(|object| object.address());
        for object in objects {
            let json = object.json();
            if text::may_hold_a_secret(&json) {
                known.learn(&without_managed_fields(&json));
            }
            known.learn_names([object.name(), object.namespace()]);
        }
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets
    }
}

impl Secrets {
    /// The value at `path`, with every secret in it masked.
    pub fn value(self, path: &FieldPath, value: &Value) -> Value {
        match self {
            Self::Masked => value::replace(&value::key_at(path), value, &|_| MASK.to_owned()),
            Self::Shown => value.clone(),
        }
    }

    /// A file's text, masked whole before it is cut into lines, since a secret may span several.
    pub fn file(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Masked => text::replace(text, text::find(text), &|_| MASK.to_owned()),
            Self::Shown => text.into(),
        }
    }

    /// Whether everything at `path` is masked.
    pub fn hides(self, path: &FieldPath) -> bool {
        self == Self::Masked && key::is_secret_key(&value::key_at(path))
    }

    /// Masks both sides of a difference. If that makes them equal, they are labelled so that the change still shows.
    pub fn difference(self, difference: &Difference) -> Difference {
        let Difference { path, old, new } = difference;
        let mut masked_old = self.value(path, old);
        let mut masked_new = self.value(path, new);
        if let (Value::String(before), Value::String(after)) = (&mut masked_old, &mut masked_new)
            && before == after
            && old != new
        {
            before.push_str(" (before)");
            after.push_str(" (after)");
        }
        Difference { path: path.clone(), old: masked_old, new: masked_new }
    }
}

/// `managedFields` are a large part of an object and hold no values, so searching them would only waste time.
fn without_managed_fields(json: &str) -> Value {
    let mut object: Value = serde_json::from_str(json).unwrap_or_default();
    if let Some(managed_fields) = object.pointer_mut("/metadata/managedFields") {
        managed_fields.take();
    }
    object
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn masks_secrets_wherever_a_spec_keeps_them() {
        let spec = |secret: &str| {
            json!({
                "flinkConfiguration": {"s3.secret-key": secret, "ssl": {"password": secret}, "access": {"key": secret}, "slots": 2},
                "args": ["--db-password", secret, format!("--token={secret}"), format!("jdbc:pg://app:{secret}@db/x"), "--topic", "t"],
                "env": [{"name": "API_KEY", "value": secret}, {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "n"}}}],
                "imagePullSecrets": [{"name": "registry"}],
            })
        };
        assert_eq!(Secrets::Masked.value(&FieldPath::root(), &spec("hunter2")), spec(MASK));
        assert_eq!(Secrets::Shown.value(&FieldPath::root(), &spec("hunter2")), spec("hunter2"));
    }

    #[test]
    fn a_value_is_masked_by_its_looks_under_any_name() {
        let under_a_plain_name = |text: &str| Secrets::Masked.value(&FieldPath::root().key("SETTING"), &text.into());
        let made_up = [
            ["AKIA", "Q7ZR2MXV4TLW8NCE"].concat(),
            ["ghp_", "k3Vb9Qz7Lm2Xw8Rt5Yn1Cd6Hs4Jf0Pa9GeUo"].concat(),
            ["eyJhbGciOiJub25lIn0", "eyJzdWIiOiJ0ZXN0In0", "c2lnbmF0dXJl"].join("."),
            "q7Zr2MxV4tLw8NcE/k3Vb9Qz+Lm2Xw8Rt5Yn1Cd6".to_owned(),
        ];
        for secret in made_up {
            assert_eq!(under_a_plain_name(&secret), MASK, "{secret}");
        }
        for plain in
            ["5d2b8c0e41f7a9d3c6e1b4a7f0938d215d2b8c0e", "/opt/flink/usrlib/OrdersEnrichment/Main1", "ASIA-PACIFIC"]
        {
            assert_eq!(under_a_plain_name(plain), plain);
        }
    }

    #[test]
    fn a_changed_secret_still_shows_as_changed() {
        let change = Difference { path: FieldPath::root().key("password"), old: "a".into(), new: "b".into() };
        let masked = Secrets::Masked.difference(&change);
        assert_eq!([masked.old, masked.new], ["*** (before)", "*** (after)"]);
    }

    fn masker(password: &str) -> Masker {
        let job = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "reset-password", "namespace": "payments"},
            "spec": {"image": "token:blue", "args": ["--password", password]}});
        let masker = Masker::new(Secrets::Masked);
        masker.learn(Object::from_value(&job));
        masker
    }

    #[test]
    fn a_secret_of_a_spec_is_found_without_its_key() {
        assert_eq!(
            masker("s3 cr\"t").mask(r#"bad login s3 cr"t, {"tried":"s3 cr\"t"}"#),
            r#"bad login ***, {"tried":"***"}"#
        );
    }

    #[test]
    fn names_images_and_ids_outlast_a_secret_that_is_in_them() {
        for password in ["payments", "password", "savepoint"] {
            let text = "payments/reset-password runs token:blue (savepoint-pending)";
            assert_eq!(masker(password).mask(text), text);
        }
    }
}
