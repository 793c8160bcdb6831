//! `preview` for the scheduler. It diagnoses the ConfigMaps as they would be, once for each release that would read
//! them.

use std::rc::Rc;

use super::causes::{DEADLOCKED, DOWN};
use super::controller::YuniKorn;
use super::deployment::Deployment;
use super::layers::Tier;
use super::reload;
use super::scheduler::Scheduler;
use crate::analysis::controller::Controller;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::finding::{Finding, Severity, sort_worst_first};
use crate::analysis::preview::{Preview, Reaction};
use crate::snapshot::{Kind, Object, ObjectRef, ObjectSet, View};

/// The preview of `applied`, which is one object of `manifest`. Returns `None` if it is none of the scheduler's
/// objects, or if the preview of another object covers it.
pub fn preview(controller: YuniKorn, view: &View, manifest: &Rc<ObjectSet>, applied: &Object) -> Option<Preview> {
    let deployment = Deployment::of(applied);
    if deployment.is_none() && !is_scheduler_config(applied) {
        return None;
    }
    let namespace = deployment.as_ref().map_or(applied.namespace(), config_namespace);
    let configs: Vec<_> =
        manifest.current().filter(|object| is_scheduler_config(object) && object.namespace() == namespace).collect();
    // The ConfigMaps are read together, so the preview of the strongest covers the others and their scheduler.
    let strongest = configs.iter().max_by_key(|config| Tier::named(config.name()));
    if strongest.is_some_and(|strongest| strongest.id() != applied.id()) {
        return None;
    }

    let present = match subject_in(controller, view, applied) {
        Some(subject) => controller.diagnose(&view.tentative(), &subject).findings,
        None => Vec::new(),
    };
    let reloaded = view.supposing_all(&Rc::new(configs.iter().copied().cloned().collect()));
    // The manifest's scheduler gets a diagnosis of its own, unless it is only the running one over again.
    let incoming =
        manifest.current().filter_map(Deployment::of).find(|deployment| config_namespace(deployment) == namespace);
    let incoming = incoming.filter(|deployment| configs.is_empty() || is_edited(view, &deployment.object, &["spec"]));

    let mut diagnoses = Vec::new();
    let mut before_and_after = None;
    if !configs.is_empty()
        && let Some(subject) = subject_in(controller, &reloaded, applied)
        // On a first install the subject is only a ConfigMap, and no scheduler is running yet.
        && (incoming.is_none() || subject.kind == Kind::DEPLOYMENT)
    {
        let before = scheduler_in(controller, view, applied);
        let after = scheduler_in(controller, &reloaded, applied);
        before_and_after = before.zip(after);
        diagnoses.push(("running", controller.diagnose(&reloaded, &subject)));
    }
    let action = reaction(view, incoming.as_ref(), &configs);
    if let Some(Deployment { object, image_version, .. }) = incoming {
        // --scheduler-version names the running release, so here it counts only if the new image names none.
        let version = if image_version.is_ok() { None } else { controller.version };
        diagnoses.push(("manifest's", YuniKorn { version }.diagnose(&view.supposing_all(manifest), object.id())));
    }

    let mut foreseen = assemble(action, diagnoses, &present);
    if let Some((before, after)) = before_and_after {
        if foreseen.action == Reaction::Reload {
            reload::correct(&mut foreseen, &before, &after.merged);
        }
        sort_worst_first(&mut foreseen.findings);
        reload::refuse_if_too_large(&mut foreseen, &after);
    }
    Some(foreseen)
}

fn is_scheduler_config(object: &Object) -> bool {
    object.id().kind == Kind::CONFIG_MAP && Tier::named(object.name()).is_some()
}

/// The object that stands for the scheduler to which `applied` belongs in this view.
fn subject_in(controller: YuniKorn, view: &View, applied: &Object) -> Option<ObjectRef> {
    controller.subject_of(view, &view.get(applied.id()).if_present()?)
}

fn scheduler_in(controller: YuniKorn, view: &View, applied: &Object) -> Option<Scheduler> {
    controller.read(&view.tentative(), &subject_in(controller, view, applied)?).ok()
}

/// Whether `object` is new, or differs from the live one in any of `sections`.
fn is_edited(view: &View, object: &Object, sections: &[&str]) -> bool {
    let live = view.get(object.id()).if_present();
    live.is_none_or(|live| sections.iter().any(|section| live.value()[section] != object.value()[section]))
}

fn reaction(view: &View, incoming: Option<&Deployment>, configs: &[&Object]) -> Reaction {
    if let Some(Deployment { object, .. }) = incoming {
        if view.get(object.id()).is_absent() {
            return Reaction::Deploy;
        }
        if is_edited(view, object, &["spec"]) {
            return Reaction::Restart;
        }
    }
    if configs.iter().any(|config| is_edited(view, config, &["data", "binaryData"])) {
        Reaction::Reload
    } else {
        Reaction::Nothing
    }
}

/// The namespace whose ConfigMaps are meant for this scheduler.
fn config_namespace(deployment: &Deployment) -> &str {
    deployment.config_namespace.as_deref().unwrap_or(deployment.object.namespace())
}

/// Makes one preview of the diagnoses of each scheduler. `present` are the findings from before the change.
fn assemble(action: Reaction, diagnoses: Vec<(&str, Diagnosis)>, present: &[Finding]) -> Preview {
    let mut foreseen = Preview::new(action, "");
    let mut controllers = Vec::new();
    let mut nexts = Vec::new();
    let are_several = diagnoses.len() > 1;
    for (role, Diagnosis { motion, controller, next, findings, .. }) in diagnoses {
        if motion == ControllerActivity::Unknown {
            foreseen.action = Reaction::Unknown;
        }
        for mut finding in findings {
            // An outage that is there already is not the manifest's doing, and the manifest may be its cure.
            if [DOWN, DEADLOCKED].contains(&finding.cause) && finding.cause.is_in(present) {
                finding.severity = Severity::Note;
            }
            let reader =
                if are_several { Some(format!("As the {role} scheduler reads it ({controller})")) } else { None };
            let is_same = |known: &&mut Finding| known.cause == finding.cause && known.summary == finding.summary;
            if let Some(known) = foreseen.findings.iter_mut().find(is_same) {
                known.evidence.extend(reader.map(Into::into));
                continue;
            }
            let is_new = !present.iter().any(|known| known.cause == finding.cause);
            let finding = finding.evidence_from(reader);
            foreseen.findings.push(if is_new { finding.in_manifest() } else { finding });
        }
        nexts.push(if are_several { format!("The {role} scheduler: {next}") } else { next });
        controllers.push(controller);
    }
    sort_worst_first(&mut foreseen.findings);
    if foreseen.action != Reaction::Nothing
        && foreseen.findings.iter().any(|finding| finding.severity == Severity::Stuck)
    {
        foreseen.action = Reaction::Fail;
    }
    controllers.dedup();
    Preview { controller: controllers.join(", then "), next: nexts.join(" "), ..foreseen }
}
