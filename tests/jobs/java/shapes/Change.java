package shapes;

/** What a release does differently. Each is an argument of the job, by its name. */
enum Change {
  // These choose another job.
  KRYO,
  SQL,
  // It would delete a restore point that it was started from.
  CLAIM,

  STATELESS_REMOVED,
  PARALLELISM,
  STATEFUL_ADDED,
  STATEFUL_REMOVED,
  OTHER_UID,
  MAX_PARALLELISM,
  ABOVE_MAX_PARALLELISM,
  THROW_IN_MAIN,
  HELPER_IN_MAIN,
  HELPER_FOR_RECORDS,
  KEY_TYPE,
  OTHER_KEYS,
  NOT_KEYED,
  VALUE_TYPE,
  LIST_KIND,
  RENAMED,
  TTL_ON,
  TTL_OFF,
  LATE_TYPE,
  WINDOW_TYPE,
  OPERATOR_STATE_TYPE,
  BROADCAST_TYPE,
  AVRO_FIELD_ADDED,
  AVRO_FIELD_TYPE,
  SQL_AGGREGATE_ADDED,
  SQL_KEY_TYPE,
  SQL_FILTER_ADDED
}
