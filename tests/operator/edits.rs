//! Edits to plain FlinkDeployments and session jobs. `preview` must foresee each, and the model every pass.

use serde_json::{Value, json};

use crate::app::operator_is_at_least;
use crate::decisions::Decision;
use crate::flink::Fault;
use crate::plain::{Plain, Site, scenario};

const OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";
const BROKEN: &str = "pipeline:broken";

fn lose_job_manager(site: &Site, name: &str) {
    site.flink.inject(Fault::JobManagerLost, name);
}

fn lose_ha_data(site: &Site) {
    site.namespace.kubectl(["delete", "configmap", "-l", "app=orders"]).output().success();
}

/// Waits until a job with another id than the present one runs.
fn replaced(site: &Site, app: &mut Plain, event: impl FnOnce()) {
    let id = |status: &Value| status["jobStatus"]["jobId"].clone();
    let old = id(&site.namespace.get("flinkdep/orders")["status"]);
    event();
    app.until_pass(|pass| id(&pass.status) != old).until("RUNNING");
}

/// The parallelism of the stand-in's first vertex, and perhaps its second.
fn overrides(sizes: &[u8]) -> String {
    let entries = ["a", "b"].iter().zip(sizes).map(|(vertex, size)| format!("{}:{size}", vertex.repeat(32)));
    entries.collect::<Vec<_>>().join(",")
}

fn broken_image(site: &Site) -> Value {
    site.flink.inject(Fault::ImageMissing, BROKEN);
    json!({"image": BROKEN})
}

#[test]
fn upgrades_in_each_mode() {
    scenario(|site| {
        let mut app = site.application();
        app.apply("deploy empty").until("RUNNING");
        app.option("job.restart.failed", "false").apply("patch-in-place").until("RUNNING");
        app.restart().apply("upgrade new-savepoint").until("RUNNING");
        app.job("upgradeMode", "last-state").restart().apply("upgrade own-state").until("RUNNING");
        app.edit(&json!({"flinkVersion": "v1_19"})).apply("upgrade new-savepoint state-unproven").until("RUNNING");
        app.job("upgradeMode", "stateless").restart().apply("upgrade empty state-not-carried").until("RUNNING");
        app.job("upgradeMode", "savepoint").restart().apply("upgrade new-savepoint").until("RUNNING");
    });
}

#[test]
fn suspensions_in_each_mode() {
    scenario(|site| {
        let mut app = site.application();
        app.job("state", "suspended").job("initialSavepointPath", "s3://state/first").apply("nothing").until("MISSING");
        app.job("state", "running").apply("deploy initial-savepoint").until("RUNNING");
        app.job("state", "suspended").apply("suspend").until("SUSPENDED");
        app.restart().apply("nothing").until("SUSPENDED");
        app.job("state", "running").apply("resume own-state").until("RUNNING");
        app.job("upgradeMode", "stateless").job("state", "suspended").apply("suspend state-not-carried");
        app.until("SUSPENDED").job("upgradeMode", "savepoint").apply("patch-in-place").until("SUSPENDED");
        app.job("state", "running").apply("resume empty state-not-carried").until("RUNNING");
        app.job("upgradeMode", "last-state").job("state", "suspended").apply("suspend").until("SUSPENDED");
        app.job("upgradeMode", "stateless").job("state", "running").apply("resume empty state-not-carried");
        app.until("RUNNING");
    });
}

#[test]
fn last_state_with_ha() {
    scenario(|site| {
        let mut app = site.application();
        app.with_ha().job("upgradeMode", "last-state").apply("deploy empty").until("RUNNING");
        app.restart().apply("upgrade own-state").until("RUNNING");
        app.job("state", "suspended").apply("suspend").until("SUSPENDED");
        app.edit(&json!({"flinkVersion": "v1_19"})).apply("fail validation-error").until_pass(|pass| pass.refused);
        app.edit(&json!({"flinkVersion": "v1_20"})).job("state", "running").job("upgradeMode", "stateless");
        app.apply("resume own-state").until("RUNNING");
        app.job("upgradeMode", "last-state").option("job.upgrade.last-state.job-cancel.enabled", "true");
        app.restart().apply("upgrade own-state").until("RUNNING");
    });
}

#[test]
fn ha_data_that_is_of_no_use() {
    scenario(|site| {
        let mut app = site.application();
        site.flink.inject(Fault::NoCheckpoints, "orders");
        app.with_ha().job("upgradeMode", "last-state").apply("deploy empty").until("RUNNING");
        site.flink.lift(Fault::NoCheckpoints, "orders");
        app.restart().apply("upgrade empty state-not-carried").until("RUNNING");
        app.set("high-availability.type", Value::Null).apply("upgrade lost ha-metadata-missing");
        app.until_pass(Decision::fails).with_ha().apply("upgrade own-state").until("RUNNING");
        app.job("state", "suspended").apply("suspend").until("SUSPENDED");
        lose_ha_data(site);
        app.job("state", "running").apply("resume lost ha-metadata-missing").until_pass(Decision::fails);
        app.job("initialSavepointPath", "s3://state/kept").job("savepointRedeployNonce", 1);
        app.apply("redeploy initial-savepoint redeploy-drops-state").until("RUNNING");
    });
}

#[test]
fn nonces() {
    scenario(|site| {
        let mut app = site.application();
        app.apply("deploy empty").until("RUNNING");
        app.job("initialSavepointPath", "s3://state/kept").apply("patch-in-place initial-savepoint-unused");
        app.until("RUNNING").job("savepointRedeployNonce", 2).apply("redeploy initial-savepoint redeploy-drops-state");
        app.until("RUNNING").job("savepointRedeployNonce", 1).job("state", "suspended");
        app.apply("redeploy redeploy-drops-state").until("SUSPENDED");
        app.job("state", "running").apply("resume own-state").until("RUNNING");
        app.job("savepointRedeployNonce", Value::Null).job("checkpointTriggerNonce", 1).apply("patch-in-place");
        app.until_pass(|pass| pass.status["jobStatus"]["checkpointInfo"]["lastCheckpoint"].is_object());

        site.flink.inject(Fault::SavepointSlow, "orders");
        app.job("savepointTriggerNonce", 1).apply("patch-in-place").until("RUNNING");
        app.restart().apply("hold new-savepoint").until("RUNNING");
        replaced(site, &mut app, || site.flink.lift(Fault::SavepointSlow, "orders"));
    });
}

#[test]
fn rescaling() {
    scenario(|site| {
        let mut app = site.application();
        app.apply("deploy empty").until("RUNNING");
        app.set(OVERRIDES, overrides(&[2])).apply("upgrade new-savepoint").until("RUNNING");
        app.set("jobmanager.scheduler", "adaptive").apply("upgrade new-savepoint").until("RUNNING");
        app.set(OVERRIDES, overrides(&[4, 2])).apply("rescale").until("RUNNING");
        app.set(OVERRIDES, overrides(&[4])).apply("upgrade new-savepoint").until("RUNNING");
        app.option("job.upgrade.inplace-scaling.enabled", "false").set(OVERRIDES, overrides(&[3]));
        app.apply("upgrade new-savepoint").until("RUNNING");
    });
}

#[test]
fn jobs_that_do_not_run() {
    scenario(|site| {
        let mut app = site.application();
        let (fine, fallback) = (json!({"image": "pipeline:2"}), "job.upgrade.last-state-fallback.enabled");
        app.edit(&broken_image(site)).apply("deploy empty").until("ERROR");
        app.edit(&fine).apply("upgrade empty").until("RUNNING");
        app.edit(&json!({"image": BROKEN})).apply("upgrade new-savepoint").until("ERROR");
        app.edit(&fine).apply("upgrade own-state").until("RUNNING");

        site.flink.inject(Fault::JobRestarting, "pipeline:2");
        app.until("RESTARTING").option(fallback, "false").edit(&json!({"image": "pipeline:3"}));
        app.apply("hold upgrade-waiting").until("RESTARTING");
        site.flink.inject(Fault::CancelHangs, "orders");
        app.option(fallback, "true").apply("upgrade own-state").until("CANCELLING");
        site.flink.lift(Fault::CancelHangs, "orders");
        app.until("RUNNING");
    });
}

#[test]
fn jobs_that_fail() {
    scenario(|site| {
        let mut app = site.application();
        app.apply("deploy empty").until("RUNNING");
        site.flink.inject(Fault::JobFails, "pipeline:1");
        app.until("FAILED").edit(&json!({"image": "pipeline:2"})).apply("upgrade own-state").until("RUNNING");
        site.flink.inject(Fault::JobFails, "pipeline:2");
        app.until("FAILED");
        site.flink.lift(Fault::JobFails, "pipeline:2");
        app.option("job.restart.failed", "true").apply("restart own-state").until("RUNNING");

        site.flink.inject(Fault::SavepointFails, "orders");
        app.restart().apply("upgrade new-savepoint").until_pass(Decision::fails);
        replaced(site, &mut app, || site.flink.lift(Fault::SavepointFails, "orders"));
    });
}

#[test]
fn lost_job_managers_without_ha() {
    scenario(|site| {
        let mut app = site.application();
        app.job("upgradeMode", "stateless").apply("deploy empty").until("RUNNING");
        replaced(site, &mut app, || lose_job_manager(site, "orders"));
        app.job("upgradeMode", "savepoint").apply("patch-in-place").until("RUNNING");
        lose_job_manager(site, "orders");
        app.until("MISSING").restart().apply("fail ha-metadata-missing").until_pass(Decision::fails);
    });
}

#[test]
fn lost_job_managers_with_ha() {
    scenario(|site| {
        let mut app = site.application();
        app.with_ha().option("jm-deployment-recovery.enabled", "false").apply("deploy empty").until("RUNNING");
        lose_job_manager(site, "orders");
        app.until("MISSING").option("jm-deployment-recovery.enabled", "true").apply("restart own-state");
        app.until("RUNNING").option("jm-deployment-recovery.enabled", "false").apply("patch-in-place").until("RUNNING");
        lose_job_manager(site, "orders");
        app.until("MISSING").restart().apply("upgrade own-state").until("RUNNING");
    });
}

#[test]
fn rollbacks() {
    scenario(|site| {
        let mut app = site.application();
        app.with_ha().option("deployment.rollback.enabled", "true").apply("deploy empty").until("RUNNING");
        app.restart().apply("upgrade new-savepoint").until("RUNNING");
        app.edit(&broken_image(site)).apply("upgrade new-savepoint").until("ERROR");
        app.option("deployment.readiness.timeout", "1 ms").apply("restart own-state").until("ROLLED_BACK");
        app.set("kubernetes.operator.deployment.readiness.timeout", Value::Null).edit(&json!({"image": "pipeline:1"}));
        app.apply("nothing").until("RUNNING");
        app.job("upgradeMode", "last-state").edit(&json!({"image": BROKEN})).apply("upgrade own-state").until("ERROR");
        app.option("deployment.readiness.timeout", "1 ms").apply("restart own-state").until("ROLLED_BACK");
    });
}

#[test]
fn refusals() {
    scenario(|site| {
        site.application().apply("deploy empty").until("RUNNING");
        let setting = |key: &str, value: Value| json!({"flinkConfiguration": {key: value}});
        let without_savepoints = |mut spec: Value| {
            json_patch::merge(&mut spec, &json!({"job": {"upgradeMode": "last-state"}}));
            spec["flinkConfiguration"]["state.savepoints.dir"] = Value::Null;
            spec
        };
        let health = json!({
            "kubernetes.operator.cluster.health-check.enabled": "true",
            "kubernetes.operator.jm-deployment-recovery.enabled": "false",
        });
        for edit in [
            json!({"job": {"parallelism": 0}}),
            json!({"job": {"savepointRedeployNonce": 1}}),
            json!({"job": null}),
            json!({"mode": "standalone"}),
            json!({"serviceAccount": null}),
            json!({"jobManager": {"replicas": 2}}),
            json!({"jobManager": {"replicas": 0}}),
            json!({"taskManager": {"resource": {"memory": null}}}),
            json!({"ingress": {"className": "nginx"}}),
            json!({"logConfiguration": {"log4j.properties": ""}}),
            json!({"flinkConfiguration": health}),
            setting("kubernetes.cluster-id", json!("other")),
            setting("state.checkpoints.dir", Value::Null),
            setting("state.savepoints.dir", Value::Null),
            setting("kubernetes.operator.deployment.rollback.enabled", json!("true")),
            without_savepoints(json!({"job": {"savepointTriggerNonce": 1}})),
            without_savepoints(setting("kubernetes.operator.periodic.savepoint.interval", json!("1h"))),
        ] {
            site.application().edit(&edit).apply("fail validation-error").until_pass(|pass| pass.refused);
        }
    });
}

#[test]
fn the_real_schema_refuses_and_drops() {
    scenario(|site| {
        site.application().apply("deploy empty").until("RUNNING");
        site.application().job("upgradeMode", "laststate").foresee("fail validation-error");
        site.application().edit(&json!({"flinkVersion": "v9_9"})).foresee("fail validation-error");
        let mut misspelt = site.application();
        misspelt.job("upgradeMode", Value::Null).job("upgrademode", "savepoint").restart();
        misspelt.apply("upgrade empty state-not-carried unknown-field").until("RUNNING");
    });
}

#[test]
fn session_jobs() {
    scenario(|site| {
        site.session_cluster().apply("deploy").until("READY");
        let mut job = site.session_job();
        if operator_is_at_least(15) {
            job.job("jarURI", "ftp://jars/report.jar").apply("fail validation-error").until_pass(|pass| pass.refused);
        }
        job.job("jarURI", "s3://jars/report.jar").apply("deploy empty").until("RUNNING");
        job.restart().apply("upgrade new-savepoint").until("RUNNING");
        job.job("upgradeMode", "last-state").restart().apply("upgrade own-state").until("RUNNING");
        job.job("upgradeMode", "stateless").restart().apply("upgrade empty state-not-carried").until("RUNNING");
        job.job("upgradeMode", "savepoint").job("state", "suspended").apply("suspend").until("SUSPENDED");
        job.job("state", "running").job("initialSavepointPath", "s3://state/kept").job("savepointRedeployNonce", 1);
        if !operator_is_at_least(16) {
            job.apply("fail redeploy-loop").until_pass(Decision::fails);
            job.job("savepointRedeployNonce", Value::Null).apply("resume own-state").until("RUNNING");
        }
        job.job("savepointRedeployNonce", 1).apply("redeploy initial-savepoint redeploy-drops-state").until("RUNNING");
        job.job("savepointRedeployNonce", 2).apply("redeploy initial-savepoint redeploy-drops-state").until("RUNNING");
    });
}

#[test]
fn session_clusters() {
    scenario(|site| {
        let (mut cluster, mut job) = (site.session_cluster(), site.session_job());
        cluster.edit(&broken_image(site)).apply("deploy").until("ERROR");
        job.apply("deploy empty").until_pass(Decision::is_idle);
        cluster.edit(&json!({"image": "pipeline:2"})).apply("upgrade").until("READY");
        job.until("RUNNING");
        cluster.with_ha().apply("upgrade session-jobs-lost").until("READY");
        job.until("RECONCILING").restart().apply("hold upgrade-waiting").until("RECONCILING");
        job.job("initialSavepointPath", "s3://state/kept").job("savepointRedeployNonce", 1);
        job.apply("redeploy initial-savepoint redeploy-drops-state").until("RUNNING");
        cluster.restart().apply("upgrade").until("READY");
        job.until("RUNNING");
        cluster.option("jm-deployment-recovery.enabled", "false").apply("patch-in-place").until("READY");
        lose_job_manager(site, "shared");
        cluster.until("MISSING").option("jm-deployment-recovery.enabled", "true").apply("deploy").until("READY");
    });
}
