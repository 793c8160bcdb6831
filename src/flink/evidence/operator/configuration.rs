//! Reads the operator's settings from the configuration files that its pod has mounted.

use serde_json::Value;

use super::deployment::Operator;
use crate::flink::api::Dialect;
use crate::flink::api::spec::flatten::Table;
use crate::flink::evidence::options::first_value;
use crate::snapshot::{Kind, Read, Unread, View};

/// In the order in which Flink 1.x looks for their files.
const DIALECTS: [Dialect; 2] = [Dialect::Legacy, Dialect::Standard];
const OVERRIDE_DIR: &str = "CONF_OVERRIDE_DIR";

impl Operator {
    /// One of its own options, without the prefix `kubernetes.operator.`, such as `label.selector`.
    pub fn option(&self, view: &View, name: &str) -> Read<String> {
        match self.configuration(view) {
            Ok(table) => first_value(&table, &[&format!("kubernetes.operator.{name}")]).unwrap_or(Read::Absent),
            Err(why) => Read::Unread(why),
        }
    }

    /// The settings of its own file, overridden by those of the file in `CONF_OVERRIDE_DIR`. For what they mean for a
    /// job, ask `Settings`.
    pub(in crate::flink::evidence) fn configuration(&self, view: &View) -> Result<Table, Unread> {
        let quiet = view.tentative();
        // Both files are read before either error is returned, so that they are requested in the same round.
        let mut tables = vec![self.table_in(&quiet, self.own_volume())];
        if let Some(variable) = self.variable(OVERRIDE_DIR)
            && variable["value"] != ""
        {
            let volume = variable["value"].as_str().and_then(|folder| self.mounted_at(folder));
            tables.push(self.table_in(&quiet, volume));
        }
        let mut settings = Table::new();
        for table in tables {
            settings.extend(table.inspect_err(|why| view.do_without("the operator's configuration", why))?);
        }
        Ok(settings)
    }

    /// The dialect in which it writes lists and maps: that of the file that it has mounted, and legacy if it has both.
    pub fn dialect(&self, view: &View) -> Option<Dialect> {
        let volume = self.own_volume()?;
        if let Some(items) = items(volume) {
            return DIALECTS.into_iter().find(|dialect| items.iter().any(|item| item["path"] == dialect.file()));
        }
        match self.file_in(&view.tentative(), volume) {
            Ok((dialect, _)) => Some(dialect),
            Err(why) => {
                view.do_without("the operator's configuration", &why);
                None
            }
        }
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
        for dialect in DIALECTS {
            if let Some(key) = key_of_file(volume, dialect.file())
                && let Some(text) = config_map.value()["data"][key].as_str()
            {
                return Ok((dialect, text.to_owned()));
            }
        }
        Err(Unread::Failed(format!("{id} holds no configuration file")))
    }

    /// The ConfigMap source that is mounted at `FLINK_CONF_DIR`, or if nothing is, the one with the chart's name.
    fn own_volume(&self) -> Option<&Value> {
        let configured = self.variable("FLINK_CONF_DIR").and_then(|variable| variable["value"].as_str());
        let folder = configured.unwrap_or("/opt/flink/conf");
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

/// The key of the ConfigMap that a volume mounts under this file name.
fn key_of_file<'v>(volume: &'v Value, file: &'v str) -> Option<&'v str> {
    match items(volume) {
        Some(items) => items.iter().find(|item| item["path"] == file)?["key"].as_str(),
        None => Some(file),
    }
}

/// The keys that a volume picks, unless it takes them all.
fn items(volume: &Value) -> Option<&Vec<Value>> {
    volume["items"].as_array().filter(|items| !items.is_empty())
}
