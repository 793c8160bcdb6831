//! Holds the plugin's answers against what a scenario knows to be so.
//!
//! A wrong answer fails the test only at its end, so that one run shows every situation that the plugin misjudges.

use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::diagnosis::Expected;
use crate::job::pause;
use crate::server::{Namespace, exported};
use crate::support::Output;

/// How long the plugin may take to call a situation what it is, once the ledger shows it.
const GRACE: Duration = Duration::from_mins(3);

pub struct Judge<'a> {
    namespace: &'a Namespace,
    object: &'a str,
    misjudged: Mutex<Vec<String>>,
}

impl<'a> Judge<'a> {
    pub fn new(namespace: &'a Namespace, object: &'a str) -> Self {
        Self { namespace, object, misjudged: Mutex::default() }
    }

    /// `diagnose` must come to say this. The situation's name is also that of its snapshot.
    pub fn expect(&self, situation: &str, expected: Expected) {
        let deadline = Instant::now() + GRACE;
        while let Err(complaint) = self.diagnose(expected) {
            if Instant::now() > deadline {
                return self.complain(situation, &complaint);
            }
            pause();
        }
        if let Some(folder) = env::var_os("RECORD_SNAPSHOTS") {
            save(folder.as_ref(), &format!("{situation}.json"), &self.snapshot().success().stdout);
        }
    }

    /// `diagnose` must raise no alarm at any time during `steps`, and call the job healthy after them.
    pub fn expect_no_alarm(&self, situation: &str, steps: impl FnOnce()) {
        thread::scope(|scope| {
            // Dropping the sender ends the polling, after a panic too.
            let (_playing, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                loop {
                    if let Err(complaint) = self.diagnose(Expected::no_alarm()) {
                        return self.complain(&format!("{situation}-meanwhile"), &complaint);
                    }
                    if ended.try_recv() == Err(TryRecvError::Disconnected) {
                        return;
                    }
                    pause();
                }
            });
            steps();
        });
        self.expect(situation, Expected::healthy());
    }

    /// A gate must exit with `status`.
    pub fn expect_status(&self, situation: &str, output: &Output, status: i32) {
        self.expect_that(situation, output, output.status == status, &format!("it should exit {status}"));
    }

    /// `holds` must be true of a command that has just ended.
    pub fn expect_that(&self, situation: &str, output: &Output, holds: bool, complaint: &str) {
        if !holds {
            self.complain(situation, &format!("{complaint}\n{output}"));
        }
    }

    pub fn conclude(self) {
        let misjudged = self.misjudged.into_inner().expect("no thread panics with the lock");
        assert!(misjudged.is_empty(), "the plugin misjudged {misjudged:?}");
    }

    fn diagnose(&self, expected: Expected) -> Result<(), String> {
        expected.check(|flags| self.namespace.plugin(["diagnose", self.object]).args(flags).output())
    }

    #[expect(clippy::print_stderr, reason = "the test harness shows it if the test fails")]
    fn complain(&self, situation: &str, complaint: &str) {
        let folder = exported("TEST_DIR").join("misjudged");
        save(&folder, &format!("{situation}.json"), &self.snapshot().stdout);
        save(&folder, &format!("{situation}.txt"), complaint);
        eprintln!("=== {situation}, whose snapshot is in {}: {complaint}", folder.display());
        self.misjudged.lock().expect("no thread panics with the lock").push(situation.to_owned());
    }

    fn snapshot(&self) -> Output {
        self.namespace.plugin(["snapshot", self.object]).output()
    }
}

fn save(folder: &Path, name: &str, text: &str) {
    fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), text)).expect("the folder is writable");
}
