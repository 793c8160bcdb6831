//! Checks that the plugin fails closed. For every recording of a real job and every verb, whatever is held back with
//! all reads must also be held back with fewer reads, and at a later time.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::scene::{FLINK, Recording, Scene};
use crate::analysis::controller::{Controller, RepairOptions};
use crate::analysis::finding::Finding;
use crate::analysis::intent::{Intent, ReleaseChoice, StateChoice, Verb};
use crate::analysis::preview::Reaction;

const RESOURCES: [&str; 7] = [
    "pods",
    "pods/log",
    "events",
    "configmaps",
    "deployments.apps",
    "services/proxy",
    "flinkstatesnapshots.flink.apache.org",
];

#[derive(Debug)]
enum Attempt {
    Action(Intent),
    Repair,
    PreviewOfARelease,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    /// It is written under `--yes` alone, or passes `preview --fail-on at-risk`.
    Free,
    Hazard,
    Refused,
}

fn verdict(scene: &Scene, attempt: &Attempt) -> Verdict {
    let plan = match attempt {
        Attempt::Action(intent) => scene.plan(intent),
        Attempt::Repair => scene.judge(|view| {
            FLINK.plan(view, scene.subject(), &RepairOptions { only: Vec::new(), retry: true, started: view.now() })
        }),
        Attempt::PreviewOfARelease => {
            let preview = scene.preview(&json!({"job": {"args": ["--next-release"]}}));
            let passes = preview.action != Reaction::Unknown && !preview.findings.iter().any(Finding::is_fault);
            return if passes { Verdict::Free } else { Verdict::Hazard };
        }
    };
    match (&plan.steps[..], &plan.hazards[..]) {
        ([], _) => Verdict::Refused,
        (_, []) => Verdict::Free,
        _ => Verdict::Hazard,
    }
}

fn attempts() -> Vec<Attempt> {
    let release = Some(ReleaseChoice::Image("counter:earlier".to_owned()));
    let plain = [Verb::Restart, Verb::Suspend, Verb::Resume, Verb::Abort, Verb::Promote].map(Intent::to);
    let with_state = [
        Intent { state: Some(StateChoice::Latest), ..Intent::to(Verb::Restore) },
        Intent { release: release.clone(), ..Intent::rollback(StateChoice::Current) },
        Intent { release, ..Intent::rollback(StateChoice::BeforeRelease) },
    ];
    let actions = plain.into_iter().chain(with_state).map(Attempt::Action);
    actions.chain([Attempt::Repair, Attempt::PreviewOfARelease]).collect()
}

#[test]
fn taking_a_read_away_or_adding_time_never_removes_a_hazard() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/real")).unwrap();
    let mut breaches = Vec::new();
    let mut hazards = 0;
    for name in folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let whole = Recording::named(name.trim_end_matches(".json.gz")).scene();
        for attempt in attempts() {
            let withheld = RESOURCES.chunks(1).chain([&RESOURCES[..]]);
            let mut scenes: Vec<_> = withheld.map(|some| Scene { forbidden: some.to_vec(), ..whole.clone() }).collect();
            match verdict(&whole, &attempt) {
                Verdict::Free => continue,
                Verdict::Hazard => {
                    hazards += 1;
                    scenes.extend([2, 25, 24 * 30].map(|hours_later| Scene { hours_later, ..whole.clone() }));
                }
                // Time may end a refusal: a job that has stopped taking checkpoints has a latest one.
                Verdict::Refused => {}
            }
            for scene in scenes.iter().filter(|scene| verdict(scene, &attempt) == Verdict::Free) {
                breaches
                    .push(format!("{name}: {attempt:?}, without {:?}, {} h later", scene.forbidden, scene.hours_later));
            }
        }
    }
    assert!(hazards > 20, "only {hazards} attempts had a hazard");
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn a_sound_job_is_held_back_only_for_a_read_that_fails() {
    for name in ["flink1-started", "bluegreen-promoted", "session-job-upgraded", "autoscaled-then-released"] {
        let whole = Recording::named(name).scene();
        let restart = Attempt::Action(Intent::to(Verb::Restart));
        let suspend = Attempt::Action(Intent::to(Verb::Suspend));
        for attempt in [restart, suspend, Attempt::PreviewOfARelease] {
            for hours_later in [0, 48] {
                assert_eq!(
                    verdict(&Scene { hours_later, ..whole.clone() }, &attempt),
                    Verdict::Free,
                    "{name}: {attempt:?}"
                );
            }
            for resource in ["pods", "events", "services/proxy"] {
                let scene = Scene { forbidden: vec![resource], ..whole.clone() };
                assert_eq!(verdict(&scene, &attempt), Verdict::Hazard, "{name}: {attempt:?}, {resource}");
            }
        }
    }
}

#[test]
fn the_right_that_is_missing_is_named() {
    let whole = Recording::named("flink1-started").scene();
    for resource in RESOURCES.into_iter().filter(|resource| !["pods/log", "deployments.apps"].contains(resource)) {
        let plan = Scene { forbidden: vec![resource], ..whole.clone() }.plan(&Intent::to(Verb::Restart));
        assert!(
            plan.hazards.iter().any(|hazard| hazard.why.contains(&format!(" {resource} in namespace"))),
            "{:?}",
            plan.hazards
        );
    }
}
