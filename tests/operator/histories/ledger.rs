//! The stand-in's record of each snapshot, and of what each job was given to start from. Only it says what was lost.

use serde::Deserialize;

use crate::flink::Flink;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// The operator has submitted the job. Its image may never be pulled.
    Deployed,
    /// A new JobManager has found no HA data, and so has submitted the job again as it was deployed.
    Resubmitted,
    Checkpoint,
    Savepoint,
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    event: Kind,
    pub cluster: String,
    job: String,
    pub path: Option<String>,
}

impl Entry {
    fn is_snapshot(&self) -> bool {
        matches!(self.event, Kind::Checkpoint | Kind::Savepoint)
    }
}

/// The newest state of a cluster's job at some time.
#[derive(Default)]
struct Newest {
    /// The places in the ledger of its last checkpoint and of any savepoint after that. Flink itself goes back to that
    /// checkpoint, so a start from it is no loss.
    snapshots: Vec<usize>,
    /// Whether a rewind has left them behind, so that what the job has written since does not count.
    is_abandoned: bool,
}

/// A snapshot is known by its place here and not by its path, as a rewound job writes over its earlier checkpoints.
pub struct Ledger {
    pub entries: Vec<Entry>,
    /// The user has accepted the loss from every rewind before this place.
    accepted: usize,
}

impl Ledger {
    pub fn read(flink: &Flink, accepted: usize) -> Self {
        Self { entries: flink.read("state"), accepted }
    }

    pub fn has_resubmission(&self) -> bool {
        self.entries.iter().any(|entry| entry.event == Kind::Resubmitted)
    }

    pub fn is_rewound(&self, cluster: &str) -> bool {
        self.newest(cluster, self.entries.len()).is_abandoned
    }

    pub fn newest_path(&self, cluster: &str) -> Option<&str> {
        self.entries[*self.newest(cluster, self.entries.len()).snapshots.last()?].path.as_deref()
    }

    /// The places of the deployments from this place on.
    pub fn deployments(&self, since: usize) -> impl Iterator<Item = usize> {
        (since..self.entries.len()).filter(|at| self.entries[*at].event == Kind::Deployed)
    }

    /// Whether a deployment has the newest state that the job on `cluster` had at any time since a move began.
    pub fn carries(&self, deployment: usize, cluster: &str, began: usize) -> bool {
        let source = self.source(deployment);
        (began..=deployment).any(|until| {
            let snapshots = self.newest(cluster, until).snapshots;
            source.map_or(snapshots.is_empty(), |source| snapshots.contains(&source))
        })
    }

    /// The snapshot that lay at a submission's path.
    fn source(&self, submission: usize) -> Option<usize> {
        let path = &self.entries[submission].path;
        self.entries[..submission].iter().rposition(|entry| entry.is_snapshot() && entry.path == *path)
    }

    fn newest(&self, cluster: &str, until: usize) -> Newest {
        let (mut newest, mut job) = (Newest::default(), "");
        for (at, entry) in self.entries[..until].iter().enumerate().filter(|(_, entry)| entry.cluster == cluster) {
            // The operator keeps a job's id when it deploys from HA data, which builds on whatever that holds.
            let is_same_job = std::mem::replace(&mut job, &entry.job) == entry.job;
            match entry.event {
                _ if newest.is_abandoned && is_same_job => {}
                Kind::Resubmitted if at >= self.accepted => newest.is_abandoned = self.goes_back(at, &newest),
                Kind::Deployed | Kind::Resubmitted => {
                    newest = Newest { snapshots: Vec::from_iter(self.source(at)), is_abandoned: false };
                }
                Kind::Checkpoint => newest.snapshots = vec![at],
                Kind::Savepoint => newest.snapshots.push(at),
            }
        }
        newest
    }

    /// A job that has completed no snapshot of its own loses nothing by starting over.
    fn goes_back(&self, resubmission: usize, newest: &Newest) -> bool {
        newest.snapshots.last().copied() != self.source(resubmission)
    }
}
