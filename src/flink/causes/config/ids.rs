//! The ids of the causes that lie in the configuration of Flink.

use crate::analysis::finding::causes;

causes! {
    FLINK_VERSION_MISMATCH = "flink-version-mismatch",
    YAML_DIALECT_LEAK = "yaml-dialect-leak",
    STANDARD_YAML_IN_SPEC = "standard-yaml-in-spec",
    OPERATOR_STANDARD_YAML = "operator-standard-yaml",
}
