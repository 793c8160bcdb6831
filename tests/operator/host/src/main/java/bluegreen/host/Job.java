package bluegreen.host;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;
import org.apache.flink.kubernetes.operator.observer.SavepointFetchResult;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobgraph.SavepointConfigOptions;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.runtime.rest.messages.TriggerId;

/** A job on one JobManager process. Its state is a path, that of its last snapshot. */
final class Job {
  /** The path that the operator gives to a job that must start from its HA data or not at all. */
  private static final String HA_PLACEHOLDER = "KUBERNETES_OPERATOR_LAST_STATE";

  /** One for each of the vertices that {@link StandInService} names. */
  private static final int TASKS = 2;

  final JobID id;
  final String namespace;
  final String cluster;
  final String image;
  final boolean hasHa;
  private final Configuration conf;
  private final HaStore haStore;
  private final Storage storage;
  private final Exchange exchange;
  private final Map<String, SavepointFetchResult> triggers = new HashMap<>();
  private final Checkpoints checkpoints = new Checkpoints();
  private final ArrayNode exceptions = JsonNodeFactory.instance.arrayNode();
  private JobStatus status = JobStatus.INITIALIZING;
  private long startedAt = System.currentTimeMillis();
  private long changedAt = startedAt;
  private long checkpointedAt;
  private boolean completesCheckpoints;

  Job(Configuration conf, Exchange exchange, HaStore haStore, Storage storage) {
    this.conf = conf;
    this.exchange = exchange;
    this.haStore = haStore;
    this.storage = storage;
    id = JobID.fromHexString(conf.get(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID));
    namespace = conf.get(KubernetesConfigOptions.NAMESPACE);
    cluster = conf.get(KubernetesConfigOptions.CLUSTER_ID);
    image = conf.get(KubernetesConfigOptions.CONTAINER_IMAGE);
    hasHa = HighAvailabilityMode.isHighAvailabilityModeActivated(conf);
  }

  /** Records the state that the operator has given it, although it may never come to run. */
  void noteDeployment() {
    record("deployed", startPath());
  }

  /** The same job as the next JobManager process has it, which has yet to start it. */
  Job successor() {
    if (haStore.checkpoint(this).isEmpty()) {
      record("resubmitted", startPath());
    }
    return new Job(conf, exchange, haStore, storage);
  }

  synchronized void start() {
    var path = startPath();
    startedAt = System.currentTimeMillis();
    if (HA_PLACEHOLDER.equals(path)) {
      fail("java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory '"
          + path + "' on file system 'file'.");
      become(JobStatus.FAILED);
      return;
    }
    haStore.open(this);
    if (path != null) {
      var snapshot = storage.read(path);
      checkpoints.restore(snapshot);
      haStore.keep(this, snapshot);
    }
    completesCheckpoints = interval().isPresent() && !has(Fault.NO_CHECKPOINTS);
    become(JobStatus.RUNNING);
    log("started");
    advance();
  }

  /** A checkpoint in the HA data wins over the path of the deployment. */
  private String startPath() {
    return haStore.checkpoint(this).orElse(conf.get(SavepointConfigOptions.SAVEPOINT_PATH));
  }

  /** Follows the faults, and takes a checkpoint if one is due. The first is due at once. */
  synchronized void advance() {
    if (isUp() && has(Fault.JOB_FAILS)) {
      fail("org.apache.flink.runtime.JobException: Recovery is suppressed by"
          + " NoRestartBackoffTimeStrategy");
      endWithCheckpoint(JobStatus.FAILED);
    } else if (status == JobStatus.RUNNING && has(Fault.JOB_RESTARTING)) {
      fail("java.lang.IllegalStateException: A record could not be processed");
      become(JobStatus.RESTARTING);
    } else if (status == JobStatus.RESTARTING && !has(Fault.JOB_RESTARTING)) {
      checkpoints.failOver();
      checkpointedAt = 0;
      become(JobStatus.RUNNING);
    }
    var waited = System.currentTimeMillis() - checkpointedAt;
    if (interval().filter(interval -> waited >= interval.toMillis()).isPresent()) {
      checkpoint();
    }
  }

  private void checkpoint() {
    if (status != JobStatus.RUNNING || !completesCheckpoints) {
      return;
    }
    checkpointedAt = System.currentTimeMillis();
    var number = checkpoints.nextId();
    var path = conf.get(CheckpointingOptions.CHECKPOINTS_DIRECTORY) + "/" + id + "/chk-" + number;
    var snapshot = new Snapshot(number, path, false, checkpointedAt);
    if (haStore.keep(this, snapshot)) {
      complete(snapshot);
    }
  }

  private void complete(Snapshot snapshot) {
    storage.write(snapshot);
    checkpoints.add(snapshot);
    record(snapshot.isSavepoint() ? "savepoint" : "checkpoint", snapshot.path());
  }

  /** Ends the job for good, upon which Flink removes its HA data. */
  synchronized void end(JobStatus outcome) {
    haStore.forget(this);
    stop(outcome);
  }

  synchronized void stop(JobStatus outcome) {
    if (isUp()) {
      log("stopped");
    }
    become(outcome);
  }

  synchronized void cancel() {
    endWithCheckpoint(JobStatus.CANCELED);
  }

  /** A job that was working has just completed one, so that a test can tell its last state. */
  private void endWithCheckpoint(JobStatus outcome) {
    checkpoint();
    if (isUp()) {
      log("saved");
    }
    end(outcome);
  }

  synchronized JobStatusMessage report() {
    advance();
    return new JobStatusMessage(id, cluster, shownStatus(), startedAt);
  }

  synchronized Optional<String> state() {
    return checkpoints.newest().map(Snapshot::path);
  }

  /** A savepoint's outcome is settled when it is triggered. */
  synchronized String triggerSavepoint(String directory) {
    if (has(Fault.SAVEPOINT_REFUSED)) {
      throw new IllegalStateException(Flink.UNREACHABLE);
    }
    var trigger = new TriggerId().toHexString();
    if (has(Fault.SAVEPOINT_HANGS)) {
      triggers.put(trigger, SavepointFetchResult.pending());
    } else if (has(Fault.SAVEPOINT_FAILS)) {
      triggers.put(trigger, failure(CheckpointFailureReason.IO_EXCEPTION));
    } else if (report().getJobState() != JobStatus.RUNNING) {
      triggers.put(trigger, failure(CheckpointFailureReason.NOT_ALL_REQUIRED_TASKS_RUNNING));
    } else {
      var path = directory + "/savepoint-" + id.toHexString().substring(0, 6) + "-"
          + trigger.substring(0, 12);
      complete(new Snapshot(checkpoints.nextId(), path, true, System.currentTimeMillis()));
      log("saved");
      triggers.put(trigger, SavepointFetchResult.completed(path));
    }
    return trigger;
  }

  synchronized SavepointFetchResult savepoint(String trigger) {
    if (has(Fault.SAVEPOINT_SLOW)) {
      return SavepointFetchResult.pending();
    }
    var unknown = "There is no savepoint operation with triggerId=%s for job %s.";
    var error = SavepointFetchResult.error(unknown.formatted(trigger, id));
    return triggers.getOrDefault(trigger, error);
  }

  /** Its entry in the answer to {@code /jobs/overview}. */
  synchronized ObjectNode overview() {
    var shown = shownStatus();
    var hasEnded = shown.isGloballyTerminalState();
    var entry =
        JsonNodeFactory.instance.objectNode()
            .put("jid", id.toHexString()).put("name", cluster).put("state", shown.name())
            .put("start-time", startedAt).put("end-time", hasEnded ? changedAt : -1)
            .put("duration", (hasEnded ? changedAt : System.currentTimeMillis()) - startedAt)
            .put("last-modification", changedAt);
    entry.putObject("tasks")
        .put("total", TASKS)
        .put("running", shown == JobStatus.RUNNING ? TASKS : 0)
        .put("finished", shown == JobStatus.FINISHED ? TASKS : 0);
    return entry;
  }

  /** Flink has none for a job that takes no checkpoints. */
  synchronized Optional<ObjectNode> checkpointStatistics() {
    return interval().map(interval -> checkpoints.statistics(status == JobStatus.FINISHED));
  }

  Optional<ObjectNode> checkpointConfig() {
    return interval().map(this::checkpointConfig);
  }

  private ObjectNode checkpointConfig(Duration interval) {
    var retention = conf.get(CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION);
    var config =
        JsonNodeFactory.instance.objectNode()
            .put("mode", "exactly_once").put("interval", interval.toMillis())
            .put("timeout", conf.get(CheckpointingOptions.CHECKPOINTING_TIMEOUT).toMillis())
            .put("min_pause", 0).put("max_concurrent", 1)
            .put("state_backend", "HashMapStateBackend")
            .put("checkpoint_storage", "FileSystemCheckpointStorage");
    config.putObject("externalization")
        .put("enabled", retention != ExternalizedCheckpointRetention.NO_EXTERNALIZED_CHECKPOINTS)
        .put(
            "delete_on_cancellation",
            retention != ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    return config;
  }

  synchronized ObjectNode exceptionHistory() {
    var answer = JsonNodeFactory.instance.objectNode();
    answer.putObject("exceptionHistory").put("truncated", false)
        .set("entries", exceptions.deepCopy());
    return answer;
  }

  private Optional<Duration> interval() {
    return conf.getOptional(CheckpointingOptions.CHECKPOINTING_INTERVAL);
  }

  private boolean has(Fault fault) {
    return exchange.hasFault(namespace, fault, cluster)
        || exchange.hasFault(namespace, fault, image);
  }

  private boolean isUp() {
    return status == JobStatus.RUNNING || status == JobStatus.RESTARTING;
  }

  private JobStatus shownStatus() {
    return status == JobStatus.CANCELED && has(Fault.CANCEL_HANGS) ? JobStatus.CANCELLING : status;
  }

  private void become(JobStatus next) {
    status = next;
    changedAt = System.currentTimeMillis();
  }

  private void fail(String trace) {
    exceptions.insertObject(0)
        .put("exceptionName", trace.substring(0, trace.indexOf(':')))
        .put("stacktrace", trace + "\n").put("timestamp", System.currentTimeMillis());
  }

  /** Wrapped as Flink's REST API gives it. */
  private static SavepointFetchResult failure(CheckpointFailureReason reason) {
    var cause = new CompletionException(new CheckpointException(reason));
    return SavepointFetchResult.error(new CompletionException(cause).toString());
  }

  /** {@code flink.rs} reads these lines. */
  private void log(String event) {
    var line = line(event).put("image", image).put("savepoint", state().orElse(null));
    exchange.append(namespace, "flink", line);
  }

  /** {@code histories/ledger.rs} reads these lines. */
  private void record(String event, String path) {
    exchange.append(namespace, "state", line(event).put("path", path));
  }

  private ObjectNode line(String event) {
    return JsonNodeFactory.instance.objectNode()
        .put("event", event).put("job", id.toHexString()).put("cluster", cluster);
  }
}
