//! Whether the job's YuniKorn queue can hold both colours during a transition.

use serde_json::Value;

use crate::analysis::finding::Finding;
use crate::flink::api::spec::{POD_TEMPLATES, Spec};
use crate::flink::causes::job::bytes;
use crate::flink::evidence::pod::Pod;
use crate::flink::model::bluegreen::{ParentFacts, Row};
use crate::yunikorn;
use crate::yunikorn::resources::{MEMORY, Resources, VCORE};

pub fn for_both_colours(facts: &ParentFacts) -> Option<Finding> {
    let (template, serving) = (&facts.parent.template, facts.serving()?);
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
    Some(
        finding
            .likely()
            .advise("Make room in the queue first. Otherwise its pods wait until the operator aborts the transition."),
    )
}

fn queues_named(spec: &Spec) -> Vec<&Value> {
    let metadata = POD_TEMPLATES.iter().filter_map(|at| spec.value().pointer(at)?.get("metadata"));
    let maps = metadata.flat_map(|metadata| [&metadata["labels"], &metadata["annotations"]]);
    maps.flat_map(|map| [map.get("queue"), map.get("yunikorn.apache.org/queue")]).flatten().collect()
}

/// What the pods of a cluster ask for, as far as its spec says.
#[expect(clippy::cast_possible_truncation, reason = "a cast saturates, and an amount is far below 2^53")]
fn demand(facts: &ParentFacts, spec: &Spec) -> Resources {
    let slots = facts.settings(spec).get("taskmanager.numberOfTaskSlots").if_present().and_then(|it| it.parse().ok());
    let workers =
        (spec.value()["job"]["parallelism"].as_f64().unwrap_or(1.0) / slots.unwrap_or(1.0_f64).max(1.0)).ceil();
    let of_role = |(role, usual): (&str, f64)| {
        let role = &spec.value()[role];
        let (count, resource) = (role["replicas"].as_f64().unwrap_or(usual), &role["resource"]);
        let cpu = resource["cpu"].as_f64().map(|cores| (VCORE, cores * 1000.0));
        let memory = resource["memory"].as_str().and_then(bytes).map(|bytes| (MEMORY, bytes));
        cpu.into_iter()
            .chain(memory)
            .chain([("pods", 1.0)])
            .map(move |(kind, each)| (kind, (each * count).round() as i64))
    };
    [("jobManager", 1.0), ("taskManager", workers)].into_iter().flat_map(of_role).collect()
}
