package shapes;

import java.time.Duration;
import java.util.Arrays;
import java.util.EnumSet;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.formats.avro.typeutils.GenericRecordAvroTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.GlobalWindows;
import org.apache.flink.streaming.api.windowing.triggers.CountTrigger;

/** A job with every shape of state, each in an operator of its own, and ways to change each. */
public final class Shapes {
  private final String run;
  private final EnumSet<Change> changes;
  private final DataStream<Long> ticks;

  private Shapes(String run, EnumSet<Change> changes, DataStream<Long> ticks) {
    this.run = run;
    this.changes = changes;
    this.ticks = ticks;
  }

  /** Takes the name of the run, for its witnesses, and then any changes. */
  public static void main(String[] args) throws Exception {
    var changes = EnumSet.noneOf(Change.class);
    Arrays.stream(args).skip(1).map(Change::valueOf).forEach(changes::add);
    if (changes.contains(Change.THROW_IN_MAIN)) {
      throw new IllegalArgumentException("The setting orders.topic is required");
    }
    if (changes.contains(Change.HELPER_IN_MAIN)) {
      Model.Helper.help();
    }
    var settings = new Configuration();
    if (changes.contains(Change.CLAIM)) {
      settings.setString("execution.state-recovery.claim-mode", "CLAIM");
    }
    var flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);
    var source =
        new DataGeneratorSource<Long>(
            index -> index, Long.MAX_VALUE, RateLimiterStrategy.perSecond(10), Types.LONG);
    var ticks =
        flink.fromSource(source, WatermarkStrategy.noWatermarks(), "ticks").uid("ticks");
    var shapes = new Shapes(args[0], changes, ticks.setParallelism(1));

    if (changes.contains(Change.SQL)) {
      Totals.add(flink, ticks, new Witness(args[0], "totals"), changes);
    } else if (changes.contains(Change.KRYO)) {
      shapes.keep("notes", Model::note, false);
    } else {
      shapes.addAll();
    }
    flink.execute("shapes");
  }

  static StateTtlConfig oneDay() {
    return StateTtlConfig.newBuilder(Duration.ofDays(1)).build();
  }

  private void addAll() {
    if (!has(Change.STATELESS_REMOVED)) {
      end(ticks.rebalance().map(tick -> tick, Types.LONG), "stateless");
    }
    if (!has(Change.STATEFUL_REMOVED)) {
      addCount();
    }
    if (has(Change.STATEFUL_ADDED)) {
      keep("added", () -> 1L, false);
    }
    keep("orders", Model::order, false);
    Object late = has(Change.LATE_TYPE) ? "one" : (Object) 1L;
    keep("late", () -> late, true);
    end(keyed().process(new Expiring(witness("expiring"), !has(Change.TTL_OFF))), "expiring");
    Object offset = has(Change.OPERATOR_STATE_TYPE) ? "one" : (Object) 1L;
    end(ticks.rebalance().map(new Offsets<>(witness("offsets"), offset), Types.LONG), "offsets");
    var rules = new Rules<>(witness("rules"), has(Change.BROADCAST_TYPE) ? "one" : (Object) 1L);
    end(ticks.connect(ticks.broadcast(rules.descriptor)).process(rules, Types.LONG), "rules");
    addWindow();
    addAvro();
  }

  private void addCount() {
    DataStream<Long> input = keyed();
    if (has(Change.NOT_KEYED)) {
      input = ticks.rebalance();
    } else if (has(Change.KEY_TYPE)) {
      input = ticks.keyBy(tick -> 0L, Types.LONG);
    } else if (has(Change.OTHER_KEYS)) {
      input = ticks.keyBy(tick -> "other", Types.STRING);
    }
    var count = input.process(new Count(witness("count"), changes));
    if (has(Change.PARALLELISM)) {
      count.setParallelism(3);
    } else if (has(Change.ABOVE_MAX_PARALLELISM)) {
      count.setParallelism(129);
    } else if (has(Change.MAX_PARALLELISM)) {
      count.setMaxParallelism(64);
    }
    end(count, has(Change.OTHER_UID) ? "tally" : "count");
  }

  /** The window holds the first record ever, so a later one shows whether it was restored. */
  private void addWindow() {
    Witness witness = witness("window");
    boolean holdsText = has(Change.WINDOW_TYPE);
    DataStream<Tuple2<Object, Boolean>> pairs =
        ticks.map(
            tick -> Tuple2.of(holdsText ? "one" : (Object) 1L, false),
            Types.TUPLE(holdsText ? Types.STRING : Types.LONG, Types.BOOLEAN));
    var window =
        pairs
            .keyBy(pair -> "all", Types.STRING)
            .window(GlobalWindows.create())
            .trigger(CountTrigger.of(1))
            .reduce((first, next) -> Tuple2.of(first.f0, true))
            .uid("window")
            .name("window");
    end(
        window.map(
            pair -> {
              witness.tell(pair.f1);
              return 0L;
            },
            Types.LONG),
        "window-witness");
  }

  private void addAvro() {
    String type = has(Change.AVRO_FIELD_TYPE) ? "boolean" : "long";
    String more = has(Change.AVRO_FIELD_ADDED) ? ",{'name':'more','type':'int','default':0}" : "";
    String record = "{'type':'record','name':'Sale','fields':[{'name':'price','type':'%s'}%s]}";
    String schema = record.formatted(type, more).replace('\'', '"');
    Keep.Maker<GenericRecord> sale =
        () ->
            new GenericRecordBuilder(new Schema.Parser().parse(schema))
                .set("price", type.equals("long") ? (Object) 1L : true)
                .build();
    Keep.Maker<ValueStateDescriptor<GenericRecord>> descriptor =
        () ->
            new ValueStateDescriptor<>(
                "avro", new GenericRecordAvroTypeInfo(new Schema.Parser().parse(schema)));
    end(keyed().process(new Keep<>(witness("avro"), descriptor, sale, false), Types.LONG), "avro");
  }

  /** The state has the operator's uid as its name, and the type that Flink derives. */
  private <T> void keep(String uid, Keep.Maker<T> value, boolean isDeclaredLate) {
    Keep.Maker<ValueStateDescriptor<T>> descriptor =
        () -> new ValueStateDescriptor<>(uid, TypeExtractor.getForObject(value.get()));
    var function = new Keep<>(witness(uid), descriptor, value, isDeclaredLate);
    end(keyed().process(function, Types.LONG), uid);
  }

  private static void end(SingleOutputStreamOperator<Long> operator, String uid) {
    operator.uid(uid).name(uid).sinkTo(new DiscardingSink<>()).uid(uid + "-sink");
  }

  private KeyedStream<Long, String> keyed() {
    return ticks.keyBy(tick -> "all", Types.STRING);
  }

  private Witness witness(String uid) {
    return new Witness(run, uid);
  }

  private boolean has(Change change) {
    return changes.contains(change);
  }
}
