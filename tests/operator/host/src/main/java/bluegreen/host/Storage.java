package bluegreen.host;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The snapshots that jobs have written, by path. Nothing is ever deleted from it. */
final class Storage {
  private final Map<String, Snapshot> written = new ConcurrentHashMap<>();

  void write(Snapshot snapshot) {
    written.put(snapshot.path(), snapshot);
  }

  /** A path that a test has made up is taken for a savepoint from elsewhere. */
  Snapshot read(String path) {
    return written.getOrDefault(path, new Snapshot(1, path, true, 0));
  }
}
