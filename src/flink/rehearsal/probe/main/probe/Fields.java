package probe;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads what Flink's operators and a job's functions keep to themselves. */
final class Fields {
  private Fields() {}

  /** The value of a field that the owner's class is known to have. */
  static Object get(Object owner, String name) {
    for (Field field : of(owner)) {
      if (field.getName().equals(name)) {
        return value(owner, field);
      }
    }
    throw new NoSuchFieldError(owner.getClass().getName() + "." + name);
  }

  /** Every value of this type that a field holds. */
  static <T> List<T> ofType(Object owner, Class<T> type) {
    List<T> found = new ArrayList<>();
    for (Field field : of(owner)) {
      if (type.isAssignableFrom(field.getType())) {
        Object value = value(owner, field);
        if (value != null) {
          found.add(type.cast(value));
        }
      }
    }
    return found;
  }

  /** The result of a getter that only some versions of Flink have, or null. */
  static Object callIfPresent(Object owner, String getter) {
    try {
      Object result = owner.getClass().getMethod(getter).invoke(owner);
      return result instanceof Optional ? ((Optional<?>) result).orElse(null) : result;
    } catch (ReflectiveOperationException e) {
      return null;
    }
  }

  private static List<Field> of(Object owner) {
    List<Field> fields = new ArrayList<>();
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      fields.addAll(List.of(type.getDeclaredFields()));
    }
    return fields;
  }

  private static Object value(Object owner, Field field) {
    try {
      field.setAccessible(true);
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new IllegalAccessError(e.getMessage());
    }
  }
}
