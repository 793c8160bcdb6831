//! Blue/Green transitions, where the operator promotes any job that it has once seen running.

use crate::faults::expect_restart_loop;
use crate::gates::{expect_stable, expect_unstable};
use crate::job::{BLUE_GREEN, scenario};
use crate::sound::start;

#[test]
fn a_sound_release_and_then_one_that_crashes() {
    scenario(&[BLUE_GREEN], |job, judge| {
        start(job.deletion_delay("1 h"), judge, "bluegreen-started");

        judge.expect_status("bluegreen-preview", &job.release(&["v2"]).preview(), 0);
        judge.expect_no_alarm("bluegreen-promoted", || {
            let output = job.apply().wait(&["--until", "ready"]);
            let green = job.namespace.find("flinkdeployment/counter-green").unwrap_or_default();
            let both_run = green["status"]["jobStatus"]["state"] == "RUNNING"
                && job.namespace.find("flinkdeployment/counter-blue").is_some();
            let complaint = "it should exit 0 once green runs, while blue is still there";
            judge.expect_that("bluegreen-until-ready", &output, output.status == 0 && both_run, complaint);

            expect_stable(job.deletion_delay("0 s").apply(), judge, "bluegreen-wait", "v2");
            job.await_field(&job.object, "/status/blueGreenState", "ACTIVE_GREEN");
            let (blue, green) = job.await_handover("v2");
            green.assert_continues(&blue);
        });

        expect_unstable(job.release(&["v3", "CRASH"]).apply(), judge, "bluegreen-crashing-release-wait", "v3");
        expect_restart_loop(job, judge, "bluegreen-restart-loop", "v3");
    });
}
