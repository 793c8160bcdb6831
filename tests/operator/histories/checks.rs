//! The plugin's promises, held against what the stand-in for Flink saw.

use serde_json::Value;

use super::count;
use super::world::World;
use crate::flink::{Event, Moment, What};
use crate::support::Output;

/// How things stood before a move.
pub struct Before {
    moment: Moment,
    /// The length of the ledger.
    pub place: usize,
    /// The FlinkDeployment whose state counts.
    holder: String,
    /// Its job, if that runs.
    job: Option<Event>,
    target: Option<String>,
}

impl Before {
    pub fn of(world: &World) -> Self {
        let holder = world.holder_name().to_owned();
        let job = world.app.flink.running().into_iter().find(|job| job.cluster == holder);
        Self { moment: world.app.flink.now(), place: world.ledger().entries.len(), holder, job, target: world.target() }
    }
}

/// The plan in a command's output. A command that could not read its subject prints none.
pub fn plan(output: &Output) -> Value {
    if output.stdout.is_empty() { Value::Null } else { output.json()["plans"][0].take() }
}

pub fn hazards(output: &Output) -> Vec<String> {
    let plan = plan(output);
    plan["hazards"].as_array().into_iter().flatten().filter_map(|it| Some(it["id"].as_str()?.to_owned())).collect()
}

pub fn has_written(output: &Output) -> bool {
    !plan(output)["journal"].is_null()
}

pub fn is_to_state(hazard: &str) -> bool {
    ["state-loss", "state-unproven"].contains(&hazard)
}

/// What went ahead with no hazard to the state has deployed nothing but the newest state.
pub fn state_survived(world: &World, before: &Before, output: &Output) {
    let ledger = world.ledger();
    for deployment in ledger.deployments(before.place) {
        count("deployment held against the ledger");
        let entry = &ledger.entries[deployment];
        // A transition's target goes on from its own state, which it has had from the other colour.
        let is_target = before.target.as_ref() == Some(&entry.cluster);
        let is_kept = ledger.carries(deployment, &before.holder, before.place)
            || (is_target && ledger.carries(deployment, &entry.cluster, before.place));
        assert!(is_kept, "state was lost by {entry:?}\n{world}{output}");
    }
}

/// With every right, the everyday actions on a sound job have no hazard to the state.
pub fn no_false_alarm(world: &World, before: &Before, verb: &str, flags: &[String], output: &Output) {
    let ledger = world.ledger();
    if ledger.is_rewound(&before.holder) {
        count("action on a rewound job");
    }
    let is_unscathed = world.limited_user.is_none() && !world.was_damaged && !ledger.has_resubmission();
    let is_alone = world.objects.len() == 1 + usize::from(world.is_parent);
    let works = before.job.as_ref().is_some_and(|job| !world.crashing.contains(&job.image));
    let is_everyday = match verb {
        "restart" | "suspend" => works,
        "rollback" => works && flags.iter().any(|flag| flag == "--state=current"),
        "resume" => world.holder()["status"]["lifecycleState"] == "SUSPENDED",
        _ => false,
    };
    if is_unscathed && is_alone && is_everyday {
        count("everyday action on a sound job");
        let is_alarmed = hazards(output).iter().any(|hazard| is_to_state(hazard));
        assert!(!is_alarmed, "a sound job has a hazard to its state\n{world}{output}");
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
    let diagnosis = world.plugin("diagnose", &["-ojson", "--observe=0"]);
    let is_healthy = diagnosis.json()["subjects"][0]["verdict"] == "healthy";
    let between = world.app.flink.running();
    let runs_alone = [&before, &between].iter().any(|running| runs(running) && running.len() < 2);
    assert!(!is_healthy || runs_alone, "it is not healthy\n{world}{diagnosis}");
    // After a failure, wait looks on for a while.
    let wait = world.plugin("wait", &["--until=ready", "--timeout=1s"]);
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
    let is_in_place = before.holder == start.cluster || before.target.as_ref() == Some(&start.cluster);
    assert_eq!(preview["action"] == "transition", !is_in_place, "another action followed\n{world}{gate}");
    let is_as_named = match (source, preview["startsFrom"]["path"].as_str()) {
        (_, Some(path)) => start.savepoint.as_deref() == Some(path),
        (Some("empty"), _) => start.savepoint.is_none(),
        // The ledger says whether it is the newest.
        _ => start.savepoint.is_some(),
    };
    assert!(world.wanted()["image"] == start.image && is_as_named, "another start followed\n{world}{gate}");
}

/// A refusal writes nothing, and a write starts what it said and meets its goal.
pub fn action_did_as_it_said(world: &mut World, before: &Before, verb: &str, output: &Output) {
    let plan = plan(output);
    assert!(output.status != 2 || world.limited_user.is_some(), "it could not do its job\n{world}{output}");
    if output.status != 0 || !has_written(output) {
        return assert!(!has_written(output), "it wrote, and failed\n{world}{output}");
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
    for start in &starts {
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
