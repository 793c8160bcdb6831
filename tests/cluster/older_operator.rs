//! Operators before 1.14 have no Blue/Green CRD, and those before 1.10 none for snapshots.

use std::env;

use serde_json::json;

use crate::proxy::Proxy;
use crate::scene::Scene;
use crate::scripted::Reply;
use crate::server::{Namespace, exported};
use crate::setting::{expect_healthy, expect_said};
use crate::support::{Run, bluegreen};

fn with_two_crds(namespace: &Namespace) -> Proxy {
    Proxy::start(namespace, |request, server| {
        let resource = |kind: &str| {
            let name = format!("{}s", kind.to_lowercase());
            json!({"name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": ["get", "list", "watch"]})
        };
        if request.path() == "/apis/flink.apache.org/v1beta1" {
            let resources = ["FlinkDeployment", "FlinkSessionJob"].map(resource);
            return Reply::json(
                &json!({"kind": "APIResourceList", "groupVersion": "flink.apache.org/v1beta1", "resources": resources}),
            );
        }
        let mut request = request.redirected("flinkbluegreen", "absent").redirected("flinkstatesnap", "absent");
        if request.path() == "/apis" {
            // Without it the server lists only the groups, and is then asked for the kinds of each.
            request.headers.retain(|(name, _)| name != "accept");
        }
        request.forward(server)
    })
}

#[test]
fn an_empty_namespace_is_no_error() {
    let namespace = Namespace::new("older");
    let older = with_two_crds(&namespace);
    for command in ["diagnose", "snapshot"] {
        expect_said(&namespace.plugin_as(&older.kubeconfig, [command]).output(), 0, &["No resources found"]);
    }
}

#[test]
fn the_dump_that_the_manual_gives_can_be_diagnosed() {
    let namespace = Namespace::new("older");
    namespace.load_objects(Scene::running().patch(&json!({"metadata": {"namespace": null}})).objects);
    let older = with_two_crds(&namespace);
    let manual = include_str!("../../docs/operator.md");
    let script = manual.split("```").find(|block| block.contains("> dump.yaml")).unwrap().trim_start_matches("sh");
    let folder = exported("TEST_KUBECTL").parent().unwrap().to_owned();
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let shell = |script: &str| {
        let run = Run::new("/bin/sh").env("PATH", &path).env("HOME", exported("TEST_DIR"));
        run.env("KUBECONFIG", &older.kubeconfig).args(["-ec", script]).output()
    };
    shell("kubectl get flinkbgdep,flinkdep").expect_status(1);
    let dump = shell(&script.replace("> dump.yaml", ""));
    expect_healthy(&bluegreen(["diagnose", "-f-"]).stdin(dump.success().stdout.clone()).output());
}
