//! Over every recording of a real job and every verb: what is held back with all reads is held back with fewer, and later.

use std::path::Path;
use std::rc::Rc;
use std::{fs, io};

use flate2::read::GzDecoder;
use serde_json::json;

use crate::analysis::controller::{Actor, Controller, RepairOptions};
use crate::analysis::finding::Finding;
use crate::analysis::intent::{Intent, ReleaseChoice, StateChoice, Verb};
use crate::analysis::plan::Plan;
use crate::analysis::preview::{Admission, Applied, Reaction};
use crate::base::time::{self, SignedDuration};
use crate::compare::applied;
use crate::files::Contents;
use crate::flink::Flink;
use crate::flink::api::{Given, PARENT};
use crate::snapshot::{Answer, Clock, Depth, Kind, Need, ObjectRef, Origin, Read, Snapshot, Unread, View};

const RESOURCES: [&str; 7] = [
    "pods",
    "pods/log",
    "events",
    "configmaps",
    "deployments.apps",
    "services/proxy",
    "flinkstatesnapshots.flink.apache.org",
];

/// A recording that answers as the cluster did, but for what the test takes away.
#[derive(Clone, Copy)]
struct Scene<'r> {
    recording: &'r Snapshot,
    forbidden: &'r [&'r str],
    /// After more than an hour, the Events have expired.
    hours_later: i64,
}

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

impl Scene<'_> {
    fn answer(&self, need: &Need) -> Result<Answer, Unread> {
        let right = need.right();
        if self.forbidden.iter().any(|resource| right.split(' ').nth(1) == Some(resource)) {
            return Err(Unread::Forbidden(right));
        }
        let view = View::new(self.recording);
        let objects = match need {
            _ if *need.kind() == Kind::EVENT && self.hours_later > 1 => Vec::new(),
            Need::Get(id) => Vec::from_iter(view.get(id).if_present()),
            Need::List(listing) => {
                let mut all = Snapshot::new(Origin::Cluster, self.recording.clock);
                all.record(need.clone(), Ok(Answer::Objects(self.recording.objects.current().cloned().collect())));
                View::new(&all).list(listing).if_present().unwrap_or_default()
            }
            Need::Owners(_) => return Err(Unread::Forbidden(right)),
            Need::Log { .. } | Need::Service { .. } | Need::Flink { .. } => match view.text(need) {
                Read::Present(text) => return Ok(Answer::Text(text.to_owned())),
                Read::Unread(why) if why.is_failure() => return Err(why),
                Read::Absent | Read::Unread(_) => Vec::new(),
            },
        };
        Ok(Answer::Objects(objects))
    }

    fn settle<T>(&self, judge: impl Fn(&View) -> T) -> T {
        let now = time::after(self.recording.clock.now, SignedDuration::from_hours(self.hours_later));
        let mut snapshot = Snapshot::new(Origin::Cluster, Clock { now, ..self.recording.clock });
        snapshot.depth = Depth::Deep;
        loop {
            let view = View::new(&snapshot);
            let value = judge(&view);
            let needs = view.into_notes().needs;
            if needs.is_empty() {
                return value;
            }
            for need in needs {
                let answer = self.answer(&need);
                snapshot.record(need, answer);
            }
        }
    }

    fn subject(&self) -> &ObjectRef {
        &self.recording.saved.as_ref().unwrap().subjects[0]
    }

    fn verdict(&self, attempt: &Attempt) -> Verdict {
        let (flink, subject) = (Flink { given: Given::default() }, self.subject());
        let of_plan = |plan: Plan| match plan {
            _ if plan.steps.is_empty() => Verdict::Refused,
            _ if plan.hazards.is_empty() => Verdict::Free,
            _ => Verdict::Hazard,
        };
        self.settle(|view| match attempt {
            Attempt::Action(intent) => {
                of_plan(flink.plan_action(view, subject, intent.verb, &flink.order(view, subject, intent)))
            }
            Attempt::Repair => {
                let options = RepairOptions { only: Vec::new(), retry: true, started: view.now() };
                of_plan(flink.plan(view, subject, &options))
            }
            Attempt::PreviewOfARelease => of_preview(&flink, view, subject),
        })
    }
}

fn of_preview(flink: &Flink, view: &View, subject: &ObjectRef) -> Verdict {
    let Some(live) = view.get(subject).if_present() else { return Verdict::Refused };
    let edit = json!({"job": {"args": ["--next-release"]}});
    let edit = if subject.kind == PARENT { json!({"template": {"spec": edit}}) } else { edit };
    let object = applied::written(live.patched(&json!({"spec": edit})).unwrap(), &live, view.now()).unwrap();
    let manifest = Rc::new([object.clone()].into_iter().collect());
    let applied = Applied { manifest: object.clone(), object, admission: Admission::NotAsked(Unread::NotAsked) };
    let preview = flink.preview(view, &manifest, &applied).unwrap();
    let passes = preview.action != Reaction::Unknown && !preview.findings.iter().any(Finding::is_fault);
    if passes { Verdict::Free } else { Verdict::Hazard }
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

fn recording(name: &str) -> Snapshot {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/real").join(name);
    let mut plain = tempfile::NamedTempFile::new().unwrap();
    io::copy(&mut GzDecoder::new(fs::File::open(path).unwrap()), &mut plain).unwrap();
    Contents::read(&[plain.path().to_owned()], "default").unwrap().into_snapshot(None)
}

#[test]
fn taking_a_read_away_or_adding_time_never_removes_a_hazard() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/real")).unwrap();
    let (mut breaches, mut hazards) = (Vec::new(), 0);
    for name in folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let whole = Scene { recording: &recording(&name), forbidden: &[], hours_later: 0 };
        for attempt in attempts() {
            let fewer_reads = RESOURCES.chunks(1).chain([&RESOURCES[..]]).map(|forbidden| Scene { forbidden, ..whole });
            let mut scenes: Vec<_> = fewer_reads.collect();
            match whole.verdict(&attempt) {
                Verdict::Free => continue,
                Verdict::Hazard => {
                    hazards += 1;
                    scenes.extend([2, 25, 24 * 30].map(|hours_later| Scene { hours_later, ..whole }));
                }
                // Time may end a refusal: a job that has stopped taking checkpoints has a latest one.
                Verdict::Refused => {}
            }
            for Scene { forbidden, hours_later, .. } in scenes.iter().filter(|it| it.verdict(&attempt) == Verdict::Free)
            {
                breaches.push(format!("{name}: {attempt:?}, without {forbidden:?}, {hours_later} h later"));
            }
        }
    }
    assert!(hazards > 20, "only {hazards} attempts had a hazard");
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn a_sound_job_is_held_back_only_for_a_read_that_fails() {
    for name in ["flink1-started.json.gz", "bluegreen-promoted.json.gz", "session-job-upgraded.json.gz"] {
        let whole = Scene { recording: &recording(name), forbidden: &[], hours_later: 0 };
        let restart = Attempt::Action(Intent::to(Verb::Restart));
        for attempt in [restart, Attempt::Action(Intent::to(Verb::Suspend)), Attempt::PreviewOfARelease] {
            assert_eq!(whole.verdict(&attempt), Verdict::Free, "{name}: {attempt:?}");
            for forbidden in [["pods"], ["events"], ["services/proxy"]] {
                assert_eq!(
                    Scene { forbidden: &forbidden, ..whole }.verdict(&attempt),
                    Verdict::Hazard,
                    "{name}: {attempt:?}, {forbidden:?}"
                );
            }
        }
    }
}
