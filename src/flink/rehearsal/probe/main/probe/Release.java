package probe;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.FlinkPipelineTranslationUtil;
import org.apache.flink.client.program.DefaultPackagedProgramRetriever;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.client.program.PackagedProgramUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.entrypoint.ClusterEntrypointUtils;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** The job that the release would submit. */
final class Release {
  private static final ConfigOption<List<String>> MORE_JARS =
      ConfigOptions.key("user.artifacts.artifact-list").stringType().asList().defaultValues();

  final ClassLoader classLoader;
  final JobGraph graph;
  final ExecutionConfig executionConfig;

  /** The cluster's, under those that the job's code has set. */
  final Configuration settings;

  final List<NewOperator> operators = new ArrayList<>();

  Release(StreamGraph streams, JobGraph graph, Configuration cluster, ClassLoader classLoader)
      throws Exception {
    this.classLoader = classLoader;
    this.graph = graph;
    executionConfig = graph.getSerializedExecutionConfig().deserializeValue(classLoader);
    settings = new Configuration(cluster);
    settings.addAll(graph.getJobConfiguration());

    Map<String, String> overrides = settings.get(PipelineOptions.PARALLELISM_OVERRIDES);
    for (JobVertex vertex : graph.getVertices()) {
      // The JobManager applies these, so the graph does not have them yet.
      String override = overrides.get(vertex.getID().toHexString());
      int parallelism = override == null ? vertex.getParallelism() : Integer.parseInt(override);
      StreamConfig head = new StreamConfig(vertex.getConfiguration());
      Map<Integer, StreamConfig> chain = head.getTransitiveChainedTaskConfigsWithSelf(classLoader);
      for (StreamConfig config : chain.values()) {
        String uid = streams.getStreamNode(config.getVertexID()).getTransformationUID();
        operators.add(new NewOperator(vertex, parallelism, config, uid, classLoader));
      }
    }
  }

  /** Runs the job's {@code main()}. Its call of {@code execute()} throws, and submits nothing. */
  static Release build(Request request, Configuration settings) throws Exception {
    File jar = request.jar == null ? null : Jars.fetch(request.jar, settings);
    List<File> moreJars = new ArrayList<>();
    for (String address : settings.get(MORE_JARS)) {
      moreJars.add(Jars.fetch(address, settings));
    }
    File userLib = request.sessionJob ? null : findUserLib();
    String[] args = request.args.toArray(new String[0]);
    int parallelism = settings.get(CoreOptions.DEFAULT_PARALLELISM);

    Pipeline pipeline;
    JobGraph graph;
    ClassLoader classLoader;
    try {
      PackagedProgram program =
          DefaultPackagedProgramRetriever.create(
                  userLib,
                  jar,
                  moreJars.isEmpty() ? null : moreJars,
                  request.entryClass,
                  args,
                  settings)
              .getPackagedProgram();
      classLoader = program.getUserCodeClassLoader();
      pipeline = PackagedProgramUtils.getPipelineFromProgram(program, settings, parallelism, false);
      graph =
          FlinkPipelineTranslationUtil.getJobGraphUnderUserClassLoader(
              classLoader, pipeline, settings, parallelism);
    } catch (Exception e) {
      // Flink wraps whatever the job's code throws, so a bare linkage error is the probe's own.
      throw new Stop(Errors.mayBeDueToThePod(e) ? Reason.MAIN_CUT_OFF : Reason.MAIN_FAILED, e);
    }
    if (!(pipeline instanceof StreamGraph)) {
      throw new Stop(Reason.UNSUPPORTED, "it is a DataSet job");
    }
    return new Release((StreamGraph) pipeline, graph, settings, classLoader);
  }

  /** The operator that Flink gives this state to. A hash that the user has set comes first. */
  Optional<NewOperator> heirOf(OperatorState saved) {
    Optional<NewOperator> byHash =
        operators.stream().filter(operator -> operator.takesByHash(saved)).findFirst();
    return byHash.or(() -> operators.stream().filter(it -> it.takes(saved)).findFirst());
  }

  private static File findUserLib() {
    return ClusterEntrypointUtils.tryFindUserLibDirectory().orElse(null);
  }
}
