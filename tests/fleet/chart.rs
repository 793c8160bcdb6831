//! The monitor's chart, through real Helm. The jobs tier starts its pod.

use serde_json::Value;

use crate::server::{Namespace, exported};
use crate::support::{Run, parse_objects, program, read_objects};

const CHART: &str = "docs/monitor/chart";
const HELMS: [&str; 2] = ["TEST_HELM_3", "TEST_HELM_4"];

#[test]
fn the_plain_manifest_is_what_the_chart_makes() {
    let rendered = program("docs/monitor/render").env("HELM", exported("TEST_HELM_4")).output();
    assert_eq!(
        read_objects("docs/monitor/monitor.yaml"),
        parse_objects(&rendered.success().stdout),
        "run: docs/monitor/render >docs/monitor/monitor.yaml"
    );
}

#[test]
fn the_chart_has_the_crates_version() {
    let chart = read_objects("docs/monitor/chart/Chart.yaml").remove(0);
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn it_installs_with_its_defaults_where_there_is_no_prometheus_operator() {
    for helm in HELMS {
        let home = Namespace::new("chart");
        let notes = install(helm, &home, &[]);
        assert!(notes.contains("No alert can fire yet") && notes.contains("is a placeholder"), "{notes}");
        home.get(&format!("deployment/{}", home.name));
        assert!(may(&home, &["watch", "flinkdeployments", "--all-namespaces"]));
        assert!(!may(&home, &["patch", "flinkdeployments"]));
    }
}

#[test]
fn a_list_of_namespaces_gets_a_monitor_and_rights_for_each_and_no_more() {
    let home = Namespace::new("chart");
    let followed = [Namespace::new("chart"), Namespace::new("chart")];
    let list = format!("--set=namespaces={{{},{}}}", followed[0].name, followed[1].name);
    install("TEST_HELM_3", &home, &[&list]);
    for namespace in &followed {
        let flag = format!("--namespace={}", namespace.name);
        let deployment = home.get(&format!("deployment/{}-{}", home.name, namespace.name));
        assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["args"][1], flag);
        assert!(may(&home, &["watch", "flinkdeployments", &flag]));
    }
    assert!(!may(&home, &["watch", "flinkdeployments"]));
}

#[test]
fn a_prometheus_operator_gets_the_shipped_alerts_and_a_scrape_of_the_service() {
    let objects = with_operator(&[]);
    assert_eq!(of_kind(&objects, "PrometheusRule")["spec"], read_objects("docs/monitor/alerts.yaml")[0]);

    let scrape = &of_kind(&objects, "ServiceMonitor")["spec"];
    let service = of_kind(&objects, "Service");
    for (key, value) in scrape["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(service["metadata"]["labels"][key], *value);
    }
    assert_eq!(scrape["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    assert_eq!(scrape["endpoints"][0]["honorLabels"], true);
}

#[test]
fn a_shallow_monitor_has_neither_the_right_to_ask_flink_nor_the_alert_that_it_did_not() {
    let normal = Value::from(with_operator(&[])).to_string();
    let shallow = Value::from(with_operator(&["--set=depth=shallow"])).to_string();
    for word in ["services/proxy", "FlinkJobUnverified"] {
        assert!(normal.contains(word) && !shallow.contains(word), "{word}");
    }
    assert!(shallow.contains("\"--shallow\"") && shallow.contains("FlinkJobDown"), "{shallow}");
}

#[test]
fn a_mistyped_value_is_refused_and_does_not_give_rights_to_the_whole_cluster() {
    let output = Run::new(exported("TEST_HELM_4")).args(["template", CHART, "--set=namespace=payments"]).output();
    assert!(output.expect_status(1).stderr.contains("namespace"), "{output}");
}

/// The release is named after its namespace, so that no two tests share a `ClusterRole`. Gives what Helm prints.
fn install(helm: &str, home: &Namespace, flags: &[&str]) -> String {
    let run = Run::new(exported(helm)).args(["install", &home.name, CHART, "--kubeconfig"]).arg(&home.kubeconfig);
    run.args(flags).output().success().stdout.clone()
}

/// Whether the service account of the release in `home` may do this.
fn may(home: &Namespace, request: &[&str]) -> bool {
    let account = format!("--as=system:serviceaccount:{0}:{0}", home.name);
    let answer = home.kubectl(["auth", "can-i", &account]).args(request).output();
    match answer.stdout.trim() {
        "yes" => true,
        "no" => false,
        _ => panic!("{answer}"),
    }
}

fn with_operator(flags: &[&str]) -> Vec<Value> {
    let run = Run::new(exported("TEST_HELM_4")).args(["template", CHART, "--api-versions=monitoring.coreos.com/v1"]);
    parse_objects(&run.args(flags).output().success().stdout)
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).expect(kind)
}
