//! Tests of the comparison as a whole, from manifests and live objects to weighed differences.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::{Compression, GzBuilder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::drift::{on_applying, since};
use super::*;

fn object(api_version: &str, kind: &str, fields: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}});
    let Value::Object(fields) = fields else { panic!("not an object") };
    object.as_object_mut().unwrap().extend(fields);
    object
}

fn pod(spec: Value) -> Value {
    object("v1", "Pod", Value::from_iter([("spec", spec)]))
}

fn container(mut fields: Value) -> Value {
    fields["name"] = "app".into();
    pod(json!({"containers": [fields]}))
}

fn custom(spec: Value) -> Value {
    object("example.com/v1", "Widget", Value::from_iter([("spec", spec)]))
}

fn record(object: &Value) -> Record {
    Record { source: record::Source::Annotation(record::KUBECTL.to_owned()), object: object.clone() }
}

fn real(found: &[ClassifiedDifference]) -> Vec<String> {
    found.iter().filter(|weighed| weighed.matters()).map(|weighed| weighed.difference.path.to_string()).collect()
}

#[track_caller]
fn assert_cosmetic(manifest: &Value, live: &Value, why: Cosmetic) {
    let meanings: Vec<_> = since(&record(manifest), live).iter().map(|weighed| weighed.meaning).collect();
    assert_eq!(meanings, [Meaning::Cosmetic(why)], "{manifest} against {live}");
}

#[track_caller]
fn assert_real(manifest: &Value, live: &Value, path: &str) {
    assert_eq!(real(&since(&record(manifest), live)), [path]);
}

#[test]
fn each_cosmetic_difference_says_why() {
    let limits = |cpu: Value| container(json!({"resources": {"limits": {"cpu": cpu}}}));
    let plain = container(json!({}));
    assert_cosmetic(&limits(json!("1000m")), &limits(json!("1")), Cosmetic::Amount);
    assert_cosmetic(&limits(json!(0.0001)), &limits(json!("1m")), Cosmetic::Amount);
    assert_cosmetic(&container(json!({"args": []})), &plain, Cosmetic::Empty);
    assert_cosmetic(&container(json!({"tty": false})), &plain, Cosmetic::Zero);
    assert_cosmetic(&plain, &container(json!({"terminationMessagePolicy": "File"})), Cosmetic::Default);
    assert_cosmetic(&plain, &container(json!({"workingDir": "/srv"})), Cosmetic::Undeclared);
    assert_cosmetic(&custom(json!({"port": 80})), &custom(json!({"port": "80"})), Cosmetic::Number);
    let service = |ip| object("v1", "Service", json!({"spec": {"clusterIP": ip}}));
    assert_cosmetic(&service(""), &service("10.0.0.7"), Cosmetic::Assigned);
    let secret = |fields| object("v1", "Secret", fields);
    assert_cosmetic(
        &secret(json!({"stringData": {"a": "x"}})),
        &secret(json!({"data": {"a": "eA=="}})),
        Cosmetic::StringData,
    );
}

#[test]
fn a_zero_or_an_empty_value_counts_where_the_server_keeps_it() {
    let bare = pod(json!({}));
    assert_real(&pod(json!({"automountServiceAccountToken": false})), &bare, "spec.automountServiceAccountToken");
    assert_real(&pod(json!({"securityContext": {"runAsUser": 0}})), &bare, "spec.securityContext");
    assert_real(&pod(json!({"nodeSelector": {"hostNetwork": ""}})), &bare, "spec.nodeSelector");
    assert_real(&custom(json!({"paused": false})), &custom(json!({})), "spec.paused");
    let claim = |spec| object("v1", "PersistentVolumeClaim", json!({"spec": spec}));
    assert_real(&claim(json!({"storageClassName": ""})), &claim(json!({})), "spec.storageClassName");
    let policy =
        |peer| object("networking.k8s.io/v1", "NetworkPolicy", json!({"spec": {"ingress": [{"from": [peer]}]}}));
    assert_real(
        &policy(json!({"podSelector": {}, "namespaceSelector": {}})),
        &policy(json!({"podSelector": {}})),
        "spec.ingress[0].from[0].namespaceSelector",
    );
}

#[test]
fn the_order_of_variables_counts_only_across_a_reference() {
    let env = |names: [&str; 3]| {
        let value = |name| if name == "URL" { "http://$(HOST)" } else { "x" };
        container(json!({"env": names.map(|name| json!({"name": name, "value": value(name)}))}))
    };
    assert_cosmetic(&env(["HOST", "URL", "MODE"]), &env(["MODE", "HOST", "URL"]), Cosmetic::Order);
    assert_real(&env(["HOST", "URL", "MODE"]), &env(["URL", "HOST", "MODE"]), "spec.containers[name=app].env");
}

#[test]
fn ports_that_share_a_number_are_told_apart_by_protocol() {
    let dns = |udp_name| {
        container(json!({"ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP", "name": udp_name}]}))
    };
    assert_real(&dns("a"), &dns("b"), "spec.containers[name=app].ports[containerPort=53,protocol=UDP].name");
}

#[test]
fn a_dropped_field_counts_unless_it_held_the_default() {
    for (image, default) in [
        ("web", "Always"),
        ("web:latest", "Always"),
        ("host:5000/web", "Always"),
        ("host:5000/web:1", "IfNotPresent"),
        ("web@sha256:0a", "IfNotPresent"),
    ] {
        for policy in ["Always", "IfNotPresent"] {
            let live = container(json!({"image": image, "imagePullPolicy": policy}));
            let found = on_applying(&container(json!({"image": image})), &live, Some(&record(&live)), None);
            assert_eq!(real(&found).is_empty(), policy == default, "{image} with {policy}");
        }
    }
}

#[test]
fn dropped_replicas_are_reset_to_one() {
    let deployment = |spec| object("apps/v1", "Deployment", json!({"spec": spec}));
    let live = deployment(json!({"replicas": 7}));
    let found = on_applying(&deployment(json!({})), &live, Some(&record(&live)), None);
    assert_eq!((found[0].meaning, &found[0].difference.new), (Meaning::Reset, &json!(1)));
}

#[test]
fn what_the_server_added_to_a_custom_list_counts_only_once_someone_else_has_written_it() {
    let manifest = custom(json!({"routes": [{"to": "web"}]}));
    let live = |list_owner: &str| {
        let mut live = custom(json!({"routes": [{"to": "web", "weight": 1}]}));
        let annotation = json!({"f:annotations": {format!("f:{}", record::KUBECTL): {}}});
        live["metadata"]["managedFields"] = json!([
            {"manager": "kubectl", "fieldsV1": {"f:metadata": annotation}},
            {"manager": list_owner, "fieldsV1": {"f:spec": {"f:routes": {}}}},
        ]);
        live
    };
    assert_cosmetic(&manifest, &live("kubectl"), Cosmetic::Undeclared);
    assert_real(&manifest, &live("editor"), "spec.routes[0].weight");
}

#[test]
fn gzip_is_compared_and_shown_by_its_text() {
    let zipped = |text: &str, time| {
        let mut zip = GzBuilder::new().mtime(time).write(Vec::new(), Compression::fast());
        zip.write_all(text.as_bytes()).unwrap();
        object("v1", "ConfigMap", json!({"binaryData": {"a.gz": BASE64_STANDARD.encode(zip.finish().unwrap())}}))
    };
    assert_cosmetic(&zipped("a: 1\n", 1), &zipped("a: 1\n", 2), Cosmetic::Encoding);
    let shown = text::decoded("ConfigMap", &since(&record(&zipped("a: 1\n", 1)), &zipped("a: 2\n", 1))[0].difference);
    assert_eq!([shown.old, shown.new], ["a: 1\n", "a: 2\n"]);
}

fn annotated(mut live: Value, annotation: &str, record: &Value) -> (Record, Value) {
    live["metadata"]["annotations"] = json!({annotation: record.to_string()});
    let found = Record::find(&live, None).unwrap().or_else(|| Record::find(&live, Some(annotation)).unwrap());
    (found.unwrap(), live)
}

#[test]
fn kopfs_record_is_a_snapshot_so_an_addition_counts() {
    let annotation = "kopf.zalando.org/last-handled-configuration";
    let (record, live) = annotated(custom(json!({"size": 1, "extra": 2})), annotation, &json!({"spec": {"size": 1}}));
    assert_eq!(real(&since(&record, &live)), ["spec.extra"]);
    // It does not say what was applied, so nothing has been dropped from it.
    assert_eq!(real(&on_applying(&custom(json!({"extra": 2})), &live, Some(&record), None)), [""; 0]);
}

#[test]
fn kapps_own_labels_are_not_dropped_fields() {
    let mut applied = custom(json!({"size": 1, "old": 2}));
    applied["metadata"]["labels"] = json!({"kapp.k14s.io/app": "17"});
    let (record, live) = annotated(applied.clone(), "kapp.k14s.io/original", &applied);
    assert_eq!(real(&on_applying(&custom(json!({"size": 1})), &live, Some(&record), None)), ["spec.old"]);
}

#[test]
fn a_named_record_may_be_a_bare_spec() {
    let (record, live) = annotated(custom(json!({"size": 2})), "example.com/applied", &json!({"size": 1}));
    assert_eq!(real(&since(&record, &live)), ["spec.size"]);
}

#[test]
fn a_field_belongs_to_its_latest_owner_and_a_removed_one_to_nobody() {
    let mut live = container(json!({"image": "web", "args": ["a"], "resources": {}}));
    let owning = |name, time, fields| json!({"manager": name, "time": time, "fieldsV1": {"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": fields}}}});
    live["metadata"]["managedFields"] = json!([
        owning("late", "2026-01-02T00:00:00Z", json!({"f:image": {}})),
        owning("early", "2026-01-01T00:00:00Z", json!({"f:image": {}, "f:args": {}, "f:resources": {}})),
    ]);
    let app = FieldPath::root().key("spec").key("containers").index(0);
    let owners = |path| managers::owners(&live, &path).into_iter().map(|owner| owner.name).collect::<Vec<_>>();
    assert_eq!(owners(app.key("image")), ["late", "early"]);
    assert_eq!(owners(app.key("args").index(0)), ["early"]);
    assert_eq!(owners(app.key("resources").key("limits")), [""; 0]);
}

/// JSON whose keys and values are the ones that the rules react to, in places where no valid object has them.
fn any_json() -> impl Strategy<Value = Value> {
    let keys = "spec|metadata|data|stringData|containers|env|ports|port|name|value|resources|limits|tolerations|volumes|replicas";
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        "|a|b|1|1000m|eA==".prop_map(Value::from),
    ];
    scalar.prop_recursive(5, 40, 4, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((keys, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn any_objects() -> impl Strategy<Value = (Value, Value)> {
    let kinds =
        prop::sample::select(&[("v1", "Pod"), ("v1", "Secret"), ("v1", "Service"), ("example.com/v1", "Widget")][..]);
    (kinds, any_json(), any_json(), "spec|data|stringData|metadata").prop_map(
        |((version, kind), one, other, section)| {
            [one, other].map(|content| object(version, kind, Value::from_iter([(&section, content)]))).into()
        },
    )
}

/// What [`differences`] takes for absent.
fn without_nothing(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key, without_nothing(field)));
            fields.filter(|(_, field)| !field.is_null() && *field != json!({})).collect()
        }
        Value::Array(items) => items.iter().map(without_nothing).collect(),
        scalar => scalar.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_object_never_differs_from_itself((object, _) in any_objects()) {
        let live = without_nothing(&object);
        prop_assume!(live.get("stringData").is_none());
        prop_assert_eq!(real(&since(&record(&live), &live)), [""; 0]);
    }

    #[test]
    fn whether_two_values_differ_does_not_depend_on_the_direction((one, other) in any_objects()) {
        prop_assume!(one["kind"] != "Service", "what the cluster assigns may be left out, but not made up");
        let differs = |old, new| engine::compare(schema::Schema::of(&one), old, new).iter().any(ClassifiedDifference::matters);
        prop_assert_eq!(differs(&one, &other), differs(&other, &one));
    }

    #[test]
    fn a_literal_comparison_misses_nothing((one, other) in any_objects()) {
        prop_assert!(!differences(&one, &other).is_empty() || without_nothing(&one) == without_nothing(&other));
    }

    #[test]
    fn diff_is_a_preview_of_the_record_backwards((manifest, live) in any_objects()) {
        let record = record(&manifest);
        prop_assert_eq!(real(&since(&record, &live)), real(&on_applying(&manifest, &live, Some(&record), None)));
    }
}
