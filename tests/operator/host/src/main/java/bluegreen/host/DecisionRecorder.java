package bluegreen.host;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.ErrorStatusUpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.kubernetes.operator.api.AbstractFlinkResource;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkSessionJob;
import org.apache.flink.kubernetes.operator.config.FlinkConfigManager;
import org.apache.flink.kubernetes.operator.validation.DefaultValidator;

/** Wraps the FlinkDeployment or session job controller and logs each pass. It decides nothing. */
abstract class DecisionRecorder<R extends AbstractFlinkResource<?, ?>> {
  private static final ThreadLocal<Context<?>> CONTEXT = new ThreadLocal<>();

  private final Reconciler<R> controller;
  private final Flink flink;
  private final Exchange exchange;

  DecisionRecorder(Reconciler<R> controller, Flink flink, Exchange exchange) {
    this.controller = controller;
    this.flink = flink;
    this.exchange = exchange;
  }

  public UpdateControl<R> reconcile(R resource, Context<R> context) throws Exception {
    var pinned = PinnedContext.of(context, context.getClient());
    CONTEXT.set(pinned);
    var turn = flink.turnAt(resource.getMetadata().getNamespace(), clusterOf(resource));
    turn.lock();
    try {
      return controller.reconcile(resource, pinned);
    } catch (Exception e) {
      Decision.noteFailure(e.toString());
      throw e;
    } finally {
      turn.unlock();
      Decision.end(resource, exchange);
    }
  }

  private String clusterOf(R resource) {
    return resource instanceof FlinkSessionJob job
        ? job.getSpec().getDeploymentName()
        : resource.getMetadata().getName();
  }

  @SuppressWarnings("unchecked")
  public DeleteControl cleanup(R resource, Context<R> context) throws Exception {
    return ((Cleaner<R>) controller).cleanup(resource, context);
  }

  public List<EventSource<?, R>> prepareEventSources(EventSourceContext<R> context) {
    return controller.prepareEventSources(context);
  }

  public ErrorStatusUpdateControl<R> updateErrorStatus(
      R resource, Context<R> context, Exception e) {
    return controller.updateErrorStatus(resource, context, e);
  }

  @ControllerConfiguration
  static final class OfDeployments extends DecisionRecorder<FlinkDeployment>
      implements Reconciler<FlinkDeployment>, Cleaner<FlinkDeployment> {
    OfDeployments(Reconciler<FlinkDeployment> controller, Flink flink, Exchange exchange) {
      super(controller, flink, exchange);
    }
  }

  @ControllerConfiguration
  static final class OfSessionJobs extends DecisionRecorder<FlinkSessionJob>
      implements Reconciler<FlinkSessionJob>, Cleaner<FlinkSessionJob> {
    OfSessionJobs(Reconciler<FlinkSessionJob> controller, Flink flink, Exchange exchange) {
      super(controller, flink, exchange);
    }
  }

  /** The controllers validate between observing and deciding, so a decision begins here. */
  static final class Validator extends DefaultValidator {
    private final KubernetesClient client;

    Validator(FlinkConfigManager settings, KubernetesClient client) {
      super(settings);
      this.client = client;
    }

    @Override
    public Optional<String> validateDeployment(FlinkDeployment deployment) {
      var refusal = super.validateDeployment(deployment);
      var around = haData(deployment);
      CONTEXT.get().getSecondaryResource(Deployment.class).ifPresent(around::add);
      Decision.begin(deployment, around, refusal.isPresent());
      return refusal;
    }

    @Override
    public Optional<String> validateSessionJob(
        FlinkSessionJob job, Optional<FlinkDeployment> cluster) {
      var refusal = super.validateSessionJob(job, cluster);
      var around = cluster.map(this::haData).orElseGet(ArrayList::new);
      cluster.ifPresent(around::add);
      Decision.begin(job, around, refusal.isPresent());
      return refusal;
    }

    private List<HasMetadata> haData(FlinkDeployment cluster) {
      var maps = client.configMaps().inNamespace(cluster.getMetadata().getNamespace());
      var name = cluster.getMetadata().getName();
      var own = maps.withLabel("app", name).withLabel("configmap-type", "high-availability");
      return new ArrayList<>(own.list().getItems());
    }
  }
}
