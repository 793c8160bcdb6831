//! Random histories of releases, faults, losses, reverts and actions. `HISTORY_SEEDS=0..300` chooses the seeds.
//!
//! The user in them is careful: they apply nothing that `preview` fails, and accept a hazard only when it is named.

mod checks;
mod ledger;
mod moves;
mod recovery;
mod rights;
mod world;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{env, panic, thread};

use world::World;

use crate::app::sharing_the_operator;

const MOVES: usize = 8;
const AT_ONCE: usize = 12;

/// How often each move was made and each promise put to the test, since a run that never meets a case passes too.
static TALLY: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

fn count(what: &str) {
    *TALLY.lock().expect("no thread panics with the lock").entry(what.to_owned()).or_default() += 1;
}

/// Gives the story of a history in which every promise held.
fn play(seed: u64) -> String {
    let mut world = World::new(seed);
    for _ in 0..MOVES {
        moves::make_one(&mut world);
        world.settle();
        checks::verdicts_hold(&world);
    }
    recovery::follow_the_steps(&mut world);
    world.story.join("; ")
}

#[test]
#[expect(clippy::print_stdout, reason = "the stories and the tally are for whoever runs this with --nocapture")]
fn every_promise_holds_in_random_histories() {
    let seeds = env::var("HISTORY_SEEDS").unwrap_or_else(|_| "11..17".to_owned());
    let bounds = seeds.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    let (seeds, failed) = (Mutex::new(bounds.expect("HISTORY_SEEDS is FIRST..END")), Mutex::new(Vec::new()));
    let next = || seeds.lock().expect("no thread panics with the lock").next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    if panic::catch_unwind(|| sharing_the_operator(|| println!("{}", play(seed)))).is_err() {
                        failed.lock().expect("no thread panics with the lock").push(seed);
                    }
                }
            });
        }
    });
    println!("{:#?}", TALLY.lock().expect("no thread panics with the lock"));
    assert_eq!(failed.into_inner().expect("no thread panics with the lock"), [0_u64; 0], "these seeds failed");
}
