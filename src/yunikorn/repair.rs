//! Turns a rewrite into a plan: one patch, what the scheduler will make of it, and what could go wrong.

use serde_json::{Value, json};

use super::causes::{CHECKSUM_HIDES_EDITS, GZIP_DOUBLE_ENCODED, SHADOWED, STALE_CHECKSUM};
use super::configmap::{self, MAX_ANNOTATIONS};
use super::diagnosis::{self, ways_around};
use super::encoding::Encoding;
use super::impact;
use super::layers::{Layer, Section, Slot};
use super::merged::Merged;
use super::queues::{BUILT_IN, Effect, Warning};
use super::rewrite::{ChecksumEdit, Obstacle, Rewrite, RewriteRequest, intended_text, rewrite};
use super::scheduler::Scheduler;
use super::stored::VersionSource;
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::hazard::{Hazard, HazardKind};
use crate::analysis::plan::{Action, Part, Plan, Refusal, Step};
use crate::base::error::Error;
use crate::compare::{Difference, FieldPath};
use crate::secrets::Secrets;
use crate::snapshot::{Object, View};

const MAX_WARNINGS: usize = 5;

/// The plan of `repair`, for the faults that the diagnosis finds.
pub fn plan_for_faults(scheduler: &Scheduler, options: &RepairOptions) -> Plan {
    let is_checksum = |cause: Cause| [STALE_CHECKSUM, CHECKSUM_HIDES_EDITS].contains(&cause);
    // A checksum is part of the user's text, so it is touched only when named.
    let is_wanted = |cause| if is_checksum(cause) { options.only.contains(&cause) } else { options.include(cause) };
    let faults = diagnosis::diagnose(scheduler).findings.into_iter().filter(Finding::is_fault);
    let (wanted, unwanted): (Vec<_>, Vec<_>) = faults.partition(|fault| is_wanted(fault.cause));
    let (repairable, others): (Vec<_>, Vec<_>) = wanted.into_iter().partition(Finding::is_repairable);
    let fixes: Vec<_> = repairable.iter().map(|fault| fault.cause).collect();

    let mut plan = plan_for_causes(scheduler, &fixes);
    if !plan.steps.is_empty() {
        plan.fixes = fixes;
        return Plan { refusals: refusals_after(scheduler, others), ..plan };
    }
    plan.refusals.extend(others.into_iter().map(refusal));
    if let Some(first) = plan.refusals.first_mut()
        && let Err(obstacle @ Obstacle::Ambiguous(..)) = intended_text(&scheduler.merged)
    {
        plan.conflicts.extend(conflict(&obstacle));
        if first.cause == Some(SHADOWED) {
            // The finding's own advice starts with running this very command, so that part is left out.
            first.remedy = ways_around(scheduler, &obstacle);
        }
    }
    for fault in unwanted {
        if fault.cause == STALE_CHECKSUM {
            plan.afterwards.extend(fault.remedy);
        }
    }
    plan
}

/// One rewrite repairs all of `causes`.
fn plan_for_causes(scheduler: &Scheduler, causes: &[Cause]) -> Plan {
    let Some(&first) = causes.first() else { return empty_plan(scheduler) };
    let checksum = if causes.contains(&CHECKSUM_HIDES_EDITS) {
        Some(ChecksumEdit::Stamp)
    } else if causes.contains(&STALE_CHECKSUM) {
        Some(ChecksumEdit::Correct)
    } else {
        None
    };
    let mut plan = plan(scheduler, RewriteRequest { checksum, ..RewriteRequest::default() });
    for refusal in &mut plan.refusals {
        refusal.cause = Some(first);
    }
    plan
}

/// The faults that remain after the plan. If it replaces the text that the scheduler gets, that text's faults go too.
fn refusals_after(scheduler: &Scheduler, others: Vec<Finding>) -> Vec<Refusal> {
    let changes_text = !scheduler.merged.layers.intended().is_some_and(Layer::is_read);
    others.into_iter().filter(|fault| !(changes_text && diagnosis::concerns_text(fault.cause))).map(refusal).collect()
}

fn refusal(fault: Finding) -> Refusal {
    let mut sentences = vec![fault.summary.as_str()];
    sentences.extend(fault.evidence.iter().map(|fact| fact.text(Secrets::Masked)));
    let why = sentences.join(" ");
    Refusal { cause: Some(fault.cause), why, remedy: fault.remedy }
}

/// The plan for one rewrite, or the reason why it is refused.
pub fn plan(scheduler: &Scheduler, request: RewriteRequest) -> Plan {
    if let VersionSource::Assumed(why) = &scheduler.basis {
        let why = format!("The release is not known ({why}), and what one release reads another drops.");
        return refused_plan(scheduler, why, vec![Advice::say("Name it with --scheduler-version.")]);
    }
    let rewrite = match rewrite(&scheduler.merged, request) {
        Ok(rewrite) => rewrite,
        Err(obstacle) if request.text.is_some() => return refuse_new_text(scheduler, &obstacle),
        Err(obstacle) => {
            let refused = refused_plan(scheduler, obstacle.to_string(), ways_around(scheduler, &obstacle));
            return Plan { conflicts: Vec::from_iter(conflict(&obstacle)), ..refused };
        }
    };
    if rewrite.writes.is_empty() {
        return empty_plan(scheduler);
    }
    let Some(object) = scheduler.config_maps.objects.get(&rewrite.tier) else {
        return plan_creation(scheduler, &rewrite);
    };
    if configmap::is_immutable(object) {
        let why = format!("{} is immutable, and that cannot be switched off.", object.id());
        return refused_plan(scheduler, why, replace_by_hand(object));
    }
    let after = match Merged::new(rewrite.values.clone(), scheduler.merged.version) {
        Ok(after) => after,
        Err(limit) => return refused_plan(scheduler, format!("The result was not judged: {limit}."), Vec::new()),
    };
    let plan = Plan { steps: vec![step(scheduler, object, &rewrite, &after)], ..empty_plan(scheduler) };
    with_consequences(plan, scheduler, object, &rewrite, &after)
}

fn refuse_new_text(scheduler: &Scheduler, obstacle: &Obstacle) -> Plan {
    let (advice, command) = match obstacle {
        Obstacle::Unusable(_) => ("List what is wrong:", scheduler.command(["validate", "-f", "FILE"])),
        _ => ("Choose another encoding:", scheduler.command(["apply", "--to", "gzip", "-f", "FILE"])),
    };
    refused_plan(scheduler, obstacle.to_string(), vec![Advice::run(advice, command.filling_in("FILE"))])
}

/// The plan for a new text: the rewrite, and what it does to running work.
pub fn plan_for_text(view: &View, scheduler: &Scheduler, request: RewriteRequest) -> Plan {
    let mut plan = plan(scheduler, request);
    if plan.steps.is_empty() && plan.refusals.is_empty() {
        // The text is stored already, but the scheduler may still not be running it.
        let faults =
            diagnosis::diagnose(scheduler).findings.into_iter().filter(|finding| finding.severity == Severity::Stuck);
        return Plan { refusals: faults.map(refusal).collect(), ..plan };
    }
    if plan.steps.is_empty() {
        return plan;
    }
    let outcome = plan.outcome(&view.tentative());
    let Ok(after) = Scheduler::read(&outcome, scheduler.subject.id(), Some(scheduler.merged.version)) else {
        return plan;
    };
    for finding in impact::findings(view, scheduler, &after.merged) {
        if finding.is_fault() {
            plan.hazard(HazardKind::RunningWork, refusal(finding).why);
        } else {
            plan.warnings.push(finding.summary);
        }
    }
    warn_of_new_text(&mut plan, &after.merged);
    plan
}

/// Adds the first few warnings of each effect to the plan. The dangerous ones become hazards.
fn warn_of_new_text(plan: &mut Plan, after: &Merged) {
    for alike in after.judgement.warnings.chunk_by(|one, other| one.effect == other.effect) {
        for Warning { effect, problem } in alike.iter().take(MAX_WARNINGS) {
            let why = format!("In the new text, {problem}. {}", effect.consequence(after.version));
            if effect.is_unsafe() {
                plan.hazard(HazardKind::RunningWork, why);
            } else if effect.is_quantity_in_bytes() {
                plan.hazard(HazardKind::QuantityInBytes, why);
            } else {
                plan.warnings.push(why);
            }
        }
    }
}

/// The plan for a rewrite into a ConfigMap that does not exist yet.
fn plan_creation(scheduler: &Scheduler, rewrite: &Rewrite) -> Plan {
    let id = scheduler.config_map(rewrite.tier);
    let mut manifest =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": id.name, "namespace": id.namespace}});
    json_patch::merge(&mut manifest, &configmap::patch(&rewrite.writes));
    let after = Merged::new(rewrite.values.clone(), scheduler.merged.version);
    let (Ok(object), Ok(after)) = (Object::from_value(&manifest), after) else {
        return empty_plan(scheduler).refused(&Error::refused(format!("{id} cannot be made of this text")));
    };
    let step = Step { action: Action::Create, ..step(scheduler, &object, rewrite, &after) };
    let irreversible = vec![format!(
        "{id} is new, and undo deletes nothing. For a way back, first save what `scheduler diff --print-running` prints."
    )];
    let plan = Plan { steps: vec![step], irreversible, ..empty_plan(scheduler) };
    with_consequences(plan, scheduler, &object, rewrite, &after)
}

fn refused_plan(scheduler: &Scheduler, why: String, remedy: Vec<Advice>) -> Plan {
    Plan { refusals: vec![Refusal { cause: None, why, remedy }], ..empty_plan(scheduler) }
}

fn empty_plan(scheduler: &Scheduler) -> Plan {
    Plan::new(scheduler.subject.id(), scheduler.subject.meta().uid.clone())
}

fn replace_by_hand(object: &Object) -> Vec<Advice> {
    vec![
        Advice::run(
            "Save it, and correct the copy with `repair -f FILE -o manifests`:",
            Command::on("get", object.id()).with(["-o", "yaml"]),
        ),
        Advice::run(
            "Then delete and create it in one go. In between, the scheduler falls back on a lower layer or its built-in config:",
            Command::kubectl(["replace", "--force", "-f", "FILE"]).filling_in("FILE"),
        ),
    ]
}

fn step(scheduler: &Scheduler, object: &Object, rewrite: &Rewrite, after: &Merged) -> Step {
    let encoding = rewrite.encoding;
    let what = match rewrite.from {
        Some(from) if from.holds(&rewrite.text) => {
            format!("the text of {}[{}] byte for byte", from.slot.section, from.slot.key)
        }
        Some(from) if !rewrite.is_new => {
            format!("the text of {}[{}] with a right checksum line", from.slot.section, from.slot.key)
        }
        _ => "the new text".to_owned(),
    };
    let why = format!("Stores {what}, in the {encoding} encoding, which is read by {}.", encoding.readers());
    let patch = Step::patch(object, Part::Main, configmap::patch(&rewrite.writes), why);
    Step {
        shown_as: Some(shown_differences(&scheduler.merged, rewrite)),
        ..patch.then(scheduler_reaction(&scheduler.merged, rewrite, after))
    }
}

/// What the scheduler does once it sees the rewrite.
fn scheduler_reaction(before: &Merged, rewrite: &Rewrite, after: &Merged) -> String {
    let is_readable = rewrite.encoding.is_read_by(after.version);
    if before.is_accepted() && before.checksum() == after.checksum() {
        "The checksum stays the same, so the scheduler leaves its queues as they are.".to_owned()
    } else if before.hot_refresh_off.is_some() || !after.bad_settings.is_empty() {
        "Nothing yet: the scheduler ignores the update.".to_owned()
    } else if !rewrite.is_new && rewrite.from.is_some_and(Layer::is_read) && is_readable {
        "The scheduler reloads the same queues.".to_owned()
    } else if rewrite.is_new && is_readable {
        "The scheduler loads it within seconds, and its quotas apply at once.".to_owned()
    } else {
        let old = if before.is_accepted() { before.describe_source() } else { "what it last loaded".to_owned() };
        format!(
            "The scheduler loads {} in place of {old}. Its quotas apply at once, and configured queues that it lacks start to drain.",
            after.describe_source()
        )
    }
}

/// What the plan shows in place of its patch: the sizes of the keys that change, and how the text changes.
fn shown_differences(before: &Merged, rewrite: &Rewrite) -> Vec<Difference> {
    let sized = |value: Option<&Vec<u8>>| value.map_or(Value::Null, |value| format!("({} bytes)", value.len()).into());
    let mut shown = Vec::new();
    for (slot, new) in &rewrite.writes {
        shown.push(Difference { path: path(slot), old: sized(before.values.get(slot)), new: sized(new.as_ref()) });
    }
    for replaced in before.layers.siblings().chain(rewrite.from) {
        shown.extend(text_difference(replaced, &rewrite.text));
    }
    // With no text stored, the new one takes the place of the built-in config.
    if rewrite.from.is_none()
        && let Some(slot) = rewrite.writes.keys().next()
    {
        shown.push(line_difference(slot, BUILT_IN.trim_start().as_bytes(), &rewrite.text));
    }
    shown
}

/// Adds the hazards of a rewrite to its plan, and what the user must do afterwards.
fn with_consequences(
    mut plan: Plan,
    scheduler: &Scheduler,
    object: &Object,
    rewrite: &Rewrite,
    after: &Merged,
) -> Plan {
    advise_on_restart(&mut plan, scheduler, after);
    plan.hazards.extend(key_restored_by_tool(object, rewrite));
    if configmap::applied_size(&rewrite.values, rewrite.tier) > MAX_ANNOTATIONS {
        plan.warnings.push(format!(
            "{} will be too large for client-side apply; use kubectl apply --server-side for it.",
            object.id()
        ));
    }
    if rewrite.encoding == Encoding::Double && Encoding::Double.is_read_by(after.version) {
        plan.afterwards.push(Advice::say(format!(
            "Every later release drops this encoding ({}): repair again right after upgrading.",
            GZIP_DOUBLE_ENCODED.id
        )));
    }
    if !rewrite.encoding.is_read_by(after.version) {
        plan.afterwards.push(Advice::say(format!(
            "The queues return once the scheduler is one of: {}.",
            rewrite.encoding.readers()
        )));
    }
    plan
}

/// Says whether the scheduler needs a restart after the change, and warns if the reload would deadlock it.
fn advise_on_restart(plan: &mut Plan, scheduler: &Scheduler, after: &Merged) {
    let before = &scheduler.merged;
    let version = after.version;
    let changes_text = before.text() != after.text();
    if changes_text && let Some(lost) = after.deadlocking_partitions(&scheduler.running_partitions) {
        let why = format!(
            "The new config lacks the running partition {lost}, and {version} deadlocks on such a reload until it is restarted (YUNIKORN-3410)."
        );
        plan.hazards.push(Hazard { kind: HazardKind::SchedulerDeadlock, why });
        plan.afterwards.push(if after.judgement.has(Effect::NoDefaultPartition) {
            Advice::say("Do not restart the scheduler on this config: without the partition default, it fails every waiting pod and can fail the running ones.")
        } else {
            scheduler.restart("Restart the scheduler at once:")
        });
    } else if let Some(lost) = scheduler.lost_partitions() {
        plan.afterwards.push(scheduler.restart(format!(
            "If the scheduler ran the partition {lost} when the value broke, it has deadlocked (YUNIKORN-3410) and needs a restart:"
        )));
    } else if changes_text && before.hot_refresh_off.is_some() {
        plan.afterwards.push(scheduler.restart("Hot refresh is off, so the scheduler needs a restart:"));
    } else if changes_text && scheduler.running_partitions.is_empty() {
        plan.afterwards
            .push(scheduler.restart("A scheduler without partitions refuses every reload, so it needs a restart:"));
    }
}

/// The hazard that the tool which manages the ConfigMap puts back a key that the rewrite removes.
fn key_restored_by_tool(object: &Object, rewrite: &Rewrite) -> Option<Hazard> {
    let (Slot { section, key, .. }, _) = rewrite.writes.iter().find(|(_, value)| value.is_none())?;
    let managed_by = object.managed_by()?;
    let effect = if *section == Section::Data && rewrite.encoding != Encoding::Plain {
        "The compressed key will go on winning, so later changes at the source will silently do nothing."
    } else {
        "There will then be two copies, and edits may go to the one that is not read."
    };
    Some(Hazard {
        kind: HazardKind::KeyRestored,
        why: format!("{managed_by} manages {} and will put {section}[{key}] back. {effect}", object.id()),
    })
}

fn conflict(obstacle: &Obstacle) -> Option<Difference> {
    let Obstacle::Ambiguous(intended, other) = obstacle else { return None };
    text_difference(other, intended.held.as_ref().ok()?)
}

/// The difference between the text that a layer holds and `new`, if there is one.
fn text_difference(layer: &Layer, new: &[u8]) -> Option<Difference> {
    let old = layer.held.as_ref().ok().filter(|old| old[..] != *new)?;
    Some(line_difference(&layer.slot, old, new))
}

fn line_difference(slot: &Slot, old: &[u8], new: &[u8]) -> Difference {
    let exact = [old, new].map(String::from_utf8_lossy);
    // A change of line endings would mark every line, so it is shown only if nothing else differs.
    let tidy = exact.each_ref().map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let [old, new] = if tidy[0] == tidy[1] { exact.map(Value::from) } else { tidy.map(Value::from) };
    Difference { path: path(slot), old, new }
}

fn path(slot: &Slot) -> FieldPath {
    FieldPath::root().key(slot.section.to_string()).key(&slot.key)
}
