# Prometheus rules for `kubectl bluegreen monitor`. They leave the cause out, so that a change of cause resolves no alert.
groups:
  - name: bluegreen
    interval: 15s
    rules:
      # A job in a restart loop runs for moments, which must not start the wait over.
      # A job that hangs has had its time before it is called stuck, so it pages after 30 seconds, and any other after 2 minutes.
      # An outage from which it has recovered does not count.
      - alert: FlinkJobDown
        expr: >-
          max by (context, namespace, name, kind) (bluegreen_verdict{verdict="stuck"})
          and max by (context, namespace, name, kind) (min_over_time(bluegreen_processing[5m])) == 0
          and on (context, namespace, name, kind) (
            max_over_time(bluegreen_verdict{verdict="stuck", cause="no-progress"}[5m])
            or bluegreen_verdict{verdict="stuck"} offset 90s
          )
          unless max by (context, namespace, name, kind) (
            max_over_time(timestamp(bluegreen_verdict{verdict="healthy"} == 1)[5m:15s])
          ) > max by (context, namespace, name, kind) (max_over_time(timestamp(bluegreen_processing == 0)[5m:15s]))
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is stuck, and processes no data or not all the time"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # A failed release whose old version still runs.
      - alert: FlinkJobStuck
        expr: >-
          max by (context, namespace, name, kind) (bluegreen_verdict{verdict="stuck"})
          unless max by (context, namespace, name, kind) (min_over_time(bluegreen_processing[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is stuck, and somebody must act"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # Every job is unknown while the monitor is blind, which has an alert of its own.
      - alert: FlinkJobAtRisk
        expr: >-
          max by (context, namespace, name, kind) (
            bluegreen_verdict{verdict="at-risk"}
            or (bluegreen_verdict{verdict="unknown"} unless on (context) max by (context) (bluegreen_cluster_up) == 0)
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is at risk, or cannot be judged"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # Lag rises and falls within minutes, so this compares its lowest value in 5 minutes with that in the 5 before. It must grow by
      # 15 seconds, or by the records of 15 seconds and at least 1,000. One jump, as after a restart, does not last long enough.
      - alert: FlinkJobLagGrowing
        expr: >-
          max by (context, namespace, name, kind) (
            (
              min_over_time(bluegreen_lag_seconds[5m]) - min_over_time(bluegreen_lag_seconds[5m] offset 5m) > 15
              unless max_over_time(bluegreen_records_per_second[5m]) == 0
            ) or (
              min_over_time(bluegreen_lag_records[5m]) - min_over_time(bluegreen_lag_records[5m] offset 5m) > 1000
              unless min_over_time(bluegreen_lag_records[5m]) - min_over_time(bluegreen_lag_records[5m] offset 5m)
                < 15 * avg_over_time(bluegreen_records_per_second[5m])
            )
          )
          unless on (context, namespace, name, kind) bluegreen_verdict{verdict="stuck"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} falls further and further behind its input"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # A job that works off a backlog may take checkpoints less often on purpose.
      - alert: FlinkJobCheckpointOld
        expr: >-
          max by (context, namespace, name, kind) (
            time() - bluegreen_checkpoint_time_seconds > 3 * bluegreen_checkpoint_interval_seconds + 300
            unless min_over_time(bluegreen_lag_records[5m]) < 0.99 * min_over_time(bluegreen_lag_records[5m] offset 5m)
          )
          unless on (context, namespace, name, kind) (
            bluegreen_verdict{verdict="stuck"} or bluegreen_verdict{cause="checkpoints-failing"}
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has completed no checkpoint for several intervals"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # Remove this one if the monitor runs with --shallow, which verifies no job.
      - alert: FlinkJobUnverified
        expr: >-
          max by (context, namespace, name, kind) (bluegreen_verified) == 0
          and on (context, namespace, name, kind) bluegreen_verdict{verdict=~"healthy|progressing"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is called fine only by its status, as Flink does not answer"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      # A cluster may have a monitor for each namespace, under scrape jobs of their own. Replicas share one.
      - alert: BlueGreenMonitorBlind
        expr: >-
          min by (context) (max by (context, job) (bluegreen_cluster_up)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The monitor does not see the jobs of {{ $labels.context }}"
          description: "Its log says why. Until then, jobs that were in trouble stay so, and the others are unknown."
      # One of several monitors, which was there within the last day. A pod that is replaced is no loss.
      - alert: BlueGreenMonitorGone
        expr: >-
          max by (context) (
            (max_over_time(bluegreen_cluster_up[1d]) unless on (context, job) bluegreen_cluster_up)
            or (max_over_time(bluegreen_cluster_up[1d]) and on (job, instance) up == 0)
          )
          and on () bluegreen_cluster_up
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The monitor of {{ $labels.context }} is no longer scraped"
          description: "Its jobs can raise no alert. If it was removed on purpose, silence this for a day."
      - alert: BlueGreenMonitorAbsent
        expr: >-
          absent(bluegreen_cluster_up)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No monitor is being scraped"
          description: "No Flink job can raise an alert."
