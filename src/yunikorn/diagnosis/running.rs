//! Findings about the running process: whether it has loaded the text, and whether it can.

use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::yunikorn::causes::{DEADLOCKED, DOWN, HOT_REFRESH_DISABLED, NOT_LIVE, PARTITION_REMOVED};
use crate::yunikorn::live::Live;
use crate::yunikorn::queues::{BUILT_IN, Effect};
use crate::yunikorn::scheduler::Scheduler;

/// A reload follows a write within moments; this allows for a slow watch.
const RELOAD_SECONDS: i64 = 20;

pub fn findings(scheduler: &Scheduler) -> Vec<Finding> {
    let standstill = deadlock(scheduler).or_else(|| scheduler.outage.clone()).or_else(|| not_live(scheduler));
    standstill.into_iter().chain(hot_refresh_off(scheduler)).collect()
}

pub fn is_reload_awaited(scheduler: &Scheduler) -> bool {
    let age = scheduler.config_maps.last_written().map(|at| scheduler.now.duration_since(at).as_secs());
    let can_reload = scheduler.merged.hot_refresh_off.is_none() && !scheduler.running_partitions.is_empty();
    age.is_some_and(|age| age < RELOAD_SECONDS) && can_reload && lagging(scheduler).is_some()
}

pub fn next(scheduler: &Scheduler) -> String {
    let merged = &scheduler.merged;
    let source = merged.describe_source();
    let rejects_all = !merged.is_accepted() || merged.judgement.has(Effect::NoDefaultPartition);
    let outage = scheduler.outage.as_ref().filter(|_| !scheduler.is_supposed);
    match &scheduler.live {
        _ if outage.is_some_and(|it| it.cause == DOWN) && !merged.is_accepted() => {
            "No pod is scheduled. The scheduler is down, and cannot start properly with this config.".to_owned()
        }
        _ if outage.is_some_and(|it| it.cause == DOWN) => {
            format!("No pod is scheduled until the scheduler is up. It then gets {source}.")
        }
        _ if outage.is_some() => "Scheduling stands still until the scheduler is restarted.".to_owned(),
        Ok(live) if rejects_all && !scheduler.is_supposed && live.runs(merged.text()) => {
            "The scheduler has already restarted into this config, and rejects every application.".to_owned()
        }
        _ if scheduler.config_maps.read_instead.is_some()
            && !scheduler.live.as_ref().is_ok_and(|live| live.runs(merged.text())) =>
        {
            "Nothing. A scheduler that finds no ConfigMaps runs its built-in config, with no quotas.".to_owned()
        }
        Ok(live) if !merged.is_accepted() => {
            format!("The scheduler refuses the update and keeps {}. Do not restart it yet.", describe(scheduler, live))
        }
        _ if !merged.is_accepted() => {
            "The scheduler refuses the update and keeps what it last loaded. Do not restart it yet.".to_owned()
        }
        _ if deadlock(scheduler).is_some() => "Scheduling stands still until the scheduler is restarted.".to_owned(),
        Ok(live) if live.runs(merged.text()) => {
            format!("The scheduler goes on with {source}; it reports that checksum, {:.12}.", live.checksum)
        }
        _ if merged.hot_refresh_off.is_some() => {
            format!("The scheduler keeps what it started with, and takes {source} at its next restart.")
        }
        _ if scheduler.is_supposed || is_reload_awaited(scheduler) => format!("The scheduler loads {source}."),
        Ok(live) => format!("Nothing. The scheduler keeps {}.", describe(scheduler, live)),
        Err(_) if scheduler.hangs() => format!(
            "Going by the ConfigMaps, the scheduler gets {source}. It answers nothing at all, \
             which points to a firewall between the API server and its pod, and not to a deadlock."
        ),
        Err(_) => format!("Going by the ConfigMaps, the scheduler goes on with {source}."),
    }
}

/// The scheduler's answer, if it should be running the text and is not.
fn lagging(scheduler: &Scheduler) -> Option<&Live> {
    let merged = &scheduler.merged;
    scheduler
        .live
        .as_ref()
        .ok()
        .filter(|live| !scheduler.is_supposed && merged.is_accepted() && !live.runs(merged.text()))
}

fn describe(scheduler: &Scheduler, live: &Live) -> String {
    let holder = scheduler.merged.layers.0.iter().rfind(|layer| layer.held.as_ref().is_ok_and(|text| live.runs(text)));
    match holder {
        Some(layer) => format!("the config in {}", layer.slot),
        None if live.runs(BUILT_IN.as_bytes()) => "its built-in config, with no quotas".to_owned(),
        None => format!("another config, with the checksum {:.12}", live.checksum),
    }
}

fn deadlock(scheduler: &Scheduler) -> Option<Finding> {
    let merged = &scheduler.merged;
    let (lost, state) = match (scheduler.is_supposed, scheduler.hangs()) {
        (true, _) => (merged.deadlocking(&scheduler.running_partitions)?, "is running in the scheduler"),
        (false, true) => (scheduler.lost_partitions()?, "was meant to run, the scheduler hangs when asked"),
        (false, false) => return None,
    };
    let summary = format!(
        "The partition {lost} {state}, and the config that it now gets lacks that partition. {} deadlocks on such a reload (YUNIKORN-3410).",
        merged.version
    );
    let finding = Finding::new(PARTITION_REMOVED, Severity::Stuck, scheduler.subject.id(), summary);
    let finding = finding.likely_if(!scheduler.outage.as_ref().is_some_and(|it| it.cause == DEADLOCKED));
    Some(finding.advice([
        scheduler.restart("Only a restart ends that. First make sure that the config has the partition default, then:"),
    ]))
}

fn not_live(scheduler: &Scheduler) -> Option<Finding> {
    let (merged, live) = (&scheduler.merged, lagging(scheduler).filter(|_| !is_reload_awaited(scheduler))?);
    let summary = format!("The scheduler runs {}, not {}.", describe(scheduler, live), merged.describe_source());
    let finding = Finding::new(NOT_LIVE, Severity::Stuck, scheduler.subject.id(), summary)
        .evidence(format!("It reports the checksum {:.64}; the ConfigMaps give {}.", live.checksum, merged.checksum()))
        .since(scheduler.config_maps.last_written());
    Some(match &scheduler.deployment {
        _ if merged.hot_refresh_off.is_some() => {
            finding.advice([scheduler.restart("Hot refresh is off, so restart it:")])
        }
        _ if live.partitions.is_empty() => {
            finding.advice([scheduler.restart("Without a partition it refuses every reload, so restart it:")])
        }
        deployment => {
            let log = deployment
                .as_ref()
                .map(|deployment| Command::on("logs", deployment.object.id()).with(["--all-containers", "--tail=200"]));
            let restart = "It also ignores updates if hot refresh was once off, and keeps to its first service.policyGroup. Both need a restart:";
            finding.advice([
                Advice { command: log, ..Advice::say("Look for a failed reload:") },
                scheduler.restart(restart),
            ])
        }
    })
}

fn hot_refresh_off(scheduler: &Scheduler) -> Option<Finding> {
    let slot = scheduler.merged.hot_refresh_off.as_ref()?;
    let summary =
        format!("{slot} is false, so every change to the ConfigMaps needs a restart, even one that turns it back on.");
    Some(Finding::new(HOT_REFRESH_DISABLED, Severity::Note, &scheduler.config_map(slot.tier), summary))
}
