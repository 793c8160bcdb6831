//! What to do about the errors that Flink's users meet most.

/// Each pair holds words from one of Flink's errors, and the fix for that error.
const FIXES: [(&str, &str); 14] = [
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
    ("ModuleNotFoundError", "Add that module to the image, or to the job's Python requirements."),
    ("UnknownTopicOrPartitionException", "Create that topic, or correct its name or the brokers' address."),
    ("ephemeral-storage", "Give the TaskManagers more ephemeral storage, or a volume for their local state."),
    ("reason=Evicted", "Set the TaskManagers' requests to what they use, so that a node under pressure spares them."),
    ("Heartbeat of TaskManager", "Find out why the TaskManager went: its memory limit, an eviction or long pauses."),
    ("is no longer reachable", "Find out why the TaskManager went: its memory limit, an eviction or long pauses."),
];

/// Each pair holds words from one of the kubelet's messages, and the fix for it.
const POD_FIXES: [(&str, &str); 5] = [
    (
        "no space left on device",
        "The image does not fit on the node's disk. Make it smaller, or give the nodes larger disks.",
    ),
    (
        "no match for platform",
        "Build the image for the node's architecture, or choose other nodes with a selector on kubernetes.io/arch.",
    ),
    ("no matching manifest for", "Build the image for the node's architecture, or choose other nodes."),
    ("toomanyrequests", "The registry limits how often it is asked. Log in with a pull secret, or use a mirror."),
    (
        "Multi-Attach",
        "Only one node can attach that volume. Make it ReadWriteMany, or give each pod an ephemeral volume of its own.",
    ),
];

pub fn fix_for_pod(message: &str) -> Option<&'static str> {
    POD_FIXES.iter().find(|(words, _)| message.contains(words)).map(|(_, fix)| *fix)
}

pub fn fix(failure: &str) -> Option<&'static str> {
    FIXES.iter().find(|(words, _)| failure.contains(words)).map(|(_, fix)| *fix)
}
