package operator;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import java.util.List;
import java.util.Set;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.api.status.FlinkDeploymentStatus;
import org.apache.flink.kubernetes.operator.api.status.FlinkSessionJobStatus;
import org.apache.flink.kubernetes.operator.config.FlinkConfigManager;
import org.apache.flink.kubernetes.operator.controller.FlinkBlueGreenDeploymentController;
import org.apache.flink.kubernetes.operator.controller.FlinkDeploymentController;
import org.apache.flink.kubernetes.operator.controller.FlinkSessionJobController;
import org.apache.flink.kubernetes.operator.controller.FlinkStateSnapshotController;
import org.apache.flink.kubernetes.operator.health.CanaryResourceManager;
import org.apache.flink.kubernetes.operator.metrics.KubernetesOperatorMetricGroup;
import org.apache.flink.kubernetes.operator.metrics.MetricManager;
import org.apache.flink.kubernetes.operator.observer.deployment.FlinkDeploymentObserverFactory;
import org.apache.flink.kubernetes.operator.observer.sessionjob.FlinkSessionJobObserver;
import org.apache.flink.kubernetes.operator.observer.snapshot.StateSnapshotObserver;
import org.apache.flink.kubernetes.operator.reconciler.deployment.ReconcilerFactory;
import org.apache.flink.kubernetes.operator.reconciler.sessionjob.SessionJobReconciler;
import org.apache.flink.kubernetes.operator.reconciler.snapshot.StateSnapshotReconciler;
import org.apache.flink.kubernetes.operator.service.FlinkResourceContextFactory;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;
import org.apache.flink.kubernetes.operator.utils.StatusRecorder;
import org.apache.flink.kubernetes.operator.validation.DefaultValidator;
import org.apache.flink.runtime.metrics.NoOpMetricRegistry;

/**
 * Runs the operator's controllers with its own Flink client. The operator's main class would need
 * the matching release of the autoscaler, which is not on every mirror; see {@link Autoscaler}.
 */
public final class Main {
  private static final String BLUE_GREEN_CRD = "flinkbluegreendeployments.flink.apache.org";

  private final KubernetesClient client = new KubernetesClientBuilder().build();
  private final FlinkConfigManager settings = new FlinkConfigManager(namespaces -> {}, true);
  private final DefaultValidator validator = new DefaultValidator(settings);
  private final EventRecorder events = EventRecorder.create(client, List.of());
  private final FlinkResourceContextFactory contexts =
      new FlinkResourceContextFactory(
          settings,
          KubernetesOperatorMetricGroup.create(
              NoOpMetricRegistry.INSTANCE, settings.getDefaultConfig(), "test", "operator", "pod"),
          events);
  private final Operator operator =
      new Operator(
          options -> options.withKubernetesClient(client).withUseSSAToPatchPrimaryResource(false));

  private Main() {}

  /** Takes its settings from {@code FLINK_CONF_DIR}, and runs until the pod is stopped. */
  public static void main(String[] args) {
    try {
      new Main().start();
      Thread.currentThread().join();
    } catch (Throwable e) {
      // The client's threads would keep a pod alive that reconciles nothing.
      e.printStackTrace();
      System.exit(1);
    }
  }

  private void start() {
    register(deployments());
    register(sessionJobs());
    register(snapshots());
    if (client.apiextensions().v1().customResourceDefinitions().withName(BLUE_GREEN_CRD).get()
        != null) {
      register(blueGreenDeployments());
    }
    operator.start();
  }

  private void register(Reconciler<?> controller) {
    var limits = settings.getOperatorConfiguration();
    operator.register(
        controller,
        options -> {
          options.withRetry(limits.getRetryConfiguration());
          options.withRateLimiter(limits.getRateLimiter());
        });
  }

  private Reconciler<?> deployments() {
    StatusRecorder<FlinkDeployment, FlinkDeploymentStatus> statuses =
        StatusRecorder.create(client, new MetricManager<>(), List.of());
    return new FlinkDeploymentController(
        Set.of(validator),
        contexts,
        new ReconcilerFactory(events, statuses, new Autoscaler(client, events)),
        new FlinkDeploymentObserverFactory(events),
        statuses,
        events,
        new CanaryResourceManager<>(settings),
        settings);
  }

  private Reconciler<?> sessionJobs() {
    StatusRecorder<FlinkSessionJob, FlinkSessionJobStatus> statuses =
        StatusRecorder.create(client, new MetricManager<>(), List.of());
    return new FlinkSessionJobController(
        Set.of(validator),
        contexts,
        new SessionJobReconciler(events, statuses, new Autoscaler(client, events)),
        new FlinkSessionJobObserver(events),
        statuses,
        events,
        new CanaryResourceManager<>(settings),
        settings);
  }

  private Reconciler<?> snapshots() {
    return new FlinkStateSnapshotController(
        Set.of(validator),
        contexts,
        new StateSnapshotReconciler(contexts, events),
        new StateSnapshotObserver(contexts, events),
        events,
        new MetricManager<>(),
        StatusRecorder.createForFlinkStateSnapshot(client, new MetricManager<>(), List.of()));
  }

  private Reconciler<?> blueGreenDeployments() {
    return new FlinkBlueGreenDeploymentController(
        contexts,
        settings,
        StatusRecorder.createForFlinkBlueGreenDeployment(client, new MetricManager<>(), List.of()));
  }
}
