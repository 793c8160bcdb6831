package probe;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.JobInfoImpl;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.functions.DefaultOpenContext;
import org.apache.flink.api.common.functions.Function;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.functions.util.FunctionUtils;
import org.apache.flink.api.common.state.OperatorStateStore;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.util.functions.StreamingFunctionUtils;

/**
 * What a function is given while it is set up. It notes each state that is asked for, and hands
 * out an empty one. These are proxies, since the interfaces differ between versions of Flink.
 */
final class StandIns {
  /** The function's thread may still be adding to it after its deadline. */
  final List<DeclaredState> declared = new CopyOnWriteArrayList<>();

  private final Release release;
  private final NewOperator operator;

  StandIns(Release release, NewOperator operator) {
    this.release = release;
    this.operator = operator;
  }

  /** Calls {@code initializeState} and {@code open}, in the order in which a task does. */
  void setUp(Function function) throws Exception {
    FunctionUtils.setFunctionRuntimeContext(function, standIn(RuntimeContext.class));
    StateInitializationContext initialization = standIn(StateInitializationContext.class);
    StreamingFunctionUtils.restoreFunctionState(initialization, function);
    FunctionUtils.openFunction(function, DefaultOpenContext.INSTANCE);
  }

  private <T> T standIn(Class<T> type) {
    InvocationHandler handler = (proxy, method, args) -> answer(proxy, method, args);
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private Object answer(Object proxy, Method method, Object[] args) throws Exception {
    if (args != null && args[0] instanceof StateDescriptor) {
      declared.add(declaration(proxy, method.getName(), (StateDescriptor<?, ?>) args[0]));
      return standIn(method.getReturnType());
    }
    ExecutionConfig config = release.executionConfig;
    int maxParallelism = Math.max(operator.maxParallelism, operator.parallelism);
    switch (method.getName()) {
      case "getOperatorStateStore":
      case "getKeyedStateStore":
        return standIn(method.getReturnType());
      // Told that this is a first start, a function might prepare other systems for one.
      case "isRestored":
        return true;
      case "getRestoredCheckpointId":
        return OptionalLong.of(1);
      case "get":
      case "entries":
      case "immutableEntries":
        return method.getReturnType() == Iterable.class ? List.of() : emptyResult(method);
      case "getUserCodeClassLoader":
        return release.classLoader;
      case "getExecutionConfig":
        return config;
      case "getGlobalJobParameters":
        return config.getGlobalJobParameters().toMap();
      case "createSerializer":
        return ((TypeInformation<?>) args[0]).createSerializer(config.getSerializerConfig());
      case "getMetricGroup":
        return UnregisteredMetricsGroup.createOperatorMetricGroup();
      case "getJobInfo":
        return new JobInfoImpl(release.graph.getJobID(), release.graph.getName());
      case "getTaskInfo":
        return new TaskInfoImpl(operator.name(), maxParallelism, 0, operator.parallelism, 0);
      case "getTaskName":
      case "toString":
        return operator.name();
      case "getIndexOfThisSubtask":
      case "getAttemptNumber":
        return 0;
      case "getNumberOfParallelSubtasks":
        return operator.parallelism;
      default:
        return emptyResult(method);
    }
  }

  private static Object emptyResult(Method method) {
    if (method.getReturnType() == void.class || method.getReturnType() == Object.class) {
      return null;
    }
    throw new UnsupportedOperationException("a rehearsal has no " + method.getName() + "()");
  }

  private DeclaredState declaration(Object store, String getter, StateDescriptor<?, ?> descriptor) {
    if (!(store instanceof OperatorStateStore)) {
      return DeclaredState.keyed(descriptor, release.executionConfig);
    }
    Kind kind = Kind.OPERATOR_LIST;
    if (getter.equals("getBroadcastState")) {
      kind = Kind.BROADCAST;
    } else if (getter.equals("getUnionListState")) {
      kind = Kind.UNION_LIST;
    }
    return new DeclaredState(kind, descriptor, null, release.executionConfig);
  }
}
