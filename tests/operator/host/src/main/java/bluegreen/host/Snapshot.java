package bluegreen.host;

/** A completed checkpoint or savepoint. The two share one sequence of ids. */
record Snapshot(long id, String path, boolean isSavepoint, long time) {}
