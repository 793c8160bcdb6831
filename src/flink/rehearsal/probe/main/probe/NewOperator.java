package probe;

import java.util.Arrays;
import java.util.Optional;
import org.apache.flink.api.common.functions.Function;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.AbstractUdfStreamOperator;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;

/** An operator of the release, as a task would get it: serialized, and read back. */
final class NewOperator {
  final OperatorIDPair ids;
  final String uid;
  final int parallelism;

  /** Not positive if the job leaves it to Flink. */
  final int maxParallelism;

  private final StreamConfig config;
  private final ClassLoader classLoader;
  private StreamOperatorFactory<?> factory;

  NewOperator(
      JobVertex vertex, int parallelism, StreamConfig config, String uid, ClassLoader classLoader) {
    OperatorID id = config.getOperatorID();
    this.ids =
        vertex.getOperatorIDs().stream()
            .filter(pair -> pair.getGeneratedOperatorID().equals(id))
            .findFirst()
            .orElseThrow();
    this.uid = uid;
    this.parallelism = parallelism;
    this.maxParallelism = vertex.getMaxParallelism();
    this.config = config;
    this.classLoader = classLoader;
  }

  String name() {
    return config.getOperatorName();
  }

  boolean takes(OperatorState saved) {
    return takesByHash(saved) || ids.getGeneratedOperatorID().equals(saved.getOperatorID());
  }

  boolean takesByHash(OperatorState saved) {
    return ids.getUserDefinedOperatorID().equals(Optional.of(saved.getOperatorID()));
  }

  /** Null if its input is not keyed. */
  TypeSerializer<?> keySerializer() {
    return config.getStateKeySerializer(classLoader);
  }

  /** The backend that the job's code has given as an object, or null. */
  Object backendInCode() {
    return config.getStateBackend(classLoader);
  }

  StreamOperatorFactory<?> factory() {
    if (factory == null) {
      factory = config.getStreamOperatorFactory(classLoader);
    }
    return factory;
  }

  /** Null if only a running task can make it. */
  StreamOperator<?> operator() {
    if (factory() instanceof SimpleOperatorFactory) {
      return ((SimpleOperatorFactory<?>) factory()).getOperator();
    }
    return null;
  }

  /** The job's own code in it, or null. */
  Function function() {
    if (operator() instanceof AbstractUdfStreamOperator) {
      return ((AbstractUdfStreamOperator<?, ?>) operator()).getUserFunction();
    }
    return null;
  }

  /**
   * Whether it is part of a source or a sink. Those act on other systems as they are set up: an
   * exactly-once Kafka sink aborts the transactions of the job that is running.
   */
  boolean isConnector() {
    if (factory().isStreamSource() || factory() instanceof CoordinatedOperatorFactory) {
      return true;
    }
    // Flink 2 has moved these types, so they are known by their names.
    String names = "(Source|Sink)Function|(Sink|Committer)\\w*Operator(Factory)?|StreamSink";
    return isNamed(factory().getClass(), names)
        || operator() != null && isNamed(operator().getClass(), names)
        || function() != null && isNamed(function().getClass(), names);
  }

  /** Whether the type, or one that it extends, has such a name. */
  static boolean isNamed(Class<?> type, String pattern) {
    if (type == null) {
      return false;
    }
    return type.getSimpleName().matches(pattern)
        || isNamed(type.getSuperclass(), pattern)
        || Arrays.stream(type.getInterfaces()).anyMatch(parent -> isNamed(parent, pattern));
  }
}
