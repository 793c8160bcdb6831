package probe;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** The answer. Its public fields become JSON. It holds names and sizes, and no record or state. */
final class Report {
  /** The plugin cuts a longer line of a large log. */
  private static final int LINE_LENGTH = 1500;

  public String flinkVersion;

  /** Null if the rehearsal ran to its end. */
  public Finding stop;

  /** Null if the restore point could not be loaded. */
  public StateFiles files;

  /** Those of the restore point. */
  public final List<Operator> operators = new ArrayList<>();

  /** Those of the release that the restore point lacks. One of them may be meant for its state. */
  public final List<Operator> newOperators = new ArrayList<>();

  static final class Operator {
    final OperatorState saved;

    public final String id;
    public String uid;
    public String name;
    public long bytes;
    public boolean hasState;

    /** Null unless something is wrong with the operator as a whole. */
    public Finding finding;

    public final List<State> states = new ArrayList<>();

    Operator(OperatorState saved) {
      this.saved = saved;
      id = saved.getOperatorID().toHexString();
      // Flink 1 stores neither.
      uid = (String) Fields.callIfPresent(saved, "getOperatorUid");
      name = (String) Fields.callIfPresent(saved, "getOperatorName");
      bytes = saved.getStateSize();
      hasState =
          saved.getCoordinatorState() != null
              || saved.getStates().stream().anyMatch(OperatorSubtaskState::hasState);
    }

    Operator(NewOperator operator) {
      saved = null;
      id = operator.ids.getGeneratedOperatorID().toHexString();
      uid = operator.uid;
      name = operator.name();
    }
  }

  static final class State {
    public final String name;
    public final String kind;
    public final long bytes;

    /** Whether the size is that of several states, which lie mixed in the same files. */
    public final boolean sharesBytes;

    public final Finding finding;

    State(String name, String kind, long bytes, Finding finding) {
      this(name, kind, bytes, false, finding);
    }

    State(String name, String kind, long bytes, boolean sharesBytes, Finding finding) {
      this.name = name;
      this.kind = kind;
      this.bytes = bytes;
      this.sharesBytes = sharesBytes;
      this.finding = finding;
    }
  }

  void addOperatorsWithoutState(Release release, RestorePoint point) {
    for (NewOperator operator : release.operators) {
      if (point.operators.stream().noneMatch(operator::takes)) {
        newOperators.add(new Operator(operator));
      }
    }
  }

  /** Gzipped JSON in base64, on lines that begin with the mark. */
  byte[] encode(String mark) throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    new ObjectMapper().writeValue(new GZIPOutputStream(packed), this);
    String text = Base64.getEncoder().encodeToString(packed.toByteArray());

    StringBuilder lines = new StringBuilder("\n");
    for (int start = 0; start < text.length(); start += LINE_LENGTH) {
      int end = Math.min(start + LINE_LENGTH, text.length());
      lines.append(mark).append(' ').append(text, start, end).append('\n');
    }
    return lines.toString().getBytes(StandardCharsets.US_ASCII);
  }
}
