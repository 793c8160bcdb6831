package shapes;

import java.io.IOException;
import java.io.Serializable;
import java.util.function.Supplier;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps one value of any type in keyed state. */
final class Keep<T> extends ProcessFunction<Long, Long> {
  private static final long serialVersionUID = 1;

  /** Makes something on the task's side, where no field of the function shows it. */
  interface Maker<T> extends Supplier<T>, Serializable {}

  private final Witness witness;
  private final Maker<ValueStateDescriptor<T>> descriptor;
  private final Maker<T> value;
  private final boolean isDeclaredLate;

  Keep(
      Witness witness,
      Maker<ValueStateDescriptor<T>> descriptor,
      Maker<T> value,
      boolean isDeclaredLate) {
    this.witness = witness;
    this.descriptor = descriptor;
    this.value = value;
    this.isDeclaredLate = isDeclaredLate;
  }

  @Override
  public void open(OpenContext context) {
    if (!isDeclaredLate) {
      getRuntimeContext().getState(descriptor.get());
    }
  }

  @Override
  public void processElement(Long tick, Context context, Collector<Long> out) throws IOException {
    ValueState<T> state = getRuntimeContext().getState(descriptor.get());
    witness.tell(state.value() != null);
    state.update(value.get());
  }
}
