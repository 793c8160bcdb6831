package counter;

import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.EnumSet;
import java.util.UUID;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Keeps the count in keyed state. A file {@code crash} beside the ledger acts as {@link
 * Fault#CRASH} while it is there, and a file {@code crash-once} fails the task once. A file {@code
 * down-JOB_ID} keeps the task of that job from starting.
 */
final class Count extends KeyedProcessFunction<String, Long, Long> {
  private static final long serialVersionUID = 1;
  private static final int SECONDS_TO_CRASH = 20;

  private final Ledger ledger;
  private final EnumSet<Fault> faults;
  private transient ValueState<Long> count;
  private transient Instant openedAt;
  private transient String run;

  Count(Ledger ledger, EnumSet<Fault> faults) {
    this.ledger = ledger;
    this.faults = faults;
  }

  @Override
  public void open(OpenContext context) {
    var jobId = getRuntimeContext().getJobInfo().getJobId();
    if (Files.exists(Ledger.FOLDER.resolve("down-" + jobId))) {
      throw new IllegalStateException("The broker does not answer");
    }
    openedAt = Instant.now();
    if (faults.contains(Fault.OTHER_TYPE)) {
      getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.STRING));
    }
    count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
  }

  @Override
  public void processElement(Long second, Context context, Collector<Long> out) throws IOException {
    long before = count.value() == null ? 0 : count.value();
    // Keyed state can be read only here, and only the subtask that has the key gets here.
    if (run == null) {
      run = UUID.randomUUID().toString().substring(0, 8);
      ledger.write(run, "start", before);
    }
    if (isDueToCrash()) {
      ledger.write(run, "crash", before);
      parseBadRecord(second);
    }
    count.update(before + 1);
    ledger.write(run, "count", before + 1);
  }

  private boolean isDueToCrash() throws IOException {
    var loops = faults.contains(Fault.CRASH) || Files.exists(Ledger.FOLDER.resolve("crash"));
    return loops && Instant.now().isAfter(openedAt.plusSeconds(SECONDS_TO_CRASH))
        || Files.deleteIfExists(Ledger.FOLDER.resolve("crash-once"));
  }

  private static void parseBadRecord(long offset) {
    try {
      Long.parseLong("12,50");
    } catch (NumberFormatException e) {
      throw new IllegalStateException("Bad amount at offset " + offset, e);
    }
  }
}
