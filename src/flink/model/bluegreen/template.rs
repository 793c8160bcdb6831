//! How a child differs from a template, once what the controller itself changes is left out.

use serde_json::{Value, json};

use super::facts::ParentFacts;
use crate::flink::api::Colour;
use crate::flink::api::spec::{self, Mode, Spec, SpecChange, Weight};
use crate::flink::evidence::children::Child;

impl ParentFacts<'_> {
    /// How `wanted` differs from the spec that `child` was given, leaving out what the controller itself changes.
    pub fn changes_from(&self, child: &Child, wanted: &Spec) -> Vec<SpecChange> {
        self.changes_between(child, &child.spec, wanted)
    }

    /// How the template differs from what `child` really runs, which lags if it has not accepted its own spec.
    pub fn changes_from_running(&self, child: &Child) -> Vec<SpecChange> {
        let Some(deployed) = child.deployed().filter(|deployed| !child.changes_since(&self.view, deployed).is_empty())
        else {
            return self.changes_from(child, &self.parent.template);
        };
        let mut changes = self.changes_between(child, &deployed, &self.parent.template);
        changes.retain(|change| change.weight > Weight::Ignore);
        changes
    }

    fn changes_between(&self, child: &Child, given: &Spec, wanted: &Spec) -> Vec<SpecChange> {
        let mut changes =
            spec::changes(&given.edited(|spec| as_template(spec, child.colour, wanted)), wanted, Mode::Native);
        // FLINK-38548: the unreleased build put the child's name wherever the parent's stood.
        let is_renamed = |change: &SpecChange| {
            let [old, new] = [&change.difference.old, &change.difference.new].map(Value::to_string);
            old == new.replace(&self.id().name, child.object.name())
        };
        changes.retain(|change| !(self.may_be_unreleased() && is_renamed(change)));
        changes
    }
}

/// Undoes what the controller adds to a child's spec: the savepoint to start from, and the colour in the ingress.
pub fn as_template(spec: &mut Value, colour: Colour, template: &Spec) {
    if let Some(job) = spec.get_mut("job").and_then(Value::as_object_mut) {
        match &template.value()["job"]["initialSavepointPath"] {
            Value::Null => drop(job.shift_remove("initialSavepointPath")),
            path => drop(job.insert("initialSavepointPath".to_owned(), path.clone())),
        }
    }
    // A savepoint that was asked of the child alone.
    if spec["job"]["savepointTriggerNonce"].as_i64() > template.savepoint_nonce() {
        json_patch::merge(spec, &json!({"job": {"savepointTriggerNonce": template.savepoint_nonce()}}));
    }
    if let Some(ingress) = spec.get_mut("ingress").and_then(Value::as_object_mut) {
        match ingress.get("template").and_then(Value::as_str).and_then(|text| text.strip_prefix(&format!("{colour}-")))
        {
            Some("null") => drop(ingress.shift_remove("template")),
            Some(plain) => ingress["template"] = plain.to_owned().into(),
            None => {}
        }
    }
}

/// Adds the colour to the ingress, as the controller does.
pub fn for_child(spec: &mut Value, colour: Colour) {
    if let Some(ingress) = spec.get_mut("ingress") {
        let host = ingress["template"].as_str().unwrap_or("null");
        ingress["template"] = format!("{colour}-{host}").into();
    }
}
