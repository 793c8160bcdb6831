# What each action needs, besides bluegreen-read. Leave out the kinds that you do not run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-savepoint
rules:
  # Where the operator has no FlinkStateSnapshots, it takes bluegreen-edit instead.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [get, list, watch, create]}
---
# For restart, suspend and resume.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-edit
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [patch]
  # The way back, where the job would lose state.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [create]}
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
---
# For restore and rollback, and for a restart under a parent whose child is not ready.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-restore
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkbluegreendeployments/status, flinkdeployments, flinksessionjobs]
    verbs: [patch]
  # The way back.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [create]}
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
---
# For restore -f and move. Whoever may create a job can run any image with the namespace's service accounts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-create
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [create, patch]
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-abort
rules:
  # The get is for kubectl, which reads the status before it sends a patch that a report has printed.
  - {apiGroups: [flink.apache.org], resources: [flinkbluegreendeployments/status], verbs: [get, patch]}
  - {apiGroups: [flink.apache.org], resources: [flinkdeployments], verbs: [delete]}
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-promote
rules:
  - {apiGroups: [flink.apache.org], resources: [flinkbluegreendeployments/status, flinkdeployments], verbs: [patch]}
  # The proof that the job keeps its state, and following it to the end.
  - {apiGroups: [""], resources: [pods, events, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log, services/proxy], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs, flinkstatesnapshots]
    verbs: [get, list, watch]
---
# For rehearse. Whoever may create a Job can run any image with any service account or Secret of the namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-rehearse
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, delete]}
  # The probe, and the configuration of the job that runs.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create]}
  # The answer, or why there is none.
  - {apiGroups: [""], resources: [pods, events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # The savepoint, and having it deleted again.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [get, list, watch, create, patch, delete]}
