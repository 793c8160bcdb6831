package bluegreen.host;

import io.fabric8.kubernetes.client.KubernetesClientTimeoutException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.slf4j.LoggerFactory;

/** Every application cluster that the operator has deployed and not yet deleted. */
final class Flink {
  /** What Flink's client says when it cannot connect. */
  static final String UNREACHABLE =
      "org.apache.flink.util.concurrent.FutureUtils$RetryException: Could not complete the"
          + " operation. Number of retries has been exhausted.";

  private final Map<String, Job> clusters = new ConcurrentHashMap<>();
  private final Kubelet kubelet;
  private final Exchange exchange;

  Flink(Kubelet kubelet, Exchange exchange) {
    this.kubelet = kubelet;
    this.exchange = exchange;
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(this::startWaitingJobs, 0, 250, TimeUnit.MILLISECONDS);
  }

  void deploy(Configuration conf) {
    var job = new Job(conf, exchange);
    kubelet.create(job, conf);
    // Only a job whose Deployment was collected as garbage is still here.
    Optional.ofNullable(clusters.put(job.namespace + "/" + job.cluster, job))
        .ifPresent(collected -> collected.stop(JobStatus.CANCELED));
  }

  void delete(String namespace, String cluster) {
    if (exchange.hasFault(namespace, Fault.CLEANUP_BLOCKED, cluster)) {
      throw new KubernetesClientTimeoutException(
          "Deployment", cluster, namespace, 5, TimeUnit.MINUTES);
    }
    Optional.ofNullable(clusters.remove(namespace + "/" + cluster))
        .ifPresent(job -> job.stop(JobStatus.CANCELED));
    kubelet.delete(namespace, cluster);
  }

  Optional<Job> find(JobID id) {
    return clusters.values().stream().filter(job -> job.id.equals(id)).findAny();
  }

  Job get(JobID id) {
    return find(id).orElseThrow(() -> new IllegalStateException(UNREACHABLE));
  }

  private void startWaitingJobs() {
    for (var job : clusters.values()) {
      try {
        if (job.tryStart()) {
          kubelet.markReady(job);
        }
      } catch (RuntimeException e) {
        // The cluster was deleted meanwhile. An exception would end the schedule.
        LoggerFactory.getLogger(Flink.class).warn("Could not start {}", job.cluster, e);
      }
    }
  }
}
