//! What the running scheduler says of itself over REST.

use serde::{Deserialize, Serialize};

use super::checksum::Rule;
use super::version::Version;
use crate::snapshot::{Kind, Need, ObjectRef, Unread, View};

const SERVICE: Kind = Kind::new("", "v1", "Service", "services");

/// The chart's Service and port, as the API server's proxy spells them.
pub fn service(namespace: &str) -> ObjectRef {
    SERVICE.named(namespace, "yunikorn-service:9080")
}

/// The config in force.
#[derive(Debug, PartialEq, Eq)]
pub struct Live {
    pub checksum: String,
    pub partitions: Vec<String>,
}

impl Live {
    pub fn ask(view: &View, namespace: &str) -> Result<Self, Unread> {
        let answer = get(view, namespace, "ws/v1/config")?;
        Self::parse(answer).ok_or_else(|| Unread::Failed("its answer holds no checksum".to_owned()))
    }

    /// Either rule will do, since a build from git may follow the newer one.
    pub fn runs(&self, text: &[u8]) -> bool {
        [Rule::Released, Rule::Provisional].iter().any(|rule| rule.checksum(text) == self.checksum)
    }

    fn parse(answer: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Config {
            checksum: String,
            partitions: Option<Vec<Partition>>,
        }
        #[derive(Deserialize)]
        struct Partition {
            name: String,
        }
        let Config { checksum, partitions } = serde_yaml::from_str(answer).ok()?;
        Some(Self { checksum, partitions: partitions.into_iter().flatten().map(|partition| partition.name).collect() })
    }
}

pub fn build_version(view: &View, namespace: &str) -> Option<Version> {
    let clusters: serde_json::Value = serde_json::from_str(get(view, namespace, "ws/v1/clusters").ok()?).ok()?;
    clusters[0]["rmBuildInformation"][0]["buildVersion"].as_str()?.parse().ok()
}

/// Its verdict on a queue config. Only builds with YUNIKORN-3347 say anything of the checksum.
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

fn get<'s>(view: &View<'s>, namespace: &str, path: &str) -> Result<&'s str, Unread> {
    match view.tentative().text(&Need::Service { service: service(namespace), path: path.to_owned() }).known() {
        Ok(Some(answer)) => Ok(answer),
        Ok(None) => Err(Unread::Failed(format!(
            "there is no Service yunikorn-service in {namespace}; --scheduler-url takes a port-forward"
        ))),
        Err(Unread::NotInFiles(_)) => Err(Unread::NotInFiles("answer from the running scheduler".to_owned())),
        Err(unread) => Err(unread),
    }
}
