package bluegreen.host;

import io.fabric8.kubernetes.client.KubernetesClientTimeoutException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;
import org.apache.flink.runtime.jobgraph.SavepointConfigOptions;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.slf4j.LoggerFactory;

/** Every cluster that the operator has deployed and not yet deleted, and the jobs on them. */
final class Flink {
  /** What Flink's client says when it cannot connect. */
  static final String UNREACHABLE =
      "org.apache.flink.util.concurrent.FutureUtils$RetryException: Could not complete the"
          + " operation. Number of retries has been exhausted.";

  private final Map<String, Job> clusters = new ConcurrentHashMap<>();
  private final Map<JobID, Job> sessionJobs = new ConcurrentHashMap<>();
  private final Map<String, Lock> turns = new ConcurrentHashMap<>();
  private final Kubelet kubelet;
  private final HaStore haStore;
  private final Exchange exchange;

  Flink(Kubelet kubelet, Exchange exchange) {
    this.kubelet = kubelet;
    haStore = new HaStore(kubelet.client());
    this.exchange = exchange;
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(this::startWaitingJobs, 0, 250, TimeUnit.MILLISECONDS);
  }

  /** Held by whoever changes a cluster or decides about it, so that a pass's log stays true. */
  Lock turnAt(String namespace, String cluster) {
    return turns.computeIfAbsent(namespace + "/" + cluster, name -> new ReentrantLock());
  }

  void deploy(Configuration conf) {
    deploy(new Job(conf, exchange, haStore, hasHa(conf)), conf);
  }

  private void deploy(Job job, Configuration conf) {
    kubelet.create(job, conf);
    // Only a job whose Deployment was collected as garbage is still here.
    Optional.ofNullable(clusters.put(job.namespace + "/" + job.cluster, job))
        .ifPresent(collected -> collected.stop(JobStatus.CANCELED));
  }

  /** Only jobs with HA data come back on a new session cluster. */
  void deploySessionCluster(Configuration conf) {
    var jobManager = new Job(withId(conf, new JobID()), exchange, haStore, false);
    Predicate<Job> isItsOwn =
        job -> job.namespace.equals(jobManager.namespace) && job.cluster.equals(jobManager.cluster);
    sessionJobs.values().removeIf(isItsOwn.and(job -> !job.hasHa || !hasHa(conf)));
    deploy(jobManager, conf);
  }

  void submit(JobID id, Configuration conf, String savepoint) {
    var own = withId(conf, id);
    if (savepoint != null) {
      own.set(SavepointConfigOptions.SAVEPOINT_PATH, savepoint);
    }
    var job = new Job(own, exchange, haStore, hasHa(conf));
    job.tryStart();
    sessionJobs.put(id, job);
  }

  /** Fails as a request does to a JobManager that has gone. */
  void reach(Configuration conf) throws TimeoutException {
    var namespace = conf.get(KubernetesConfigOptions.NAMESPACE);
    if (!clusters.containsKey(namespace + "/" + conf.get(KubernetesConfigOptions.CLUSTER_ID))) {
      throw new TimeoutException();
    }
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
    return Optional.ofNullable(sessionJobs.get(id))
        .or(() -> clusters.values().stream().filter(job -> job.id.equals(id)).findAny());
  }

  Job get(JobID id) {
    return find(id).orElseThrow(() -> new IllegalStateException(UNREACHABLE));
  }

  private static boolean hasHa(Configuration conf) {
    return HighAvailabilityMode.isHighAvailabilityModeActivated(conf);
  }

  private static Configuration withId(Configuration conf, JobID id) {
    var copy = new Configuration(conf);
    return copy.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, id.toHexString());
  }

  private void startWaitingJobs() {
    for (var job : clusters.values()) {
      var turn = turnAt(job.namespace, job.cluster);
      if (!turn.tryLock()) {
        continue;
      }
      try {
        if (exchange.takeFault(job.namespace, Fault.JOB_MANAGER_LOST, job.cluster)) {
          delete(job.namespace, job.cluster);
        } else if (job.tryStart()) {
          kubelet.markReady(job);
        }
      } catch (RuntimeException e) {
        // The cluster was deleted meanwhile. An exception would end the schedule.
        LoggerFactory.getLogger(Flink.class).warn("Could not start {}", job.cluster, e);
      } finally {
        turn.unlock();
      }
    }
  }
}
