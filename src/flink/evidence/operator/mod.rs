//! Finds the operator: its Deployment, its version and what it watches.

mod configuration;
mod deployment;

use std::collections::BTreeMap;

pub use deployment::Operator;
use deployment::{NAME, operator_container};
use kube::core::SelectorExt;

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::base::error::Result;
use crate::base::time::{SignedDuration, Timestamp};
use crate::flink::api::Version;
use crate::snapshot::{Kind, Listing, Need, Object, Read, Unread, View, selector};

const NAME_LABEL: &str = "app.kubernetes.io/name";
const WEBHOOKS: Kind = Kind::new(
    "admissionregistration.k8s.io",
    "v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
/// Four missed renewals of the default lease.
const LEASE_EXPIRY: SignedDuration = SignedDuration::from_secs(60);

impl Operator {
    /// The operator that serves `namespace`, or why none can be named. Not finding one does not mean that it is down.
    pub fn find(view: &View, namespace: &str) -> Result<Self, Unread> {
        Self::choose(&view.tentative(), namespace).inspect_err(|why| view.do_without("the operator", why))
    }

    fn choose(view: &View, namespace: &str) -> Result<Self, Unread> {
        let all = view.read_once(Need::List(Self::listing(Some(namespace))), || Self::all(view, namespace))?;
        let mut candidates: Vec<_> = all.iter().collect();
        if candidates.len() > 1 {
            candidates.retain(|operator| operator.watches(view, namespace) != Some(false));
        }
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

    /// The image's tag where it is a version, else the chart's label.
    pub fn version(&self) -> Option<Version> {
        let image = self.container()["image"].as_str().unwrap_or_default();
        let without_digest = image.split_once('@').map_or(image, |(before, _)| before);
        let without_registry = without_digest.rsplit('/').next().unwrap_or_default();
        if let Some((_, tag)) = without_registry.split_once(':') {
            if let Some(version) = Version::from_tag(tag) {
                return Some(version);
            }
            // Under a tag that moves, the chart's label says nothing of the image.
            if ["latest", "main"].contains(&tag) || tag.contains("SNAPSHOT") {
                return None;
            }
        }
        Version::from_tag(self.deployment.label("app.kubernetes.io/version")?)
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
    pub fn why_it_does_not_see(&self, view: &View, object: &Object) -> Option<String> {
        if self.watches(view, object.namespace()) == Some(false) {
            let place = self.deployment.id().place();
            return Some(format!("operator {place} does not watch namespace {}", object.namespace()));
        }
        let selector = self.excluding_selector(view, &object.meta().labels)?;
        Some(format!("the operator sees only objects labelled {selector}"))
    }

    /// The operator's label selector, if it has one that `labels` do not match.
    pub fn excluding_selector(&self, view: &View, labels: &BTreeMap<String, String>) -> Option<String> {
        let text = self.option(view, "label.selector").if_present()?;
        let selector = selector::parse(&text).ok()?;
        if selector.matches(labels) { None } else { Some(text) }
    }

    /// What is wrong with the leader's lease, where leader election is on.
    pub fn expired_leader_lease(&self, view: &View) -> Option<String> {
        let enabled = self.option(view, "leader-election.enabled").if_present()?;
        if !enabled.eq_ignore_ascii_case("true") {
            return None;
        }
        let name = self.option(view, "leader-election.lease-name").if_present()?;
        let lease = view.get(&Kind::LEASE.named(self.deployment.namespace(), &name)).if_present()?;
        let renewed = lease.value()["spec"]["renewTime"].as_str()?.parse().ok();
        if !view.is_older(renewed, LEASE_EXPIRY) {
            return None;
        }
        Some(format!("the operator has no leader: Lease {name} was last renewed {}", view.ago(renewed)))
    }

    pub fn logs(&self) -> Command {
        let container = self.container()["name"].as_str().unwrap_or(NAME);
        Command::on("logs", self.deployment.id()).with(["-c", container, "--tail=200"])
    }

    /// The advice for an operator that is down, or that does not watch the job.
    pub fn advice_to_get_it_running(&self) -> Advice {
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
        let listing = Listing::new(&Kind::POD, Some(self.deployment.namespace())).labelled(terms.join(","));
        let pods = view.list(&listing).any_present();
        let containers = pods.iter().filter_map(|pod| pod.value()["status"]["containerStatuses"].as_array()).flatten();
        let processes = containers.filter(|container| container["name"] == self.container()["name"]);
        processes.filter_map(|process| process["state"]["running"]["startedAt"].as_str()?.parse().ok()).min()
    }

    /// The command that finds the operator's pods wherever they are.
    pub fn search() -> Command {
        Command::kubectl(["get", "pods", "-A", "-l", &format!("{NAME_LABEL}={NAME}")])
    }

    /// Whether it watches this namespace, or `None` if that could not be read.
    pub fn watches(&self, view: &View, namespace: &str) -> Option<bool> {
        let list = match self.variable("WATCH_NAMESPACES") {
            Some(variable) => self.value_of(variable)?.to_owned(),
            None => self.option(view, "watched.namespaces").known().ok()?.unwrap_or_default(),
        };
        let mut watched = list.split([',', ';']).map(str::trim);
        Some(list.is_empty() || watched.any(|name| name == namespace || name == "JOSDK_ALL_NAMESPACES"))
    }
}

/// Finds the operator by way of its webhook. A chart's `nameOverride` changes the label, but not the names of the
/// webhook and the container.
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
