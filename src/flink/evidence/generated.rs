//! The ConfigMap that is generated for a cluster each time that it is deployed.

use crate::flink::api::Dialect;
use crate::flink::api::spec::flatten::Table;
use crate::snapshot::{Kind, Listing, Object, ObjectRef};

pub fn location(cluster: &ObjectRef) -> ObjectRef {
    Kind::CONFIG_MAP.named(&cluster.namespace, &format!("flink-config-{}", cluster.name))
}

/// The generated ConfigMaps of all clusters. The selector leaves out the HA ConfigMaps, which have the same `type`.
pub fn listing(namespace: Option<&str>) -> Listing {
    Listing::new(&Kind::CONFIG_MAP, namespace)
        .labelled("type in (flink-native-kubernetes,flink-standalone-kubernetes),!configmap-type")
}

/// Every setting that the cluster was started with, including the operator's defaults.
pub fn settings(config_map: &Object) -> Option<Table> {
    let files = config_map.part("/data");
    [Dialect::Legacy, Dialect::Standard].into_iter().find_map(|dialect| dialect.parse(files[dialect.file()].as_str()?))
}
