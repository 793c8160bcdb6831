//! Previews what becomes of a field that somebody other than the manifest's tool has written.

use crate::analysis::finding::{Finding, Severity};
use crate::base::words::{joined, some_of};
use crate::compare::managers::{self, Manager};
use crate::compare::{self, FieldPath};
use crate::flink::causes::job::OWNERSHIP_CONFLICT;
use crate::snapshot::{DeploymentTool, Object, View};

/// `kubectl apply --server-side` takes the fields of a client-side apply over without a conflict.
const YIELDS_TO_KUBECTL: &str = "kubectl-client-side-apply";

/// `applied` is `live` with the manifest applied.
pub fn review(view: &View, live: &Object, applied: &Object) -> Option<Finding> {
    let tool = live.managed_by()?;
    if tool == DeploymentTool::ClientSideHelm {
        let fields = written_by_others(live, applied, |owner| !owner.name.starts_with("helm"));
        let paths: Vec<_> = fields.iter().map(|(path, _)| path).collect();
        if !paths.is_empty() {
            let why =
                "it was written by another tool, and Helm writes it only if the last release's chart had another value";
            view.leave_unchecked(format!("whether Helm changes {}", some_of(&paths)), why);
        }
        return None;
    }
    let manager = tool.unforced_applier()?;
    let is_rival =
        |owner: &Manager| owner.name != manager && !(manager == "kubectl" && owner.name == YIELDS_TO_KUBECTL);
    let conflicts = written_by_others(live, applied, is_rival);
    if conflicts.is_empty() {
        return None;
    }
    let summary = format!("An apply by {tool} fails with a conflict, as it changes a field that another writer owns.");
    let evidence = conflicts.iter().map(|(path, owners)| format!("{path} is owned by {}", joined(owners)));
    let finding =
        Finding::new(OWNERSHIP_CONFLICT, Severity::Stuck, live.id(), summary).likely().evidence_from(evidence);
    if conflicts.iter().any(|(path, _)| path.keys().last() == Some("savepointRedeployNonce")) {
        return Some(finding.advise(
            "Take savepointRedeployNonce and initialSavepointPath out of the manifest. Do not force it: the manifest's \
             nonce would take the job back to old state.",
        ));
    }
    Some(finding.advise(
        "Give the manifest the live value. Or, if the manifest is right, apply it with --force-conflicts, and add \
         --accept ownership-conflict here.",
    ))
}

/// The fields of the spec to which the manifest gives another value, each with those of its owners that count.
fn written_by_others(
    live: &Object,
    applied: &Object,
    counts: impl Fn(&Manager) -> bool,
) -> Vec<(FieldPath, Vec<String>)> {
    let [old, new] = [live, applied].map(|object| serde_json::json!({"spec": object.value()["spec"]}));
    let mut fields = Vec::new();
    for difference in compare::differences(&old, &new) {
        let owners = managers::owners(live.value(), &difference.path).into_iter().filter(&counts);
        let names: Vec<_> = owners.map(|owner| owner.name).collect();
        if !difference.old.is_null() && !difference.new.is_null() && !names.is_empty() {
            fields.push((difference.path, names));
        }
    }
    fields
}
