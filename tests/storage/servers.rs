//! The servers that `run` has started, and a plugin that can reach no others.

use std::env;
use std::net::SocketAddr;
use std::sync::LazyLock;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStore, ObjectStoreExt};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::scripted::{Reply, Scripted};
use crate::state::Sample;
use crate::support::{Output, Run, bluegreen};

/// Stands in for every metadata service, and is the proxy for all that is not on loopback.
static DEAD_END: LazyLock<Scripted> = LazyLock::new(|| Scripted::start(|_| Reply::new(404, &[], "")));
/// Without any PATH, the system's default would find the developer's own cloud tools.
static NO_TOOLS: LazyLock<TempDir> = LazyLock::new(|| TempDir::new_in(setting("DIR")).unwrap());
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());

pub fn setting(name: &str) -> String {
    env::var(format!("TEST_{name}")).expect("start this tier with its `run` script, and with --all for GCS and Azure")
}

/// It has no credentials and no tools, and each cloud's endpoint and metadata address is on loopback.
pub fn plugin(args: &[&str]) -> Run {
    let dead_end = &DEAD_END.url;
    let address = dead_end.trim_start_matches("http://");
    bluegreen(args)
        .env("PATH", NO_TOOLS.path())
        .env("HTTP_PROXY", dead_end)
        .env("HTTPS_PROXY", dead_end)
        .env("NO_PROXY", "127.0.0.1")
        .env("AWS_METADATA_ENDPOINT", dead_end)
        .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", dead_end)
        .env("GCE_METADATA_HOST", address)
        .env("GCE_METADATA_IP", address)
        .env("GOOGLE_BASE_URL", dead_end)
        .env("IDENTITY_ENDPOINT", dead_end)
        .env("AZURE_STORAGE_ENDPOINT", dead_end)
}

pub fn plugin_at_s3(args: &[&str]) -> Run {
    plugin(args).env("AWS_ENDPOINT_URL", setting("S3_ENDPOINT")).env("AWS_ALLOW_HTTP", "true")
}

/// No test names the server's region, which is not the default one. The plugin must find it out.
pub fn plugin_with_s3_keys(args: &[&str]) -> Run {
    plugin_at_s3(args).env("AWS_ACCESS_KEY_ID", setting("S3_KEY")).env("AWS_SECRET_ACCESS_KEY", setting("S3_SECRET"))
}

pub fn s3_address() -> SocketAddr {
    setting("S3_ENDPOINT").trim_start_matches("http://").parse().unwrap()
}

pub fn s3() -> AmazonS3 {
    install_tls();
    AmazonS3Builder::new()
        .with_bucket_name("state")
        .with_region(setting("S3_REGION"))
        .with_endpoint(setting("S3_ENDPOINT"))
        .with_allow_http(true)
        .with_access_key_id(setting("S3_KEY"))
        .with_secret_access_key(setting("S3_SECRET"))
        .build()
        .unwrap()
}

/// A client cannot be built without it, even for plain HTTP.
pub fn install_tls() {
    #[expect(deprecated, reason = "it is the provider that the plugin uses")]
    drop(rustls::crypto::ring::default_provider().install_default());
}

pub fn put(store: &impl ObjectStore, file: &str, bytes: Vec<u8>) {
    RUNTIME.block_on(store.put(&file.into(), bytes.into())).unwrap();
}

/// Writes a real savepoint to `FOLDER/whole`, and the same without one of its files to `FOLDER/broken`.
pub fn put_savepoints(folder: &str, put: impl Fn(&str, Vec<u8>)) {
    let mut files = Sample::named("2.2-rocksdb-native").own_files();
    for copy in ["whole", "broken"] {
        for (name, bytes) in &files {
            put(&format!("{folder}/{copy}/{name}"), bytes.clone());
        }
        files.pop();
    }
}

/// `inspect` is given a path below the folder of [`put_savepoints`], and must tell them apart.
#[track_caller]
pub fn expect_savepoints(inspect: impl Fn(&str) -> Run) {
    expect_words(&inspect("whole").output(), 0, &["Whole", "Native savepoint"]);
    expect_words(&inspect("broken").output(), 1, &["BROKEN: 1 of its"]);
    expect_words(&inspect("").output(), 2, &["has no _metadata", "broken and whole"]);
}

#[track_caller]
pub fn expect_words(output: &Output, status: i32, words: &[&str]) {
    let said = output.expect_status(status).to_string();
    assert!(words.iter().all(|words| said.contains(words)), "{words:?} should be in\n{said}");
}
