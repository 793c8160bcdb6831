image:
  # In a checkout this is a placeholder. The chart that a release publishes names the release's own image.
  repository: registry.example.com/kubectl-bluegreen
  # Empty means the chart's appVersion.
  tag: ""
imagePullSecrets: []

# The name that your team's kubeconfigs have for this cluster. It labels every metric, and goes into the command that each alert prints.
context: my-cluster

# Empty means every namespace, with a ClusterRole. Otherwise each namespace gets a Role, and a monitor of its own.
namespaces: []

# shallow: Never ask Flink. This leaves out the right to do so, and the alert FlinkJobUnverified.
# normal:  Ask Flink for each job's state and checkpoints.
# deep:    Also read every job's throughput, lag and back pressure.
depth: normal

# More flags for `monitor`, such as --selector=team=payments or --operator-version=1.15.0.
extraArgs: []

# These two are created only where the cluster has the Prometheus operator's CRDs. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: true
  labels: {}
prometheusRule:
  enabled: true
  labels: {}

# A ConfigMap, with the label that Grafana's dashboard sidecar looks for.
dashboard:
  enabled: true
  labels:
    grafana_dashboard: "1"

resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
nodeSelector: {}
tolerations: []
