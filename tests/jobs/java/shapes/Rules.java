package shapes;

import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps a rule in broadcast state. */
final class Rules<T> extends BroadcastProcessFunction<Long, Long, Long> {
  private static final long serialVersionUID = 1;

  final MapStateDescriptor<String, T> descriptor;
  private final Witness witness;
  private final T rule;

  Rules(Witness witness, T rule) {
    this.witness = witness;
    this.rule = rule;
    descriptor = new MapStateDescriptor<>("rules", Types.STRING, TypeExtractor.getForObject(rule));
  }

  @Override
  public void processElement(Long tick, ReadOnlyContext context, Collector<Long> out) {}

  @Override
  public void processBroadcastElement(Long tick, Context context, Collector<Long> out)
      throws Exception {
    witness.tell(context.getBroadcastState(descriptor).contains("rule"));
    context.getBroadcastState(descriptor).put("rule", rule);
  }
}
