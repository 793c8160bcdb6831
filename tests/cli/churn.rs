//! `churn` on audit logs recorded from a real server, and on a watch that expires.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{Output, bluegreen, fixture};

const FAULTS: [&str; 3] = ["console-operator no-op-updates", "checkout field-fight", "orders timestamp-loop"];

fn log(level: &str) -> String {
    fs::read_to_string(fixture(format!("drift/audit-{level}.jsonl"))).expect("the fixture is readable")
}

fn churn(log: impl Into<Vec<u8>>, flags: &[&str]) -> Output {
    bluegreen(["churn", "--audit-log", "-"]).args(flags).stdin(log).output()
}

/// Each finding above a note, after its subject's name.
fn faults(output: &Output) -> Vec<String> {
    let mut faults = Vec::new();
    for subject in output.json()["subjects"].as_array().expect("subjects") {
        for finding in
            subject["findings"].as_array().expect("findings").iter().filter(|found| found["severity"] != "note")
        {
            faults.push([&subject["name"], &finding["id"]].map(|text| text.as_str().expect("text")).join(" "));
        }
    }
    faults
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).expect("memory is writable")
}

#[test]
fn responses_prove_all_three_loops() {
    insta::assert_snapshot!(churn(log("requestresponse"), &[]));
}

#[test]
fn metadata_proves_the_no_ops_and_leaves_the_rest_as_notes() {
    insta::assert_snapshot!(churn(log("metadata"), &[]));
}

#[test]
fn a_namespace_narrows_the_report() {
    assert_eq!(faults(&churn(log("requestresponse"), &["-n", "shop", "-ojson"])), ["checkout field-fight"]);
    churn(log("metadata"), &["-n", "shop"]).success();
}

#[test]
fn rotated_and_zipped_files_in_any_order_read_as_one_log() {
    let whole = log("requestresponse");
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let (older, newer) = lines.split_at(lines.len() / 2);
    let file = tempfile::NamedTempFile::new().unwrap();
    // Two members, as `cat a.gz b.gz` makes.
    fs::write(&file, [gzip(&older[..9].concat()), gzip(&older[9..].concat())].concat()).unwrap();
    let split =
        bluegreen(["churn", "-ojson", "--audit-log", "-"]).arg(file.path()).stdin(newer.concat().replace('\n', "\r\n"));
    assert_eq!(split.output(), churn(whole, &["-ojson"]));
}

#[test]
fn bad_lines_are_reported_and_the_rest_is_read() {
    let whole = log("requestresponse");
    let output = churn(format!("W1225 not json\n{whole}{}", &whole[..200]), &["-ojson"]);
    assert_eq!(faults(&output), FAULTS);
    assert_eq!(
        output.stderr,
        "Warning: skipped 2 lines of standard input: cut off or not an audit event, first at line 1\n"
    );
    assert_eq!(output.json()["notChecked"][0]["what"], "2 lines of standard input");

    let zipped = gzip(&whole);
    let output = churn(&zipped[..zipped.len() - 100], &["-ojson"]);
    assert_eq!(faults(&output), FAULTS);
    assert!(output.stderr.contains("cut off or damaged"), "{output}");
}

#[test]
fn a_file_without_events_is_no_clean_bill() {
    for text in ["", "apiVersion: v1\nkind: Pod\n"] {
        let output = churn(text, &[]);
        assert!(output.expect_status(2).stderr.contains("holds no audit event"), "{output}");
    }
}

/// A server from before aggregated discovery, whose first watch has expired and whose second shows a loop.
fn answer(path: &str, lists: &mut u32) -> String {
    let map = |version: u32| {
        let data = json!({"seen": format!("2026-01-01T00:00:{version}Z")});
        json!({"metadata": {"name": "app", "namespace": "default", "resourceVersion": version.to_string()}, "data": data})
    };
    let events = |events: Vec<Value>| events.iter().map(|event| event.to_string() + "\n").collect();
    let resource = json!({"name": "configmaps", "kind": "ConfigMap", "namespaced": true, "shortNames": ["cm"]});
    match path {
        "/api" => json!({"versions": ["v1"]}).to_string(),
        "/apis" => json!({"groups": []}).to_string(),
        "/api/v1" => json!({"groupVersion": "v1", "resources": [resource]}).to_string(),
        _ if !path.contains("watch=true") => {
            *lists += 1;
            json!({"metadata": {"resourceVersion": (*lists * 10).to_string()}, "items": [map(*lists * 10)]}).to_string()
        }
        _ if path.contains("resourceVersion=10") => events(vec![json!({"type": "ERROR", "object": {"code": 410}})]),
        _ if path.contains("resourceVersion=20") => {
            events((21..27).map(|n| json!({"type": "MODIFIED", "object": map(n)})).collect())
        }
        _ => String::new(),
    }
}

#[test]
fn an_expired_watch_starts_afresh() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut lists = 0;
        for mut connection in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&connection).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let body = answer(head[0].split(' ').nth(1).unwrap(), &mut lists);
            write!(connection, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").ok();
        }
    });
    let output = bluegreen(["churn", "cm/app", "--for=4s", "-ojson", "--server", &server]).output();
    assert_eq!(faults(&output), ["app timestamp-loop"]);
    assert!(output.stdout.contains("the watch expired and had to start afresh 1 time"), "{output}");
}

#[test]
fn a_log_from_gke_is_refused_by_name() {
    let entry = r#"{"protoPayload":{"methodName":"io.k8s.core.v1.pods.update"},"timestamp":"2026-01-01T00:00:00Z"}"#;
    let output = bluegreen(["churn", "--audit-log", "-"]).stdin(entry).output();
    assert!(output.expect_status(2).stderr.contains("GKE"), "{output}");
}
