//! GCS, against fake-gcs-server. That checks no credentials, so a proxy in front of it shows which were sent.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::scripted::{Reply, Scripted};
use crate::servers::{expect_savepoints, expect_words, plugin, put_savepoints, setting};
use crate::state::write;
use crate::support::Run;

/// The emulator takes no uploads in the protocol that the plugin's library speaks.
fn fill(folder: &str) {
    put_savepoints(folder, |file, bytes| {
        let url = format!("{}/upload/storage/v1/b/state/o?uploadType=media&name={file}", setting("GCS_ENDPOINT"));
        let curl = Run::new("curl").args(["--fail", "--header", "Content-Type: application/octet-stream"]);
        curl.args(["--data-binary", "@-", &url]).stdin(bytes).output().success();
    });
}

fn inspect(path: &str) -> Run {
    plugin(&["inspect", path]).env("GOOGLE_BASE_URL", setting("GCS_ENDPOINT")).env("GOOGLE_ALLOW_HTTP", "true")
}

/// A home folder as `gcloud auth application-default login` leaves it.
fn home_with(credentials: &Value) -> TempDir {
    let home = TempDir::new().unwrap();
    let file = home.path().join(".config/gcloud/application_default_credentials.json");
    write(&file, credentials.to_string().as_bytes());
    home
}

#[test]
#[ignore = "runs with --all"]
fn a_whole_savepoint_is_told_from_a_broken_one() {
    fill("told");
    expect_savepoints(|name| inspect(&format!("gs://state/told/{name}")).env("GOOGLE_BEARER_TOKEN", "any"));
}

#[test]
#[ignore = "runs with --all"]
fn credentials_that_only_gcloud_can_read_are_taken_from_it() {
    fill("impersonated");
    let home = home_with(&json!({"type": "impersonated_service_account"}));
    // The real one would ask Google.
    let gcloud = home.path().join("gcloud");
    let script = "#!/bin/sh\n[ \"$*\" = 'auth application-default print-access-token' ] && echo from-gcloud\n";
    fs::write(&gcloud, script).unwrap();
    fs::set_permissions(&gcloud, fs::Permissions::from_mode(0o700)).unwrap();

    let server = setting("GCS_ENDPOINT").trim_start_matches("http://").parse().unwrap();
    let proxy = Scripted::start(move |request| match request.header("authorization") {
        Some("Bearer from-gcloud") => request.forward(server),
        _ => Reply::new(401, &[], ""),
    });
    let run = inspect("gs://state/impersonated/whole").env("GOOGLE_BASE_URL", &proxy.url);
    run.env("HOME", home.path()).env("PATH", home.path()).output().success();
}

#[test]
fn without_credentials_the_error_says_what_to_set() {
    let words = ["no Google credentials", "gcloud auth application-default login"];
    expect_words(&plugin(&["inspect", "gs://state/a"]).output(), 2, &words);
}
