//! Flink's high availability: whether it is on, and what its ConfigMaps hold.

use serde_json::Value;

use super::options::HA_TYPE;
use super::rest::Api;
use super::settings::Settings;
use crate::flink::api::resource::Resource;
use crate::snapshot::{Kind, Listing, Object, ObjectRef, Unread, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HaMode {
    Off,
    Kubernetes,
    /// In ZooKeeper or some other store that the plugin cannot read.
    Elsewhere,
}

impl HaMode {
    pub fn of(settings: &Settings) -> Result<Self, Unread> {
        Ok(Self::named(&settings.under_any(HA_TYPE).known()?.unwrap_or_default()))
    }

    /// Asks the JobManager, which knows even where the operator's defaults cannot be read.
    pub fn by_flink(view: &View, job: &Resource) -> Option<Self> {
        let settings: Vec<Value> = Api::of(view, job).ok()?.get("jobmanager/config").ok()??;
        let value = |name: &&str| settings.iter().find(|setting| setting["key"] == *name)?["value"].as_str();
        Some(Self::named(HA_TYPE.iter().find_map(value).unwrap_or_default()))
    }

    fn named(kind: &str) -> Self {
        match kind.to_lowercase().as_str() {
            "" | "none" => Self::Off,
            // The value may also be the name of the factory's class.
            kind if kind.contains("kubernetes") => Self::Kubernetes,
            _ => Self::Elsewhere,
        }
    }
}

/// A cluster's HA ConfigMaps, as Flink names them from 1.15 and before it.
pub fn config_maps(view: &View, cluster: &ObjectRef) -> Result<Vec<Object>, Unread> {
    let labels = format!("app={},type=flink-native-kubernetes", cluster.name);
    let mut maps = view.list(&Listing::new(&Kind::CONFIG_MAP, Some(&cluster.namespace)).labelled(labels)).all()?;
    let is_for_ha = |name: &str| name.ends_with("-config-map") || name.ends_with("-jobmanager-leader");
    maps.retain(|map| !map.is_terminating() && is_for_ha(map.name()));
    Ok(maps)
}

/// The HA ConfigMaps in which a cluster keeps its jobs' checkpoints.
pub fn job_config_maps(view: &View, cluster: &ObjectRef) -> Result<Vec<Object>, Unread> {
    let mut maps = config_maps(view, cluster)?;
    maps.retain(|map| !map.name().ends_with("-cluster-config-map"));
    Ok(maps)
}

/// The number of the newest checkpoint that such a ConfigMap points to.
pub fn newest_checkpoint(map: &Object) -> Option<u64> {
    let keys = map.value()["data"].as_object()?.keys();
    keys.filter_map(|key| key.strip_prefix("checkpointID-")?.parse().ok()).max()
}
