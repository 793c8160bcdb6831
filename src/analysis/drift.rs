//! The comparisons that `diff` and `preview` report for an object of any kind.

use serde_json::Value;

use super::diff::{Change, ObjectDiff};
use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::compare::managers::{self, Manager};
use crate::compare::record::{self, Source};
use crate::compare::{Cosmetic, Difference, FieldPath, Meaning, PathSet, Record, Weighed, crd, drift};
use crate::snapshot::{Kind, NotChecked, Object, ObjectRef, Unread, View};

/// Whether a comparison also lists the differences that do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Real,
    All,
}

/// The record in `annotation`, or in any that we know. The error says what to do without one.
pub fn record_of(live: &Object, annotation: Option<&str>) -> Result<Record> {
    // It has no values of its own, so all that it can show is a write by hand.
    let by_ownership = || {
        Record::by_ownership(live.value(), live.value())
            .filter(|it| !by_hand(live, &drift::since(it, live.value())).is_empty())
    };
    let lack = match (Record::find(live.value(), annotation), annotation) {
        (Ok(Some(record)), _) => return Ok(record),
        (Err(unreadable), _) => format!("cannot be compared: {unreadable}"),
        (Ok(None), Some(annotation)) => format!("has no annotation {annotation}"),
        (Ok(None), None) if let Some(record) = by_ownership() => return Ok(record),
        (Ok(None), None) => "has no last-applied annotation, as after a server-side apply or with Helm".to_owned(),
    };
    Err(Error::input(format!("{} {lack}", live.id()))
        .hint("compare it with its manifest instead: kubectl bluegreen preview -f MANIFEST"))
}

/// What has changed in `live` since `record`. What a controller or a webhook has added counts only if it `is_strict`.
pub fn since_record(live: &Object, record: &Record, detail: Detail, is_strict: bool) -> ObjectDiff {
    let mut found = drift::since(record, live.value());
    let added = by_hand(live, &found);
    let source = match &record.source {
        Source::Ownership(applier) => return taken_from(live, applier, added),
        Source::Annotation(name) if name == record::KUBECTL => "what kubectl last applied",
        Source::Annotation(name) => name,
    };
    let added_by_hand: PathSet = added.iter().map(|(difference, _)| &difference.path).collect();
    for weighed in found.iter_mut().filter(|it| it.cosmetic() == Some(Cosmetic::Undeclared)) {
        let difference = &weighed.difference;
        let is_asked_for = is_strict && !is_restart(difference);
        if is_asked_for || added_by_hand.overlaps(&difference.path) || is_scaled_to_zero(difference) {
            weighed.meaning = Meaning::Changed;
        }
    }
    let summary = match found.iter().filter(|weighed| weighed.matters()).count() {
        0 => format!("It means the same as {source}."),
        1 => format!("1 field differs from {source} (- recorded, + live)."),
        count => format!("{count} fields differ from {source} (- recorded, + live)."),
    };
    let mut diff = assemble(live, summary, found, detail, |Difference { old, new, .. }, meaning, writer| {
        let verb = match (meaning, old, new) {
            (Meaning::Reordered, ..) => "Reordered",
            (_, Value::Null, _) => "Added",
            (_, _, Value::Null) => "Removed",
            _ => "Changed",
        };
        format!("{verb} by {}.", writer.unwrap_or("a writer that managedFields does not name"))
    });
    diff.not_checked.extend(version_gap(&record.object, live));
    for change in diff.changes.iter_mut().filter(|change| added_by_hand.overlaps(&change.difference.path)) {
        change.effect.push_str(" No apply takes it back.");
        change.is_added_by_hand = true;
    }
    diff
}

/// The fields that no manifest declares and that a person's tool wrote, each with that writer.
fn by_hand(live: &Object, found: &[Weighed]) -> Vec<(Difference, Manager)> {
    let undeclared = found.iter().filter(|it| it.cosmetic() == Some(Cosmetic::Undeclared)).map(|it| &it.difference);
    let with_writer = |difference: &Difference| {
        let mut owners = managers::owners(live.value(), &difference.path).into_iter();
        let is_rollout = |owner: &Manager| is_restart(difference) && owner.name == "kubectl-rollout";
        Some((difference.clone(), owners.find(|owner| owner.is_by_hand() && !is_rollout(owner))?))
    };
    undeclared.filter_map(with_writer).collect()
}

/// The API server records no writer for this, so nothing proves that it was an autoscaler.
fn is_scaled_to_zero(difference: &Difference) -> bool {
    difference.path.keys().eq(["spec", "replicas"]) && difference.new == 0
}

/// A restart only leaves its time.
fn is_restart(difference: &Difference) -> bool {
    format!("{}{}", difference.path, difference.new).contains("restartedAt")
}

/// Whoever changes a field takes it from the applier, so such a write looks the same as an addition.
fn taken_from(live: &Object, applier: &Manager, written: Vec<(Difference, Manager)>) -> ObjectDiff {
    let summary = format!("Set by hand since {} applied it: {}.", applier.name, counted(written.len(), "field"));
    let gap = NotChecked::new(
        format!("the earlier values of {}, and fields that were removed", live.id()),
        "managedFields holds neither; kubectl bluegreen preview -f MANIFEST shows both",
    );
    let change = |(difference, writer): (Difference, Manager)| {
        let effect = format!("Added or changed by {writer}.");
        Change { manager: Some(writer.name), ..Change::new(difference, effect) }
    };
    let changes = written.into_iter().map(change).collect();
    ObjectDiff { changes, not_checked: vec![gap], ..ObjectDiff::new(live.id(), summary) }
}

/// What applying `manifest` would change in `live`.
pub fn preview(view: &View, manifest: &Object, live: &Object, detail: Detail) -> ObjectDiff {
    let record = Record::find(live.value(), None).map(|record| {
        record.filter(|record| !record.is_snapshot()).or_else(|| Record::by_ownership(live.value(), manifest.value()))
    });
    let known = record.as_ref().ok().and_then(Option::as_ref);
    let applying = |defaults| drift::on_applying(manifest.value(), live.value(), known, defaults);
    let mut found = applying(None);
    // A field that seems to go may be one that its CRD puts back.
    let loses = |it: &Weighed| it.matters() && (it.difference.new.is_null() || it.difference.new.is_array());
    let crd = (drift::is_custom(live.value()) && found.iter().any(loses)).then(|| definition(view, live));
    if let Some(Ok(Some(crd))) = &crd {
        found = applying(crd::schema(crd.value(), live.value()));
    }
    let mut summary = ObjectDiff::applying(found.iter().filter(|weighed| weighed.matters()).count());
    if found.iter().any(|weighed| reorders_pod_template(live.id(), weighed)) {
        summary.push_str(" It reorders a list in the pod template, which means nothing but still replaces the pods.");
    }
    let mut diff = assemble(live, summary, found, detail, |Difference { old, new, .. }, meaning, writer| {
        let verb = match (meaning, old, new) {
            (Meaning::Reordered, ..) => "Reorders the list",
            (Meaning::Reset, ..) => "Resets it to the default, as the manifest does not set it",
            (_, Value::Null, _) => "Adds it",
            (_, _, Value::Null) => "Removes it",
            _ => "Changes it",
        };
        writer.map_or_else(|| format!("{verb}."), |writer| format!("{verb}. Last written by {writer}."))
    });
    if let Some(Source::Ownership(applier @ Manager { is_applier: true, .. })) = known.map(|record| &record.source) {
        let is_anothers = |change: &&mut Change| {
            !change.difference.new.is_null() && change.manager.as_ref().is_some_and(|it| *it != applier.name)
        };
        for change in diff.changes.iter_mut().filter(is_anothers) {
            change.effect.push_str(" A server-side apply fails on that, unless it forces conflicts.");
        }
    }
    let lack = match &record {
        Ok(Some(_)) => None,
        Ok(None) => {
            Some("it has no last-applied annotation, and no applier in managedFields, to tell them by".to_owned())
        }
        Err(unreadable) => Some(unreadable.to_string()),
    };
    let dropped =
        lack.map(|why| NotChecked::new(format!("fields that the manifest of {} has dropped", live.id()), why));
    if let (Some(Err(why)), Some(Source::Ownership(_))) = (&crd, known.map(|record| &record.source)) {
        diff.not_checked.push(NotChecked::unread(format!("the defaults that the CRD of {} puts back", live.id()), why));
    }
    diff.not_checked.extend(dropped.into_iter().chain(version_gap(manifest.value(), live)));
    diff
}

fn definition(view: &View, object: &Object) -> Result<Option<Object>, Unread> {
    let kind = Kind::declared("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let name = format!("{}.{}", object.id().kind.plural, object.id().kind.group);
    view.tentative().get(&kind.named("", &name)).known()
}

/// The preview of an object that does not exist yet.
pub fn creation(id: &ObjectRef) -> ObjectDiff {
    let path = FieldPath::root().key("metadata").key("name");
    let change = Change::new(Difference { path, old: Value::Null, new: id.name.clone().into() }, "Creates the object.");
    ObjectDiff { changes: vec![change], ..ObjectDiff::new(id, "It does not exist yet.") }
}

fn assemble(
    live: &Object,
    summary: String,
    found: Vec<Weighed>,
    detail: Detail,
    effect: impl Fn(&Difference, Meaning, Option<&str>) -> String,
) -> ObjectDiff {
    let mut diff = ObjectDiff::new(live.id(), summary);
    for Weighed { difference, meaning } in found {
        if let Meaning::Cosmetic(why) = meaning {
            diff.cosmetic.extend((detail == Detail::All).then(|| Change::new(difference, format!("None: {why}."))));
            continue;
        }
        // The owners of a list's items say nothing about who put them in order.
        let owners = managers::owners(live.value(), &difference.path);
        let owner = owners.into_iter().next().filter(|_| meaning != Meaning::Reordered);
        let effect = effect(&difference, meaning, owner.as_ref().map(ToString::to_string).as_deref());
        diff.changes.push(Change { manager: owner.map(|owner| owner.name), ..Change::new(difference, effect) });
    }
    if diff.is_changed() && live.meta().writers.is_empty() {
        diff.not_checked.push(NotChecked::new(
            format!("who wrote {}", live.id()),
            "it came without managedFields, which kubectl get prints only with --show-managed-fields",
        ));
    }
    diff
}

/// A workload rolls out whenever the stored template changes at all.
fn reorders_pod_template(id: &ObjectRef, weighed: &Weighed) -> bool {
    weighed.cosmetic() == Some(Cosmetic::Order)
        && id.kind.group == "apps"
        && id.kind.name != "ReplicaSet"
        && weighed.difference.path.keys().take(2).eq(["spec", "template"])
}

fn version_gap(declared: &Value, live: &Object) -> Option<NotChecked> {
    let (theirs, ours) = (declared["apiVersion"].as_str()?, live.value()["apiVersion"].as_str()?);
    (theirs != ours).then(|| {
        NotChecked::new(
            format!("fields of {} that {theirs} and {ours} name differently", live.id()),
            "it is declared in the first and was read in the second, so such a field may show as changed",
        )
    })
}
