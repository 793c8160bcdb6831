# The job is nearly idle, so the autoscaler soon takes it from two subtasks to one, and then leaves it.
spec:
  flinkConfiguration:
    job.autoscaler.enabled: "true"
    job.autoscaler.stabilization.interval: 5 s
    job.autoscaler.metrics.window: 15 s
    job.autoscaler.scale-down.interval: 0 s
    job.autoscaler.vertex.max-parallelism: "1"
    metrics.fetcher.update-interval: 2 s
  job:
    parallelism: 2
