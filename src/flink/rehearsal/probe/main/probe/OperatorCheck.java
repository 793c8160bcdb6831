package probe;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.source.coordinator.SourceCoordinatorSerdeUtils;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.SourceOperatorFactory;

/** Holds one operator of the restore point against the release, in the order of a real restore. */
final class OperatorCheck {
  private final Release release;
  private final boolean mayOpen;
  private final Report.Operator result;
  private final OperatorState saved;

  OperatorCheck(Release release, boolean mayOpen, Report.Operator result) {
    this.release = release;
    this.mayOpen = mayOpen;
    this.result = result;
    this.saved = result.saved;
  }

  void run() {
    Optional<NewOperator> heir = release.heirOf(saved);
    if (heir.isEmpty()) {
      if (result.hasState) {
        result.finding = new Finding(Reason.NO_OPERATOR);
        listStates();
      }
      return;
    }
    NewOperator operator = heir.get();
    result.uid = operator.uid;
    result.name = operator.name();
    try {
      checkParallelism(operator);
      checkStates(operator);
    } catch (Stop stop) {
      result.finding = stop.finding;
      listStates();
    } catch (RuntimeException e) {
      result.finding = new Finding(Reason.PROBE_FAILED, Errors.describe(e));
      listStates();
    }
  }

  /** Names the states that share the fate of their operator, as far as they can be read. */
  private void listStates() {
    result.states.clear();
    try {
      Headers headers = Headers.read(saved, release.classLoader);
      for (SavedState state : listed(headers)) {
        add(headers, state, result.finding);
      }
    } catch (Stop unreadable) {
      // The operator's finding stands without them.
      result.states.clear();
    }
  }

  /** Flink checks this for operators without state too. */
  private void checkParallelism(NewOperator operator) throws Stop {
    int savedMax = saved.getMaxParallelism();
    if (operator.maxParallelism > 0 && operator.maxParallelism != savedMax) {
      String change = "it was " + savedMax + " and is now " + operator.maxParallelism;
      throw new Stop(Reason.MAX_PARALLELISM, change);
    }
    if (operator.parallelism > savedMax && saved.getNumberCollectedStates() > 0) {
      String excess = operator.parallelism + " is above the saved maximum of " + savedMax;
      throw new Stop(Reason.PARALLELISM, excess);
    }
  }

  private void checkStates(NewOperator operator) throws Stop {
    Headers headers = Headers.read(saved, release.classLoader);
    TypeSerializer<?> key = operator.keySerializer();
    if (headers.key != null && key != null) {
      if (!Compatibility.readsAsIs(headers.key, key)) {
        throw new Stop(Reason.KEY_TYPE, Compatibility.change(headers.key, key));
      }
      checkBackend(operator, headers);
    }
    List<SavedState> states = listed(headers);
    Declarations declarations = new Declarations(release, operator);
    if (!states.isEmpty()) {
      declarations.find(states, mayOpen);
    }
    for (SavedState state : states) {
      add(headers, state, judge(state, headers, key != null, declarations));
    }
    if (saved.getCoordinatorState() != null) {
      long bytes = saved.getCoordinatorState().getStateSize();
      result.states.add(new Report.State("", "coordinator", bytes, judgeCoordinator(operator)));
    }
    for (Map.Entry<String, Long> part : headers.opaque.entrySet()) {
      Finding finding = new Finding(Reason.UNSUPPORTED, "nothing describes what it holds");
      result.states.add(new Report.State("", part.getKey(), part.getValue(), finding));
    }
  }

  private Finding judge(SavedState state, Headers headers, boolean isKeyed, Declarations declared) {
    boolean wasKeyed = state.kind.scope() == Kind.Scope.KEYED;
    if (wasKeyed && !isKeyed) {
      return new Finding(Reason.NOT_KEYED);
    }
    if (state.kind == Kind.OTHER_KEYED) {
      return new Finding(Reason.UNSUPPORTED, "it is of the asynchronous state API");
    }
    if (state.kind == Kind.TIMERS) {
      return new Finding(Reason.BUILT_IN);
    }
    Finding finding = declared.judge(state, headers.states());
    boolean fits = finding.reason == Reason.COMPATIBLE || finding.reason == Reason.MIGRATES;
    if (fits && wasKeyed && Compatibility.hasNoSchema(headers.key)) {
      return new Finding(Reason.KRYO);
    }
    return finding;
  }

  /** Most keyed operators have queues of timers and never set one, so those are seldom named. */
  private static List<SavedState> listed(Headers headers) {
    List<SavedState> states = new ArrayList<>(headers.states());
    Optional<SavedState> timers = states.stream().filter(it -> it.kind == Kind.TIMERS).findFirst();
    states.removeIf(state -> state.kind == Kind.TIMERS);
    if (states.stream().noneMatch(state -> state.kind.scope() == Kind.Scope.KEYED)) {
      timers.ifPresent(states::add);
    }
    return states;
  }

  private void add(Headers headers, SavedState state, Finding finding) {
    if (state.kind.scope() != Kind.Scope.KEYED) {
      result.states.add(new Report.State(state.name, state.kind.word, state.bytes, finding));
      return;
    }
    long keyed = listed(headers).stream().filter(it -> it.kind.scope() == Kind.Scope.KEYED).count();
    String name = state.kind == Kind.TIMERS ? "" : state.name;
    result.states.add(
        new Report.State(name, state.kind.word, headers.keyedBytes, keyed > 1, finding));
  }

  /** Only a canonical savepoint can be read by every backend. */
  private void checkBackend(NewOperator operator, Headers headers) throws Stop {
    Object inCode = operator.backendInCode();
    String backend =
        inCode == null
            ? release.settings.get(StateBackendOptions.STATE_BACKEND)
            : inCode.getClass().getSimpleName();
    boolean isHeap = backend.matches("(?i).*(hashmap|filesystem|jobmanager|fsstate|memory).*");
    boolean isRocksDb = backend.matches("(?i).*(rocksdb|forst).*");
    if (headers.needsRocksDb && isHeap) {
      throw new Stop(Reason.OTHER_BACKEND, "it was written by RocksDB, and is read by " + backend);
    }
    if (headers.needsHeap && isRocksDb) {
      throw new Stop(Reason.OTHER_BACKEND, "it was written by hashmap, and is read by " + backend);
    }
  }

  /** A source's serializer decodes its enumerator's state. No enumerator is made. */
  private Finding judgeCoordinator(NewOperator operator) {
    if (!(operator.factory() instanceof SourceOperatorFactory)) {
      boolean hasCoordinator = operator.factory() instanceof CoordinatedOperatorFactory;
      return new Finding(hasCoordinator ? Reason.CONNECTOR : Reason.DROPPED);
    }
    var source = (Source<?, ?, ?>) Fields.get(operator.factory(), "source");
    var stream = new DataInputDeserializer(saved.getCoordinatorState().getData());
    try {
      if (stream.readInt() > SourceCoordinatorSerdeUtils.VERSION_1) {
        return new Finding(Reason.CONNECTOR);
      }
      SimpleVersionedSerialization.readVersionAndDeSerialize(
          source.getEnumeratorCheckpointSerializer(), stream);
      return new Finding(Reason.COMPATIBLE);
    } catch (IOException | RuntimeException e) {
      boolean isInDoubt = Errors.mayBeDueToThePod(e);
      return new Finding(isInDoubt ? Reason.CONNECTOR : Reason.SOURCE_STATE, Errors.describe(e));
    }
  }
}
