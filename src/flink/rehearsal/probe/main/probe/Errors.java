package probe;

import java.lang.reflect.InaccessibleObjectException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/** Reads a chain of exceptions. */
final class Errors {
  private static final int MAX_CAUSES = 20;
  private static final int MAX_LENGTH = 600;

  private Errors() {}

  /** The innermost cause, which is the one that a person can act on. */
  static String describe(Throwable error) {
    List<Throwable> chain = chain(error);
    String text = chain.get(chain.size() - 1).toString();
    return text.length() > MAX_LENGTH ? text.substring(0, MAX_LENGTH) + "..." : text;
  }

  static boolean hasCause(Throwable error, Class<? extends Throwable> type) {
    return chain(error).stream().anyMatch(type::isInstance);
  }

  /** Whether it may come of how the rehearsal's pod differs from the job's own pods. */
  static boolean mayBeDueToThePod(Throwable error) {
    for (Throwable cause : chain(error)) {
      boolean isOfNetwork =
          cause instanceof SocketException
              || cause instanceof UnknownHostException
              // Each client library has a class of its own for this.
              || cause.getClass().getSimpleName().endsWith("TimeoutException");
      boolean isOfJvm =
          cause instanceof OutOfMemoryError || cause instanceof InaccessibleObjectException;
      if (isOfNetwork || isOfJvm || cause.toString().contains("Read-only file system")) {
        return true;
      }
    }
    return false;
  }

  private static List<Throwable> chain(Throwable error) {
    List<Throwable> chain = new ArrayList<>();
    Throwable cause = error;
    while (cause != null && chain.size() < MAX_CAUSES) {
      chain.add(cause);
      cause = cause.getCause();
    }
    return chain;
  }
}
