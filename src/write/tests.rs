//! The engine's decisions on recorded faults, with rivals that act between any two steps.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::analysis::confirmed::{Confirmed, Next};
use crate::analysis::controller::{Controller, RepairOptions};
use crate::analysis::plan::{Plan, Step};
use crate::base::time::Timestamp;
use crate::files::Contents;
use crate::flink::{Flink, OperatorAssumptions};
use crate::snapshot::{Object, ObjectRef, Snapshot, View};

/// Each has a plan of several steps.
const FAULTS: [&str; 7] = [
    "aborted-stale-savepoint-trigger",
    "aborted-transition",
    "change-swallowed",
    "in-place-patch-aborted",
    "last-reconciled-spec-corrupt",
    "savepoint-failed",
    "suspended-target-promoted",
];

#[derive(Debug, Clone)]
enum Rival {
    PatchesParent(Value),
    PatchesChild(Index, Value),
    DeletesChild(Index),
}

fn rivals() -> impl Strategy<Value = Rival> {
    let parent = select(vec![
        json!({"metadata": {"generation": 99}, "spec": {"template": {"spec": {"image": "rival:1"}}}}),
        json!({"metadata": {"generation": 98}, "spec": {"template": {"spec": {"job": {"upgradeMode": "stateless"}}}}}),
        json!({"metadata": {"generation": 97}, "spec": {"template": {"spec": {"job": {"state": "suspended"}}}}}),
        json!({"metadata": {"uid": "another"}}),
        json!({"metadata": {"labels": {"team": "a"}}}),
        json!({"status": {"lastReconciledSpec": null}}),
        json!({"status": {"savepointTriggerId": "new"}}),
        json!({"status": {"blueGreenState": "SAVEPOINTING_BLUE"}}),
        json!({"status": {"blueGreenState": "TRANSITIONING_TO_GREEN"}}),
        json!({"status": {"blueGreenState": "ACTIVE_GREEN"}}),
        json!({"status": null}),
    ]);
    let child = select(vec![
        json!({"metadata": {"uid": "another"}}),
        json!({"metadata": {"annotations": null}}),
        json!({"metadata": {"deletionTimestamp": "2026-12-25T12:00:00Z"}}),
        json!({"spec": {"job": {"state": "running"}}}),
        json!({"spec": {"job": {"state": "suspended"}}}),
        json!({"status": {"jobStatus": {"state": "FAILED"}}}),
    ]);
    prop_oneof![
        4 => parent.prop_map(Rival::PatchesParent),
        3 => (any::<Index>(), child).prop_map(|(index, patch)| Rival::PatchesChild(index, patch)),
        1 => any::<Index>().prop_map(Rival::DeletesChild),
    ]
}

/// A parent, and then its children.
struct Store {
    objects: Vec<Object>,
    now: Timestamp,
}

impl Store {
    fn recorded(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/bluegreen/{name}/cluster.yaml"));
        let contents = Contents::read(&[path], "default").unwrap();
        Self { objects: contents.objects.clone(), now: contents.into_snapshot(None).clock.now }
    }

    fn snapshot(&self) -> Snapshot {
        let mut contents = Contents::default();
        contents.objects.clone_from(&self.objects);
        contents.into_snapshot(Some(self.now))
    }

    fn apply(&mut self, rival: &Rival) {
        let children = self.objects.len() - 1;
        let mut patch = |at: usize, patch| self.objects[at] = self.objects[at].patched(patch).unwrap();
        match rival {
            Rival::PatchesParent(edit) => patch(0, edit),
            Rival::PatchesChild(..) | Rival::DeletesChild(_) if children == 0 => {}
            Rival::PatchesChild(index, edit) => patch(1 + index.index(children), edit),
            Rival::DeletesChild(index) => drop(self.objects.remove(1 + index.index(children))),
        }
    }

    fn put(&mut self, id: &ObjectRef, object: Option<Object>) {
        let at = self.objects.iter().position(|stored| stored.id() == id).unwrap();
        self.objects.splice(at..=at, object);
    }
}

/// The confirmed plan, the steps that were then written, and whether the run came to its end.
fn run(fault: &str, retry: bool, turns: &[Option<Rival>]) -> (Plan, Vec<Step>, bool) {
    let mut store = Store::recorded(fault);
    let flink = Flink { given: OperatorAssumptions { operator_was_restarted: true, ..OperatorAssumptions::default() } };
    let parent = store.objects[0].id().clone();
    let options = RepairOptions { only: Vec::new(), retry, started: store.now };
    let planner = |view: &View| flink.plan(view, &parent, &options);
    let plan = planner(&View::new(&store.snapshot()));
    let mut confirmed = Confirmed::new(&plan);
    let mut written = Vec::new();
    let mut turns = turns.iter();
    while !confirmed.remaining().is_empty() {
        if let Some(Some(rival)) = turns.next() {
            store.apply(rival);
        }
        match confirmed.next(&View::new(&store.snapshot()), planner) {
            Ok(Next::Write(permit)) => {
                let step = permit.step();
                assert!(store.objects.iter().any(|stored| stored.value() == step.object.value()), "a stale read");
                assert_eq!(store.objects[0].meta().uid, plan.subject_uid, "another parent");
                store.put(step.object.id(), step.result());
                written.push(step.clone());
                confirmed.written();
            }
            Ok(Next::Await(object)) => store.put(object.id(), None),
            Ok(Next::Skip) => confirmed.skip(),
            Err(_) => return (plan, written, false),
        }
    }
    (plan, written, true)
}

#[test]
fn without_a_rival_every_write_is_made() {
    for fault in FAULTS {
        let (plan, written, is_finished) = run(fault, true, &[]);
        let writes = plan.steps.iter().filter(|step| super::journal::entry(step).is_some()).count();
        assert!(is_finished && writes > 1 && written.len() == writes, "{fault}");
    }
}

proptest! {
    #[test]
    fn only_confirmed_steps_are_written_each_once_and_in_order(
        fault in select(&FAULTS[..]),
        retry in any::<bool>(),
        turns in proptest::collection::vec(proptest::option::weighted(0.4, rivals()), 6),
    ) {
        let (plan, written, _) = run(fault, retry, &turns);
        let mut confirmed = plan.steps.iter();
        prop_assert!(written.iter().all(|step| confirmed.any(|known| known.is_same(step))), "{written:#?}");
    }
}
