package counter;

import java.util.Arrays;
import java.util.EnumSet;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** A job whose state shows where it started from: it counts the seconds for which it has run. */
public final class Counter {
  private Counter() {}

  /** Takes the name of the release, for the ledger, and then any faults. */
  public static void main(String[] args) throws Exception {
    var faults = EnumSet.noneOf(Fault.class);
    Arrays.stream(args).skip(1).map(Fault::valueOf).forEach(faults::add);
    if (faults.contains(Fault.THROW_IN_MAIN)) {
      throw new IllegalArgumentException("The setting orders.topic is required");
    }

    var seconds =
        new DataGeneratorSource<Long>(
            index -> index, Long.MAX_VALUE, RateLimiterStrategy.perSecond(1), Types.LONG);
    var settings = new Configuration();
    if (faults.contains(Fault.CLAIM)) {
      settings.setString("execution.state-recovery.claim-mode", "CLAIM");
    }
    var flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);
    flink
        .fromSource(seconds, WatermarkStrategy.noWatermarks(), "seconds")
        .uid("seconds")
        .setParallelism(1)
        .keyBy(second -> "all", Types.STRING)
        .process(new Count(new Ledger(args[0]), faults))
        .name("count")
        .uid(faults.contains(Fault.OTHER_UID) ? "tally" : "count")
        .sinkTo(new DiscardingSink<>())
        .uid("discard");
    flink.execute("counter");
  }
}
