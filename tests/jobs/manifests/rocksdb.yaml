spec:
  flinkConfiguration:
    state.backend.type: rocksdb
    execution.checkpointing.incremental: "true"
    # Flink would keep files as small as this job's inside _metadata, and then no checkpoint would share any.
    execution.checkpointing.data-inline-threshold: "0"
