package bluegreen.host;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import java.util.Map;

/** The ConfigMap that Flink keeps for a job with Kubernetes HA, from its start to its end. */
record HaStore(KubernetesClient client) {
  void keep(Job job) {
    if (job.hasHa) {
      client.resource(configMap(job)).createOr(NonDeletingOperation::update);
    }
  }

  void forget(Job job) {
    if (job.hasHa) {
      client.resource(configMap(job)).delete();
    }
  }

  private static ConfigMap configMap(Job job) {
    var key = job.has(Fault.NO_CHECKPOINTS) ? "counter" : "checkpointID-0000000000000000001";
    return new ConfigMapBuilder()
        .withNewMetadata()
        .withNamespace(job.namespace)
        .withName(job.cluster + "-" + job.id + "-config-map")
        .withLabels(Map.of("app", job.cluster, "type", "flink-native-kubernetes"))
        .endMetadata()
        .withData(Map.of(key, "1"))
        .build();
  }
}
