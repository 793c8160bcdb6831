//! Whatever happens at any write of a repair, nothing is lost or left half done without saying so.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::scripted::Reply;
use crate::server::Namespace;
use crate::setting::{
    DELETE_EDIT, EDIT_DELETE, EDIT_WAKE, PARENT, REPAIR, expect_said, journals, load, objects, repairable, state,
};
use crate::support::{Output, Run, Running};

const PATIENCE: Duration = Duration::from_mins(1);

/// A recording, reached through a proxy that hands each write to a script.
struct Scene {
    namespace: Arc<Namespace>,
    proxy: Proxy,
}

/// One attempt at a write, held back by the proxy.
struct Write<'a> {
    /// Counts from zero.
    number: usize,
    /// As kubectl spells it.
    object: String,
    namespace: &'a Namespace,
    store: &'a dyn Fn() -> Reply,
}

impl Scene {
    fn new(recording: &str, script: impl Fn(Write) -> Reply + Send + Sync + 'static) -> Self {
        let namespace = Arc::new(repairable(recording));
        let (shared, writes) = (Arc::clone(&namespace), AtomicUsize::new(0));
        let proxy = Proxy::start(&namespace, move |request, server| {
            if !request.is_write() {
                return request.forward(server);
            }
            let object = request.path().split('/').skip(6).take(2).collect::<Vec<_>>().join("/");
            let number = writes.fetch_add(1, Ordering::SeqCst);
            script(Write { number, object, namespace: &shared, store: &|| request.forward(server) })
        });
        Self { namespace, proxy }
    }

    /// Starts the repair, and returns once write `number` hangs, before or after it was stored.
    fn hanging(recording: &str, number: usize, is_stored: bool) -> (Self, Running) {
        let (reached, arrival) = mpsc::channel();
        let scene = Self::new(recording, move |write| {
            if write.number != number {
                return (write.store)();
            }
            is_stored.then(write.store);
            reached.send(()).unwrap();
            Reply::Silence
        });
        let running = scene.repair().arg("--request-timeout=0").spawn();
        arrival.recv_timeout(PATIENCE).expect("the repair gets that far");
        (scene, running)
    }

    fn repair(&self) -> Run {
        self.namespace.plugin_as(&self.proxy.kubeconfig, REPAIR)
    }

    /// Runs the repair again with nothing in its way. With no step left it exits 1 if a fault is left to the user.
    fn finish(&self) -> Vec<Value> {
        let output = self.namespace.plugin(REPAIR).output();
        assert!([0, 1].contains(&output.status), "{output}");
        state(&self.namespace)
    }

    /// Whether each write in the only journal is marked as confirmed.
    fn journalled(&self) -> Vec<bool> {
        let [(_, journal)] = &journals(&self.namespace)[..] else { panic!("there is no single journal") };
        journal["entries"].as_array().unwrap().iter().map(|entry| entry["confirmed"] == true).collect()
    }
}

/// Where a repair that nothing disturbs ends.
fn undisturbed(recording: &str) -> Vec<Value> {
    let namespace = repairable(recording);
    namespace.plugin(REPAIR).output().success();
    state(&namespace)
}

fn touch(namespace: &Namespace, object: &str, count: usize) {
    namespace.patch(object, &json!({"metadata": {"labels": {"rival": count.to_string()}}}));
}

fn interrupt(mut running: Running) -> Output {
    let sent = Command::new("/bin/sh").args(["-c", r#"kill -INT "$0""#, &running.child().id().to_string()]).status();
    assert!(sent.unwrap().success());
    running.wait()
}

#[test]
fn a_rival_that_wins_some_races_keeps_its_writes() {
    for recording in [EDIT_WAKE, DELETE_EDIT] {
        let scene = Scene::new(recording, |write| {
            if write.number % 3 < 2 {
                touch(write.namespace, &write.object, write.number);
            }
            (write.store)()
        });
        scene.repair().output().success();
        assert_eq!(state(&scene.namespace), undisturbed(recording));
        assert!(scene.namespace.get(PARENT)["metadata"]["labels"]["rival"].is_string());
        assert_eq!(scene.journalled(), [true, true]);
    }
}

#[test]
fn a_rival_that_wins_every_race_is_named() {
    let scene = Scene::new(EDIT_WAKE, |write| {
        touch(write.namespace, &write.object, write.number);
        (write.store)()
    });
    let before = state(&scene.namespace);
    expect_said(&scene.repair().output(), 2, &["another writer keeps changing", "Nothing was written."]);
    assert_eq!((state(&scene.namespace), journals(&scene.namespace)), (before, Vec::new()));
}

#[test]
fn a_rival_that_writes_throughout_loses_nothing() {
    let (namespace, is_over) = (repairable(EDIT_WAKE), AtomicBool::new(false));
    let (output, last) = thread::scope(|scope| {
        let counts = (0..).take_while(|count| *count == 0 || !is_over.load(Ordering::SeqCst));
        let rival = scope.spawn(|| counts.inspect(|count| touch(&namespace, PARENT, *count)).last());
        let output = namespace.plugin(REPAIR).output();
        is_over.store(true, Ordering::SeqCst);
        (output, rival.join().unwrap().unwrap())
    });
    output.success();
    assert_eq!(state(&namespace), undisturbed(EDIT_WAKE));
    assert_eq!(namespace.get(PARENT)["metadata"]["labels"]["rival"], last.to_string());
}

#[test]
fn a_rival_that_changes_the_same_field_is_not_overwritten() {
    let scene = Scene::new(DELETE_EDIT, |write| {
        if write.number == 1 {
            write.namespace.patch_status(PARENT, &json!({"savepointTriggerId": "newer"}));
        }
        (write.store)()
    });
    let words = ["no longer the one confirmed", "written so far: flinkdeployment/orders-green."];
    expect_said(&scene.repair().output(), 2, &words);
    assert_eq!(scene.namespace.get(PARENT)["status"]["savepointTriggerId"], "newer");
}

#[test]
fn a_controller_that_has_moved_by_itself_is_not_woken() {
    let scene = Scene::new(EDIT_WAKE, |write| {
        let reply = (write.store)();
        let savepointing = json!({"blueGreenState": "SAVEPOINTING_BLUE", "savepointTriggerId": "new"});
        write.namespace.patch_status(PARENT, &savepointing);
        reply
    });
    expect_said(&scene.repair().output(), 0, &["orders-blue: no longer needed"]);
    assert_eq!(scene.journalled(), [true]);
}

#[test]
fn a_rival_that_acts_just_before_the_wake_causes_no_write_that_was_not_confirmed() {
    type Rival = fn(&Namespace);
    let edits_the_spec: Rival =
        |namespace| namespace.patch(PARENT, &json!({"spec": {"template": {"spec": {"image": "rival:1"}}}}));
    let removes_the_record: Rival = |namespace| namespace.patch_status(PARENT, &json!({"lastReconciledSpec": null}));
    for (rival, status, words) in
        [(edits_the_spec, 0, "no longer needed"), (removes_the_record, 2, "no longer the one confirmed")]
    {
        let scene = Scene::new(EDIT_WAKE, move |write| {
            let reply = (write.store)();
            rival(write.namespace);
            reply
        });
        expect_said(&scene.repair().output(), status, &[words]);
        assert_eq!(scene.journalled(), [true]);
    }
}

#[test]
fn an_object_that_was_deleted_and_created_again_is_left_alone() {
    for (recording, words) in [(EDIT_WAKE, "deleted and created again"), (DELETE_EDIT, "no longer the one confirmed")] {
        let (recreated, arrival) = mpsc::channel();
        let scene = Scene::new(recording, move |write| {
            let twin = write.namespace.get(&write.object);
            write.namespace.delete(&write.object);
            write.namespace.load_objects(vec![twin]);
            recreated.send(objects(write.namespace)).unwrap();
            (write.store)()
        });
        expect_said(&scene.repair().output(), 2, &[words, "Nothing was written."]);
        assert_eq!(arrival.try_iter().collect::<Vec<_>>(), [objects(&scene.namespace)]);
    }
}

#[test]
fn a_parent_that_is_deleted_between_two_steps_ends_the_repair() {
    let scene = Scene::new(EDIT_DELETE, |write| {
        let reply = (write.store)();
        write.namespace.delete(PARENT);
        reply
    });
    expect_said(&scene.repair().output(), 2, &["no longer exists", "only partly done"]);
    assert!(scene.namespace.find("flinkdep/orders-green").is_some());
}

#[test]
fn a_second_run_finishes_what_was_killed_at_any_write() {
    for recording in [EDIT_WAKE, DELETE_EDIT, EDIT_DELETE] {
        let expected = undisturbed(recording);
        for (number, is_stored) in [(0, false), (0, true), (1, false), (1, true)] {
            let (scene, mut running) = Scene::hanging(recording, number, is_stored);
            running.child().kill().unwrap();
            running.wait().expect_status(Output::KILLED);
            assert_eq!(scene.journalled(), [true, false][1 - number..], "every write is in the journal first");
            assert_eq!(scene.finish(), expected, "{recording}, write {number}, stored: {is_stored}");
        }
    }
}

#[test]
fn ctrl_c_says_what_was_written_and_how_to_take_it_back() {
    let (scene, running) = Scene::hanging(EDIT_WAKE, 1, false);
    let written = "written so far: flinkbluegreendeployment/orders, flinkdeployment/orders-blue (perhaps).";
    expect_said(&interrupt(running), 2, &["interrupted", written, "kubectl bluegreen undo"]);
    assert_eq!(scene.finish(), undisturbed(EDIT_WAKE));
}

#[test]
fn ctrl_c_between_two_targets_spares_the_second() {
    let namespace = repairable(EDIT_WAKE);
    load(&namespace, EDIT_WAKE, "refunds");
    let (reached, arrival) = mpsc::channel();
    let proxy = Proxy::start(&namespace, move |request, server| {
        if request.method == "GET" || !request.path().contains("refunds") {
            return request.forward(server);
        }
        reached.send(()).unwrap();
        Reply::Silence
    });
    let running = namespace.plugin_as(&proxy.kubeconfig, REPAIR).arg("refunds").spawn();
    arrival.recv_timeout(PATIENCE).unwrap();
    expect_said(&interrupt(running), 2, &["orders-blue patched", "interrupted. Nothing was written."]);
}

#[test]
fn a_write_whose_answer_is_lost_is_stored_once() {
    let expected = undisturbed(DELETE_EDIT);
    let timeout = Reply::status(504, &["retry-after: 0"], "the request timed out");
    for (loss, is_stored) in [(Reply::Silence, true), (timeout, true), (Reply::Raw(Vec::new()), false)] {
        let scene = Scene::new(DELETE_EDIT, move |write| {
            if !is_stored && write.number % 2 == 1 {
                return (write.store)();
            }
            is_stored.then(write.store);
            loss.clone()
        });
        let output = scene.repair().arg("--request-timeout=5s").output();
        expect_said(&output, 0, &["to see whether the write was stored"]);
        assert_eq!(state(&scene.namespace), expected);
        assert_eq!(scene.journalled(), if is_stored { &[false, false][..] } else { &[false, true, false, true] });
    }
}

#[test]
fn a_later_step_that_fails_leaves_a_journal_that_takes_the_first_back() {
    for (refusal, cause) in [(403, "the right was revoked"), (500, "etcd is down")] {
        let scene =
            Scene::new(
                EDIT_WAKE,
                move |write| {
                    if write.number == 0 { (write.store)() } else { Reply::status(refusal, &[], cause) }
                },
            );
        let before = state(&scene.namespace);
        expect_said(&scene.repair().output(), 2, &[cause, "written so far: flinkbluegreendeployment/orders"]);
        scene.namespace.plugin(["undo", "--yes"]).output().success();
        assert_eq!(state(&scene.namespace), before);
    }
}

#[test]
fn a_journal_that_fails_after_the_first_write_stops_the_second() {
    let scene = Scene::new(EDIT_DELETE, |write| {
        let home = write.namespace.state_home();
        fs::rename(&home, home.with_file_name("unmounted")).and_then(|()| fs::write(&home, "")).unwrap();
        (write.store)()
    });
    let words = ["cannot write the journal", "written so far: flinkbluegreendeployment/orders."];
    expect_said(&scene.repair().output(), 2, &words);
    assert!(scene.namespace.find("flinkdep/orders-green").is_some());
}
