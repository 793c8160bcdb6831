package shapes;

import java.io.IOException;
import java.util.EnumSet;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps one keyed state, to which most of the changes are made. */
final class Count extends ProcessFunction<Long, Long> {
  private static final long serialVersionUID = 1;

  private final Witness witness;
  private final EnumSet<Change> changes;
  private transient ValueState<Long> count;

  Count(Witness witness, EnumSet<Change> changes) {
    this.witness = witness;
    this.changes = changes;
  }

  @Override
  public void open(OpenContext context) {
    if (changes.contains(Change.NOT_KEYED)) {
      return;
    }
    if (changes.contains(Change.VALUE_TYPE)) {
      getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.STRING));
      return;
    }
    if (changes.contains(Change.LIST_KIND)) {
      getRuntimeContext().getListState(new ListStateDescriptor<>("count", Types.LONG));
      return;
    }
    var name = changes.contains(Change.RENAMED) ? "total" : "count";
    var descriptor = new ValueStateDescriptor<>(name, Types.LONG);
    if (changes.contains(Change.TTL_ON)) {
      descriptor.enableTimeToLive(Shapes.oneDay());
    }
    count = getRuntimeContext().getState(descriptor);
  }

  @Override
  public void processElement(Long tick, Context context, Collector<Long> out) throws IOException {
    if (changes.contains(Change.HELPER_FOR_RECORDS)) {
      Model.Helper.help();
    }
    witness.tell(count != null && count.value() != null);
    if (count != null) {
      count.update(tick);
    }
  }
}
