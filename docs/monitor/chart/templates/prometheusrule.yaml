{{- if and .Values.prometheusRule.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
{{- $file := .Files.Get "alerts.yaml" | fromYaml }}
{{- $groups := required "alerts.yaml must be a link to docs/monitor/alerts.yaml, or a copy of it" $file.groups }}
{{- if eq .Values.depth "shallow" }}
{{- range $group := $groups }}
{{- $kept := list }}
{{- range $group.rules }}
{{- if ne .alert "FlinkJobUnverified" }}
{{- $kept = append $kept . }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.prometheusRule.labels }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
