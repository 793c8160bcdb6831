package bluegreen.host;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** What a JobManager remembers of a job's snapshots. A new JobManager knows none of it. */
final class Checkpoints {
  private static final int HISTORY = 10;

  /** Newest first. */
  private final List<Snapshot> completed = new ArrayList<>();

  private Snapshot restored;
  private long restoredAt;
  private int restores;

  void restore(Snapshot snapshot) {
    restored = snapshot;
    restoredAt = System.currentTimeMillis();
    restores++;
  }

  /** A restart of the tasks goes back to the last checkpoint, and never to a later savepoint. */
  void failOver() {
    lastCheckpoint().or(() -> Optional.ofNullable(restored)).ifPresent(this::restore);
  }

  void add(Snapshot snapshot) {
    completed.add(0, snapshot);
  }

  long nextId() {
    return newest().map(Snapshot::id).orElse(0L) + 1;
  }

  /** The one that the operator picks for a job that has ended. */
  Optional<Snapshot> newest() {
    return completed.stream().findFirst().or(() -> Optional.ofNullable(restored));
  }

  /** The answer to {@code /checkpoints}. Flink keeps one checkpoint, and none once it finishes. */
  ObjectNode statistics(boolean hasFinished) {
    var kept = lastCheckpoint().filter(checkpoint -> !hasFinished).orElse(null);
    var answer = JsonNodeFactory.instance.objectNode();
    answer.putObject("counts")
        .put("restored", restores).put("total", completed.size()).put("in_progress", 0)
        .put("completed", completed.size()).put("failed", 0);
    var latest = answer.putObject("latest");
    latest.putNull("completed").putNull("savepoint").putNull("failed").putNull("restored");
    lastCheckpoint().ifPresent(it -> latest.set("completed", describe(it, kept)));
    last(Snapshot::isSavepoint).ifPresent(it -> latest.set("savepoint", describe(it, kept)));
    if (restored != null) {
      latest.putObject("restored")
          .put("id", restored.id()).put("restore_timestamp", restoredAt)
          .put("is_savepoint", restored.isSavepoint()).put("external_path", restored.path());
    }
    var history = answer.putArray("history");
    completed.stream().limit(HISTORY).forEach(it -> history.add(describe(it, kept)));
    return answer;
  }

  private Optional<Snapshot> lastCheckpoint() {
    return last(snapshot -> !snapshot.isSavepoint());
  }

  private Optional<Snapshot> last(Predicate<Snapshot> matches) {
    return completed.stream().filter(matches).findFirst();
  }

  private static ObjectNode describe(Snapshot snapshot, Snapshot kept) {
    return JsonNodeFactory.instance.objectNode()
        .put("id", snapshot.id()).put("status", "COMPLETED")
        .put("is_savepoint", snapshot.isSavepoint())
        .put("checkpoint_type", snapshot.isSavepoint() ? "SAVEPOINT" : "CHECKPOINT")
        .put("trigger_timestamp", snapshot.time()).put("latest_ack_timestamp", snapshot.time())
        .put("external_path", snapshot.path())
        .put("discarded", !snapshot.isSavepoint() && !snapshot.equals(kept));
  }
}
