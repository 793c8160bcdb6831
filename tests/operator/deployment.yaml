# Stands for the operator's own Deployment. No pod runs: the controllers are in the host process.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flink-kubernetes-operator
  labels:
    app.kubernetes.io/name: flink-kubernetes-operator
    app.kubernetes.io/version: OPERATOR_VERSION
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: flink-kubernetes-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flink-kubernetes-operator}
    spec:
      containers:
        - name: flink-kubernetes-operator
          image: apache/flink-kubernetes-operator:OPERATOR_VERSION
          volumeMounts: [{name: conf, mountPath: /opt/flink/conf}]
      volumes:
        - {name: conf, configMap: {name: flink-operator-config}}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
