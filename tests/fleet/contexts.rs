//! Two API servers, and a third that cannot be reached.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::relay::Relay;
use crate::scene::Scene;
use crate::server::{Namespace, exported};
use crate::setting::{Monitor, running};
use crate::support::{Output, program, read_objects};

/// `eu` has a sound `orders`, and `us` one that has failed.
struct World {
    namespace: Namespace,
    kubeconfig: PathBuf,
}

impl World {
    fn new() -> Self {
        let namespace = running();
        let relay = Relay::start(&namespace);
        relay.cut();
        let mut config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "eu"});
        let sites = [
            ("eu", namespace.kubeconfig.clone()),
            ("us", exported("TEST_OTHER_KUBECONFIG")),
            ("a\"way", relay.kubeconfig),
        ];
        let sites = sites.map(|(name, path)| (name, read_objects(path).remove(0)));
        for (list, key) in [("clusters", "cluster"), ("users", "user")] {
            config[list] = sites.iter().map(|(name, site)| json!({"name": name, key: site[list][0][key]})).collect();
        }
        let context = |(name, _): &(&str, Value)| json!({"name": name, "context": {"cluster": name, "user": name, "namespace": namespace.name}});
        config["contexts"] = sites.iter().map(context).collect();
        let kubeconfig = namespace.kubeconfig.with_extension("all");
        fs::write(&kubeconfig, config.to_string()).unwrap();

        let other = |args: &[&str], input: &Value| {
            let kubectl = namespace.kubectl(["--context=us", "--kubeconfig"]).arg(&kubeconfig);
            kubectl.args(args).stdin(input.to_string()).output().success().clone()
        };
        let mut failed = Scene::running().job("FAILED").objects.remove(0);
        failed["metadata"] = json!({"name": "orders"});
        other(&["create", "namespace", &namespace.name], &Value::Null);
        other(&["create", "-f-"], &failed);
        let status = json!({"status": failed["status"]}).to_string();
        other(&["patch", "flinkdep/orders", "--subresource=status", "--type=merge", "-p", &status], &Value::Null);
        Self { namespace, kubeconfig }
    }

    fn run(&self, args: &[&str]) -> Output {
        self.namespace.plugin_as(&self.kubeconfig, args).output()
    }
}

#[test]
fn every_subject_and_command_has_its_context_and_an_unreachable_one_hides_nothing() {
    let world = World::new();
    for command in ["diagnose", "status"] {
        let output = world.run(&[command, "--all-contexts", "-ojson"]);
        let report = output.expect_status(1).json();
        let subjects = report["subjects"].as_array().unwrap();
        let seen: Vec<_> = subjects.iter().map(|it| json!([it["context"], it["verdict"]])).collect();
        assert_eq!(json!(seen), json!([["eu", "healthy"], ["us", "stuck"]]));
        let commands: Vec<_> =
            subjects[1]["todo"].as_array().unwrap().iter().filter_map(|it| it["command"].as_str()).collect();
        assert!(!commands.is_empty() && commands.iter().all(|line| line.contains("--context us")), "{commands:?}");
        assert!(
            report["notChecked"][0]["what"] == "context a\"way" && output.stderr.contains("context a\"way: "),
            "{output}"
        );

        let text = world.run(&[command, "--contexts=us,eu"]).stdout;
        assert!(text.starts_with("== us ==") && text.contains("\n== eu =="), "{text}");
        let rows = world.run(&[command, "--contexts=us,eu", "--no-headers"]).stdout;
        assert_eq!(rows.lines().map(|row| &row[..3]).collect::<Vec<_>>(), ["us ", "eu "]);
        world.run(&[command, "--contexts=eu,a\"way"]).expect_status(2);
        world.run(&[command, "--contexts=eu"]).success();
    }
}

#[test]
fn the_metrics_name_each_context_and_the_one_that_is_lost() {
    let world = World::new();
    let once = world.run(&["status", "--all-contexts", "-o", "prometheus"]).stdout;
    assert!(once.contains(r#"bluegreen_cluster_up{context="a\"way"} 0"#), "{once}");
    program("promtool").args(["check", "metrics"]).stdin(once.clone()).output().success();
    let monitor = Monitor::start(world.namespace.plugin_as(&world.kubeconfig, ["monitor", "--all-contexts"]));
    for series in once.lines().filter(|line| !line.starts_with('#')) {
        monitor.until(&[series]);
    }
}

#[test]
fn what_cannot_mean_several_clusters_is_refused() {
    let world = World::new();
    for (args, words) in [
        (&["status", "--contexts=eu,typo"][..], "\"typo\" does not exist"),
        (&["status", "--all-contexts", "--context=eu"], "cannot be combined"),
        (&["diagnose", "--all-contexts", "--token=for-one-of-them"], "cannot be combined"),
        (&["diagnose", "--all-contexts", "-f-"], "files have no contexts"),
        (&["restart", "orders", "--contexts=eu,us", "--yes"], "--contexts"),
    ] {
        let output = world.run(args);
        assert!(output.expect_status(2).stderr.contains(words), "{output}");
    }
}
