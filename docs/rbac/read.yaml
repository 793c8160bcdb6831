# The least that `diagnose` and `diff` need.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-read
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [get, list]
  # The savepoints that a deleted job has left, so that `preview` does not pass an empty start.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [list]}
  # A JobManager that is gone, keeps crashing, or has started the job over from old state.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  # What Flink says of each job. This opens every Service in scope to GET requests; docs/install.md says what that allows.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
