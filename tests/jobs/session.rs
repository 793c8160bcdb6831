//! A job on a session cluster, whose JobManager and pods belong to another object.

use crate::faults::expect_restart_loop;
use crate::gates::expect_stable;
use crate::job::{SESSION_CLUSTER, SESSION_JOB, manifest, scenario};
use crate::sound::{fail_over, start};

#[test]
fn a_session_job_is_upgraded_and_then_loops() {
    scenario(&[SESSION_JOB], |job, judge| {
        job.namespace.apply(&manifest(&[SESSION_CLUSTER]));
        start(job, judge, "session-job-started");

        judge.expect_status("session-job-preview", &job.release(&["v2"]).preview(), 0);
        judge.expect_no_alarm("session-job-upgraded", || {
            expect_stable(job.apply(), judge, "session-job-wait", "v2");
            let (old, new) = job.await_handover("v2");
            new.assert_resumes(&old);
        });

        fail_over(job, judge, "session-job-failed-over", "v2");
        job.storage.crash_every_20_seconds();
        expect_restart_loop(job, judge, "session-job-restart-loop", "v2");
    });
}
