# Argo CD hooks for a Helm chart that holds one Flink job. `preview` and `rehearse` stop a sync before it changes the job,
# and `wait` fails the sync if the new job does not run. The report of each is the log of its pod.
#
# 1. Apply the roles in docs/rbac to the cluster.
# 2. Copy this file into the chart's templates folder. If the job's template is not job.yaml, change that name below.
# 3. Add these values:
#
#      bluegreen:
#        image: registry.example.com/kubectl-bluegreen:0.1.0  # docs/monitoring.md says how to build it
#        rehearse: false  # Set it to true after the first sync. A new job or a stateless one has no state to rehearse.
#        accept: []       # Findings that are intended, such as state-skipped.
#
# A rehearsal runs the release's main(), and open() of its functions, with the job's credentials. Remove --open below if
# open() changes something outside the job. Argo CD runs no hooks when you sync only selected resources.
#
# This file has not been tried under Argo CD itself.
{{- $name := printf "%s-bluegreen" .Release.Name }}
{{- /* Argo CD forces its way through conflicts between field managers. */}}
{{- $accept := append (.Values.bluegreen.accept | default list) "ownership-conflict" | join "," | printf "--accept=%s" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-3"
{{- $roles := list "read" "read-more" }}
{{- if .Values.bluegreen.rehearse }}
{{- /* This role can create pods, and so use any Secret or service account of the namespace. */}}
{{- $roles = append $roles "rehearse" }}
{{- end }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-{{ . }}
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-3"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bluegreen-{{ . }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
# The job as this sync will apply it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations:
    argocd.argoproj.io/hook: PreSync
    argocd.argoproj.io/sync-wave: "-3"
data:
  job.yaml: {{ include (print .Template.BasePath "/job.yaml") . | quote }}

{{- $hooks := list (dict "command" "preview" "phase" "PreSync" "wave" "-2" "flags" (list "--fail-on=at-risk" $accept)) }}
{{- if .Values.bluegreen.rehearse }}
{{- $hooks = append $hooks (dict "command" "rehearse" "phase" "PreSync" "wave" "-1" "flags" (list "--open" "--yes")) }}
{{- end }}
{{- /* A PostSync hook would start only once Argo CD finds the job healthy. So `wait` runs in the job's own wave, which is 0 by default. */}}
{{- $hooks = append $hooks (dict "command" "wait" "phase" "Sync" "wave" "0" "flags" (list "--stable-for=2m" "--timeout=20m" $accept)) }}
{{- range $hooks }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-{{ .command }}
  annotations:
    argocd.argoproj.io/hook: {{ .phase }}
    argocd.argoproj.io/sync-wave: {{ .wave | quote }}
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 1500
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .command }}
          image: {{ $.Values.bluegreen.image | quote }}
          args: {{ concat (list .command "--filename=/release/job.yaml") .flags | toJson }}
          env:
            # A rehearsal writes a journal there.
            - {name: XDG_STATE_HOME, value: /state}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: release, mountPath: /release}
            - {name: state, mountPath: /state}
      volumes:
        - {name: release, configMap: {name: {{ $name }}}}
        - {name: state, emptyDir: {}}
{{- end }}
