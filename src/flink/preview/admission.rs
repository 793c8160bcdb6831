//! Checks whether a manifest gets past the API server at all. A dry run tells that. Without one, the manifest is
//! checked against the schema that the plugin knows.

use serde_json::{Value, json};

use crate::analysis::finding::{Cause, Finding, Severity, sort_worst_first};
use crate::analysis::preview::{Admission, Preview, Reaction, Start};
use crate::base::error::Result;
use crate::compare::Record;
use crate::flink::api::spec::{self, Flaw};
use crate::flink::api::{DEPLOYMENT, PARENT, SESSION_JOB, Version};
use crate::flink::causes::job::{UNKNOWN_FIELD, VALIDATION_ERROR};
use crate::snapshot::{Listing, Object, View};

/// What is known of a manifest's way through the API server.
pub struct AdmissionReview {
    refusal: Option<Finding>,
    dropped: Option<Finding>,
}

impl AdmissionReview {
    pub fn new(view: &View, applied: &Object, admission: &Admission, version: Option<&Version>) -> Self {
        let mut refusals = Vec::new();
        let mut unknown_fields = Vec::new();
        match admission {
            Admission::Unchanged => {}
            Admission::Refused(reason) => refusals.push(reason.clone()),
            Admission::Accepted { dropped } => {
                unknown_fields.extend(dropped.iter().map(|path| format!("{path} is dropped")));
            }
            Admission::NotAsked(why) => {
                view.do_without("what the API server and its webhooks refuse or fill in", why);
                for flaw in new_flaws(view, applied, version) {
                    if flaw.is_unknown_field {
                        unknown_fields.push(flaw.text);
                    } else {
                        refusals.push(flaw.text);
                    }
                }
            }
        }
        let refused = "The API server refuses this manifest.";
        let refusal = finding(applied, VALIDATION_ERROR, Severity::Stuck, refused, refusals);
        let unknown =
            "It has fields that the CRD does not know. kubectl refuses those, and other tools may drop them unseen.";
        let dropped = finding(applied, UNKNOWN_FIELD, Severity::AtRisk, unknown, unknown_fields);
        let is_a_guess = matches!(admission, Admission::NotAsked(_));
        Self { refusal, dropped: dropped.map(|finding| finding.likely_if(is_a_guess)) }
    }

    /// Adds this review to the preview of the controller's reaction. A refusal replaces that reaction, because the
    /// controller never gets the manifest.
    pub fn amend(self, preview: Result<Preview>) -> Result<Preview> {
        let Some(refusal) = self.refusal else {
            let mut preview = preview?;
            preview.findings.extend(self.dropped);
            sort_worst_first(&mut preview.findings);
            return Ok(preview);
        };
        let refused = Preview::new(Reaction::Fail, "Nothing is stored. Whatever runs now runs on.");
        let findings = [refusal].into_iter().chain(self.dropped).collect();
        let Ok(mut preview) = preview else { return Ok(Preview { findings, ..refused }) };
        for change in preview.compared.iter_mut().flat_map(|(_, changes)| changes) {
            "None: the manifest is refused.".clone_into(&mut change.effect);
        }
        Ok(Preview { action: refused.action, next: refused.next, start: Start::Undisturbed, findings, ..preview })
    }
}

/// A finding about the manifest, unless there is no evidence for it.
fn finding(
    applied: &Object,
    cause: Cause,
    severity: Severity,
    summary: &str,
    evidence: Vec<String>,
) -> Option<Finding> {
    if evidence.is_empty() {
        return None;
    }
    let finding = Finding::new(cause, severity, applied.id(), summary).evidence_from(evidence);
    Some(finding.advise("Correct the manifest before you apply it."))
}

/// The manifest's flaws, without those that the live object has too. The cluster's CRD evidently accepts those.
fn new_flaws(view: &View, applied: &Object, version: Option<&Version>) -> Vec<Flaw> {
    let flaws = |object: &Object| {
        let kind = &object.id().kind;
        let spec = object.part(if *kind == PARENT { "/spec/template/spec" } else { "/spec" });
        spec::flaws(&spec, *kind == SESSION_JOB, version)
    };
    let taken = view.get(applied.id()).if_present().map(|live| flaws(&live)).unwrap_or_default();
    flaws(applied).into_iter().filter(|flaw| !taken.contains(flaw)).collect()
}

/// Some vendors' webhooks fill in `flinkVersion`. If one has done so for another FlinkDeployment in the namespace, this
/// returns `applied` with that same version.
pub fn filled_in_like_a_neighbour(view: &View, applied: &Object) -> Option<Object> {
    let version = |object: &Value| object["spec"]["flinkVersion"].clone();
    if applied.id().kind != DEPLOYMENT || !version(applied.value()).is_null() {
        return None;
    }
    let was_left_out = |neighbour: &&Object| {
        let record = Record::find(neighbour.value(), None).ok().flatten();
        record.is_some_and(|record| version(&record.object).is_null()) && !version(neighbour.value()).is_null()
    };
    let neighbours = view.list(&Listing::new(&DEPLOYMENT, Some(applied.namespace()))).any_present();
    let neighbour = neighbours.iter().find(was_left_out)?;
    let why = format!("it is not set, so a webhook is assumed to fill it in, as one did for {}", neighbour.name());
    view.leave_unchecked("flinkVersion", why);
    applied.patched(&json!({"spec": {"flinkVersion": version(neighbour.value())}})).ok()
}
