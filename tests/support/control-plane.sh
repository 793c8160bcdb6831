# shellcheck shell=bash
# A throwaway etcd and kube-apiserver on loopback, for the test tiers that need a real cluster.
#
# Source this file and call `start_control_plane`. Everything is stopped when the calling script exits. It exports:
#   TEST_DIR         a scratch folder with the servers' logs, kept only if the script fails
#   TEST_KUBECTL     the kubectl that belongs to the server
#   TEST_KUBECONFIG  an administrator's kubeconfig; $TEST_DIR/kubeconfig-operator is another, left out of the audit log
#   TEST_AUDIT_LOG   the API server's audit log

readonly KUBERNETES_VERSION=1.34.3 ETCD_VERSION=3.4
started_pids=()

fail() {
  printf '%s\n' "$@" >&2
  exit 2
}

# Runs a command in the background, logging to $TEST_DIR/NAME.log, until the script exits.
start_process() {
  local name=$1
  shift
  printf '%s\n' "$@" >"$TEST_DIR/$name.command"
  "$@" >"$TEST_DIR/$name.log" 2>&1 </dev/null &
  started_pids+=($!)
}

# Waits up to two minutes for a command to succeed, giving up at once if the newest process, NAME, has ended.
await_process() {
  local name=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${started_pids[*]: -1}" 2>/dev/null; then
      fail "$name did not start:" "$(tail -n 20 "$TEST_DIR/$name.log")"
    fi
    sleep 0.3
  done
}

stop_processes() {
  local status=$?
  if ((${#started_pids[@]})); then
    # Their data is thrown away, and a graceful stop would wait for open watches.
    { kill -KILL "${started_pids[@]}" && wait "${started_pids[@]}"; } 2>/dev/null || true
  fi
  if ((status == 0)); then
    rm -rf "$TEST_DIR"
  else
    rm -rf "$TEST_DIR/etcd"
    echo "The logs are in $TEST_DIR" >&2
  fi
}

has_control_plane() {
  PATH=$1 hash etcd kube-apiserver kubectl 2>/dev/null
}

# Prints a search path that holds etcd, kube-apiserver and kubectl, installing them if need be.
control_plane_path() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/control-plane installer
  if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
    has_control_plane "$KUBEBUILDER_ASSETS" ||
      fail "KUBEBUILDER_ASSETS ($KUBEBUILDER_ASSETS) must hold etcd, kube-apiserver and kubectl."
    echo "$KUBEBUILDER_ASSETS"
  elif has_control_plane "$PATH"; then
    echo "$PATH"
  else
    if ! has_control_plane "$prefix/bin"; then
      if ! installer=$(command -v micromamba || command -v conda) ||
        ! "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
          "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" "etcd=$ETCD_VERSION" >&2; then
        fail "These tests need etcd, kube-apiserver and kubectl, and could not install them." \
          "Put all three on PATH, name their folder in KUBEBUILDER_ASSETS, or install micromamba or conda."
      fi
    fi
    echo "$prefix/bin"
  fi
}

free_ports() {
  python3 -c 'import socket, sys
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
ports = [s.getsockname()[1] for s in sockets]
# The caller may bind one as soon as it has read the line.
for s in sockets:
    s.close()
print(*ports)' "$1"
}

write_kubeconfig() {
  local user=$1 port=$2 token
  token=$(openssl rand -hex 16)
  echo "$token,$user,$user,system:masters" >>"$TEST_DIR/tokens.csv"
  cat >"$TEST_DIR/kubeconfig-$user" <<YAML
apiVersion: v1
kind: Config
current-context: test
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:$port", certificate-authority: "$TEST_DIR/certs/apiserver.crt"}
users:
  - name: $user
    user: {token: "$token"}
contexts:
  - name: test
    context: {cluster: test, user: $user, namespace: default}
YAML
}

write_audit_policy() {
  cat >"$TEST_DIR/audit-policy.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: [system:apiserver, operator]
  - level: RequestResponse
    verbs: [create, update, patch, delete]
    resources:
      - {group: "", resources: [configmaps]}
      - {group: apps, resources: [deployments, deployments/*]}
  - level: Metadata
YAML
}

admin_kubectl() {
  "$TEST_KUBECTL" --kubeconfig "$TEST_KUBECONFIG" --cache-dir "$TEST_DIR/kubectl-cache" "$@"
}

start_control_plane() {
  local path client peer api
  hash python3 openssl || fail "These tests need python3 and openssl on PATH."
  path=$(control_plane_path) || exit
  read -r client peer api < <(free_ports 3)

  TEST_DIR=$(mktemp -d "${TMPDIR:-/tmp}/bluegreen-test.XXXXXX")
  trap stop_processes EXIT
  trap 'exit 130' INT TERM HUP
  TEST_KUBECTL=$(PATH=$path command -v kubectl)
  export TEST_DIR TEST_KUBECTL TEST_KUBECONFIG=$TEST_DIR/kubeconfig-admin TEST_AUDIT_LOG=$TEST_DIR/audit.log
  # Nothing that a tier starts may fall back on the developer's own cluster.
  export KUBECONFIG=/dev/null

  openssl genrsa -out "$TEST_DIR/service-accounts.key" 2048 2>/dev/null
  # An administrator's client certificate, which is its own authority.
  openssl req -x509 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=certified \
    -keyout "$TEST_DIR/client.key" -out "$TEST_DIR/client.crt" 2>/dev/null
  write_kubeconfig admin "$api"
  write_kubeconfig operator "$api"
  write_audit_policy

  start_process etcd "$(PATH=$path command -v etcd)" --data-dir "$TEST_DIR/etcd" \
    --listen-client-urls "http://127.0.0.1:$client" --advertise-client-urls "http://127.0.0.1:$client" \
    --listen-peer-urls "http://127.0.0.1:$peer" --initial-advertise-peer-urls "http://127.0.0.1:$peer" \
    --initial-cluster "default=http://127.0.0.1:$peer"
  # etcd 3.4 cannot report watch progress, so some watches fail unless the watch cache is off.
  start_process kube-apiserver "$(PATH=$path command -v kube-apiserver)" --watch-cache="${WATCH_CACHE:-false}" \
    --etcd-servers "http://127.0.0.1:$client" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --secure-port "$api" --cert-dir "$TEST_DIR/certs" --endpoint-reconciler-type none \
    --service-cluster-ip-range 10.0.0.0/16 --disable-admission-plugins ServiceAccount \
    --client-ca-file "$TEST_DIR/client.crt" \
    --token-auth-file "$TEST_DIR/tokens.csv" --authorization-mode RBAC --service-account-issuer https://127.0.0.1 \
    --service-account-key-file "$TEST_DIR/service-accounts.key" \
    --service-account-signing-key-file "$TEST_DIR/service-accounts.key" \
    --audit-policy-file "$TEST_DIR/audit-policy.yaml" --audit-log-path "$TEST_AUDIT_LOG"
  await_process kube-apiserver admin_kubectl get --raw /readyz
}

# Installs the CustomResourceDefinitions in a file or folder, and waits until they are served.
install_crds() {
  admin_kubectl create --filename "$1" >/dev/null
  await_process kube-apiserver admin_kubectl wait --for condition=Established --all customresourcedefinitions
}
