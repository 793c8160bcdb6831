package bluegreen.host;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.http.BasicBuilder;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.http.Interceptor;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.apache.flink.kubernetes.operator.api.FlinkBlueGreenDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;

/** Wraps the Blue/Green controller and logs what each pass saw and did. It decides nothing. */
@ControllerConfiguration
final class PassRecorder implements Reconciler<FlinkBlueGreenDeployment>, Interceptor {
  private static final Pattern CHILD_PATH =
      Pattern.compile(".*/namespaces/([^/]+)/flinkdeployments/?([^/]*)");

  private final Map<String, Pass> underWay = new ConcurrentHashMap<>();
  private final Reconciler<FlinkBlueGreenDeployment> controller;
  private final Exchange exchange;
  private final KubernetesClient client;

  PassRecorder(Reconciler<FlinkBlueGreenDeployment> controller, Config config, Exchange exchange) {
    this.controller = controller;
    this.exchange = exchange;
    client =
        new KubernetesClientBuilder()
            .withConfig(config)
            .withHttpClientBuilderConsumer(http -> http.addOrReplaceInterceptor("passes", this))
            .build();
  }

  @Override
  public List<EventSource<?, FlinkBlueGreenDeployment>> prepareEventSources(
      EventSourceContext<FlinkBlueGreenDeployment> context) {
    return controller.prepareEventSources(context);
  }

  @Override
  public UpdateControl<FlinkBlueGreenDeployment> reconcile(
      FlinkBlueGreenDeployment parent, Context<FlinkBlueGreenDeployment> context) throws Exception {
    var namespace = parent.getMetadata().getNamespace();
    var key = namespace + "/" + parent.getMetadata().getName();
    var pinned = PinnedContext.of(context, client);
    var pass = new Pass(parent, pinned.getSecondaryResources(FlinkDeployment.class));
    underWay.put(key, pass);
    try {
      return controller.reconcile(parent, pinned);
    } catch (Exception e) {
      pass.noteException(e);
      throw e;
    } finally {
      underWay.remove(key);
      exchange.append(namespace, "passes", pass.end());
    }
  }

  @Override
  public void before(BasicBuilder builder, HttpRequest request, RequestTags tags) {
    ifWritesChild(request, (pass, child) -> pass.noteRequest(request.method(), child));
  }

  /** Unlike {@code after}, this has always run by the time that the controller goes on. */
  @Override
  public CompletableFuture<Boolean> afterFailure(
      BasicBuilder builder, HttpResponse<?> response, RequestTags tags) {
    ifWritesChild(response.request(), (pass, child) -> pass.noteRefusal(response.code()));
    return CompletableFuture.completedFuture(false);
  }

  private void ifWritesChild(HttpRequest request, BiConsumer<Pass, String> note) {
    var path = CHILD_PATH.matcher(request.uri().getPath());
    if (request.method().equals("GET") || !path.matches()) {
      return;
    }
    var child = path.group(2).isEmpty() ? nameIn(request.bodyString()) : path.group(2);
    var pass = underWay.get(path.group(1) + "/" + child.replaceFirst("-(blue|green)$", ""));
    if (pass != null) {
      note.accept(pass, child);
    }
  }

  private String nameIn(String manifest) {
    var child = client.getKubernetesSerialization().unmarshal(manifest, FlinkDeployment.class);
    return child.getMetadata().getName();
  }
}
