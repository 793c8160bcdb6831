# The operator, under the names that its Helm chart gives it.
apiVersion: v1
kind: Namespace
metadata:
  name: flink-operator
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flink-operator-config
  namespace: flink-operator
data:
  flink-conf.yaml: |
    kubernetes.operator.dynamic.config.enabled: false
    kubernetes.operator.reconcile.interval: 5 s
    kubernetes.operator.observer.progress-check.interval: 2 s
    kubernetes.operator.observer.rest-ready.delay: 1 s
    kubernetes.operator.rate-limiter.refresh-period: 3 s
    kubernetes.operator.user.artifacts.allowed-schemes: file
    kubernetes.operator.user.artifacts.base.dir: /tmp/artifacts
    env.java.opts.all: --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED
  # The operator hands this to each Flink cluster.
  log4j-console.properties: |
    appender.console.type = Console
    appender.console.name = console
    appender.console.layout.type = PatternLayout
    appender.console.layout.pattern = %d{yyyy-MM-dd HH:mm:ss,SSS} %-5p %-60c %x - %m%n
    rootLogger.level = INFO
    rootLogger.appenderRef.console.ref = console
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flink-kubernetes-operator
  namespace: flink-operator
  labels:
    app.kubernetes.io/name: flink-kubernetes-operator
    app.kubernetes.io/version: OPERATOR_VERSION
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: flink-kubernetes-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flink-kubernetes-operator}
    spec:
      containers:
        - name: flink-kubernetes-operator
          image: apache/flink-kubernetes-operator:OPERATOR_VERSION
          command: [java, -Xmx512m, -Dorg.slf4j.simpleLogger.showDateTime=true, -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss, "@classpath", operator.Main]
          env:
            - {name: FLINK_CONF_DIR, value: /opt/flink/conf}
            - {name: OPERATOR_NAME, value: flink-kubernetes-operator}
            - {name: OPERATOR_NAMESPACE, value: flink-operator}
          volumeMounts:
            - {name: flink-operator-config-volume, mountPath: /opt/flink/conf}
      volumes:
        - name: flink-operator-config-volume
          configMap: {name: flink-operator-config}
