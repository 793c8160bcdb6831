//! Fits an action to the tool that applies the job's manifest. It warns of what the tool's next apply will do, hands
//! fields back to the tool, and writes the same action as a change for Git.

use serde_json::{Value, json};

use super::fields::{NONCE, PATH};
use super::target::ActionTarget;
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::Verb;
use crate::analysis::order::ResolvedIntent;
use crate::analysis::plan::{Action, GitChange, Step};
use crate::compare::hand_back::{HandBack, OUR_MANAGER};
use crate::compare::managers::{self, Manager};
use crate::compare::record::{KUBECTL, Record};
use crate::flink::api::job_spec;
use crate::flink::plans::draft::Draft;
use crate::snapshot::{DeploymentTool, Object};

/// The prefixes, in `managedFields`, of the tools that write a whole manifest without a server-side apply.
const CLIENT_SIDE_TOOLS: [&str; 2] = ["helm", "argocd"];

/// Whether the user's manifest has a field.
#[derive(Debug, PartialEq, Eq)]
pub enum Declared {
    As(Value),
    Perhaps,
    No,
}

impl Declared {
    fn from_value(value: &Value) -> Self {
        if value.is_null() { Self::No } else { Self::As(value.clone()) }
    }
}

fn applies_manifests(manager: &Manager) -> bool {
    manager.is_applier || CLIENT_SIDE_TOOLS.iter().any(|name| manager.name.starts_with(name))
}

/// Whether the user's manifest has this field under `job`, as far as the live object tells.
pub fn declared(target: &ActionTarget, field: &str) -> Declared {
    let object = target.object.value();
    let kind = &target.object.id().kind;
    if let Ok(Some(record)) = Record::find(object, Some(KUBECTL)) {
        return Declared::from_value(&job_spec::of(kind, &record.object)["job"][field]);
    }
    let stored = target.stored(field);
    let job = job_spec::path(kind).key("job");
    let owners = managers::owners(object, &job.key(field));
    if stored.is_null() || owners.iter().any(applies_manifests) {
        return Declared::from_value(stored);
    }
    // Writing a field takes it from its owner, so a field that we own may have been the tool's before.
    let was_taken = owners.iter().any(|owner| owner.name == OUR_MANAGER);
    let is_tool_in_sight = managers::owners(object, &job).iter().any(applies_manifests);
    if is_tool_in_sight && !was_taken { Declared::No } else { Declared::Perhaps }
}

/// Warns of what the next apply of the unchanged manifest does to the result of the order.
pub fn warn(target: &ActionTarget, order: &ResolvedIntent, draft: &mut Draft) {
    let tool = target.object.managed_by();
    if order.redeploy_nonce().is_some() {
        warn_of_rewind(target, tool.as_ref(), draft);
    }
    let warning = match (order.verb, &tool) {
        (Verb::Suspend, Some(tool)) => Some(after_suspension(target, tool)),
        (Verb::Resume, Some(tool)) => after_resume(target, tool),
        (Verb::Rollback, _) => Some(after_rollback(tool.as_ref())),
        (Verb::Restart, Some(tool)) if tool.syncs_by_itself() && target.spec.restart_nonce().is_some() => {
            Some(format!(
                "If the manifest has a restartNonce, {tool} puts it back {}. That restarts the job once more.",
                tool.reverts()
            ))
        }
        _ => None,
    };
    draft.warnings.extend(warning);
    if order.verb == Verb::Rollback && tool.is_some_and(|tool| !tool.syncs_by_itself()) {
        draft.afterwards.extend(helm_rollback(target.object));
    }
}

fn warn_of_rewind(target: &ActionTarget, tool: Option<&DeploymentTool>, draft: &mut Draft) {
    let (condition, nonce) = match declared(target, NONCE) {
        Declared::As(nonce) => ("The manifest has savepointRedeployNonce", nonce),
        Declared::Perhaps => ("The manifest may have savepointRedeployNonce", target.stored(NONCE).clone()),
        Declared::No => {
            if let Some(tool) = tool
                && tool.syncs_by_itself()
                && declared(target, PATH) != Declared::No
            {
                draft.warnings.push(format!(
                    "If {tool} puts the manifest's initialSavepointPath back before the operator has acted, the job starts \
                     from that. Pause the sync, or commit what -o patch prints instead."
                ));
            }
            return;
        }
    };
    let putting_back = match tool {
        // It writes the nonce only when somebody changes it in the chart.
        Some(DeploymentTool::ClientSideHelm) => return,
        Some(tool) => format!("{tool} puts that back {}", tool.reverts()),
        // Nothing shows that there is a manifest at all.
        None if declared(target, NONCE) == Declared::Perhaps => return,
        None => "the next `kubectl apply` puts that back".to_owned(),
    };
    let why = format!(
        "{condition}, and {putting_back}. Going back to {nonce} deploys the job again from the manifest's path, and drops \
         its state. Take the nonce out of the manifest first, or commit what -o patch prints instead."
    );
    draft.hazard(HazardKind::SyncRewinds, why);
}

fn after_suspension(target: &ActionTarget, tool: &DeploymentTool) -> String {
    let stays = "It stays suspended through later releases, until you run `resume`.";
    let resumes = format!("{tool} puts the manifest's values back {}. That resumes the job.", tool.reverts());
    match (tool, declared(target, "state")) {
        (DeploymentTool::ServerSideHelm | DeploymentTool::Applier(_), _) => {
            format!("The next release by {tool} resumes the job.")
        }
        (DeploymentTool::ClientSideHelm, _) => {
            format!("{stays} Helm writes job.state only when that changes in the chart.")
        }
        // Flux removes the field even if its manifest does not set it.
        (DeploymentTool::Flux, _) | (_, Declared::As(_)) => format!("{resumes} -o patch prints the change for Git."),
        (_, Declared::Perhaps) => format!("If the manifest sets job.state: {resumes} Otherwise it stays suspended."),
        (_, Declared::No) => format!("{stays} The manifest does not set job.state."),
    }
}

fn after_resume(target: &ActionTarget, tool: &DeploymentTool) -> Option<String> {
    let is_declared = declared(target, "state") == Declared::As("suspended".into());
    if !is_declared || *tool == DeploymentTool::ClientSideHelm {
        return None;
    }
    Some(format!("If the manifest says job.state: suspended, the next apply by {tool} suspends the job again."))
}

fn after_rollback(tool: Option<&DeploymentTool>) -> String {
    match tool {
        Some(DeploymentTool::ClientSideHelm) => {
            "Helm still takes the bad release for the current one, and writes only what a later chart changes from that.".to_owned()
        }
        Some(tool) if tool.syncs_by_itself() => format!(
            "{tool} puts the manifest's values back {}. That deploys the bad release again. -o patch prints the change for Git.",
            tool.reverts()
        ),
        _ => "Revert your manifest too, or its next apply deploys the bad release again.".to_owned(),
    }
}

fn helm_rollback(object: &Object) -> Option<Advice> {
    let command = Command::helm(["rollback", &object.helm_release()?, "REVISION"]).in_namespace(object.namespace());
    Some(Advice::run(
        "Take Helm to the revision that now runs, which restarts nothing:",
        command.filling_in("REVISION"),
    ))
}

/// How to get at the manifest of an earlier release, if Helm has it.
pub fn earlier_manifest(object: &Object) -> Vec<Advice> {
    let Some(release) = object.helm_release() else { return Vec::new() };
    let history = Command::helm(["history", &release]).in_namespace(object.namespace());
    let manifest =
        Command::helm(["get", "manifest", &release, "--revision", "REVISION"]).in_namespace(object.namespace());
    vec![
        Advice::run("Helm has the earlier releases. Find the last good revision:", history),
        Advice::run("Save what this prints in a file:", manifest.filling_in("REVISION")),
    ]
}

/// The step that hands our fields back, so that the tool's next server-side apply meets no conflict. `will_write` says
/// whether an earlier step of the plan writes the object.
pub fn hand_back(object: &Object, order: &ResolvedIntent, will_write: bool) -> Option<Step> {
    let tool = object.managed_by()?;
    // If the manifest's nonce were applied over ours, the job would go back to old state. We keep ours, so that such an
    // apply fails with a conflict.
    let is_nonce_borrowed = order.closing["job"].get(NONCE).is_some();
    let hand_back = HandBack {
        heir: Some(tool.unforced_applier()?.to_owned()),
        disowned: &[PATH, NONCE],
        kept: if is_nonce_borrowed { &[] } else { &[NONCE] },
    };
    let why = format!("Changes no value, and lets the next release by {tool} go through without a conflict.");
    hand_back_step(object, hand_back, will_write, why)
}

pub fn hand_back_step(object: &Object, hand_back: HandBack, will_write: bool, why: String) -> Option<Step> {
    if !will_write && hand_back.patch(object.value()).is_none() {
        return None;
    }
    Some(Step::new(object, Action::HandBack(hand_back), why))
}

/// The order as a change to commit, for `-o patch`.
pub fn change(target: &ActionTarget, order: &ResolvedIntent) -> GitChange {
    let mut caveats = Vec::new();
    if order.is_direct {
        caveats.push(format!(
            "The active child is not ready, so the operator would drop this change. Run {} itself first, then commit it.",
            order.verb
        ));
    }
    if order.savepoint.is_some() {
        caveats.push("This takes no savepoint first. For a way back, run savepoint.".to_owned());
    }
    let is_temporary = order.starts_empty() || order.may_skip_state() || order.stops_with_savepoint();
    if is_temporary && order.closing != json!({}) {
        caveats.push(format!(
            "Once the operator has acted on it, commit this change to the job's spec: {}",
            order.closing
        ));
    }
    GitChange { document: document(target, &target.patch(&order.edit)), caveats }
}

/// A merge patch that names its object, as kustomize and `kubectl patch --patch-file` take it.
pub fn document(target: &ActionTarget, patch: &Value) -> Value {
    let id = target.object.id();
    let metadata = json!({"name": id.name, "namespace": id.namespace});
    json!({"apiVersion": id.kind.api_version(), "kind": id.kind.name, "metadata": metadata, "spec": patch["spec"]})
}
