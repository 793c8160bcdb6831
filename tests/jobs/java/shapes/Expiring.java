package shapes;

import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps a list and a map in keyed state. Both expire, unless the release has switched that off. */
final class Expiring extends ProcessFunction<Long, Long> {
  private static final long serialVersionUID = 1;

  private final Witness witness;
  private final boolean expires;
  private transient ListState<Long> recent;
  private transient MapState<String, Long> byName;

  Expiring(Witness witness, boolean expires) {
    this.witness = witness;
    this.expires = expires;
  }

  @Override
  public void open(OpenContext context) {
    var list = new ListStateDescriptor<>("recent", Types.LONG);
    var map = new MapStateDescriptor<>("by-name", Types.STRING, Types.LONG);
    if (expires) {
      list.enableTimeToLive(Shapes.oneDay());
      map.enableTimeToLive(Shapes.oneDay());
    }
    recent = getRuntimeContext().getListState(list);
    byName = getRuntimeContext().getMapState(map);
  }

  @Override
  public void processElement(Long tick, Context context, Collector<Long> out) throws Exception {
    witness.tell(recent.get().iterator().hasNext() && byName.get("last") != null);
    recent.update(List.of(tick));
    byName.put("last", tick);
  }
}
