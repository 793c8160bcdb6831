//! A pipeline's three steps: `preview` says what the operator then does, and `wait` how that ended.

use serde_json::{Value, json};

use crate::app::{App, GRACE, operator_version, scenario};
use crate::faults::{self, FIRST, IMPORTED_STATE, NEXT};
use crate::flink::Fault;
use crate::server::Namespace;
use crate::support::Output;
use crate::view::{BLUE, GREEN};

impl App {
    fn with_manifest(&self, args: &[&str]) -> Output {
        self.namespace.plugin(args).arg("-f-").stdin(self.manifest.to_string()).output()
    }

    /// Asserts the action and the warnings, and returns the whole forecast.
    #[track_caller]
    fn foresee(&self, action: &str, warnings: &[&str]) -> Value {
        let output = self.with_manifest(&["preview", "-ojson", "--fail-on=at-risk"]);
        let forecast = output.json()["objects"][0].take();
        let findings = forecast["findings"].as_array().into_iter().flatten();
        let warned: Vec<_> =
            findings.filter(|it| it["severity"] != "note").filter_map(|it| it["id"].as_str()).collect();
        assert_eq!((forecast["action"].as_str(), &warned[..]), (Some(action), warnings), "{output}");
        output.expect_status((!warnings.is_empty()).into());
        forecast
    }

    /// Applies the manifest, and waits at once.
    fn ship(&self) -> Output {
        self.apply();
        self.with_manifest(&["wait", "--timeout=3m"])
    }

    #[track_caller]
    fn ship_in_vain(&self, cause: &str) {
        let output = self.ship();
        assert!(output.expect_status(1).stdout.contains(cause), "{output}");
    }

    /// Previews, ships, and holds the forecast against what `child` and Flink show the moment that `wait` returns.
    #[track_caller]
    fn deliver(&self, action: &str, child: &str, warnings: &[&str]) -> Value {
        let read = || self.namespace.find(&format!("flinkdep/{child}")).unwrap_or_default();
        let (forecast, before, moment) = (self.foresee(action, warnings), read(), self.flink.now());
        if warnings.contains(&"leftover-child") {
            self.ship_in_vain("resumed-stale-state");
            self.with_manifest(&["wait", "--timeout=3m", "--accept=resumed-stale-state"]).success();
        } else {
            self.ship().success();
        }

        let (after, spec) = (read(), self.manifest.pointer("/spec/template/spec").unwrap_or(&self.manifest["spec"]));
        let (status, job) = (&after["status"], |object: &Value| object["status"]["jobStatus"]["jobId"].clone());
        assert_eq!(after["spec"]["image"], spec["image"]);
        if spec["job"]["state"] == "suspended" {
            assert_eq!(status["lifecycleState"], "SUSPENDED", "{after:#}");
        } else {
            assert_eq!([&status["lifecycleState"], &status["jobStatus"]["state"]], ["STABLE", "RUNNING"], "{after:#}");
            assert_eq!(status["observedGeneration"], after["metadata"]["generation"]);
        }
        let start = &forecast["startsFrom"];
        assert_eq!(job(&before) == job(&after), start.is_null(), "a job is started if and only if that was foreseen");
        match (start["source"].as_str(), start["path"].as_str()) {
            (None, _) => {}
            (Some("new-savepoint" | "own-state"), None) => self.flink.assert_restored_from_after(moment),
            (_, path) => assert_eq!(self.flink.restore_point().as_deref(), path),
        }
        forecast
    }

    /// Turns the manifest into a FlinkDeployment's. A parent stays, suspended, as a scenario ends by checking its passes.
    fn leave_blue_green(&mut self) -> &mut Self {
        self.job_state("suspended").ship().success();
        self.job_state("running").manifest["kind"] = json!("FlinkDeployment");
        self.manifest["spec"] = self.manifest["spec"]["template"]["spec"].take();
        self
    }

    fn edit_deployment(&mut self, spec: &Value) -> &mut Self {
        json_patch::merge(&mut self.manifest["spec"], spec);
        self
    }
}

fn harmless() -> Value {
    json!({"flinkConfiguration": {"job.autoscaler.enabled": "false"}})
}

fn redeploy() -> Value {
    json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": IMPORTED_STATE}})
}

#[test]
fn changes_in_place_go_as_foreseen() {
    scenario(|app| {
        app.deliver("deploy", BLUE, &[]);
        app.option(GRACE, "9 min").deliver("nothing", BLUE, &[]);
        app.edit(&harmless()).deliver("patch-in-place", BLUE, &[]);
        app.job_state("suspended").deliver("suspend", BLUE, &[]);
        app.image(NEXT).deliver("patch-in-place", BLUE, &[]);
        app.job_state("running").deliver("resume", BLUE, &[]);
    });
}

#[test]
fn transitions_go_as_foreseen() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.image(NEXT).deliver("transition", GREEN, &[]);
        app.until(|view| view.runs(NEXT));
        app.edit(&redeploy()).deliver("redeploy", BLUE, &["redeploy-drops-state"]);
        app.until(|view| view.runs(NEXT));
        app.image(FIRST).edit(&json!({"job": {"upgradeMode": null, "initialSavepointPath": null}}));
        assert_eq!(app.deliver("transition", GREEN, &["state-not-carried"])["startsFrom"]["source"], "empty");
    });
}

#[test]
fn changes_to_a_deployment_go_as_foreseen() {
    scenario(|app| {
        app.leave_blue_green();
        let step = |app: &mut App, spec: Value, action| app.edit_deployment(&spec).deliver(action, "orders", &[]);
        step(app, json!({}), "deploy");
        step(app, harmless(), "patch-in-place");
        step(app, json!({"image": NEXT}), "upgrade");
        step(app, json!({"job": {"state": "suspended"}}), "suspend");
        step(app, json!({"job": {"state": "running"}}), "resume");
        app.edit_deployment(&json!({"job": {"savepointRedeployNonce": 1}})).foresee("fail", &["validation-error"]);
        app.ship_in_vain("refuses the spec");
        app.edit_deployment(&redeploy()).deliver("redeploy", "orders", &["redeploy-drops-state"]);
    });
}

#[test]
fn a_rescale_goes_as_foreseen() {
    scenario(|app| {
        let setting = |key: &str, value: &str| json!({"flinkConfiguration": {key: value}});
        let overrides = |count| setting("pipeline.jobvertex-parallelism-overrides", &format!("{:032}:{count}", 0));
        app.leave_blue_green().deliver("deploy", "orders", &[]);
        app.edit_deployment(&overrides(3)).edit_deployment(&setting("jobmanager.scheduler", "adaptive"));
        app.deliver("upgrade", "orders", &[]);
        app.edit_deployment(&overrides(4)).deliver("rescale", "orders", &[]);
    });
}

#[test]
fn an_abort_fails_and_its_retry_passes() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.flink.inject(Fault::ImageMissing, NEXT);
        app.image(NEXT).option(GRACE, "15s").ship_in_vain("aborted-change-not-retried");
        faults::publish(app);
        app.option(GRACE, "10 min").ship_in_vain("aborted-change-not-retried");
        app.until(|view| view.is_suspended(GREEN));
        app.repair(&["--retry", "--no-wait"]);
        app.plugin("wait", &["--timeout=3m"]).success();
        assert!(app.view().is("ACTIVE_GREEN", "RUNNING"));
    });
}

#[test]
fn a_dropped_change_fails_and_a_held_one_passes() {
    scenario(|app| {
        faults::active_child_restarting(app);
        app.image(NEXT).foresee("drop", &["change-dropped-not-ready"]);
        app.ship_in_vain("change-dropped-not-ready");
        app.edit(&json!({"restartNonce": 1})).foresee("hold", &["change-held-not-ready"]);
        app.apply();
        assert!(app.plugin("wait", &["--timeout=3s"]).expect_status(2).stderr.contains("held until blue is ready"));
        app.flink.lift(Fault::JobRestarting, BLUE);
        app.plugin("wait", &["--timeout=3m"]).success();
        assert!(app.view().is("ACTIVE_GREEN", "RUNNING"));
    });
}

#[test]
fn a_small_edit_pushes_the_dropped_spec_as_foreseen() {
    scenario(|app| {
        faults::change_dropped(app);
        app.edit(&harmless()).deliver("patch-in-place", BLUE, &["unapplied-change-armed"]);
    });
}

#[test]
fn a_leftover_resumes_from_old_state_as_foreseen() {
    scenario(|app| {
        faults::aborted_transition(app);
        let forecast = app.image("pipeline:3").deliver("transition", GREEN, &["leftover-child"]);
        assert!(forecast["startsFrom"]["path"].is_string(), "{forecast:#}");
    });
}

#[test]
fn green_is_stranded_and_lost_as_foreseen() {
    scenario(|app| {
        faults::running_on_green(app);
        app.job_state("suspended").ship().success();
        app.flink.inject(Fault::ImageMissing, NEXT);
        app.image(NEXT).job_state("running").option(GRACE, "15s").foresee("resume", &["green-stranded"]);
        app.ship_in_vain("green-stranded");
        let forecast = app.image(FIRST).option(GRACE, "10 min").deliver("deploy", BLUE, &["green-stranded"]);
        assert_eq!(forecast["startsFrom"]["source"], "empty");
    });
}

#[test]
fn a_missing_savepoint_directory_fails_as_foreseen() {
    scenario(|app| {
        let directory = |path: Option<&str>| json!({"flinkConfiguration": {"state.savepoints.dir": path}});
        app.edit(&directory(None)).edit(&json!({"job": {"upgradeMode": "last-state"}}));
        app.deliver("deploy", BLUE, &["savepoint-trigger-failed"]);
        app.edit(&directory(Some("s3://late"))).foresee("fail", &["savepoint-trigger-failed"]);
        app.ship_in_vain("savepoint-trigger-failed");
    });
}

#[test]
fn bad_durations_fail_as_foreseen() {
    scenario(|app| {
        faults::running_on_blue(app);
        app.option("kubernetes.operator.bluegreen.reconciliation.reschedule-interval", "1m30s");
        app.image(NEXT).foresee("fail", &["invalid-duration"]);
        app.ship_in_vain("invalid-duration");
    });
}

#[test]
fn a_unitless_grace_period_aborts_as_foreseen() {
    scenario(|app| {
        app.option(GRACE, "1").foresee("deploy", &["grace-too-short"]);
        app.ship_in_vain("grace-too-short");
    });
}

#[test]
fn a_name_too_long_for_green_fails_as_foreseen() {
    scenario(|app| {
        let name = "n".repeat(40);
        app.manifest["metadata"]["name"] = json!(name);
        app.deliver("deploy", &format!("{name}-blue"), &["child-write-refused"]);
        app.image(NEXT).foresee("fail", &["child-write-refused"]);
        app.ship_in_vain("no more than 45 characters");
    });
}

#[test]
fn version_names_the_operator_and_says_why_it_knows_no_scheduler() {
    let report = Namespace::new("version").plugin(["version", "-ojson"]).output().success().json();
    assert_eq!(report["operator"]["version"], operator_version());
    assert!(report["scheduler"]["version"].is_null() && report["scheduler"]["whyUnknown"].is_string(), "{report}");
}
