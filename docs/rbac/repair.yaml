# What `repair` and `undo` need for a Blue/Green deployment, besides bluegreen-read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-repair
rules:
  # Correct the operator's record.
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments/status]
    verbs: [patch]
  # Wake the operator with an annotation on a child, and delete a leftover child.
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments]
    verbs: [patch, delete]
