# `krew/package` fills this in, and adds a platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: bluegreen
spec:
  version: "@VERSION@"
  homepage: "@HOMEPAGE@"
  shortDescription: Diagnose and recover Apache Flink jobs
  description: |
    Says whether a Flink job under the Kubernetes operator runs what you
    applied and processes data, why not, and how to get it moving without
    losing state. It checks a release before and after the apply, and can roll
    back, restore or move a job after showing its plan. It also checks the
    YuniKorn scheduler, and finds drift and update loops on any object.
  caveats: |
    For tab completion, link the plugin into a folder on your PATH:
      ln -s "${KREW_ROOT:-$HOME/.krew}/bin/kubectl-bluegreen" ~/.local/bin/kubectl_complete-bluegreen
  platforms:
