spec:
  image: registry.example.com/shapes-flink1:v1
  flinkConfiguration:
    # Small state would otherwise lie inside _metadata, and no file could be missing.
    execution.checkpointing.data-inline-threshold: "0"
    taskmanager.numberOfTaskSlots: "4"
  job:
    jarURI: local:///opt/flink/jobs/shapes.jar
    parallelism: 2
