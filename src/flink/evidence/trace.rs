//! Java stack traces, cut down to the line that matters.

use std::sync::LazyLock;

use regex::Regex;

/// A line that names an exception. Suppressed ones are indented, and log lines start with a time.
static THROWN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^(?:Caused by: |Exception in thread "[^"]*" )?((?-u:[\w$]+\.)+(?-u:[\w$]*)(?:Exception|Error|Throwable)(?::.*)?)$"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Flink's words for state that does not fit the job, or is not where the path says.
const RESTORE_FAILURES: [&str; 8] = [
    "Cannot map checkpoint/savepoint state",
    "Failed to rollback to checkpoint/savepoint",
    "Cannot find checkpoint or savepoint",
    "Cannot find meta data file",
    "StateMigrationException",
    "Max parallelism mismatch",
    "Could not restore keyed state backend",
    "Could not restore operator state backend",
];

/// The deepest cause of the last exception in `text`, or failing that its last line.
pub fn root(text: &str) -> Option<String> {
    let mut lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).rev();
    let thrown = lines.clone().find_map(|line| Some(THROWN.captures(line)?.get(1)?.as_str()));
    thrown.or_else(|| lines.next()).map(first_line)
}

/// The deepest line of `text` that tells of a failed restore.
pub fn restore_failure(text: &str) -> Option<String> {
    let is_about_state = |line: &&str| RESTORE_FAILURES.iter().any(|words| line.contains(words));
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("at "));
    lines.rev().find(is_about_state).map(|line| first_line(line.trim_start_matches("Caused by: ")))
}

/// A report shortens it, once it is masked.
pub fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_the_last_cause_of_the_last_trace() {
        let log = "java.io.IOException: retried\n\tat a.B.c(B.java:1)\n\
            2026-07-01 09:00:01 ERROR Entrypoint - Could not create application program.\n\
            java.lang.RuntimeException: wrapped\r\n\tat a.B.c(B.java:2)\n\
            Caused by: java.net.URISyntaxException: Illegal character\r\n\t... 3 more\n\
            \tSuppressed: java.io.IOException: while closing\n2026-07-01 09:00:02 INFO Shutting down\n";
        assert_eq!(root(log).unwrap(), "java.net.URISyntaxException: Illegal character");
        assert_eq!(root("starting\nexec: no such file\n\n").unwrap(), "exec: no such file");
        assert_eq!(root(" \n"), None);
    }
}
