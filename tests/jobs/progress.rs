//! A job that reads from a real Kafka broker, and is idle, slow, catching up and blocked in turn.

use std::fs;

use serde_json::json;

use crate::diagnosis::Expected;
use crate::job::{FLINK_2, Job, ORDERS, PATIENCE, manifest, pause, scenario};
use crate::judge::Judge;
use crate::pager::Pager;
use crate::server::eventually;

const HAS_FIRED: &str = "last_over_time(ALERTS{alertstate='firing'}[1h])";

#[test]
fn only_a_blocked_sink_pages() {
    scenario(&[ORDERS], |job, judge| {
        start(job);
        let pager = Pager::start(&job.namespace);
        pager.expect_unprivileged();
        judge.expect_no_alarm("kafka-idle", || judge.expect("kafka-idle", Expected::healthy().saying("idle")));

        // The sink takes half of what comes, and then two and a half times as much.
        set(job, "delay", "10");
        set(job, "rate", "200");
        let slow = Expected::healthy().because("falling-behind").saying("\"warehouse: Writer\" cannot keep up");
        judge.expect("kafka-slow", slow);
        await_series(&pager, "bluegreen_lag_seconds > 35");
        set(job, "delay", "3");
        judge.expect("kafka-catching-up", Expected::healthy().not_because("falling-behind").saying("catches up"));
        assert_eq!(pager.find("last_over_time(bluegreen_verdict{verdict=~'stuck|at-risk'}[1h])"), [""; 0]);
        assert_eq!(pager.find(HAS_FIRED), [""; 0]);

        // A job that never starts gives the dashboard one that is unverified.
        let no_image = json!({"spec": {"image": "registry.example.com/counter-flink1:missing"}});
        job.namespace.apply(&manifest(&[&no_image.to_string()]));

        block_and_free(job, judge, "kafka-blocked", || {
            await_series(&pager, "ALERTS{alertstate='firing', severity='critical', name='orders'}");
            pager.expect_a_full_dashboard();
        });
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_blocked_chain_on_flink_2_is_stuck() {
    scenario(&[ORDERS, FLINK_2], |job, judge| {
        start(job.release(&["chained"]));
        set(job, "rate", "20");
        judge.expect("kafka-chained", Expected::healthy().saying("records/s"));
        block_and_free(job, judge, "kafka-chained-blocked", || {});
    });
}

fn start(job: &Job) {
    job.namespace.apply(include_str!("manifests/kafka.yaml"));
    eventually(PATIENCE, || fs::metadata(job.storage.folder().join("produced")));
    job.apply().wait(&[]).success();
}

fn block_and_free(job: &Job, judge: &Judge, situation: &str, meanwhile: impl FnOnce()) {
    set(job, "block", "");
    judge.expect(situation, Expected::stuck().because("no-progress").saying("Its thread is in orders.Warehouse"));
    judge.expect_status("blocked-wait", &job.wait(&[]), 1);
    judge.expect_status("blocked-preview", &job.setting("pipeline.name", "next").preview(), 1);
    meanwhile();

    let report = job.namespace.plugin(["diagnose", &job.object, "-ojson"]).output().json();
    let mut commands = report["subjects"][0]["todo"].as_array().into_iter().flatten();
    let cure =
        commands.find_map(|step| step["command"].as_str()?.strip_prefix("kubectl ")).expect("there is a command");
    job.kubectl(&[cure.split(' ').collect(), vec!["--wait=false"]].concat());
    fs::remove_file(job.storage.folder().join("block")).expect("the sink was blocked");
    job.await_checkpoint();
    judge.expect("kafka-freed", Expected::healthy());
}

fn set(job: &Job, file: &str, value: &str) {
    fs::write(job.storage.folder().join(file), value).expect("the volume is writable");
}

#[track_caller]
fn await_series(pager: &Pager, query: &str) {
    eventually(PATIENCE, || {
        pause();
        pager.find(query).pop().ok_or_else(|| format!("Prometheus has no {query}"))
    });
}
