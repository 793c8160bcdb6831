package probe;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.functions.Function;
import org.apache.flink.api.common.functions.RichFunction;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.runtime.operators.windowing.WindowOperator;

/** The states that an operator of the release asks for, as far as that can be seen. */
final class Declarations {
  private static final Duration SET_UP_LIMIT = Duration.ofSeconds(30);

  /** These operators have no state but their function's, and what {@link #addBuiltIn} finds. */
  private static final String PLAIN_OPERATORS =
      "Stream(Map|FlatMap|Filter)|CoStream(Map|FlatMap)|(Legacy)?(Keyed)?(Co)?ProcessOperator"
          + "|CoBroadcastWith(Non)?KeyedOperator";

  private final Release release;
  private final NewOperator operator;
  private final List<DeclaredState> certain = new ArrayList<>();

  /** Descriptors in the function's fields. It may change them before use, or never use them. */
  private final List<DeclaredState> inFields = new ArrayList<>();

  /** Why the function's set-up was not seen to its end, or null. */
  private Finding gap;

  Declarations(Release release, NewOperator operator) {
    this.release = release;
    this.operator = operator;
  }

  /** Finds them. The function is opened only if some saved state is still unexplained. */
  void find(Collection<SavedState> saved, boolean mayOpen) {
    if (operator.isConnector()) {
      gap = new Finding(Reason.CONNECTOR);
      return;
    }
    Function function = operator.function();
    if (function == null) {
      gap = new Finding(Reason.BUILT_IN);
      return;
    }
    addBuiltIn(operator.operator());
    if (canDeclareState(function) && saved.stream().anyMatch(it -> claim(certain, it).isEmpty())) {
      gap = mayOpen ? open(function) : new Finding(Reason.NOT_OPENED);
    }
    for (StateDescriptor<?, ?> descriptor : Fields.ofType(function, StateDescriptor.class)) {
      inFields.add(DeclaredState.keyed(descriptor, release.executionConfig));
    }
  }

  Finding judge(SavedState state, Collection<SavedState> all) {
    Optional<DeclaredState> declared = claim(certain, state);
    if (declared.isPresent()) {
      return Compatibility.of(state, declared.get(), EnvironmentInformation.getVersion());
    }
    Optional<DeclaredState> inField = claim(inFields, state);
    Optional<Finding> guess =
        inField.isPresent()
            ? guessFromField(state, inField.get())
            : Compatibility.ofPojo(state, release.executionConfig);
    if (state.kind.scope() == Kind.Scope.OPERATOR && state.bytes == 0 && gap == null) {
      return new Finding(Reason.EMPTY);
    }
    if (gap == null && inField.isEmpty() && isPlain()) {
      Optional<Finding> loss = loss(state, all);
      if (loss.isPresent()) {
        return loss.get();
      }
    }
    if (guess.isPresent()) {
      return guess.get();
    }
    if (gap != null) {
      return gap;
    }
    return new Finding(isPlain() ? Reason.NOT_DECLARED : Reason.BUILT_IN);
  }

  /** For a state that nothing has asked for, though the whole set-up was seen. */
  private Optional<Finding> loss(SavedState state, Collection<SavedState> all) {
    Function function = operator.function();
    Kind.Scope scope = state.kind.scope();
    List<String> newNames = new ArrayList<>();
    for (DeclaredState declared : certain) {
      if (declared.kind.scope() == scope && all.stream().noneMatch(declared::claims)) {
        newNames.add(declared.name);
      }
    }
    if (!newNames.isEmpty()) {
      return Optional.of(new Finding(Reason.RENAMED, String.join(", ", newNames)));
    }
    // Only keyed state can still be asked for at the first record.
    if (scope != Kind.Scope.KEYED || !canDeclareState(function)) {
      return Optional.of(new Finding(Reason.DROPPED));
    }
    return Optional.empty();
  }

  private static Optional<Finding> guessFromField(SavedState state, DeclaredState declared) {
    if (state.kind != declared.kind) {
      return Optional.of(Compatibility.of(state, declared, EnvironmentInformation.getVersion()));
    }
    Finding finding = Compatibility.ofTypes(state, declared);
    if (finding.reason == Reason.MIGRATES) {
      return Optional.of(new Finding(Reason.MIGRATES_IF_DECLARED, finding.detail));
    }
    return finding.reason == Reason.VALUE_TYPE ? Optional.of(finding) : Optional.empty();
  }

  /** The states that Flink's own operators ask for, whatever their function does. */
  private void addBuiltIn(StreamOperator<?> builtIn) {
    ExecutionConfig config = release.executionConfig;
    String type = builtIn.getClass().getSimpleName();
    if (builtIn instanceof WindowOperator) {
      var window = (TypeSerializer<?>) Fields.get(builtIn, "windowSerializer");
      for (StateDescriptor<?, ?> contents : Fields.ofType(builtIn, StateDescriptor.class)) {
        certain.add(DeclaredState.inWindow(contents, window, config));
      }
    } else if (type.equals("StreamGroupedReduceOperator")) {
      var serializer = (TypeSerializer<?>) Fields.get(builtIn, "serializer");
      certain.add(DeclaredState.keyed(new ValueStateDescriptor<>("_op_state", serializer), config));
    } else if (type.startsWith("CoBroadcastWith")) {
      for (Object descriptor : (List<?>) Fields.get(builtIn, "broadcastStateDescriptors")) {
        certain.add(
            new DeclaredState(Kind.BROADCAST, (StateDescriptor<?, ?>) descriptor, null, config));
      }
    }
  }

  private Finding open(Function function) {
    StandIns standIns = new StandIns(release, operator);
    try {
      Callable<Finding> setUp =
          () -> {
            standIns.setUp(function);
            return null;
          };
      return Deadline.within(SET_UP_LIMIT, setUp);
    } catch (Exception | LinkageError | AssertionError e) {
      // The stand-ins may be to blame, so this says nothing against the release.
      return new Finding(Reason.OPEN_FAILED, Errors.describe(e));
    } finally {
      certain.addAll(standIns.declared);
    }
  }

  private boolean isPlain() {
    return operator.operator().getClass().getSimpleName().matches(PLAIN_OPERATORS);
  }

  private static boolean canDeclareState(Function function) {
    boolean isListCheckpointed = NewOperator.isNamed(function.getClass(), "ListCheckpointed");
    return function instanceof RichFunction
        || function instanceof CheckpointedFunction
        || isListCheckpointed;
  }

  private static Optional<DeclaredState> claim(List<DeclaredState> declared, SavedState saved) {
    return declared.stream().filter(state -> state.claims(saved)).findFirst();
  }
}
