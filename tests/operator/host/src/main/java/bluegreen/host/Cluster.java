package bluegreen.host;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;

/** One deployment of a Flink cluster: its JobManager, which may be replaced, and its jobs. */
final class Cluster {
  /** Longer than the operator's interval here, so that it sees the gap, as it would a real one. */
  private static final Duration RESTART_TIME = Duration.ofSeconds(3);

  /**
   * Events and objects have their times to the second. A real JobManager never runs its job in the
   * second of its deployment, so those times tell which of the two came first.
   */
  private static final Duration START_TIME = Duration.ofSeconds(1);

  final String namespace;
  final String name;
  final Map<JobID, Job> jobs = new ConcurrentHashMap<>();
  private final String image;
  private final Exchange exchange;
  private final Kubelet kubelet;

  /** The jobs that the JobManager starts by itself, once it is up. */
  private final List<Job> waiting = new ArrayList<>();

  private Instant downUntil;
  private volatile RestApi api;

  Cluster(Configuration conf, Kubelet kubelet, Exchange exchange, List<Job> own) {
    namespace = conf.get(KubernetesConfigOptions.NAMESPACE);
    name = conf.get(KubernetesConfigOptions.CLUSTER_ID);
    image = conf.get(KubernetesConfigOptions.CONTAINER_IMAGE);
    this.kubelet = kubelet;
    this.exchange = exchange;
    kubelet.create(conf, lacksImage());
    own.forEach(this::await);
    downUntil = Instant.now().plus(START_TIME);
  }

  boolean isUp() {
    return api != null;
  }

  /** Does what is due. Only an application's JobManager is ever replaced. */
  synchronized void advance() {
    if (isUp()) {
      if (exchange.takeFault(namespace, Fault.POD_REPLACED, name)) {
        restart(kubelet::replacePod);
      } else if (exchange.takeFault(namespace, Fault.CONTAINER_KILLED, name)) {
        restart(kubelet::killContainer);
      } else {
        jobs.values().forEach(Job::advance);
      }
    } else if (Instant.now().isAfter(downUntil) && !lacksImage()) {
      // The process is older than anything that it does, and ready only once it has done it.
      kubelet.startContainer();
      waiting.forEach(Job::start);
      waiting.clear();
      api = new RestApi(kubelet.address(), jobs.values());
      kubelet.markReady();
    }
  }

  /** Ends the JobManager's process for good. Its HA data stays. */
  synchronized void shutDown() {
    downUntil = Instant.MAX;
    if (isUp()) {
      api.stop();
      api = null;
    }
    jobs.values().forEach(job -> job.stop(JobStatus.SUSPENDED));
  }

  private void restart(Runnable loss) {
    shutDown();
    loss.run();
    List.copyOf(jobs.values()).forEach(job -> await(job.successor()));
    downUntil = Instant.now().plus(RESTART_TIME);
  }

  private void await(Job job) {
    jobs.put(job.id, job);
    waiting.add(job);
  }

  private boolean lacksImage() {
    return exchange.hasFault(namespace, Fault.IMAGE_MISSING, name)
        || exchange.hasFault(namespace, Fault.IMAGE_MISSING, image);
  }
}
