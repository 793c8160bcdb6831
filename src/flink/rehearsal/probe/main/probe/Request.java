package probe;

import java.io.File;
import java.io.IOException;
import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** What the plugin asks. The fields are those of its {@code request.json}. */
final class Request {
  /** Begins each line of the answer, which stands among the job's own output. */
  public String mark;

  /** The savepoint or checkpoint. */
  public String path;

  /** Null if the job's classes are on the image's class path. */
  public String jar;

  public String entryClass;
  public List<String> args = List.of();

  /** A session job has its own jar alone, and not the image's {@code usrlib}. */
  public boolean sessionJob;

  /** Whether the set-up methods of the job's functions may be called. */
  public boolean open;

  static Request read(File file) throws IOException {
    return new ObjectMapper().readValue(file, Request.class);
  }
}
