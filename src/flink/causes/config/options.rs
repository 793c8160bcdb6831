//! The list and map options of Flink 1.15 to 1.20. Under any other key, brackets are part of a string.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    /// A list of enum values. Flink fails to read it unless every item is a known name.
    Enums,
    Map,
    Maps,
}

pub const JARS: &str = "pipeline.jars";
pub const CLASSPATHS: &str = "pipeline.classpaths";

/// Two list options are left out. Flink writes `$internal.application.program-args` afresh, so brackets there are a
/// real argument; and `pipeline.serialization-config` is refused in a legacy file however it is spelt.
pub fn shape(key: &str) -> Option<Shape> {
    Some(match key {
        JARS
        | CLASSPATHS
        | "classloader.parent-first-patterns"
        | "classloader.parent-first-patterns.additional"
        | "classloader.parent-first-patterns.default"
        | "execution.job-listeners"
        | "execution.program-config.wildcards"
        | "external-resources"
        | "kubernetes.container.image.pull-secrets"
        | "pipeline.cached-files"
        | "pipeline.default-kryo-serializers"
        | "pipeline.registered-kryo-types"
        | "pipeline.registered-pojo-types"
        | "plugin.classloader.parent-first-patterns.additional"
        | "plugin.classloader.parent-first-patterns.default"
        | "security.context.factory.classes"
        | "security.kerberos.access.hadoopFileSystems"
        | "security.module.factory.classes"
        | "sql-gateway.endpoint.type"
        | "table.catalog-modification.listeners"
        | "user.artifacts.artifact-list"
        | "yarn.provided.lib.dirs"
        | "yarn.security.appmaster.delegation.token.services"
        | "yarn.security.kerberos.additionalFileSystems"
        | "yarn.ship-archives"
        | "yarn.ship-directories"
        | "yarn.ship-files" => Shape::List,
        "metrics.job.status.enable"
        | "state.backend.rocksdb.compression.per.level"
        | "table.column-expansion-strategy" => Shape::Enums,
        "high-availability.zookeeper.client.authorization"
        | "kubernetes.internal-service.annotations"
        | "kubernetes.jobmanager.annotations"
        | "kubernetes.jobmanager.labels"
        | "kubernetes.jobmanager.node-selector"
        | "kubernetes.rest-service.annotations"
        | "kubernetes.secrets"
        | "kubernetes.taskmanager.annotations"
        | "kubernetes.taskmanager.labels"
        | "kubernetes.taskmanager.node-selector"
        | "pipeline.global-job-parameters"
        | "pipeline.jobvertex-parallelism-overrides"
        | "taskmanager.memory.managed.consumer-weights"
        | "user.artifacts.http-headers" => Shape::Map,
        "kubernetes.env.secretKeyRef"
        | "kubernetes.jobmanager.owner.reference"
        | "kubernetes.jobmanager.tolerations"
        | "kubernetes.taskmanager.tolerations" => Shape::Maps,
        _ => return reporter_shape(key),
    })
}

fn reporter_shape(key: &str) -> Option<Shape> {
    let (family, named) = key.split_once(".reporter.")?;
    match (family, named.split_once('.')?.1) {
        ("metrics", "filter.includes" | "filter.excludes") => Some(Shape::List),
        ("metrics" | "traces", "scope.variables.additional") => Some(Shape::Map),
        _ => None,
    }
}
