//! Finds mistakes in the parent's `spec.configuration`.

use serde_json::{Map, json};
use similar::get_close_matches;

use super::fixable::FixableFinding;
use super::ids::{GRACE_TOO_SHORT, INVALID_DURATION, OPTION_IGNORED};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::command::Command;
use crate::analysis::finding::Severity;
use crate::base::time::{self, SignedDuration};
use crate::flink::api::duration;
use crate::flink::api::parent::Failure;
use crate::flink::api::timers::{Timer, WAKE_KEY};
use crate::flink::model::bluegreen::{Obstacle, ParentFacts};

/// No JobManager starts in less time than this.
const HOPELESS_GRACE: SignedDuration = SignedDuration::from_secs(10);
/// A restore of any sizeable state takes longer than this.
const TIGHT_GRACE: SignedDuration = SignedDuration::from_mins(2);
/// An unknown key that has one of these words was probably meant as a Blue/Green option.
const OPTION_WORDS: [&str; 5] = ["bluegreen", "blue-green", "grace", "deletion", "reschedule"];

/// The command that sets these timers to their defaults.
fn reset(facts: &ParentFacts, timers: &[Timer]) -> Command {
    let defaults: Map<_, _> =
        timers.iter().map(|timer| (timer.key().to_owned(), time::brief(timer.default()).into())).collect();
    Command::patch(facts.id(), &json!({"spec": {"configuration": defaults}}))
}

pub fn invalid_duration(facts: &ParentFacts) -> Option<FixableFinding> {
    let options = &facts.parent.options;
    let invalid: Vec<_> = Timer::ALL.into_iter().filter(|timer| options.get(*timer).is_none()).collect();
    let effect = match invalid.first()? {
        Timer::Grace => "the operator creates the child and never watches it",
        Timer::Interval => "the operator fails wherever it would poll, taking a new savepoint on every retry",
        Timer::Delay => "the old child is never deleted, and both colours run on",
    };
    let is_hit = matches!(facts.pass.as_ref().and_then(|pass| pass.obstacle), Some(Obstacle::BadDuration(_)))
        || (facts.is_active()
            && facts.status.failure() == Some(Failure::NotStarted)
            && invalid.iter().any(|timer| facts.status.error.contains(timer.key())));
    let finding = if is_hit {
        facts.stuck(INVALID_DURATION, format!("A duration does not parse, so {effect}."))
    } else {
        facts.at_risk(INVALID_DURATION, format!("A duration does not parse. When it is next read, {effect}."))
    };
    let text =
        "Write a whole number and one unit, such as 90s, 10 min or 1h, in your manifest too. This sets the default:";
    let finding = finding
        .evidence_from(
            invalid.iter().map(|timer| format!("{} is {:?}", timer.key(), options.text(*timer).unwrap_or_default())),
        )
        .advice([Advice::run(text, reset(facts, &invalid)).to(Purpose::Clear)]);
    Some(finding.into())
}

/// Finds a bare number that comes to a fraction of a second, which nobody means. For the grace period,
/// `grace-too-short` reports that.
pub fn unitless_duration(facts: &ParentFacts) -> Option<FixableFinding> {
    let options = &facts.parent.options;
    let mut slips = Vec::new();
    for timer in [Timer::Interval, Timer::Delay] {
        let (Some(text), Some(span)) = (options.text(timer), options.get(timer)) else { continue };
        if !duration::has_unit(text) && span.is_positive() && span.as_secs() == 0 {
            slips.push(format!("{} is {text:?}, which is {}", timer.key(), time::brief(span)));
        }
    }
    if slips.is_empty() {
        return None;
    }
    let finding = facts.at_risk(INVALID_DURATION, "A duration has no unit, so it is read as milliseconds.");
    Some(finding.evidence_from(slips).advise("Add a unit, as in 90s, 10 min or 1h.").into())
}

pub fn grace_too_short(facts: &ParentFacts) -> Option<FixableFinding> {
    let text = facts.parent.options.text(Timer::Grace)?;
    let grace = facts.parent.options.get(Timer::Grace)?;
    let is_hopeless = grace < HOPELESS_GRACE || (grace < TIGHT_GRACE && !duration::has_unit(text));
    if !is_hopeless && (grace >= TIGHT_GRACE || facts.status.failure() != Some(Failure::Aborted)) {
        return None;
    }
    let unit = if duration::has_unit(text) { "" } else { "; a bare number is milliseconds" };
    let summary = format!(
        "A target gets only {} to become ready, and may be aborted while it is still starting.",
        time::brief(grace)
    );
    let mut finding = facts
        .at_risk(GRACE_TOO_SHORT, summary)
        .evidence(format!("{} is {text:?}{unit}", Timer::Grace.key()))
        .run("Allow more, in your manifest too:", reset(facts, &[Timer::Grace]));
    if facts.is_in_transition() {
        let later = time::instant(time::after(facts.view.now(), Timer::Grace.default()));
        finding = finding.run(
            "That does not move the running deadline; this does:",
            facts.patch_status(&json!({"abortTimestamp": later})),
        );
    }
    if !is_hopeless {
        finding.severity = Severity::Note;
    }
    Some(finding.into())
}

pub fn option_ignored(facts: &ParentFacts) -> Option<FixableFinding> {
    let known = Timer::ALL.map(Timer::key);
    let mut evidence = Vec::new();
    for key in facts.parent.options.0.keys() {
        let is_meant_as_option = OPTION_WORDS.iter().any(|word| key.contains(word)) && key != WAKE_KEY;
        if !is_meant_as_option || known.contains(&key.as_str()) {
            continue;
        }
        evidence.push(match get_close_matches(key.as_str(), &known, 1, 0.4).first() {
            Some(guess) => format!("spec.configuration has the unknown key {key}; did you mean {guess}?"),
            None => format!("spec.configuration has the unknown key {key}"),
        });
    }
    for key in facts.parent.template.settings().keys() {
        if key.starts_with("kubernetes.operator.bluegreen.") {
            evidence.push(format!("{key} is in flinkConfiguration, and is read only from spec.configuration"));
        }
    }
    if evidence.is_empty() {
        return None;
    }
    let finding = facts
        .note(OPTION_IGNORED, "The operator ignores a Blue/Green option, and uses the default instead.")
        .evidence_from(evidence);
    Some(finding.advise("Set it in spec.configuration, under its exact name.").into())
}
