package probe;

import org.apache.flink.api.common.typeutils.CompositeTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.ttl.TtlStateFactory;

/** One state of an operator, as the header of its file describes it. */
final class SavedState {
  final String name;
  final Kind kind;

  /** Of a map or a broadcast state. Otherwise null. */
  final TypeSerializerSnapshot<?> mapKey;

  /** Of one value, element or entry, without what a time-to-live adds. */
  final TypeSerializerSnapshot<?> value;

  /** The type of the window, which is void outside of one. Null unless it is keyed. */
  final TypeSerializerSnapshot<?> namespace;

  final boolean hasTtl;

  /** Known only for operator state. Keyed states lie mixed in their files. */
  long bytes;

  SavedState(StateMetaInfoSnapshot header) {
    name = header.getName();
    kind = kindOf(header);
    namespace = snapshot(header, StateMetaInfoSnapshot.CommonSerializerKeys.NAMESPACE_SERIALIZER);
    var key = snapshot(header, StateMetaInfoSnapshot.CommonSerializerKeys.KEY_SERIALIZER);
    var content = snapshot(header, StateMetaInfoSnapshot.CommonSerializerKeys.VALUE_SERIALIZER);
    if (kind == Kind.LIST) {
      content = nested(content, 0);
    } else if (kind == Kind.MAP) {
      key = nested(content, 0);
      content = nested(content, 1);
    }
    mapKey = key;
    hasTtl = content instanceof TtlStateFactory.TtlSerializerSnapshot;
    // The first of the two is the timestamp's.
    value = hasTtl ? nested(content, 1) : content;
  }

  private static Kind kindOf(StateMetaInfoSnapshot header) {
    StateMetaInfoSnapshot.BackendStateType type = header.getBackendStateType();
    if (type == StateMetaInfoSnapshot.BackendStateType.KEY_VALUE) {
      return Kind.ofKeyed(
          header.getOption(StateMetaInfoSnapshot.CommonOptionsKeys.KEYED_STATE_TYPE));
    }
    if (type == StateMetaInfoSnapshot.BackendStateType.OPERATOR) {
      var mode = StateMetaInfoSnapshot.CommonOptionsKeys.OPERATOR_STATE_DISTRIBUTION_MODE;
      return "UNION".equals(header.getOption(mode)) ? Kind.UNION_LIST : Kind.OPERATOR_LIST;
    }
    if (type == StateMetaInfoSnapshot.BackendStateType.BROADCAST) {
      return Kind.BROADCAST;
    }
    boolean holdsTimers = type == StateMetaInfoSnapshot.BackendStateType.PRIORITY_QUEUE;
    return holdsTimers ? Kind.TIMERS : Kind.OTHER_KEYED;
  }

  private static TypeSerializerSnapshot<?> snapshot(
      StateMetaInfoSnapshot header, StateMetaInfoSnapshot.CommonSerializerKeys which) {
    return header.getTypeSerializerSnapshot(which);
  }

  private static TypeSerializerSnapshot<?> nested(TypeSerializerSnapshot<?> outer, int index) {
    return ((CompositeTypeSerializerSnapshot<?, ?>) outer).getNestedSerializerSnapshots()[index];
  }
}
