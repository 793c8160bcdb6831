package bluegreen.host;

import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.kubernetes.operator.api.AbstractFlinkResource;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.api.spec.FlinkSessionJobSpec;
import org.apache.flink.kubernetes.operator.api.spec.JobSpec;
import org.apache.flink.kubernetes.operator.api.status.Savepoint;
import org.apache.flink.kubernetes.operator.api.status.SnapshotTriggerType;
import org.apache.flink.kubernetes.operator.controller.FlinkResourceContext;
import org.apache.flink.kubernetes.operator.observer.CheckpointFetchResult;
import org.apache.flink.kubernetes.operator.observer.SavepointFetchResult;
import org.apache.flink.kubernetes.operator.service.NativeFlinkService;
import org.apache.flink.kubernetes.operator.service.SuspendMode;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.jobgraph.JobVertexResourceRequirements;
import org.apache.flink.runtime.jobgraph.JobVertexResourceRequirements.Parallelism;
import org.apache.flink.runtime.jobgraph.SavepointConfigOptions;
import org.apache.flink.runtime.rest.messages.JobExceptionsInfoWithHistory;
import org.apache.flink.runtime.rest.messages.TriggerId;

/** The operator's service for native clusters, with each call to Flink sent to {@link Flink}. */
final class StandInService extends NativeFlinkService {
  private final Flink flink;
  private final StandInRestClient rest;

  StandInService(
      FlinkResourceContext<?> context, EventRecorder events, Flink flink, StandInRestClient rest) {
    super(context.getKubernetesClient(), null, null, context.getOperatorConfig(), events);
    this.flink = flink;
    this.rest = rest;
  }

  @Override
  protected void deployApplicationCluster(JobSpec spec, Configuration conf) {
    flink.deploy(conf);
  }

  @Override
  public void deploySessionCluster(Configuration conf) {
    Decision.note("start-cluster", null);
    flink.deploySessionCluster(conf);
  }

  @Override
  public void submitApplicationCluster(JobSpec spec, Configuration conf, boolean needsHaData)
      throws Exception {
    Decision.call(
        needsHaData ? "submit-with-ha" : "submit",
        conf.get(SavepointConfigOptions.SAVEPOINT_PATH),
        () -> {
          super.submitApplicationCluster(spec, conf, needsHaData);
          return null;
        });
  }

  @Override
  public JobID submitJobToSessionCluster(
      ObjectMeta meta, FlinkSessionJobSpec spec, JobID id, Configuration conf, String savepoint)
      throws TimeoutException {
    Decision.note("submit", savepoint);
    flink.submit(id, conf, savepoint);
    return id;
  }

  @Override
  public CancelResult cancelJob(FlinkDeployment deployment, SuspendMode mode, Configuration conf)
      throws Exception {
    return noteStop(mode, () -> super.cancelJob(deployment, mode, conf));
  }

  @Override
  public CancelResult cancelSessionJob(FlinkSessionJob job, SuspendMode mode, Configuration conf)
      throws Exception {
    return noteStop(mode, () -> super.cancelSessionJob(job, mode, conf));
  }

  private static CancelResult noteStop(SuspendMode mode, Callable<CancelResult> stop)
      throws Exception {
    var result = Decision.call("stop", mode.name(), stop);
    result.getSavepointPath().ifPresent(path -> Decision.note("saved", path));
    return result;
  }

  @Override
  public boolean scale(FlinkResourceContext<?> context, Configuration conf) throws Exception {
    var scaled = super.scale(context, conf);
    if (scaled) {
      Decision.note("rescale", null);
    }
    return scaled;
  }

  @Override
  protected void deleteClusterInternal(
      String namespace, String cluster, Configuration conf, DeletionPropagation propagation) {
    Decision.note("delete-cluster", null);
    flink.delete(namespace, cluster);
  }

  @Override
  public RestClusterClient<String> getClusterClient(Configuration conf) {
    return rest;
  }

  /** The operator asks only once the Deployment is available. */
  @Override
  public boolean isJobManagerPortReady(Configuration conf) {
    return true;
  }

  @Override
  public Optional<JobStatusMessage> getJobStatus(Configuration conf, JobID id)
      throws TimeoutException {
    return Optional.ofNullable(flink.reach(conf).jobs.get(id)).map(Job::report);
  }

  @Override
  public Map<String, String> getClusterInfo(Configuration conf, String id) throws TimeoutException {
    flink.reach(conf);
    return Map.of();
  }

  @Override
  @SuppressWarnings("rawtypes")
  public JobExceptionsInfoWithHistory getJobExceptions(
      AbstractFlinkResource resource, JobID id, Configuration conf) {
    return null;
  }

  /** Every job has two vertices, which an override can name. */
  @Override
  protected Map<JobVertexID, JobVertexResourceRequirements> getVertexResources(
      RestClusterClient<String> client, AbstractFlinkResource<?, ?> resource) {
    var one = new JobVertexResourceRequirements(new Parallelism(1, 1));
    return Map.of(
        JobVertexID.fromHexString("a".repeat(32)), one,
        JobVertexID.fromHexString("b".repeat(32)), one);
  }

  @Override
  protected void updateVertexResources(
      RestClusterClient<String> client,
      AbstractFlinkResource<?, ?> resource,
      Map<JobVertexID, JobVertexResourceRequirements> requirements) {}

  @Override
  public String triggerCheckpoint(String id, CheckpointType type, Configuration conf) {
    Decision.note("checkpoint", null);
    return new TriggerId().toHexString();
  }

  @Override
  public CheckpointFetchResult fetchCheckpointInfo(String trigger, String id, Configuration conf) {
    return CheckpointFetchResult.completed(1L);
  }

  @Override
  public Optional<Savepoint> getLastCheckpoint(JobID id, Configuration conf) {
    return flink.get(id).state().map(path -> Savepoint.of(path, SnapshotTriggerType.UNKNOWN));
  }

  @Override
  public String triggerSavepoint(
      String id, SavepointFormatType format, String directory, Configuration conf) {
    Decision.note("savepoint", null);
    var answer = "refused";
    try {
      var trigger = flink.get(JobID.fromHexString(id)).triggerSavepoint(directory);
      answer = "triggered";
      return trigger;
    } finally {
      Pass.noteFlinkAnswer(answer);
    }
  }

  @Override
  public SavepointFetchResult fetchSavepointInfo(String trigger, String id, Configuration conf) {
    var result =
        flink
            .find(JobID.fromHexString(id))
            .map(job -> job.savepoint(trigger))
            .orElse(SavepointFetchResult.error(Flink.UNREACHABLE));
    var ended = result.getError() == null ? "completed" : "failed";
    Pass.noteFlinkAnswer(result.isPending() ? "pending" : ended);
    return result;
  }
}
