# Each rule stands alone: leave out any, and the plugin says what it could not check or do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-read-more
rules:
  # Why a job does not start, or does not stay up.
  - {apiGroups: [""], resources: [pods, events, resourcequotas], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Restore points, and savepoints that fail.
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [list, watch]}
  # The operator and the scheduler: version, health, configuration and leader.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  # An operator whose chart was installed under another name.
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [list]}
  # Whether a parent's Ingress follows the active child.
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch]}
  # A job's checkpoints and exceptions, and the scheduler's configuration, queues and applications.
  # This opens every Service in scope to GET requests.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
  # Following changes as they happen.
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [watch]
  # The defaults that a custom resource gets, for `preview`.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
  # Lets `undo` know a cluster under another address.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-repair-more
rules:
  # Correct a JobManager's or the scheduler's configuration.
  - {apiGroups: [""], resources: [configmaps], verbs: [patch]}
  # Restart a JobManager that has crashed on the old one.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-events
rules:
  # Tell colleagues of a repair or an action.
  - {apiGroups: [""], resources: [events], verbs: [create]}
