//! Findings about how and where the config is stored.

use crate::analysis::advice::{Advice, Purpose, RepairOffer};
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::base::words::some_of;
use crate::yunikorn::causes::{EMPTY, GZIP_DOUBLE_ENCODED, NEAR_LIMIT, SHADOWED, UNUSED, WRONG_KEY_SUFFIX};
use crate::yunikorn::configmap::{self, MAX_ANNOTATIONS, MAX_VALUES, Writes};
use crate::yunikorn::encoding::{self, Damage, Encoding};
use crate::yunikorn::layers::{Layer, Section, Slot};
use crate::yunikorn::rewrite::{self, Obstacle};
use crate::yunikorn::scheduler::Scheduler;
use crate::yunikorn::stored::Basis;

/// From this share of a limit on, the next few queues may not fit.
const NEARLY_FULL_PERCENT: usize = 90;

pub fn findings(scheduler: &Scheduler) -> Vec<Finding> {
    let mut findings = Vec::new();
    match scheduler.merged.layers.intended() {
        Some(intended) => {
            let checks = [unread, raced, shadowed, lost_on_upgrade, empty];
            findings.extend(checks.iter().filter_map(|check| check(scheduler, intended)));
        }
        None => findings.extend(under_another_key(scheduler)),
    }
    findings.extend(in_another_namespace(scheduler));
    findings.extend(dormant_faults(scheduler));
    findings.extend(nearly_full(scheduler));
    findings
}

fn about(scheduler: &Scheduler, slot: &Slot, cause: Cause, severity: Severity, summary: String) -> Finding {
    Finding::new(cause, severity, &scheduler.config_map(slot.tier), summary)
}

/// The strongest layer does not reach the core.
fn unread(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    let fault = merged.fault_of(intended)?;
    let (severity, instead) = match merged.source() {
        Some(source) if intended.holds(merged.text()) => {
            (Severity::AtRisk, format!("The same text is in {}, but edits here will do nothing.", source.slot))
        }
        Some(source) if source.slot == intended.slot => (Severity::Stuck, "The scheduler rejects it.".to_owned()),
        _ => (Severity::Stuck, format!("The scheduler gets {} instead.", merged.describe_source())),
    };
    let finding =
        about(scheduler, &intended.slot, fault.cause, severity, format!("{} {}. {instead}", intended.slot, fault.what));
    Some(with_repair(
        scheduler,
        finding.evidence_from(left_draining(scheduler)),
        "Store the text as this release reads it:",
    ))
}

/// The built-in config does not replace the queues of a scheduler that keeps running.
fn left_draining(scheduler: &Scheduler) -> Option<String> {
    let drain = match &scheduler.draining[..] {
        _ if scheduler.merged.source().is_some() => return None,
        [] if scheduler.live.is_ok() && !scheduler.is_supposed => return None,
        [] => "Until a restart, queues that hold applications drain under their old limits".to_owned(),
        queues => format!("Draining under their old limits: {}", some_of(queues)),
    };
    Some(format!(
        "{drain}. A new application is rejected if its namespace has the name of one; any other runs with no quota."
    ))
}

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
    Some(with_repair(
        scheduler,
        about(scheduler, &rival.slot, cause, Severity::Stuck, summary),
        "Remove the second key:",
    ))
}

fn shadowed(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    let plain =
        merged.layers.siblings().find(|other| other.is_plain() && !other.holds(b"")).filter(|_| intended.is_read())?;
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
    Some(match rewrite::rewrite(merged, rewrite::Request::default()) {
        Ok(rewrite) if rewrite.encoding == Encoding::Double => finding
            .advise("It is too large for plain text, which every release reads. Run repair right after the upgrade."),
        _ => with_repair(scheduler, finding, "Store it as plain text, which every release reads:"),
    })
}

fn empty(scheduler: &Scheduler, intended: &Layer) -> Option<Finding> {
    let merged = &scheduler.merged;
    let hides = merged.layers.0.iter().any(|layer| !layer.holds(b""));
    let severity = match intended.slot.section {
        _ if !intended.is_read() || !intended.holds(b"") => return None,
        // Nobody compresses nothing on purpose.
        Section::BinaryData => Severity::AtRisk,
        Section::Data => hides.then_some(Severity::Note)?,
    };
    let summary =
        format!("{} holds no text and still wins, so the scheduler gets {}.", intended.slot, merged.describe_source());
    Some(
        about(scheduler, &intended.slot, EMPTY, severity, summary)
            .run("If that is not meant, remove the key:", removal(scheduler, &intended.slot)),
    )
}

fn under_another_key(scheduler: &Scheduler) -> Option<Finding> {
    let merged = &scheduler.merged;
    let (slot, _) = merged.values.iter().rfind(|(slot, value)| {
        let is_named_like_one = [".yaml", ".yml", ".gz"].iter().any(|suffix| slot.key.to_lowercase().ends_with(suffix));
        let held = || encoding::recover(value, MAX_VALUES, &mut Vec::new());
        is_named_like_one
            && held().map_or_else(|damage| damage == Damage::TooLarge, |text| encoding::looks_like_config(&text))
    })?;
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

fn in_another_namespace(scheduler: &Scheduler) -> Option<Finding> {
    let (theirs, ours) = (scheduler.config_maps.read_instead.as_ref()?, &scheduler.config_maps.namespace);
    let deployment = scheduler.deployment.as_ref()?;
    let summary = |why: &str| format!("The ConfigMaps are in {ours}, but the scheduler looks in {theirs}: {why}.");
    let finding = match deployment.config_namespace {
        Some(_) => {
            Finding::new(UNUSED, Severity::Stuck, deployment.object.id(), summary("its NAMESPACE variable says so"))
        }
        None => Finding::new(
            UNUSED,
            Severity::AtRisk,
            deployment.object.id(),
            summary("it has no NAMESPACE variable, unless its image sets one"),
        )
        .likely(),
    };
    Some(
        finding.run(
            "Point it at them, which restarts it:",
            Command::kubectl(["set", "env", &deployment.object.id().to_string(), &format!("NAMESPACE={ours}")])
                .in_namespace(ours),
        ),
    )
}

/// Broken layers that do no harm while a stronger one is there.
fn dormant_faults(scheduler: &Scheduler) -> impl Iterator<Item = Finding> {
    let layers = &scheduler.merged.layers;
    let is_dormant = |layer: &&Layer| layers.rival().is_none_or(|rival| rival.slot != layer.slot);
    layers.0.iter().rev().skip(1).filter(is_dormant).filter_map(|layer| {
        let fault = scheduler.merged.fault_of(layer)?;
        let summary = format!("{} {}. That matters once no stronger layer is read.", layer.slot, fault.what);
        Some(about(scheduler, &layer.slot, fault.cause, Severity::Note, summary))
    })
}

fn nearly_full(scheduler: &Scheduler) -> impl Iterator<Item = Finding> {
    let merged = &scheduler.merged;
    scheduler.config_maps.objects.iter().filter_map(|(&tier, object)| {
        let annotations = configmap::annotations_size(object);
        let (what, size, limit, advice) = [
            (
                "values",
                configmap::size(&merged.values, tier),
                MAX_VALUES,
                "Remove the keys and queues that are not needed.",
            ),
            (
                "annotations",
                annotations,
                MAX_ANNOTATIONS,
                "Use kubectl apply --server-side, which keeps no copy in an annotation.",
            ),
        ]
        .into_iter()
        .find(|(_, size, limit, _)| size * 100 >= limit * NEARLY_FULL_PERCENT)?;
        let summary = format!(
            "The {what} of {} take {size} of {limit} bytes. Beyond that, the API server refuses an update.",
            tier.name()
        );
        let is_compressible = merged.source().is_some_and(|layer| layer.is_plain() && layer.slot.tier == tier)
            && Encoding::Gzip.is_read_by(merged.version);
        let compress =
            is_compressible.then(|| Advice::run("Compress the config:", scheduler.command(["encode", "--to", "gzip"])));
        Some(Finding::new(NEAR_LIMIT, Severity::AtRisk, object.id(), summary).advice(compress).advise(advice))
    })
}

fn with_repair(scheduler: &Scheduler, finding: Finding, what: &str) -> Finding {
    let command = match (rewrite::intended_text(&scheduler.merged), &scheduler.basis) {
        (Err(obstacle), _) => return finding.evidence(obstacle.to_string()).advice(ways_around(scheduler, &obstacle)),
        (Ok(_), Basis::Assumed(_)) => {
            scheduler.repair_command().with(["--scheduler-version", "VERSION"]).filling_in("VERSION")
        }
        (Ok(_), _) => scheduler.repair_command(),
    };
    finding.advice([Advice::repair(what, command, RepairOffer::on(scheduler.subject.id()))])
}

pub fn ways_around(scheduler: &Scheduler, obstacle: &Obstacle) -> Vec<Advice> {
    match obstacle {
        Obstacle::Ambiguous(one, other) => [(one, other), (other, one)]
            .into_iter()
            .filter(|(kept, _)| kept.held.is_ok())
            .zip([("To", Purpose::Change), ("Or, to", Purpose::Otherwise)])
            .map(|((kept, dropped), (to, purpose))| {
                let text = format!("{to} keep {}[{}], discard the other for good:", kept.slot.section, kept.slot.key);
                Advice::run(text, removal(scheduler, &dropped.slot)).to(purpose)
            })
            .collect(),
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

fn removal(scheduler: &Scheduler, slot: &Slot) -> Command {
    Command::patch(&scheduler.config_map(slot.tier), &configmap::patch(&Writes::from([(slot.clone(), None)])))
}
