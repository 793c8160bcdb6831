package bluegreen.host;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;
import org.apache.flink.kubernetes.operator.observer.SavepointFetchResult;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobgraph.SavepointConfigOptions;
import org.apache.flink.runtime.rest.messages.TriggerId;

/** A job, or a session cluster's JobManager. Its state is a path, that of its last snapshot. */
final class Job {
  final JobID id;
  final String namespace;
  final String cluster;
  final String image;
  final boolean hasHa;
  private final String checkpoints;
  private final HaStore haStore;
  private final Exchange exchange;
  private final Map<String, SavepointFetchResult> triggers = new HashMap<>();
  private final long submittedAt = System.currentTimeMillis();
  private JobStatus status = JobStatus.INITIALIZING;
  private String state;

  Job(Configuration conf, Exchange exchange, HaStore haStore, boolean hasHa) {
    this.haStore = haStore;
    this.hasHa = hasHa;
    this.exchange = exchange;
    id = JobID.fromHexString(conf.get(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID));
    namespace = conf.get(KubernetesConfigOptions.NAMESPACE);
    cluster = conf.get(KubernetesConfigOptions.CLUSTER_ID);
    image = conf.get(KubernetesConfigOptions.CONTAINER_IMAGE);
    checkpoints = conf.get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
    state = conf.get(SavepointConfigOptions.SAVEPOINT_PATH);
  }

  boolean has(Fault fault) {
    return exchange.hasFault(namespace, fault, cluster)
        || exchange.hasFault(namespace, fault, image);
  }

  /** Starts the job if it is waiting and can, and says whether it did. */
  synchronized boolean tryStart() {
    if (status != JobStatus.INITIALIZING || has(Fault.IMAGE_MISSING)) {
      return false;
    }
    haStore.keep(this);
    status = JobStatus.RUNNING;
    log("started");
    return true;
  }

  /** Ends the job for good, upon which Flink removes its HA data. */
  synchronized void end(JobStatus outcome) {
    haStore.forget(this);
    stop(outcome);
  }

  synchronized void stop(JobStatus outcome) {
    if (status == JobStatus.RUNNING) {
      log("stopped");
    }
    status = outcome;
  }

  synchronized void cancel() {
    endWithCheckpoint(JobStatus.CANCELED);
  }

  /** A job that has run leaves a retained checkpoint. */
  private void endWithCheckpoint(JobStatus outcome) {
    if (status == JobStatus.RUNNING) {
      state = checkpoints + "/" + id + "/chk-1";
      log("saved");
    }
    end(outcome);
  }

  synchronized JobStatusMessage report() {
    if (status == JobStatus.RUNNING && has(Fault.JOB_FAILS)) {
      endWithCheckpoint(JobStatus.FAILED);
    }
    if (status == JobStatus.CANCELED && has(Fault.CANCEL_HANGS)) {
      return new JobStatusMessage(id, cluster, JobStatus.CANCELLING, submittedAt);
    }
    var restarting = status == JobStatus.RUNNING && has(Fault.JOB_RESTARTING);
    return new JobStatusMessage(
        id, cluster, restarting ? JobStatus.RESTARTING : status, submittedAt);
  }

  synchronized Optional<String> state() {
    return Optional.ofNullable(state);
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
      state = directory + "/savepoint-" + trigger.substring(0, 12);
      log("saved");
      triggers.put(trigger, SavepointFetchResult.completed(state));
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

  /** Wrapped as Flink's REST API gives it. */
  private static SavepointFetchResult failure(CheckpointFailureReason reason) {
    var cause = new CompletionException(new CheckpointException(reason));
    return SavepointFetchResult.error(new CompletionException(cause).toString());
  }

  private void log(String event) {
    var line = JsonNodeFactory.instance.objectNode().put("event", event);
    line.put("job", id.toHexString()).put("cluster", cluster).put("image", image);
    exchange.append(namespace, "flink", line.put("savepoint", state));
  }
}
