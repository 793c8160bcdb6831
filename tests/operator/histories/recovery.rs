//! Once the faults have passed and the user has every right again, the printed steps must lead back to health.

use serde_json::{Value, json};

use super::checks;
use super::moves::{self, Consent};
use super::world::World;

const MAX_ROUNDS: usize = 8;

pub fn follow_the_steps(world: &mut World) {
    world.heal();
    world.limited_user = None;
    world.story.push("recovery".to_owned());
    let mut reports = Vec::new();
    for _ in 0..MAX_ROUNDS {
        world.settle();
        checks::verdicts_hold(world);
        let subject = world.plugin("diagnose", &["-ojson"]).json()["subjects"][0].take();
        reports.push(format!("{} {}", subject["verdict"], subject["todo"]));
        let mut steps = subject["todo"].as_array().into_iter().flatten().filter(|step| step["alternative"] == false);
        match (subject["verdict"].as_str(), steps.find_map(|step| Some((step, writing_command(step)?)))) {
            (Some("healthy"), _) => return,
            // Nobody sits out a long deletion delay here.
            (Some("progressing"), _) | (Some("at-risk"), None) if world.target().is_some() => {
                moves::act(world, "promote", &[], &Consent::All);
            }
            (Some("progressing"), _) => {}
            (_, Some((step, words))) if words[1] == "bluegreen" => run_the_plugin(world, step, &words),
            (_, Some((_, words))) => drop(world.app.namespace.kubectl(&words[1..]).output().success()),
            // All that is left is to apply a corrected manifest.
            (_, None) => {
                let nonce = world.spec()["restartNonce"].as_i64().unwrap_or(0) + 1;
                world.spec()["restartNonce"] = json!(nonce);
                world.app.apply();
            }
        }
    }
    panic!("the steps do not lead to health\n{world}{}", reports.join("\n"));
}

fn writing_command(step: &Value) -> Option<Vec<String>> {
    let words = shlex::split(step["command"].as_str()?)?;
    let verb = &words[if words[1] == "bluegreen" { 2 } else { 1 }];
    (!["get", "describe", "logs", "diagnose", "restore-points"].contains(&&**verb)).then_some(words)
}

fn run_the_plugin(world: &mut World, step: &Value, words: &[String]) {
    // The words after `kubectl bluegreen VERB TARGET -n NAMESPACE`.
    let (verb, flags) = (&words[2], &words[6..]);
    if flags.iter().any(|flag| flag == "--storage") || (verb == "restore" && step["fillIn"].is_string()) {
        // No storage lies behind the paths here. So the user looks there, and vouches for what they have found.
        let ledger = world.ledger();
        let path = ledger.newest_path(world.holder_name()).unwrap_or_else(|| panic!("there is no state\n{world}"));
        moves::act(world, "restore", &[format!("--from={path}")], &Consent::All);
    } else {
        moves::act(world, verb, flags, &Consent::AsAdvised(step));
    }
}
