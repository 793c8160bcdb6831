# shellcheck shell=bash
# Exports TEST_HELM_3 and TEST_HELM_4, the paths of real Helm in both major versions. Source it.

for helm_major in 3 4; do
  helm_variable=TEST_HELM_$helm_major
  [[ -n ${!helm_variable:-} ]] && continue
  helm_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/bluegreen-helm/$helm_major
  if [[ ! -x $helm_prefix/bin/helm ]]; then
    helm_installer=$(command -v micromamba || command -v conda) || {
      echo "These tests need $helm_variable to name Helm $helm_major, or micromamba or conda to install it." >&2
      exit 2
    }
    "$helm_installer" create --yes --quiet --prefix "$helm_prefix" --override-channels --channel conda-forge \
      "kubernetes-helm=$helm_major" >&2
  fi
  export "$helm_variable=$helm_prefix/bin/helm"
done
