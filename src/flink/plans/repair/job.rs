//! Repairs a resource that has no parent. It rewrites the ConfigMap, or else wakes an operator that has stopped
//! retrying.

use super::config_file;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::Finding;
use crate::analysis::order::ActionRefusal;
use crate::analysis::plan::{Part, Plan, Refusal, Step};
use crate::flink::api::OperatorAssumptions;
use crate::flink::api::resource::Resource;
use crate::flink::causes::config::{self, ConfigReview};
use crate::flink::causes::job::wake_patch;
use crate::flink::diagnosis;
use crate::flink::evidence::operator::Operator;
use crate::flink::plans::draft::Draft;
use crate::snapshot::View;

pub fn plan(
    given: &OperatorAssumptions,
    view: &View,
    resource: &Resource,
    options: &RepairOptions,
) -> Result<Plan, ActionRefusal> {
    let id = resource.object.id();
    let operator = Operator::find(view, &id.namespace).ok();
    let mut draft = Draft::default();
    config_file::add(&mut draft, &ConfigReview::new(given, view, operator.as_ref(), id), resource, options);
    if draft.steps.is_empty() {
        wake_or_refuse(&mut draft, diagnosis::job::diagnose(given, view, resource).findings, resource, options);
    }
    draft.seal(given, view, &resource.object)
}

fn wake_or_refuse(draft: &mut Draft, mut left: Vec<Finding>, resource: &Resource, options: &RepairOptions) {
    left.retain(|finding| finding.is_fault() && options.include(finding.cause));
    left.retain(|finding| draft.refusals.iter().all(|refusal| refusal.cause != Some(finding.cause)));
    if left.iter().any(is_cured_by_waking) {
        draft.fixes.extend(left.iter().filter(|finding| is_cured_by_waking(finding)).map(|finding| finding.cause));
        draft.steps.extend(wake(resource, options));
        return;
    }
    for finding in left {
        draft.refusals.push(Refusal { cause: Some(finding.cause), why: finding.summary, remedy: finding.remedy });
    }
}

/// Apart from the causes in the configuration, a finding offers a repair only if the operator has stopped retrying.
fn is_cured_by_waking(finding: &Finding) -> bool {
    !config::ALL.contains(&finding.cause) && finding.remedy.iter().any(|advice| advice.offer.is_some())
}

fn wake(resource: &Resource, options: &RepairOptions) -> Option<Step> {
    let why =
        "Wakes the operator, which has stopped retrying. It ignores this option, so the edit itself restarts nothing.";
    let step = Step::patch(&resource.object, Part::Main, wake_patch(options.started), why)
        .then("The operator tries again what it failed at. That helps only if the cause is gone.");
    if step.changes().is_empty() {
        return None;
    }
    Some(Step { wakes: true, ..step })
}
