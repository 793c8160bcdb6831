//! Asks a cloud's own command-line tool, which knows every way of signing in that the user may have set up.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

const DEADLINE: Duration = Duration::from_mins(1);

pub enum Failure {
    NotInstalled,
    /// With the tool's own words.
    Failed(String),
}

/// Runs a tool and returns what it prints. That may be a secret, so no error quotes it.
pub async fn ask(program: &str, arguments: &[&str]) -> Result<String, Failure> {
    let failed = |why: &str| Failure::Failed(format!("`{program} {}` failed: {why}", arguments.join(" ")));
    // Standard input may hold a manifest, or the answer to a question of ours.
    let run = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = match tokio::time::timeout(DEADLINE, run).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => return Err(Failure::NotInstalled),
        Ok(Err(error)) => return Err(failed(&error.to_string())),
        Err(_) => return Err(failed(&format!("no answer in {DEADLINE:?}"))),
    };
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    Err(failed(reason_in(&String::from_utf8_lossy(&output.stderr))))
}

/// The line of a tool's standard error that mentions an error, or else its first.
fn reason_in(complaint: &str) -> &str {
    let mut lines = complaint.lines().map(str::trim).filter(|line| !line.is_empty());
    let error_line = lines.clone().find(|line| line.to_lowercase().contains("error"));
    error_line.or_else(|| lines.next()).unwrap_or("it gave no reason")
}
