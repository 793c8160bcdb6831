{{- if and .Values.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/part-of: {{ .Release.Name }}}
  endpoints:
    - port: metrics
      interval: 15s
      # Otherwise the monitor's own namespace would replace that of each job.
      honorLabels: true
{{- end }}
