package probe;

import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;

/** A state as the release asks for it. The fields mean what they do in {@link SavedState}. */
final class DeclaredState {
  final String name;
  final Kind kind;
  final TypeSerializer<?> mapKey;
  final TypeSerializer<?> value;
  final TypeSerializer<?> namespace;
  final boolean hasTtl;

  DeclaredState(
      Kind kind,
      StateDescriptor<?, ?> descriptor,
      TypeSerializer<?> namespace,
      ExecutionConfig config) {
    descriptor.initializeSerializerUnlessSet(config);
    this.name = descriptor.getName();
    this.kind = kind;
    this.namespace = namespace;
    // Flink ignores it on any other state.
    hasTtl = kind.scope() == Kind.Scope.KEYED && descriptor.getTtlConfig().isEnabled();
    if (descriptor instanceof MapStateDescriptor) {
      mapKey = ((MapStateDescriptor<?, ?>) descriptor).getKeySerializer();
      value = ((MapStateDescriptor<?, ?>) descriptor).getValueSerializer();
    } else if (descriptor instanceof ListStateDescriptor) {
      mapKey = null;
      value = ((ListStateDescriptor<?>) descriptor).getElementSerializer();
    } else {
      mapKey = null;
      value = descriptor.getSerializer();
    }
  }

  /** Keyed state outside of a window. */
  static DeclaredState keyed(StateDescriptor<?, ?> descriptor, ExecutionConfig config) {
    return inWindow(descriptor, VoidNamespaceSerializer.INSTANCE, config);
  }

  static DeclaredState inWindow(
      StateDescriptor<?, ?> descriptor, TypeSerializer<?> window, ExecutionConfig config) {
    return new DeclaredState(Kind.ofKeyed(descriptor.getType().name()), descriptor, window, config);
  }

  boolean claims(SavedState saved) {
    return name.equals(saved.name) && kind.scope() == saved.kind.scope();
  }
}
