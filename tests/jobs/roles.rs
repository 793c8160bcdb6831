//! The shipped roles are enough to prove that state is kept, and enough to see that it would not be.

use crate::job::{CHECKPOINT_INTERVAL, ROCKSDB, scenario};
use crate::newest::{RETAINED, restore_latest_from_a_cluttered_copy};
use crate::restores::rewind_and_keep_down;
use crate::user::User;

#[test]
fn a_sound_job_is_restarted_suspended_resumed_and_rolled_back() {
    scenario(&[], |job, _| {
        let (editor, restorer) = (User::with_role(job, "bluegreen-edit"), User::with_role(job, "bluegreen-restore"));
        let expect_resumed = |release| {
            let (old, new) = job.await_handover(release);
            new.assert_resumes(&old);
        };
        let earlier = job.save_manifest();
        job.release(&["v2"]).apply().await_run("v2");

        editor.act("restart", &[]);
        expect_resumed("v2");

        editor.act("suspend", &[]);
        editor.act("resume", &[]);
        expect_resumed("v2");

        restorer.act("rollback", &["--state=current", "-f", &earlier]);
        expect_resumed("v1");
        assert_eq!(job.runs().len(), 4, "each action should have started the job once");
    });
}

#[test]
fn a_rewound_job_is_left_alone_until_it_is_restored() {
    scenario(&[ROCKSDB, RETAINED], |job, judge| {
        let (editor, restorer) = (User::with_role(job, "bluegreen-edit"), User::with_role(job, "bluegreen-restore"));
        let earlier = job.with_ha().save_manifest();
        job.apply().await_run("v1");
        job.release(&["v2"]).apply().await_run("v2");
        job.await_counts(3 * CHECKPOINT_INTERVAL);
        let saved = job.last_run().reached;
        job.await_checkpoint();
        rewind_and_keep_down(job);

        job.release(&["v3"]);
        let expect_guarded = |situation| {
            for (user, verb, flags) in
                [(&editor, "restart", &[][..]), (&restorer, "rollback", &["--state=current", "-f", &earlier])]
            {
                user.expect_hazard(verb, flags, "state-loss");
                let patch = user.run(verb, &[flags, &["-opatch"]].concat());
                assert_eq!(patch.expect_status(2).stdout, "", "{patch}");
            }
            judge.expect_status(situation, &job.preview(), 1);
        };
        expect_guarded("rewound-preview");
        job.kubectl(&["delete", "events", "--all"]);
        expect_guarded("rewound-preview-without-events");

        restore_latest_from_a_cluttered_copy(job, "v2", saved);
    });
}
