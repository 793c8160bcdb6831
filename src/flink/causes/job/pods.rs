//! Finds pods that cannot start or do not stay up.

use super::exit::Exit;
use super::facts::JobFacts;
use super::findings::stuck_if;
use super::ids::{CRASH_LOOP, IMAGE_PULL, POD_CONFIG_ERROR, POD_REFUSED, QUOTA_EXCEEDED, UNSCHEDULABLE};
use super::{known_failures, memory, restore};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::base::time::SignedDuration;
use crate::flink::api::PARENT;
use crate::flink::api::resource::{JobManager, JobState, StatusError};
use crate::flink::causes::config::LegacyConfigFile;
use crate::flink::evidence::events::Events;
use crate::flink::evidence::pod::{FailingContainer, Pod, Role, Trouble};
use crate::flink::evidence::trace;
use crate::yunikorn;
use crate::yunikorn::causes::{MAX_APPLICATIONS, QUEUE_FULL, USER_LIMIT};

/// Time for a second pull, or for the scheduler to find room.
const SETTLING: SignedDuration = SignedDuration::from_mins(1);
/// Time for a volume to attach, or for a node to be added.
const PROVISIONING: SignedDuration = SignedDuration::from_mins(10);
/// Words in a registry's answer which mean that no retry will help.
const HOPELESS_PULLS: [&str; 5] = ["not found", "manifest unknown", "denied", "unauthorized", "does not exist"];
/// Words in the kubelet's message, and the trouble that they stand for.
const TROUBLE_BY_WORDS: [(&str, Trouble); 6] = [
    ("restarting failed container", Trouble::Crash),
    ("CrashLoop", Trouble::Crash),
    ("pulling image", Trouble::ImagePull),
    ("pull and unpack image", Trouble::ImagePull),
    ("MountVolume", Trouble::Config),
    ("is forbidden", Trouble::NotCreated),
];

#[derive(Default)]
pub struct PodFindings {
    pub findings: Vec<Finding>,
    /// What Flink last exited with.
    pub exception: Option<String>,
}

pub fn job_managers(facts: &JobFacts, file: Option<&LegacyConfigFile>) -> PodFindings {
    // A standby may be ailing while the leader serves.
    let is_sound = |pod: &Pod| facts.job_state() == JobState::Running || pod.ailing(facts.view.now()).is_none();
    let is_served =
        facts.has_job_manager() && facts.pods(Role::JobManager).any(|pod| pod.is_running() && is_sound(pod));
    if facts.is_session_job() || is_served {
        return PodFindings::default();
    }
    let mut found = first_trouble(facts, Role::JobManager);
    // The status keeps only the first reason, and only the next reconciliation clears it. What a pod shows is newer.
    let is_outdated = facts.pods(Role::JobManager).any(|pod| !pod.has_ended() && !is_between_crashes(pod))
        || (facts.knows_pods()
            && file.and_then(LegacyConfigFile::rewritten).is_some_and(|at| !facts.view.is_older(Some(at), SETTLING)));
    if found.findings.is_empty() && !is_outdated && facts.resource.job_manager() == Some(JobManager::Error) {
        found.findings = from_status(facts);
    }
    found
}

fn is_between_crashes(pod: &Pod) -> bool {
    pod.main().is_some_and(|main| main.restart_count > 0 && !main.ready)
}

/// The trouble of the first ailing pod in this role. The others come from the same template, and have the same.
pub fn first_trouble(facts: &JobFacts, role: Role) -> PodFindings {
    let first_ailing = facts.pods(role).find_map(|pod| Some((pod, pod.ailing(facts.view.now())?)));
    if let Some((pod, ailing)) = first_ailing
        && ailing.trouble == Trouble::Crash
    {
        return crash(facts, pod, &ailing);
    }
    PodFindings { findings: Vec::from_iter(why_not_started(facts, role)), exception: None }
}

/// The trouble of the first pod in this role that has not started at all.
pub fn why_not_started(facts: &JobFacts, role: Role) -> Option<Finding> {
    for pod in facts.pods(role) {
        if let Some(ailing) = pod.ailing(facts.view.now())
            && ailing.trouble != Trouble::Crash
        {
            return Some(cannot_start(facts, pod, &ailing));
        }
    }
    if let Some(finding) = held_by_yunikorn(facts, role) {
        return Some(finding);
    }
    if let Some(finding) = facts.pods(role).find_map(|pod| unschedulable(facts, pod)) {
        return Some(finding);
    }
    let late =
        facts.pods(role).find(|pod| pod.is_being_created() && facts.view.is_older(pod.created_at(), SETTLING))?;
    unmounted(facts, late)
}

/// Why YuniKorn gives a pod no node. A pod that YuniKorn has failed is never removed, so it counts only while no other
/// pod has a node.
fn held_by_yunikorn(facts: &JobFacts, role: Role) -> Option<Finding> {
    let (mut unplaced, placed): (Vec<_>, Vec<_>) = facts.pods(role).partition(|pod| pod.has_never_started());
    unplaced.retain(|pod| !pod.has_ended() || placed.is_empty());
    unplaced.sort_by_key(|pod| (pod.has_ended(), pod.created_at()));
    // The other pods wait for the same reason as the first.
    let mut finding = yunikorn::Pod::of(facts.view, &unplaced.first()?.object)?.holdup()?;
    finding.summary = format!("The {role} pod gets no node. {}", finding.summary);
    if facts.review.subject.kind == PARENT && [QUEUE_FULL, USER_LIMIT, MAX_APPLICATIONS].contains(&finding.cause) {
        finding =
            finding.evidence("A transition needs room for both colours; do not free it by stopping the active child.");
    }
    Some(finding)
}

/// A finding about `trouble`, with what to do and no evidence yet.
pub fn describe(facts: &JobFacts, role: Role, trouble: Trouble) -> Finding {
    let place = facts.review.spec_place;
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
        Trouble::NotCreated => return refused(facts, role, &facts.error.chain.concat()),
    };
    facts.stuck(cause, format!("The {role} pod {fault}.")).advise(remedy)
}

/// A finding about a pod that the API server refuses to create, with `refusal` as its reason.
pub fn refused(facts: &JobFacts, role: Role, refusal: &str) -> Finding {
    let summary = format!("The {role} pod cannot be created: the API server refuses it.");
    let place = facts.review.spec_place;
    let kubectl = |arguments| Command::kubectl(arguments).in_namespace(&facts.id().namespace);
    if refusal.contains("quota") {
        let mut fix = "Raise the quota, or ask for less.".to_owned();
        if facts.review.subject.kind == PARENT {
            fix += " A transition needs room for both colours; do not free it by stopping the active child.";
        }
        facts
            .stuck(QUOTA_EXCEEDED, summary)
            .advise(fix)
            .run("See the quotas and their use:", kubectl(["describe", "quota"]))
    } else if refusal.contains("service account") {
        facts
            .stuck(POD_REFUSED, summary)
            .run("See which service accounts there are:", kubectl(["get", "serviceaccounts"]))
            .advise(format!("Create the service account with Flink's role, or correct serviceAccount in {place}."))
    } else {
        let fix = format!("Put right what the refusal names, in the policy or in {place}.");
        facts.stuck(POD_REFUSED, summary).advise(fix)
    }
}

fn cannot_start(facts: &JobFacts, pod: &Pod, ailing: &FailingContainer) -> Finding {
    let FailingContainer { container, trouble, reason, message } = ailing;
    let events = events_of(facts, pod);
    // The back-off's own message leaves out the registry's answer.
    let answer = if *trouble == Trouble::ImagePull {
        events.0.iter().find(|event| event.message.starts_with("Failed to pull"))
    } else {
        None
    };
    let is_first_try = *reason == "ErrImagePull"
        && !HOPELESS_PULLS.iter().any(|words| message.contains(words))
        && answer.is_none_or(|event| event.count < 2)
        && !facts.view.is_older(pod.created_at(), SETTLING);
    let mut finding = describe(facts, pod.role, *trouble)
        .since(pod.created_at())
        .evidence(format!(
            "{}, container {}: {reason}: {}",
            pod.object.id(),
            container.name,
            trace::first_line(message)
        ))
        .evidence_from(answer.map(|event| event.evidence(facts.view.now())));
    if let Some(fix) = known_failures::fix_for_pod(answer.map_or(message, |event| &event.message)) {
        finding.remedy = vec![Advice::say(fix)];
    }
    Finding { severity: stuck_if(!is_first_try, Severity::Note), ..finding }
}

fn crash(facts: &JobFacts, pod: &Pod, FailingContainer { container, reason, .. }: &FailingContainer) -> PodFindings {
    let exit = Exit::of(facts, pod, container);
    let error = exit.error();
    let restore = trace::restore_failure(exit.last_words);
    let mut finding = describe(facts, pod.role, Trouble::Crash)
        .since(pod.crashing_since(container))
        .evidence(exit.line(Some(reason)));
    let ending = error.iter().map(|error| format!("It ended with {error}"));
    finding = if restore.is_some() { finding.background(ending) } else { finding.evidence_from(ending) };
    if let Some(fix) = error.as_deref().and_then(known_failures::fix) {
        finding.remedy = vec![Advice::say(fix)];
    }
    if exit.is_killed_for_memory {
        finding.summary = format!("The {} is killed for using more than its memory limit.", pod.role);
        finding.remedy = vec![memory::advice(facts, pod.role)];
    }
    let is_flink = pod.main().is_some_and(|main| main.name == container.name);
    PodFindings {
        findings: restore::behind_crash(facts, restore, finding.advice([exit.read_log()])),
        exception: if is_flink && !exit.is_killed_for_memory { error } else { Some((*reason).to_owned()) },
    }
}

fn unschedulable(facts: &JobFacts, pod: &Pod) -> Option<Finding> {
    let condition = pod.unscheduled()?;
    let since = condition.last_transition_time.as_ref().map(|time| time.0).or(pod.created_at());
    let events = events_of(facts, pod);
    let scale_up = events.latest(&["TriggeredScaleUp", "Nominated"]);
    let is_expected = scale_up.is_some() || condition.reason.as_deref() == Some("SchedulingGated");
    let why = condition.message.as_deref().or(condition.reason.as_deref()).unwrap_or("not scheduled");
    let mut finding = describe(facts, pod.role, Trouble::Unschedulable)
        .since(since)
        .evidence(format!("{}: {}", pod.object.id(), trace::first_line(why)))
        .evidence_from(scale_up.map(|event| event.evidence(facts.view.now())));
    if !facts.view.is_older(since, if is_expected { PROVISIONING } else { SETTLING }) {
        finding.severity = Severity::Note;
        finding.summary = format!("The {} pod is waiting for a node.", pod.role);
    }
    Some(finding)
}

fn unmounted(facts: &JobFacts, pod: &Pod) -> Option<Finding> {
    let events = events_of(facts, pod);
    let event = events.latest(&["FailedMount", "FailedAttachVolume"])?;
    // Flink creates its own ConfigMaps just after the Deployment, so one early miss is usual.
    let patience = if event.message.contains("not found") { SETTLING } else { PROVISIONING };
    // Flink replaces a TaskManager that has not come up in five minutes, so that pod never gets old.
    let has_replaced_one = pod.role == Role::TaskManager && facts.lacks_slots();
    let is_lasting =
        has_replaced_one || facts.view.is_older(pod.created_at().into_iter().chain(event.first).min(), patience);
    if !is_lasting {
        return None;
    }
    let mut finding = describe(facts, pod.role, Trouble::Config).since(pod.created_at());
    if let Some(fix) = known_failures::fix_for_pod(&event.message) {
        finding.remedy = vec![Advice::say(fix)];
    }
    Some(finding.evidence(format!("{}: {}", pod.object.id(), event.evidence(facts.view.now()))))
}

fn events_of(facts: &JobFacts, pod: &Pod) -> Events {
    Events::of(facts.view, &pod.object).unwrap_or_default().recent(facts.view.now())
}

/// What the error in the status says about the JobManager's pod, for when the pod itself says nothing.
pub fn from_status(facts: &JobFacts) -> Vec<Finding> {
    let Some(trouble) = trouble_in(&facts.error).filter(|trouble| *trouble != Trouble::NotCreated) else {
        return Vec::new();
    };
    let finding = describe(facts, Role::JobManager, trouble).likely().evidence_from(facts.error_line());
    let restore = trace::restore_failure(&facts.error.chain.join("\n"));
    restore::behind_crash(facts, restore, finding.advice([facts.list_pods("See what the pod says:")]))
}

/// The trouble of a pod that the error in the status names.
pub fn trouble_in(error: &StatusError) -> Option<Trouble> {
    if let Some(trouble) = error.reason.as_deref().and_then(Trouble::named) {
        return Some(trouble);
    }
    // Older operators store no reason, only the kubelet's message.
    if !error.is("DeploymentFailedException") {
        return None;
    }
    TROUBLE_BY_WORDS.into_iter().find(|(words, _)| error.mentions(words)).map(|(_, trouble)| trouble)
}
