package shapes;

import java.util.EnumSet;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.RowKind;

/** A SQL query that is packed as a jar. */
final class Totals {
  private Totals() {}

  static void add(
      StreamExecutionEnvironment flink,
      DataStream<Long> ticks,
      Witness witness,
      EnumSet<Change> changes) {
    var tables = StreamTableEnvironment.create(flink);
    tables.createTemporaryView("ticks", ticks);
    String key = changes.contains(Change.SQL_KEY_TYPE) ? "CAST(f0 < 0 AS STRING)" : "f0 < 0";
    String more = changes.contains(Change.SQL_AGGREGATE_ADDED) ? ", SUM(f0) AS total" : "";
    String filter = changes.contains(Change.SQL_FILTER_ADDED) ? " HAVING COUNT(*) > 0" : "";
    String query = "SELECT %s AS k, COUNT(*) AS n%s FROM ticks GROUP BY %s%s";
    tables
        .toChangelogStream(tables.sqlQuery(query.formatted(key, more, key, filter)))
        .map(
            row -> {
              // With state, the first record takes an earlier count back.
              witness.tell(row.getKind() != RowKind.INSERT);
              return 0L;
            },
            Types.LONG)
        .sinkTo(new DiscardingSink<>());
  }
}
