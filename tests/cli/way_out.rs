//! No command, in any format, prints a secret or lets a cluster's text steer the terminal.

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::scene::Scene;
use crate::scenes;
use crate::support::{Output, bluegreen, fixture, read_objects};

const SECRET: &str = "SWORDFISH";
const CONTROLS: [char; 4] = ['\u{1b}', '\u{9b}', '\u{202e}', '\r'];

/// Without these as they are, an object would be skipped, or be another one.
const STRUCTURE: [&str; 12] = [
    "apiVersion",
    "kind",
    "name",
    "namespace",
    "uid",
    "labels",
    "state",
    "blueGreenState",
    "upgradeMode",
    "flinkVersion",
    "mode",
    "binaryData",
];

fn planted(text: &str) -> String {
    format!("{text} password={SECRET} {}[2J", String::from_iter(CONTROLS))
}

/// Plants in every string that is free text, within embedded JSON too.
fn plant(key: &str, value: &mut Value) {
    let is_parsed = |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) || !text.contains(char::is_lowercase);
    match value {
        _ if STRUCTURE.contains(&key) => {}
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| plant(key, field)),
        Value::Array(items) => items.iter_mut().for_each(|item| plant(key, item)),
        Value::String(text) if is_parsed(text) || key == "reason" => {}
        Value::String(text) => {
            *text = match serde_json::from_str::<Value>(text) {
                Ok(mut inner) if inner.is_object() => {
                    plant(key, &mut inner);
                    inner.to_string()
                }
                _ if text.contains('\n') => format!("{text}\n# {}\n", planted("").replace(['\u{1b}', '\u{9b}'], "")),
                _ => planted(text),
            }
        }
        _ => {}
    }
}

/// All that the fixtures hold, each case in a namespace of its own.
fn everything() -> Vec<Value> {
    let scenes = [scenes::pods(), scenes::capacity(), scenes::jobs(), scenes::specs(), scenes::session_jobs()];
    let scenes = scenes.into_iter().flatten().map(|(_, scene)| scene.objects);
    let recordings = Recording::all().into_iter().step_by(3).map(|recording| recording.objects);
    let mut all = Vec::new();
    for (number, objects) in recordings.chain(scenes).enumerate() {
        for mut object in objects {
            object["metadata"]["namespace"] = format!("n{number}").into();
            all.push(object);
        }
    }
    all
}

#[track_caller]
fn expect_safe(args: &[&str], output: &Output) {
    let said = format!("{}{}", output.stdout, output.stderr);
    assert!(output.status <= 2 && !output.stdout.is_empty(), "{args:?}: {}", output.stderr);
    let offence =
        said.lines().find(|line| line.contains(CONTROLS) || (line.contains(SECRET) && !is_patch(line, output)));
    assert!(offence.is_none() && !said.contains('\r'), "{args:?}: {offence:?}");
}

/// What is meant to be applied is not masked, and standard error says so.
fn is_patch(line: &str, output: &Output) -> bool {
    output.stderr.contains("secrets in them are not masked")
        && (line.contains("kubectl patch") || line.contains("lastReconciledSpec"))
}

#[test]
fn a_secret_and_an_escape_in_every_text_field_reach_no_output() {
    let (clean, folder) = (everything(), tempfile::tempdir().unwrap());
    let mut objects = json!(clean);
    plant("", &mut objects);
    let scheduler = |plants: bool| {
        let mut objects = json!(read_objects(fixture("yunikorn/healthy-plain/cluster.yaml")));
        if plants {
            plant("", &mut objects);
        }
        objects
    };
    let log = std::fs::read_to_string(fixture("drift/audit-requestresponse.jsonl")).unwrap();
    let log = log.replace(
        r#""userAgent":""#,
        &format!(r#""userAgent":{}"#, json!(planted("")).to_string().trim_end_matches('"')),
    );
    for (name, text) in [
        ("clean", json!(clean).to_string()),
        ("planted", objects.to_string()),
        ("scheduler", scheduler(true).to_string()),
        ("log", log),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let commands = [
        "diagnose -f planted",
        "diagnose -f planted --details",
        "diagnose -f planted -f scheduler --no-headers",
        "diff -f planted --all",
        "preview -f planted --against clean --all",
        "preview -f clean --against planted",
        "repair -f planted --retry",
        "restore-points -f planted -n n0",
        "history -f planted -n n0",
        "status -f planted",
        "snapshot -f planted",
        "scheduler show -f scheduler",
        "scheduler show -f scheduler --tree",
        "scheduler validate -f scheduler",
        "scheduler checksum -f scheduler",
        "churn --audit-log log",
    ];
    let lines = commands
        .into_iter()
        .flat_map(|command| ["", " -o json", " -o yaml"].map(|format| format!("{command}{format}")));
    let mut masks = 0;
    for line in lines.chain(["diagnose -f planted -o wide".to_owned(), "diagnose -f planted -o name".to_owned()]) {
        let args: Vec<_> = line.split(' ').collect();
        let output = bluegreen(&args).current_dir(folder.path()).output();
        expect_safe(&args, &output);
        masks += usize::from(output.stdout.contains("password=***"));
    }
    assert!(masks > 20, "the plants reached only {masks} outputs");
}

#[test]
fn an_error_that_quotes_a_secret_of_the_spec_loses_it() {
    let spec = json!({"job": {"args": ["--db-pwd", format!("two {SECRET}")]}});
    let long = format!("{} jdbc:pg://app:{SECRET}@db/x {}", "x".repeat(135), "y".repeat(400));
    for message in [format!("login as app with two {SECRET} failed"), long] {
        let scene = Scene::running().deployed(&spec).job("FAILED").error("FlinkException", &message, None);
        for args in [&["diagnose"][..], &["diagnose", "-ojson"], &["snapshot"]] {
            let output = scene.run(args);
            assert!(!output.stdout.contains(&SECRET[..4]) && output.stdout.contains(&message[..12]), "{output}");
        }
        assert!(scene.run(&["diagnose", "--details", "--show-secrets"]).stdout.contains(SECRET));
    }
}

#[test]
fn a_name_or_an_image_is_no_secret_for_a_word_in_it() {
    let scene = Scene::running()
        .patch(&json!({"metadata": {"name": "token-service"}}))
        .deployed(&json!({"image": "card-authorization:blue"}));
    for command in ["diagnose", "diff"] {
        let output = scene.clone().applied(&json!({"image": "card-authorization:2.4.1"})).run(&[command]).stdout;
        assert!(
            output.contains("authorization:blue") && output.contains("authorization:2.4.1") && !output.contains("***"),
            "{output}"
        );
    }
}

#[test]
fn nothing_to_apply_is_made_from_a_masked_snapshot() {
    let snapshot = bluegreen(["snapshot", "-f"]).arg(fixture("yunikorn/healthy-plain/cluster.yaml")).output().stdout;
    for command in [
        "repair",
        "repair -o manifests",
        "scheduler checksum --write",
        "scheduler encode --to gzip",
        "scheduler show --raw",
    ] {
        let output = bluegreen(command.split(' ')).args(["-f", "-"]).stdin(snapshot.clone()).output();
        assert!(
            output.expect_status(2).stdout.is_empty() && output.stderr.contains("is masked"),
            "{command}: {output}"
        );
    }
}

#[test]
fn a_mask_is_not_previewed_as_a_change() {
    let scene = Scene::running().deployed(&json!({"job": {"args": ["--password", SECRET]}}));
    let snapshot = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&snapshot, scene.run(&["snapshot"]).stdout).unwrap();
    let output =
        bluegreen(["preview", "-f-", "--against"]).arg(snapshot.path()).stdin(scene.objects[0].to_string()).output();
    assert!(output.expect_status(2).stderr.contains("masked snapshot"), "{output}");
}
