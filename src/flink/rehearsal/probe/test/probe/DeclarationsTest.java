package probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.ConnectException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.SinkFunction;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.junit.jupiter.api.Test;

class DeclarationsTest {
  private static final List<String> OPENED = new CopyOnWriteArrayList<>();

  /** Asks for the state of this name, or with none fails as a missing database would. */
  private static class Count extends RichMapFunction<Long, Long> {
    private final String name;

    Count(String name) {
      this.name = name;
    }

    @Override
    public void open(OpenContext context) throws IOException {
      OPENED.add(getRuntimeContext().getTaskInfo().getTaskName());
      if (name == null) {
        throw new ConnectException("the database is down");
      }
      getRuntimeContext().getState(new ValueStateDescriptor<>(name, Types.LONG));
    }

    @Override
    public Long map(Long number) {
      return number;
    }
  }

  @SuppressWarnings("deprecation")
  private static class Writer extends Count implements SinkFunction<Long> {
    Writer() {
      super("count");
    }
  }

  /** What becomes of a saved state "count" under a keyed operator with this function. */
  @SuppressWarnings("deprecation")
  private static Finding judge(String uid, Count function, boolean mayOpen) throws Exception {
    var flink = StreamExecutionEnvironment.getExecutionEnvironment();
    var numbers = flink.fromSequence(0, 9).keyBy(number -> number, Types.LONG);
    if (function instanceof Writer) {
      numbers.addSink((Writer) function).uid(uid).name(uid);
    } else {
      numbers.map(function).uid(uid).name(uid);
    }
    StreamGraph streams = flink.getStreamGraph();
    ClassLoader classLoader = Count.class.getClassLoader();
    var release = new Release(streams, streams.getJobGraph(), new Configuration(), classLoader);
    var operator = release.operators.stream().filter(it -> uid.equals(it.uid)).findFirst();

    var described =
        new RegisteredKeyValueStateBackendMetaInfo<>(
            StateDescriptor.Type.VALUE,
            "count",
            VoidNamespaceSerializer.INSTANCE,
            LongSerializer.INSTANCE);
    List<SavedState> saved = List.of(new SavedState(described.snapshot()));
    Declarations declarations = new Declarations(release, operator.orElseThrow());
    declarations.find(saved, mayOpen);
    return declarations.judge(saved.get(0), saved);
  }

  @Test
  void functionIsOpenedOnlyWhenAsked() throws Exception {
    assertEquals(Reason.NOT_OPENED, judge("left", new Count("count"), false).reason);
    assertEquals(Reason.COMPATIBLE, judge("opened", new Count("count"), true).reason);
    assertFalse(OPENED.contains("left"));
    assertTrue(OPENED.contains("opened"));
  }

  @Test
  void sinkIsNeverOpened() throws Exception {
    assertEquals(Reason.CONNECTOR, judge("sink", new Writer(), true).reason);
    assertFalse(OPENED.stream().anyMatch(name -> name.contains("sink")));
  }

  @Test
  void newNameBesideUnclaimedStateIsLoss() throws Exception {
    Finding finding = judge("renamed", new Count("total"), true);
    assertEquals(Reason.RENAMED, finding.reason);
    assertEquals("total", finding.detail);
  }

  @Test
  void failedSetUpSaysNothingAgainstTheRelease() throws Exception {
    Finding finding = judge("failing", new Count(null), true);
    assertEquals(Reason.OPEN_FAILED, finding.reason);
    assertEquals("java.net.ConnectException: the database is down", finding.detail);
  }
}
