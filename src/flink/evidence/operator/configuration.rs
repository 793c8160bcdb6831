//! The configuration files that the operator's pod has mounted.

use serde_json::Value;

use super::Operator;
use crate::flink::api::Dialect;
use crate::flink::api::spec::flatten::Table;
use crate::snapshot::{Kind, Unread, View};

/// In the order in which Flink 1.x looks for their files.
const DIALECTS: [Dialect; 2] = [Dialect::Legacy, Dialect::Standard];
const OVERRIDE_DIR: &str = "CONF_OVERRIDE_DIR";

impl Operator {
    /// Its own file under the one in `CONF_OVERRIDE_DIR`. Only `Settings` knows what to make of it.
    pub(in crate::flink::evidence) fn configuration(&self, view: &View) -> Result<Table, Unread> {
        let quiet = view.tentative();
        let overrides = self.variable(OVERRIDE_DIR).filter(|variable| variable["value"] != "");
        let overrides = overrides.map(|variable| variable["value"].as_str().and_then(|folder| self.mounted_at(folder)));
        let files =
            [Some(self.own_volume()), overrides].into_iter().flatten().map(|volume| self.table_in(&quiet, volume));
        // Collected first, so that both are asked for at once.
        let tables: Result<Vec<_>, _> = files.collect::<Vec<_>>().into_iter().collect();
        let tables = tables.inspect_err(|why| view.do_without("the operator's configuration", why))?;
        Ok(tables.into_iter().flatten().collect())
    }

    /// The dialect in which it writes lists and maps: that of the file that it has mounted, and legacy if it has both.
    pub fn dialect(&self, view: &View) -> Option<Dialect> {
        let volume = self.own_volume()?;
        if let Some(items) = items(volume) {
            return DIALECTS.into_iter().find(|dialect| items.iter().any(|item| item["path"] == dialect.file()));
        }
        let file = self.file_in(&view.tentative(), volume);
        file.inspect_err(|why| view.do_without("the operator's configuration", why)).ok().map(|(dialect, _)| dialect)
    }

    fn table_in(&self, view: &View, volume: Option<&Value>) -> Result<Table, Unread> {
        let volume = volume.ok_or_else(|| Unread::Failed("it does not all come from ConfigMaps".to_owned()))?;
        let (dialect, text) = self.file_in(view, volume)?;
        dialect.parse(&text).ok_or_else(|| Unread::Failed(format!("its {} is not valid YAML", dialect.file())))
    }

    /// The file that a volume picks from its ConfigMap.
    fn file_in(&self, view: &View, volume: &Value) -> Result<(Dialect, String), Unread> {
        let id = Kind::CONFIG_MAP.named(self.deployment.namespace(), volume["name"].as_str().unwrap_or_default());
        let config_map = view.get(&id).known()?.ok_or_else(|| Unread::Failed(format!("{id} was not found")))?;
        let file = DIALECTS.into_iter().find_map(|dialect| {
            let key = match items(volume) {
                Some(items) => items.iter().find(|item| item["path"] == dialect.file())?["key"].as_str()?,
                None => dialect.file(),
            };
            Some((dialect, config_map.value()["data"][key].as_str()?.to_owned()))
        });
        file.ok_or_else(|| Unread::Failed(format!("{id} holds no configuration file")))
    }

    /// The ConfigMap source that is mounted at `FLINK_CONF_DIR`, or if nothing is, the one with the chart's name.
    fn own_volume(&self) -> Option<&Value> {
        let folder = self.variable("FLINK_CONF_DIR").and_then(|it| it["value"].as_str()).unwrap_or("/opt/flink/conf");
        if self.mount_at(folder).is_some() {
            return self.mounted_at(folder);
        }
        let mut sources = self.pod()["volumes"].as_array()?.iter().map(|volume| &volume["configMap"]);
        sources.find(|source| source["name"].as_str().is_some_and(|name| name.contains("operator-config")))
    }

    fn mounted_at(&self, folder: &str) -> Option<&Value> {
        let mount = self.mount_at(folder)?;
        self.pod()["volumes"].as_array()?.iter().find(|volume| volume["name"] == mount["name"])?.get("configMap")
    }

    fn mount_at(&self, folder: &str) -> Option<&Value> {
        let is_folder = |path: &str| path.trim_end_matches('/') == folder.trim_end_matches('/');
        let mut mounts = self.container()["volumeMounts"].as_array()?.iter();
        mounts.find(|mount| mount["mountPath"].as_str().is_some_and(is_folder))
    }
}

/// The keys that a volume picks, unless it takes them all.
fn items(volume: &Value) -> Option<&Vec<Value>> {
    volume["items"].as_array().filter(|items| !items.is_empty())
}
