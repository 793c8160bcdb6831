# Runs `kubectl bluegreen monitor` for a whole cluster. Set the image and replace my-cluster; docs/monitoring.md says how.
# docs/monitor/render makes this file from the chart.
apiVersion: v1
kind: Namespace
metadata:
  name: bluegreen
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bluegreen-monitor
  namespace: "bluegreen"
---
# The pod's own service account, under the name that your team has for this cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bluegreen-monitor
  namespace: "bluegreen"
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: &name "my-cluster"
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bluegreen-monitor
rules:
  # The jobs. Without any of the other rules, the verdicts are shallower.
  - apiGroups: [flink.apache.org]
    resources: [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    verbs: [list, watch]
  # What Flink says of each job. This opens every Service in scope to GET requests; docs/install.md says what that allows.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get]}
  # Restart loops, pods that do not start, and savepoints that fail.
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [flink.apache.org], resources: [flinkstatesnapshots], verbs: [list, watch]}
  # The operator's version, and whether it runs.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bluegreen-monitor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bluegreen-monitor}
subjects:
  - {kind: ServiceAccount, name: bluegreen-monitor, namespace: "bluegreen"}
---
apiVersion: v1
kind: Service
metadata:
  name: bluegreen-monitor
  namespace: "bluegreen"
  labels: {app.kubernetes.io/name: bluegreen-monitor, app.kubernetes.io/part-of: bluegreen-monitor}
spec:
  selector: {app.kubernetes.io/name: bluegreen-monitor}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bluegreen-monitor
  namespace: "bluegreen"
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bluegreen-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bluegreen-monitor}
      annotations:
        # The monitor reads its kubeconfig once, so a new name must replace the pod.
        kubectl-bluegreen/context: "my-cluster"
    spec:
      serviceAccountName: bluegreen-monitor
      securityContext:
        runAsGroup: 65534
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: monitor
          image: registry.example.com/kubectl-bluegreen:0.1.0
          args:
            - monitor
            - --all-namespaces
            - --listen=0.0.0.0:9464
            - --kubeconfig=/etc/bluegreen/kubeconfig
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
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kubeconfig, mountPath: /etc/bluegreen}
      volumes:
        - name: kubeconfig
          configMap: {name: bluegreen-monitor}
