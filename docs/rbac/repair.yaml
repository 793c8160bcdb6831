# What `repair` and `undo` need for a Blue/Green deployment, besides bluegreen-read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-repair
rules:
  # Correct the operator's record.
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments/status]
    verbs: [get, patch]
  # Wake the operator with an annotation on a child, and delete a leftover child.
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments]
    verbs: [patch, delete]
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
