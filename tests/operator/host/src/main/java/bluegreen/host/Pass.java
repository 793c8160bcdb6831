package bluegreen.host;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.Collection;
import org.apache.flink.kubernetes.operator.api.FlinkBlueGreenDeployment;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;

/** One pass of the Blue/Green controller. {@code support/passes.rs} reads these lines. */
final class Pass {
  private static final KubernetesSerialization JSON = new KubernetesSerialization();
  private static final ThreadLocal<Pass> CURRENT = new ThreadLocal<>();

  private final ObjectNode line = JsonNodeFactory.instance.objectNode();
  private final ArrayNode requests = line.putArray("requests");
  private final ArrayNode flinkAnswers = line.putArray("flink");
  private final FlinkBlueGreenDeployment parent;
  private final String recordBefore;

  /** Copies the objects now, since the controller edits them in place. */
  Pass(FlinkBlueGreenDeployment parent, Collection<FlinkDeployment> children) {
    this.parent = parent;
    recordBefore = record();
    line.set("parent", JSON.convertValue(parent, JsonNode.class));
    line.set("children", JSON.convertValue(children, JsonNode.class));
    line.put("began", Instant.now().toString());
    CURRENT.set(this);
  }

  /** Does nothing on a thread of the FlinkDeployment controller. */
  static void noteFlinkAnswer(String answer) {
    if (CURRENT.get() != null) {
      CURRENT.get().flinkAnswers.add(answer);
    }
  }

  synchronized void noteRequest(String method, String child) {
    requests.addObject().put("method", method).put("child", child).put("code", 200);
  }

  synchronized void noteRefusal(int code) {
    ((ObjectNode) requests.get(requests.size() - 1)).put("code", code);
  }

  void noteException(Exception exception) {
    line.put("exception", exception.toString());
  }

  synchronized JsonNode end() {
    CURRENT.remove();
    line.put("ended", Instant.now().toString());
    line.set("status", JSON.convertValue(parent.getStatus(), JsonNode.class));
    // By identity, so that writing the same text again counts too.
    return line.put("recorded", record() != recordBefore);
  }

  private String record() {
    return parent.getStatus() == null ? null : parent.getStatus().getLastReconciledSpec();
  }
}
