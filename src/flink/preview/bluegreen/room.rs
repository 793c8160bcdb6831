//! Checks whether the job's YuniKorn queue can hold both colours during a transition.

use serde_json::Value;

use crate::analysis::finding::Finding;
use crate::flink::api::spec::{POD_TEMPLATES, Spec};
use crate::flink::causes::job::bytes;
use crate::flink::evidence::pod::Pod;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::yunikorn;
use crate::yunikorn::resources::{MEMORY, Resources, VCORE};

pub fn for_both_colours(facts: &ParentFacts) -> Option<Finding> {
    let template = &facts.parent.template;
    let serving = facts.serving()?;
    let is_transition = matches!(facts.row()?, Row::TriggerSavepoint | Row::PollSavepoint | Row::StartTransition);
    if !is_transition || queues_named(template) != queues_named(&serving.spec) {
        return None;
    }
    let pods = Pod::of(&facts.view.tentative(), &serving.cluster()).ok()?;
    let running = yunikorn::Pod::of(&facts.view, &pods.iter().find(|pod| !pod.has_ended())?.object)?;
    let finding = running.lacks_room_for_another(&demand(facts, template))?;
    let summary =
        format!("The new colour does not fit in the YuniKorn queue while {} runs. {}", serving.colour, finding.summary);
    let finding = Finding { object: facts.id().clone(), summary, ..finding };
    let finding = finding
        .likely()
        .advise("Make room in the queue first. Otherwise its pods wait until the operator aborts the transition.");
    Some(finding)
}

fn queues_named(spec: &Spec) -> Vec<&Value> {
    let mut queues = Vec::new();
    for pointer in POD_TEMPLATES {
        let Some(metadata) = spec.value().pointer(pointer).and_then(|pod| pod.get("metadata")) else { continue };
        for map in [&metadata["labels"], &metadata["annotations"]] {
            queues.extend(map.get("queue"));
            queues.extend(map.get("yunikorn.apache.org/queue"));
        }
    }
    queues
}

/// What the pods of a cluster ask for, as far as its spec says.
#[expect(clippy::cast_possible_truncation, reason = "a cast saturates, and an amount is far below 2^53")]
fn demand(facts: &ParentFacts, spec: &Spec) -> Resources {
    let slots = facts.settings(spec).get("taskmanager.numberOfTaskSlots").if_present();
    let slots: f64 = slots.and_then(|slots| slots.parse().ok()).unwrap_or(1.0);
    let parallelism = spec.value()["job"]["parallelism"].as_f64().unwrap_or(1.0);
    let task_managers = (parallelism / slots.max(1.0)).ceil();
    let mut amounts = Vec::new();
    for (role, default_count) in [("jobManager", 1.0), ("taskManager", task_managers)] {
        let role = &spec.value()[role];
        let count = role["replicas"].as_f64().unwrap_or(default_count);
        if let Some(cores) = role["resource"]["cpu"].as_f64() {
            amounts.push((VCORE, cores * 1000.0 * count));
        }
        if let Some(memory) = role["resource"]["memory"].as_str().and_then(bytes) {
            amounts.push((MEMORY, memory * count));
        }
        amounts.push(("pods", count));
    }
    amounts.into_iter().map(|(kind, amount)| (kind, amount.round() as i64)).collect()
}
