//! Tests of the whole Flink domain, on recordings and fixtures, without the command line.

mod fails_closed;
mod scene;
mod state;

use std::path::Path;

use serde_json::json;

use crate::analysis::controller::Actor;
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::progress::Stage;
use crate::files::Contents;
use crate::flink::Flink;
use crate::flink::api::OperatorAssumptions;
use crate::snapshot::{Object, ObjectRef, Snapshot, View};

/// A parent that has long been at rest, beside an operator with `replicas` pods.
fn at_rest(replicas: u8, more: &[Object]) -> (ObjectRef, Snapshot) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/bluegreen/healthy-active-blue/cluster.yaml");
    let mut contents = Contents::read(&[path], "default").unwrap();
    let parent = contents.objects[0].id().clone();
    let name = "flink-kubernetes-operator";
    let operator = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": parent.namespace, "labels": {"app.kubernetes.io/name": name}},
        "spec": {"replicas": replicas, "template": {"spec": {"containers": [{"name": name, "image": format!("{name}:1.15.0")}]}}},
        "status": {"replicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas},
    });
    contents.objects.push(Object::from_value(&operator).unwrap());
    contents.objects.extend_from_slice(more);
    (parent, contents.into_snapshot(Some("2027-01-01T00:00:00Z".parse().unwrap())))
}

#[test]
fn an_edit_of_a_parent_that_has_long_been_at_rest_is_not_taken_for_overdue() {
    let (parent, snapshot) = at_rest(1, &[]);
    let flink = Flink { given: OperatorAssumptions::default() };
    let view = View::new(&snapshot);
    let order = flink.order(&view, &parent, &Intent::to(Verb::Suspend)).unwrap();
    assert_eq!(flink.carry_out(&view, &parent, &order).unwrap().steps[0].then, "The operator suspends blue.");
}

#[test]
fn an_operator_that_goes_down_during_an_action_is_named() {
    // Files show that an object is absent only if they hold others of its kind.
    let other = json!({
        "apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkStateSnapshot",
        "metadata": {"name": "other", "namespace": "payments"},
    });
    let (parent, snapshot) = at_rest(1, &[Object::from_value(&other).unwrap()]);
    let flink = Flink { given: OperatorAssumptions::default() };
    let view = View::new(&snapshot);
    let order = flink.order(&view, &parent, &Intent::to(Verb::Savepoint)).unwrap();
    let request = [flink.carry_out(&view, &parent, &order).unwrap().steps.remove(0).object];
    let goals = [1, 0].map(|replicas| flink.goal(&View::new(&at_rest(replicas, &request).1), &parent, &order));
    let seen = goals.map(|goal| (goal.stage, goal.step.contains("The operator is down")));
    assert_eq!(seen, [(Stage::UnderWay, false), (Stage::UnderWay, true)]);
}
