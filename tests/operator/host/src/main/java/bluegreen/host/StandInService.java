package bluegreen.host;

import io.fabric8.kubernetes.api.model.DeletionPropagation;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.kubernetes.operator.api.AbstractFlinkResource;
import org.apache.flink.kubernetes.operator.api.spec.JobSpec;
import org.apache.flink.kubernetes.operator.api.status.Savepoint;
import org.apache.flink.kubernetes.operator.api.status.SnapshotTriggerType;
import org.apache.flink.kubernetes.operator.controller.FlinkResourceContext;
import org.apache.flink.kubernetes.operator.observer.SavepointFetchResult;
import org.apache.flink.kubernetes.operator.service.NativeFlinkService;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.jobgraph.JobVertexResourceRequirements;
import org.apache.flink.runtime.rest.messages.JobExceptionsInfoWithHistory;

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
    throw new UnsupportedOperationException("No stand-in for session clusters");
  }

  @Override
  protected void deleteClusterInternal(
      String namespace, String cluster, Configuration conf, DeletionPropagation propagation) {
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
  public Optional<JobStatusMessage> getJobStatus(Configuration conf, JobID id) {
    return Optional.of(flink.get(id).report());
  }

  @Override
  public Map<String, String> getClusterInfo(Configuration conf, String id) {
    return Map.of();
  }

  @Override
  @SuppressWarnings("rawtypes")
  public JobExceptionsInfoWithHistory getJobExceptions(
      AbstractFlinkResource resource, JobID id, Configuration conf) {
    return null;
  }

  /** With no vertex to change, a rescale in place succeeds at once. */
  @Override
  protected Map<JobVertexID, JobVertexResourceRequirements> getVertexResources(
      RestClusterClient<String> client, AbstractFlinkResource<?, ?> resource) {
    return Map.of();
  }

  @Override
  public Optional<Savepoint> getLastCheckpoint(JobID id, Configuration conf) {
    return flink.get(id).state().map(path -> Savepoint.of(path, SnapshotTriggerType.UNKNOWN));
  }

  @Override
  public String triggerSavepoint(
      String id, SavepointFormatType format, String directory, Configuration conf) {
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
