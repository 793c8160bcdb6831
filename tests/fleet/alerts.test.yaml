rule_files: [../../docs/monitor/alerts.yaml]
evaluation_interval: 15s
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
  - name: an outage that is over does not make a page of a failed release
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="healthy",cause=""}'
        values: _ 1 stale
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="image-pull"}'
        values: _ _ 1+0x20
      - series: 'bluegreen_processing{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0 1+0x20
    alert_rule_test:
      - {eval_time: 4m30s, alertname: FlinkJobDown, exp_alerts: []}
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
              description: Its log says why. Until then, jobs that were in trouble stay so, and the others are unknown.
      - {eval_time: 18m, alertname: BlueGreenMonitorGone, exp_alerts: []}
      - eval_time: 18m
        alertname: BlueGreenMonitorAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No monitor is being scraped
              description: No Flink job can raise an alert.
  - name: a hung job pages within a minute, stays paged as its cause changes, and raises nothing else
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="no-progress"}'
        values: 1 stale _ 1+0x30
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="stuck",cause="job-failing"}'
        values: _ 1 1 stale
      - series: 'bluegreen_processing{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x33
      - series: 'bluegreen_checkpoint_time_seconds{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x33
      - series: 'bluegreen_checkpoint_interval_seconds{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 5+0x33
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+9000x33
    alert_rule_test:
      - {eval_time: 15s, alertname: FlinkJobDown, exp_alerts: []}
      - eval_time: 30s
        alertname: FlinkJobDown
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: critical}
            exp_annotations:
              summary: shop/orders is stuck, and processes no data or not all the time
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
      - eval_time: 75s
        alertname: FlinkJobDown
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: critical}
            exp_annotations:
              summary: shop/orders is stuck, and processes no data or not all the time
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
      - {eval_time: 30m, alertname: FlinkJobStuck, exp_alerts: []}
      - {eval_time: 30m, alertname: FlinkJobAtRisk, exp_alerts: []}
      - {eval_time: 30m, alertname: FlinkJobCheckpointOld, exp_alerts: []}
      - {eval_time: 30m, alertname: FlinkJobLagGrowing, exp_alerts: []}
  - name: lag that keeps growing warns, in seconds or in records, and no other lag does
    interval: 1m
    input_series:
      - series: 'bluegreen_lag_seconds{context="eu",namespace="shop",name="slow",kind="FlinkDeployment"}'
        values: 0 70 20 90 40 110 60 130 80 150 100 170 120 190 140 210 160 230 180 250 200 270 220 290 240 310
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="flooded",kind="FlinkDeployment"}'
        values: 0 26000 12000 38000 24000 50000 36000 62000 48000 74000 60000 86000 72000 98000 84000 110000 96000 122000 108000 134000 120000 146000 132000 158000 144000 170000
      - series: 'bluegreen_records_per_second{context="eu",namespace="shop",name="flooded",kind="FlinkDeployment"}'
        values: 500+0x25
      - series: 'bluegreen_lag_seconds{context="eu",namespace="shop",name="idle",kind="FlinkDeployment"}'
        values: 0+60x25
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="idle",kind="FlinkDeployment"}'
        values: 0+0x25
      - series: 'bluegreen_records_per_second{context="eu",namespace="shop",name="idle",kind="FlinkDeployment"}'
        values: 0+0x25
      - series: 'bluegreen_lag_seconds{context="eu",namespace="shop",name="steady",kind="FlinkDeployment"}'
        values: 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62 2 62
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="steady",kind="FlinkDeployment"}'
        values: 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100 100 20100
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="busy",kind="FlinkDeployment"}'
        values: 0+1000x25
      - series: 'bluegreen_records_per_second{context="eu",namespace="shop",name="busy",kind="FlinkDeployment"}'
        values: 100000+0x25
      - series: 'bluegreen_lag_seconds{context="eu",namespace="shop",name="catching-up",kind="FlinkDeployment"}'
        values: 1+0x5 3600-60x19
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="catching-up",kind="FlinkDeployment"}'
        values: 10+0x5 900000-20000x19
    alert_rule_test:
      - {eval_time: 10m, alertname: FlinkJobLagGrowing, exp_alerts: []}
      - eval_time: 21m
        alertname: FlinkJobLagGrowing
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: slow, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/slow falls further and further behind its input
              description: kubectl bluegreen diagnose FlinkDeployment/slow -n shop --context eu
          - exp_labels: {context: eu, namespace: shop, name: flooded, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/flooded falls further and further behind its input
              description: kubectl bluegreen diagnose FlinkDeployment/flooded -n shop --context eu
      - eval_time: 25m
        alertname: FlinkJobLagGrowing
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: slow, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/slow falls further and further behind its input
              description: kubectl bluegreen diagnose FlinkDeployment/slow -n shop --context eu
          - exp_labels: {context: eu, namespace: shop, name: flooded, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/flooded falls further and further behind its input
              description: kubectl bluegreen diagnose FlinkDeployment/flooded -n shop --context eu
  - name: a checkpoint is old by its job's own interval, unless the job works off a backlog
    interval: 1m
    input_series:
      - series: 'bluegreen_checkpoint_time_seconds{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x20
      - series: 'bluegreen_checkpoint_interval_seconds{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 60+0x20
      - series: 'bluegreen_checkpoint_time_seconds{context="eu",namespace="shop",name="hourly",kind="FlinkDeployment"}'
        values: 0+0x20
      - series: 'bluegreen_checkpoint_interval_seconds{context="eu",namespace="shop",name="hourly",kind="FlinkDeployment"}'
        values: 3600+0x20
      - series: 'bluegreen_checkpoint_time_seconds{context="eu",namespace="shop",name="sound",kind="FlinkDeployment"}'
        values: 0+60x20
      - series: 'bluegreen_checkpoint_interval_seconds{context="eu",namespace="shop",name="sound",kind="FlinkDeployment"}'
        values: 60+0x20
      - series: 'bluegreen_checkpoint_time_seconds{context="eu",namespace="shop",name="backlog",kind="FlinkDeployment"}'
        values: 0+0x20
      - series: 'bluegreen_checkpoint_interval_seconds{context="eu",namespace="shop",name="backlog",kind="FlinkDeployment"}'
        values: 60+0x20
      - series: 'bluegreen_lag_records{context="eu",namespace="shop",name="backlog",kind="FlinkDeployment"}'
        values: 900000-20000x20
    alert_rule_test:
      - {eval_time: 12m, alertname: FlinkJobCheckpointOld, exp_alerts: []}
      - eval_time: 14m
        alertname: FlinkJobCheckpointOld
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/orders has completed no checkpoint for several intervals
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
  - name: a job that stays unverified warns, unless it has worse to tell
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="healthy",cause=""}'
        values: 1+0x20
      - series: 'bluegreen_verified{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x20
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="blip",kind="FlinkDeployment",verdict="healthy",cause=""}'
        values: 1+0x20
      - series: 'bluegreen_verified{context="eu",namespace="shop",name="blip",kind="FlinkDeployment"}'
        values: 0+0x5 1 0+0x13
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="failed",kind="FlinkDeployment",verdict="stuck",cause="crash-loop"}'
        values: 1+0x20
      - series: 'bluegreen_verified{context="eu",namespace="shop",name="failed",kind="FlinkDeployment"}'
        values: 0+0x20
    alert_rule_test:
      - {eval_time: 14m, alertname: FlinkJobUnverified, exp_alerts: []}
      - eval_time: 16m
        alertname: FlinkJobUnverified
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/orders is called fine only by its status, as Flink does not answer
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
  - name: an unknown job warns, but not each job of a cluster that is lost
    interval: 1m
    input_series:
      - series: 'bluegreen_verdict{context="eu",namespace="shop",name="orders",kind="FlinkDeployment",verdict="unknown",cause=""}'
        values: 1+0x40
      - series: 'bluegreen_verified{context="eu",namespace="shop",name="orders",kind="FlinkDeployment"}'
        values: 0+0x40
      - series: 'bluegreen_cluster_up{context="eu",job="bluegreen",instance="a"}'
        values: 0+0x19 1+0x20
    alert_rule_test:
      - {eval_time: 19m, alertname: FlinkJobAtRisk, exp_alerts: []}
      - {eval_time: 19m, alertname: FlinkJobUnverified, exp_alerts: []}
      - eval_time: 36m
        alertname: FlinkJobAtRisk
        exp_alerts:
          - exp_labels: {context: eu, namespace: shop, name: orders, kind: FlinkDeployment, severity: warning}
            exp_annotations:
              summary: shop/orders is at risk, or cannot be judged
              description: kubectl bluegreen diagnose FlinkDeployment/orders -n shop --context eu
  - name: one monitor of several that is gone pages, and one whose pod was replaced does not
    interval: 1m
    input_series:
      - series: 'bluegreen_cluster_up{context="eu",job="bluegreen",instance="old-pod"}'
        values: 1 1 stale
      - series: 'bluegreen_cluster_up{context="eu",job="bluegreen",instance="new-pod"}'
        values: _ _ _ 1+0x20
      - series: 'bluegreen_cluster_up{context="us",job="bluegreen",instance="only"}'
        values: 1 1 stale
      - series: 'bluegreen_cluster_up{context="asia",job="bluegreen",instance="team-a"}'
        values: 1+0x20
      - series: 'bluegreen_cluster_up{context="asia",job="bluegreen",instance="team-b"}'
        values: 1 1 stale
      - series: 'up{job="bluegreen",instance="team-b"}'
        values: 1 1 0+0x20
    alert_rule_test:
      - {eval_time: 6m, alertname: BlueGreenMonitorGone, exp_alerts: []}
      - eval_time: 8m
        alertname: BlueGreenMonitorGone
        exp_alerts:
          - exp_labels: {context: us, severity: critical}
            exp_annotations:
              summary: The monitor of us is no longer scraped
              description: Its jobs can raise no alert. If it was removed on purpose, silence this for a day.
          - exp_labels: {context: asia, severity: critical}
            exp_annotations:
              summary: The monitor of asia is no longer scraped
              description: Its jobs can raise no alert. If it was removed on purpose, silence this for a day.
      - {eval_time: 20m, alertname: BlueGreenMonitorAbsent, exp_alerts: []}
  - name: the blind monitor of one namespace pages, and a blind replica beside a sound one does not
    interval: 1m
    input_series:
      - {series: 'bluegreen_cluster_up{context="eu",job="monitor-shop"}', values: 1+0x10}
      - {series: 'bluegreen_cluster_up{context="eu",job="monitor-payments"}', values: 0+0x10}
      - {series: 'bluegreen_cluster_up{context="us",job="monitor",instance="a"}', values: 1+0x10}
      - {series: 'bluegreen_cluster_up{context="us",job="monitor",instance="b"}', values: 0+0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: BlueGreenMonitorBlind
        exp_alerts:
          - exp_labels: {context: eu, severity: critical}
            exp_annotations:
              summary: The monitor does not see the jobs of eu
              description: Its log says why. Until then, jobs that were in trouble stay so, and the others are unknown.
