//! The ids of the causes that a FlinkDeployment or FlinkSessionJob can have. A cause is listed above those that it
//! explains.

use crate::analysis::finding::{Cause, causes};
pub use crate::yunikorn::causes::UNSCHEDULABLE;

causes! {
    OPERATOR_NOT_RECONCILING = "operator-not-reconciling",
    FINALIZER_BLOCKED = "finalizer-blocked",
    UNSUPPORTED_FLINK_VERSION = "unsupported-flink-version",
    VALIDATION_ERROR = "validation-error",
    SESSION_CLUSTER_UNAVAILABLE = "session-cluster-unavailable",
    CHECKPOINT_NOT_ADDRESSABLE = "checkpoint-not-addressable",
    HA_METADATA_MISSING = "ha-metadata-missing",
    QUOTA_EXCEEDED = "quota-exceeded",
    POD_REFUSED = "pod-refused",
    UNSCHEDULABLE,
    IMAGE_PULL = "image-pull",
    POD_CONFIG_ERROR = "pod-config-error",
    RESTORE_FAILED = "restore-failed",
    CRASH_LOOP = "crash-loop",
    REDEPLOY_LOOP = "redeploy-loop",
    UPGRADE_SAVEPOINT_FAILED = "upgrade-savepoint-failed",
    STUCK_UPGRADING = "stuck-upgrading",
    INHERITED_STATUS = "inherited-status",
    SAVEPOINT_IGNORED = "savepoint-ignored",
    JOBMANAGER_MISSING = "jobmanager-missing",
    JOB_NOT_FOUND = "job-not-found",
    JOBMANAGER_UNRESPONSIVE = "jobmanager-unresponsive",
    TASKMANAGERS_NOT_RUNNING = "taskmanagers-not-running",
    KILLED_FOR_MEMORY = "killed-for-memory",
    STATE_REWOUND = "state-rewound",
    STATE_SKIPPED = "state-skipped",
    JOB_FAILING = "job-failing",
    SUSPENDED_JOB_RUNNING = "suspended-job-running",
    NO_PROGRESS = "no-progress",
    CHECKPOINTS_FAILING = "checkpoints-failing",
    SAVEPOINTS_FAILING = "savepoints-failing",
    FALLING_BEHIND = "falling-behind",
    UPGRADE_WAITING = "upgrade-waiting",
    ROLLED_BACK = "rolled-back",
    ROLLBACK_BLOCKED = "rollback-blocked",
    OPERATOR_ERROR = "operator-error",
    NOT_READY = "not-ready",
    ACTION_UNFINISHED = "action-unfinished",
    OWNERSHIP_CONFLICT = "ownership-conflict",
    STATE_NOT_CARRIED = "state-not-carried",
    STATE_UNPROVEN = "state-unproven",
    REDEPLOY_DROPS_STATE = "redeploy-drops-state",
    SESSION_JOBS_LOST = "session-jobs-lost",
    INITIAL_SAVEPOINT_UNUSED = "initial-savepoint-unused",
    UNKNOWN_FIELD = "unknown-field",
}

/// The causes whose remedy is to deploy the same resource again from a restore point.
pub const NEED_A_REDEPLOY: [Cause; 5] =
    [HA_METADATA_MISSING, JOBMANAGER_MISSING, JOB_NOT_FOUND, UPGRADE_WAITING, ROLLBACK_BLOCKED];
