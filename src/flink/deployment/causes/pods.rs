//! Pods that cannot start or do not stay up.

use super::{CRASH_LOOP, IMAGE_PULL, POD_CONFIG_ERROR, QUOTA_EXCEEDED, UNSCHEDULABLE, restore, stuck_if};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::{JobManager, StatusError};
use crate::flink::config::File;
use crate::flink::deployment::facts::Site;
use crate::flink::deployment::plan;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::pod::{self, Ailing, Pod, Role, Trouble};
use crate::flink::evidence::trace;

/// Time for a second pull, or for the scheduler to find room.
const SETTLING: SignedDuration = SignedDuration::from_mins(1);
/// Time for a volume to attach, or for a node to be added.
const PROVISIONING: SignedDuration = SignedDuration::from_mins(10);
/// Answers of a registry that no retry changes.
const HOPELESS_PULLS: [&str; 5] = ["not found", "manifest unknown", "denied", "unauthorized", "does not exist"];
const LOG_BOUNDS: &str = "tailLines=300&limitBytes=262144";

#[derive(Default)]
pub struct Sighting {
    pub findings: Vec<Finding>,
    /// What Flink last exited with.
    pub exception: Option<String>,
}

pub fn job_managers(site: &Site, file: Option<&File>) -> Sighting {
    // A standby may be ailing while the leader serves.
    let is_served = site.has_job_manager()
        && site.pods(Role::JobManager).any(|pod| pod.ailing(site.view.now()).is_none() && pod.is_running());
    if site.is_session_job() || is_served {
        return Sighting::default();
    }
    let mut sighting = look_at(site, Role::JobManager);
    // The status keeps only the first reason, and keeps it until the operator looks again, so a pod knows better.
    let is_outdated = site.pods(Role::JobManager).any(|pod| !pod.has_ended() && !is_between_crashes(pod))
        || (site.knows_pods()
            && file.and_then(plan::rewritten).is_some_and(|at| !site.view.is_older(Some(at), SETTLING)));
    if sighting.findings.is_empty() && !is_outdated && site.resource.job_manager() == Some(JobManager::Error) {
        sighting.findings = from_status(site);
    }
    sighting
}

fn is_between_crashes(pod: &Pod) -> bool {
    pod.main().is_some_and(|main| main.restart_count > 0 && !main.ready)
}

/// The trouble of the first ailing pod in this role. Its fellows come from the same template.
pub fn look_at(site: &Site, role: Role) -> Sighting {
    if let Some((pod, ailing)) = site.pods(role).find_map(|pod| Some((pod, pod.ailing(site.view.now())?))) {
        return match ailing.trouble {
            Trouble::Crash => crash(site, pod, &ailing),
            _ => Sighting { findings: vec![cannot_start(site, pod, &ailing)], exception: None },
        };
    }
    let unscheduled = site.pods(role).find_map(|pod| unschedulable(site, pod));
    let finding = unscheduled.or_else(|| unmounted(site, site.pods(role).find(|pod| pod.is_being_created())?));
    Sighting { findings: Vec::from_iter(finding), exception: None }
}

/// A finding about `trouble`, with what to do and no evidence yet.
pub fn describe(site: &Site, role: Role, trouble: Trouble) -> Finding {
    let place = site.spec_place();
    let (cause, fault, remedy) = match trouble {
        Trouble::ImagePull => {
            (IMAGE_PULL, "cannot pull its image", format!("Correct the image or the pull secret in {place}."))
        }
        Trouble::Config => (
            POD_CONFIG_ERROR,
            "cannot be set up: something that it refers to is missing or unusable",
            format!("Create the Secret, ConfigMap or volume named here, or correct the reference in {place}."),
        ),
        Trouble::Crash => (
            CRASH_LOOP,
            "starts and exits, over and over",
            format!("Correct what it exits with, in {place} or the image."),
        ),
        Trouble::Unschedulable => (
            UNSCHEDULABLE,
            "fits on no node",
            format!("Add capacity, or relax the requests, selectors or tolerations in {place}."),
        ),
        Trouble::NotCreated => {
            (QUOTA_EXCEEDED, "cannot be created: the API server refuses it", super::capacity::remedy(site))
        }
    };
    site.stuck(cause, format!("The {role} pod {fault}.")).advise(remedy)
}

fn cannot_start(site: &Site, pod: &Pod, ailing: &Ailing) -> Finding {
    let Ailing { container, trouble, reason, message } = ailing;
    let events = events_of(site, pod);
    // The back-off's own message leaves out the registry's answer.
    let answer = events
        .0
        .iter()
        .find(|event| event.message.starts_with("Failed to pull"))
        .filter(|_| *trouble == Trouble::ImagePull);
    let is_first_try = *reason == "ErrImagePull"
        && !HOPELESS_PULLS.iter().any(|words| message.contains(words))
        && answer.is_none_or(|event| event.count < 2)
        && !site.view.is_older(pod.born(), SETTLING);
    let finding = describe(site, pod.role, *trouble)
        .since(pod.born())
        .evidence(format!("{}, container {}: {reason}: {}", pod.object.id(), container.name, trace::gist(message)))
        .evidence_from(answer.map(|event| event.evidence(site.view.now())));
    Finding { severity: stuck_if(!is_first_try, Severity::Note), ..finding }
}

fn crash(site: &Site, pod: &Pod, Ailing { container, reason, .. }: &Ailing) -> Sighting {
    let exit = pod::last_exit(container);
    let is_previous = container.state.as_ref().is_none_or(|state| state.terminated.is_none());
    let query = format!("log?container={}&previous={is_previous}&{LOG_BOUNDS}", container.name);
    let log = site.seen("pods' logs", site.view.text(pod.object.id(), &query)).flatten();
    // The kubelet answers so, with a success, once the runtime has dropped the container.
    let log = log.filter(|log| !log.starts_with("unable to retrieve container logs") && !log.trim().is_empty());
    let last_words = log.or(exit.and_then(|exit| exit.message.as_deref())).unwrap_or_default();
    let is_killed = exit.is_some_and(|exit| exit.reason.as_deref() == Some("OOMKilled"));
    let root = if is_killed { None } else { trace::root(last_words) };

    let ending =
        exit.map(|exit| format!("; last exit {} ({})", exit.exit_code, exit.reason.as_deref().unwrap_or("Error")));
    let mut finding = describe(site, pod.role, Trouble::Crash)
        .since(pod.born())
        .evidence(format!(
            "{}, container {}: {reason}, {} restarts{}",
            pod.object.id(),
            container.name,
            container.restart_count,
            ending.unwrap_or_default()
        ))
        .evidence_from(root.iter().map(|root| format!("It ended with {root}")));
    if is_killed {
        finding.summary = format!("The {} is killed for using more than its memory limit.", pod.role);
        finding.remedy.clear();
        finding = finding.advise(format!("Give it more memory, or a larger JVM overhead, in {}.", site.spec_place()));
    }
    let logs =
        Command::on("logs", pod.object.id()).with(["-c", &container.name]).with(is_previous.then_some("--previous"));
    let restore = trace::restore_failure(last_words).filter(|_| !is_killed).map(|line| restore::failed(site, line));
    let is_flink = pod.main().is_some_and(|main| main.name == container.name);
    Sighting {
        findings: restore.into_iter().chain([finding.run("The whole log:", logs)]).collect(),
        exception: if is_flink && !is_killed { root } else { Some((*reason).to_owned()) },
    }
}

fn unschedulable(site: &Site, pod: &Pod) -> Option<Finding> {
    let condition = pod.unscheduled()?;
    let since = condition.last_transition_time.as_ref().map(|time| time.0).or(pod.born());
    let events = events_of(site, pod);
    let scale_up = events.latest(&["TriggeredScaleUp", "Nominated"]);
    let is_expected = scale_up.is_some() || condition.reason.as_deref() == Some("SchedulingGated");
    let why = condition.message.as_deref().or(condition.reason.as_deref()).unwrap_or("not scheduled");
    let mut finding = describe(site, pod.role, Trouble::Unschedulable)
        .since(since)
        .evidence(format!("{}: {}", pod.object.id(), trace::gist(why)))
        .evidence_from(scale_up.map(|event| event.evidence(site.view.now())));
    if !site.view.is_older(since, if is_expected { PROVISIONING } else { SETTLING }) {
        finding.severity = Severity::Note;
        finding.summary = format!("The {} pod is waiting for a node.", pod.role);
    }
    Some(finding)
}

fn unmounted(site: &Site, pod: &Pod) -> Option<Finding> {
    let events = events_of(site, pod);
    let event = events.latest(&["FailedMount", "FailedAttachVolume"])?;
    // Flink creates its own ConfigMaps just after the Deployment, so one early miss is usual.
    let patience = if event.message.contains("not found") { SETTLING } else { PROVISIONING };
    let is_lasting = site.view.is_older(pod.born().into_iter().chain(event.first).min(), patience);
    let finding = describe(site, pod.role, Trouble::Config).since(pod.born());
    is_lasting.then(|| finding.evidence(format!("{}: {}", pod.object.id(), event.evidence(site.view.now()))))
}

fn events_of(site: &Site, pod: &Pod) -> Events {
    site.seen("Events", Events::of(site.view, &pod.object)).unwrap_or_default().recent(site.view.now())
}

pub fn from_status(site: &Site) -> Vec<Finding> {
    let Some(trouble) = trouble_in(&site.error).filter(|trouble| *trouble != Trouble::NotCreated) else {
        return Vec::new();
    };
    let finding = describe(site, Role::JobManager, trouble).likely().evidence_from(site.error_line());
    let restore = trace::restore_failure(&site.error.chain.join("\n")).map(|line| restore::failed(site, line));
    restore.into_iter().chain([finding.advice([site.list_pods("The pod says more:")])]).collect()
}

/// Older operators store no reason, only the kubelet's message.
pub fn trouble_in(error: &StatusError) -> Option<Trouble> {
    let worded = || {
        let words = [
            ("restarting failed container", Trouble::Crash),
            ("CrashLoop", Trouble::Crash),
            ("pulling image", Trouble::ImagePull),
            ("pull and unpack image", Trouble::ImagePull),
            ("MountVolume", Trouble::Config),
            ("is forbidden", Trouble::NotCreated),
        ];
        words.into_iter().find(|(words, _)| error.mentions(words)).map(|(_, trouble)| trouble)
    };
    error.reason.as_deref().and_then(Trouble::named).or_else(|| error.is("DeploymentFailedException").then(worded)?)
}
