rule_files: [../../docs/monitor/alerts.yaml]
tests:
  - name: a restart loop pages, though its cause changes and it runs in between
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="job-failing"}'
        values: 1 stale
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="crash-loop"}'
        values: _ 1+0x20
      - series: 'bluegreen_processing{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0 1 0 1 0 1 0 1 0 1 0 1 0 1
    alert_rule_test:
      - {eval_time: 1m, alertname: FlinkJobDown, exp_alerts: []}
      - eval_time: 2m
        alertname: FlinkJobDown
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: critical}
            exp_annotations:
              summary: shop/orders is stuck, and processes no data or not all the time
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
      - {eval_time: 12m, alertname: FlinkJobStuck, exp_alerts: []}
  - name: a failed release whose old version runs only warns
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="image-pull"}'
        values: 1+0x20
      - series: 'bluegreen_processing{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 1+0x20
    alert_rule_test:
      - {eval_time: 12m, alertname: FlinkJobDown, exp_alerts: []}
      - eval_time: 12m
        alertname: FlinkJobStuck
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/orders is stuck, and somebody must act
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
  - name: a suspended job is no alarm
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="healthy",cause=""}'
        values: 1+0x20
      - series: 'bluegreen_processing{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x20
      - series: 'bluegreen_cluster_up{context="eu"}'
        values: 1+0x20
    alert_rule_test:
      - {eval_time: 20m, alertname: FlinkJobDown, exp_alerts: []}
      - {eval_time: 20m, alertname: FlinkJobAtRisk, exp_alerts: []}
      - {eval_time: 20m, alertname: BlueGreenMonitorBlind, exp_alerts: []}
      - {eval_time: 20m, alertname: BlueGreenMonitorAbsent, exp_alerts: []}
  - name: a risk that lasts warns, and silence pages
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="at-risk",cause="checkpoints-failing"}'
        values: 1+0x20
      - series: 'bluegreen_cluster_up{context="eu"}'
        values: 0+0x6 stale
    alert_rule_test:
      - eval_time: 16m
        alertname: FlinkJobAtRisk
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/orders is at risk, or cannot be judged
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
      - eval_time: 6m
        alertname: BlueGreenMonitorBlind
        exp_alerts:
          - exp_labels: {context: eu, severity: critical}
            exp_annotations:
              summary: The monitor does not see the jobs of eu
              description: Its log says why. Until then, the other alerts show the last that it knew.
      - eval_time: 18m
        alertname: BlueGreenMonitorAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No monitor is being scraped
              description: No Flink job can raise an alert.
