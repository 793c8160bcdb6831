//! Flink's options that have had several names. Which name counts depends on the job's version of Flink.

use crate::flink::api::java;
use crate::flink::api::spec::flatten::Table;
use crate::snapshot::Read;

pub struct FlinkOption {
    /// Every name. The first is one that all supported versions know.
    pub names: &'static [&'static str],
    /// The name that wins over the others, and the version from which Flink knows it.
    newest: (&'static str, (u32, u32)),
}

impl FlinkOption {
    const fn renamed_in_1_20(names: &'static [&'static str]) -> Self {
        Self { names, newest: (names[names.len() - 1], (1, 20)) }
    }

    /// The names that this version reads, in the order in which it looks for them.
    pub fn names_in(&self, flink: Option<(u32, u32)>) -> Vec<&'static str> {
        let (newest, since) = self.newest;
        let mut names: Vec<_> = self.names.iter().copied().filter(|name| *name != newest).collect();
        if flink.is_none_or(|version| version >= since) {
            names.insert(0, newest);
        }
        names
    }
}

pub const CHECKPOINT_DIRECTORY: FlinkOption = FlinkOption::renamed_in_1_20(&[
    "state.checkpoints.dir",
    "state.backend.fs.checkpointdir",
    "execution.checkpointing.dir",
]);
pub const SAVEPOINT_DIRECTORY: FlinkOption = FlinkOption::renamed_in_1_20(&[
    "state.savepoints.dir",
    "savepoints.state.backend.fs.dir",
    "execution.checkpointing.savepoint-dir",
]);
pub const CREATE_SUBDIRECTORY: FlinkOption =
    FlinkOption::renamed_in_1_20(&["state.checkpoints.create-subdir", "execution.checkpointing.create-subdir"]);
pub const RETAINED_CHECKPOINTS: FlinkOption =
    FlinkOption::renamed_in_1_20(&["state.checkpoints.num-retained", "execution.checkpointing.num-retained"]);
pub const CLAIM_MODE: FlinkOption =
    FlinkOption::renamed_in_1_20(&["execution.savepoint-restore-mode", "execution.state-recovery.claim-mode"]);
pub const START_PATH: FlinkOption =
    FlinkOption::renamed_in_1_20(&["execution.savepoint.path", "execution.state-recovery.path"]);
pub const IGNORE_UNCLAIMED_STATE: FlinkOption = FlinkOption::renamed_in_1_20(&[
    "execution.savepoint.ignore-unclaimed-state",
    "execution.state-recovery.ignore-unclaimed-state",
]);
pub const STATE_BACKEND: FlinkOption =
    FlinkOption { names: &["state.backend", "state.backend.type"], newest: ("state.backend.type", (1, 17)) };
/// The operator reads this one itself, under any of its names.
pub const HA_TYPE: &[&str] = &["high-availability.type", "high-availability", "recovery.mode"];

/// The value under the first of these names that `table` has. A blank value is `Absent`, and so hides any default.
pub fn first_value(table: &Table, names: &[&str]) -> Option<Read<String>> {
    let value = java::trim(names.iter().find_map(|name| table.get(*name))?);
    Some(if value.is_empty() { Read::Absent } else { Read::Present(value.to_owned()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_new_name_wins_from_1_20_and_means_nothing_before() {
        let old = ["state.checkpoints.dir", "state.backend.fs.checkpointdir"];
        assert_eq!(CHECKPOINT_DIRECTORY.names_in(Some((1, 19))), old);
        assert_eq!(CHECKPOINT_DIRECTORY.names_in(Some((1, 20))), ["execution.checkpointing.dir", old[0], old[1]]);
    }
}
