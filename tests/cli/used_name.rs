//! No plan has a child created under a name that the operator may still remember.

use serde_json::{Value, json};

use crate::recording::{Recording, faults};

fn recorded(name: &str) -> Recording {
    Recording::of_file(&format!("used-name/{name}.yaml"), "2026-12-26T09:10:00Z")
}

fn without_events(mut recording: Recording) -> Recording {
    recording.objects.retain(|object| object["kind"] != "Event");
    recording
}

fn outcome(recording: &Recording, flags: &[&str]) -> Value {
    recording.run(&[&["repair", "-o", "json"], flags].concat()).json()["plans"][0]["outcome"].take()
}

fn with_operator_started(recording: Recording, at: &str) -> Recording {
    let name = "flink-kubernetes-operator";
    recording.with_operator("1.16.1", 1, "").with(json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app.kubernetes.io/name": name}},
        "status": {"containerStatuses": [{"name": name, "state": {"running": {"startedAt": at}}}]},
    }))
}

#[test]
fn a_target_that_went_without_its_cleanup_is_not_created_again() {
    for recording in [recorded("overwritten"), without_events(recorded("overwritten")), recorded("finalizer-removed")] {
        assert_eq!([outcome(&recording, &[]), outcome(&recording, &["--retry"])], ["refused"; 2], "{}", recording.name);
        assert_eq!(recording.subject()["findings"][0]["repairable"], false);
        assert_eq!(outcome(&recording, &["--retry", "--operator-restarted"]), "planned");
    }
    assert_eq!(outcome(&recorded("deleted-normally"), &["--retry"]), "planned");
}

#[test]
fn only_a_restart_since_then_counts() {
    let after = |started| outcome(&with_operator_started(recorded("overwritten"), started), &["--retry"]);
    assert_eq!([after("2026-12-26T09:00:00Z"), after("2026-12-26T09:09:00Z")], ["refused", "planned"]);
}

#[test]
fn every_plan_that_leads_to_a_new_child_is_checked() {
    let mut checked = 0;
    for recording in Recording::all() {
        let plan = recording.run(&["repair", "--retry", "-o", "json"]).json()["plans"][0].take();
        let then = plan["steps"].as_array().unwrap().last().map(|step| step["then"].to_string()).unwrap_or_default();
        let is_created = |colour: &&str| {
            let name = format!("{}-{colour}", recording.parent_name());
            then.contains(&format!("starts {colour} from"))
                && recording.objects.iter().all(|object| object["metadata"]["name"] != name)
        };
        let Some(colour) = ["blue", "green"].into_iter().find(is_created) else { continue };
        for (reason, count, wanted) in [("Cleanup", 1, "planned"), ("Cleanup", 9, "refused"), ("Submit", 1, "refused")]
        {
            let child = json!({"kind": "FlinkDeployment", "name": format!("{}-{colour}", recording.parent_name())});
            let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "involvedObject": child,
                "reason": reason, "count": count, "lastTimestamp": recording.at.to_string()});
            assert_eq!(outcome(&recording.clone().with(event), &["--retry"]), wanted, "{}: {reason}", recording.name);
        }
        checked += 1;
    }
    assert!(checked >= 8, "only {checked} recordings lead to a new child");
}

#[test]
fn a_job_that_did_not_start_from_its_savepoint_is_at_risk() {
    let from_old_state = recorded("savepoint-ignored");
    let path = |path: Value| json!({"status": {"jobStatus": {"upgradeSavepointPath": path}}});
    let empty = from_old_state.clone().patch("blue", &path(Value::Null));
    for (recording, words) in [(&from_old_state, "from old state"), (&empty, "with no state")] {
        let subject = recording.subject();
        assert_eq!((&subject["verdict"], faults(&subject)), (&json!("at-risk"), vec!["savepoint-ignored"]));
        assert!(subject["findings"][0]["summary"].as_str().unwrap().contains(words), "{subject:#}");
    }
    let plain = empty.without("parent").run(&["diagnose", "-o", "json"]).json();
    assert_eq!(faults(&plain["subjects"][0]), ["savepoint-ignored"]);

    let rescaled = json!({"metadata": {"creationTimestamp": "2026-12-26T08:00:00Z"}});
    assert_eq!(from_old_state.patch("blue", &rescaled).subject()["verdict"], "healthy");
}
