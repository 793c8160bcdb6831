{{- define "bluegreen-monitor.rules" -}}
rules:
  # The jobs. Without any of the other rules, the verdicts are shallower.
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [list, watch]
  {{- if ne .Values.depth "shallow" }}
  # What Flink says of each job. This opens every Service in scope to GET requests; docs/install.md says what that allows.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
  {{- end }}
  # Restart loops, pods that do not start, and savepoints that fail.
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [list, watch]}
  # The operator's version, and whether it runs.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
{{- end }}
