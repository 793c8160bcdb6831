//! Follows the rehearsal's pod, and says why it has no answer if it has none.

use super::prepared::FlinkRehearsal;
use super::{answer, words};
use crate::analysis::rehearsal::{FitReport, Rehearsal, RehearsalProgress};
use crate::flink::evidence::events::Events;
use crate::flink::evidence::pod::{MAIN_CONTAINER, Pod, Trouble, is_killed_for_memory, last_exit};
use crate::flink::evidence::trace;
use crate::snapshot::{Kind, LogPart, Need, Unread, View};

pub fn of(rehearsal: &FlinkRehearsal, view: &View) -> RehearsalProgress {
    let mut progress = follow(rehearsal, view).unwrap_or_else(|why| {
        RehearsalProgress::Hindered(FitReport::could_not_check("unread", format!("The pod could not be read: {why}.")))
    });
    if let RehearsalProgress::Hindered(report) | RehearsalProgress::Ended(report) = &mut progress {
        report.path = rehearsal.point.path(view, rehearsal.subject());
    }
    progress
}

fn follow(rehearsal: &FlinkRehearsal, view: &View) -> Result<RehearsalProgress, Unread> {
    let Some(object) = view.list(&rehearsal.own_pods()).all()?.pop() else { return without_a_pod(rehearsal, view) };
    let pod = Pod::read(object)?;
    let has_exited = pod.main().and_then(last_exit).is_some();
    if has_exited || pod.has_ended() {
        return at_the_end(rehearsal, view, &pod).map(RehearsalProgress::Ended);
    }
    if let Some(ailing) = pod.ailing(view.now()) {
        let why =
            format!("The container {} cannot start: {}: {}", ailing.container.name, ailing.reason, ailing.message);
        let report = match ailing.trouble {
            Trouble::ImagePull => FitReport::could_not_check("image-pull", why)
                .advise("Check the image's name and the pull secrets. The release itself would not start either."),
            _ => FitReport::could_not_check("pod-cannot-start", why),
        };
        return Ok(RehearsalProgress::Ended(report));
    }
    if pod.is_running() {
        return Ok(RehearsalProgress::UnderWay("The probe is running.".to_owned()));
    }
    if let Some(condition) = pod.unscheduled() {
        let why = condition.message.as_deref().unwrap_or_default();
        return Ok(RehearsalProgress::UnderWay(format!("The pod is waiting for a node: {why}")));
    }
    // The ConfigMap is made a moment after the pod, so the kubelet may complain of it once.
    let Events(events) = Events::of(&view.tentative(), &pod.object).unwrap_or_default();
    let is_of_a_volume = |reason: &str| ["FailedMount", "FailedAttachVolume"].contains(&reason);
    let complaint =
        events.iter().find(|event| is_of_a_volume(&event.reason) && !event.message.contains("volume \"rehearsal\""));
    Ok(match complaint {
        Some(event) if pod.is_being_created() => {
            let why = format!("The pod cannot mount a volume: {}", event.message);
            RehearsalProgress::Hindered(FitReport::could_not_check("pod-cannot-start", why))
        }
        _ => RehearsalProgress::UnderWay("The pod is starting.".to_owned()),
    })
}

fn without_a_pod(rehearsal: &FlinkRehearsal, view: &View) -> Result<RehearsalProgress, Unread> {
    let ended = |reason, why: String| Ok(RehearsalProgress::Ended(FitReport::could_not_check(reason, why)));
    let job = view.get(&rehearsal.own(&Kind::JOB)).known()?;
    let Some(job) = job.filter(|job| job.part("/status/failed").is_null()) else {
        return ended("pod-gone", "The pod was deleted before it had an answer.".to_owned());
    };
    let Events(events) = Events::of(view, &job)?;
    match events.iter().find(|event| event.reason == "FailedCreate") {
        Some(event) => ended("pod-refused", format!("The cluster refuses the pod. {}", event.message)),
        None => Ok(RehearsalProgress::UnderWay("The pod is starting.".to_owned())),
    }
}

fn at_the_end(rehearsal: &FlinkRehearsal, view: &View, pod: &Pod) -> Result<FitReport, Unread> {
    let log_of = |container: &str| {
        let need = Need::Log { pod: pod.object.id().clone(), container: container.to_owned(), part: LogPart::End };
        view.text(&need).known().map(Option::unwrap_or_default)
    };
    let Some(exit) = pod.main().and_then(last_exit) else {
        let Some(init) = pod.failed_init_container() else {
            let why = pod.object.part("/status/message");
            let why = format!("The pod has ended before the probe ran. {}", why.as_str().unwrap_or_default());
            return Ok(FitReport::could_not_check("pod-gone", why.trim_end()));
        };
        let why = format!("The init container {init} has failed: {}", trace::root(log_of(init)?).unwrap_or_default());
        let report = FitReport::could_not_check("init-failed", why);
        return Ok(report.advise("In this pod it can write only to an emptyDir, and has none of the job's labels."));
    };
    let log = log_of(MAIN_CONTAINER)?;
    if let Some(answer) = answer::read(log, &rehearsal.name) {
        return Ok(words::report(rehearsal, answer));
    }
    if is_killed_for_memory(exit) {
        let report = FitReport::could_not_check("no-answer", "The probe was killed at the JobManager's memory limit.");
        return Ok(report.advise("Rehearse a copy of the manifest that gives the JobManager more memory."));
    }
    let last_words =
        trace::root(log).or_else(|| exit.message.clone()).unwrap_or_else(|| "it has logged nothing".to_owned());
    Ok(FitReport::could_not_check(
        "no-answer",
        format!("The probe exited with {} and no answer: {last_words}", exit.exit_code),
    ))
}
