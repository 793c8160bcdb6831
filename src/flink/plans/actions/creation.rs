//! Creates a job from its manifest and a restore point: for `restore -f`, and as the second half of `move`.

use serde_json::{Value, json};

use super::fields::{NONCE, PATH};
use super::target::require_operator;
use super::{closing, gitops};
use crate::analysis::advice::Advice;
use crate::analysis::command::Command;
use crate::analysis::hazard::HazardKind;
use crate::analysis::intent::{Intent, StateChoice, Verb};
use crate::analysis::order::{ActionRefusal, NewJob, ResolvedIntent};
use crate::analysis::plan::{Action, GitChange, Plan, Step};
use crate::base::error::Result;
use crate::compare;
use crate::compare::hand_back::HandBack;
use crate::compare::record::KUBECTL;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::Spec;
use crate::flink::api::{Colour, DEPLOYMENT, KINDS, OperatorAssumptions, PARENT, SESSION_JOB, job_spec};
use crate::flink::evidence::marks;
use crate::flink::evidence::options::CLAIM_MODE;
use crate::flink::evidence::pod::Pod;
use crate::flink::evidence::settings::Settings;
use crate::flink::model::bluegreen::ParentFacts;
use crate::flink::model::job::{Hold, Step as OperatorStep, after_edit};
use crate::flink::plans::draft::Draft;
use crate::flink::state::first_start;
use crate::flink::state::remains::Remains;
use crate::snapshot::{Object, ObjectRef, View};

pub fn order(given: &OperatorAssumptions, view: &View, intent: &Intent) -> Result<ResolvedIntent, ActionRefusal> {
    let new = new_job(intent)?;
    require_free_name(view, &new.id)?;
    let spec = spec_of(&new)?;
    if let Some(old) = first_start::predecessor(view, &new.id, &spec)
        && intent.state == Some(StateChoice::Latest)
    {
        let old = old.subject();
        let how = Command::plugin("move", &old).with(["-f", "MANIFEST"]).filling_in("MANIFEST");
        let why = format!("{old} in namespace {} looks like the same job, and has the state.", old.namespace);
        return Err(ActionRefusal::new(why).advice([Advice::run("To have the manifest's job take over from it:", how)]));
    }
    let remains = Remains::of(given, view, &new.id, &spec);
    let path = match &intent.state {
        Some(StateChoice::Nothing) => None,
        Some(StateChoice::Path(path)) => Some(remains.resolve(path)),
        _ => Some(latest_path(view, &remains)?),
    };
    let mut edit = json!({"job": {PATH: path}});
    if intent.may_skip_state {
        edit["job"]["allowNonRestoredState"] = true.into();
        // With a nonce beside it, the operator's record shows that the option was meant for this start alone.
        edit["job"][NONCE] = spec.redeploy_nonce().unwrap_or(view.now().as_second()).into();
    }
    Ok(ResolvedIntent { edit, new_job: Some(new.clone()), ..ResolvedIntent::new(Verb::Restore, &new.id, view.now()) })
}

fn latest_path(view: &View, remains: &Remains) -> Result<String, ActionRefusal> {
    let choose =
        Advice::say("`kubectl bluegreen restore-points -f MANIFEST` lists what there is. Name one with --from PATH.");
    if let Some(doubt) = remains.doubt() {
        return Err(ActionRefusal::new(doubt).advice([choose]));
    }
    if let Some(point) = remains.latest() {
        return Ok(point.path.clone());
    }
    if let Some(gap) = &remains.gap {
        let why = format!("It is not known what state this job has left. {}", gap.sentence(view));
        let settle = Advice::say("Run this again where storage can be read, or name a restore point with --from PATH.");
        return Err(ActionRefusal::new(why).advice([settle]));
    }
    let other_ways = Advice::say("Name a restore point with --from PATH, or start with no state: --from none.");
    Err(ActionRefusal::new("No state of this job was found in the directories that its manifest names.")
        .advice([other_ways]))
}

pub fn plan(
    given: &OperatorAssumptions,
    view: &View,
    order: &ResolvedIntent,
    new: &NewJob,
) -> Result<Plan, ActionRefusal> {
    let mut draft = Draft { intent: Some(order.verb), ..Draft::default() };
    let object = object(new, &order.edit)?;
    if add_steps(given, view, order, new, &object, &mut draft)? {
        draft.for_git = Some(GitChange { document: without_marks(&object), caveats: Vec::new() });
        if let Some(path) = order.restore_point()
            && let Err(why) = Remains::of(given, view, &new.id, &spec_of(new)?).require_checked(path)
        {
            draft.hazard(HazardKind::UncheckedPath, format!("Nothing shows that {path} exists ({why})."));
        }
    }
    draft.seal(given, view, &object)
}

/// Adds the steps that remain to create `object`. Returns `false` if an earlier run has created it already.
pub fn add_steps(
    given: &OperatorAssumptions,
    view: &View,
    order: &ResolvedIntent,
    new: &NewJob,
    object: &Object,
    draft: &mut Draft,
) -> Result<bool, ActionRefusal> {
    if let Some(live) = view.get(&new.id).known()?
        && marks::read(&live, marks::CREATED_FROM) == marks::read(object, marks::CREATED_FROM)
        && !live.is_terminating()
    {
        draft.steps.extend(disown(&live, false));
        draft.closing.extend(closing_steps(&live, order, new));
        return Ok(false);
    }
    require_free_name(view, &new.id)?;
    require_deployable(given, view, object)?;
    let spec = job_spec::read(object)?;
    let start = spec.initial_savepoint().unwrap_or("no state");
    let changes =
        compare::differences(&json!({"spec": new.manifest["spec"]}), &json!({"spec": object.value()["spec"]}));
    let why = format!("Creates the job in namespace {} as the manifest has it, with this change.", new.id.namespace);
    let create = Step::new(object, Action::Create, why).then(format!("The operator deploys it from {start}."));
    draft.steps.push(Step { shown_as: Some(changes), ..create });
    draft.steps.extend(disown(object, true));
    draft.closing.extend(closing_steps(object, order, new));
    if spec.initial_savepoint().is_some()
        && Settings::of_job(view, &new.id.namespace, &spec).option_is(&CLAIM_MODE, "claim")
    {
        draft.irreversible.push(format!(
            "The job's claim mode is CLAIM, so Flink deletes {start} once it has newer checkpoints. It can be restored only once."
        ));
    }
    draft.afterwards.push(Advice::say(
        "Apply or install this same manifest with your usual tool before any other release, so that it takes the job \
         over. That restarts nothing. Helm needs --take-ownership for that one time.",
    ));
    Ok(true)
}

/// The steps that put the manifest's own values back in the fields that were set for the first start only.
pub fn closing_steps(created: &Object, order: &ResolvedIntent, new: &NewJob) -> Vec<Step> {
    let declared = &job_spec::of(&new.id.kind, &new.manifest)["job"];
    let borrowed: &[&str] = if order.may_skip_state() { &[PATH, NONCE, "allowNonRestoredState"] } else { &[PATH] };
    let fields: Value = borrowed.iter().map(|field| (*field, declared[field].clone())).collect();
    let sets_a_value = borrowed.iter().any(|field| !declared[field].is_null());
    let put_back = closing::step(created, &json!({"job": fields}));
    let will_write = put_back.is_some();
    let mut steps = Vec::from_iter(put_back);
    if sets_a_value {
        steps.extend(disown(created, will_write));
    }
    steps
}

/// The step that takes this plugin out of the object's `managedFields`.
fn disown(object: &Object, will_write: bool) -> Option<Step> {
    let why = "Changes no value, and lets any tool apply a later release without a conflict.".to_owned();
    gitops::hand_back_step(object, HandBack::default(), will_write, why)
}

/// The job in the intent's manifest, without the status and metadata that a new object must not have.
pub fn new_job(intent: &Intent) -> Result<NewJob, ActionRefusal> {
    let Some(given) = &intent.new_job else {
        return Err(ActionRefusal::new("No manifest was given."));
    };
    let Some(kind) = KINDS.iter().find(|kind| given["kind"] == *kind.name) else {
        return Err(ActionRefusal::new("The manifest is not of a Flink job."));
    };
    let metadata = &given["metadata"];
    let text = |field: &str| metadata[field].as_str().unwrap_or_default();
    let id = kind.named(text("namespace"), text("name"));
    let mut manifest = json!({"apiVersion": given["apiVersion"], "kind": given["kind"], "spec": given["spec"]});
    // Merged as a patch, so that what is null is left out.
    let kept = json!({
        "name": id.name,
        "namespace": id.namespace,
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
    });
    json_patch::merge(&mut manifest, &json!({"metadata": kept}));
    if let Some(annotations) = manifest["metadata"].get_mut("annotations").and_then(Value::as_object_mut) {
        annotations
            .retain(|key, _| ![KUBECTL, marks::PUT_BACK, marks::MOVED_TO, marks::TAKEN_OVER].contains(&key.as_str()));
    }
    let new = NewJob { id, manifest };
    let spec = spec_of(&new)?;
    if !spec.has_job() {
        return Err(ActionRefusal::new("The manifest is of a session cluster, which has no job of its own."));
    }
    if spec.is_suspended() {
        return Err(ActionRefusal::new("The manifest says job.state: suspended, so its job would not start."));
    }
    Ok(new)
}

pub fn spec_of(new: &NewJob) -> Result<Spec> {
    Spec::read(job_spec::of(&new.id.kind, &new.manifest).clone()).map_err(|error| error.about("the manifest"))
}

/// The object to create: the manifest, with `edit` made in its job's spec.
pub fn object(new: &NewJob, edit: &Value) -> Result<Object> {
    let mut patch = job_spec::patch(&new.id.kind, edit);
    marks::set(&mut patch, marks::CREATED_FROM, Some(edit["job"][PATH].as_str().unwrap_or("none")));
    let declared = &job_spec::of(&new.id.kind, &new.manifest)["job"]["allowNonRestoredState"];
    if edit["job"]["allowNonRestoredState"] == true && *declared != true {
        let put_back = json!({"job": {"allowNonRestoredState": declared}});
        marks::set(&mut patch, marks::PUT_BACK, Some(&put_back.to_string()));
    }
    Object::of_kind(new.id.kind.clone(), &new.manifest.to_string())?.patched(&patch)
}

fn without_marks(object: &Object) -> Value {
    let mut document = object.value().clone();
    let marks = json!({marks::CREATED_FROM: null, marks::PUT_BACK: null});
    json_patch::merge(&mut document, &json!({"metadata": {"annotations": marks}}));
    document
}

/// Denies a job whose name is taken, or whose last cluster is still there and may still be processing.
pub fn require_free_name(view: &View, id: &ObjectRef) -> Result<(), ActionRefusal> {
    let clusters = if id.kind == PARENT {
        Colour::children_of(id).to_vec()
    } else if id.kind == DEPLOYMENT {
        vec![id.clone()]
    } else {
        Vec::new()
    };
    for taken in [id].into_iter().chain(&clusters) {
        let Some(live) = view.get(taken).known()? else { continue };
        if live.is_terminating() {
            return Err(ActionRefusal::new(format!("{taken} is still being deleted. Run this again once it is gone.")));
        }
        let list = Advice::run(
            "To start that job from other state, see what it has:",
            Command::plugin("restore-points", taken),
        );
        return Err(ActionRefusal::new(format!("{taken} exists in namespace {}.", taken.namespace)).advice([list]));
    }
    for cluster in &clusters {
        if let Some(pod) = Pod::of(view, cluster)?.iter().find(|pod| pod.is_running()) {
            let why =
                format!("A job of that name still has the pod {}, and may still be processing.", pod.object.name());
            return Err(ActionRefusal::new(why).advice([Advice::say("Run this again once its pods are gone.")]));
        }
    }
    Ok(())
}

/// Denies a job that the operator would not deploy.
pub fn require_deployable(given: &OperatorAssumptions, view: &View, object: &Object) -> Result<(), ActionRefusal> {
    require_operator(view, object.namespace())?;
    let after = view.supposing(object.id(), Some(object.clone()));
    let refusal = if object.id().kind == PARENT {
        let facts = ParentFacts::read(given, &after, object)?;
        let certain = facts.objections_to_child().into_iter().find(|objection| objection.is_certain);
        facts.overlong_name().or(certain.map(|objection| objection.reason))
    } else {
        let pass = after_edit(given, &after, None, &Resource::read(object)?);
        let lacks_cluster =
            matches!(pass.step, OperatorStep::Hold(Hold::SessionClusterMissing | Hold::SessionClusterNotReady));
        if object.id().kind == SESSION_JOB && lacks_cluster {
            return Err(ActionRefusal::new("The manifest's session cluster is not there, or not ready."));
        }
        pass.objections.into_iter().find(|objection| objection.is_certain).map(|objection| objection.reason)
    };
    match refusal {
        Some(reason) => Err(ActionRefusal::new(format!(
            "The operator would refuse the manifest: {}.",
            reason.trim_end_matches('.')
        ))),
        None => Ok(()),
    }
}
