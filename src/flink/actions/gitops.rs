//! An action beside a tool that applies the manifest again: what a sync would do, and the same action as a change for Git.

use serde_json::{Value, json};

use super::case::Case;
use crate::analysis::order::{Order, Verb};
use crate::analysis::plan::{GitChange, HazardKind, Plan};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn warn(case: &Case, order: &Order, plan: &mut Plan) {
    let tool = case.object.managed_by();
    let replaced = order.restore_point().and(case.spec.redeploy_nonce());
    let rewinds = |nonce| {
        format!(
            "savepointRedeployNonce back to {nonce}, which deploys the job again from the manifest's path and drops its state."
        )
    };
    match (tool, replaced) {
        (Some(tool), Some(nonce)) => plan.hazard(
            HazardKind::SyncRewinds,
            format!("If its manifest has a nonce, {tool} puts {} It does so {}. Pause it, or commit what -o patch prints instead.", rewinds(applied_nonce(case).unwrap_or(nonce)), tool.reverts()),
        ),
        (Some(tool), None) => {
            let effect = match order.verb {
                Verb::Suspend => "resumes the job",
                Verb::Resume => "suspends the job",
                Verb::Rollback => "deploys the bad release again",
                Verb::Restart if case.spec.restart_nonce().is_some() => "restarts the job once more",
                // Taking a nonce away does nothing.
                _ => return,
            };
            plan.warnings.push(format!("{tool} puts the manifest's values back {}. That {effect}. -o patch prints the change for Git.", tool.reverts()));
        }
        (None, Some(_)) if let Some(nonce) = applied_nonce(case) => {
            plan.warnings.push(format!("Make the same change in your manifest. Applied as it is, it puts {}", rewinds(nonce)));
        }
        (None, _) if order.verb == Verb::Rollback => {
            plan.warnings.push("Revert your manifest too, or its next apply deploys the bad release again.".to_owned());
        }
        (None, _) => {}
    }
}

/// The redeploy nonce in the manifest that was last applied.
fn applied_nonce(case: &Case) -> Option<i64> {
    let applied: Value =
        serde_json::from_str(case.object.part("/metadata/annotations")[LAST_APPLIED].as_str()?).ok()?;
    let spec = if case.parent.is_some() { &applied["spec"]["template"]["spec"] } else { &applied["spec"] };
    spec["job"]["savepointRedeployNonce"].as_i64()
}

pub fn change(case: &Case, order: &Order) -> GitChange {
    let verb = order.verb;
    let dropped = order.is_direct.then(|| {
        format!("The active child is not ready, so the operator would drop this change. Run {verb} itself first, then commit it.")
    });
    let no_way_back =
        order.savepoint.as_ref().map(|_| "This takes no savepoint first. For a way back, run savepoint.".to_owned());
    GitChange {
        document: document(case, &case.patch(&order.edit)),
        caveats: dropped.into_iter().chain(no_way_back).collect(),
    }
}

/// A merge patch that names its object, as kustomize and `kubectl patch --patch-file` take it.
pub fn document(case: &Case, patch: &Value) -> Value {
    let id = case.object.id();
    let metadata = json!({"name": id.name, "namespace": id.namespace});
    json!({"apiVersion": id.kind.api_version(), "kind": id.kind.name, "metadata": metadata, "spec": patch["spec"]})
}
