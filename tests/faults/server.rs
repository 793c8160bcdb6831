//! Whatever the server does wrong, the run ends, names the cause and calls nothing healthy.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use crate::scene::Scene;
use crate::scripted::{Reply, Request, Scripted};
use crate::support::{Output, bluegreen};
use crate::{CHILDREN, PARENTS, diagnose, expect_error, healthy, items};

/// Each fault, and the words that name it.
fn faults() -> Vec<(Reply, &'static str)> {
    let page = "<html>\r\n<body>\r\n<h1>upstream is down</h1>\r\n</body>\r\n</html>\r\n";
    vec![
        (Reply::status(401, &[], "Unauthorized"), "401 Unauthorized: your credentials were not accepted"),
        (Reply::status(410, &[], "the continue token is too old"), "410 Gone: the continue token is too old"),
        (Reply::status(429, &["retry-after: 0"], "slow down"), "429 Too Many Requests: slow down"),
        (Reply::status(429, &["retry-after: 3600"], "slow down"), "429 Too Many Requests: slow down"),
        (Reply::status(429, &["retry-after: 18446744073709551615"], "never"), "429 Too Many Requests: never"),
        (Reply::status(500, &[], "etcdserver: no leader"), "500 Internal Server Error: etcdserver: no leader"),
        (Reply::new(502, &[], page), "502 Bad Gateway: <html> <body> <h1>upstream is down</h1>"),
        (Reply::status(503, &["retry-after: 0"], "shutting down"), "503 Service Unavailable: shutting down"),
        (Reply::new(504, &[], ""), "504 Gateway Timeout: it gave no reason"),
        (Reply::new(302, &["location: /login"], ""), "302 Found"),
        (Reply::new(200, &[], page), "not a Kubernetes API response"),
        (Reply::json(&json!({})), "not a Kubernetes API response"),
        (Reply::json(&json!({"metadata": {}, "items": []})).cut(), "the response broke off"),
        (Reply::Raw(Vec::new()), "connection closed before message completed"),
    ]
}

fn failing(suffix: &'static str, fault: Reply) -> Scripted {
    Scripted::start(move |request| if request.path().ends_with(suffix) { fault.clone() } else { healthy(request) })
}

#[track_caller]
fn expect_unsure(output: &Output, cause: &str) {
    let said = output.expect_status(2).to_string();
    assert!(said.contains(cause) && !said.to_lowercase().contains("healthy"), "no {cause:?}, or healthy, in\n{said}");
}

#[test]
fn without_a_fault_the_script_is_healthy() {
    let output = diagnose(&Scripted::start(healthy)).output();
    assert!(output.success().stdout.contains("HEALTHY") && output.stderr.is_empty(), "{output}");
}

#[test]
fn a_server_that_fails_every_request_gets_one_line() {
    for (fault, cause) in faults() {
        let server = failing("", fault);
        expect_error(&diagnose(&server).output(), &[&server.url, cause]);
        expect_error(&diagnose(&server).arg("orders").output(), &[&server.url, cause]);
    }
}

#[test]
fn a_fault_in_the_list_of_parents_or_of_children_is_never_healthy() {
    for list in [PARENTS, CHILDREN] {
        for (fault, cause) in faults() {
            expect_unsure(&diagnose(&failing(list, fault)).output(), cause);
        }
    }
}

#[test]
fn a_404_for_every_type_means_that_the_crds_are_missing() {
    let server = failing("", Reply::new(404, &[], "404 page not found\n"));
    expect_error(&diagnose(&server).output(), &["flinkdeployments.flink.apache.org", "not installed"]);
}

#[test]
fn silence_ends_at_the_deadline() {
    let server = failing("", Reply::Silence);
    expect_error(&diagnose(&server).arg("--request-timeout=1").output(), &[&server.url, "timed out after 1s"]);
    let server = failing(CHILDREN, Reply::Silence);
    expect_unsure(&diagnose(&server).arg("--request-timeout=1500ms").output(), "timed out after 1.5s");
}

#[test]
fn a_handshake_that_never_comes_ends_at_the_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let unused = Scripted::start(healthy);
    let run = diagnose(&unused).args(["--server", &url, "--insecure-skip-tls-verify"]);
    expect_error(&run.arg("--request-timeout=1s").output(), &[&url, "timed out after 1s"]);
}

#[test]
fn a_closed_port_is_named() {
    // A socket that is bound and does not listen refuses connections, and keeps the port from other tests.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    expect_error(&diagnose(&Scripted::start(healthy)).args(["--server", &url]).output(), &[&url, "refused"]);
}

#[test]
fn a_pause_that_the_server_asks_for_is_announced_and_kept() {
    for code in [429, 503] {
        let refusals = AtomicU32::new(0);
        let server = Scripted::start(move |request| {
            let refuses = request.path().ends_with(CHILDREN) && refusals.fetch_add(1, Ordering::SeqCst) < 2;
            if refuses { Reply::status(code, &["retry-after: 0"], "busy") } else { healthy(request) }
        });
        let output = diagnose(&server).output();
        assert!(output.success().stdout.contains("HEALTHY"), "{output}");
        assert_eq!(output.stderr.matches("waiting to try again").count(), 1, "{output}");
    }
}

#[test]
fn a_list_whose_token_expires_starts_over_without_its_first_pages() {
    let firsts = AtomicU32::new(0);
    let server = Scripted::start(move |request: &Request| match request.target.contains("continue=") {
        true => Reply::status(410, &[], "the continue token is too old"),
        false if request.path().ends_with(PARENTS) && firsts.fetch_add(1, Ordering::SeqCst) == 0 => {
            let mut gone = items(request).remove(0);
            gone["metadata"]["name"] = "deleted-meanwhile".into();
            Reply::json(&json!({"metadata": {"continue": "next"}, "items": [gone]}))
        }
        false => healthy(request),
    });
    let output = diagnose(&server).arg("-oname").output();
    assert_eq!(output.success().stdout.lines().count(), 1, "{output}");
    assert!(!output.stdout.contains("deleted-meanwhile"), "{output}");
}

#[test]
fn a_list_that_never_ends_is_given_up() {
    for (later_pages, cause) in [
        (Reply::status(410, &[], "the continue token is too old"), "410 Gone"),
        (Reply::json(&json!({"metadata": {"continue": "next"}, "items": []})), "repeats the same page"),
    ] {
        let server = Scripted::start(move |request| {
            let first_page = Reply::json(&json!({"metadata": {"continue": "next"}, "items": items(request)}));
            if request.target.contains("continue=") { later_pages.clone() } else { first_page }
        });
        expect_error(&diagnose(&server).output(), &[cause]);
    }
}

#[test]
fn without_the_children_nothing_is_the_same_and_no_repair_is_refused() {
    for code in [403, 500] {
        let server = Scripted::start(move |request| match items(&request.redirected("/ledger-sync", "")).pop() {
            _ if request.path().contains(CHILDREN) => Reply::status(code, &[], "no children today"),
            Some(parent) if request.path().ends_with("/ledger-sync") => Reply::json(&parent),
            _ => healthy(request),
        });
        for command in ["diff", "repair"] {
            let output = bluegreen([command, "flinkbgdep/ledger-sync", "--kubeconfig"])
                .arg(server.kubeconfig("payments"))
                .output();
            assert!(
                output.expect_status(2).stdout.contains("ledger-sync") && !output.stdout.contains("SAME"),
                "{output}"
            );
        }
    }
}

#[test]
fn a_session_job_is_unknown_without_its_cluster() {
    let job = Scene::running().hosting_a_job().objects.remove(0);
    let server = Scripted::start(move |request| match request.path() {
        path if path.ends_with("/flinksessionjobs/report") => Reply::json(&job),
        path if path.contains(CHILDREN) => Reply::status(500, &[], "no cluster today"),
        _ => healthy(request),
    });
    expect_unsure(&diagnose(&server).args(["flinksessionjob/report", "-n", "jobs"]).output(), "no cluster today");
}

#[test]
fn the_time_out_of_wait_holds_against_silence() {
    let server = failing("", Reply::Silence);
    let wait = bluegreen(["wait", "orders", "--timeout=1s", "--request-timeout=0", "--kubeconfig"]);
    expect_error(&wait.arg(server.kubeconfig("payments")).output(), &["timed out after 1s"]);
}

#[test]
fn a_past_time_on_a_cluster_is_said_to_move_only_the_clock() {
    let server = Scripted::start(healthy);
    let warns = |at| diagnose(&server).args(["--at", at]).output().stderr.contains("as they are now");
    assert_eq!(["2026-01-01T00:00:00Z", "now"].map(warns), [true, false]);
}
