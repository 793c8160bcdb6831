//! The advice to deploy a job again from a restore point. Choosing one is always left to the user.

use super::facts::JobFacts;
use super::ids::{
    CRASH_LOOP, IMAGE_PULL, NEED_A_REDEPLOY, POD_CONFIG_ERROR, POD_REFUSED, QUOTA_EXCEEDED, RESTORE_FAILED,
    UNSCHEDULABLE,
};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::intent::{Intent, Verb};
use crate::analysis::restore_point::RestorePoint;
use crate::flink::state::restore_points::RestorePoints;
use crate::snapshot::DeploymentTool;

const MAX_OFFERS: usize = 3;
/// A redeploy of the same spec would run into these causes again.
const NOT_CURED: [Cause; 7] =
    [RESTORE_FAILED, CRASH_LOOP, IMAGE_PULL, POD_CONFIG_ERROR, POD_REFUSED, QUOTA_EXCEEDED, UNSCHEDULABLE];

/// One command for each of the newest restore points.
pub fn advice(facts: &JobFacts) -> Vec<Advice> {
    advice_without(facts, |_| false)
}

/// The same, but leaves out the restore points whose path `is_useless`.
pub fn advice_without(facts: &JobFacts, is_useless: impl Fn(&str) -> bool) -> Vec<Advice> {
    let points = RestorePoints::of(facts);
    let known: Vec<_> = points.usable().filter(|point| !is_useless(&point.path)).collect();
    if !facts.resource.spec.is_stateful() && known.is_empty() {
        return vec![restart(facts, "Its spec carries no state. To deploy it again:")];
    }
    let restore = |from: &str| facts.action(Intent::restore(from));
    let mut offers = Vec::new();
    if let Some(directory) = points.newer_in(facts) {
        offers.push(from_newest_in(facts, &directory));
    } else if known.is_empty() {
        offers.push(from_storage(facts, "No restore point is known. Look on storage, and start from the newest:"));
    }
    for RestorePoint { path, source, taken, .. } in known.into_iter().take(MAX_OFFERS) {
        let taken = taken.map(|taken| format!(", taken {}", facts.view.ago(Some(taken)))).unwrap_or_default();
        offers.push(if offers.is_empty() {
            Advice::run(
                format!("Start it from the newest known state ({source}{taken}). It does again what it did since:"),
                restore(path),
            )
        } else {
            Advice::run(format!("Or start it from older state ({source}{taken}):"), restore(path))
                .to(Purpose::Otherwise)
        });
    }
    sync_warning(facts).into_iter().chain(offers).collect()
}

/// Advice for a job whose newest restore point lacks a file. An earlier checkpoint may need the same file, so only
/// storage can tell which one is whole.
pub fn from_an_earlier_point(facts: &JobFacts) -> Advice {
    let points = RestorePoints::of(facts);
    let advice = match points.usable().next() {
        Some(whole) if whole.is_whole() == Some(true) => Advice::run(
            format!("Or start it from its newest restore point that is whole, taken {}:", facts.view.ago(whole.taken)),
            facts.action(Intent { reads_storage: true, ..Intent::restore(&whole.path) }),
        ),
        _ => from_storage(
            facts,
            "Or start it from its newest restore point that is whole. This reads storage with your own credentials, \
             says how much is lost, and needs --accept state-loss:",
        ),
    };
    advice.to(Purpose::Otherwise)
}

pub fn from_newest_in(facts: &JobFacts, directory: &str) -> Advice {
    let text =
        format!("Start it from its newest checkpoint in {directory}. This reads storage with your own credentials:");
    from_storage(facts, &text)
}

fn from_storage(facts: &JobFacts, text: &str) -> Advice {
    Advice::run(text, facts.action(Intent::restore_latest_on_storage()))
}

pub fn restart(facts: &JobFacts, text: &str) -> Advice {
    Advice::run(text, facts.action(Intent::to(Verb::Restart)))
}

/// Takes back the advice to redeploy if the job would only fail again. The advice stays if a change is pending, because
/// that may be the correction.
pub fn withdraw_if_futile(facts: &JobFacts, findings: &mut [Finding]) {
    let is_futile =
        findings.iter().any(|finding| finding.severity == Severity::Stuck && NOT_CURED.contains(&finding.cause));
    if is_futile && (facts.resource.spec.is_suspended() || !facts.resource.has_pending_change(facts.view)) {
        for finding in findings.iter_mut().filter(|finding| NEED_A_REDEPLOY.contains(&finding.cause)) {
            finding.remedy = vec![Advice::say("Then diagnose again: it may still need a restore point to be named.")];
        }
    }
}

/// Warns of a GitOps sync that would put the manifest's nonce back. Any other nonce redeploys the job, even an older
/// one.
pub fn sync_warning(facts: &JobFacts) -> Option<Advice> {
    facts.resource.spec.redeploy_nonce()?;
    let tool = facts.resource.object.managed_by().filter(DeploymentTool::syncs_by_itself)?;
    let text = format!(
        "Pause the sync of {tool} first, or add -o patch below and commit what that prints. A sync that puts an older \
         savepointRedeployNonce back redeploys the job from the older path."
    );
    Some(Advice::say(text).to(Purpose::Hold))
}
