package counter;

/** What a release can get wrong. Each is an argument of the job, by its name. */
enum Fault {
  /** The job is never submitted. */
  THROW_IN_MAIN,
  /** The JobManager cannot map the saved state to an operator. */
  OTHER_UID,
  /** The task cannot read the saved state. */
  OTHER_TYPE,
  /** The task fails 20 seconds after each start. */
  CRASH,
  /** The job takes its restore point for its own, and so deletes it in time. */
  CLAIM
}
