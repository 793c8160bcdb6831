//! Runs the built binary as a user would, cut off from the developer's kubeconfig, proxy and home folder.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubectl-bluegreen");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The binary with these arguments and no cluster.
pub fn bluegreen(args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
    Run::new(BINARY).args(args)
}

/// Another program, which is looked for on the test's own PATH.
pub fn program(name: &str) -> Run {
    Run::new(name).env("PATH", std::env::var_os("PATH").unwrap_or_default())
}

/// The absolute path of a file or folder under `tests/fixtures`.
pub fn fixture(path: impl AsRef<Path>) -> PathBuf {
    let path = Path::new(ROOT).join("tests/fixtures").join(path);
    assert!(path.exists(), "there is no fixture {}", path.display());
    path
}

/// The objects in a YAML or JSON file, with Lists opened up.
pub fn read_objects(path: impl AsRef<Path>) -> Vec<Value> {
    parse_objects(&std::fs::read_to_string(path).expect("the file is readable"))
}

/// The objects in YAML or JSON text, with Lists opened up.
pub fn parse_objects(text: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text).expect("the text is YAML");
    documents.into_iter().flat_map(|document| document["items"].as_array().cloned().unwrap_or(vec![document])).collect()
}

/// A program about to be run from the repository's root, with a cleared environment.
#[must_use]
pub struct Run {
    command: Command,
    stdin: Vec<u8>,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.env_clear().env("KUBECONFIG", "/dev/null").env("HOME", env!("CARGO_TARGET_TMPDIR")).current_dir(ROOT);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, stdin: Vec::new() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// Runs the program to its end.
    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    pub fn spawn(mut self) -> Running {
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", self.command));
        let mut pipe = child.stdin.take().expect("stdin is piped");
        // On a thread, so that a large input cannot deadlock. A program may end without reading it.
        thread::spawn(move || pipe.write_all(&self.stdin));
        Running(Some(child))
    }
}

/// A started program. It is killed if the test ends first.
#[must_use]
pub struct Running(Option<Child>);

impl Running {
    /// The process, to kill it or take a pipe.
    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().expect("only `wait` takes the child")
    }

    pub fn wait(mut self) -> Output {
        let child = self.0.take().expect("only `wait` takes the child");
        let output = child.wait_with_output().expect("the program can be awaited");
        Output {
            status: output.status.code().unwrap_or(Output::KILLED),
            stdout: String::from_utf8(output.stdout).expect("stdout is UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("stderr is UTF-8"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

/// All that a user sees of a run. Its `Display` is the form to snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The status of a program that a signal ended.
    pub const KILLED: i32 = -1;

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }

    /// Asserts the exit status, showing the whole run if it is another.
    #[track_caller]
    pub fn expect_status(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "unexpected exit status\n{self}");
        self
    }

    #[track_caller]
    pub fn success(&self) -> &Self {
        self.expect_status(0)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "status: {}", self.status)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{}", text.replace(concat!(env!("CARGO_MANIFEST_DIR"), "/"), ""))?;
            }
        }
        Ok(())
    }
}
