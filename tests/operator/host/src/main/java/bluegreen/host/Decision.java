package bluegreen.host;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.Collection;
import java.util.concurrent.Callable;
import org.apache.flink.kubernetes.operator.api.AbstractFlinkResource;

/**
 * One pass of the FlinkDeployment or session job controller, from the point where it has observed
 * the job. {@code support/decisions.rs} reads these lines.
 */
final class Decision {
  private static final KubernetesSerialization JSON = new KubernetesSerialization();
  private static final ThreadLocal<Decision> CURRENT = new ThreadLocal<>();

  private final ObjectNode line = JsonNodeFactory.instance.objectNode();
  private final ArrayNode calls = line.putArray("calls");

  /** Copies the objects now, since the controller edits them in place. */
  static void begin(HasMetadata resource, Collection<HasMetadata> around, boolean refused) {
    var decision = new Decision();
    decision.line.set("resource", JSON.convertValue(resource, JsonNode.class));
    decision.line.set("around", JSON.convertValue(around, JsonNode.class));
    decision.line.put("began", Instant.now().toString()).put("refused", refused);
    CURRENT.set(decision);
  }

  /** Makes a call to Flink and notes it, unless this thread is doing something else. */
  static <T> T call(String name, String argument, Callable<T> call) throws Exception {
    if (CURRENT.get() == null) {
      return call.call();
    }
    var note = CURRENT.get().calls.addObject().put("name", name).put("argument", argument);
    note.put("failed", true);
    var result = call.call();
    note.put("failed", false);
    return result;
  }

  static void note(String name, String argument) {
    if (CURRENT.get() != null) {
      var note = CURRENT.get().calls.addObject();
      note.put("name", name).put("argument", argument).put("failed", false);
    }
  }

  /** Notes a failure that the controller has caught or thrown. */
  static void noteFailure(String message) {
    if (CURRENT.get() != null) {
      CURRENT.get().line.put("failure", message);
    }
  }

  /** Logs the pass, if it got as far as a decision. */
  static void end(AbstractFlinkResource<?, ?> resource, Exchange exchange) {
    var decision = CURRENT.get();
    CURRENT.remove();
    if (decision != null) {
      decision.line.put("ended", Instant.now().toString());
      decision.line.set("status", JSON.convertValue(resource.getStatus(), JsonNode.class));
      exchange.append(resource.getMetadata().getNamespace(), "decisions", decision.line);
    }
  }
}
