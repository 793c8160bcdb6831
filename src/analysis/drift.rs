//! The comparisons that `diff` and `preview` report for an object of any kind.

use serde_json::Value;

use super::diff::{Change, ObjectDiff};
use crate::base::error::{Error, Result};
use crate::compare::{Cosmetic, Difference, FieldPath, Meaning, Record, Weighed, drift, managers, record};
use crate::snapshot::{NotChecked, Object, ObjectRef};

/// Whether a comparison also lists the differences that do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Real,
    All,
}

/// The record in `annotation`, or in any that we know. The error says what to do without one.
pub fn record_of(live: &Object, annotation: Option<&str>) -> Result<Record> {
    let lack = match (Record::find(live.value(), annotation), annotation) {
        (Ok(Some(record)), _) => return Ok(record),
        (Err(unreadable), _) => format!("cannot be compared: {unreadable}"),
        (Ok(None), Some(annotation)) => format!("has no annotation {annotation}"),
        (Ok(None), None) => "has no last-applied annotation, as after a server-side apply or with Helm".to_owned(),
    };
    Err(Error::input(format!("{} {lack}", live.id()))
        .hint("compare it with its manifest instead: kubectl bluegreen preview -f MANIFEST"))
}

/// What has changed in `live` since `record`.
pub fn since_record(live: &Object, record: &Record, detail: Detail) -> ObjectDiff {
    let found = drift::since(record, live.value());
    let source = if record.annotation == record::KUBECTL { "what kubectl last applied" } else { &record.annotation };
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
    diff
}

/// What applying `manifest` would change in `live`.
pub fn preview(manifest: &Object, live: &Object, detail: Detail) -> ObjectDiff {
    let record = Record::find(live.value(), None).map(|record| record.filter(|record| !record.is_snapshot()));
    let found = drift::on_applying(manifest.value(), live.value(), record.as_ref().ok().and_then(Option::as_ref));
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
    let lack = match record {
        Ok(Some(_)) => None,
        Ok(None) => Some("it has no last-applied annotation to tell them by".to_owned()),
        Err(unreadable) => Some(unreadable.to_string()),
    };
    let dropped =
        lack.map(|why| NotChecked::new(format!("fields that the manifest of {} has dropped", live.id()), why));
    diff.not_checked.extend(dropped.into_iter().chain(version_gap(manifest.value(), live)));
    diff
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
