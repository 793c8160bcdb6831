//! Flink 2.2 reads the state of 1.20, but 1.20 cannot read that of 2.2.

use crate::job::{FLINK_2, Job, manifest, scenario};
use crate::user::User;

/// The job must run on Flink 2, and goes on doing so.
pub fn expect_no_way_to_flink_1(job: &Job) {
    let runs = job.runs().len();
    let flags = ["--state=current", "-f", &job.save(&manifest(&[]))];
    User::administrator(job).expect_refusal("rollback", &flags);
    job.await_counts(3);
    assert_eq!(job.runs().len(), runs, "the job should have run on");
}

#[test]
#[ignore = "runs with --all"]
fn only_the_state_from_before_the_release_goes_back_to_flink_1() {
    scenario(&[], |job, _| {
        job.apply().await_run("v1");
        let (old, release) = job.edit(&manifest(&[FLINK_2])["spec"]).release(&["v2"]).apply().await_handover("v2");
        release.assert_resumes(&old);
        expect_no_way_to_flink_1(job);

        let flags = ["--state=before-release", "-f", &job.save(&manifest(&[])), "--accept=state-loss"];
        User::administrator(job).act("rollback", &flags);
        job.await_run("v1").assert_resumes(&old);
    });
}
