//! Findings about the text that the core gets, and the settings beside it.

use crate::analysis::advice::{Advice, RepairOffer};
use crate::analysis::command::Command;
use crate::analysis::finding::{Finding, Severity};
use crate::yunikorn::causes::{CHECKSUM_HIDES_EDITS, INVALID, SETTING_INVALID, STALE_CHECKSUM, UNLOADABLE, USELESS};
use crate::yunikorn::checksum::Rule;
use crate::yunikorn::layers::Layer;
use crate::yunikorn::merged::BadSetting;
use crate::yunikorn::queues::{Effect, Problem};
use crate::yunikorn::scheduler::Scheduler;

const MAX_EVIDENCE: usize = 5;

pub fn findings(scheduler: &Scheduler) -> Vec<Finding> {
    let mut findings = Vec::new();
    // A value that is still encoded has a finding of its own, which says more than the parser can.
    if let Some(source) = scheduler.merged.source()
        && source.is_read()
    {
        let checks = [invalid, unloadable, useless, stale_checksum, hidden_edits];
        findings.extend(checks.iter().filter_map(|check| check(scheduler, source)));
    }
    findings.extend(scheduler.merged.bad_settings.iter().map(|setting| bad_setting(scheduler, setting)));
    findings
}

fn invalid(scheduler: &Scheduler, source: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    if merged.judgement.is_valid() {
        return None;
    }
    let summary = format!(
        "{} rejects {}. A running scheduler keeps its old queues; a restarted one exits.",
        merged.version, source.slot
    );
    let finding = Finding::new(INVALID, Severity::Stuck, &scheduler.config_map(source.slot.tier), summary);
    Some(with_problems(scheduler, finding, merged.judgement.errors.iter()))
}

fn unloadable(scheduler: &Scheduler, source: &Layer) -> Option<Finding> {
    let judgement = &scheduler.merged.judgement;
    let warnings = || judgement.warnings.iter().filter(|warning| !warning.effect.is_useless());
    let consequence = warnings().next()?.effect.consequence(scheduler.merged.version);
    let object = scheduler.config_map(source.slot.tier);
    if judgement.obstacle().is_none() {
        return Some(Finding::new(UNLOADABLE, Severity::Note, &object, consequence));
    }
    let summary = format!("{} passes validation but cannot be loaded. {consequence}", source.slot);
    let finding = Finding::new(UNLOADABLE, Severity::Stuck, &object, summary);
    Some(with_problems(scheduler, finding, warnings().map(|warning| &warning.problem)))
}

fn useless(scheduler: &Scheduler, source: &Layer) -> Option<Finding> {
    // Worse warnings are sorted first. If there is one, it has a finding of its own and this one is left out.
    let warning = scheduler.merged.judgement.warnings.first().filter(|warning| warning.effect.is_useless())?;
    let summary =
        format!("{}, {}. {}", source.slot, warning.problem, warning.effect.consequence(scheduler.merged.version));
    let severity = if warning.effect == Effect::NoDefaultPartition { Severity::Stuck } else { Severity::Note };
    let finding = Finding::new(USELESS, severity, &scheduler.config_map(source.slot.tier), summary);
    Some(finding.run("Correct it at the source. To list every warning:", scheduler.command(["validate"])))
}

fn with_problems<'p>(scheduler: &Scheduler, finding: Finding, problems: impl Iterator<Item = &'p Problem>) -> Finding {
    let evidence = problems.take(MAX_EVIDENCE).map(|problem| format!("{problem}."));
    let finding = finding.evidence_from(evidence);
    if scheduler.outage.is_some() {
        let apply = scheduler.command(["apply", "-f", "FILE"]).filling_in("FILE");
        return finding.run("Store a corrected config, here or at its source:", apply);
    }
    let finding = finding
        .run("Correct it at the source, before any restart. To list every problem:", scheduler.command(["validate"]));
    let runs_another = scheduler.live.as_ref().is_ok_and(|live| !live.runs(scheduler.merged.text()));
    if !runs_another {
        return finding;
    }
    finding.run(
        "Or go back: save the config that still runs, and give it to `scheduler apply -f`:",
        scheduler.command(["diff", "--print-running"]),
    )
}

fn stale_checksum(scheduler: &Scheduler, source: &Layer) -> Option<Finding> {
    let embedded = scheduler.merged.stale_checksum()?;
    let summary = format!(
        "The checksum on line {} of {} is not that of the text. The scheduler ignores it, but it misleads.",
        embedded.line, source.slot
    );
    let finding = Finding::new(STALE_CHECKSUM, Severity::AtRisk, &scheduler.config_map(source.slot.tier), summary)
        .evidence(format!("The text has the checksum {}.", scheduler.merged.checksum()));
    Some(with_checksum_repair(scheduler, source, finding, "To correct the checksum line:"))
}

fn hidden_edits(scheduler: &Scheduler, source: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    if !merged.judgement.is_valid() {
        return None;
    }
    let (first, last) = Rule::of(merged.version).blind_lines(merged.text())?.into_inner();
    let summary = format!(
        "A \"checksum:\" in {} cuts real config out of the checksum, from line {first} into line {last}. Hot reload can skip an edit there.",
        source.slot
    );
    let finding =
        Finding::new(CHECKSUM_HIDES_EDITS, Severity::AtRisk, &scheduler.config_map(source.slot.tier), summary);
    let markers = memchr::memmem::find_iter(merged.text(), b"checksum:").count();
    if markers == 1 && merged.judgement.embedded_checksum.is_some() {
        return Some(with_checksum_repair(scheduler, source, finding, "Move the field to the end:"));
    }
    Some(finding.advise("Reword the comment or property so that \"checksum:\" is not in it."))
}

/// A repair rewrites the intended layer, so it helps only if that is the one at fault.
fn with_checksum_repair(scheduler: &Scheduler, source: &Layer, finding: Finding, what: &str) -> Finding {
    let offer = RepairOffer { only: Some(finding.cause), ..RepairOffer::on(scheduler.subject.id()) };
    let is_intended = scheduler.merged.layers.intended().is_some_and(|intended| intended.slot == source.slot);
    if is_intended { finding.advice([Advice::repair(what, scheduler.repair_command(), offer)]) } else { finding }
}

fn bad_setting(scheduler: &Scheduler, BadSetting { slot, value, wanted }: &BadSetting) -> Finding {
    let object = scheduler.config_map(slot.tier);
    let summary = format!(
        "{slot} is {value:?}, not {wanted}. A running scheduler ignores every update, queues included; a restarted one exits."
    );
    Finding::new(SETTING_INVALID, Severity::Stuck, &object, summary)
        .run("Correct it before any restart:", Command::on("edit", &object))
}
