package bluegreen.host;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A pass's context that answers each question about other objects as it did the first time. The
 * SDK's cache moves on during a pass, and a log must hold the very objects that were decided on.
 */
record PinnedContext(Context<?> live, KubernetesClient client, Map<List<?>, Object> answers)
    implements InvocationHandler {
  @SuppressWarnings("unchecked")
  static <R extends HasMetadata> Context<R> of(Context<R> live, KubernetesClient client) {
    var handler = new PinnedContext(live, client, new HashMap<>());
    var types = new Class<?>[] {Context.class};
    return (Context<R>) Proxy.newProxyInstance(Context.class.getClassLoader(), types, handler);
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] args) throws Exception {
    return switch (method.getName()) {
      case "getClient" -> client;
      case "getSecondaryResource", "getSecondaryResources" -> firstAnswer(method, args);
      default -> method.invoke(live, args);
    };
  }

  private Object firstAnswer(Method method, Object[] args) throws Exception {
    var question = List.of(method, Arrays.asList(args));
    if (!answers.containsKey(question)) {
      answers.put(question, method.invoke(live, args));
    }
    return answers.get(question);
  }
}
