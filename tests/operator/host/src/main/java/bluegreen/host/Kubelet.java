package bluegreen.host;

import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.EndpointSubsetBuilder;
import io.fabric8.kubernetes.api.model.EndpointsBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentStatusBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.configuration.KubernetesConfigOptions;

/** Keeps one cluster's objects as Flink, the controllers of Kubernetes and a node would. */
final class Kubelet {
  private static final String CONTAINER = "flink-main-container";
  private static final AtomicInteger PODS = new AtomicInteger();

  private final KubernetesClient client;
  private final String namespace;
  private final String cluster;
  private final Map<String, String> labels;
  private String image;
  private int podNumber;
  private int restarts;
  private ContainerState state;
  private ContainerState lastState;

  Kubelet(KubernetesClient client, String namespace, String cluster) {
    this.client = client;
    this.namespace = namespace;
    this.cluster = cluster;
    labels = Map.of("app", cluster, "component", "jobmanager", "type", "flink-native-kubernetes");
  }

  void create(Configuration conf, boolean lacksImage) {
    image = conf.get(KubernetesConfigOptions.CONTAINER_IMAGE);
    var owner = conf.get(KubernetesConfigOptions.JOB_MANAGER_OWNER_REFERENCE).get(0);
    var deployment =
        new DeploymentBuilder()
            .withNewMetadataLike(metadata(cluster).withLabels(labels).build())
            .withAnnotations(conf.get(KubernetesConfigOptions.JOB_MANAGER_ANNOTATIONS))
            .withOwnerReferences(
                client.getKubernetesSerialization().convertValue(owner, OwnerReference.class))
            .endMetadata()
            .withNewSpec()
            .withNewSelector().withMatchLabels(labels).endSelector()
            .withNewTemplate()
            .withNewMetadata().withLabels(labels).endMetadata()
            .withSpec(podSpec())
            .endTemplate()
            .endSpec();
    var created = client.resource(deployment.build()).create();
    // The operator takes this very time as proof that the JobManager never started.
    reportDeployment(false, created.getMetadata().getCreationTimestamp());
    createDependents(conf);
    createPod(
        lacksImage
            ? waiting("Back-off pulling image \"" + image + "\"", "ImagePullBackOff")
            : waiting(null, "ContainerCreating"));
  }

  /** The pod's address. {@code tests/operator/run} has made its whole range local. */
  String address() {
    return "10.244.%d.%d".formatted(1 + podNumber / 250, 1 + podNumber % 250);
  }

  void startContainer() {
    state = new ContainerStateBuilder().withNewRunning(now()).build();
  }

  void markReady() {
    reportPod(true);
    reportEndpoints(true);
    reportDeployment(true, now());
  }

  void replacePod() {
    withdraw();
    client.pods().inNamespace(namespace).withName(podName()).delete();
    createPod(waiting(null, "ContainerCreating"));
  }

  void killContainer() {
    withdraw();
    lastState =
        new ContainerStateBuilder()
            .withNewTerminated()
            .withExitCode(137).withReason("Error")
            .withStartedAt(state.getRunning().getStartedAt()).withFinishedAt(now())
            .endTerminated()
            .build();
    state = lastState;
    reportPod(false);
    restarts++;
  }

  /** There is no garbage collector here, so this removes what the Deployment would own too. */
  void delete() {
    client.endpoints().inNamespace(namespace).withName(cluster + "-rest").delete();
    client.services().inNamespace(namespace).withName(cluster + "-rest").delete();
    client.configMaps().inNamespace(namespace).withName("flink-config-" + cluster).delete();
    client.pods().inNamespace(namespace).withLabels(labels).delete();
    client.apps().deployments().inNamespace(namespace).withName(cluster).delete();
  }

  private void createDependents(Configuration conf) {
    // Lists and maps are left out, as their spelling depends on a dialect that no test here needs.
    var settings =
        conf.toMap().entrySet().stream()
            .filter(entry -> !entry.getValue().matches("(?s)[\\[{].*"))
            .map(entry -> entry.getKey() + ": " + entry.getValue() + "\n")
            .collect(Collectors.joining());
    var configMap =
        new ConfigMapBuilder()
            .withMetadata(metadata("flink-config-" + cluster).build())
            .withData(Map.of("flink-conf.yaml", settings));
    client.resource(configMap.build()).create();
    var service =
        new ServiceBuilder()
            .withMetadata(metadata(cluster + "-rest").build())
            .withNewSpec()
            .withSelector(labels)
            .addNewPort().withName("rest").withPort(RestApi.PORT).endPort()
            .endSpec();
    client.resource(service.build()).create();
    client.resource(endpoints().build()).create();
  }

  private void createPod(ContainerState first) {
    podNumber = PODS.getAndIncrement();
    restarts = 0;
    state = first;
    lastState = null;
    var metadata = metadata(podName()).withLabels(labels).build();
    client.resource(new PodBuilder().withMetadata(metadata).withSpec(podSpec()).build()).create();
    reportPod(false);
  }

  private void withdraw() {
    reportEndpoints(false);
    reportDeployment(false, now());
  }

  private void reportPod(boolean ready) {
    var container =
        new ContainerStatusBuilder()
            .withName(CONTAINER).withImage(image).withReady(ready)
            .withState(state).withLastState(lastState).withRestartCount(restarts);
    var status =
        new PodStatusBuilder()
            .withPhase(state.getWaiting() == null ? "Running" : "Pending")
            .withPodIP(address())
            .withContainerStatuses(container.build());
    client.pods().inNamespace(namespace).withName(podName())
        .editStatus(pod -> pod.edit().withStatus(status.build()).build());
  }

  /** The API server's proxy follows an endpoint only to a pod that has its address. */
  private void reportEndpoints(boolean ready) {
    var endpoints = endpoints();
    if (ready) {
      endpoints.withSubsets(
          new EndpointSubsetBuilder()
              .addNewAddress()
              .withIp(address())
              .withNewTargetRef()
              .withKind("Pod").withNamespace(namespace).withName(podName())
              .endTargetRef()
              .endAddress()
              .addNewPort().withName("rest").withPort(RestApi.PORT).endPort()
              .build());
    }
    client.resource(endpoints.build()).update();
  }

  private void reportDeployment(boolean ready, String since) {
    var available = ready ? 1 : 0;
    var status =
        new DeploymentStatusBuilder()
            .withReplicas(1).withReadyReplicas(available).withAvailableReplicas(available)
            .addNewCondition()
            .withType("Available").withStatus(ready ? "True" : "False")
            .withLastTransitionTime(since)
            .endCondition();
    client.apps().deployments().inNamespace(namespace).withName(cluster)
        .editStatus(deployment -> deployment.edit().withStatus(status.build()).build());
  }

  private EndpointsBuilder endpoints() {
    return new EndpointsBuilder().withMetadata(metadata(cluster + "-rest").build());
  }

  private ObjectMetaBuilder metadata(String name) {
    return new ObjectMetaBuilder()
        .withNamespace(namespace).withName(name)
        .withLabels(Map.of("app", cluster, "type", "flink-native-kubernetes"));
  }

  private PodSpec podSpec() {
    return new PodSpecBuilder()
        .addNewContainer().withName(CONTAINER).withImage(image).endContainer()
        .build();
  }

  private String podName() {
    return cluster + "-jobmanager-" + podNumber;
  }

  private static ContainerState waiting(String message, String reason) {
    return new ContainerStateBuilder().withNewWaiting(message, reason).build();
  }

  private static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
