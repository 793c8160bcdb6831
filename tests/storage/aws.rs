//! The ways of signing in to S3. Profiles go through the real AWS CLI.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use crate::scripted::{Reply, Scripted};
use crate::servers::{self, expect_words, plugin, plugin_at_s3, plugin_with_s3_keys, put, setting};
use crate::state::{metadata, write};
use crate::support::Run;

/// The CLI finds a session's token under the SHA-1 of its name, which is `work`.
const SSO_TOKEN_FILE: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";
const SSO_PROFILE: &str = "sso_session = work\nsso_account_id = 111122223333\nsso_role_name = Reader\n\
    [sso-session work]\nsso_start_url = https://sso.example.com/start\nsso_region = eu-west-1";

fn savepoint(folder: &str) -> String {
    put(&servers::s3(), &format!("{folder}/_metadata"), metadata(1, &[]));
    format!("s3://state/{folder}")
}

/// A home folder whose profile has the server's endpoint and these lines.
fn home_with_profile(heading: &str, lines: &str) -> TempDir {
    let home = TempDir::new().unwrap();
    let config = format!("[{heading}]\nendpoint_url = {}\n{lines}\n", setting("S3_ENDPOINT"));
    write(&home.path().join(".aws/config"), config.as_bytes());
    home
}

fn keys() -> String {
    format!("aws_access_key_id = {}\naws_secret_access_key = {}", setting("S3_KEY"), setting("S3_SECRET"))
}

fn with_cli(run: Run, home: &Path) -> Run {
    run.env("HOME", home).env("PATH", setting("AWS_CLI_FOLDER"))
}

#[test]
fn a_named_or_default_profile_gives_the_keys_and_the_endpoint() {
    let path = savepoint("profile");
    let named = home_with_profile("profile team", &keys());
    with_cli(plugin(&["inspect", &path]), named.path()).env("AWS_PROFILE", "team").output().success();
    let default = home_with_profile("default", &keys());
    with_cli(plugin(&["inspect", &path]), default.path()).output().success();
}

#[test]
fn keys_in_the_environment_come_before_a_profiles_and_its_endpoint_still_counts() {
    let path = savepoint("both");
    let home = home_with_profile("profile team", "aws_access_key_id = other\naws_secret_access_key = other");
    let run = with_cli(plugin(&["inspect", &path]), home.path()).env("AWS_PROFILE", "team");
    run.env("AWS_ACCESS_KEY_ID", setting("S3_KEY"))
        .env("AWS_SECRET_ACCESS_KEY", setting("S3_SECRET"))
        .output()
        .success();
}

#[test]
fn an_sso_session_is_used_and_without_one_the_error_says_to_log_in() {
    let path = savepoint("sso");
    let portal = Scripted::start(|request| {
        if request.header("x-amz-sso_bearer_token") != Some("signed-in") {
            return Reply::new(401, &[], "{}");
        }
        Reply::json(&json!({"roleCredentials": {
            "accessKeyId": setting("S3_KEY"), "secretAccessKey": setting("S3_SECRET"), "sessionToken": "",
            "expiration": 4_102_444_800_000_u64,
        }}))
    });
    let home = home_with_profile("profile team", SSO_PROFILE);
    let inspect = || {
        let run = with_cli(plugin(&["inspect", &path]), home.path()).env("AWS_PROFILE", "team");
        run.env("AWS_ENDPOINT_URL_SSO", &portal.url).env("AWS_ENDPOINT_URL_SSO_OIDC", &portal.url).output()
    };
    let token = json!({"accessToken": "signed-in", "expiresAt": "2100-01-01T00:00:00Z"});
    let token_file = home.path().join(SSO_TOKEN_FILE);
    write(&token_file, token.to_string().as_bytes());
    inspect().success();
    assert_eq!(portal.requests()[0].path(), "/federation/credentials");

    fs::remove_dir_all(home.path().join(".aws/cli")).unwrap();
    fs::remove_file(token_file).unwrap();
    expect_words(&inspect(), 2, &["SSO Token", "aws sso login"]);
}

#[test]
fn the_buckets_own_region_comes_before_the_one_that_is_set() {
    let path = savepoint("region");
    plugin_with_s3_keys(&["inspect", &path]).env("AWS_REGION", "ap-south-1").output().success();
}

#[test]
fn each_error_says_what_to_set() {
    let path = savepoint("errors");
    let inspect = ["inspect", &path];
    let home = home_with_profile("profile team", &keys());
    let cases = [
        (plugin_at_s3(&inspect), ["no AWS credentials", "set AWS_PROFILE"]),
        (plugin_at_s3(&inspect).env("AWS_PROFILE", "team"), ["`aws` was not found", "version 2"]),
        (with_cli(plugin_at_s3(&inspect), home.path()).env("AWS_PROFILE", "typo"), ["(typo)", "set AWS_PROFILE"]),
        (plugin_with_s3_keys(&inspect).env("AWS_ALLOW_HTTP", "false"), ["endpoint", "AWS_ALLOW_HTTP=true"]),
        (plugin_with_s3_keys(&inspect).env("AWS_SECRET_ACCESS_KEY", "wrong"), ["SignatureDoesNotMatch", "credentials"]),
        (plugin_with_s3_keys(&["inspect", "s3://no-such-bucket/a"]), ["NoSuchBucket", "endpoint"]),
    ];
    for (run, words) in cases {
        let output = run.output();
        expect_words(&output, 2, &words);
        assert!(!output.to_string().contains(&setting("S3_SECRET")), "{output}");
    }
}
