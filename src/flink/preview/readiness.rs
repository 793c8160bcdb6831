//! Checks the two things that any release needs, whatever its controller does: a running operator, and a valid image
//! name.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::analysis::finding::{Finding, Severity};
use crate::analysis::preview::{Preview, Reaction};
use crate::flink::causes::job::{IMAGE_PULL, OPERATOR_NOT_RECONCILING};
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::pod::MAIN_CONTAINER;
use crate::snapshot::{Object, View};

/// An optional registry, a repository in lower case, an optional tag and an optional digest.
static IMAGE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let registry = r"(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d+)?/";
    let part = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*";
    let tag = r":\w[\w.-]{0,127}";
    let digest = r"@[a-zA-Z][\w+.-]*:[0-9a-fA-F]{32,}";
    let pattern = format!("(?-u)^(?:{registry})?{part}(?:/{part})*(?:{tag})?(?:{digest})?$");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub fn amend(view: &View, applied: &Object, mut preview: Preview) -> Preview {
    if preview.action != Reaction::Nothing
        && let Some(finding) = no_operator(view, applied)
    {
        preview.next = format!("Nothing, until the operator is back. After that: {}", preview.next);
        preview.findings.retain(|other| other.cause != OPERATOR_NOT_RECONCILING);
        preview.findings.insert(0, finding);
    }
    if let Some(finding) = impossible_image(view, applied) {
        preview.findings.insert(0, finding);
    }
    preview
}

fn no_operator(view: &View, applied: &Object) -> Option<Finding> {
    let operator = Operator::find(view, applied.namespace()).ok()?;
    let outage = operator.outage().or_else(|| operator.expired_leader_lease(view))?;
    let summary = "The operator is not running, so nothing would act on this change.";
    let finding = Finding::new(OPERATOR_NOT_RECONCILING, Severity::Stuck, applied.id(), summary);
    Some(finding.evidence(outage).advice([operator.advice_to_get_it_running()]))
}

/// A name that the live object has too is left alone, since a webhook on its pods may rewrite it.
fn impossible_image(view: &View, applied: &Object) -> Option<Finding> {
    let live = view.get(applied.id()).if_present().map(|live| images(&live.part("/spec"))).unwrap_or_default();
    let wanted = images(&applied.part("/spec"));
    let impossible: Vec<_> = wanted.difference(&live).filter(|name| !IMAGE_NAME.is_match(name)).collect();
    if impossible.is_empty() {
        return None;
    }
    let summary = "It has an image whose name is not valid, so the pod could never start.";
    let finding = Finding::new(IMAGE_PULL, Severity::Stuck, applied.id(), summary)
        .evidence_from(impossible.iter().map(|name| format!("\"{name}\" is not an image name")));
    Some(
        finding.advise("Correct the manifest before you apply it. A variable may have been left unexpanded, or empty."),
    )
}

/// The job's own image, and those of the containers in its pod templates.
fn images(spec: &Value) -> BTreeSet<String> {
    let spec = spec.pointer("/template/spec").unwrap_or(spec);
    let mut names = Vec::from_iter(spec["image"].as_str());
    for holder in [spec, &spec["jobManager"], &spec["taskManager"]] {
        let pod = &holder["podTemplate"]["spec"];
        for group in ["initContainers", "containers"] {
            for container in pod[group].as_array().into_iter().flatten() {
                // Flink puts the job's image into its own container, whatever the template says.
                if container["name"] != MAIN_CONTAINER {
                    names.extend(container["image"].as_str());
                }
            }
        }
    }
    names.into_iter().filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_registry_could_hold_is_an_image_name() {
        let digest = format!("a.io/b:1@sha256:{}", "0f".repeat(32));
        for name in ["flink", "flink:1.20-scala_2.12", "Reg.example.com:5000/a/b__c--d:V1", "[::1]:5000/a", &digest] {
            assert!(IMAGE_NAME.is_match(name), "{name}");
        }
        for name in ["a/b:${TAG}", "a/b:", "/b:1", "a/Orders:1", "a/b:1 ", "https://a/b", "a/b:<no value>", "a:1+2"] {
            assert!(!IMAGE_NAME.is_match(name), "{name}");
        }
    }
}
