//! The faults of a scheduler's configuration.

crate::analysis::finding::causes! {
    GZIP_DOUBLE_ENCODED = "gzip-double-encoded",
    NEEDS_DOUBLE_ENCODING = "needs-double-encoding",
    GZIP_UNSUPPORTED = "gzip-unsupported",
    BASE64_IN_DATA = "base64-in-data",
    WRONG_KEY_SUFFIX = "wrong-key-suffix",
    CORRUPT_GZIP = "corrupt-gzip",
    SHADOWED = "queue-config-shadowed",
    INVALID = "queue-config-invalid",
    UNLOADABLE = "queue-config-unloadable",
    UNUSED = "queue-config-unused",
    EMPTY = "queue-config-empty",
    NOT_LIVE = "queue-config-not-live",
    PARTITION_REMOVED = "partition-removed",
    SETTING_INVALID = "scheduler-setting-invalid",
    HOT_REFRESH_DISABLED = "hot-refresh-disabled",
    STALE_CHECKSUM = "stale-checksum",
    CHECKSUM_HIDES_EDITS = "checksum-hides-edits",
    NEAR_LIMIT = "configmap-near-limit",
}
