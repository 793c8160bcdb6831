//! Finds the operator: its Deployment, its version and what it watches.

mod configuration;

use std::collections::BTreeMap;

use kube::core::SelectorExt;
use serde_json::Value;

use super::settings::Settings;
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::base::error::Result;
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::api::Version;
use crate::snapshot::{Kind, Listing, Need, Object, Read, Unread, View, selector};

const NAME: &str = "flink-kubernetes-operator";
const NAME_LABEL: &str = "app.kubernetes.io/name";
const WEBHOOKS: Kind = Kind::new(
    "admissionregistration.k8s.io",
    "v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
/// Four missed renewals of the default lease.
const LEASE_EXPIRY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone)]
pub struct Operator {
    pub deployment: Object,
}

impl Operator {
    /// The operator that serves `namespace`, or why none can be named. Not finding one does not mean that it is down.
    pub fn find(view: &View, namespace: &str) -> Result<Self, Unread> {
        Self::choose(&view.tentative(), namespace).inspect_err(|why| view.do_without("the operator", why))
    }

    fn choose(view: &View, namespace: &str) -> Result<Self, Unread> {
        let all = view.read_once(Need::List(Self::listing(Some(namespace))), || Self::all(view, namespace))?;
        let mut candidates: Vec<_> =
            all.iter().filter(|operator| all.len() == 1 || operator.watches(view, namespace) != Some(false)).collect();
        if candidates.iter().any(|operator| !operator.is_stopped()) {
            candidates.retain(|operator| !operator.is_stopped());
        }
        match candidates[..] {
            [operator] => Ok(operator.clone()),
            [] if all.is_empty() => Err(Unread::Failed(format!("no Deployment is labelled {NAME_LABEL}={NAME}"))),
            [] => Ok(all[0].clone()),
            _ => Err(Unread::Failed(format!("{} operators may be watching this namespace", candidates.len()))),
        }
    }

    fn listing(namespace: Option<&str>) -> Listing {
        Listing::new(&Kind::DEPLOYMENT, namespace).labelled(format!("{NAME_LABEL}={NAME}"))
    }

    fn all(view: &View, namespace: &str) -> Result<Vec<Self>, Unread> {
        let labelled = |scope| view.list(&Self::listing(scope));
        let found = match labelled(None) {
            Read::Present(found) => found,
            Read::Absent => behind_webhooks(view),
            Read::Unread(forbidden @ Unread::Forbidden(_)) => {
                labelled(Some(namespace)).if_present().ok_or(forbidden)?
            }
            Read::Unread(why) => return Err(why),
        };
        Ok(found.into_iter().map(|deployment| Self { deployment }).collect())
    }

    /// One of its own options, such as `label.selector`.
    pub fn option(&self, view: &View, name: &str) -> Read<String> {
        Settings::of_operator(view, self).get(&format!("kubernetes.operator.{name}"))
    }

    /// The image's tag where it is a version, else the chart's label.
    pub fn version(&self) -> Option<Version> {
        let image = self.container()["image"].as_str().unwrap_or_default();
        let tag =
            image.split('@').next().and_then(|image| image.rsplit('/').next()?.split_once(':')).map(|(_, tag)| tag);
        let is_moving = tag.is_some_and(|tag| ["latest", "main"].contains(&tag) || tag.contains("SNAPSHOT"));
        tag.and_then(Version::from_tag)
            .or_else(|| Version::from_tag(self.deployment.label("app.kubernetes.io/version").filter(|_| !is_moving)?))
    }

    /// Why the operator cannot be reconciling anything, if its Deployment shows that.
    pub fn outage(&self) -> Option<String> {
        let place = self.deployment.id().place();
        let status = &self.deployment.value()["status"];
        if self.is_stopped() {
            Some(format!("Deployment {place} is scaled to 0"))
        } else if status["replicas"].as_u64() > Some(0) && !self.is_available() {
            Some(format!("Deployment {place} has no available pod"))
        } else {
            None
        }
    }

    pub fn is_available(&self) -> bool {
        self.deployment.value()["status"]["availableReplicas"].as_u64() > Some(0)
    }

    /// Why the operator does not see `object`, if its configuration shows that.
    pub fn blind_spot(&self, view: &View, object: &Object) -> Option<String> {
        if self.watches(view, object.namespace()) == Some(false) {
            return Some(format!(
                "operator {} does not watch namespace {}",
                self.deployment.id().place(),
                object.namespace()
            ));
        }
        self.excluding_selector(view, &object.meta().labels)
            .map(|selector| format!("the operator sees only objects labelled {selector}"))
    }

    /// The operator's label selector, if it has one that `labels` do not match.
    pub fn excluding_selector(&self, view: &View, labels: &BTreeMap<String, String>) -> Option<String> {
        self.option(view, "label.selector")
            .if_present()
            .filter(|text| selector::parse(text).is_ok_and(|selector| !selector.matches(labels)))
    }

    /// What is wrong with the leader's lease, where leader election is on.
    pub fn leaderless(&self, view: &View) -> Option<String> {
        if !Settings::of_operator(view, self).is_on("kubernetes.operator.leader-election.enabled") {
            return None;
        }
        let name = self.option(view, "leader-election.lease-name").if_present()?;
        let lease = view.get(&Kind::LEASE.named(self.deployment.namespace(), &name)).if_present()?;
        let renewed = lease.value()["spec"]["renewTime"].as_str()?.parse().ok();
        view.is_older(renewed, LEASE_EXPIRY)
            .then(|| format!("the operator has no leader: Lease {name} was last renewed {}", view.ago(renewed)))
    }

    fn variable(&self, name: &str) -> Option<&Value> {
        self.container()["env"].as_array()?.iter().find(|variable| variable["name"] == name)
    }

    /// OLM hands the watched namespaces in through an annotation of the pod.
    fn value_of<'v>(&'v self, variable: &'v Value) -> Option<&'v str> {
        if let Some(value) = variable["value"].as_str() {
            return Some(value);
        }
        let field = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str()?;
        let annotation = field.strip_prefix("metadata.annotations['")?.strip_suffix("']")?;
        self.deployment.value()["spec"]["template"]["metadata"]["annotations"][annotation].as_str()
    }

    pub fn logs(&self) -> Command {
        Command::on("logs", self.deployment.id()).with([
            "-c",
            self.container()["name"].as_str().unwrap_or(NAME),
            "--tail=200",
        ])
    }

    pub fn revival(&self) -> Advice {
        let text = "Get the operator running and watching this namespace. Edit no status meanwhile:";
        Advice::run(text, Command::on("describe", self.deployment.id()))
    }

    pub fn restart(&self) -> Command {
        Command::kubectl(["rollout", "restart", &self.deployment.id().to_string()])
            .in_namespace(self.deployment.namespace())
    }

    /// When the oldest of its running processes started, if its pods show that.
    pub fn started(&self, view: &View) -> Option<Timestamp> {
        let labels = self.deployment.value()["spec"]["selector"]["matchLabels"].as_object()?;
        let terms: Vec<_> =
            labels.iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
        let pods = view
            .list(&Listing::new(&Kind::POD, Some(self.deployment.namespace())).labelled(terms.join(",")))
            .any_present();
        let containers = pods.iter().filter_map(|pod| pod.value()["status"]["containerStatuses"].as_array()).flatten();
        let processes = containers.filter(|container| container["name"] == self.container()["name"]);
        processes.filter_map(|process| process["state"]["running"]["startedAt"].as_str()?.parse().ok()).min()
    }

    /// The command that finds the operator's pods wherever they are.
    pub fn search() -> Command {
        Command::kubectl(["get", "pods", "-A", "-l", &format!("{NAME_LABEL}={NAME}")])
    }

    pub fn watches(&self, view: &View, namespace: &str) -> Option<bool> {
        let list = match self.variable("WATCH_NAMESPACES") {
            Some(variable) => self.value_of(variable)?.to_owned(),
            None => self.option(view, "watched.namespaces").known().ok()?.unwrap_or_default(),
        };
        Some(
            list.is_empty()
                || list.split([',', ';']).any(|name| [namespace, "JOSDK_ALL_NAMESPACES"].contains(&name.trim())),
        )
    }

    fn is_stopped(&self) -> bool {
        self.deployment.value()["spec"]["replicas"] == 0
    }

    fn pod(&self) -> &Value {
        &self.deployment.value()["spec"]["template"]["spec"]
    }

    fn container(&self) -> &Value {
        operator_container(&self.deployment).unwrap_or(&self.pod()["containers"][0])
    }
}

/// A chart's `nameOverride` changes the label, but not the names of the webhook and the container.
fn behind_webhooks(view: &View) -> Vec<Object> {
    let configurations = view.list(&Listing::new(&WEBHOOKS, None)).any_present();
    let webhooks =
        configurations.iter().filter_map(|configuration| configuration.value()["webhooks"].as_array()).flatten();
    let ours = webhooks.filter(|webhook| webhook["name"] == "validationwebhook.flink.apache.org");
    let namespaces = ours.filter_map(|webhook| webhook["clientConfig"]["service"]["namespace"].as_str());
    let deployments =
        namespaces.flat_map(|namespace| view.list(&Listing::new(&Kind::DEPLOYMENT, Some(namespace))).any_present());
    deployments.filter(|deployment| operator_container(deployment).is_some()).collect()
}

fn operator_container(deployment: &Object) -> Option<&Value> {
    deployment.value()["spec"]["template"]["spec"]["containers"]
        .as_array()?
        .iter()
        .find(|container| container["name"] == NAME)
}
