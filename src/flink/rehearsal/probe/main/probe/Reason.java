package probe;

/** What can be found. The plugin has the same list, and gives each its verdict and its words. */
enum Reason {
  // Why the rehearsal as a whole has stopped.
  CANNOT_LINK,
  PROBE_FAILED,
  STORE_UNREACHABLE,
  NO_RESTORE_POINT,
  POINT_REPLACED,
  POINT_DAMAGED,
  NEWER_FORMAT,
  JAR_NOT_FETCHED,
  MAIN_FAILED,
  MAIN_CUT_OFF,

  // What is wrong with an operator.
  NO_OPERATOR,
  MAX_PARALLELISM,
  PARALLELISM,
  KEY_TYPE,
  OTHER_BACKEND,
  CLASS_MISSING,
  UNREADABLE_STATE,

  // What becomes of a state.
  COMPATIBLE,
  EMPTY,
  MIGRATES,
  MIGRATES_IF_DECLARED,
  VALUE_TYPE,
  OTHER_KIND,
  WINDOW_TYPE,
  TTL,
  SOURCE_STATE,
  NOT_KEYED,
  RENAMED,
  DROPPED,

  // Why a state was not checked.
  NOT_OPENED,
  OPEN_FAILED,
  NOT_DECLARED,
  CONNECTOR,
  BUILT_IN,
  KRYO,
  UNSUPPORTED
}
