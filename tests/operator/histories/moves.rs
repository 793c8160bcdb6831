//! What the user and the world do next.

use serde_json::{Value, json};

use super::checks::{self, Before};
use super::world::World;
use crate::app::DELETION_DELAY;
use crate::flink::{Fault, What};

#[derive(Debug, Clone, Copy)]
enum Move {
    Release,
    BrokenRelease,
    Revert,
    Crash,
    Heal,
    DeleteTarget,
    Act(&'static str),
}

use Move::{Act, BrokenRelease, Crash, DeleteTarget, Heal, Release, Revert};

const ANY_TIME: [Move; 16] = [
    Release,
    Release,
    Release,
    BrokenRelease,
    BrokenRelease,
    Revert,
    Crash,
    Crash,
    Heal,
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

pub fn make_one(world: &mut World) {
    let target = world.target();
    let moves = [&ANY_TIME[..], if target.is_some() { &IN_TRANSITION } else { &[] }].concat();
    let chosen = moves[world.rng.usize(..moves.len())];
    world.story.push(format!("{chosen:?}"));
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
            newest.iter().for_each(|job| world.app.flink.inject(Fault::JobRestarting, &job.image));
            world.crashing.extend(newest.map(|job| job.image));
        }
        Heal => world.heal(),
        DeleteTarget => world.app.namespace.delete(&format!("flinkdep/{}", target.expect("it is in a transition"))),
        Act(verb) => {
            let flags = flags(world, verb);
            act(world, verb, &flags);
        }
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
    let gate = world.app.gate();
    if gate.status != 0 {
        world.story.push("not applied".to_owned());
        world.app.manifest = manifest;
        return;
    }
    world.app.apply();
    world.images.push(image);
    world.read();
    checks::preview_came_true(world, &before, &gate);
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

/// Runs a command that writes, again with the hazards that it names, and takes the result into the manifest.
pub fn act(world: &mut World, verb: &str, flags: &[String]) {
    let before = Before::of(world);
    let run = |accepted: &[String]| {
        let flags = flags.iter().chain(accepted).map(String::as_str).chain(["--yes", "--no-wait", "-ojson"]);
        world.app.plugin(verb, &flags.collect::<Vec<_>>())
    };
    let mut output = run(&[]);
    let hazards = output.json()["plans"][0]["hazards"].as_array().cloned().unwrap_or_default();
    let accepted: Vec<_> =
        hazards.iter().filter_map(|hazard| Some(format!("--accept={}", hazard["id"].as_str()?))).collect();
    if !accepted.is_empty() {
        assert!(output.json()["plans"][0]["journal"].is_null(), "it wrote despite a hazard\n{output}");
        output = run(&accepted);
    }
    world.story.push(format!("{} {} -> {}", flags.join(" "), accepted.join(" "), output.json()["plans"][0]["outcome"]));
    world.read();
    checks::action_did_as_it_said(world, &before, verb, &output);
    let spec: Value = world.wanted().clone();
    *world.spec() = spec;
}
