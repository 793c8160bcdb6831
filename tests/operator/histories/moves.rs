//! What the user and the world do next.

use serde_json::{Value, json};

use super::checks::{self, Before};
use super::world::World;
use super::{count, rights};
use crate::app::{DELETION_DELAY, PATIENCE};
use crate::flink::{Fault, What};
use crate::server::eventually;

#[derive(Debug, Clone, Copy)]
enum Move {
    Release,
    BrokenRelease,
    Revert,
    Crash,
    Heal,
    DeleteTarget,
    LoseJobManager,
    LoseHaData,
    ExpireEvents,
    TakeRightAway,
    Act(&'static str),
}

use Move::{
    Act, BrokenRelease, Crash, DeleteTarget, ExpireEvents, Heal, LoseHaData, LoseJobManager, Release, Revert,
    TakeRightAway,
};

const ANY_TIME: [Move; 22] = [
    Release,
    Release,
    Release,
    BrokenRelease,
    BrokenRelease,
    Revert,
    Crash,
    Crash,
    Heal,
    ExpireEvents,
    ExpireEvents,
    TakeRightAway,
    TakeRightAway,
    Act("repair"),
    Act("restart"),
    Act("savepoint"),
    Act("restore"),
    Act("restart"),
    Act("suspend"),
    Act("resume"),
    Act("rollback"),
    Act("rollback"),
];
const IN_TRANSITION: [Move; 8] = [
    Act("abort"),
    Act("abort"),
    Act("abort"),
    Act("promote"),
    Act("promote"),
    Act("promote"),
    DeleteTarget,
    DeleteTarget,
];

const WHILE_RUNNING: [Move; 4] = [LoseJobManager; 4];
const WITH_HA: [Move; 3] = [LoseHaData; 3];
const WHILE_SUSPENDED: [Move; 6] = [Act("resume"); 6];

/// Which of a plan's hazards the user accepts.
pub enum Consent<'a> {
    None,
    All,
    /// Of the hazards to the state, only those that this step of the advice names.
    AsAdvised(&'a Value),
}

pub fn make_one(world: &mut World) {
    let target = world.target();
    let offers: [(bool, &[Move]); 5] = [
        (true, &ANY_TIME),
        (target.is_some(), &IN_TRANSITION),
        (!world.app.flink.running().is_empty(), &WHILE_RUNNING),
        (world.has_ha, &WITH_HA),
        (world.wanted()["job"]["state"] == "suspended", &WHILE_SUSPENDED),
    ];
    let moves: Vec<_> = offers.iter().filter(|(applies, _)| *applies).flat_map(|(_, moves)| *moves).collect();
    let chosen = *moves[world.rng.usize(..moves.len())];
    world.story.push(format!("{chosen:?}"));
    count(&format!("move: {chosen:?}"));
    match chosen {
        Release | BrokenRelease => {
            let image = format!("pipeline:{}", world.story.len());
            if matches!(chosen, BrokenRelease) {
                world.app.flink.inject(Fault::ImageMissing, &image);
                world.missing.push(image.clone());
            }
            release(world, image);
        }
        Revert => release(world, previous(world)),
        Crash => {
            let newest = world.app.flink.running().pop().filter(|job| !world.crashing.contains(&job.image));
            if let Some(job) = newest {
                world.app.flink.inject(Fault::JobRestarting, &job.image);
                world.crashing.push(job.image);
            }
        }
        Heal => world.heal(),
        DeleteTarget => world.app.namespace.delete(&format!("flinkdep/{}", target.expect("it is in a transition"))),
        LoseJobManager => {
            let running = world.app.flink.running();
            let chosen = world.rng.usize(..running.len());
            lose_job_manager(world, &running[chosen].cluster);
        }
        LoseHaData => lose_ha_data(world),
        ExpireEvents => {
            let events = format!("/api/v1/namespaces/{}/events", world.app.namespace.name);
            world.app.namespace.kubectl(["delete", "--raw", &events]).output().success();
        }
        TakeRightAway => {
            let read = rights::READS[world.rng.usize(..rights::READS.len())];
            world.story.push(read.to_owned());
            world.limited_user = Some(rights::user_without(&world.app.namespace, read));
        }
        Act(verb) => {
            let flags = flags(world, verb);
            let consent = if world.rng.bool() { Consent::All } else { Consent::None };
            act(world, verb, &flags, &consent);
        }
    }
}

fn lose_job_manager(world: &mut World, cluster: &str) {
    let ways = [Fault::PodReplaced, Fault::PodReplaced, Fault::ContainerKilled, Fault::JobManagerLost];
    let (way, before) = (ways[world.rng.usize(..ways.len())], world.app.flink.now());
    world.story.push(format!("{way:?} {cluster}"));
    world.was_damaged |= matches!(way, Fault::JobManagerLost);
    world.app.flink.inject(way, cluster);
    eventually(PATIENCE, || {
        let has_stopped = world.app.flink.since(before, What::Stopped).iter().any(|job| job.cluster == cluster);
        if has_stopped { Ok(()) } else { Err(format!("the job did not stop\n{world}")) }
    });
    if !matches!(way, Fault::JobManagerLost) {
        // The job may fail to start, so it is the JobManager that is awaited.
        eventually(PATIENCE, || {
            let available =
                world.app.namespace.get(&format!("deployment/{cluster}"))["status"]["availableReplicas"].take();
            if available == 1 { Ok(()) } else { Err(format!("no JobManager came back\n{world}")) }
        });
    }
}

/// The ConfigMaps hold the leader's lease too, so a JobManager does not outlive them.
fn lose_ha_data(world: &mut World) {
    let cluster = world.holder_name().to_owned();
    let selector = format!("--selector=app={cluster},configmap-type=high-availability");
    world.app.namespace.kubectl(["delete", "configmaps", &selector]).output().success();
    world.was_damaged = true;
    if world.app.flink.running().iter().any(|job| job.cluster == cluster) {
        lose_job_manager(world, &cluster);
    }
}

fn previous(world: &World) -> String {
    world.images.iter().rfind(|image| world.wanted()["image"] != **image).unwrap_or(&world.images[0]).clone()
}

fn release(world: &mut World, image: String) {
    let (manifest, before) = (world.app.manifest.clone(), Before::of(world));
    world.spec()["image"] = json!(image);
    // A transition that is under way keeps its delay, whose end is another move's to bring.
    if world.is_parent && world.target().is_none() {
        world.app.option(DELETION_DELAY, if world.rng.bool() { "30 min" } else { "0s" });
    }
    let gate = world.gate();
    if gate.status != 0 {
        world.story.push("not applied".to_owned());
        world.app.manifest = manifest;
        return;
    }
    world.app.apply();
    world.images.push(image);
    world.read();
    checks::preview_came_true(world, &before, &gate);
    world.settle();
    checks::state_survived(world, &before, &gate);
}

fn flags(world: &mut World, verb: &str) -> Vec<String> {
    let events = world.app.flink.events().into_iter();
    let paths = events.filter(|event| event.what == What::Saved).filter_map(|event| event.savepoint);
    let paths: Vec<_> = paths.chain(["latest".to_owned()]).collect();
    match verb {
        "restore" => vec![format!("--from={}", paths[world.rng.usize(..paths.len())])],
        "rollback" => {
            let state = format!("--state={}", if world.rng.bool() { "current" } else { "before-release" });
            let image = (world.rng.u8(..4) > 0).then(|| format!("--image={}", previous(world)));
            [state].into_iter().chain(image).collect()
        }
        _ => Vec::new(),
    }
}

/// Runs a command that writes, again if the user accepts the hazards that it names, and takes the result into the
/// manifest.
pub fn act(world: &mut World, verb: &str, flags: &[String], consent: &Consent) {
    let before = Before::of(world);
    let run = |accepted: &[String]| {
        let flags = flags.iter().chain(accepted).map(String::as_str).chain(["--yes", "--no-wait", "-ojson"]);
        world.plugin(verb, &flags.collect::<Vec<_>>())
    };
    let mut output = run(&[]);
    checks::no_false_alarm(world, &before, verb, flags, &output);
    let hazards = checks::hazards(&output);
    let is_carried = |hazard: &String| flags.iter().any(|flag| flag.contains(hazard));
    let open: Vec<_> = hazards.iter().filter(|hazard| !is_carried(hazard)).collect();
    let mut accepted = Vec::new();
    if !open.is_empty() {
        assert!(!checks::has_written(&output), "it wrote despite a hazard\n{world}{output}");
        if let Consent::AsAdvised(step) = consent {
            let is_named = |hazard: &&String| !checks::is_to_state(hazard) || step.to_string().contains(*hazard);
            assert!(open.iter().all(is_named), "the advice did not name the hazard\n{world}{step}\n{output}");
        }
        if matches!(consent, Consent::None) {
            count("stopped at a hazard");
            world.story.push(format!("{} -> stopped at {}", flags.join(" "), hazards.join(" ")));
            return;
        }
        accepted.extend(open.iter().map(|hazard| format!("--accept={hazard}")));
        output = run(&accepted);
    }
    world.story.push(format!(
        "{verb} {} {} -> {}",
        flags.join(" "),
        accepted.join(" "),
        checks::plan(&output)["outcome"]
    ));
    world.read();
    checks::action_did_as_it_said(world, &before, verb, &output);
    if checks::has_written(&output) && checks::hazards(&output).iter().any(|hazard| checks::is_to_state(hazard)) {
        count("went on with a hazard to the state accepted");
        world.accepted = before.place;
    } else {
        checks::state_survived(world, &before, &output);
    }
    let spec: Value = world.wanted().clone();
    *world.spec() = spec;
}
