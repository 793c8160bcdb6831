//! Tokens, impersonation and exec credential plugins.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::server::{Namespace, eventually, exported};
use crate::setting::{expect_error, expect_healthy, expect_said, kubeconfig, loaded, rules, save, token};

fn with_user(namespace: &Namespace, user: Value) -> PathBuf {
    let mut config = kubeconfig(namespace);
    config["users"][0]["user"] = user;
    save(namespace, "edited", &config)
}

/// A user whose plugin is this shell script. It notes each run in `runs`, and `grant TOKEN` prints a credential.
fn exec_user(namespace: &Namespace, script: &str) -> Value {
    let prelude = r#"echo "$KUBERNETES_EXEC_INFO" >>"$RUNS"
        grant() { printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$1"; }"#;
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "/bin/sh",
        "args": ["-c", format!("{prelude}\n{script}")],
        "env": [
            {"name": "RUNS", "value": save(namespace, "runs", "")},
            {"name": "ADMIN", "value": token(&namespace.kubeconfig)},
            {"name": "PATH", "value": "/usr/bin:/bin"},
        ],
        "interactiveMode": "IfAvailable",
        "provideClusterInfo": true,
    }})
}

/// What the plugin was told, each time it ran.
fn runs(namespace: &Namespace) -> Vec<Value> {
    let log = fs::read_to_string(namespace.kubeconfig.with_file_name("runs")).unwrap();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_token_flag_outranks_every_credential_in_the_file() {
    let namespace = loaded("healthy-active-blue");
    let admin = token(&namespace.kubeconfig);
    for user in [
        json!({"token": "wrong"}),
        json!({"tokenFile": save(&namespace, "token", "wrong")}),
        json!({"username": "someone", "password": "wrong"}),
        json!({"auth-provider": {"name": "oidc", "config": {"id-token": "wrong"}}}),
        exec_user(&namespace, "grant wrong"),
    ] {
        expect_healthy(&namespace.plugin_as(&with_user(&namespace, user), ["diagnose", "--token", &admin]).output());
    }
    assert!(runs(&namespace).is_empty());
}

#[test]
fn a_token_file_may_be_relative_and_end_in_a_newline() {
    let namespace = loaded("healthy-active-blue");
    save(&namespace, "token", &format!("{}\n", token(&namespace.kubeconfig)));
    expect_healthy(&namespace.plugin_as(&with_user(&namespace, json!({"tokenFile": "token"})), ["diagnose"]).output());
}

#[test]
fn a_client_certificate_comes_from_the_file_the_flags_or_a_plugin() {
    let namespace = loaded("healthy-active-blue");
    let [certificate, key] = ["client.crt", "client.key"].map(|name| exported("TEST_DIR").join(name));
    let diagnose = |user| namespace.plugin_as(&with_user(&namespace, user), ["diagnose"]);
    expect_healthy(&diagnose(json!({"client-certificate": certificate, "client-key": key})).output());

    let stale = json!({"client-certificate-data": "c3RhbGU=", "client-key-data": "c3RhbGU="});
    expect_error(&diagnose(stale.clone()).output(), &["cannot set up the connection", "key"]);
    expect_healthy(
        &diagnose(stale).arg("--client-certificate").arg(&certificate).arg("--client-key").arg(&key).output(),
    );

    let [certificate, key] = [certificate, key].map(|path| fs::read_to_string(path).unwrap());
    let credential = json!({"status": {"clientCertificateData": certificate, "clientKeyData": key}});
    expect_healthy(&diagnose(exec_user(&namespace, &format!("printf %s '{credential}'"))).output());
    assert_eq!(runs(&namespace).len(), 1);
}

#[test]
fn impersonation_sends_user_groups_uid_and_extras() {
    let namespace = loaded("healthy-active-blue");
    let flags = "--as=ada --as-group=system:masters --as-group=night --as-uid=7 --as-user-extra=a.example/why=x=1 --as-user-extra=a.example/why=y";
    expect_healthy(&namespace.plugin(["diagnose"]).args(flags.split(' ')).output());
    let seen = namespace.audit_events().into_iter().find_map(|event| event.get("impersonatedUser").cloned());
    let groups = ["system:masters", "night", "system:authenticated"];
    assert_eq!(
        seen,
        Some(json!({"username": "ada", "uid": "7", "groups": groups, "extra": {"a.example/why": ["x=1", "y"]}}))
    );

    expect_error(&namespace.plugin(["diagnose", "--as=ada"]).output(), &["forbidden"]);
    let reader = namespace.service_account("reader", &rules(&["read"]));
    expect_error(&namespace.plugin_as(&reader, ["diagnose", "--as=ada"]).output(), &["cannot impersonate"]);
}

#[test]
fn an_exec_plugin_runs_once_and_is_told_of_the_cluster() {
    let namespace = loaded("healthy-active-blue");
    let path = with_user(&namespace, exec_user(&namespace, "grant $ADMIN"));
    expect_healthy(&namespace.plugin_as(&path, ["diagnose"]).output());
    let [told] = &runs(&namespace)[..] else { panic!("it ran as {:?}", runs(&namespace)) };
    assert_eq!((&told["kind"], &told["spec"]["interactive"]), (&json!("ExecCredential"), &json!(false)));
    assert_eq!(told["spec"]["cluster"]["server"], kubeconfig(&namespace)["clusters"][0]["cluster"]["server"]);
}

#[test]
fn an_exec_plugin_that_gives_no_credential_is_named_with_the_reason() {
    let namespace = Namespace::new("exec");
    let run = |script: &str, change: Value| {
        let mut user = exec_user(&namespace, script);
        json_patch::merge(&mut user["exec"], &change);
        namespace.plugin_as(&with_user(&namespace, user), ["diagnose", "--request-timeout=3s"]).output()
    };
    let missing = json!({"command": "cloud-login", "installHint": "Install it with:\n\n  brew install cloud-login\n"});
    expect_error(&run("", missing), &["cloud-login was not found. Install it with: brew install cloud-login"]);
    expect_said(
        &run("echo session ended >&2; exit 3", json!({})),
        2,
        &["session ended\n", "plugin /bin/sh failed (exit status: 3)"],
    );
    expect_error(&run("echo welcome", json!({})), &["did not print an ExecCredential"]);
    expect_error(&run(r#"echo '{"status": {}}'"#, json!({})), &["with a token or a certificate"]);
    expect_error(&run("exec sleep 600", json!({})), &["gave no answer within 3s"]);
    expect_error(&run("grant $ADMIN", json!({"interactiveMode": "Always"})), &["needs a terminal"]);
    expect_error(&run("grant wrong", json!({})), &["401"]);
    assert_eq!(runs(&namespace).len(), 1, "a credential that never worked has not expired");
}

#[test]
fn a_credential_that_expires_during_a_run_is_renewed_once() {
    let namespace = loaded("aborted-transition");
    let first = token(&namespace.service_account("brief", &rules(&["read", "repair"])));
    let script = format!(r#"if [ "$(wc -l <"$RUNS")" -eq 1 ]; then grant {first}; else grant "$ADMIN"; fi"#);
    let path = with_user(&namespace, exec_user(&namespace, &script));
    // The repair keeps reading for as long as the leftover's finalizer holds it.
    let repair = namespace.plugin_as(&path, ["repair", "orders", "--yes", "--no-wait"]).spawn();
    let patience = Duration::from_mins(1);
    eventually(patience, || {
        namespace.get("flinkdep/orders-green")["metadata"].get("deletionTimestamp").map(drop).ok_or("not deleted")
    });
    namespace.delete("serviceaccount/brief");
    eventually(patience, || runs(&namespace).get(1).map(drop).ok_or("not renewed"));
    namespace.patch("flinkdep/orders-green", &json!({"metadata": {"finalizers": null}}));
    repair.wait().success();
    assert_eq!(runs(&namespace).len(), 2);
}
