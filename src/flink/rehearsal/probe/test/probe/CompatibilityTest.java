package probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.RegisteredKeyValueStateBackendMetaInfo;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.junit.jupiter.api.Test;

class CompatibilityTest {
  private static final ExecutionConfig CONFIG = new ExecutionConfig();

  /** A POJO for which a job may well choose a serializer of its own. */
  public static class Basket {
    public List<Long> items;
  }

  private static SavedState saved(StateDescriptor<?, ?> descriptor) {
    descriptor.initializeSerializerUnlessSet(CONFIG);
    var described =
        new RegisteredKeyValueStateBackendMetaInfo<>(
            descriptor.getType(),
            descriptor.getName(),
            VoidNamespaceSerializer.INSTANCE,
            descriptor.getSerializer());
    return new SavedState(described.snapshot());
  }

  private static Finding compare(
      StateDescriptor<?, ?> before, StateDescriptor<?, ?> after, String flink) {
    return Compatibility.of(saved(before), DeclaredState.keyed(after, CONFIG), flink);
  }

  private static <T> ValueStateDescriptor<T> value(TypeInformation<T> type) {
    return new ValueStateDescriptor<>("state", type);
  }

  @Test
  void changedTypeIsNamed() {
    Finding finding = compare(value(Types.LIST(Types.LONG)), value(Types.STRING), "1.20.4");
    assertEquals(Reason.VALUE_TYPE, finding.reason);
    assertEquals("it was List<Long> and is now String", finding.detail);
  }

  @Test
  void keysOfMapAreComparedToo() {
    var before = new MapStateDescriptor<>("state", Types.STRING, Types.LONG);
    var after = new MapStateDescriptor<>("state", Types.INT, Types.LONG);
    assertEquals(Reason.COMPATIBLE, compare(before, before, "1.20.4").reason);
    assertEquals(Reason.VALUE_TYPE, compare(before, after, "1.20.4").reason);
  }

  @Test
  void timeToLiveIsJudgedByTheVersion() {
    var expiring = value(Types.LONG);
    expiring.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofDays(1)).build());
    assertEquals(Reason.TTL, compare(value(Types.LONG), expiring, "1.20.4").reason);
    assertEquals(Reason.UNSUPPORTED, compare(value(Types.LONG), expiring, "2.1.0").reason);
    assertEquals(Reason.MIGRATES, compare(value(Types.LONG), expiring, "2.2.1").reason);
    assertEquals(Reason.VALUE_TYPE, compare(value(Types.INT), expiring, "2.2.1").reason);
  }

  @Test
  void kryoNeverFitsHoweverDeepItLies() {
    var type = Types.TUPLE(Types.LONG, Types.POJO(Basket.class));
    assertEquals(Reason.KRYO, compare(value(type), value(type), "1.20.4").reason);
  }

  @Test
  void pojoWithSerializerOfItsOwnIsNotGuessedAt() {
    var chosen = Types.POJO(Basket.class, Map.of("items", Types.LIST(Types.LONG)));
    assertTrue(Compatibility.ofPojo(saved(value(chosen)), CONFIG).isEmpty());
  }
}
