//! The config that the running scheduler has in force, and its release.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::checksum::Rule;
use super::rest::Rest;
use super::version::Version;
use crate::snapshot::Unread;

/// The maps whose keys are chosen by the user. All other keys in the scheduler's answer are the names of Go fields.
const FREE_MAPS: [&str; 5] = ["properties", "guaranteed", "max", "maxresources", "resourceweights"];

/// What the scheduler says of the config that it has loaded.
#[derive(Debug, PartialEq, Eq)]
pub struct Live {
    pub checksum: String,
    pub partitions: Vec<String>,
}

impl Live {
    pub fn ask(rest: &Rest) -> Result<Self, Unread> {
        #[derive(Deserialize)]
        struct Config {
            #[serde(alias = "Checksum")]
            checksum: String,
            #[serde(alias = "Partitions")]
            partitions: Option<Vec<Partition>>,
        }
        #[derive(Deserialize)]
        struct Partition {
            #[serde(alias = "Name")]
            name: String,
        }
        let Config { checksum, partitions } = config(rest)?;
        Ok(Self { checksum, partitions: partitions.into_iter().flatten().map(|partition| partition.name).collect() })
    }

    /// Whether it has loaded `text`. Either checksum rule will do, since a build from git may follow the newer one.
    pub fn runs(&self, text: &[u8]) -> bool {
        [Rule::Released, Rule::Provisional].iter().any(|rule| rule.checksum(text) == self.checksum)
    }
}

/// The running config as a file that the scheduler would take.
pub fn file(rest: &Rest) -> Result<String, Unread> {
    let partitions = as_written(config(rest)?)["partitions"].take();
    serde_yaml::to_string(&json!({"partitions": partitions})).map_err(|error| Unread::Failed(error.to_string()))
}

/// Asks for the running config. Older snapshots hold the answer as YAML, which is tried second because it is far
/// slower.
fn config<T: DeserializeOwned>(rest: &Rest) -> Result<T, Unread> {
    let answer = rest.text("ws/v1/config")?;
    let parsed = serde_json::from_str(answer).ok().or_else(|| serde_yaml::from_str(answer).ok());
    parsed.ok_or_else(|| Unread::Failed("its answer holds no config, as when it has only just started".to_owned()))
}

/// Spells the scheduler's answer as a config file does: with keys in lower case, and without empty fields.
fn as_written(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(as_written).collect(),
        Value::Object(fields) => {
            let mut written = serde_json::Map::new();
            for (key, value) in fields {
                let key = key.to_lowercase();
                let value = if FREE_MAPS.contains(&&*key) { value } else { as_written(value) };
                if ![Value::Null, json!(""), json!({})].contains(&value) {
                    written.insert(key, value);
                }
            }
            written.into()
        }
        scalar => scalar,
    }
}

pub fn build_version(rest: &Rest) -> Option<Version> {
    let clusters: Value = rest.json("ws/v1/clusters").ok()?;
    clusters[0]["rmBuildInformation"][0]["buildVersion"].as_str()?.parse().ok()
}

/// The scheduler's own verdict on a queue config. Only builds with YUNIKORN-3347 say anything of the checksum.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Validation {
    pub allowed: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum_match: Option<bool>,
}
