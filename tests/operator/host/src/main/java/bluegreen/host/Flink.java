package bluegreen.host;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientTimeoutException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.flink.api.common.JobID;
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

  private final Map<String, Cluster> clusters = new ConcurrentHashMap<>();

  /** The jobs of a deleted session cluster that have HA data, and so come back on the next. */
  private final Map<String, List<Job>> recoverable = new ConcurrentHashMap<>();

  private final Map<String, Lock> turns = new ConcurrentHashMap<>();
  private final Storage storage = new Storage();
  private final KubernetesClient client;
  private final HaStore haStore;
  private final Exchange exchange;

  Flink(KubernetesClient client, Exchange exchange) {
    this.client = client;
    haStore = new HaStore(client);
    this.exchange = exchange;
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(this::advance, 0, 250, TimeUnit.MILLISECONDS);
  }

  /** Held by whoever changes a cluster or decides about it, so that a pass's log stays true. */
  Lock turnAt(String namespace, String cluster) {
    return turns.computeIfAbsent(key(namespace, cluster), name -> new ReentrantLock());
  }

  void deploy(Configuration conf) {
    var job = new Job(new Configuration(conf), exchange, haStore, storage);
    deploy(conf, List.of(job));
    job.noteDeployment();
  }

  private void deploy(Configuration conf, List<Job> jobs) {
    var namespace = conf.get(KubernetesConfigOptions.NAMESPACE);
    var name = conf.get(KubernetesConfigOptions.CLUSTER_ID);
    var kubelet = new Kubelet(client, namespace, name);
    // A cluster is still here without its Deployment if that was collected as garbage.
    if (clusters.containsKey(key(conf))
        && client.apps().deployments().inNamespace(namespace).withName(name).get() == null) {
      delete(namespace, name);
    }
    clusters.put(key(conf), new Cluster(conf, kubelet, exchange, jobs));
  }

  void deploySessionCluster(Configuration conf) {
    var hasHa = HighAvailabilityMode.isHighAvailabilityModeActivated(conf);
    var earlier = recoverable.getOrDefault(key(conf), List.of());
    deploy(conf, hasHa ? earlier.stream().map(Job::successor).toList() : List.of());
  }

  void submit(JobID id, Configuration conf, String savepoint) throws TimeoutException {
    var own = new Configuration(conf);
    own.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, id.toHexString());
    if (savepoint != null) {
      own.set(SavepointConfigOptions.SAVEPOINT_PATH, savepoint);
    }
    var job = new Job(own, exchange, haStore, storage);
    reach(conf).jobs.put(id, job);
    job.noteDeployment();
    job.start();
  }

  /** Fails as a request does to a JobManager that is not up. */
  Cluster reach(Configuration conf) throws TimeoutException {
    var cluster = Optional.ofNullable(clusters.get(key(conf)));
    return cluster.filter(Cluster::isUp).orElseThrow(TimeoutException::new);
  }

  void delete(String namespace, String name) {
    if (exchange.hasFault(namespace, Fault.CLEANUP_BLOCKED, name)) {
      throw new KubernetesClientTimeoutException(
          "Deployment", name, namespace, 5, TimeUnit.MINUTES);
    }
    var cluster = clusters.remove(key(namespace, name));
    if (cluster != null) {
      cluster.shutDown();
      var jobs = cluster.jobs.values().stream().filter(haStore::holds);
      recoverable.put(key(namespace, name), jobs.toList());
    }
    new Kubelet(client, namespace, name).delete();
  }

  Optional<Job> find(JobID id) {
    var reachable = clusters.values().stream().filter(Cluster::isUp);
    return reachable.flatMap(cluster -> Optional.ofNullable(cluster.jobs.get(id)).stream())
        .findAny();
  }

  Job get(JobID id) {
    return find(id).orElseThrow(() -> new IllegalStateException(UNREACHABLE));
  }

  private static String key(Configuration conf) {
    return key(
        conf.get(KubernetesConfigOptions.NAMESPACE), conf.get(KubernetesConfigOptions.CLUSTER_ID));
  }

  private static String key(String namespace, String cluster) {
    return namespace + "/" + cluster;
  }

  private void advance() {
    for (var cluster : clusters.values()) {
      var turn = turnAt(cluster.namespace, cluster.name);
      if (!turn.tryLock()) {
        continue;
      }
      try {
        if (exchange.takeFault(cluster.namespace, Fault.JOB_MANAGER_LOST, cluster.name)) {
          delete(cluster.namespace, cluster.name);
        } else {
          cluster.advance();
        }
      } catch (RuntimeException e) {
        // A test has deleted one of its objects meanwhile. An exception would end the schedule.
        LoggerFactory.getLogger(Flink.class).warn("Could not advance {}", cluster.name, e);
      } finally {
        turn.unlock();
      }
    }
  }
}
