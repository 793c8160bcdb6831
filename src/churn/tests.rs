//! Tests of loop detection as a whole, from the audit log of a simulated server to findings.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::analysis::finding::{Confidence, Finding};
use crate::base::time::{SignedDuration, Timestamp};
use crate::secrets::Secrets;

const LEVELS: [&str; 3] = ["Metadata", "Request", "RequestResponse"];

/// One Deployment on a server that, like the real one, gives a new version only to a write that changes something.
#[derive(Clone)]
struct Server {
    object: Value,
    version: u32,
    now: Timestamp,
    pace: SignedDuration,
    events: Vec<Value>,
}

impl Server {
    fn new() -> Self {
        let metadata = json!({"name": "web", "resourceVersion": "1"});
        let object =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": 1}});
        Self {
            object,
            version: 1,
            now: "2026-01-01T00:00:00Z".parse().unwrap(),
            pace: SignedDuration::from_secs(2),
            events: Vec::new(),
        }
    }

    fn write(&mut self, verb: &str, agent: &str, patch: &Value) -> &mut Value {
        let before = self.object.clone();
        json_patch::merge(&mut self.object, patch);
        let request = if verb == "update" { self.object.clone() } else { patch.clone() };
        self.version += u32::from(self.object != before);
        self.object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.now += self.pace;
        let mut target = json!({"apiGroup": "apps", "resource": "deployments", "namespace": "shop", "name": "web"});
        if patch.as_object().is_some_and(|fields| fields.keys().eq(["status"])) {
            target["subresource"] = "status".into();
        }
        if verb == "update" {
            target["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
        }
        self.events.push(json!({
            "auditID": self.events.len().to_string(), "stage": "ResponseComplete", "verb": verb, "requestURI": "/",
            "user": {"username": agent}, "userAgent": agent, "objectRef": target, "responseStatus": {"code": 200},
            "requestObject": request, "responseObject": self.object, "stageTimestamp": self.now,
        }));
        self.events.last_mut().unwrap()
    }

    fn repeat(turn: impl Fn(&mut Self, u32)) -> Self {
        let mut server = Self::new();
        (0..12).for_each(|number| turn(&mut server, number));
        server
    }

    fn log(&self, level: &str) -> Vec<String> {
        let line = |event: &Value| {
            let mut event = event.as_object().unwrap().clone();
            event.retain(|key, _| match key.as_str() {
                "requestObject" => level != "Metadata",
                "responseObject" => level == "RequestResponse",
                _ => true,
            });
            format!("{}\n", Value::from(event))
        };
        self.events.iter().map(line).collect()
    }

    /// What is found at each of the three levels.
    fn findings(&self) -> [String; 3] {
        LEVELS.map(|level| brief(&fold(&[self.log(level).concat()])))
    }
}

fn fold(files: &[String]) -> Vec<Finding> {
    let mut logs: Vec<_> = files.iter().map(|text| audit::Log::new(text.as_bytes())).collect();
    let mut churn = Churn::default();
    audit::interleave(&mut logs).for_each(|write| churn.logged(write));
    churn.diagnoses().into_iter().flat_map(|diagnosis| diagnosis.findings).collect()
}

/// Each finding's id, followed by `?` if it is only likely and by `??` if it is only a note.
fn brief(findings: &[Finding]) -> String {
    let mark = |finding: &Finding| {
        if !finding.is_fault() {
            return "??";
        }
        match finding.confidence {
            Confidence::Likely => "?",
            Confidence::Certain => "",
        }
    };
    findings.iter().map(|finding| format!("{}{}", finding.cause.id, mark(finding))).collect::<Vec<_>>().join(" ")
}

fn replicas(count: u32) -> Value {
    json!({"spec": {"replicas": count}})
}

#[test]
fn no_op_updates_are_proven_at_any_level_and_patches_only_by_their_responses() {
    let idle = |verb| Server::repeat(|server, _| _ = server.write(verb, "cvo", &replicas(1)));
    assert_eq!(idle("update").findings(), ["no-op-updates"; 3]);
    assert_eq!(idle("patch").findings(), ["no-op-updates??", "no-op-updates??", "no-op-updates"]);
}

#[test]
fn a_no_op_updater_is_found_beside_a_writer_that_makes_progress() {
    let server = Server::repeat(|server, number| {
        server.write("update", "cvo", &replicas(1));
        server.write("update", "kcm", &json!({"status": {"ready": number}}));
    });
    assert_eq!(server.findings(), ["no-op-updates timestamp-loop??", "no-op-updates", "no-op-updates"]);
}

#[test]
fn a_fight_grows_surer_with_the_level() {
    for verb in ["update", "patch"] {
        let server = Server::repeat(|server, number| {
            server.write(verb, "autoscaler", &replicas(5 + number));
            server.write(verb, "gitops", &replicas(2));
        });
        assert_eq!(server.findings(), ["field-fight??", "field-fight?", "field-fight"], "{verb}");
    }
}

#[test]
fn the_idle_turns_of_a_fight_are_only_a_note() {
    let server = Server::repeat(|server, _| {
        server.write("patch", "autoscaler", &replicas(6));
        for _ in 0..3 {
            server.write("patch", "gitops", &replicas(2));
        }
    });
    assert_eq!(server.findings()[2], "field-fight no-op-updates??");
}

#[test]
fn a_fight_through_the_scale_subresource_is_a_fight_over_replicas() {
    let server = Server::repeat(|server, _| {
        let event = server.write("update", "hpa", &replicas(0));
        let metadata = event["responseObject"]["metadata"].clone();
        event["responseObject"] =
            json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": {}});
        event["objectRef"]["subresource"] = "scale".into();
        server.write("patch", "gitops", &replicas(2));
    });
    let found = fold(&[server.log("RequestResponse").concat()]);
    assert_eq!(brief(&found), "field-fight");
    assert!(found[0].evidence[0].text(Secrets::Masked).starts_with("spec.replicas was reverted 22 times"), "{found:?}");
    assert!(found[0].evidence[0].text(Secrets::Masked).ends_with("gitops sets 2, hpa sets 0."), "{found:?}");
}

#[test]
fn three_writers_can_fight_and_a_field_can_be_added_and_removed() {
    let round = Server::repeat(|server, number| {
        server.write("update", ["a", "b", "c"][number as usize % 3], &replicas(number % 3));
    });
    assert!(fold(&[round.log("RequestResponse").concat()])[0].summary.starts_with("a, b and c keep undoing"));
    let label = Server::repeat(|server, _| {
        server.write("patch", "adder", &json!({"metadata": {"labels": {"a.io/password": "hunter2"}}}));
        server.write("patch", "pruner", &json!({"metadata": {"labels": null}}));
    });
    let found = fold(&[label.log("RequestResponse").concat()]);
    assert!(
        found[0].evidence[0].text(Secrets::Masked).ends_with(r#"pruner removes it, adder sets "***"."#),
        "{found:?}"
    );
}

#[test]
fn a_time_is_known_in_its_usual_forms() {
    let forms: [fn(Timestamp) -> Value; 4] = [
        |now| json!({"status": {"conditions": [{"type": "Ready", "checked": now}]}}),
        |now| json!({"status": {"reconciliationTimestamp": now.as_millisecond(), "observedGeneration": now.as_second() % 99}}),
        |now| json!({"metadata": {"annotations": {"seen": now.as_second().to_string()}}}),
        |now| json!({"data": {"synced": now.strftime("%a %b %e %T UTC %Y").to_string()}}),
    ];
    for form in forms {
        let server = Server::repeat(|server, _| _ = server.write("update", "reporter", &form(server.now)));
        assert_eq!(server.findings(), ["timestamp-loop??", "timestamp-loop?", "timestamp-loop"], "{}", server.object);
    }
}

#[test]
fn progress_is_no_loop() {
    let progress: [fn(&mut Server, u32); 4] = [
        |server, step| _ = server.write("update", "a", &json!({"status": {"done": step, "updated": server.now}})),
        |server, step| _ = server.write("update", "autoscaler", &replicas(2 + step % 2)),
        |server, step| _ = server.write("update", ["a", "b"][step as usize % 2], &replicas(step + 2)),
        |server, step| _ = server.write("update", "sends-twice", &replicas(2 + step / 2)),
    ];
    for turn in progress {
        let [metadata, request, response] = Server::repeat(turn).findings();
        assert!(metadata.split_whitespace().all(|found| found.ends_with("??")), "{metadata}");
        assert_eq!([request, response], ["", ""]);
    }
}

#[test]
fn failed_dry_and_unfinished_requests_and_heartbeats_do_not_count() {
    for spoiler in [
        json!({"responseStatus": {"code": 409}}),
        json!({"requestURI": "/x?fieldManager=a&dryRun=All"}),
        json!({"stage": "RequestReceived"}),
        json!({"objectRef": {"apiGroup": "coordination.k8s.io", "resource": "leases"}}),
        json!({"objectRef": {"apiGroup": null, "resource": "nodes", "subresource": "status"}}),
    ] {
        let server = Server::repeat(|server, _| json_patch::merge(server.write("update", "a", &replicas(1)), &spoiler));
        assert_eq!(server.findings(), [""; 3], "{spoiler}");
    }
}

#[test]
fn a_nightly_job_is_no_loop() {
    let server = Server::repeat(|server, _| {
        server.pace = SignedDuration::from_hours(24);
        server.write("update", "ci", &replicas(1));
    });
    assert_eq!(server.findings(), [""; 3]);
}

#[test]
fn lines_that_are_not_events_are_counted_and_the_rest_is_read() {
    let lines = Server::repeat(|server, _| _ = server.write("update", "a", &replicas(1))).log("Metadata");
    let endless = "x".repeat(17 << 20);
    let text = format!(
        "\u{feff}{}\n{{}}\r\nI0101 klog\n{endless}\n{}{}",
        lines[0],
        lines[1].replace('\n', "\r\n"),
        &lines[2][..90]
    );
    let mut log = audit::Log::new(text.as_bytes());
    assert_eq!(log.by_ref().count(), 2);
    assert_eq!((log.summary.skipped, log.summary.first_skipped), (4, Some(3)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn how_a_log_is_split_or_repeated_over_files_changes_nothing(
        writes in prop::collection::vec(("update|patch", "a|b", 0..2_u32, 1..8_u8), 1..40),
        level in prop::sample::select(&LEVELS[..]),
    ) {
        let mut server = Server::new();
        for (verb, agent, count, _) in &writes {
            server.write(verb, agent, &replicas(*count));
        }
        let lines = server.log(level);
        let file = |bit: u8| lines.iter().zip(&writes).filter(|(_, write)| write.3 & bit != 0).map(|(line, _)| &**line).collect();
        prop_assert_eq!(format!("{:?}", fold(&[4, 2, 1].map(file))), format!("{:?}", fold(&[lines.concat()])));
    }

    #[test]
    fn writes_that_each_store_something_new_are_never_a_fault(
        writes in prop::collection::vec(("update|patch", "a|b|c"), 1..40),
    ) {
        let mut server = Server::new();
        for ((verb, agent), count) in writes.iter().zip(2..) {
            server.write(verb, agent, &replicas(count));
        }
        for level in LEVELS {
            prop_assert!(!fold(&[server.log(level).concat()]).iter().any(Finding::is_fault));
        }
    }
}

#[test]
fn a_fight_through_scale_is_found_without_bodies_and_after_a_pause() {
    let server = Server::repeat(|server, number| {
        server.pace = SignedDuration::from_secs(if number == 1 { 1800 } else { 15 });
        server.write("update", "autoscaler", &replicas(5))["objectRef"]["subresource"] = "scale".into();
        server.write("patch", "gitops", &replicas(2));
    });
    assert_eq!(server.findings()[0], "field-fight?");
}

#[test]
fn a_time_in_embedded_json_and_a_random_value_are_no_progress() {
    let annotating = |value: fn(&Server, u32) -> String| {
        let server = Server::repeat(|server, number| {
            server.write("patch", "operator", &json!({"metadata": {"annotations": {"state": value(server, number)}}}));
        });
        server.findings()[2].clone()
    };
    assert_eq!(annotating(|server, _| json!({"phase": "Ready", "checked": server.now}).to_string()), "timestamp-loop");
    assert_eq!(annotating(|server, _| json!([{"seen": server.now.as_millisecond()}]).to_string()), "timestamp-loop");
    assert_eq!(annotating(|server, done| json!({"done": done, "checked": server.now}).to_string()), "");
    assert_eq!(annotating(|_, number| format!("f{:08x}0", hash::hash(number))), "random-value-loop?");
    assert_eq!(annotating(|_, number| (10_000_000 + number).to_string()), "");
}

#[test]
fn restarts_by_hand_and_the_status_writes_that_follow_them_are_no_loop() {
    let restarted = |times| {
        let mut server = Server::new();
        for _ in 0..times {
            let annotations = json!({"kubectl.kubernetes.io/restartedAt": server.now});
            server.write(
                "patch",
                "kubectl",
                &json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}),
            );
            for _ in 0..3 {
                let status = json!({"status": {"lastUpdateTime": server.now}});
                server.write("update", "kube-controller-manager", &status);
            }
        }
        server.findings()
    };
    assert_eq!(restarted(6), [""; 3]);
    assert_eq!(restarted(12)[2], "timestamp-loop");
}

#[test]
fn a_status_that_an_unlogged_writer_moves_is_not_the_next_writers_doing() {
    let server = Server::repeat(|server, _| {
        server.write("update", "hidden", &json!({"spec": {"replicas": 3}, "status": {"lastUpdateTime": server.now}}));
        server.events.pop();
        server.write("patch", "kubectl", &replicas(1));
    });
    assert_eq!(server.findings()[2], "");
}

/// Two copies of one controller take turns. `mark` says in the event which of them it was.
fn copies_at_odds(mark: impl Fn(&mut Value, u32)) -> Server {
    Server::repeat(|server, _| {
        for copy in [2, 3] {
            mark(server.write("update", "gate", &replicas(copy)), copy);
        }
    })
}

fn name_the_pod(event: &mut Value, number: u32) {
    event["user"]["extra"] = json!({"authentication.kubernetes.io/pod-name": [format!("gate-{number}")]});
}

fn only_summary(server: &Server) -> String {
    let findings = fold(&[server.log("RequestResponse").concat()]);
    assert_eq!(findings.len(), 1, "{}", brief(&findings));
    findings[0].summary.clone()
}

#[test]
fn replicas_that_undo_each_other_fight_and_are_named() {
    let by_pod = copies_at_odds(name_the_pod);
    assert_eq!(by_pod.findings()[2], "field-fight");
    let summary = only_summary(&by_pod);
    assert!(summary.contains("gate (pod gate-2) and gate (pod gate-3)"), "{summary}");

    let by_address = copies_at_odds(|event, copy| event["sourceIPs"] = json!([format!("10.0.0.{copy}")]));
    assert_eq!(by_address.findings()[2], "field-fight?");
}

#[test]
fn the_pods_of_a_cron_job_that_scales_up_and_down_do_not_fight() {
    let server = Server::repeat(|server, number| {
        name_the_pod(server.write("update", "gate", &replicas(2 + number % 2)), number);
    });
    assert_eq!(server.findings()[2], "");
}

#[test]
fn two_installations_with_one_user_agent_are_told_apart_by_their_accounts() {
    let server = copies_at_odds(|event, copy| {
        event["user"]["username"] = format!("system:serviceaccount:team-{copy}:gate").into();
    });
    let summary = only_summary(&server);
    assert!(summary.contains("gate (team-2/gate) and gate (team-3/gate)"), "{summary}");
}

#[test]
fn a_list_that_only_changes_its_order_is_a_loop_whatever_its_items_are() {
    let items: [fn(u32) -> Value; 3] = [
        |number| json!({"name": format!("V{number}"), "value": "x"}),
        |number| json!({"key": format!("zone-{number}"), "effect": "NoSchedule"}),
        |number| json!(format!("--flag-{number}")),
    ];
    for item in items {
        let rotating = Server::repeat(|server, number| {
            let list: Vec<_> = (0..3).map(|place| item((place + number) % 3)).collect();
            server.write("update", "builder", &json!({"spec": {"list": list}}));
        });
        assert_eq!(rotating.findings()[1..], ["order-loop?", "order-loop"], "{}", item(0));
        assert!(only_summary(&rotating).contains("order of spec.list in"), "{}", only_summary(&rotating));

        let advancing = Server::repeat(|server, number| {
            let list: Vec<_> = (0..3).map(|place| item(place + number)).collect();
            server.write("update", "builder", &json!({"spec": {"list": list}}));
        });
        assert_eq!(advancing.findings()[2], "", "{}", item(0));
    }
}
