package bluegreen.host;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.autoscaler.JobAutoScaler;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.kubernetes.operator.api.FlinkBlueGreenDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.api.status.FlinkDeploymentStatus;
import org.apache.flink.kubernetes.operator.api.status.FlinkSessionJobStatus;
import org.apache.flink.kubernetes.operator.config.FlinkConfigManager;
import org.apache.flink.kubernetes.operator.controller.FlinkBlueGreenDeploymentController;
import org.apache.flink.kubernetes.operator.controller.FlinkDeploymentController;
import org.apache.flink.kubernetes.operator.controller.FlinkResourceContext;
import org.apache.flink.kubernetes.operator.controller.FlinkSessionJobController;
import org.apache.flink.kubernetes.operator.health.CanaryResourceManager;
import org.apache.flink.kubernetes.operator.metrics.KubernetesOperatorMetricGroup;
import org.apache.flink.kubernetes.operator.metrics.MetricManager;
import org.apache.flink.kubernetes.operator.observer.deployment.FlinkDeploymentObserverFactory;
import org.apache.flink.kubernetes.operator.observer.sessionjob.FlinkSessionJobObserver;
import org.apache.flink.kubernetes.operator.reconciler.deployment.ReconcilerFactory;
import org.apache.flink.kubernetes.operator.reconciler.sessionjob.SessionJobReconciler;
import org.apache.flink.kubernetes.operator.service.FlinkResourceContextFactory;
import org.apache.flink.kubernetes.operator.service.FlinkService;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;
import org.apache.flink.kubernetes.operator.utils.StatusRecorder;
import org.apache.flink.runtime.metrics.NoOpMetricRegistry;

/**
 * Runs the operator's own Blue/Green, FlinkDeployment and session job controllers, without its
 * health probe, metrics, autoscaler or webhook. It calls only the API server.
 */
public final class Host {
  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("kubernetes.operator.dynamic.config.enabled", "false"),
          Map.entry("kubernetes.operator.snapshot.resource.enabled", "false"),
          // For an https jar, the validator would look the host up.
          Map.entry("kubernetes.operator.user.artifacts.allowed-schemes", "s3"),
          Map.entry("kubernetes.operator.reconcile.interval", "2s"),
          Map.entry("kubernetes.operator.observer.progress-check.interval", "1s"),
          Map.entry("kubernetes.operator.observer.rest-ready.delay", "200ms"),
          Map.entry("kubernetes.operator.retry.initial.interval", "1s"),
          Map.entry("kubernetes.operator.retry.max.interval", "3s"),
          Map.entry("kubernetes.operator.retry.max.attempts", "1000"),
          Map.entry("kubernetes.operator.rate-limiter.refresh-period", "1s"),
          Map.entry("kubernetes.operator.rate-limiter.limit", "5"));

  private final FlinkConfigManager settings =
      new FlinkConfigManager(Configuration.fromMap(SETTINGS));
  private final KubernetesClient client;
  private final EventRecorder events;
  private final Flink flink;
  private final FlinkResourceContextFactory contexts;

  private Host(Config kubeconfig, Exchange exchange) throws Exception {
    client = new KubernetesClientBuilder().withConfig(kubeconfig).build();
    events = EventRecorder.create(client, List.of());
    flink = new Flink(client, exchange);
    var rest = new StandInRestClient(flink);
    var metrics =
        KubernetesOperatorMetricGroup.create(
            NoOpMetricRegistry.INSTANCE, settings.getDefaultConfig(), "test", "operator", "host");
    contexts =
        new FlinkResourceContextFactory(settings, metrics, events) {
          @Override
          protected FlinkService getFlinkService(FlinkResourceContext<?> context) {
            return new StandInService(context, events, flink, rest);
          }
        };
  }

  /** Takes a kubeconfig and the folder shared with the tests, where it creates {@code ready}. */
  public static void main(String[] args) {
    try {
      run(Config.fromKubeconfig(Path.of(args[0]).toFile()), new Exchange(Path.of(args[1])));
    } catch (Throwable e) {
      // The clients' threads would keep a host alive that never started.
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(Config kubeconfig, Exchange exchange) throws Exception {
    var host = new Host(kubeconfig, exchange);
    var restart = exchange.folder().resolve("restart");
    var operator = host.start(kubeconfig, exchange);
    Files.createFile(exchange.folder().resolve("ready"));
    while (true) {
      Thread.sleep(250);
      if (Files.exists(restart)) {
        operator.stop();
        operator = host.start(kubeconfig, exchange);
        Files.delete(restart);
      }
    }
  }

  /** New controllers, which remember nothing. The jobs outlive them, as they do a real restart. */
  private Operator start(Config kubeconfig, Exchange exchange) throws Exception {
    var operator =
        new Operator(
            options ->
                options
                    .withKubernetesClient(client)
                    .withCloseClientOnStop(false)
                    .withUseSSAToPatchPrimaryResource(false));
    register(operator, new DecisionRecorder.OfDeployments(deploymentController(), flink, exchange));
    register(operator, new DecisionRecorder.OfSessionJobs(sessionJobController(), flink, exchange));
    register(operator, new PassRecorder(blueGreenController(), kubeconfig, exchange));
    operator.start();
    return operator;
  }

  private void register(Operator operator, Reconciler<?> controller) {
    var limits = settings.getOperatorConfiguration();
    operator.register(
        controller,
        options ->
            options
                .withRetry(limits.getRetryConfiguration())
                .withRateLimiter(limits.getRateLimiter()));
  }

  private FlinkDeploymentController deploymentController() {
    StatusRecorder<FlinkDeployment, FlinkDeploymentStatus> statuses =
        StatusRecorder.create(client, new MetricManager<>(), List.of());
    return new FlinkDeploymentController(
        Set.of(new DecisionRecorder.Validator(settings, client)),
        contexts,
        new ReconcilerFactory(events, statuses, new JobAutoScaler<>() {}),
        new FlinkDeploymentObserverFactory(events),
        statuses,
        events,
        new CanaryResourceManager<>(settings),
        settings);
  }

  private Reconciler<FlinkSessionJob> sessionJobController() throws Exception {
    StatusRecorder<FlinkSessionJob, FlinkSessionJobStatus> statuses =
        StatusRecorder.create(client, new MetricManager<>(), List.of());
    return construct(
        FlinkSessionJobController.class,
        Set.of(new DecisionRecorder.Validator(settings, client)),
        contexts,
        new SessionJobReconciler(events, statuses, new JobAutoScaler<>() {}),
        new FlinkSessionJobObserver(events),
        statuses,
        events,
        new CanaryResourceManager<>(settings),
        settings);
  }

  private Reconciler<FlinkBlueGreenDeployment> blueGreenController() throws Exception {
    var statuses = new StatusRecorder<>(new MetricManager<>(), (resource, status) -> {});
    return construct(FlinkBlueGreenDeploymentController.class, contexts, settings, statuses);
  }

  /** Older builds take only the first of the constructor's arguments. */
  private static <T> T construct(Class<T> controller, Object... arguments) throws Exception {
    var constructor = controller.getConstructors()[0];
    var taken = Arrays.copyOf(arguments, constructor.getParameterCount());
    return controller.cast(constructor.newInstance(taken));
  }
}
