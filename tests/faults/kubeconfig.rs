//! A bad kubeconfig gets one line that names the file and the cause, and no request is sent.

use std::fs;

use crate::scripted::Scripted;
use crate::support::bluegreen;
use crate::{diagnose, expect_error, healthy};

#[test]
fn each_mistake_is_named() {
    let server = Scripted::start(healthy);
    let path = server.kubeconfig("payments");
    let good = fs::read_to_string(&path).unwrap();
    let cluster = |field: &str| good.replace(r#""server""#, &format!(r#"{field}, "server""#));
    for (text, cause) in [
        (good[..good.len() / 2].to_owned(), "line 1"),
        ("users:\n- name: a\n  user: {token: only-over-tls\n".to_owned(), "line"),
        (String::new(), "no current context"),
        (
            good.replace(r#""current-context":"scripted""#, r#""current-context":"gone""#),
            r#"context "gone" does not exist"#,
        ),
        (good.replace(r#""cluster":"scripted""#, r#""cluster":"gone""#), r#"cluster "gone" does not exist"#),
        (good.replace(r#""server""#, r#""sever""#), "url is missing"),
        (cluster(r#""certificate-authority": "absent.crt""#), "absent.crt"),
        (cluster(r#""certificate-authority-data": "not base64""#), "certificate authority"),
    ] {
        fs::write(&path, text).unwrap();
        let output = bluegreen(["diagnose", "--kubeconfig"]).arg(&path).output();
        expect_error(&output, &[path.to_str().unwrap(), cause]);
        assert!(!output.stderr.contains("only-over-tls"), "{output}");
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_missing_file_is_an_error_and_not_a_reason_to_use_another() {
    let server = Scripted::start(healthy);
    let path = server.kubeconfig("payments");
    let output = bluegreen(["diagnose", "--kubeconfig"]).arg(path.with_file_name("absent")).env("KUBECONFIG", &path);
    expect_error(&output.output(), &["absent", "No such file"]);
    let output = bluegreen(["diagnose"]).env("KUBECONFIG", path.with_file_name("absent")).output();
    expect_error(&output, &["no kubeconfig found"]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_name_that_the_file_lacks_is_refused() {
    let server = Scripted::start(healthy);
    for flag in ["context", "cluster", "user"] {
        let output = diagnose(&server).arg(format!("--{flag}=typo")).output();
        expect_error(&output, &[&format!(r#"{flag} "typo" does not exist"#)]);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_file_as_windows_saves_it_works() {
    let server = Scripted::start(healthy);
    let path = server.kubeconfig("payments");
    let text = format!("\u{feff}# production\r\n{}\r\n", fs::read_to_string(&path).unwrap());
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        fs::write(&path, bytes).unwrap();
        bluegreen(["diagnose", "--kubeconfig"]).arg(&path).output().success();
    }
}

#[test]
fn an_empty_namespace_is_the_default_one_and_not_all_of_them() {
    let server = Scripted::start(healthy);
    bluegreen(["diagnose", "flinkbgdep", "-n", "", "--kubeconfig"]).arg(server.kubeconfig("")).output().success();
    assert!(server.requests()[0].path().contains("/namespaces/default/"), "{:?}", server.requests());
}

#[test]
fn no_credential_is_sent_without_tls() {
    let server = Scripted::start(healthy);
    diagnose(&server).args(["--as", "viewer"]).output().success();
    diagnose(&server).args(["--as", "viewer", "--token", "given"]).output().success();
    for request in server.requests() {
        assert_eq!((request.header("authorization"), request.header("impersonate-user")), (None, Some("viewer")));
    }
}

#[test]
fn compression_is_asked_for_unless_it_is_turned_off() {
    for (flag, encoding) in [("--disable-compression=false", Some("gzip")), ("--disable-compression", None)] {
        let server = Scripted::start(healthy);
        diagnose(&server).args([flag, "--cache-dir=ignored"]).output().success();
        assert_eq!(server.requests()[0].header("accept-encoding"), encoding);
    }
}
