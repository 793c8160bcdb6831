//! An action beside a tool that applies the manifest again: what a sync would do, and the same action as a change for Git.

use serde_json::{Value, json};

use super::target::ActionTarget;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::order::Order;
use crate::analysis::plan::GitChange;
use crate::flink::plans::draft::Draft;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn warn(target: &ActionTarget, order: &Order, draft: &mut Draft) {
    let tool = target.object.managed_by();
    let replaced = order.restore_point().and(target.spec.redeploy_nonce());
    let rewinds = |nonce| {
        format!(
            "savepointRedeployNonce back to {nonce}, which deploys the job again from the manifest's path and drops its state."
        )
    };
    match (tool, replaced) {
        (Some(tool), Some(nonce)) => draft.hazard(
            HazardKind::SyncRewinds,
            format!("If its manifest has a nonce, {tool} puts {} It does so {}. Pause it, or commit what -o patch prints instead.", rewinds(applied_nonce(target).unwrap_or(nonce)), tool.reverts()),
        ),
        (Some(tool), None) => {
            let effect = match order.verb {
                Verb::Suspend => "resumes the job",
                Verb::Resume => "suspends the job",
                Verb::Rollback => "deploys the bad release again",
                Verb::Restart if target.spec.restart_nonce().is_some() => "restarts the job once more",
                // Taking a nonce away does nothing.
                _ => return,
            };
            draft.warnings.push(format!("{tool} puts the manifest's values back {}. That {effect}. -o patch prints the change for Git.", tool.reverts()));
        }
        (None, Some(_)) if let Some(nonce) = applied_nonce(target) => {
            draft.warnings.push(format!("Make the same change in your manifest. Applied as it is, it puts {}", rewinds(nonce)));
        }
        (None, _) if order.verb == Verb::Rollback => {
            draft.warnings.push("Revert your manifest too, or its next apply deploys the bad release again.".to_owned());
        }
        (None, _) => {}
    }
}

/// The redeploy nonce in the manifest that was last applied.
fn applied_nonce(target: &ActionTarget) -> Option<i64> {
    let applied: Value =
        serde_json::from_str(target.object.part("/metadata/annotations")[LAST_APPLIED].as_str()?).ok()?;
    let spec = if target.parent.is_some() { &applied["spec"]["template"]["spec"] } else { &applied["spec"] };
    spec["job"]["savepointRedeployNonce"].as_i64()
}

pub fn change(target: &ActionTarget, order: &Order) -> GitChange {
    let verb = order.verb;
    let dropped = order.is_direct.then(|| {
        format!("The active child is not ready, so the operator would drop this change. Run {verb} itself first, then commit it.")
    });
    let no_way_back =
        order.savepoint.as_ref().map(|_| "This takes no savepoint first. For a way back, run savepoint.".to_owned());
    GitChange {
        document: document(target, &target.patch(&order.edit)),
        caveats: dropped.into_iter().chain(no_way_back).collect(),
    }
}

/// A merge patch that names its object, as kustomize and `kubectl patch --patch-file` take it.
pub fn document(target: &ActionTarget, patch: &Value) -> Value {
    let id = target.object.id();
    let metadata = json!({"name": id.name, "namespace": id.namespace});
    json!({"apiVersion": id.kind.api_version(), "kind": id.kind.name, "metadata": metadata, "spec": patch["spec"]})
}
