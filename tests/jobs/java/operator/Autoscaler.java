package operator;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import org.apache.flink.autoscaler.JobAutoScaler;
import org.apache.flink.autoscaler.JobAutoScalerImpl;
import org.apache.flink.autoscaler.RestApiMetricsCollector;
import org.apache.flink.autoscaler.ScalingExecutor;
import org.apache.flink.autoscaler.ScalingMetricEvaluator;
import org.apache.flink.kubernetes.operator.autoscaler.KubernetesAutoScalerEventHandler;
import org.apache.flink.kubernetes.operator.autoscaler.KubernetesJobAutoScalerContext;
import org.apache.flink.kubernetes.operator.autoscaler.KubernetesScalingRealizer;
import org.apache.flink.kubernetes.operator.autoscaler.state.ConfigMapStore;
import org.apache.flink.kubernetes.operator.autoscaler.state.KubernetesAutoScalerStateStore;
import org.apache.flink.kubernetes.operator.utils.EventRecorder;

/**
 * The autoscaler of release 1.10.0 with the operator's own realizer, state store and Events. The
 * operator's factory does the same, but with constructors that this older library lacks.
 */
final class Autoscaler implements JobAutoScaler<ResourceID, KubernetesJobAutoScalerContext> {
  private final JobAutoScalerImpl<ResourceID, KubernetesJobAutoScalerContext> library;

  Autoscaler(KubernetesClient client, EventRecorder events) {
    var configMaps = new ConfigMapStore(client);
    var store =
        new KubernetesAutoScalerStateStore(configMaps) {
          /** The older library calls this when a job is deleted, and the newer store lacks it. */
          @Override
          public void removeInfoFromCache(ResourceID job) {
            configMaps.removeInfoFromCache(job);
          }
        };
    var reports = new KubernetesAutoScalerEventHandler(events);
    library =
        new JobAutoScalerImpl<>(
            new RestApiMetricsCollector<>(),
            new ScalingMetricEvaluator(),
            new ScalingExecutor<>(reports, store),
            reports,
            new KubernetesScalingRealizer(),
            store);
  }

  @Override
  public void scale(KubernetesJobAutoScalerContext job) throws Exception {
    library.scale(job);
  }

  @Override
  public void cleanup(KubernetesJobAutoScalerContext job) {
    library.cleanup(job.getJobKey());
  }
}
