package bluegreen.host;

/** What a test can make go wrong. {@code flink.rs} describes each. */
enum Fault {
  IMAGE_MISSING,
  JOB_RESTARTING,
  JOB_FAILS,
  JOB_MANAGER_LOST,
  POD_REPLACED,
  CONTAINER_KILLED,
  CANCEL_HANGS,
  NO_CHECKPOINTS,
  SAVEPOINT_REFUSED,
  SAVEPOINT_FAILS,
  SAVEPOINT_SLOW,
  SAVEPOINT_HANGS,
  CLEANUP_BLOCKED
}
