#!/usr/bin/env bash
# Installs or upgrades a Helm chart that holds Flink jobs. It previews the release, rehearses it against each job's state,
# applies it, and waits until the jobs run. It stops at the first step that fails, and never rolls back.
#
#   helm-release.sh NAMESPACE RELEASE CHART [HELM FLAGS...]
#   helm-release.sh payments orders ./chart --values production.yaml --set image.tag=1.4.0
#
# It needs helm, kubectl with the plugin, and jq, and it uses the current context of KUBECONFIG. The namespace must exist.
# Besides the rights that Helm needs, bind bluegreen-read, bluegreen-read-more and bluegreen-rehearse from docs/rbac there.
#
# A rehearsal runs the release's main(), and open() of its functions, with the job's credentials. Remove --open below if
# open() changes something outside the job.
#
# Settings, from the environment:
#   ACCEPT          Findings that are intended, separated by commas, such as state-unproven,state-skipped
#   SKIP_REHEARSAL  "true" for a release that drops state on purpose, or a job that cannot be rehearsed, such as one in Python
#   STABLE_FOR      How long the new jobs must run without a failure (default: 2m)
#   TIMEOUT         How long to wait for that (default: 20m)
set -euo pipefail

fail() {
  echo "helm-release.sh: $1" >&2
  exit 2
}

(($# >= 3)) || fail "usage: helm-release.sh NAMESPACE RELEASE CHART [HELM FLAGS...]"
namespace=$1
release=$2
chart=$3
shift 3

# Only Helm would follow these, so the checks would look at one cluster or namespace while the release goes to another.
for flag in "$@"; do
  case $flag in
  --kube* | --namespace* | -n*) fail "$flag is not supported; choose the cluster with KUBECONFIG" ;;
  esac
done
[[ -z ${HELM_KUBECONTEXT:-}${HELM_KUBEAPISERVER:-} ]] || fail "unset HELM_KUBECONTEXT and HELM_KUBEAPISERVER; use KUBECONFIG"

upgrade=(helm upgrade --install "$release" "$chart" --namespace "$namespace" "$@")
manifest=$(mktemp)
trap 'rm -f "$manifest"' EXIT

# Unlike `helm template`, a dry run sees the cluster and the values that the last release has left.
"${upgrade[@]}" --dry-run=server --output json | jq --raw-output .manifest >"$manifest"

echo "==> Preview"
kubectl bluegreen preview -n "$namespace" -f "$manifest" --fail-on at-risk ${ACCEPT:+--accept "$ACCEPT"}

# Only a job that will start from state has anything to rehearse. A new job, a stateless one and an unchanged one do not.
if [[ ${SKIP_REHEARSAL:-} != true ]]; then
  jobs=$(kubectl bluegreen preview -n "$namespace" -f "$manifest" --fail-on never -o json | jq --raw-output '
    .objects[]
    | select(.startsFrom.source | IN("new-savepoint", "own-state", "initial-savepoint"))
    | "\(.kind)/\(.name)"')
  for job in $jobs; do
    echo "==> Rehearse $job"
    kubectl bluegreen rehearse "$job" -n "$namespace" -f "$manifest" --open --yes
  done
fi

echo "==> Upgrade"
"${upgrade[@]}"

echo "==> Wait"
helm get manifest "$release" --namespace "$namespace" >"$manifest"
kubectl bluegreen wait -n "$namespace" -f "$manifest" \
  --stable-for "${STABLE_FOR:-2m}" --timeout "${TIMEOUT:-20m}" ${ACCEPT:+--accept "$ACCEPT"}
