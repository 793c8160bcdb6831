//! The counter job's own account of what it did, which owes nothing to the operator or the plugin.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// The counting task, from one start to its end.
#[derive(Clone, Debug)]
pub struct Run {
    id: String,
    pub release: String,
    pub started_at: Timestamp,
    /// The count in the state that it was given.
    pub restored: u64,
    pub reached: u64,
    pub crashed: bool,
}

impl Run {
    /// Not one record was lost or counted twice, as after a stop with a savepoint.
    #[track_caller]
    pub fn assert_resumes(&self, earlier: &Self) {
        assert_eq!(self.restored, earlier.reached, "{self:?} does not resume {earlier:?}");
    }

    /// It started from a checkpoint or savepoint that `earlier` took.
    #[track_caller]
    pub fn assert_continues(&self, earlier: &Self) {
        let taken_by_earlier = earlier.restored + 1..=earlier.reached;
        assert!(taken_by_earlier.contains(&self.restored), "{self:?} does not continue {earlier:?}");
    }
}

/// Every run so far, in the order of their starts.
pub fn read(path: &Path) -> Vec<Run> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
        other => other.expect("the ledger is readable"),
    };
    let mut runs = Vec::new();
    for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let [time, release, id, entry, count] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("the ledger has a malformed line: {line}");
        };
        let count = count.parse().expect("a count is a number");
        if entry == "start" {
            runs.push(Run {
                id: id.to_owned(),
                release: release.to_owned(),
                started_at: time.parse().expect("a line begins with its time"),
                restored: count,
                reached: count,
                crashed: false,
            });
        }
        let run = runs.iter_mut().rfind(|run| run.id == id).expect("a run begins with its start");
        run.reached = count;
        run.crashed = entry == "crash";
    }
    runs
}

/// What the job had last counted at that time.
pub fn count_at(path: &Path, time: Timestamp) -> u64 {
    let text = fs::read_to_string(path).expect("the ledger is readable");
    let is_earlier = |line: &&str| {
        let written = line.split(' ').next().and_then(|word| word.parse::<Timestamp>().ok());
        written.is_some_and(|written| written <= time)
    };
    let line = text.lines().rfind(is_earlier).expect("the job had begun by then");
    line.rsplit(' ').next().and_then(|count| count.parse().ok()).expect("a line ends with a count")
}

/// The longest time between two of its lines.
pub fn longest_pause(path: &Path) -> SignedDuration {
    let text = fs::read_to_string(path).expect("the ledger is readable");
    let times: Vec<Timestamp> = text.lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect();
    times.windows(2).map(|pair| pair[1].duration_since(pair[0])).max().expect("the job has counted")
}
