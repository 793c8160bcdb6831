//! `preview` for the scheduler: the diagnosis of its supposed ConfigMaps, for each release that will read them.

use std::rc::Rc;

use super::causes::{DEADLOCKED, DOWN};
use super::deployment::Deployment;
use super::layers::Tier;
use super::{YuniKorn, reload};
use crate::analysis::controller::Controller;
use crate::analysis::diagnosis::{Diagnosis, Motion};
use crate::analysis::finding::{Finding, Severity};
use crate::analysis::preview::{Preview, Reaction};
use crate::snapshot::{Kind, Object, ObjectSet, View};

pub fn preview(controller: YuniKorn, view: &View, manifest: &Rc<ObjectSet>, applied: &Object) -> Option<Preview> {
    let is_config = |object: &Object| object.id().kind == Kind::CONFIG_MAP && Tier::named(object.name()).is_some();
    let scheduler = Deployment::of(applied);
    if scheduler.is_none() && !is_config(applied) {
        return None;
    }
    let namespace = scheduler.as_ref().map_or(applied.namespace(), home);
    let configs: Vec<_> = manifest.current().filter(|it| is_config(it) && it.namespace() == namespace).collect();
    // The ConfigMaps are read together, so the strongest one speaks for them all and for their scheduler.
    let speaker = configs.iter().copied().max_by_key(|config| Tier::named(config.name()));
    if speaker.is_some_and(|speaker| speaker.id() != applied.id()) {
        return None;
    }

    let subject = |view: &View| controller.subject_of(view, &view.get(applied.id()).if_present()?);
    let present =
        subject(view).map(|subject| controller.diagnose(&view.tentative(), &subject).findings).unwrap_or_default();
    let reloaded = view.supposing_all(&Rc::new(configs.iter().copied().cloned().collect()));
    let is_edited = |object: &Object, sections: &[&str]| {
        let live = view.get(object.id()).if_present();
        live.is_none_or(|live| sections.iter().any(|section| live.value()[section] != object.value()[section]))
    };
    let incoming = manifest.current().filter_map(Deployment::of).find(|it| home(it) == namespace);
    let incoming = incoming.filter(|it| speaker.is_none() || is_edited(&it.object, &["spec"]));
    let running = speaker.and_then(|_| subject(&reloaded));
    // On a first install there is no running scheduler to assume anything of.
    let running = running.filter(|subject| incoming.is_none() || subject.kind == Kind::DEPLOYMENT);
    let read = |view: &View| controller.read(&view.tentative(), &subject(view)?).ok();
    let states = running.as_ref().and_then(|_| read(view).zip(read(&reloaded)));
    let running = running.map(|subject| controller.diagnose(&reloaded, &subject));
    let action = match &incoming {
        Some(Deployment { object, .. }) if view.get(object.id()).is_absent() => Reaction::Deploy,
        Some(Deployment { object, .. }) if is_edited(object, &["spec"]) => Reaction::Restart,
        _ if configs.iter().any(|config| is_edited(config, &["data", "binaryData"])) => Reaction::Reload,
        _ => Reaction::Nothing,
    };
    let incoming = incoming.map(|Deployment { object, image_version, .. }| {
        // --scheduler-version stands for the running release.
        let controller = YuniKorn { version: controller.version.filter(|_| image_version.is_err()) };
        controller.diagnose(&view.supposing_all(manifest), object.id())
    });
    let readers = running.map(|it| ("running", it)).into_iter().chain(incoming.map(|it| ("manifest's", it)));
    let mut foreseen = assemble(action, readers.collect(), &present);
    if let Some((before, after)) = states {
        if foreseen.action == Reaction::Reload {
            reload::correct(&mut foreseen, &before, &after.merged);
        }
        foreseen.findings.sort_by_key(|finding| finding.severity);
        reload::refuse_if_too_large(&mut foreseen, &after);
    }
    Some(foreseen)
}

/// The namespace whose ConfigMaps are meant for this scheduler.
fn home(deployment: &Deployment) -> &str {
    deployment.config_namespace.as_deref().unwrap_or(deployment.object.namespace())
}

fn assemble(action: Reaction, readers: Vec<(&str, Diagnosis)>, present: &[Finding]) -> Preview {
    let mut foreseen = Preview::new(action, "");
    let (mut controllers, mut nexts) = (Vec::new(), Vec::new());
    let are_several = readers.len() > 1;
    for (role, Diagnosis { motion, controller, next, findings, .. }) in readers {
        if motion == Motion::Unknown {
            foreseen.action = Reaction::Unknown;
        }
        for mut finding in findings {
            // An outage is not the manifest's doing, which may be the cure.
            if [DOWN, DEADLOCKED].contains(&finding.cause) && finding.cause.is_in(present) {
                finding.severity = Severity::Note;
            }
            let reader = are_several.then(|| format!("As the {role} scheduler reads it ({controller})"));
            let is_same = |known: &&mut Finding| (known.cause, &known.summary) == (finding.cause, &finding.summary);
            match foreseen.findings.iter_mut().find(is_same) {
                Some(known) => known.evidence.extend(reader.map(Into::into)),
                None if present.iter().any(|known| known.cause == finding.cause) => {
                    foreseen.findings.push(finding.evidence_from(reader));
                }
                None => foreseen.findings.push(finding.evidence_from(reader).in_manifest()),
            }
        }
        nexts.push(if are_several { format!("The {role} scheduler: {next}") } else { next });
        controllers.push(controller);
    }
    foreseen.findings.sort_by_key(|finding| finding.severity);
    if foreseen.action != Reaction::Nothing && foreseen.findings.iter().any(|it| it.severity == Severity::Stuck) {
        foreseen.action = Reaction::Fail;
    }
    controllers.dedup();
    Preview { controller: controllers.join(", then "), next: nexts.join(" "), ..foreseen }
}
