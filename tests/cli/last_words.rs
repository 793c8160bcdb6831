//! The cause of a failure is found where it is told: deep in a trace, in a log, or in what the other colour does.

use serde_json::{Value, json};

use crate::job_manager::JobManager;
use crate::recording::Recording;
use crate::running::{asking, running, with_answers};
use crate::scene::{NOW, Scene};
use crate::support::bluegreen;

const IN_A_LOOP: [i64; 3] = [5, 26, 47];
const LOST: &str =
    "a.RemoteTransportException: Connection unexpectedly closed by remote task manager '[ orders-taskmanager-1-2 ]'";

/// The report on a job whose pods all have this log.
fn report(scene: &Scene, flink: impl FnOnce(JobManager) -> JobManager, log: &str) -> String {
    let mut snapshot = asking(scene, flink, &["snapshot", "--show-secrets"]).json();
    let kind = json!({"group": "", "version": "v1", "name": "Pod", "plural": "pods"});
    let read = |pod: &Value| {
        let pod = json!({"kind": kind, "namespace": "jobs", "name": pod["metadata"]["name"]});
        json!({"text": [pod, "log?container=flink-main-container&previous=false"], "content": log})
    };
    let pods = scene.objects.iter().filter(|object| object["kind"] == "Pod");
    snapshot["reads"].as_array_mut().unwrap().extend(pods.map(read));
    bluegreen(["diagnose", "-f-"]).stdin(snapshot.to_string()).output().expect_status(1).stdout.clone()
}

#[track_caller]
fn expect(report: &str, said: &[&str], unsaid: &[&str]) {
    assert!(said.iter().all(|it| report.contains(it)) && !unsaid.iter().any(|it| report.contains(it)), "{report}");
}

#[test]
fn the_log_tells_how_the_taskmanager_ended_that_the_job_lost() {
    let ended =
        |number, how| format!("INFO - Worker orders-taskmanager-1-{number} is terminated. Diagnostics: {how}\n");
    let (killed, evicted) = ("reason=OOMKilled", "Failed(reason=Evicted, message=low on ephemeral-storage)");
    let lost = |log: String| report(&running(), |flink| flink.failed(LOST, &IN_A_LOOP), &log);
    expect(&lost(ended(2, killed)), &["(killed-for-memory)", "Give the TaskManager more memory"], &[]);
    expect(&lost(ended(2, evicted) + &ended(1, killed)), &["more ephemeral storage"], &["memory"]);
}

#[test]
fn a_kill_is_not_blamed_for_the_jobs_own_exception() {
    let scene = Scene::running().up("jobmanager").restarted("taskmanager", "OOMKilled", 1, NOW - 1);
    let own = report(&scene, |flink| flink.failed("a.NumberFormatException: n/a", &IN_A_LOOP), "");
    expect(&own, &["NumberFormatException"], &["more memory"]);
    expect(&report(&scene, |flink| flink.failed(LOST, &IN_A_LOOP), ""), &["more memory"], &[]);
}

#[test]
fn a_python_traceback_is_read_from_the_log() {
    let thrown = "java.lang.RuntimeException: Python process exits with code: 1";
    let log = "INFO - Traceback (most recent call last):\nINFO -   import x\nINFO - ModuleNotFoundError: No module named 'x'\n";
    let told = report(&running(), |flink| flink.failed(thrown, &[5]).state("FAILED", 5), log);
    expect(&told, &["No module named 'x'", "Add that module"], &[]);
}

#[test]
fn a_taskmanager_that_runs_may_never_have_registered() {
    let scene = Scene::starting("READY").job("CREATED").up("jobmanager").restarted("taskmanager", "Error", 0, 6);
    let trying = "INFO - Could not resolve ResourceManager address pekko.tcp://flink@a:6123, retrying\n";
    expect(&report(&scene, |flink| flink.state("CREATED", 600), trying), &["do not register", "6123"], &[]);
    let joined = report(
        &scene.judged_at(200),
        |flink| flink.state("CREATED", 9000),
        &format!("{trying}Successful registration"),
    );
    expect(&joined, &["waiting for TaskManagers"], &["do not register"]);
}

#[test]
fn state_that_can_never_work_is_not_put_down_to_the_release() {
    let restarting = |trace| report(&running(), |flink| flink.failed(trace, &IN_A_LOOP).state("RESTARTING", 5), "");
    let purged =
        "a.DebeziumException: The connector is trying to read binlog starting at 7, which is no longer available";
    expect(&restarting(purged), &["will not help", "new uid"], &["rollback"]);
    let missing = "a.FlinkException: Could not restore keyed state backend\nCaused by: java.io.FileNotFoundException: /shared/a (No such file)";
    expect(&restarting(missing), &["/shared/a", "--from latest --storage", "state-loss"], &["rollback"]);
    expect(&restarting("a.InvalidPidMappingException: idle for long"), &["job-failing"], &["will not help"]);
}

#[test]
fn a_job_that_gave_up_says_that_its_restarts_are_used_up() {
    let failed = |strategy| {
        let trace =
            format!("a.JobException: Recovery is suppressed by {strategy}\nCaused by: a.SQLException: starting up");
        report(&running(), |flink| flink.failed(&trace, &[5]).state("FAILED", 5), "")
    };
    expect(&failed("FixedDelayRestartBackoffTimeStrategy(3)"), &["used up the restarts", "starting up"], &[]);
    expect(&failed("NoRestartBackoffTimeStrategy"), &["will not restart"], &["used up"]);
}

#[test]
fn a_pull_that_fails_for_the_nodes_sake_is_not_put_down_to_the_secret() {
    for (answer, fix) in [("no space left on device", "disk"), ("no match for platform: not found", "architecture")] {
        let output = Scene::starting("ERROR").waiting("jobmanager", "ErrImagePull", answer).run(&["diagnose"]);
        expect(&output.stdout, &[fix], &["pull secret"]);
    }
}

#[test]
fn two_failing_colours_get_one_way_out_and_a_shared_claim_is_named() {
    let both_fail = |trace: &str| {
        let recording = Recording::named("waiting-for-deletion-delay");
        let mut taken = recording.run(&["snapshot", "--show-secrets"]);
        let flink = JobManager::sound(taken.json()["at"].as_str().unwrap().parse().unwrap()).failed(trace, &IN_A_LOOP);
        for colour in ["blue", "green"] {
            taken.stdout = with_answers(&taken, &format!("{}-{colour}", recording.parent_name()), &flink);
        }
        bluegreen(["diagnose", "-f-"]).stdin(taken.stdout).output().stdout
    };
    let fenced = both_fail("a.ProducerFencedException: There is a newer producer");
    expect(&fenced, &["break each other", "Kafka transactional id", "bluegreen abort"], &["promote", "no outage"]);
    expect(&both_fail("a.TimeoutException: no broker"), &["bluegreen abort"], &["promote", "break each other"]);
}
