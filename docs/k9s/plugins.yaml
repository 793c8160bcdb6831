# Keys for a Flink job in k9s: Shift-D diagnoses it, Shift-H shows its history, and Shift-B lists the restore points to go back to.
# Each only reads, and opens its report in less, which q closes.
#
# Copy this file to the plugins.yaml that `k9s info` names, or add its entries to the one that you have.
plugins:
  bluegreen-diagnose:
    shortCut: Shift-D
    description: Diagnose
    scopes: &flink [flinkbluegreendeployments, flinkdeployments, flinksessionjobs]
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      # -+F keeps a short report on screen, even if LESS asks to quit at once.
      - &paged CLICOLOR_FORCE=1 kubectl bluegreen "$@" 2>&1 | less -R -+F
      - sh
      - diagnose
      - $RESOURCE_NAME/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
  bluegreen-history:
    shortCut: Shift-H
    description: History
    scopes: *flink
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh, history, $RESOURCE_NAME/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
  bluegreen-restore-points:
    shortCut: Shift-B
    description: Restore points
    scopes: *flink
    command: env
    args: [KUBECONFIG=$KUBECONFIG, sh, -c, *paged, sh, restore-points, $RESOURCE_NAME/$NAME, --namespace=$NAMESPACE, --context=$CONTEXT]
