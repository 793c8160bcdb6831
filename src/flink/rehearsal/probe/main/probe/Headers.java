package probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.io.IOReadableWritable;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedBackendSerializationProxy;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.OperatorBackendSerializationProxy;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.SavepointKeyedStateHandle;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.changelog.ChangelogStateBackendHandle;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;

/** What the headers of an operator's files say, read with the release's classes. */
final class Headers {
  /** Null if it has no keyed state. */
  TypeSerializerSnapshot<?> key;

  long keyedBytes;

  /** Whether its keyed state is in a format that only that kind of backend reads. */
  boolean needsHeap;

  boolean needsRocksDb;

  /** The sizes of the parts that have no header, by what they are. */
  final Map<String, Long> opaque = new TreeMap<>();

  private final Map<String, SavedState> states = new TreeMap<>();
  private final ClassLoader classLoader;

  private Headers(ClassLoader classLoader) {
    this.classLoader = classLoader;
  }

  /** Each subtask is read, as a state that is declared late may be in only some of them. */
  static Headers read(OperatorState operator, ClassLoader classLoader) throws Stop {
    Headers headers = new Headers(classLoader);
    for (OperatorSubtaskState subtask : operator.getStates()) {
      for (KeyedStateHandle handle : subtask.getManagedKeyedState()) {
        headers.keyedBytes += handle.getStateSize();
        headers.addKeyed(handle);
      }
      for (OperatorStateHandle handle : subtask.getManagedOperatorState()) {
        headers.addOperatorState(handle);
      }
      headers.addOpaque("raw keyed state", subtask.getRawKeyedState());
      headers.addOpaque("raw operator state", subtask.getRawOperatorState());
      headers.addOpaque("in-flight records", subtask.getInputChannelState());
      headers.addOpaque("in-flight records", subtask.getResultSubpartitionState());
    }
    return headers;
  }

  Collection<SavedState> states() {
    return states.values();
  }

  private void addKeyed(KeyedStateHandle handle) throws Stop {
    if (handle instanceof ChangelogStateBackendHandle) {
      var changelog = (ChangelogStateBackendHandle) handle;
      for (KeyedStateHandle part : changelog.getMaterializedStateHandles()) {
        addKeyed(part);
      }
      addOpaque("changelog", changelog.getNonMaterializedStateHandles());
    } else if (handle instanceof IncrementalKeyedStateHandle) {
      needsRocksDb = true;
      addKeyedHeader(((IncrementalKeyedStateHandle) handle).getMetaDataStateHandle());
    } else if (handle instanceof KeyGroupsStateHandle) {
      needsHeap |= !(handle instanceof SavepointKeyedStateHandle);
      addKeyedHeader((KeyGroupsStateHandle) handle);
    } else {
      addOpaque("keyed state", List.of(handle));
    }
  }

  private void addKeyedHeader(StreamStateHandle file) throws Stop {
    var header = new KeyedBackendSerializationProxy<>(classLoader);
    decode(file, header);
    key = header.getKeySerializerSnapshot();
    header.getStateMetaInfoSnapshots().forEach(this::add);
  }

  private void addOperatorState(OperatorStateHandle handle) throws Stop {
    Map<String, OperatorStateHandle.StateMetaInfo> parts = handle.getStateNameToPartitionOffsets();
    if (parts.isEmpty()) {
      return;
    }
    var header = new OperatorBackendSerializationProxy(classLoader);
    decode(handle, header);
    List<StateMetaInfoSnapshot> all = new ArrayList<>(header.getOperatorStateMetaInfoSnapshots());
    all.addAll(header.getBroadcastStateMetaInfoSnapshots());

    // A state reaches from its first entry to the first entry of the next.
    TreeMap<Long, SavedState> byStart = new TreeMap<>();
    for (StateMetaInfoSnapshot described : all) {
      SavedState state = add(described);
      OperatorStateHandle.StateMetaInfo part = parts.get(state.name);
      if (part != null && part.getOffsets().length > 0) {
        byStart.put(part.getOffsets()[0], state);
      }
    }
    for (Map.Entry<Long, SavedState> entry : byStart.entrySet()) {
      Long next = byStart.higherKey(entry.getKey());
      entry.getValue().bytes += (next == null ? handle.getStateSize() : next) - entry.getKey();
    }
  }

  private SavedState add(StateMetaInfoSnapshot header) {
    SavedState state = new SavedState(header);
    return states.computeIfAbsent(state.kind.scope() + " " + state.name, id -> state);
  }

  private void addOpaque(String what, Collection<? extends StateObject> handles) {
    for (StateObject handle : handles) {
      opaque.merge(what, handle.getStateSize(), Long::sum);
    }
  }

  private static void decode(StreamStateHandle file, IOReadableWritable header) throws Stop {
    StoreStream stream = StoreStream.open(file);
    try (stream) {
      header.read(new DataInputViewStreamWrapper(stream));
    } catch (IOException | RuntimeException e) {
      stream.requireNoFailure();
      boolean lacksClass = Errors.hasCause(e, ClassNotFoundException.class);
      throw new Stop(lacksClass ? Reason.CLASS_MISSING : Reason.UNREADABLE_STATE, e);
    }
  }
}
