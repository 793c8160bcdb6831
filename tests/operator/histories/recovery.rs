//! Once the faults have passed, the printed steps must lead back to health.

use serde_json::json;

use super::world::World;
use super::{checks, moves};

const MAX_ROUNDS: usize = 8;

pub fn follow_the_steps(world: &mut World) {
    world.heal();
    world.story.push("recovery".to_owned());
    let mut reports = String::new();
    for _ in 0..MAX_ROUNDS {
        world.settle();
        checks::verdicts_hold(world);
        let subject = world.app.plugin("diagnose", &["-ojson"]).json()["subjects"][0].take();
        reports += &format!("{} {}\n", subject["verdict"], subject["todo"]);
        let steps = subject["todo"].as_array().into_iter().flatten().filter(|step| step["alternative"] == false);
        let mut commands = steps.filter_map(|step| shlex::split(step["command"].as_str()?));
        match (subject["verdict"].as_str(), commands.find(|words| !["get", "describe", "logs"].contains(&&*words[1]))) {
            (Some("healthy"), _) => return,
            (Some("progressing"), _) if world.target().is_some() => moves::act(world, "promote", &[]),
            (Some("progressing"), _) => {}
            // The words after `kubectl bluegreen VERB TARGET -n NAMESPACE`.
            (_, Some(words)) if words[1] == "bluegreen" => moves::act(world, &words[2], &words[6..]),
            (_, Some(words)) => drop(world.app.namespace.kubectl(&words[1..]).output().success()),
            // All that is left is to apply a corrected manifest.
            (_, None) => {
                let nonce = world.spec()["restartNonce"].as_i64().unwrap_or(0) + 1;
                world.spec()["restartNonce"] = json!(nonce);
                world.app.apply();
            }
        }
    }
    panic!("the steps do not lead to health\n{world}{reports}");
}
