kind: FlinkSessionJob
spec:
  deploymentName: session
  job:
    # The operator reads it, from its own image.
    jarURI: file:///opt/flink/usrlib/counter.jar
  image: null
  flinkVersion: null
  serviceAccount: null
  jobManager: null
  taskManager: null
  podTemplate: null
