# The pod's own service account, under the name that your team has for this cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: &name {{ .Values.context | quote }}
    contexts:
      - name: *name
        context: {cluster: own, user: pod}
    clusters:
      - name: own
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: pod
        user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
