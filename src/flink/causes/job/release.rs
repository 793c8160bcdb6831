//! The advice to take back a release that has brought the job down.

use super::facts::JobFacts;
use super::ids::{CRASH_LOOP, IMAGE_PULL, JOB_FAILING, RESTORE_FAILED, STATE_REWOUND};
use crate::analysis::advice::{Advice, Purpose};
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::analysis::intent::{Intent, StateChoice};
use crate::base::time::{self, SignedDuration};
use crate::flink::api::PARENT;
use crate::flink::api::spec::{self, Weight};
use crate::flink::evidence::trace::{RestoreFailure, RestoreFailureKind};
use crate::flink::state::restore_points::RestorePoints;

const CAUSED_BY_RELEASES: [Cause; 4] = [RESTORE_FAILED, CRASH_LOOP, IMAGE_PULL, JOB_FAILING];
/// Trouble that begins later than this after a deployment is not blamed on the release.
const SOON: SignedDuration = SignedDuration::from_mins(30);

pub fn offer_rollback(facts: &JobFacts, findings: &mut [Finding]) {
    // The release is not to blame: it ran until its JobManager was replaced.
    if STATE_REWOUND.is_in(findings) {
        return;
    }
    let is_fault_of_state = |failure: RestoreFailure| {
        [RestoreFailureKind::FileMissing, RestoreFailureKind::Expired].contains(&failure.misfit)
    };
    if RESTORE_FAILED.is_in(findings) && facts.restore_failure().if_present().is_some_and(is_fault_of_state) {
        return;
    }
    let latest_onset = facts.resource.reconciled().map(|at| time::after(at, SOON));
    let blamed = findings.iter_mut().find(|finding| {
        finding.severity == Severity::Stuck
            && CAUSED_BY_RELEASES.contains(&finding.cause)
            && finding.since <= latest_onset
    });
    if let Some(finding) = blamed {
        // A rollback is an alternative, so it goes after the advice of the deepest cause.
        let explained = if finding.because.is_empty() { finding } else { &mut finding.because[0] };
        explained.remedy.extend(rollback(facts));
    }
}

fn rollback(facts: &JobFacts) -> Option<Advice> {
    let resource = facts.resource;
    let stable = resource.last_stable()?;
    if !resource.spec.has_job() || resource.spec.is_suspended() {
        return None;
    }
    let deployed = resource.deployed()?;
    let stable = resource.without_autoscaling(facts.view, &stable);
    let deployed = resource.without_autoscaling(facts.view, &deployed);
    let changes = spec::changes(&stable, &deployed, resource.spec.mode());
    let is_release = |change: &spec::SpecChange| change.weight > Weight::Ignore && !change.is_control();
    let has_cutover = facts.review.subject.kind == PARENT && resource.spec.initial_savepoint().is_some();
    let reads_storage = !facts.may_checkpoint_again() && RestorePoints::of(facts).newer_in(facts).is_some();
    let command = facts.action(Intent { reads_storage, ..Intent::rollback(StateChoice::Current) });
    let command = if changes.iter().any(is_release) {
        command
    } else if has_cutover || facts.history.last_edit().is_some() {
        command.with(["-f", "EARLIER-MANIFEST"]).filling_in("EARLIER-MANIFEST")
    } else {
        return None;
    };
    let is_other_image = stable.short_image() != deployed.short_image();
    let earlier = if is_other_image { format!(", to {}", stable.short_image()) } else { String::new() };
    let helm_release = facts.view.get(facts.review.subject).if_present().and_then(|subject| subject.helm_release());
    let source = match helm_release {
        Some(release) if command.blank.is_some() => {
            format!(", with what `helm get manifest {release} --revision N` prints")
        }
        _ => String::new(),
    };
    let text = format!(
        "Or take the release back{earlier}{source}, and keep the state. To drop what the release wrote too, use --state before-release instead:"
    );
    Some(Advice::run(text, command).to(Purpose::Otherwise))
}
