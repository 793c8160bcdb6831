//! The plugin's promises, held against what the stand-in for Flink saw.

use serde_json::Value;

use super::world::World;
use crate::flink::{Event, Moment, What};
use crate::support::Output;

/// How things stood before a move.
pub struct Before {
    moment: Moment,
    /// The FlinkDeployment whose state counts.
    holder: Value,
    /// Its job, if that runs.
    job: Option<Event>,
    target: Option<String>,
}

impl Before {
    pub fn of(world: &World) -> Self {
        let holder = world.holder().clone();
        let job = world.app.flink.running().into_iter().find(|job| holder["metadata"]["name"] == job.cluster);
        Self { moment: world.app.flink.now(), holder, job, target: world.target() }
    }

    /// Whether a job that has started since has all the state there was.
    fn is_carried_into(&self, world: &World, start: &Event) -> bool {
        let flink = &world.app.flink;
        let newest = match &self.job {
            Some(job) => flink
                .since(self.moment, What::Saved)
                .into_iter()
                .find(|it| it.job == job.job && it.savepoint == start.savepoint),
            None => flink
                .events()
                .into_iter()
                .rfind(|it| it.what == What::Stopped && self.holder["metadata"]["name"] == it.cluster),
        };
        // A redeploy that never came to run has chosen the state already.
        let chosen = self.holder["spec"]["job"]["initialSavepointPath"].as_str().filter(|_| self.job.is_none());
        start.savepoint.is_some()
            && (newest.is_some_and(|it| it.savepoint == start.savepoint) || start.savepoint.as_deref() == chosen)
    }
}

/// `healthy` means that the wanted spec runs, and `wait` agrees.
pub fn verdicts_hold(world: &World) {
    let wanted = world.wanted();
    let is_wanted = |job: &Event| wanted["image"] == job.image && !world.crashing.contains(&job.image);
    let is_suspended = wanted["job"]["state"] == "suspended";
    let runs =
        |running: &[Event]| if is_suspended { running.is_empty() } else { running.last().is_some_and(is_wanted) };
    // The operator may go on while a command runs.
    let before = world.app.flink.running();
    let diagnosis = world.app.plugin("diagnose", &["-ojson", "--observe=0"]);
    let is_healthy = diagnosis.json()["subjects"][0]["verdict"] == "healthy";
    let between = world.app.flink.running();
    let runs_alone = [&before, &between].iter().any(|running| runs(running) && running.len() < 2);
    assert!(!is_healthy || runs_alone, "it is not healthy\n{world}{diagnosis}");
    // After a failure, wait looks on for a while.
    let wait = world.app.plugin("wait", &["--until=ready", "--timeout=1s"]);
    assert!(wait.status != 0 || runs(&between) || runs(&world.app.flink.running()), "wait passed it\n{world}{wait}");
    assert!(wait.status != 1 || !is_healthy, "wait failed it\n{world}{wait}");
}

/// What a passed preview named is what follows.
pub fn preview_came_true(world: &mut World, before: &Before, gate: &Output) {
    let preview = gate.json()["objects"][0].take();
    let source = preview["startsFrom"]["source"].as_str();
    if source.is_none() || world.is_missing(&world.wanted()["image"]) {
        world.settle();
        let starts = world.app.flink.since(before.moment, What::Started);
        return assert!(starts.is_empty(), "no start was foreseen\n{world}{gate}");
    }
    let start = world.await_start(before.moment);
    let is_in_place =
        before.holder["metadata"]["name"] == start.cluster || before.target.as_ref() == Some(&start.cluster);
    assert_eq!(preview["action"] == "transition", !is_in_place, "another action followed\n{world}{gate}");
    let is_as_named = match (source, preview["startsFrom"]["path"].as_str()) {
        (_, Some(path)) => start.savepoint.as_deref() == Some(path),
        (Some("empty"), _) => start.savepoint.is_none(),
        // In a transition, the target's own.
        _ if before.target.is_some() => start.savepoint.is_some(),
        _ => before.is_carried_into(world, &start),
    };
    assert!(world.wanted()["image"] == start.image && is_as_named, "another start followed\n{world}{gate}");
}

/// A refusal writes nothing, and a write loses no state without its hazard.
pub fn action_did_as_it_said(world: &mut World, before: &Before, verb: &str, output: &Output) {
    let plan = output.json()["plans"][0].take();
    assert!(output.status != 2, "it could not do its job\n{world}{output}");
    if output.status == 1 || plan["journal"].is_null() {
        return assert!(plan["journal"].is_null(), "it wrote, and failed\n{world}{output}");
    }
    let is_startable = world.wanted()["job"]["state"] != "suspended" && !world.is_missing(&world.wanted()["image"]);
    let steps = plan["steps"].as_array().cloned().unwrap_or_default();
    let is_deployed = steps
        .iter()
        .any(|step| step["then"].as_str().is_some_and(|then| then.contains(" from ") || then.contains("no state")));
    if is_startable && is_deployed {
        world.await_start(before.moment);
    }
    world.settle();
    let starts = world.app.flink.since(before.moment, What::Started);
    assert!(starts.len() <= usize::from(is_deployed), "it started more than it said\n{world}{output}");
    let is_announced = plan["hazards"].as_array().into_iter().flatten().any(|hazard| hazard["id"] == "state-loss");
    for start in &starts {
        assert!(is_announced || before.is_carried_into(world, start), "state was lost\n{world}{output}");
        let names_it =
            |step: &Value| start.savepoint.as_ref().is_some_and(|path| step["patch"].to_string().contains(path));
        assert!(verb != "restore" || steps.iter().any(names_it), "another path was used\n{world}{output}");
    }
    let running = world.app.flink.running();
    let holds = match verb {
        "abort" => {
            world.objects.len() == 2 && before.job.iter().map(|job| &job.job).eq(running.iter().map(|job| &job.job))
        }
        "promote" => {
            world.objects.len() == 2 && running.len() == 1 && before.target.as_ref() == Some(&running[0].cluster)
        }
        "suspend" => running.is_empty(),
        "savepoint" => !world.app.flink.since(before.moment, What::Saved).is_empty(),
        _ => true,
    };
    assert!(holds, "{verb} missed its goal\n{world}{output}");
}
