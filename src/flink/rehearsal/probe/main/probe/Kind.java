package probe;

import java.util.List;

/** The kinds of state. Flink refuses to read one as another. */
enum Kind {
  VALUE("value"),
  LIST("list"),
  MAP("map"),
  REDUCING("reducing"),
  AGGREGATING("aggregating"),
  TIMERS("timers"),
  /** Such as that of the asynchronous state API. */
  OTHER_KEYED("keyed"),
  OPERATOR_LIST("operator list"),
  UNION_LIST("union list"),
  BROADCAST("broadcast");

  /** Names are unique within a scope. */
  enum Scope {
    KEYED,
    OPERATOR,
    BROADCAST
  }

  final String word;

  Kind(String word) {
    this.word = word;
  }

  /** Takes the name of a {@code StateDescriptor.Type}. */
  static Kind ofKeyed(String type) {
    for (Kind kind : List.of(VALUE, LIST, MAP, REDUCING, AGGREGATING)) {
      if (kind.name().equals(type)) {
        return kind;
      }
    }
    return OTHER_KEYED;
  }

  Scope scope() {
    if (this == BROADCAST) {
      return Scope.BROADCAST;
    }
    return this == OPERATOR_LIST || this == UNION_LIST ? Scope.OPERATOR : Scope.KEYED;
  }
}
