//! The scheduler's Deployment: its release, and where it looks for its ConfigMaps.

use serde_json::Value;

use super::version::{Version, VersionError};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::snapshot::{Kind, Listing, Object, Unread, View};

/// The Helm chart gives this label to the scheduler's Deployment, and to that of the admission controller.
pub const CHART_LABEL: &str = "app=yunikorn";
/// The namespace into which YuniKorn's manual installs it.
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
    /// Returns `None` unless `object` is the Deployment of a YuniKorn scheduler.
    pub fn of(object: &Object) -> Option<Self> {
        if object.id().kind != Kind::DEPLOYMENT {
            return None;
        }
        let container = scheduler_container(&object.value()["spec"]["template"])?;
        Some(Self {
            object: object.clone(),
            image_version: Version::of_image(image(container)),
            config_namespace: config_namespace(container, object.namespace()).map(str::to_owned),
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
        let is_scaled_down = |deployment: &Self| deployment.object.value()["spec"]["replicas"] == 0;
        Ok(found?.iter().filter_map(Self::of).min_by_key(is_scaled_down))
    }

    pub fn chart_version(&self) -> Option<Version> {
        let chart = self.object.label("chart").or_else(|| self.object.label("helm.sh/chart"))?;
        chart.strip_prefix("yunikorn-")?.parse().ok()
    }
}

fn scheduler_container(pod: &Value) -> Option<&Value> {
    let containers = pod["spec"]["containers"].as_array()?;
    let by_name = containers.iter().find(|container| container["name"] == CONTAINER);
    let by_image = containers.iter().find(|container| image(container).contains("yunikorn:scheduler-"));
    let by_label = if pod["metadata"]["labels"]["component"] == COMPONENT { containers.first() } else { None };
    by_name.or(by_image).or(by_label)
}

fn image(container: &Value) -> &str {
    container["image"].as_str().unwrap_or_default()
}

/// The value of the container's `NAMESPACE` variable. One that is taken from elsewhere is nearly always the pod's own
/// namespace, as it is in the chart.
fn config_namespace<'v>(container: &'v Value, own_namespace: &'v str) -> Option<&'v str> {
    let mut variables = container["env"].as_array().into_iter().flatten();
    let Some(variable) = variables.rfind(|variable| variable["name"] == "NAMESPACE") else {
        return container["envFrom"].is_array().then_some(own_namespace);
    };
    match variable["value"].as_str() {
        Some(literal) if !literal.contains('$') => Some(literal),
        _ => Some(own_namespace),
    }
}

/// The advice to restart the scheduler, with the command if its Deployment is known.
pub fn restart(deployment: Option<&Deployment>, why: impl Into<String>) -> Advice {
    let command = deployment.map(|Deployment { object, .. }| {
        Command::kubectl(["rollout", "restart", &object.id().to_string()]).in_namespace(object.namespace())
    });
    Advice { command, ..Advice::say(why) }
}
