//! A journal written by the first release still opens, and one that cannot be read is never passed over.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::expect_error;
use crate::scripted::{Reply, Scripted};
use crate::support::{bluegreen, fixture};

fn version_1() -> (String, Value) {
    let path = fs::read_dir(fixture("journals/v1")).unwrap().next().unwrap().unwrap().path();
    let journal: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    (journal["id"].as_str().unwrap().to_owned(), journal)
}

/// The journal's cluster, with the parent as the repair left it.
fn repaired_cluster(journal: &Value) -> Scripted {
    let mut parent = journal["entries"][1]["before"].clone();
    json_patch::merge(&mut parent, &journal["entries"][1]["patch"]);
    let system = json!({"metadata": {"name": "kube-system", "uid": journal["cluster"]["uid"]}});
    Scripted::start(move |request| match request.path().rsplit('/').next() {
        Some("kube-system") => Reply::json(&system),
        Some(name) if parent["metadata"]["name"] == name => Reply::json(&parent),
        _ => Reply::status(403, &[], "forbidden"),
    })
}

#[test]
fn a_version_1_journal_is_listed_and_taken_back() {
    let (id, journal) = version_1();
    let undo = || bluegreen(["undo", "-ojson", "--journal-dir"]).arg(fixture("journals/v1"));
    let listed = undo().arg("--list").output().success().json();
    assert_eq!((&listed["journals"][0]["id"], &listed["journals"][0]["name"]), (&json!(id), &json!("stock-levels")));

    let server = repaired_cluster(&journal);
    let plan =
        &undo().args(["--dry-run", "--kubeconfig"]).arg(server.kubeconfig("default")).output().json()["plans"][0];
    assert_eq!(
        plan["steps"][0]["patch"],
        json!({"status": {"savepointTriggerId": "664953f6f149efa40102e0c4d3eabb4e"}})
    );
    assert!(plan["irreversible"][0].as_str().unwrap().contains("stock-levels-green was deleted"), "{plan:#}");
}

#[test]
fn an_unreadable_journal_is_named_and_may_be_the_latest() {
    let (id, journal) = version_1();
    let (server, text) = (repaired_cluster(&journal), journal.to_string());
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(format!("{id}.json")), &text).unwrap();
    let undo = |arg: &str| {
        let run = bluegreen(["undo", arg, "--journal-dir"]).arg(folder.path());
        run.env("KUBECONFIG", server.kubeconfig("default")).output()
    };
    for (damaged, cause) in [
        (&*text.replace(r#""formatVersion":1"#, r#""formatVersion":3"#), "upgrade the plugin"),
        (&text[..text.len() / 2], "EOF"),
        ("{}", "not a journal"),
    ] {
        fs::write(folder.path().join("other.json"), damaged).unwrap();
        expect_error(&undo("other"), &["other.json", cause]);
        expect_error(&undo("--dry-run"), &[cause, "name the journal to undo"]);
        let listed = undo("--list");
        assert!(listed.expect_status(2).stdout.contains(&id) && listed.stderr.contains(cause), "{listed}");
    }
    expect_error(&undo("absent"), &[r#"there is no journal "absent""#]);
}
