package shapes;

/** The classes of the job's state. {@code images.sh} edits this file for the other jars. */
public final class Model {
  private Model() {}

  /** A POJO. */
  public static final class Order {
    public long amount = 1;
  }

  /** Its field is private, so Flink leaves it to Kryo. */
  static final class Note {
    private String text = "note";
  }

  /** One jar lacks it. */
  static final class Helper {
    static void help() {}
  }

  static Object order() {
    return new Order();
  }

  static Object note() {
    return new Note();
  }
}
