//! Files as people really produce them, and files that are no good.

use std::fs;

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::scene::Scene;
use crate::support::{Output, bluegreen, fixture};

fn diagnose(input: impl Into<Vec<u8>>) -> Output {
    bluegreen(["diagnose", "-f", "-", "-o", "json"]).stdin(input).output()
}

fn dump() -> String {
    fs::read_to_string(fixture("bluegreen/savepoint-failed/cluster.yaml")).unwrap()
}

#[track_caller]
fn expect_one_line(output: &Output, words: &[&str]) {
    assert_eq!((output.status, output.stdout.as_str(), output.stderr.lines().count()), (2, "", 1), "{output}");
    assert!(words.iter().all(|word| output.stderr.contains(word)), "{output}");
}

#[test]
fn every_form_of_a_dump_gives_the_same_report() {
    let (dump, recording) = (dump(), Recording::named("savepoint-failed"));
    let each = |render: fn(&Value) -> String| recording.objects.iter().map(render).collect::<Vec<_>>();
    let documents = each(|object| serde_saphyr::to_string(object).unwrap());
    let utf16: Vec<u8> = format!("\u{feff}{dump}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 8] = [
        dump.replace('\n', "\r\n").into(),
        format!("\u{feff}# saved\n{dump}").into(),
        utf16,
        format!("---\n# nothing\n---\n{}---\n", documents.join("...\n--- # next\n")).into(),
        recording.list().into(),
        format!("\u{feff}{}", each(Value::to_string).join("\n")).into(),
        each(Value::to_string).join("\n---\n").into(),
        json!(recording.objects).to_string().into(),
    ];
    let clean = diagnose(dump);
    clean.expect_status(1);
    for form in forms {
        assert_eq!(diagnose(form).to_string(), clean.to_string());
    }

    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("a.yaml", &*documents[0]), ("b.yml", &documents[1]), ("notes.txt", "{")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(bluegreen(["diagnose", "-o", "json", "-f"]).arg(folder.path()).output().stdout, clean.stdout);
}

#[test]
fn bad_input_gets_one_line_that_names_the_file_and_the_cause() {
    let (dump, list) = (dump(), Recording::named("savepoint-failed").list());
    let bomb = (1..12).fold("a0: &a0 [x,x,x,x,x,x,x,x,x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","))
    });
    let cases: [(Vec<u8>, &str); 11] = [
        ("a:\u{a0}1\nb: 2\n".into(), "line 1 has a non-breaking space"),
        ("apiVersion: v1\nkind: Pod\nmetadata:\n  name:\n".into(), "has no metadata.name"),
        ("a: [\n".into(), "not valid YAML at line"),
        ("just some words".into(), "not a Kubernetes object"),
        (Vec::new(), "holds no Kubernetes object"),
        (dump[..dump.find("\nkind: List").unwrap()].into(), "cut short"),
        (list[..list.len() / 2].into(), "not valid JSON"),
        (vec![0x1f, 0x8c, 0xff], "not UTF-8"),
        ("apiVersion: v1\nkind: Service\nmetadata: {name: a}".into(), "no object that this command works on"),
        ("[".repeat(100_000).into(), "recursion limit"),
        (bomb.into(), "not valid YAML"),
    ];
    for (input, cause) in cases {
        expect_one_line(&diagnose(input), &["standard input", cause]);
    }
    expect_one_line(&bluegreen(["diagnose", "-f", "no-such.yaml"]).output(), &["no-such.yaml", "No such file"]);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(513 << 20).unwrap();
    expect_one_line(&bluegreen(["diagnose", "-f"]).arg(file.path()).output(), &["limit of 512 MiB"]);
}

#[test]
fn one_malformed_object_is_reported_and_the_rest_are_judged() {
    let healthy = Recording::named("healthy-active-green");
    let mut broken = healthy.objects[0].clone();
    json_patch::merge(
        &mut broken,
        &json!({"metadata": {"name": "broken"}, "spec": {"template": {"spec": {"job": "none"}}}}),
    );
    let report = diagnose(healthy.clone().with(broken).list()).expect_status(2).json();
    assert_eq!([&report["subjects"][0]["verdict"], &report["subjects"][1]["verdict"]], ["unknown", "healthy"]);
    assert!(report["notChecked"].to_string().contains("broken is malformed: job is not an object"), "{report:#}");

    let output = diagnose(format!("{}\n---\nkind: [\n", healthy.list()));
    assert_eq!(output.expect_status(2).json()["subjects"][0]["verdict"], "healthy");
    assert!(output.stderr.contains("standard input: not valid YAML at line"), "{output}");
}

#[test]
fn a_child_that_may_be_in_the_malformed_part_is_not_called_missing() {
    let recording = Recording::named("transition-in-progress").patch("green", &json!({"metadata": {"labels": 7}}));
    let subject = recording.subject();
    assert_eq!((&subject["verdict"], &subject["findings"]), (&json!("unknown"), &json!([])));
}

#[test]
fn files_are_judged_at_their_newest_past_event_not_at_a_deadline() {
    let report = bluegreen(["diagnose", "-o", "json", "-f"])
        .arg(fixture("bluegreen/first-deploy-in-progress/cluster.yaml"))
        .output()
        .json();
    assert!(report["at"].as_str().unwrap().starts_with("2026-12-25T11:54:33"), "{report:#}");
    assert_eq!(report["atSource"], "files");
}

#[test]
fn the_times_of_savepoints_are_past_events() {
    let (scene, at) = (Scene::running, "2100-01-01T00:00:00Z");
    let noted = |info| scene().status(&json!({"jobStatus": {"savepointInfo": info}}));
    for scene in [
        noted(json!({"triggerTimestamp": 4_102_444_800_000_u64})),
        noted(json!({"lastSavepoint": {"timeStamp": 4_102_444_800_000_u64}})),
        scene().state_snapshot("savepoint", 20, &json!({"state": "COMPLETED", "resultTimestamp": at})),
    ] {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": scene.objects});
        assert_eq!(bluegreen(["diagnose", "-ojson", "-f-"]).stdin(list.to_string()).output().json()["at"], at);
    }
}

#[test]
fn a_second_reading_makes_the_loop_certain() {
    let recording = Recording::named("ignored-fields-loop");
    assert_eq!(recording.subject()["findings"][0]["confidence"], "likely");
    let both = recording.files().into_iter().flat_map(|path| ["-f".into(), path]);
    assert_eq!(
        bluegreen(["diagnose", "-o", "json"]).args(both).output().json()["subjects"][0]["findings"][0]["confidence"],
        "certain"
    );
}

#[test]
fn no_value_in_any_field_causes_a_panic() {
    fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
        all.push(at.to_owned());
        for (key, field) in value.as_object().into_iter().flatten().filter(|(key, _)| *key != "managedFields") {
            pointers(field, &format!("{at}/{}", key.replace('/', "~1")), all);
        }
    }
    let recording = Recording::named("aborted-stale-savepoint-trigger");
    let mut families = Vec::new();
    for (index, object) in recording.objects.iter().enumerate() {
        let mut all = Vec::new();
        pointers(object, "", &mut all);
        let fields = all.iter().filter(|pointer| pointer.starts_with("/spec") || pointer.starts_with("/status"));
        for (pointer, odd) in
            fields.flat_map(|pointer| [json!(null), json!("é"), json!(i64::MAX)].map(|odd| (pointer, odd)))
        {
            let mut family = recording.objects.clone();
            *family[index].pointer_mut(pointer).unwrap() = odd;
            for member in &mut family {
                member["metadata"]["namespace"] = format!("n{}", families.len()).into();
            }
            families.push(family);
        }
    }
    let input = json!(families).to_string();
    for command in [&["diagnose"][..], &["diff", "--all"], &["repair", "--retry"]] {
        let output = bluegreen(command).args(["-f", "-"]).stdin(input.clone()).output();
        assert!(output.status <= 2 && output.stdout.contains("n100/"), "{}", output.stderr);
    }
}

#[test]
fn a_log_whose_last_line_is_cut_is_judged_as_far_as_it_goes() {
    let lines: Vec<_> = Recording::named("savepoint-failed").objects.iter().map(Value::to_string).collect();
    let output = diagnose(format!("{}\n{}", lines.join("\n"), &lines[0][..200]));
    assert_eq!(output.expect_status(1).json()["subjects"][0]["findings"][0]["id"], "transition-start-failed");
    assert!(output.stderr.contains("not valid JSON"), "{output}");
}

#[test]
fn what_has_yet_to_be_rendered_gets_a_hint() {
    for (file, tool) in
        [("kustomization.yaml", "kubectl kustomize"), ("Chart.yaml", "helm template"), ("values.yaml", "helm template")]
    {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), "image: {tag: 2}\n").unwrap();
        for path in [folder.path().to_owned(), folder.path().join(file)] {
            expect_one_line(&bluegreen(["diagnose", "-f"]).arg(path).output(), &[tool]);
        }
    }
}

#[test]
fn a_name_picks_from_the_files() {
    let mut both = Recording::named("savepoint-failed");
    let healthy = Recording::named("healthy-active-blue");
    both.objects.extend(healthy.objects.clone());
    let snapshot = both.run(&["snapshot"]).stdout;
    for (input, command) in [(both.list(), "diagnose"), (both.list(), "diff"), (snapshot, "diagnose")] {
        let run = |name: &str| bluegreen([command, name, "-f", "-"]).stdin(input.clone()).output();
        assert_eq!([run(&healthy.parent_name()).status, run(&both.parent_name()).status], [0, 1], "{command}");
        expect_one_line(&run("absent"), &["\"absent\""]);
    }
}

#[test]
fn a_snapshot_may_be_gzipped() {
    let packed = fixture("real/other-uid.json.gz");
    let report = bluegreen(["diagnose", "-f"]).arg(&packed).output();
    assert!(report.expect_status(1).stdout.contains("restore-failed"), "{report}");
    let bytes = std::fs::read(packed).unwrap();
    let cut = bluegreen(["diagnose", "-f-"]).stdin(&bytes[..bytes.len() / 2]).output();
    assert!(cut.expect_status(2).stderr.contains("standard input: damaged or cut gzip data"), "{cut}");
}
