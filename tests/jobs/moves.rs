//! A move loses no record and repeats none, however often it is cut short.

use serde_json::{Value, json};

use crate::job::{BLUE_GREEN, FLINK_2, Job, LAST_STATE, PATIENCE, manifest, scenario};
use crate::killing::killed_after_each_write;
use crate::server::eventually;
use crate::user::User;

fn renamed(patches: &[&str], name: &str) -> Value {
    let mut manifest = manifest(patches);
    manifest["metadata"]["name"] = name.into();
    manifest
}

/// Had the two ever run together, the old one would have counted past the new one's start.
#[track_caller]
fn expect_exact_move(job: &Job, from: &str, to: &Value) {
    let (before, file) = (job.runs().len(), job.save(to));
    let (output, killed) = killed_after_each_write(&job.namespace, &["move", from, "-f", &file]);
    assert!(output.status == 0 && killed >= 2, "{output}");
    expect_one_more_run(job, before);
    assert!(job.namespace.get(from).to_string().contains(r#""state":"suspended""#));
}

#[track_caller]
fn expect_one_more_run(job: &Job, before: usize) {
    let runs = eventually(PATIENCE, || Some(job.runs()).filter(|runs| runs.len() > before).ok_or("no new run"));
    assert_eq!(runs.len(), before + 1, "{runs:#?}");
    runs[before].assert_resumes(&runs[before - 1]);
}

#[test]
fn a_plain_job_moves_to_blue_green() {
    scenario(&[], |job, _| {
        job.apply().await_run("v1");
        let parent = manifest(&[BLUE_GREEN]);
        let preview = |manifest: &Value| {
            job.namespace.plugin(["preview", "-f-", "--fail-on=at-risk"]).stdin(manifest.to_string()).output()
        };
        assert!(preview(&parent).expect_status(1).stdout.contains("bluegreen move"));

        let mut unmounted = parent.clone();
        unmounted["spec"]["template"]["spec"]["podTemplate"].take();
        User::with_role(job, "bluegreen-create").expect_hazard(
            "move",
            &["-f", &job.save(&unmounted)],
            "unchecked-path",
        );

        expect_exact_move(job, &job.object, &parent);
        preview(&parent).success();
        assert!(preview(&job.manifest()).expect_status(1).stdout.contains("both-running"));
        let resume = job.namespace.plugin(["resume", &job.object, "--yes"]).output();
        assert!(resume.expect_status(1).stdout.contains("It was moved"), "{resume}");
    });
}

#[test]
#[ignore = "runs with --all"]
fn a_parent_of_flink_2_moves_to_a_plain_job_and_that_is_renamed_and_moved_back() {
    scenario(&[FLINK_2, LAST_STATE, BLUE_GREEN], |job, _| {
        job.apply().await_run("v1");
        let plain = [FLINK_2, LAST_STATE];
        expect_exact_move(job, &job.object, &renamed(&plain, "first"));
        expect_exact_move(job, "flinkdep/first", &renamed(&plain, "second"));
        assert_eq!(job.namespace.get("flinkdep/first")["spec"]["job"]["upgradeMode"], "last-state");

        let before = job.runs().len();
        let stopped = job.namespace.plugin(["suspend", "second", "--savepoint", "--yes", "-ojson"]).output();
        let path = stopped.success().json()["plans"][0]["path"].take();
        for (start, status) in [(path.clone(), 0), (json!("file:///mnt/data/savepoints/older"), 1), (Value::Null, 1)] {
            let mut by_hand = renamed(&plain, "third");
            by_hand["spec"]["job"]["initialSavepointPath"] = start;
            job.mounted(&["preview", "-f", &job.save(&by_hand), "--fail-on=at-risk"]).expect_status(status);
        }
        let from = format!("--from={}", path.as_str().expect("the path is printed"));
        let stale = job.namespace.plugin(["restore", "first", "--from=latest", "--yes"]).output();
        assert!(stale.expect_status(2).stderr.contains("state-loss"), "{stale}");
        job.namespace.plugin(["restore", "first", &from, "--yes"]).output().success();
        expect_one_more_run(job, before);
        job.namespace.plugin(["resume", "second", "--yes"]).output().expect_status(1);
    });
}
