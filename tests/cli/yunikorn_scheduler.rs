//! The `scheduler` commands on plain files and manifests.

use std::fs;

use serde_json::json;

use crate::support::{Output, bluegreen, fixture, parse_objects};
use crate::yunikorn::{QUEUES, base64, gzip, on, scheduler};

fn piped(text: impl Into<Vec<u8>>, args: &str) -> Output {
    bluegreen(["scheduler"]).args(args.split(' ')).arg("-f-").stdin(text).output()
}

/// A config with nothing wrong in it.
fn usable() -> String {
    format!("{QUEUES}    submitacl: '*'\n")
}

#[test]
fn show_explains_the_layers_and_draws_the_queues() {
    let file = fixture("yunikorn/double-encoded-wrapped-lines/cluster.yaml");
    insta::assert_snapshot!("tree", bluegreen(["scheduler", "show", "--tree", "-f"]).arg(file).output());
}

#[test]
fn validate_gives_the_line_and_the_queue() {
    let output = piped(QUEUES.replace('8', "0.5"), "validate -ojson");
    let report = output.expect_status(1).json();
    let error = &report["errors"][0];
    assert_eq!(
        json!([report["valid"], report["checksum"], error["line"], error["path"]]),
        json!([false, null, 5, "root.web"])
    );
}

#[test]
fn validate_goes_by_the_release() {
    let text = usable().replace("web", "team:web");
    piped(&*text, "validate --scheduler-version=1.6.0").success();
    piped(&*text, "validate --scheduler-version=1.5.2").expect_status(1);
    on(&scheduler("1.5.2", &json!({"data": {"queues.yaml": text}})), "scheduler validate").expect_status(1);
}

#[test]
fn validate_fails_what_cannot_load() {
    let report = piped(format!("{QUEUES}    submitacl: 'ann  ops'\n"), "validate -ojson").expect_status(1).json();
    assert_eq!(
        json!([report["valid"], report["warnings"][0]["effect"], report["warnings"][0]["line"]]),
        json!([true, "start-fails", 6])
    );
}

#[test]
fn validate_fails_a_sound_text_that_the_scheduler_never_gets() {
    let objects = scheduler("1.4.0", &json!({"binaryData": {"queues.yaml.gz": base64(gzip(QUEUES))}}));
    let report = on(&objects, "scheduler validate -ojson").expect_status(1).json();
    assert!(
        report["valid"] == true && report["notRead"].as_str().unwrap().contains("needs-double-encoding"),
        "{report}"
    );
}

#[test]
fn a_file_is_hashed_as_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{QUEUES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [QUEUES.into(), QUEUES.replace('\n', "\r\n").into(), format!("\u{feff}{QUEUES}").into(), utf16];
    let checksums = saved.map(|bytes: Vec<u8>| piped(bytes, "validate -ojson").json()["checksum"].to_string());
    assert_eq!(std::collections::BTreeSet::from(checksums).len(), 4);
}

#[test]
fn input_past_a_limit_is_refused() {
    for (text, reason) in [("[".repeat(1 << 20), "400 levels"), (" ".repeat((64 << 20) + 1), "64 MiB")] {
        let output = piped(text, "validate");
        assert!(output.expect_status(2).stderr.contains(reason), "{output}");
    }
}

#[test]
fn a_file_survives_every_chain_of_encodings() {
    let text = format!("\u{feff}# on: no é\r\n{}\n\n", usable());
    let mut manifest = text.clone();
    for (encoding, reader) in [("gzip", "1.9.0"), ("double", "1.4.0"), ("plain", "1.2.0"), ("gzip", "1.5.0")] {
        manifest = piped(manifest, &format!("encode --to={encoding}")).success().stdout.clone();
        assert_eq!(piped(&*manifest, &format!("show --raw --scheduler-version={reader}")).stdout, text, "{encoding}");
    }
    assert_eq!(manifest, piped(text, "encode --to=gzip").stdout);
    assert_eq!(parse_objects(&manifest)[0]["metadata"], json!({"name": "yunikorn-configs"}));
}

#[test]
fn an_encoding_that_the_release_cannot_read_needs_force() {
    let objects = scheduler("1.7.0", &json!({"data": {"queues.yaml": QUEUES}}));
    for refused in
        [piped(QUEUES, "encode --to=double --scheduler-version=1.7.0"), on(&objects, "scheduler encode --to=double")]
    {
        assert!(refused.expect_status(1).stdout.is_empty() && refused.stderr.contains("--force"), "{refused}");
    }
    assert!(on(&objects, "scheduler encode --to=double --force").success().stdout.contains("queues.yaml.gz"));
}

#[test]
fn an_invalid_text_is_not_encoded() {
    assert_eq!(piped("partitions: 1", "encode --to=gzip").expect_status(1).stdout, "");
}

#[test]
fn an_empty_file_is_unsafe_and_is_not_encoded() {
    assert!(piped("", "validate").expect_status(1).stdout.contains("UNSAFE"));
    let refused = piped("", "encode --to=plain");
    assert!(refused.expect_status(1).stdout.is_empty() && refused.stderr.contains("no quotas"), "{refused}");
}

#[test]
fn a_non_breaking_space_is_named() {
    let output = piped("partitions:\n- name:\u{a0}default\n  queues: []\n", "validate");
    assert!(output.expect_status(1).stdout.contains("line 2 has a non-breaking space"), "{output}");
}

#[cfg(unix)]
#[test]
fn checksum_write_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["queues.yaml", "link.yaml"].map(|name| folder.path().join(name));
    fs::write(&file, QUEUES).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o664)).unwrap();
    symlink(&file, &link).unwrap();
    bluegreen(["scheduler", "checksum", "--write", "-f"]).arg(&link).output().success();
    assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().contains("checksum: "));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn checksum_write_settles_a_file_under_both_rules() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("queues.yaml");
    let stale = format!("checksum: TODO\n{QUEUES}");
    fs::write(&file, &stale).unwrap();
    let checksum = |args: &[&str]| bluegreen(["scheduler", "checksum", "-f"]).arg(&file).args(args).output();
    insta::assert_snapshot!("checksum", piped(&*stale, "checksum"));

    let preview = checksum(&["--write", "--dry-run"]).stdout;
    assert_eq!(fs::read_to_string(&file).unwrap(), stale);
    let report = checksum(&["--write", "-ojson"]).success().json();
    assert!(report["embedded"] == report["released"] && report["embedded"] == report["provisional"], "{report}");
    assert_eq!(fs::read_to_string(&file).unwrap(), preview);
    assert_eq!(preview, format!("{QUEUES}checksum: {}", report["released"].as_str().unwrap()));
}

#[test]
fn checksum_write_never_breaks_a_text() {
    let one_line = "{checksum: OLD, partitions: [{queues: []}]}";
    for text in [
        one_line,
        r#"{"partitions": [{"queues": []}]}"#,
        &format!("{QUEUES}---\n"),
        &format!("# checksum: x\n{QUEUES}"),
    ] {
        assert_eq!(piped(text, "checksum --write").expect_status(1).stdout, "", "{text}");
    }
}

#[test]
fn a_queue_is_full_of_ended_pods_only_if_they_have_ended() {
    let snapshot = fs::read_to_string(fixture("yunikorn/ended-pods.json")).unwrap();
    let cause = |snapshot: &str| {
        let output = bluegreen(["diagnose", "-f-", "-ojson"]).stdin(snapshot).output();
        output.expect_status(1).json()["subjects"][0]["cause"].take()
    };
    assert_eq!(cause(&snapshot), "queue-holds-ended-pods");
    assert_eq!(cause(&snapshot.replace("Succeeded", "Running")), "queue-full");
}

#[test]
fn a_harmful_text_is_encoded_only_by_force() {
    for text in [usable().replace("default", "prod"), usable().replace("vcore: 8", "memory: 64")] {
        assert_eq!(piped(&*text, "encode --to=plain").expect_status(1).stdout, "");
        assert!(piped(&*text, "encode --to=plain --force").success().stdout.contains("queues.yaml"));
    }
}
