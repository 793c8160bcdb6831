package probe;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.util.EnvironmentInformation;

/**
 * Holds a release against a restore point, and prints what it finds.
 *
 * <p>It builds the job's graph and never submits it, and it only reads the state. It is compiled
 * against Flink 1.20 and runs on whatever the release's image has.
 */
public final class Probe {
  private Probe() {}

  /** Takes the file that holds the request. */
  public static void main(String[] args) throws IOException {
    Request request = Request.read(new File(args[0]));
    Report report = new Report();
    try {
      rehearse(request, report);
    } catch (Stop stop) {
      report.stop = stop.finding;
    } catch (LinkageError e) {
      report.stop = new Finding(Reason.CANNOT_LINK, Errors.describe(e));
    } catch (Exception | Error e) {
      report.stop = new Finding(Reason.PROBE_FAILED, Errors.describe(e));
    }
    // The job's code may have replaced System.out.
    new FileOutputStream(FileDescriptor.out).write(report.encode(request.mark));
    // It may also have left threads and shutdown hooks, which must not run on.
    Runtime.getRuntime().halt(0);
  }

  private static void rehearse(Request request, Report report) throws Exception {
    report.flinkVersion = EnvironmentInformation.getVersion();
    RestorePoint point = RestorePoint.load(request.path);
    report.files = StateFiles.check(point.operators);
    for (OperatorState saved : point.operators) {
      report.operators.add(new Report.Operator(saved));
    }
    point.requireStillThere();

    Release release = Release.build(request, GlobalConfiguration.loadConfiguration());
    Thread.currentThread().setContextClassLoader(release.classLoader);
    for (Report.Operator result : report.operators) {
      new OperatorCheck(release, request.open, result).run();
    }
    report.addOperatorsWithoutState(release, point);
    point.requireStillThere();
  }
}
