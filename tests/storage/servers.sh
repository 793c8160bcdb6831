# shellcheck shell=bash
# Storage servers on loopback, each with a bucket `state`. Source it at the repository's root.
# What is missing is installed into the user's cache. Everything is stopped when the calling script exits.
source tests/support/control-plane.sh

readonly AZURITE_VERSION=3.35.0 FAKE_GCS_VERSION=v1.56.1
cache=${XDG_CACHE_HOME:-$HOME/.cache}

# from_conda FOLDER PACKAGE PROGRAM: prints the path of the program.
from_conda() {
  local prefix=$cache/$1 package=$2 program=$3 installer
  if [[ ! -x $prefix/bin/$program ]]; then
    installer=$(command -v micromamba || command -v conda) || fail "Install $package, or micromamba or conda so that this script can."
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2
  fi
  echo "$prefix/bin/$program"
}

make_test_dir() {
  TEST_DIR=$(mktemp -d -t bluegreen-test.XXXXXX)
  export TEST_DIR
  trap stop_processes EXIT
}

minio_path() {
  command -v minio || from_conda bluegreen-storage minio-server minio
}

start_minio() {
  local minio port
  minio=$(minio_path)
  port=$(free_ports 1)
  export TEST_S3_ENDPOINT=http://127.0.0.1:$port TEST_S3_REGION=eu-central-1 TEST_S3_KEY=tester TEST_S3_SECRET=only-for-these-tests
  # A folder is a bucket.
  mkdir -p "$TEST_DIR/minio/state"
  start_process minio env -i "HOME=$TEST_DIR" "MINIO_ROOT_USER=$TEST_S3_KEY" "MINIO_ROOT_PASSWORD=$TEST_S3_SECRET" \
    "MINIO_SITE_REGION=$TEST_S3_REGION" MINIO_BROWSER=off MINIO_UPDATE=off \
    "$minio" server --address "127.0.0.1:$port" "$TEST_DIR/minio"
  await_process minio grep -q 'API: ' "$TEST_DIR/minio.log"
}

start_fake_gcs() {
  local folder=$cache/bluegreen-fake-gcs-$FAKE_GCS_VERSION port
  if [[ ! -x $folder/fake-gcs-server ]]; then
    hash go || fail "The GCS emulator needs Go."
    GOBIN=$folder go install "github.com/fsouza/fake-gcs-server@$FAKE_GCS_VERSION"
  fi
  port=$(free_ports 1)
  export TEST_GCS_ENDPOINT=http://127.0.0.1:$port
  mkdir -p "$TEST_DIR/gcs/state"
  start_process gcs env -i "$folder/fake-gcs-server" -scheme http -host 127.0.0.1 -port "$port" -public-host 127.0.0.1 \
    -backend memory -data "$TEST_DIR/gcs"
  await_process gcs grep -q 'server started' "$TEST_DIR/gcs.log"
}

start_azurite() {
  local folder=$cache/bluegreen-azurite-$AZURITE_VERSION port
  hash node npm || fail "The Azure emulator needs Node.js and npm."
  [[ -d $folder/node_modules/azurite ]] || npm install --silent --no-audit --no-fund --prefix "$folder" "azurite@$AZURITE_VERSION"
  port=$(free_ports 1)
  TEST_AZURE_KEY=$(printf only-for-these-tests | base64)
  export TEST_AZURE_ENDPOINT=http://127.0.0.1:$port/shop TEST_AZURE_KEY
  start_process azurite env -i "AZURITE_ACCOUNTS=shop:$TEST_AZURE_KEY" "$(command -v node)" "$folder/node_modules/.bin/azurite-blob" \
    --blobHost 127.0.0.1 --blobPort "$port" --inMemoryPersistence --disableTelemetry --skipApiVersionCheck
  await_process azurite grep -q 'successfully listens' "$TEST_DIR/azurite.log"
  create_azure_container
}

# Azure signs the method, eleven standard headers that are empty here, its own headers and the resource.
create_azure_container() {
  local date signature
  date=$(LC_ALL=C date -u '+%a, %d %b %Y %H:%M:%S GMT')
  signature=$(printf 'PUT\n\n\n\n\n\n\n\n\n\n\n\nx-ms-date:%s\n/shop/shop/state\nrestype:container' "$date" |
    openssl dgst -sha256 -hmac only-for-these-tests -binary | base64)
  curl --silent --show-error --fail --noproxy '*' --request PUT --header "x-ms-date: $date" \
    --header "Authorization: SharedKey shop:$signature" "$TEST_AZURE_ENDPOINT/state?restype=container"
}
