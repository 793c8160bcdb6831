# What each action needs, besides bluegreen-read. Leave out the kinds that you do not run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-savepoint
rules:
  # Where the operator has no FlinkStateSnapshots, it takes bluegreen-edit instead.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [get, create]}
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
  # The way back, and the restore points.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [get, list, create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  # Flink's word on what the job started from.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-abort
rules:
  - {apiGroups: [flink.apache.org], resources: [flinkbluegreendeployments/status], verbs: [patch]}
  - {apiGroups: [flink.apache.org], resources: [flinkdeployments], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-promote
rules:
  - {apiGroups: [flink.apache.org], resources: [flinkbluegreendeployments/status, flinkdeployments], verbs: [patch]}
