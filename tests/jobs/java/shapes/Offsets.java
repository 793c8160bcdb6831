package shapes;

import java.util.List;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;

/** Keeps a list in operator state. */
final class Offsets<T> implements MapFunction<Long, Long>, CheckpointedFunction {
  private static final long serialVersionUID = 1;

  private final Witness witness;
  private final T offset;
  private transient ListState<T> offsets;

  Offsets(Witness witness, T offset) {
    this.witness = witness;
    this.offset = offset;
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    var descriptor = new ListStateDescriptor<>("offsets", TypeExtractor.getForObject(offset));
    offsets = context.getOperatorStateStore().getUnionListState(descriptor);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) {}

  @Override
  public Long map(Long tick) throws Exception {
    witness.tell(offsets.get().iterator().hasNext());
    offsets.update(List.of(offset));
    return tick;
  }
}
