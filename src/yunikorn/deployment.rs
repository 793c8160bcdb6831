//! The scheduler's Deployment: its release, and where it looks for its ConfigMaps.

use serde_json::Value;

use super::version::{Version, VersionError};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::snapshot::{Kind, Listing, Object, Unread, View};

/// The admission controller's Deployment has it too.
pub const CHART_LABEL: &str = "app=yunikorn";
/// Where its manual installs it.
pub const USUAL_NAMESPACE: &str = "yunikorn";
const CONTAINER: &str = "yunikorn-scheduler-k8s";
const COMPONENT: &str = "yunikorn-scheduler";

pub struct Deployment {
    pub object: Object,
    pub image_version: Result<Version, VersionError>,
    /// The container's `NAMESPACE` variable, if it has one.
    pub config_namespace: Option<String>,
}

impl Deployment {
    pub fn of(object: &Object) -> Option<Self> {
        if object.id().kind != Kind::DEPLOYMENT {
            return None;
        }
        let pod = &object.value()["spec"]["template"];
        let containers = pod["spec"]["containers"].as_array()?;
        let image = |container: &Value| container["image"].as_str().unwrap_or_default().to_owned();
        let container = (containers.iter().find(|container| container["name"] == CONTAINER))
            .or_else(|| containers.iter().find(|container| image(container).contains("yunikorn:scheduler-")))
            .or_else(|| containers.first().filter(|_| pod["metadata"]["labels"]["component"] == COMPONENT))?;
        let variable =
            container["env"].as_array().into_iter().flatten().rfind(|variable| variable["name"] == "NAMESPACE");
        // A value taken from elsewhere is, in the chart and nearly always, the pod's own namespace.
        let literal = variable.and_then(|variable| variable["value"].as_str()).filter(|value| !value.contains('$'));
        let is_set = variable.is_some() || container["envFrom"].is_array();
        Some(Self {
            object: object.clone(),
            image_version: Version::of_image(&image(container)),
            config_namespace: is_set.then(|| literal.unwrap_or(object.namespace()).to_owned()),
        })
    }

    pub fn all_in(view: &View, namespace: &str) -> Result<Vec<Self>, Unread> {
        Ok(view.list(&Listing::new(&Kind::DEPLOYMENT, Some(namespace))).all()?.iter().filter_map(Self::of).collect())
    }

    /// The cluster's scheduler. Without the right to look everywhere, it is looked for in the usual place.
    pub fn find(view: &View) -> Result<Option<Self>, Unread> {
        let view = view.tentative();
        let list = |namespace| view.list(&Listing::new(&Kind::DEPLOYMENT, namespace).labelled(CHART_LABEL)).all();
        let found = match list(None) {
            Err(Unread::Forbidden(_)) => list(Some(USUAL_NAMESPACE)),
            everywhere => everywhere,
        };
        let is_scaled_down = |it: &Self| it.object.value()["spec"]["replicas"] == 0;
        Ok(found?.iter().filter_map(Self::of).min_by_key(is_scaled_down))
    }

    pub fn chart_version(&self) -> Option<Version> {
        let chart = self.object.label("chart").or_else(|| self.object.label("helm.sh/chart"))?;
        chart.strip_prefix("yunikorn-")?.parse().ok()
    }
}

pub fn restart(deployment: Option<&Deployment>, why: impl Into<String>) -> Advice {
    let command = deployment.map(|Deployment { object, .. }| {
        Command::kubectl(["rollout", "restart", &object.id().to_string()]).in_namespace(object.namespace())
    });
    Advice { command, ..Advice::say(why) }
}
