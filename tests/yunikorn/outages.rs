//! A scheduler that does not schedule.

use std::fs;

use crate::cluster::{Cluster, LATER, PATIENCE, SCHEDULER, admin, ask, config, expect_words, store_text};
use crate::server::{eventually, exported};
use crate::support::Run;

const TARGET: &str = "-n yunikorn";

fn signal(name: &str) {
    let pid = fs::read_to_string(exported("TEST_DIR").join("scheduler.pid")).unwrap();
    Run::new("/bin/sh").args(["-c", &format!("kill -{name} {pid}")]).output().success();
}

fn await_healthy(cluster: &Cluster) {
    eventually(PATIENCE, || {
        let output = cluster.run(&format!("diagnose {TARGET} -ojson"));
        let report = output.json();
        if report["subjects"][0]["verdict"] == "healthy" && report["notChecked"][0].is_null() {
            Ok(())
        } else {
            Err(output)
        }
    });
}

#[test]
fn a_deadlock_is_told_from_silence() {
    let text = config("{name: batch}");
    let cluster = Cluster::running(&text);
    await_healthy(&cluster);

    // To whoever asks, a process that is stopped is as one behind a firewall.
    signal("STOP");
    let silent = cluster.run(&format!("diagnose {TARGET} --request-timeout=3s"));
    signal("CONT");
    expect_words(&silent.success().stdout, &["firewall", "Not checked"]);

    let renamed = text.replace("name: default", "name: other");
    expect_words(&cluster.feed("scheduler apply -f- --yes", &renamed).expect_status(2).stderr, &["scheduler-deadlock"]);
    store_text(&renamed);
    eventually(PATIENCE, || ask("partitions").map_or(Ok(()), Err));
    store_text(&text);
    cluster.submit("waiting", "batch", "1");
    let report = cluster.await_cause(&format!("{TARGET} --request-timeout=3s"), "scheduler-deadlocked");
    expect_words(&report, &["rollout restart"]);
    cluster.await_cause("pod/waiting --request-timeout=3s", "scheduler-deadlocked");

    admin(&["rollout", "restart", SCHEDULER]);
    cluster.await_phase("waiting", "Running");
    await_healthy(&cluster);

    store_text(&renamed);
    admin(&["rollout", "restart", SCHEDULER]);
    eventually(PATIENCE, || ask("partitions").filter(|all| all[0]["name"] == "other").ok_or("it has not restarted"));
    // Whether the pod that runs is failed too depends on whether the scheduler hears of it or of its node first.
    cluster.submit("late", "batch", "1");
    cluster.await_phase("late", "Failed");
    expect_words(&cluster.await_cause(TARGET, "queue-config-useless"), &["no partition is named default"]);
}

#[test]
fn a_scheduler_with_no_pod_or_a_crashing_one_is_stuck() {
    let text = config("{name: batch}");
    let cluster = Cluster::running(&text);
    admin(&["scale", SCHEDULER, "--replicas=0"]);
    expect_words(&cluster.await_cause(TARGET, "scheduler-down"), &["scaled to zero", "--replicas=1"]);
    cluster.submit("waiting", "batch", "1");
    cluster.await_cause("pod/waiting", "scheduler-down");

    store_text("partitions: [{name: default, queus: []}]");
    admin(&["scale", SCHEDULER, "--replicas=1"]);
    let report = eventually(PATIENCE, || {
        let output = cluster.run(&format!("diagnose {TARGET} --details"));
        if output.stdout.contains("CrashLoopBackOff") { Ok(output.stdout) } else { Err(output) }
    });
    println!("{report}");
    expect_words(&report, &["queue-config-invalid", "scheduler-down"]);
    assert!(!report.contains("Do not restart"), "{report}");

    assert_eq!(
        cluster.feed("scheduler apply -f- --yes -ojson", &text).success().json()["plans"][0]["outcome"],
        "applied"
    );
    cluster.await_phase("waiting", "Running");
}

#[test]
fn an_unknown_rule_is_refused_at_a_reload_and_fails_every_pod_at_a_restart() {
    let text = config("{name: batch}");
    let cluster = Cluster::running(&text);
    cluster.start("resident", "batch", "1");
    store_text(&text.replace("provided", "providd"));
    let target = format!("{TARGET} {LATER}");
    expect_words(
        &cluster.await_cause(&target, "queue-config-unloadable"),
        &["Do not restart it yet", "scheduler diff"],
    );

    admin(&["rollout", "restart", SCHEDULER]);
    cluster.await_phase("resident", "Failed");
    eventually(PATIENCE, || {
        let output = cluster.run(&format!("diagnose {target}"));
        if output.stdout.contains("has already restarted into this config") { Ok(()) } else { Err(output) }
    });
}
