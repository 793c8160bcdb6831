# The scheduler under the names and labels that the plugin finds it by. kubelet.py runs its pod.
apiVersion: v1
kind: Namespace
metadata: {name: yunikorn}
---
apiVersion: v1
kind: Service
metadata: {name: yunikorn-service, namespace: yunikorn}
spec:
  selector: {component: yunikorn-scheduler}
  ports: [{port: 9080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: yunikorn-scheduler
  namespace: yunikorn
  labels: {app: yunikorn}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: yunikorn, component: yunikorn-scheduler}
  template:
    metadata:
      labels: {app: yunikorn, component: yunikorn-scheduler}
    spec:
      nodeName: node
      containers:
        - name: yunikorn-scheduler-k8s
          image: apache/yunikorn:scheduler-1.9.0
          env: [{name: NAMESPACE, value: yunikorn}]
