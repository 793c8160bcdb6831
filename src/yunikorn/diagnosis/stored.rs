//! Findings about how and where the config is stored.

use crate::analysis::advice::{Advice, Purpose, RepairOffer};
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::words::some_of;
use crate::snapshot::Object;
use crate::yunikorn::causes::{EMPTY, GZIP_DOUBLE_ENCODED, NEAR_LIMIT, SHADOWED, UNUSED, WRONG_KEY_SUFFIX};
use crate::yunikorn::configmap::{self, MAX_ANNOTATIONS, MAX_VALUES, Writes};
use crate::yunikorn::encoding::{self, Damage, Encoding};
use crate::yunikorn::layers::{Layer, Section, Slot, Tier};
use crate::yunikorn::rewrite::{self, Obstacle};
use crate::yunikorn::scheduler::Scheduler;
use crate::yunikorn::stored::VersionSource;

/// From this share of a limit on, the next few queues may not fit.
const NEARLY_FULL_PERCENT: usize = 90;

pub fn findings(scheduler: &Scheduler) -> Vec<Finding> {
    let mut findings = Vec::new();
    match scheduler.merged.layers.intended() {
        Some(intended) => {
            let checks = [not_read, raced, shadowed, lost_on_upgrade, empty];
            findings.extend(checks.iter().filter_map(|check| check(scheduler, intended)));
        }
        None => findings.extend(under_another_key(scheduler)),
    }
    findings.extend(in_another_namespace(scheduler));
    findings.extend(dormant_faults(scheduler));
    for (tier, object) in &scheduler.config_maps.objects {
        findings.extend(nearly_full(scheduler, *tier, object));
    }
    findings
}

/// A finding on the ConfigMap that holds `slot`.
fn about(scheduler: &Scheduler, slot: &Slot, cause: Cause, severity: Severity, summary: String) -> Finding {
    Finding::new(cause, severity, &scheduler.config_map(slot.tier), summary)
}

/// The strongest layer does not reach the core as it was meant.
fn not_read(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    let fault = merged.storage_fault_of(intended)?;
    let (severity, instead) = match merged.source() {
        Some(source) if intended.holds(merged.text()) => {
            (Severity::AtRisk, format!("The same text is in {}, but edits here will do nothing.", source.slot))
        }
        Some(source) if source.slot == intended.slot => (Severity::Stuck, "The scheduler rejects it.".to_owned()),
        _ => (Severity::Stuck, format!("The scheduler gets {} instead.", merged.describe_source())),
    };
    let summary = format!("{} {}. {instead}", intended.slot, fault.what);
    let finding =
        about(scheduler, &intended.slot, fault.cause, severity, summary).evidence_from(left_draining(scheduler));
    Some(with_repair(scheduler, finding, "Store the text as this release reads it:"))
}

/// When a running scheduler falls back on the built-in config, its old queues stay until they have drained.
fn left_draining(scheduler: &Scheduler) -> Option<String> {
    if scheduler.merged.source().is_some() {
        return None;
    }
    let drain = match &scheduler.draining[..] {
        [] if scheduler.live.is_ok() && !scheduler.is_supposed => return None,
        [] => "Until a restart, queues that hold applications drain under their old limits".to_owned(),
        queues => format!("Draining under their old limits: {}", some_of(queues)),
    };
    Some(format!(
        "{drain}. A new application is rejected if its namespace has the name of one; any other runs with no quota."
    ))
}

/// Two keys of equal rank set the config, so the winner is a matter of chance.
fn raced(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    if !intended.is_read() {
        return None;
    }
    let rival = merged.layers.rival()?;
    let (cause, gives) =
        if rival.is_read() { (SHADOWED, "another text") } else { (WRONG_KEY_SUFFIX, "nothing usable") };
    let summary = format!(
        "{} also sets {}, to {gives}. Which key wins changes from one reload to the next.",
        rival.slot, merged.key
    );
    let finding = about(scheduler, &rival.slot, cause, Severity::Stuck, summary);
    Some(with_repair(scheduler, finding, "Remove the second key:"))
}

/// A plain text loses to a compressed one in the same ConfigMap.
fn shadowed(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    if !intended.is_read() {
        return None;
    }
    let plain = scheduler.merged.layers.siblings().find(|other| other.is_plain() && !other.holds(b""))?;
    let Slot { section, key, .. } = &intended.slot;
    Some(if intended.holds(plain.held.as_ref().ok()?) {
        let summary = format!(
            "{} is a copy of {section}[{key}], which wins. An edit to the plain one would do nothing.",
            plain.slot
        );
        about(scheduler, &plain.slot, SHADOWED, Severity::Note, summary)
    } else {
        let summary =
            format!("{} differs from {section}[{key}], which wins. Edits to the plain one do nothing.", plain.slot);
        about(scheduler, &plain.slot, SHADOWED, Severity::AtRisk, summary)
            .run("See how they differ:", scheduler.repair_command().with(["--dry-run"]))
            .advice(ways_around(scheduler, &Obstacle::Ambiguous(intended, plain)))
    })
}

fn lost_on_upgrade(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    if !intended.is_read() || intended.is_plain() || !Encoding::Double.is_read_by(merged.version) {
        return None;
    }
    let summary = format!(
        "{} is base64-encoded twice, as 1.4.0 wants. Every later release drops it without failing (YUNIKORN-2287).",
        intended.slot
    );
    let finding = about(scheduler, &intended.slot, GZIP_DOUBLE_ENCODED, Severity::AtRisk, summary);
    Some(match rewrite::rewrite(merged, rewrite::RewriteRequest::default()) {
        Ok(rewrite) if rewrite.encoding == Encoding::Double => finding
            .advise("It is too large for plain text, which every release reads. Run repair right after the upgrade."),
        _ => with_repair(scheduler, finding, "Store it as plain text, which every release reads:"),
    })
}

fn empty(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    if !intended.is_read() || !intended.holds(b"") {
        return None;
    }
    let hides_a_text = merged.layers.0.iter().any(|layer| !layer.holds(b""));
    let severity = match intended.slot.section {
        // Nobody compresses an empty text on purpose.
        Section::BinaryData => Severity::AtRisk,
        Section::Data if hides_a_text => Severity::Note,
        Section::Data => return None,
    };
    let summary =
        format!("{} holds no text and still wins, so the scheduler gets {}.", intended.slot, merged.describe_source());
    let finding = about(scheduler, &intended.slot, EMPTY, severity, summary);
    Some(finding.run("If that is not meant, remove the key:", removal(scheduler, &intended.slot)))
}

fn under_another_key(scheduler: &Scheduler) -> Option<Finding> {
    let merged = &scheduler.merged;
    let (slot, _) = merged.values.iter().rfind(|(slot, value)| looks_like_queue_config(&slot.key, value))?;
    let key = &merged.key;
    let summary = format!(
        "{slot} looks like a queue config, but the scheduler reads {key} and so gets {}.",
        merged.describe_source()
    );
    let advice = format!(
        "Rename the key to {key} ({key}.gz if compressed). Or change service.policyGroup, which needs a restart."
    );
    Some(about(scheduler, slot, UNUSED, Severity::Stuck, summary).likely().advise(advice))
}

fn looks_like_queue_config(key: &str, value: &[u8]) -> bool {
    let key = key.to_lowercase();
    if ![".yaml", ".yml", ".gz"].iter().any(|suffix| key.ends_with(suffix)) {
        return false;
    }
    match encoding::recover(value, MAX_VALUES, &mut Vec::new()) {
        Ok(text) => encoding::looks_like_config(&text),
        Err(damage) => damage == Damage::TooLarge,
    }
}

fn in_another_namespace(scheduler: &Scheduler) -> Option<Finding> {
    let read = scheduler.config_maps.read_instead.as_ref()?;
    let actual = &scheduler.config_maps.namespace;
    let deployment = scheduler.deployment.as_ref()?;
    let id = deployment.object.id();
    let is_certain = deployment.config_namespace.is_some();
    let (severity, why) = if is_certain {
        (Severity::Stuck, "its NAMESPACE variable says so")
    } else {
        (Severity::AtRisk, "it has no NAMESPACE variable, unless its image sets one")
    };
    let summary = format!("The ConfigMaps are in {actual}, but the scheduler looks in {read}: {why}.");
    let set_variable =
        Command::kubectl(["set", "env", &id.to_string(), &format!("NAMESPACE={actual}")]).in_namespace(actual);
    let finding = Finding::new(UNUSED, severity, id, summary).likely_if(!is_certain);
    Some(finding.run("Point it at them, which restarts it:", set_variable))
}

/// Broken layers that do no harm while a stronger one is there.
fn dormant_faults(scheduler: &Scheduler) -> Vec<Finding> {
    let layers = &scheduler.merged.layers;
    let rival = layers.rival();
    let mut findings = Vec::new();
    for layer in layers.0.iter().rev().skip(1) {
        let sometimes_wins = rival.is_some_and(|rival| rival.slot == layer.slot);
        if !sometimes_wins && let Some(fault) = scheduler.merged.storage_fault_of(layer) {
            let summary = format!("{} {}. That matters once no stronger layer is read.", layer.slot, fault.what);
            findings.push(about(scheduler, &layer.slot, fault.cause, Severity::Note, summary));
        }
    }
    findings
}

fn nearly_full(scheduler: &Scheduler, tier: Tier, object: &Object) -> Option<Finding> {
    let merged = &scheduler.merged;
    let is_near = |size: usize, limit: usize| size * 100 >= limit * NEARLY_FULL_PERCENT;
    let values = configmap::size(&merged.values, tier);
    let annotations = configmap::annotations_size(object);
    let (what, size, limit, advice) = if is_near(values, MAX_VALUES) {
        ("values", values, MAX_VALUES, "Remove the keys and queues that are not needed.")
    } else if is_near(annotations, MAX_ANNOTATIONS) {
        let advice = "Use kubectl apply --server-side, which keeps no copy in an annotation.";
        ("annotations", annotations, MAX_ANNOTATIONS, advice)
    } else {
        return None;
    };
    let summary = format!(
        "The {what} of {} take {size} of {limit} bytes. Beyond that, the API server refuses an update.",
        tier.name()
    );
    let mut finding = Finding::new(NEAR_LIMIT, Severity::AtRisk, object.id(), summary);
    let is_compressible = merged.source().is_some_and(|layer| layer.is_plain() && layer.slot.tier == tier)
        && Encoding::Gzip.is_read_by(merged.version);
    if is_compressible {
        finding = finding.run("Compress the config:", scheduler.command(["encode", "--to", "gzip"]));
    }
    Some(finding.advise(advice))
}

/// Adds the offer of a repair to a finding, or else the reason why there can be none and what to do instead.
fn with_repair(scheduler: &Scheduler, finding: Finding, what: &str) -> Finding {
    if let Err(obstacle) = rewrite::intended_text(&scheduler.merged) {
        return finding.evidence(obstacle.to_string()).advice(ways_around(scheduler, &obstacle));
    }
    let mut command = scheduler.repair_command();
    if matches!(scheduler.basis, VersionSource::Assumed(_)) {
        command = command.with(["--scheduler-version", "VERSION"]).filling_in("VERSION");
    }
    finding.advice([Advice::repair(what, command, RepairOffer::on(scheduler.subject.id()))])
}

/// What the user can do by hand where an obstacle prevents a repair.
pub fn ways_around(scheduler: &Scheduler, obstacle: &Obstacle) -> Vec<Advice> {
    match obstacle {
        Obstacle::Ambiguous(one, other) => ways_to_choose(scheduler, one, other),
        Obstacle::Lost(..) => {
            let encoding = Encoding::compressed_for(scheduler.merged.version).unwrap_or(Encoding::Plain).to_string();
            vec![Advice::run(
                "Store the original file again:",
                scheduler.command(["apply", "--to", &encoding, "-f", "FILE"]).filling_in("FILE"),
            )]
        }
        Obstacle::Unusable(_) => {
            vec![Advice::run("List what is wrong, and correct it at the source:", scheduler.command(["validate"]))]
        }
        Obstacle::NoText | Obstacle::Unstorable(_) => Vec::new(),
    }
}

/// For each of two layers whose text can be recovered, the advice to keep it and remove the other.
fn ways_to_choose(scheduler: &Scheduler, one: &Layer, other: &Layer) -> Vec<Advice> {
    let mut ways = Vec::new();
    for (kept, dropped) in [(one, other), (other, one)] {
        if kept.held.is_err() {
            continue;
        }
        let (to, purpose) = if ways.is_empty() { ("To", Purpose::Change) } else { ("Or, to", Purpose::Otherwise) };
        let text = format!("{to} keep {}[{}], discard the other for good:", kept.slot.section, kept.slot.key);
        ways.push(Advice::run(text, removal(scheduler, &dropped.slot)).to(purpose));
    }
    ways
}

fn removal(scheduler: &Scheduler, slot: &Slot) -> Command {
    Command::patch(&scheduler.config_map(slot.tier), &configmap::patch(&Writes::from([(slot.clone(), None)])))
}
