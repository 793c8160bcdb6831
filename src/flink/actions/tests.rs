use std::path::Path;

use serde_json::json;

use crate::analysis::controller::Actor;
use crate::analysis::order::{Intent, Verb};
use crate::files::Contents;
use crate::flink::{Flink, Given};
use crate::snapshot::{Object, View};

#[test]
fn an_edit_of_a_parent_that_has_long_been_at_rest_is_not_taken_for_overdue() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/bluegreen/healthy-active-blue/cluster.yaml");
    let mut contents = Contents::read(&[path], "default").unwrap();
    let parent = contents.objects[0].id().clone();
    let name = "flink-kubernetes-operator";
    let operator = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": parent.namespace, "labels": {"app.kubernetes.io/name": name}},
        "spec": {"replicas": 1, "template": {"spec": {"containers": [{"name": name, "image": format!("{name}:1.15.0")}]}}},
        "status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
    });
    contents.objects.push(Object::from_value(&operator).unwrap());
    let snapshot = contents.into_snapshot(Some("2027-01-01T00:00:00Z".parse().unwrap()));

    let (flink, view) = (Flink { given: Given::default() }, View::new(&snapshot));
    let intent = Intent { verb: Verb::Suspend, state: None, release: None, allows_savepoint: true };
    let order = flink.order(&view, &parent, &intent).unwrap();
    assert_eq!(flink.carry_out(&view, &parent, &order).unwrap().steps[0].then, "The operator suspends blue.");
}
