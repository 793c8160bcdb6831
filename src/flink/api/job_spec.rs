//! Finds the job's spec in a FlinkBlueGreenDeployment, a FlinkDeployment or a FlinkSessionJob.

use serde_json::{Value, json};

use super::kinds::PARENT;
use super::spec::Spec;
use crate::base::error::Result;
use crate::compare::FieldPath;
use crate::snapshot::{Kind, Object};

pub fn of<'v>(kind: &Kind, object: &'v Value) -> &'v Value {
    if *kind == PARENT { &object["spec"]["template"]["spec"] } else { &object["spec"] }
}

pub fn read(object: &Object) -> Result<Spec> {
    Spec::read(of(&object.id().kind, object.value()).clone())
}

pub fn path(kind: &Kind) -> FieldPath {
    let spec = FieldPath::root().key("spec");
    if *kind == PARENT { spec.key("template").key("spec") } else { spec }
}

/// An edit of the job's spec, as a merge patch to the whole object.
pub fn patch(kind: &Kind, edit: &Value) -> Value {
    if *kind == PARENT { json!({"spec": {"template": {"spec": edit}}}) } else { json!({"spec": edit}) }
}
