//! The configuration file that the operator's pod has mounted.

use std::path::Path;

use serde_json::Value;

use super::Operator;
use crate::flink::api::Dialect;
use crate::flink::api::java::trim;
use crate::flink::api::spec::flatten::{self, Settings};
use crate::snapshot::{Kind, View};

/// In the order in which Flink 1.x looks for their files.
const DIALECTS: [Dialect; 2] = [Dialect::Legacy, Dialect::Standard];

impl Operator {
    /// One of its `kubernetes.operator.` options.
    pub fn setting(&self, view: &View, key: &str) -> Option<String> {
        self.settings(view)?.remove(&format!("kubernetes.operator.{key}"))
    }

    /// Its configuration, which also holds the defaults for jobs; `None` if that cannot be read.
    pub fn settings(&self, view: &View) -> Option<Settings> {
        let (dialect, text) = self.configuration_file(view)?;
        if dialect == Dialect::Standard {
            return Some(flatten::flatten(&serde_yaml::from_str(&text).ok()?));
        }
        let pairs = text.lines().filter_map(|line| line.split('#').next()?.split_once(": "));
        Some(pairs.map(|(key, value)| (trim(key).to_owned(), trim(value).to_owned())).collect())
    }

    /// The dialect in which it writes lists and maps: that of the file that it has mounted, and legacy if it has both.
    pub fn dialect(&self, view: &View) -> Option<Dialect> {
        match self.configuration_volume()?["items"].as_array().filter(|items| !items.is_empty()) {
            Some(items) => DIALECTS.into_iter().find(|dialect| items.iter().any(|item| item["path"] == dialect.file())),
            None => self.configuration_file(view).map(|(dialect, _)| dialect),
        }
    }

    /// The file that the pod's volume picks from the ConfigMap.
    fn configuration_file(&self, view: &View) -> Option<(Dialect, String)> {
        let volume = self.configuration_volume()?;
        let config_map =
            view.get(&Kind::CONFIG_MAP.named(self.deployment.namespace(), volume["name"].as_str()?)).ok()??;
        DIALECTS.into_iter().find_map(|dialect| {
            let key = match volume["items"].as_array().filter(|items| !items.is_empty()) {
                Some(items) => items.iter().find(|item| item["path"] == dialect.file())?["key"].as_str()?,
                None => dialect.file(),
            };
            Some((dialect, config_map.value()["data"][key].as_str()?.to_owned()))
        })
    }

    /// The ConfigMap source that is mounted at `FLINK_CONF_DIR`, or failing that the one with the chart's name.
    fn configuration_volume(&self) -> Option<&Value> {
        let folder = self.variable("FLINK_CONF_DIR").and_then(|it| it["value"].as_str()).unwrap_or("/opt/flink/conf");
        let mut mounts = self.container()["volumeMounts"].as_array().into_iter().flatten();
        let mount =
            mounts.find(|mount| mount["mountPath"].as_str().is_some_and(|path| Path::new(path) == Path::new(folder)));
        let is_charts =
            |volume: &Value| volume["configMap"]["name"].as_str().is_some_and(|name| name.contains("operator-config"));
        let mut volumes = self.pod()["volumes"].as_array()?.iter();
        volumes
            .find(|volume| mount.map_or_else(|| is_charts(volume), |mount| mount["name"] == volume["name"]))?
            .get("configMap")
    }
}
