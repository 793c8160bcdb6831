package bluegreen.host;

import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentStatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;

/** Keeps a JobManager's Deployment and pod as Flink, the Deployment controller and a node would. */
record Kubelet(KubernetesClient client) {
  private static final String CONTAINER = "flink-main-container";

  void create(Job job, Configuration conf) {
    var labels =
        Map.of("app", job.cluster, "component", "jobmanager", "type", "flink-native-kubernetes");
    var owner = conf.get(KubernetesConfigOptions.JOB_MANAGER_OWNER_REFERENCE).get(0);
    var metadata = new ObjectMetaBuilder().withNamespace(job.namespace).withLabels(labels);
    var podSpec =
        new PodSpecBuilder()
            .addNewContainer().withName(CONTAINER).withImage(job.image).endContainer()
            .build();
    var pod =
        new PodBuilder()
            .withMetadata(metadata.withName(podName(job.cluster)).build())
            .withSpec(podSpec);
    var deployment =
        new DeploymentBuilder()
            .withNewMetadataLike(metadata.withName(job.cluster).build())
            .withAnnotations(conf.get(KubernetesConfigOptions.JOB_MANAGER_ANNOTATIONS))
            .withOwnerReferences(
                client.getKubernetesSerialization().convertValue(owner, OwnerReference.class))
            .endMetadata()
            .withNewSpec()
            .withNewSelector().withMatchLabels(labels).endSelector()
            .withNewTemplate()
            .withNewMetadata().withLabels(labels).endMetadata()
            .withSpec(podSpec)
            .endTemplate()
            .endSpec();
    client.resource(pod.build()).create();
    var created = client.resource(deployment.build()).create();
    // The operator takes this very time as proof that the JobManager never started.
    report(job, false, created.getMetadata().getCreationTimestamp());
  }

  void markReady(Job job) {
    report(job, true, Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
  }

  void delete(String namespace, String cluster) {
    client.pods().inNamespace(namespace).withName(podName(cluster)).delete();
    client.apps().deployments().inNamespace(namespace).withName(cluster).delete();
  }

  private void report(Job job, boolean ready, String since) {
    var state = new ContainerStateBuilder();
    if (ready) {
      state.withNewRunning(since);
    } else if (job.has(Fault.IMAGE_MISSING)) {
      state.withNewWaiting("Back-off pulling image \"" + job.image + "\"", "ImagePullBackOff");
    } else {
      state.withNewWaiting(null, "ContainerCreating");
    }
    var container =
        new ContainerStatusBuilder()
            .withName(CONTAINER).withImage(job.image).withReady(ready).withState(state.build());
    var podStatus =
        new PodStatusBuilder()
            .withPhase(ready ? "Running" : "Pending")
            .withContainerStatuses(container.build());
    client.pods().inNamespace(job.namespace).withName(podName(job.cluster))
        .editStatus(pod -> pod.edit().withStatus(podStatus.build()).build());

    var available = ready ? 1 : 0;
    var status =
        new DeploymentStatusBuilder()
            .withReplicas(1).withReadyReplicas(available).withAvailableReplicas(available)
            .addNewCondition()
            .withType("Available").withStatus(ready ? "True" : "False")
            .withLastTransitionTime(since)
            .endCondition();
    client.apps().deployments().inNamespace(job.namespace).withName(job.cluster)
        .editStatus(deployment -> deployment.edit().withStatus(status.build()).build());
  }

  private static String podName(String cluster) {
    return cluster + "-jobmanager";
  }
}
