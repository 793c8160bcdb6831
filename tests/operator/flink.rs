//! The stand-in for Flink: what a test can make it do, and what it saw.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use strum::Display;

use crate::decisions::Decision;
use crate::passes::Pass;
use crate::server::exported;

#[derive(Clone, Copy, Debug, Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Fault {
    /// The JobManager's pod stays in `ImagePullBackOff`.
    ImageMissing,
    /// A running job reports `RESTARTING`.
    JobRestarting,
    /// A running job ends as `FAILED`, and leaves a checkpoint.
    JobFails,
    /// The JobManager's Deployment is deleted, once. It takes a cluster's name only.
    JobManagerLost,
    /// An application's JobManager gets a new pod, once. It takes a cluster's name only.
    PodReplaced,
    /// The same pod's container is killed and restarted, once. It takes a cluster's name only.
    ContainerKilled,
    /// A cancelled job reports `CANCELLING` until the fault is lifted.
    CancelHangs,
    /// A job that starts meanwhile never completes a checkpoint.
    NoCheckpoints,
    /// The request for a savepoint fails.
    SavepointRefused,
    /// A savepoint is accepted and then fails.
    SavepointFails,
    /// Savepoints read as pending until the fault is lifted.
    SavepointSlow,
    /// A savepoint triggered meanwhile never ends.
    SavepointHangs,
    /// The cluster cannot be deleted, so its FlinkDeployment keeps its finalizer. It takes a child's name only.
    CleanupBlocked,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum What {
    Started,
    Saved,
    Stopped,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Event {
    #[serde(rename = "event")]
    pub what: What,
    pub job: String,
    pub cluster: String,
    pub image: String,
    /// The one just taken, or the one that the job started from.
    pub savepoint: Option<String>,
}

/// A point in the history of a namespace's jobs.
#[derive(Clone, Copy)]
pub struct Moment(usize);

/// One namespace's part of the folder shared with the host.
pub struct Flink(PathBuf);

impl Flink {
    pub fn new(namespace: &str) -> Self {
        let folder = exported("TEST_EXCHANGE").join(namespace);
        fs::create_dir(&folder).expect("the folder is writable");
        Self(folder)
    }

    /// Switches a fault on for a child's name or an image.
    pub fn inject(&self, fault: Fault, subject: &str) {
        fs::write(self.marker(fault, subject), "").expect("the folder is writable");
    }

    pub fn lift(&self, fault: Fault, subject: &str) {
        fs::remove_file(self.marker(fault, subject)).expect("the fault was injected");
    }

    pub fn now(&self) -> Moment {
        Moment(self.events().len())
    }

    /// Asserts that one job runs, on `image`, and that no state was lost on the way: it started from the newest
    /// savepoint there was, which descends from the first job's state.
    #[track_caller]
    pub fn assert_runs_with_all_state(&self, image: &str) {
        let events = self.events();
        let of = |what| events.iter().enumerate().filter(move |(_, event)| event.what == what);
        let running: Vec<_> =
            of(What::Started).filter(|(_, start)| of(What::Stopped).all(|(_, stop)| stop.job != start.job)).collect();
        let [(mut started, job)] = running[..] else { panic!("not exactly one job runs: {events:#?}") };
        assert_eq!(job.image, image, "{events:#?}");

        // Only the first job may start from anything else: the manifest's own restore point, or none.
        while events[started].job != events[0].job {
            let newest = of(What::Saved).rfind(|(index, _)| *index < started);
            let (_, newest) = newest.unwrap_or_else(|| panic!("a job was replaced with no savepoint: {events:#?}"));
            assert_eq!(events[started].savepoint, newest.savepoint, "not the newest savepoint: {events:#?}");
            (started, _) = of(What::Started).find(|(_, start)| start.job == newest.job).expect("a saved job started");
        }
    }

    /// Asserts that the newest job started from a savepoint taken after `moment`.
    #[track_caller]
    pub fn assert_restored_from_after(&self, moment: Moment) {
        let (events, restored) = (self.events(), self.restore_point());
        let is_source = |event: &Event| event.what == What::Saved && event.savepoint == restored;
        assert!(events[moment.0..].iter().any(is_source), "an older savepoint was used: {events:#?}");
    }

    /// The savepoint that the newest job started from.
    pub fn restore_point(&self) -> Option<String> {
        self.events().into_iter().rfind(|event| event.what == What::Started)?.savepoint
    }

    /// Every pass of the Blue/Green controller so far.
    pub fn passes(&self) -> Vec<Pass> {
        self.read("passes")
    }

    pub fn last_pass(&self) -> Option<Pass> {
        self.log("passes").lines().next_back().map(parse)
    }

    /// Every pass of the other two controllers so far.
    pub fn decisions(&self) -> Vec<Decision> {
        self.read("decisions")
    }

    pub fn last_decision(&self, matches: impl Fn(&Decision) -> bool) -> Option<Decision> {
        self.log("decisions").lines().rev().take(20).map(parse).find(matches)
    }

    /// The starts of the jobs that have not stopped.
    pub fn running(&self) -> Vec<Event> {
        let events = self.events();
        let is_last = |at: usize| events[at..].iter().all(|it| it.what != What::Stopped || it.job != events[at].job);
        (0..events.len())
            .filter(|at| events[*at].what == What::Started && is_last(*at))
            .map(|at| events[at].clone())
            .collect()
    }

    pub fn since(&self, moment: Moment, what: What) -> Vec<Event> {
        self.events().into_iter().skip(moment.0).filter(|event| event.what == what).collect()
    }

    pub fn events(&self) -> Vec<Event> {
        self.read("flink")
    }

    pub fn read<T: DeserializeOwned>(&self, log: &str) -> Vec<T> {
        self.log(log).lines().map(parse).collect()
    }

    /// The log up to its last whole line. It does not exist before its first.
    fn log(&self, name: &str) -> String {
        let mut text = fs::read_to_string(self.0.join(format!("{name}.jsonl"))).unwrap_or_default();
        text.truncate(text.rfind('\n').unwrap_or(0));
        text
    }

    fn marker(&self, fault: Fault, subject: &str) -> PathBuf {
        self.0.join(format!("{fault}@{subject}"))
    }
}

fn parse<T: DeserializeOwned>(line: &str) -> T {
    serde_json::from_str(line).expect("the host logs JSON")
}
