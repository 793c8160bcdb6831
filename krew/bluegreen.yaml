# `krew/package` fills this in, and adds a platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: bluegreen
spec:
  version: "@VERSION@"
  homepage: "@HOMEPAGE@"
  shortDescription: Diagnose and repair Flink Blue/Green deployments
  description: |
    Says whether what you applied to a FlinkBlueGreenDeployment is running,
    why not, and what the operator will do next. Repairs a stuck transition
    in place, after showing the plan, and can take the repair back.
  caveats: |
    For tab completion, link the plugin into a folder on your PATH:
      ln -s "${KREW_ROOT:-$HOME/.krew}/bin/kubectl-bluegreen" ~/.local/bin/kubectl_complete-bluegreen
  platforms:
