# Prometheus rules for `kubectl bluegreen monitor`. They leave the cause out, so that a change of cause resolves no alert.
groups:
  - name: bluegreen
    rules:
      # A job in a restart loop runs for moments, which must not start the wait over.
      - alert: FlinkJobDown
        expr: >-
          max by (context, namespace, name, kind) (bluegreen_verdict{verdict="stuck"})
          and max by (context, namespace, name, kind) (min_over_time(bluegreen_processing[5m])) == 0
        for: 2m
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
      - alert: FlinkJobAtRisk
        expr: >-
          max by (context, namespace, name, kind) (bluegreen_verdict{verdict=~"at-risk|unknown"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} is at risk, or cannot be judged"
          description: "kubectl bluegreen diagnose {{ $labels.kind }}/{{ $labels.name }} -n {{ $labels.namespace }} --context {{ $labels.context }}"
      - alert: BlueGreenMonitorBlind
        expr: >-
          max by (context) (bluegreen_cluster_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The monitor does not see the jobs of {{ $labels.context }}"
          description: "Its log says why. Until then, the other alerts show the last that it knew."
      - alert: BlueGreenMonitorAbsent
        expr: >-
          absent(bluegreen_cluster_up)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No monitor is being scraped"
          description: "No Flink job can raise an alert."
