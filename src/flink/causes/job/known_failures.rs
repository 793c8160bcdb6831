//! What to do about the exceptions that Flink's users meet most.

/// Flink's words, and the fix.
const FIXES: [(&str, &str); 10] = [
    ("Insufficient number of network buffers", "Give the TaskManagers more network memory, or lower the parallelism."),
    (
        "Could not find a file system implementation",
        "Put the file system's plugin in the image, or enable the built-in one.",
    ),
    ("Failed to create directory for shared state", "Check the checkpoint directory, and the job's rights to it."),
    ("JAR file does not exist", "Correct job.jarURI, or the image."),
    ("was not found in the jar file", "Correct job.entryClass, or the image."),
    ("Sum of configured", "Give it more memory, or make the fixed parts of its memory smaller."),
    (
        "larger than the maximum permitted memory-backed state",
        "Set a checkpoint directory: execution.checkpointing.dir.",
    ),
    ("java.lang.OutOfMemoryError", "Give it more of the kind of memory that the error names."),
    ("Heartbeat of TaskManager", "Find out why the TaskManager went: its memory limit, an eviction or long pauses."),
    ("is no longer reachable", "Find out why the TaskManager went: its memory limit, an eviction or long pauses."),
];

pub fn fix(failure: &str) -> Option<&'static str> {
    FIXES.iter().find(|(words, _)| failure.contains(words)).map(|(_, fix)| *fix)
}
