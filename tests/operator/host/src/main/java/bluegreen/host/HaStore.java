package bluegreen.host;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.Map;
import java.util.Optional;

/**
 * The ConfigMap that Flink keeps for a job with Kubernetes HA, from its start to its end. An entry
 * holds the checkpoint's path here, where Flink's holds a serialized pointer to it.
 */
record HaStore(KubernetesClient client) {
  private static final String CHECKPOINT = "checkpointID-";

  boolean holds(Job job) {
    return job.hasHa && configMap(job).get() != null;
  }

  /** Creates it, unless an earlier JobManager has left one. */
  void open(Job job) {
    if (job.hasHa && !holds(job)) {
      var labels =
          Map.of(
              "app", job.cluster,
              "type", "flink-native-kubernetes",
              "configmap-type", "high-availability");
      var map =
          new ConfigMapBuilder()
              .withNewMetadata()
              .withNamespace(job.namespace).withName(name(job)).withLabels(labels)
              .endMetadata()
              .withData(Map.of("counter", "1"));
      client.resource(map.build()).create();
    }
  }

  /** The path of the checkpoint that a new JobManager would find. */
  Optional<String> checkpoint(Job job) {
    return Optional.ofNullable(job.hasHa ? configMap(job).get() : null).stream()
        .flatMap(map -> map.getData().entrySet().stream())
        .filter(entry -> entry.getKey().startsWith(CHECKPOINT))
        .map(Map.Entry::getValue)
        .findAny();
  }

  /** Says whether it could. Only a new JobManager brings a deleted ConfigMap back. */
  boolean keep(Job job, Snapshot snapshot) {
    if (!job.hasHa) {
      return true;
    }
    var map = configMap(job).get();
    if (map != null) {
      map.setData(
          Map.of(
              CHECKPOINT + "%019d".formatted(snapshot.id()), snapshot.path(),
              "counter", String.valueOf(snapshot.id() + 1)));
      client.resource(map).update();
    }
    return map != null;
  }

  void forget(Job job) {
    if (job.hasHa) {
      configMap(job).delete();
    }
  }

  private Resource<ConfigMap> configMap(Job job) {
    return client.configMaps().inNamespace(job.namespace).withName(name(job));
  }

  private static String name(Job job) {
    return job.cluster + "-" + job.id + "-config-map";
  }
}
