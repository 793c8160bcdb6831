# The manifest that every scenario starts from. Its spec avoids the word "orders", which builds before 1.14 rewrite.
apiVersion: flink.apache.org/v1beta1
kind: FlinkBlueGreenDeployment
metadata:
  name: orders
spec:
  configuration:
    kubernetes.operator.bluegreen.abort.grace-period: 10 min
    kubernetes.operator.bluegreen.reconciliation.reschedule-interval: 2s
  template:
    spec:
      image: pipeline:1
      flinkVersion: v1_20
      serviceAccount: flink
      flinkConfiguration:
        state.savepoints.dir: s3://state/savepoints
        state.checkpoints.dir: s3://state/checkpoints
        execution.checkpointing.interval: 60s
        taskmanager.numberOfTaskSlots: "2"
      jobManager:
        resource: {cpu: 1, memory: 2g}
      taskManager:
        resource: {cpu: 1, memory: 2g}
      job:
        jarURI: local:///opt/flink/usrlib/job.jar
        parallelism: 2
        upgradeMode: savepoint
