//! The comparisons that `diff` and `preview` report for an object of any kind.

use serde_json::Value;

use super::diff::{Change, ObjectDiff};
use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::compare::managers::{self, Manager};
use crate::compare::record::{self, Source};
use crate::compare::{ClassifiedDifference, Cosmetic, Difference, FieldPath, Meaning, PathSet, Record, crd, drift};
use crate::snapshot::{Kind, NotChecked, Object, ObjectRef, Unread, View};

/// Whether a comparison also lists the differences that do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Real,
    All,
}

/// What was last applied to `live`, from `annotation` or from any source that we know. The error says what to do
/// without one.
pub fn record_of(live: &Object, annotation: Option<&str>) -> Result<Record> {
    let problem = match (Record::find(live.value(), annotation), annotation) {
        (Ok(Some(record)), _) => return Ok(record),
        (Err(unreadable), _) => format!("cannot be compared: {unreadable}"),
        (Ok(None), Some(annotation)) => format!("has no annotation {annotation}"),
        (Ok(None), None) => match record_by_ownership(live) {
            Some(record) => return Ok(record),
            None => "has no last-applied annotation, as after a server-side apply or with Helm".to_owned(),
        },
    };
    Err(Error::input(format!("{} {problem}", live.id()))
        .hint("compare it with its manifest instead: kubectl bluegreen preview -f MANIFEST"))
}

/// A record made from `managedFields`, which holds no values. It is returned only if it shows a write by hand, since it
/// can show nothing else.
fn record_by_ownership(live: &Object) -> Option<Record> {
    let record = Record::by_ownership(live.value(), live.value())?;
    let written = written_by_hand(live, &drift::since(&record, live.value()));
    if written.is_empty() { None } else { Some(record) }
}

/// What has changed in `live` since `record`. What a controller or a webhook has added counts only if it `is_strict`.
pub fn since_record(live: &Object, record: &Record, detail: Detail, is_strict: bool) -> ObjectDiff {
    let mut found = drift::since(record, live.value());
    let added = written_by_hand(live, &found);
    let source = match &record.source {
        Source::Ownership(applier) => return diff_by_ownership(live, applier, added),
        Source::Annotation(name) if name == record::KUBECTL => "what kubectl last applied",
        Source::Annotation(name) => name,
    };
    let added_by_hand: PathSet = added.iter().map(|(difference, _)| &difference.path).collect();
    for weighed in found.iter_mut().filter(|weighed| is_undeclared(weighed)) {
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
    let mut diff = assemble(live, summary, found, detail, effect_of_drift);
    diff.not_checked.extend(version_gap(&record.object, live));
    for change in diff.changes.iter_mut().filter(|change| added_by_hand.overlaps(&change.difference.path)) {
        change.effect.push_str(" No apply takes it back.");
        change.is_added_by_hand = true;
    }
    diff
}

fn effect_of_drift(Difference { old, new, .. }: &Difference, meaning: Meaning, writer: Option<&str>) -> String {
    let verb = match (meaning, old, new) {
        (Meaning::Reordered, ..) => "Reordered",
        (_, Value::Null, _) => "Added",
        (_, _, Value::Null) => "Removed",
        _ => "Changed",
    };
    format!("{verb} by {}.", writer.unwrap_or("a writer that managedFields does not name"))
}

fn is_undeclared(weighed: &ClassifiedDifference) -> bool {
    weighed.cosmetic() == Some(Cosmetic::Undeclared)
}

/// The fields that no manifest declares and that a person's tool wrote, each with that writer.
fn written_by_hand(live: &Object, found: &[ClassifiedDifference]) -> Vec<(Difference, Manager)> {
    let mut written = Vec::new();
    for ClassifiedDifference { difference, .. } in found.iter().filter(|weighed| is_undeclared(weighed)) {
        let mut owners = managers::owners(live.value(), &difference.path).into_iter();
        let is_rollout = |owner: &Manager| is_restart(difference) && owner.name == "kubectl-rollout";
        if let Some(writer) = owners.find(|owner| owner.is_by_hand() && !is_rollout(owner)) {
            written.push((difference.clone(), writer));
        }
    }
    written
}

/// Scaling to zero always counts. The API server records no writer for it, so nothing proves that it was an autoscaler.
fn is_scaled_to_zero(difference: &Difference) -> bool {
    difference.path.keys().eq(["spec", "replicas"]) && difference.new == 0
}

/// Whether it is only the time that `kubectl rollout restart` leaves in an annotation.
fn is_restart(difference: &Difference) -> bool {
    format!("{}{}", difference.path, difference.new).contains("restartedAt")
}

/// The diff where only `managedFields` tells what was applied. Whoever changes a field takes it from the applier, so a
/// change looks the same as an addition.
fn diff_by_ownership(live: &Object, applier: &Manager, written: Vec<(Difference, Manager)>) -> ObjectDiff {
    let summary = format!("Set by hand since {} applied it: {}.", applier.name, counted(written.len(), "field"));
    let gap = NotChecked::new(
        format!("the earlier values of {}, and fields that were removed", live.id()),
        "managedFields holds neither; kubectl bluegreen preview -f MANIFEST shows both",
    );
    let mut changes = Vec::new();
    for (difference, writer) in written {
        let effect = format!("Added or changed by {writer}.");
        changes.push(Change { manager: Some(writer.name), ..Change::new(difference, effect) });
    }
    ObjectDiff { changes, not_checked: vec![gap], ..ObjectDiff::new(live.id(), summary) }
}

/// What applying `manifest` would change in `live`.
pub fn preview(view: &View, manifest: &Object, live: &Object, detail: Detail) -> ObjectDiff {
    let record = Record::find(live.value(), None).map(|record| match record {
        Some(record) if !record.is_snapshot() => Some(record),
        _ => Record::by_ownership(live.value(), manifest.value()),
    });
    let known = record.as_ref().ok().and_then(Option::as_ref);
    let applier = match known.map(|record| &record.source) {
        Some(Source::Ownership(applier)) => Some(applier),
        _ => None,
    };

    let applying = |defaults| drift::on_applying(manifest.value(), live.value(), known, defaults);
    let mut found = applying(None);
    let mut why_crd_is_unread = None;
    // A field that seems to go may be one that its CRD puts back as a default.
    if drift::is_custom(live.value()) && found.iter().any(may_lose_a_field) {
        match read_crd(view, live) {
            Ok(Some(crd)) => found = applying(crd::schema(crd.value(), live.value())),
            Ok(None) => {}
            Err(why) => why_crd_is_unread = Some(why),
        }
    }

    let mut summary = ObjectDiff::applying(found.iter().filter(|weighed| weighed.matters()).count());
    if found.iter().any(|weighed| reorders_pod_template(live.id(), weighed)) {
        summary.push_str(" It reorders a list in the pod template, which means nothing but still replaces the pods.");
    }
    let mut diff = assemble(live, summary, found, detail, effect_of_apply);
    if let Some(applier) = applier {
        if applier.is_applier {
            note_conflicts(&mut diff.changes, applier);
        }
        if let Some(why) = &why_crd_is_unread {
            diff.not_checked
                .push(NotChecked::unread(format!("the defaults that the CRD of {} puts back", live.id()), why));
        }
    }
    let why_no_record = match &record {
        Ok(Some(_)) => None,
        Ok(None) => {
            Some("it has no last-applied annotation, and no applier in managedFields, to tell them by".to_owned())
        }
        Err(unreadable) => Some(unreadable.to_string()),
    };
    if let Some(why) = why_no_record {
        diff.not_checked.push(NotChecked::new(format!("fields that the manifest of {} has dropped", live.id()), why));
    }
    diff.not_checked.extend(version_gap(manifest.value(), live));
    diff
}

fn may_lose_a_field(weighed: &ClassifiedDifference) -> bool {
    weighed.matters() && (weighed.difference.new.is_null() || weighed.difference.new.is_array())
}

fn effect_of_apply(Difference { old, new, .. }: &Difference, meaning: Meaning, writer: Option<&str>) -> String {
    let verb = match (meaning, old, new) {
        (Meaning::Reordered, ..) => "Reorders the list",
        (Meaning::Reset, ..) => "Resets it to the default, as the manifest does not set it",
        (_, Value::Null, _) => "Adds it",
        (_, _, Value::Null) => "Removes it",
        _ => "Changes it",
    };
    match writer {
        Some(writer) => format!("{verb}. Last written by {writer}."),
        None => format!("{verb}."),
    }
}

/// Warns of each field that the apply sets and that another manager than `applier` owns.
fn note_conflicts(changes: &mut [Change], applier: &Manager) {
    for change in changes {
        let has_another_owner = change.manager.as_ref().is_some_and(|manager| *manager != applier.name);
        if has_another_owner && !change.difference.new.is_null() {
            change.effect.push_str(" A server-side apply fails on that, unless it forces conflicts.");
        }
    }
}

fn read_crd(view: &View, object: &Object) -> Result<Option<Object>, Unread> {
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

/// Sorts what was found into changes and cosmetic differences. `effect` words a change, given who last wrote its field.
fn assemble(
    live: &Object,
    summary: String,
    found: Vec<ClassifiedDifference>,
    detail: Detail,
    effect: impl Fn(&Difference, Meaning, Option<&str>) -> String,
) -> ObjectDiff {
    let mut diff = ObjectDiff::new(live.id(), summary);
    for ClassifiedDifference { difference, meaning } in found {
        if let Meaning::Cosmetic(why) = meaning {
            if detail == Detail::All {
                diff.cosmetic.push(Change::new(difference, format!("None: {why}.")));
            }
            continue;
        }
        // The owners of a list's items say nothing about who put them in order.
        let owner = match meaning {
            Meaning::Reordered => None,
            _ => managers::owners(live.value(), &difference.path).into_iter().next(),
        };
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
fn reorders_pod_template(id: &ObjectRef, weighed: &ClassifiedDifference) -> bool {
    weighed.cosmetic() == Some(Cosmetic::Order)
        && id.kind.group == "apps"
        && id.kind.name != "ReplicaSet"
        && weighed.difference.path.keys().take(2).eq(["spec", "template"])
}

/// What cannot be checked if the object was declared in another API version than the one in which it was read.
fn version_gap(declared: &Value, live: &Object) -> Option<NotChecked> {
    let theirs = declared["apiVersion"].as_str()?;
    let ours = live.value()["apiVersion"].as_str()?;
    if theirs == ours {
        return None;
    }
    Some(NotChecked::new(
        format!("fields of {} that {theirs} and {ours} name differently", live.id()),
        "it is declared in the first and was read in the second, so such a field may show as changed",
    ))
}
