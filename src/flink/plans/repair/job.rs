//! The repair of a resource that has no parent: its ConfigMap, or else a wake for an operator that has stopped retrying.

use super::config_file;
use crate::analysis::controller::RepairOptions;
use crate::analysis::finding::Finding;
use crate::analysis::order::Denial;
use crate::analysis::plan::{Part, Plan, Refusal, Step};
use crate::flink::api::Given;
use crate::flink::api::resource::Resource;
use crate::flink::causes::config::{self, ConfigReview};
use crate::flink::causes::job::wake_patch;
use crate::flink::diagnosis;
use crate::flink::evidence::operator::Operator;
use crate::flink::plans::draft::Draft;
use crate::snapshot::View;

pub fn plan(given: &Given, view: &View, resource: &Resource, options: &RepairOptions) -> Result<Plan, Denial> {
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
    let is_asleep =
        |it: &Finding| !config::ALL.contains(&it.cause) && it.remedy.iter().any(|advice| advice.offer.is_some());
    if left.iter().any(is_asleep) {
        draft.fixes.extend(left.iter().filter(|it| is_asleep(it)).map(|it| it.cause));
        draft.steps.extend(wake(resource, options));
    } else {
        let refusal = |it: Finding| Refusal { cause: Some(it.cause), why: it.summary, remedy: it.remedy };
        draft.refusals.extend(left.into_iter().map(refusal));
    }
}

fn wake(resource: &Resource, options: &RepairOptions) -> Option<Step> {
    let why =
        "Wakes the operator, which has stopped retrying. It ignores this option, so the edit itself restarts nothing.";
    let step = Step::patch(&resource.object, Part::Main, wake_patch(options.started), why)
        .then("The operator tries again what it failed at. That helps only if the cause is gone.");
    (!step.changes().is_empty()).then_some(Step { wakes: true, ..step })
}
