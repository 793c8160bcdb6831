//! Cuts Java stack traces down to the lines that matter.

use std::sync::LazyLock;

use regex::Regex;

/// A line that names an exception. Suppressed ones are indented, and log lines start with a time.
static THROWN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^(?:Caused by: |Exception in thread "[^"]*" )?((?-u:[\w$]+\.)+(?-u:[\w$]*)(?:Exception|Error|Throwable)(?::.*)?)$"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The name of an exception and the colon after it, anywhere in a line.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:[\w$]+\.)+(?-u:[\w$]*)(?:Exception|Error|Throwable): ").expect("the pattern is valid")
});

/// The last line of a Python traceback, which the JobManager's log puts behind its own prefix.
static PYTHON_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^| - )((?-u:[A-Za-z_][\w.]*)(?:Error|Exception|Exit)(?::.*)?)$").expect("the pattern is valid")
});

/// A message that names what it is about: in brackets or quotes, as a setting, or as a path or address.
static NAMES_A_THING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#": .*(?:[\['"={/]|(?-u:\w[.:_-]\w))"#).expect("the pattern is valid"));

/// The id of an operator, in each of Flink's messages about one whose state it cannot restore.
static OPERATOR_ID: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?:for operator |Cannot map operator |for the state |backend for (?-u:[A-Za-z0-9$])+_)[^\n]*?([0-9a-f]{32})";
    Regex::new(pattern).expect("the pattern is valid")
});

/// From here on a message holds nothing for the reader, and would crowd out the reason before it.
const PADDING: [&str; 2] = [", view the Checkpoint History tab", "; Request ID: "];

/// Flink's messages that say nothing by themselves.
const WRAPPERS: [&str; 5] = [
    "Could not start the JobMaster",
    "Recovery is suppressed by",
    "The main method caused an error",
    "Could not execute application",
    "Application failed unexpectedly",
];

/// Why state was not restored. Each reason has a different cure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RestoreFailureKind {
    /// The state has an operator that the job lacks.
    Unmapped,
    /// The same, found in the HA data, where `allowNonRestoredState` does not apply.
    UnmappedInHa,
    /// The types or the maximum parallelism have changed.
    Incompatible,
    /// A newer Flink wrote it.
    NewerFormat,
    NotFound,
    /// A file that the restore point refers to is gone.
    FileMissing,
    /// It holds a transaction or a position that the other system has forgotten.
    Expired,
    /// Only Flink's general message was seen, which it also uses for errors of storage.
    Unknown,
}

/// Flink's words for each reason, with the most specific first.
const MISFITS: [(&str, RestoreFailureKind); 19] = [
    ("Cannot map checkpoint/savepoint state", RestoreFailureKind::Unmapped),
    ("There is no operator for the state", RestoreFailureKind::UnmappedInHa),
    ("Max parallelism mismatch", RestoreFailureKind::Incompatible),
    ("StateMigrationException", RestoreFailureKind::Incompatible),
    ("Unrecognized checkpoint version number", RestoreFailureKind::NewerFormat),
    ("Cannot find checkpoint or savepoint", RestoreFailureKind::NotFound),
    ("Cannot find meta data file", RestoreFailureKind::NotFound),
    ("state handle is broken", RestoreFailureKind::NotFound),
    ("Could not retrieve checkpoint", RestoreFailureKind::NotFound),
    ("InvalidPidMappingException", RestoreFailureKind::Expired),
    ("is trying to read binlog starting at", RestoreFailureKind::Expired),
    ("purged required binary logs", RestoreFailureKind::Expired),
    ("requested WAL segment", RestoreFailureKind::Expired),
    ("may no longer be in the oplog", RestoreFailureKind::Expired),
    ("Online REDO LOG files or archive log files do not contain", RestoreFailureKind::Expired),
    ("Failed to rollback to checkpoint/savepoint", RestoreFailureKind::Unknown),
    ("Could not restore keyed state backend", RestoreFailureKind::Unknown),
    ("Could not restore operator state backend", RestoreFailureKind::Unknown),
    ("Exception while creating StreamOperatorStateContext", RestoreFailureKind::Unknown),
];

pub struct RestoreFailure {
    pub misfit: RestoreFailureKind,
    pub line: String,
}

impl RestoreFailure {
    /// Whether the next try may well succeed, so that one such failure proves nothing.
    pub fn may_pass(&self) -> bool {
        matches!(
            self.misfit,
            RestoreFailureKind::FileMissing | RestoreFailureKind::Expired | RestoreFailureKind::Unknown
        )
    }
}

/// A message and those of its causes, in one line.
pub fn of_chain(chain: &[String]) -> Option<String> {
    let top = top_and_root(chain.first()?);
    let root = innermost(&gist(chain.last()?));
    let message = root.split_once(": ").map_or(&*root, |(_, message)| message);
    if top.contains(message) {
        Some(top)
    } else if is_wrapper(&top) {
        Some(root)
    } else {
        Some(format!("{top} <- {root}"))
    }
}

fn is_wrapper(line: &str) -> bool {
    WRAPPERS.iter().any(|words| line.contains(words))
}

/// The deepest cause of the last exception in `text`.
pub fn thrown(text: &str) -> Option<String> {
    text.lines().rev().find_map(exception_in)
}

/// The innermost exception that a line of a trace names, if it names one.
fn exception_in(line: &str) -> Option<String> {
    let exception = THROWN.captures(line.trim_end())?.get(1)?;
    Some(innermost(exception.as_str()))
}

/// The deepest cause of the last Java or Python error in `text`, or failing that its last line.
pub fn root(text: &str) -> Option<String> {
    let thrown = thrown(text);
    if thrown.as_deref().is_none_or(is_from_python)
        && let Some(error) = python_error(text)
    {
        return Some(error);
    }
    thrown.or_else(|| text.lines().rev().find(|line| !line.trim().is_empty()).map(first_line))
}

/// Whether this is Flink's message that the job's Python program has failed, which does not say why.
pub fn is_from_python(text: &str) -> bool {
    text.contains("Python process exits with code")
}

/// What the last Python traceback in `text` ends with.
pub fn python_error(text: &str) -> Option<String> {
    let traceback = &text[text.rfind("Traceback (most recent call last):")?..];
    traceback.lines().skip(1).find_map(|line| Some(PYTHON_ERROR.captures(line.trim_end())?[1].to_owned()))
}

/// The root of the trace that follows the last entry of `log` with these words.
pub fn logged_after(log: &str, words: &str) -> Option<String> {
    let entry = &log[log.rfind(words)?..];
    // The next entry of the log begins with its time.
    let is_of_trace = |line: &&str| !line.starts_with(|first: char| first.is_ascii_digit());
    let trace: Vec<_> = entry.lines().skip(1).take_while(is_of_trace).collect();
    thrown(&trace.join("\n"))
}

/// The root of a message that is a trace, else its first line.
pub fn gist(message: &str) -> String {
    if message.contains("\n\tat ")
        && let Some(root) = thrown(message)
    {
        return root;
    }
    first_line(message)
}

/// [`telling_lines`], as one line.
pub fn top_and_root(text: &str) -> String {
    telling_lines(text).join(" <- ")
}

/// The exception that says what a trace is about, and its root if that says more. The first is the deepest one that names
/// something, such as a topic, and otherwise the one at the top.
pub fn telling_lines(text: &str) -> Vec<String> {
    let top = innermost(&first_line(text));
    let Some(root) = python_error(text).or_else(|| thrown(text)) else { return vec![top] };
    let adds_to_root = |line: &String| !is_wrapper(line) && !root.contains(line.as_str());
    let chain = text.lines().filter_map(exception_in);
    let naming = chain.filter(adds_to_root).rfind(|line| NAMES_A_THING.is_match(line));
    match naming.or(Some(top).filter(adds_to_root)) {
        Some(about) if about.contains(&root) => vec![about],
        Some(about) => vec![about, root],
        None => vec![root],
    }
}

/// The last exception that a line names, with its message. Java puts a cause behind the name of its wrapper.
pub fn innermost(line: &str) -> String {
    let start = NAMED.find_iter(line).last().map_or(0, |name| name.start());
    let cause = &line[start..];
    let end = PADDING.iter().filter_map(|words| cause.find(words)).min();
    first_line(&cause[..end.unwrap_or(cause.len())])
}

/// The failed restore that `text` reports, if it reports one.
pub fn restore_failure(text: &str) -> Option<RestoreFailure> {
    let (misfit, line) = find_misfit(text)?;
    match (misfit, thrown(text)) {
        // A producer that has only been idle for long gets the same answer, and a restart cures that.
        (RestoreFailureKind::Expired, _) if line.starts_with("InvalidPid") && !text.contains("Failed to commit") => {
            None
        }
        (RestoreFailureKind::Expired, _) => Some(RestoreFailure { misfit, line: top_and_root(text) }),
        (RestoreFailureKind::Unknown, Some(root)) if is_gone_from_storage(&root) => {
            Some(RestoreFailure { misfit: RestoreFailureKind::FileMissing, line: root })
        }
        (RestoreFailureKind::Unknown, Some(root)) => Some(RestoreFailure { misfit, line: root }),
        _ => Some(RestoreFailure { misfit, line: first_line(line) }),
    }
}

/// The most specific reason that `text` gives, and the rest of the last line with those words.
fn find_misfit(text: &str) -> Option<(RestoreFailureKind, &str)> {
    for (words, misfit) in MISFITS {
        let messages = text.lines().rev().filter(|line| !line.trim_start().starts_with("at "));
        for line in messages {
            if let Some(start) = line.find(words) {
                return Some((misfit, &line[start..]));
            }
        }
    }
    None
}

/// The id of the operator that a failed restore is about.
pub fn operator_id(text: &str) -> Option<&str> {
    Some(OPERATOR_ID.captures(text)?.get(1)?.as_str())
}

/// Whether a state file is missing. The exception's class does not tell, because Java throws the same one for a full
/// disk and for a lack of rights. The path counts too, because a TaskManager's local files are not state.
fn is_gone_from_storage(error: &str) -> bool {
    let is_absent =
        ["No such file", "does not exist", "NoSuchKey", "not found"].iter().any(|words| error.contains(words));
    is_absent && ["/shared/", "/chk-", "/taskowned/", "/savepoint-"].iter().any(|folder| error.contains(folder))
}

/// The line is not shortened here. A report does that, after it has masked any secret in it.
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
        let nested = "java.lang.RuntimeException: java.io.IOException: disk full";
        assert_eq!(root(nested).unwrap(), "java.io.IOException: disk full");
    }

    #[test]
    fn the_line_that_names_a_thing_is_kept_from_the_middle_of_a_chain() {
        let trace = "a.FlinkException: Global failure of 'Source: in'\n\tat a.B.c(B.java:1)\n\
            Caused by: a.RuntimeException: No metadata for topics [orders.v3].\n\
            Caused by: a.RuntimeException: It did not work\nCaused by: a.UnknownTopicException: Not here.\n";
        let expected =
            ["a.RuntimeException: No metadata for topics [orders.v3].", "a.UnknownTopicException: Not here."];
        assert_eq!(telling_lines(trace), expected);
        let denied =
            "a.S3Exception: not authorized to perform: s3:PutObject (Status Code: 403; Request ID: 1A; Proxy: no)";
        assert_eq!(telling_lines(denied), ["a.S3Exception: not authorized to perform: s3:PutObject (Status Code: 403"]);
    }

    #[test]
    fn a_python_traceback_is_told_by_its_last_line() {
        let in_log = "09:53 INFO Driver [] - Traceback (most recent call last):\n09:53 INFO Driver [] -     raise KeyError\n\
            09:53 INFO Driver [] - KeyError: 'topic'\njava.lang.RuntimeException: Python process exits with code: 1\n";
        assert_eq!(root(in_log).unwrap(), "KeyError: 'topic'");
        let in_trace = "a.RuntimeException: Error from the harness: Traceback (most recent call last):\n  \
            File \"udf.py\", line 3\nValueError: bad amount\n\tat a.B.c(B.java:1)\n";
        assert_eq!(telling_lines(in_trace).pop().unwrap(), "ValueError: bad amount");
    }

    #[test]
    fn the_operator_of_a_failed_restore_is_found_and_the_jobs_id_is_not() {
        let id = "b71731f1c0df9c3076c4a455334d0ad6";
        let path = "s3://state/0b28c1f4a7d94e6b8c3f5a1d2e7b9c40/chk-4";
        for text in [
            format!("Failed to rollback to {path}. Cannot map checkpoint/savepoint state for operator {id} to the new"),
            format!("There is no operator for the state {id}"),
            format!("Max parallelism mismatch. Cannot map operator {id} with max parallelism 128"),
            format!("Could not restore keyed state backend for KeyedProcessOperator_{id}_(1/1) from {path}"),
        ] {
            assert_eq!(operator_id(&text), Some(id), "{text}");
        }
        assert_eq!(operator_id(&format!("Cannot find checkpoint or savepoint {path}")), None);
    }

    #[test]
    fn a_log_entry_ends_where_the_next_begins() {
        let log = "2026-07-01 WARN Failed to trigger\na.CheckpointException: IO\nCaused by: java.io.IOException: 403\n\
            2026-07-01 ERROR Caught\njava.lang.IllegalStateException: an after-effect\n";
        assert_eq!(logged_after(log, "Failed to trigger").unwrap(), "java.io.IOException: 403");
    }

    #[test]
    fn a_failed_restore_is_told_by_its_deepest_words() {
        let told = |text| restore_failure(text).map(|failure| (failure.misfit, failure.line)).unwrap();
        let unmapped =
            "a.IllegalStateException: Failed to rollback to checkpoint/savepoint s3://a. Max parallelism mismatch";
        assert_eq!(told(unmapped), (RestoreFailureKind::Incompatible, "Max parallelism mismatch".to_owned()));
        let storage = "a.FlinkException: Could not restore keyed state backend\nCaused by: java.io.IOException: 403";
        assert_eq!(told(storage), (RestoreFailureKind::Unknown, "java.io.IOException: 403".to_owned()));
        let misfit = |error| {
            restore_failure(&format!("{storage}\nCaused by: java.io.FileNotFoundException: {error}")).unwrap().misfit
        };
        assert_eq!(misfit("/checkpoints/a/shared/b (No such file or directory)"), RestoreFailureKind::FileMissing);
        assert_eq!(misfit("/checkpoints/a/shared/b (Permission denied)"), RestoreFailureKind::Unknown);
        assert_eq!(misfit("/tmp/tm_a/db/1.sst (No such file or directory)"), RestoreFailureKind::Unknown);
    }
}
