# The least that `diagnose` and `diff` need.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-read
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [get, list]
