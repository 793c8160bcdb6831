//! `rehearse` beside a job that runs: what it answers, and that it touches nothing and leaves nothing.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;
use serde_json::{Value, json};

use crate::broken::advised_restore;
use crate::job::{BLUE_GREEN, FLINK_2, Job, LAST_STATE, PATIENCE, ROCKSDB, SESSION_CLUSTER, SESSION_JOB, SHAPES};
use crate::job::{manifest, pause, scenario};
use crate::ledger;
use crate::proxy::Proxy;
use crate::scripted::{Reply, Scripted};
use crate::server::{eventually, exported};
use crate::session_cluster::Flink;
use crate::support::{Output, program};
use crate::user::User;

const ROLE: &str = "bluegreen-rehearse";
/// The address of the rig's bridge, at which a pod reaches a server of the test's.
const GATEWAY: &str = "10.244.0.1";

/// Its exit status must be this, and this reason must be among its findings.
#[track_caller]
fn expect(output: &Output, status: i32, reason: &str) -> Value {
    let answer = output.expect_status(status).json();
    assert!(answer.to_string().contains(&format!(r#""reason":"{reason}""#)), "{output}");
    answer
}

fn rehearse(user: &User, flags: &[&str]) -> Output {
    user.rehearse(&[flags, &["-ojson"]].concat())
}

fn await_nothing_left(job: &Job, kinds: &str) {
    eventually(PATIENCE, || {
        let left = job.kubectl(&["get", kinds, "--selector=kubectl-bluegreen/rehearsal", "-oname"]).stdout;
        if left.is_empty() {
            return Ok(());
        }
        pause();
        Err(left)
    });
}

/// A rehearsal's savepoint is deleted only if a checkpoint has come after it, which the last one may not have seen.
fn await_no_pile(job: &Job) {
    await_nothing_left(job, "jobs,pods,configmaps");
    eventually(PATIENCE, || match job.storage.rehearsal_savepoints() {
        0 | 1 => Ok(()),
        many => Err(format!("{many} savepoints are left")),
    });
}

fn assert_never_interrupted(job: &Job) {
    assert_eq!(job.runs().len(), 1, "the job was restarted");
    let pause = ledger::longest_pause(&job.storage.ledger());
    assert!(pause < SignedDuration::from_secs(10), "the job has stood still for {pause}");
}

#[test]
fn a_release_is_rehearsed_while_its_job_runs_on() {
    scenario(&[ROCKSDB], |job, _| {
        let user = User::with_role(job, ROLE);
        job.apply().await_run("v1");

        job.release(&["v2", "OTHER_UID"]);
        assert!(job.preview().success().stdout.contains("kubectl bluegreen rehearse -f"));
        let answer = expect(&rehearse(&user, &[]), 1, "no-operator");
        assert!(answer["todo"][0]["text"].as_str().unwrap().contains(r#".uid("count")"#), "{answer:#}");

        job.release(&["v2"]);
        let answer = expect(&rehearse(&user, &["--open"]), 0, "compatible");
        assert!(answer["whole"] == true && answer["files"].as_u64() > Some(0), "{answer:#}");

        job.edit(&json!({"job": {"upgradeMode": "stateless"}}));
        expect(&rehearse(&user, &[]), 1, "stateless");

        job.edit(&json!({"image": "registry.example.com/counter-flink1:missing"}));
        expect(&rehearse(&user, &[]), 2, "image-pull");

        await_no_pile(job);
        assert_never_interrupted(job);
        job.namespace.plugin(["diagnose", "counter"]).output().success();
    });
}

#[test]
#[ignore = "runs with --all"]
fn what_cannot_be_checked_never_passes() {
    scenario(&[], |job, _| {
        let user = User::with_role(job, ROLE);
        for input in ["", "{", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"] {
            job.namespace.plugin(["rehearse", "--yes", "-f-"]).stdin(input).output().expect_status(2);
        }
        expect(&rehearse(&user, &["--from=file:/mnt/data/nowhere"]), 2, "no-restore-point");
        expect(&rehearse(&user, &["--from=s3://state/savepoint-1"]), 2, "store-unreachable");

        job.edit(&json!({"podTemplate": {"spec": {"nodeSelector": {"disk": "none"}}}}));
        let answer = expect(&rehearse(&user, &["--from=/mnt/data/x", "--timeout=8s"]), 2, "timed-out");
        assert!(answer["problems"].to_string().contains("waiting for a node"), "{answer:#}");

        job.kubectl(&["label", "namespace", &job.namespace.name, "pod-security.kubernetes.io/enforce=baseline"]);
        let answer = expect(&rehearse(&user, &["--from=/mnt/data/x"]), 2, "pod-refused");
        assert!(answer["problems"].to_string().contains("hostPath"), "{answer:#}");
        await_no_pile(job);
    });
}

/// Kills it once the server has stored so many of its writes. False if it had fewer to make.
fn kill_after(job: &Job, writes: usize, flags: &[&str]) -> bool {
    let (stored, last_write) = mpsc::channel();
    let count = AtomicUsize::new(0);
    let proxy = Proxy::start(&job.namespace, move |request, server| {
        let reply = request.forward(server);
        let is_last = request.is_write() && reply.is_success() && count.fetch_add(1, Ordering::SeqCst) + 1 == writes;
        if is_last && stored.send(()).is_ok() { Reply::Silence } else { reply }
    });
    let args = ["rehearse", "--yes", "--open", "--timeout=40s", "-f", &job.save_manifest()];
    let mut running = job.namespace.plugin_as(&proxy.kubeconfig, args).args(flags).spawn();
    while last_write.recv_timeout(Duration::from_millis(50)).is_err() {
        if running.child().try_wait().unwrap().is_some() {
            running.wait().success();
            return false;
        }
    }
    true
}

#[test]
#[ignore = "runs with --all"]
fn killed_at_any_step_it_harms_nothing_and_the_cluster_tidies_up() {
    scenario(&[ROCKSDB, LAST_STATE], |job, _| {
        job.apply().await_run("v1");
        let kept = job.act("savepoint", &[])["path"].as_str().unwrap().to_owned();
        let checksums = job.storage.checksums(&kept);
        job.release(&["v2", "CLAIM"]);

        for flags in [&["--from", &kept][..], &[]] {
            let mut writes = 1;
            while kill_after(job, writes, flags) {
                let diagnosis = job.namespace.plugin(["diagnose", "counter", "--details"]).output();
                let mentions_it = |text: &str| text.replace(&job.namespace.name, "").contains("rehearsal");
                assert!(!mentions_it(&diagnosis.success().stdout), "{diagnosis}");
                let endpoints = job.kubectl(&["get", "endpointslices", "-oyaml"]).stdout;
                assert!(endpoints.contains("counter-rest") && !mentions_it(&endpoints), "{endpoints}");
                writes += 1;
            }
            assert!(writes > 3, "it has made only {writes} writes");
        }
        await_nothing_left(job, "jobs,pods,configmaps");
        User::with_role(job, ROLE).rehearse(&[]).success();
        await_no_pile(job);
        assert_eq!(job.storage.checksums(&kept), checksums);
        assert_never_interrupted(job);
    });
}

/// The operator would start the job from it, were the job cancelled now.
#[test]
#[ignore = "runs with --all"]
fn a_savepoint_stays_while_it_is_the_newest_state_and_goes_after_a_cutover() {
    scenario(&[FLINK_2, BLUE_GREEN], |job, _| {
        let user = User::with_role(job, ROLE);
        job.setting("execution.checkpointing.interval", "10 h").apply().await_run("v1");
        job.wait(&[]).success();
        job.release(&["v2", "OTHER_TYPE"]);
        let first = expect(&rehearse(&user, &["--open"]), 1, "value-type")["path"].as_str().unwrap().to_owned();
        job.await_counts(5);
        assert!(job.storage.has(&first));

        job.release(&["v2"]).apply().await_run("v2");
        job.wait(&[]).success();
        let second = expect(&rehearse(&user, &["--open"]), 0, "compatible")["path"].as_str().unwrap().to_owned();
        await_no_pile(job);
        assert!(job.storage.has(&second) && !job.storage.has(&first));
    });
}

#[test]
#[ignore = "runs with --all"]
fn the_jar_of_a_session_job_is_fetched() {
    scenario(&[SESSION_JOB], |job, _| {
        let user = User::with_role(job, ROLE);
        job.namespace.apply(&manifest(&[SESSION_CLUSTER]));
        job.apply().await_run("v1");
        expect(&rehearse(&user, &[]), 2, "refused");

        let jar = fs::read(exported("RIG_IMAGES").join("counter-flink1/usrlib/counter.jar")).unwrap();
        let server = Scripted::start_at(GATEWAY, move |request| match request.header("authorization") {
            Some("Bearer only-for-this-test") => {
                let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", jar.len());
                Reply::Raw([head.as_bytes(), &jar].concat())
            }
            _ => Reply::new(403, &[], ""),
        });
        job.edit(&json!({"job": {"jarURI": format!("{}/counter.jar", server.url)}}));
        expect(&rehearse(&user, &[]), 2, "jar-not-fetched");
        job.setting("kubernetes.operator.user.artifacts.http.header", "Authorization:Bearer only-for-this-test");
        expect(&rehearse(&user, &["--open"]), 0, "compatible");
        job.release(&["v2", "OTHER_UID"]);
        expect(&rehearse(&user, &[]), 1, "no-operator");
        await_no_pile(job);
        assert_never_interrupted(job);
    });
}

#[test]
#[ignore = "runs with --all"]
fn after_a_failed_restore_the_advised_rehearsal_tells_the_releases_apart() {
    scenario(&[], |job, _| {
        let user = User::with_role(job, ROLE);
        job.apply().await_run("v1");
        job.release(&["v2", "OTHER_UID"]).apply();
        eventually(PATIENCE, || {
            pause();
            let diagnosis = job.namespace.plugin(["diagnose", "counter"]).output();
            let advice = format!("rehearse -f MANIFEST -n {} --open", job.namespace.name);
            if diagnosis.stdout.contains(&advice) { Ok(()) } else { Err(diagnosis) }
        });
        let advised = ["--open"];
        expect(&rehearse(&user, &advised), 1, "no-operator");
        job.release(&["v3", "OTHER_TYPE"]);
        expect(&rehearse(&user, &advised), 1, "value-type");
        job.release(&["v4"]);
        expect(&rehearse(&user, &advised), 0, "compatible");

        // There is no HA data, so the operator takes the release by itself only if the JobManager was never ready.
        job.apply();
        let needs_restore = eventually(PATIENCE, || {
            pause();
            let status = job.namespace.get(&job.object)["status"].take();
            let is_refused = status["error"].to_string().contains("Manual restore required");
            if is_refused || job.last_run().release == "v4" { Ok(is_refused) } else { Err(status) }
        });
        if needs_restore {
            let restore = advised_restore(&job.namespace.plugin(["diagnose", "counter", "-ojson"]).output());
            job.namespace.plugin(restore).arg("--yes").output().success();
        }
        let (old, new) = job.await_handover("v4");
        new.assert_resumes(&old);
    });
}

#[test]
#[ignore = "runs with --all"]
fn state_on_s3_is_checked_with_the_keys_of_the_job_alone() {
    scenario(&[SHAPES, ROCKSDB], |job, _| {
        let folder = job.storage.folder().join("minio");
        fs::create_dir_all(folder.join("state")).unwrap();
        let address = format!("{GATEWAY}:9000");
        let minio =
            program(exported("TEST_MINIO").to_str().unwrap()).args(["server", "--address", &address]).arg(&folder);
        let minio = minio.env("HOME", &folder).env("MINIO_BROWSER", "off").env("MINIO_UPDATE", "off");
        let _minio = minio.env("MINIO_ROOT_USER", "tester").env("MINIO_ROOT_PASSWORD", "only-for-this-test").spawn();
        job.edit(&json!({"flinkConfiguration": {
            "execution.checkpointing.dir": "s3://state/checkpoints",
            "execution.checkpointing.savepoint-dir": "s3://state/savepoints",
            "s3.endpoint": format!("http://{address}"),
            "s3.path.style.access": "true",
            "s3.access-key": "tester",
            "s3.secret-key": "only-for-this-test",
        }}));
        let user = User::with_role(job, ROLE);
        job.apply().wait(&[]).success();

        job.release(&["v2", "RENAMED"]);
        let output = rehearse(&user, &["--open"]);
        assert_eq!(expect(&output, 1, "renamed")["whole"], true);
        assert!(!output.to_string().contains("only-for-this-test"), "{output}");

        let saved = job.act("savepoint", &[])["path"].as_str().unwrap().to_owned();
        job.release(&["v2"]).edit(&Flink::V2.spec());
        expect(&rehearse(&user, &["--open", "--from", &saved]), 0, "compatible");

        // MinIO keeps each object as a folder.
        let objects = fs::read_dir(folder.join(saved.trim_start_matches("s3://"))).unwrap();
        let object = objects.map(|entry| entry.unwrap().path()).find(|path| !path.ends_with("_metadata"));
        fs::remove_dir_all(object.unwrap()).unwrap();
        assert_eq!(expect(&rehearse(&user, &["--from", &saved]), 1, "files-missing")["whole"], false);

        job.setting("s3.secret-key", "not-the-right-one");
        expect(&rehearse(&user, &["--from", &saved]), 2, "store-unreachable");
    });
}
