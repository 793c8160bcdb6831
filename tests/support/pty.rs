//! The plugin on a real terminal, with someone at the keyboard.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::server::{Namespace, exported};
use crate::support::{BINARY, Output};

/// Opening a terminal takes unsafe code in Rust, and this tier needs Python anyway.
const SPAWN: &str = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

pub struct Terminal {
    child: Child,
    screen: Vec<u8>,
}

impl Terminal {
    /// Runs `kubectl bluegreen` and then the rest of this shell line, as the administrator.
    pub fn start(namespace: &Namespace, line: &str) -> Self {
        let child = Command::new("python3")
            .args(["-c", SPAWN, "/usr/bin/env", "-i", "TERM=xterm"])
            .args(
                [
                    ("PATH", Path::new(BINARY).parent().unwrap()),
                    ("KUBECONFIG", &namespace.kubeconfig),
                    ("HOME", &exported("TEST_DIR")),
                    ("XDG_STATE_HOME", &namespace.state_home()),
                ]
                .map(|(name, value)| format!("{name}={}", value.display())),
            )
            .args(["/bin/sh", "-c", &format!(r#"exec "$0" bluegreen {line}"#)])
            .arg(exported("TEST_KUBECTL"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        Self { child: child.expect("python3 is on PATH"), screen: Vec::new() }
    }

    /// Reads until the screen ends in a question.
    pub fn await_question(&mut self) {
        let mut byte = [0];
        while !self.screen.ends_with(b"[y/N] ") {
            let read = self.child.stdout.as_mut().unwrap().read_exact(&mut byte);
            assert!(read.is_ok(), "it never asked:\n{}", String::from_utf8_lossy(&self.screen));
            self.screen.extend(byte);
        }
    }

    /// Types `keys` and waits for the end. The whole screen is in `stdout`.
    pub fn answer(mut self, keys: &str) -> Output {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self.child.stdout.as_mut().unwrap().read_to_end(&mut self.screen).unwrap();
        let status = self.child.wait().unwrap().code().unwrap();
        Output { status, stdout: String::from_utf8_lossy(&self.screen).into_owned(), stderr: String::new() }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
