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
        if let Some(deployed) = child.deployed()
            && !child.changes_since(&self.view, &deployed).is_empty()
        {
            let mut changes = self.changes_between(child, &deployed, &self.parent.template);
            changes.retain(|change| change.weight > Weight::Ignore);
            return changes;
        }
        self.changes_from(child, &self.parent.template)
    }

    fn changes_between(&self, child: &Child, given: &Spec, wanted: &Spec) -> Vec<SpecChange> {
        let comparable = given.edited(|spec| as_template(spec, child.colour, wanted));
        let mut changes = spec::changes(&comparable, wanted, Mode::Native);
        if self.may_be_unreleased() {
            changes.retain(|change| !self.is_only_the_childs_name(child, change));
        }
        changes
    }

    /// The unreleased build put the child's name wherever the template had the parent's (FLINK-38548).
    fn is_only_the_childs_name(&self, child: &Child, change: &SpecChange) -> bool {
        let in_child = change.difference.old.to_string();
        let in_template = change.difference.new.to_string();
        in_child == in_template.replace(&self.id().name, child.object.name())
    }
}

/// Undoes what the controller adds to a child's spec: the savepoint to start from, and the colour in the ingress.
pub fn as_template(spec: &mut Value, colour: Colour, template: &Spec) {
    if let Some(job) = spec.get_mut("job").and_then(Value::as_object_mut) {
        let path = &template.value()["job"]["initialSavepointPath"];
        if path.is_null() {
            job.shift_remove("initialSavepointPath");
        } else {
            job.insert("initialSavepointPath".to_owned(), path.clone());
        }
    }
    // A higher nonce on the child comes from a savepoint that was requested of the child directly.
    if spec["job"]["savepointTriggerNonce"].as_i64() > template.savepoint_nonce() {
        json_patch::merge(spec, &json!({"job": {"savepointTriggerNonce": template.savepoint_nonce()}}));
    }
    if let Some(ingress) = spec.get_mut("ingress").and_then(Value::as_object_mut) {
        let host = ingress.get("template").and_then(Value::as_str);
        match host.and_then(|host| host.strip_prefix(&format!("{colour}-"))) {
            // The controller turns a missing template into the text "null".
            Some("null") => {
                ingress.shift_remove("template");
            }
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
