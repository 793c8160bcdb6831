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
const STANDSTILL: &str = "Scheduling stands still until the scheduler is restarted.";

pub fn findings(scheduler: &Scheduler) -> Vec<Finding> {
    let standstill = deadlock(scheduler).or_else(|| scheduler.outage.clone()).or_else(|| not_live(scheduler));
    standstill.into_iter().chain(hot_refresh_off(scheduler)).collect()
}

pub fn is_reload_awaited(scheduler: &Scheduler) -> bool {
    let age = scheduler.config_maps.last_written().map(|at| scheduler.now.duration_since(at).as_secs());
    let can_reload = scheduler.merged.hot_refresh_off.is_none() && !scheduler.running_partitions.is_empty();
    age.is_some_and(|age| age < RELOAD_SECONDS) && can_reload && lagging(scheduler).is_some()
}

/// What the scheduler does next if nobody acts.
pub fn next(scheduler: &Scheduler) -> String {
    let merged = &scheduler.merged;
    let source = merged.describe_source();
    if let Some(outage) = &scheduler.outage
        && !scheduler.is_supposed
    {
        return next_in_outage(scheduler, outage);
    }
    let live = scheduler.live.as_ref().ok();
    let runs_the_text = live.is_some_and(|live| live.runs(merged.text()));
    let rejects_all = !merged.is_accepted() || merged.judgement.has(Effect::NoDefaultPartition);
    if runs_the_text && rejects_all && !scheduler.is_supposed {
        return "The scheduler has already restarted into this config, and rejects every application.".to_owned();
    }
    if scheduler.config_maps.read_instead.is_some() && !runs_the_text {
        return "Nothing. A scheduler that finds no ConfigMaps runs its built-in config, with no quotas.".to_owned();
    }
    if !merged.is_accepted() {
        let kept = live.map_or_else(|| "what it last loaded".to_owned(), |live| describe(scheduler, live));
        return format!("The scheduler refuses the update and keeps {kept}. Do not restart it yet.");
    }
    if deadlock(scheduler).is_some() {
        return STANDSTILL.to_owned();
    }
    if let Some(live) = live
        && runs_the_text
    {
        return format!("The scheduler goes on with {source}; it reports that checksum, {:.12}.", live.checksum);
    }
    if merged.hot_refresh_off.is_some() {
        return format!("The scheduler keeps what it started with, and takes {source} at its next restart.");
    }
    if scheduler.is_supposed || is_reload_awaited(scheduler) {
        return format!("The scheduler loads {source}.");
    }
    match &scheduler.live {
        Ok(live) => format!("Nothing. The scheduler keeps {}.", describe(scheduler, live)),
        Err(_) if scheduler.hangs() => format!(
            "Going by the ConfigMaps, the scheduler gets {source}. It answers nothing at all, \
             which points to a firewall between the API server and its pod, and not to a deadlock."
        ),
        Err(_) => format!("Going by the ConfigMaps, the scheduler goes on with {source}."),
    }
}

fn next_in_outage(scheduler: &Scheduler, outage: &Finding) -> String {
    if outage.cause != DOWN {
        STANDSTILL.to_owned()
    } else if scheduler.merged.is_accepted() {
        format!("No pod is scheduled until the scheduler is up. It then gets {}.", scheduler.merged.describe_source())
    } else {
        "No pod is scheduled. The scheduler is down, and cannot start properly with this config.".to_owned()
    }
}

/// The scheduler's answer, if it should be running the text and is not.
fn lagging(scheduler: &Scheduler) -> Option<&Live> {
    let merged = &scheduler.merged;
    let live = scheduler.live.as_ref().ok()?;
    let is_lagging = !scheduler.is_supposed && merged.is_accepted() && !live.runs(merged.text());
    is_lagging.then_some(live)
}

/// Names the config that the scheduler says it runs.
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
    let (lost, state) = if scheduler.is_supposed {
        (merged.deadlocking_partitions(&scheduler.running_partitions)?, "is running in the scheduler")
    } else if scheduler.hangs() {
        (scheduler.lost_partitions()?, "was meant to run, the scheduler hangs when asked")
    } else {
        return None;
    };
    let summary = format!(
        "The partition {lost} {state}, and the config that it now gets lacks that partition. {} deadlocks on such a reload (YUNIKORN-3410).",
        merged.version
    );
    let finding = Finding::new(PARTITION_REMOVED, Severity::Stuck, scheduler.subject.id(), summary);
    let is_proven = scheduler.outage.as_ref().is_some_and(|outage| outage.cause == DEADLOCKED);
    let restart =
        scheduler.restart("Only a restart ends that. First make sure that the config has the partition default, then:");
    Some(finding.likely_if(!is_proven).advice([restart]))
}

fn not_live(scheduler: &Scheduler) -> Option<Finding> {
    let merged = &scheduler.merged;
    let live = lagging(scheduler)?;
    if is_reload_awaited(scheduler) {
        return None;
    }
    let summary = format!("The scheduler runs {}, not {}.", describe(scheduler, live), merged.describe_source());
    let finding = Finding::new(NOT_LIVE, Severity::Stuck, scheduler.subject.id(), summary)
        .evidence(format!("It reports the checksum {:.64}; the ConfigMaps give {}.", live.checksum, merged.checksum()))
        .since(scheduler.config_maps.last_written());
    if merged.hot_refresh_off.is_some() {
        return Some(finding.advice([scheduler.restart("Hot refresh is off, so restart it:")]));
    }
    if live.partitions.is_empty() {
        return Some(
            finding.advice([scheduler.restart("Without a partition it refuses every reload, so restart it:")]),
        );
    }
    let deployment = scheduler.deployment.as_ref();
    let log = deployment
        .map(|deployment| Command::on("logs", deployment.object.id()).with(["--all-containers", "--tail=200"]));
    let restart = "It also ignores updates if hot refresh was once off, and keeps to its first service.policyGroup. Both need a restart:";
    Some(
        finding
            .advice([Advice { command: log, ..Advice::say("Look for a failed reload:") }, scheduler.restart(restart)]),
    )
}

fn hot_refresh_off(scheduler: &Scheduler) -> Option<Finding> {
    let slot = scheduler.merged.hot_refresh_off.as_ref()?;
    let summary =
        format!("{slot} is false, so every change to the ConfigMaps needs a restart, even one that turns it back on.");
    Some(Finding::new(HOT_REFRESH_DISABLED, Severity::Note, &scheduler.config_map(slot.tier), summary))
}
