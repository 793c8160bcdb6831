package bluegreen.host;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.highavailability.nonha.standalone.StandaloneClientHAServices;
import org.apache.flink.runtime.messages.Acknowledge;
import org.apache.flink.runtime.messages.FlinkJobNotFoundException;
import org.apache.flink.runtime.rest.messages.MessageHeaders;
import org.apache.flink.runtime.rest.messages.MessageParameters;
import org.apache.flink.runtime.rest.messages.RequestBody;
import org.apache.flink.runtime.rest.messages.ResponseBody;
import org.apache.flink.util.FlinkException;

/** Answers the two calls that stop a job, so that the operator's code around them runs as it is. */
final class StandInRestClient extends RestClusterClient<String> {
  private final Flink flink;

  StandInRestClient(Flink flink) throws Exception {
    super(new Configuration(), "none", (conf, errors) -> new StandaloneClientHAServices("none"));
    this.flink = flink;
  }

  @Override
  public CompletableFuture<Acknowledge> cancel(JobID id) {
    if (flink.find(id).isEmpty()) {
      return CompletableFuture.failedFuture(new FlinkJobNotFoundException(id));
    }
    flink.get(id).cancel();
    return CompletableFuture.completedFuture(Acknowledge.get());
  }

  @Override
  public CompletableFuture<String> stopWithSavepoint(
      JobID id, boolean drain, String directory, SavepointFormatType format) {
    var job = flink.get(id);
    var result = job.savepoint(job.triggerSavepoint(directory));
    var location = result.getLocation();
    if (result.isPending()) {
      return CompletableFuture.failedFuture(new TimeoutException());
    }
    if (location == null) {
      return CompletableFuture.failedFuture(new FlinkException(result.getError()));
    }
    job.end(JobStatus.FINISHED);
    return CompletableFuture.completedFuture(location);
  }

  @Override
  public <M extends MessageHeaders<R, P, U>, U extends MessageParameters, R extends RequestBody,
      P extends ResponseBody> CompletableFuture<P> sendRequest(M headers, U parameters, R body) {
    throw new UnsupportedOperationException("No stand-in for " + headers.getClass().getName());
  }

  /** One client serves every cluster. */
  @Override
  public void close() {}
}
