//! What reaches the terminal, and what happens when there is nowhere to write.

use std::sync::{Arc, OnceLock};

use crate::scripted::{Reply, Scripted};
use crate::support::{BINARY, Run};
use crate::{diagnose, expect_error, healthy};

#[test]
fn a_reader_that_has_gone_changes_neither_the_status_nor_stderr() {
    for format in ["-owide", "-ojson"] {
        let closed = Arc::new(OnceLock::new());
        let gate = Arc::clone(&closed);
        let server = Scripted::start(move |request| {
            gate.wait();
            healthy(request)
        });
        let mut running = diagnose(&server).arg(format).spawn();
        drop(running.child().stdout.take());
        closed.set(()).unwrap();
        assert_eq!(running.wait().success().stderr, "");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let server = Scripted::start(healthy);
    let run = Run::new("/bin/sh").args(["-c", r#""$0" diagnose >/dev/full"#, BINARY]);
    expect_error(&run.env("KUBECONFIG", server.kubeconfig("payments")).output(), &["cannot write the output"]);
}

#[test]
fn a_servers_words_cannot_steer_the_terminal() {
    let warning = r#"warning: 299 - "old \u001b[2J \"v1\"""#;
    let server = Scripted::start(move |_| Reply::status(500, &[warning], "down\u{1b}]0;title\u{7}"));
    let output = diagnose(&server).output();
    expect_error(&output, &[r"down\u{1b}]0;title\u{7}"]);
    assert_eq!(output.stderr.matches(r#"Warning: old \u{1b}[2J "v1""#).count(), 1, "{output}");
}
