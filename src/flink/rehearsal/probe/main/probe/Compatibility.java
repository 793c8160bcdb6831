package probe;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.CompositeTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.java.typeutils.EnumTypeInfo;
import org.apache.flink.api.java.typeutils.PojoTypeInfo;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.api.java.typeutils.runtime.PojoSerializerSnapshot;
import org.apache.flink.core.memory.DataOutputSerializer;

/** Whether the release's serializers read what was saved. Flink's own snapshots decide that. */
final class Compatibility {
  private Compatibility() {}

  static Finding of(SavedState saved, DeclaredState declared, String flinkVersion) {
    if (saved.kind != declared.kind) {
      return new Finding(Reason.OTHER_KIND, change(saved.kind.word, declared.kind.word));
    }
    if (saved.namespace != null && !readsAsIs(saved.namespace, declared.namespace)) {
      return new Finding(Reason.WINDOW_TYPE, change(saved.namespace, declared.namespace));
    }
    Finding ofTypes = ofTypes(saved, declared);
    if (saved.hasTtl == declared.hasTtl || ofTypes.reason == Reason.VALUE_TYPE) {
      return ofTypes;
    }
    String switched = "its time-to-live is switched " + (declared.hasTtl ? "on" : "off");
    if (flinkVersion.startsWith("1.") || flinkVersion.startsWith("2.0.")) {
      return new Finding(Reason.TTL, switched);
    }
    if (flinkVersion.startsWith("2.1.")) {
      return new Finding(Reason.UNSUPPORTED, switched + ", which only some backends of 2.1 take");
    }
    return ofTypes.reason == Reason.COMPATIBLE ? new Finding(Reason.MIGRATES, switched) : ofTypes;
  }

  /** Compares the keys and values alone. */
  static Finding ofTypes(SavedState saved, DeclaredState declared) {
    if (saved.mapKey != null && declared.mapKey != null) {
      var ofKeys = resolve(saved.mapKey, declared.mapKey);
      if (ofKeys.isIncompatible()) {
        return new Finding(Reason.VALUE_TYPE, "its keys: " + change(saved.mapKey, declared.mapKey));
      }
      if (ofKeys.isCompatibleAfterMigration()) {
        return new Finding(Reason.UNSUPPORTED, "its keys need a migration, which RocksDB refuses");
      }
    }
    var ofValues = resolve(saved.value, declared.value);
    if (ofValues.isIncompatible()) {
      return new Finding(Reason.VALUE_TYPE, change(saved.value, declared.value));
    }
    if (hasNoSchema(saved.value) || saved.mapKey != null && hasNoSchema(saved.mapKey)) {
      return new Finding(Reason.KRYO);
    }
    if (ofValues.isCompatibleAfterMigration()) {
      return new Finding(Reason.MIGRATES, change(saved.value, declared.value));
    }
    return new Finding(Reason.COMPATIBLE);
  }

  /**
   * What a change to a POJO's class does to a state whose declaration was not seen. It assumes the
   * serializer that Flink derives, so it keeps silent where a job might well have chosen another.
   */
  static Optional<Finding> ofPojo(SavedState saved, ExecutionConfig config) {
    if (!(saved.value instanceof PojoSerializerSnapshot)) {
      return Optional.empty();
    }
    TypeInformation<?> derived = TypeExtractor.getForClass(pojoClass(saved.value));
    if (!isPlain(derived)) {
      return Optional.empty();
    }
    TypeSerializer<?> serializer = derived.createSerializer(config.getSerializerConfig());
    var compatibility = resolve(saved.value, serializer);
    String change = change(saved.value, serializer);
    if (compatibility.isIncompatible()) {
      return Optional.of(new Finding(Reason.VALUE_TYPE, change));
    }
    if (compatibility.isCompatibleAfterMigration()) {
      return Optional.of(new Finding(Reason.MIGRATES_IF_DECLARED, change));
    }
    return Optional.empty();
  }

  /** Keys and windows are compared as bytes, so they cannot be migrated. */
  static boolean readsAsIs(TypeSerializerSnapshot<?> saved, TypeSerializer<?> serializer) {
    var compatibility = resolve(saved, serializer);
    return !compatibility.isIncompatible() && !compatibility.isCompatibleAfterMigration();
  }

  /** Flink calls such state compatible whatever has become of its classes. */
  static boolean hasNoSchema(TypeSerializerSnapshot<?> saved) {
    // Written out, a snapshot has the class name of each one that is nested in it.
    DataOutputSerializer written = new DataOutputSerializer(256);
    try {
      TypeSerializerSnapshot.writeVersionedSnapshot(written, saved);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String text = new String(written.getCopyOfBuffer(), StandardCharsets.ISO_8859_1);
    return text.contains("KryoSerializerSnapshot") || text.contains("JavaSerializerSnapshot");
  }

  static String change(TypeSerializerSnapshot<?> saved, TypeSerializer<?> serializer) {
    return change(describe(saved), describe(serializer.snapshotConfiguration()));
  }

  private static String change(String before, String after) {
    if (before.equals(after)) {
      return "the definition of " + before + " has changed";
    }
    return "it was " + before + " and is now " + after;
  }

  private static String describe(TypeSerializerSnapshot<?> snapshot) {
    if (snapshot instanceof PojoSerializerSnapshot) {
      return pojoClass(snapshot).getName();
    }
    String name = snapshot.getClass().getSimpleName().replaceAll("(Serializer)?Snapshot$", "");
    if (!(snapshot instanceof CompositeTypeSerializerSnapshot)) {
      return name;
    }
    var nested = ((CompositeTypeSerializerSnapshot<?, ?>) snapshot).getNestedSerializerSnapshots();
    // A snapshot of a new serializer has its nested ones too, except in a few classes.
    if (nested == null) {
      return name;
    }
    return Arrays.stream(nested)
        .map(Compatibility::describe)
        .collect(Collectors.joining(", ", name + "<", ">"));
  }

  private static Class<?> pojoClass(TypeSerializerSnapshot<?> snapshot) {
    return (Class<?>) Fields.get(Fields.get(snapshot, "snapshotData"), "pojoClass");
  }

  private static boolean isPlain(TypeInformation<?> type) {
    if (!(type instanceof PojoTypeInfo)) {
      return type instanceof BasicTypeInfo
          || type instanceof EnumTypeInfo
          || type instanceof PrimitiveArrayTypeInfo;
    }
    PojoTypeInfo<?> pojo = (PojoTypeInfo<?>) type;
    for (int field = 0; field < pojo.getArity(); field++) {
      if (!isPlain(pojo.getTypeAt(field))) {
        return false;
      }
    }
    return true;
  }

  @SuppressWarnings("unchecked")
  private static <T> TypeSerializerSchemaCompatibility<T> resolve(
      TypeSerializerSnapshot<?> saved, TypeSerializer<T> serializer) {
    return serializer
        .snapshotConfiguration()
        .resolveSchemaCompatibility((TypeSerializerSnapshot<T>) saved);
  }
}
