{{- /* A monitor follows either one namespace or all of them. An empty name stands for all. */}}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $name := list $.Release.Name $namespace | compact | join "-" }}
{{- if gt (len $name) 63 }}
{{- fail (printf "%s is too long for the name of a Service; choose a shorter name for the release" $name) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
      annotations:
        # The monitor reads its kubeconfig once, so a new name must replace the pod.
        kubectl-bluegreen/context: {{ $.Values.context | quote }}
        {{- with $.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $.Release.Name }}
      securityContext:
        {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: monitor
          image: {{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
          args:
            - monitor
            {{- if $namespace }}
            - --namespace={{ $namespace }}
            {{- else }}
            - --all-namespaces
            {{- end }}
            - --listen=0.0.0.0:9464
            - --kubeconfig=/etc/bluegreen/kubeconfig
            {{- if ne $.Values.depth "normal" }}
            - --{{ $.Values.depth }}
            {{- end }}
            {{- range $.Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9464}
          # A new pod replaces the old one only once it has metrics to serve.
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          # This fails only if the monitor itself hangs. There is no readiness probe, because a monitor that has lost
          # the API server must still be scraped.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            {{- toYaml $.Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kubeconfig, mountPath: /etc/bluegreen}
      volumes:
        - name: kubeconfig
          configMap: {name: {{ $.Release.Name }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: {{ $name }}, app.kubernetes.io/part-of: {{ $.Release.Name }}}
spec:
  selector: {app.kubernetes.io/name: {{ $name }}}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
{{- end }}
