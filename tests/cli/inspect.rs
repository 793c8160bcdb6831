//! `inspect` on a path in a local folder.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tempfile::TempDir;

use crate::job_manager::JOB_ID;
use crate::state::{Sample, date, metadata, write};
use crate::support::{Output, bluegreen};

const WRITTEN: Duration = Duration::from_hours(500_000);
const A_MINUTE_LATER: &str = "2027-01-15T08:01:00Z";

fn inspect(path: &Path, flags: &[&str]) -> Output {
    bluegreen(["inspect"]).arg(path).args(flags).output()
}

fn copy_of(sample: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Sample::named(sample).copy_to(folder.path());
    date(&folder.path().join("_metadata"), SystemTime::UNIX_EPOCH + WRITTEN);
    folder
}

fn shown(folder: &TempDir, flags: &[&str]) -> String {
    let output = inspect(folder.path(), &[flags, &["--at", A_MINUTE_LATER]].concat());
    output.to_string().replace(folder.path().canonicalize().unwrap().to_str().unwrap(), "FOLDER")
}

#[test]
fn a_savepoint_that_was_moved_is_whole() {
    let folder = copy_of("2.2-rocksdb-canonical");
    insta::assert_snapshot!(shown(&folder, &[]));
    let report = inspect(&folder.path().join("_metadata"), &["-ojson"]).success().json();
    let expected = Sample::named("2.2-rocksdb-canonical").expected;
    assert_eq!(report["operators"], expected["operators"]);
    let fields = ["kind", "savepointFormat", "formatVersion", "checkpointId", "whole", "problem"].map(|it| &report[it]);
    assert_eq!(json!(fields), json!(["savepoint", "canonical", 6, expected["checkpointId"], true, null]));
    bluegreen(["inspect", "."]).current_dir(folder.path()).output().success();
}

#[test]
fn a_uid_names_an_operator_of_flink_1() {
    insta::assert_snapshot!(shown(&copy_of("1.20-rocksdb-canonical"), &["--uid=count", "--uid=typo"]));
}

#[test]
fn a_missing_or_short_file_breaks_it_and_a_longer_one_is_only_named() {
    let folder = copy_of("2.2-rocksdb-native");
    let report = inspect(folder.path(), &["-ojson"]).success().json();
    let file = Path::new(report["files"][0]["path"].as_str().unwrap());
    let length = report["files"][0]["bytes"].as_u64().unwrap();
    let resize = |length| File::options().write(true).open(file).unwrap().set_len(length).unwrap();

    resize(length + 1);
    assert!(inspect(folder.path(), &[]).success().stdout.contains("Longer than"));
    resize(length - 1);
    assert!(inspect(folder.path(), &[]).expect_status(1).stdout.contains("is too short"));
    fs::remove_file(file).unwrap();
    let report = inspect(folder.path(), &["-ojson"]).expect_status(1).json();
    let found = json!([report["whole"], report["files"][0]["present"], report["files"][1]["present"]]);
    assert_eq!(found, json!([false, false, true]));
    assert!(!inspect(folder.path(), &[]).stdout.contains("FLINK-39964"));
}

#[test]
fn a_checkpoint_that_flink_wrote_broken_is_recognised() {
    insta::assert_snapshot!(shown(&copy_of("1.20-claimed-checkpoint"), &[]));
}

#[test]
fn files_on_a_volume_that_is_not_here_are_not_missing() {
    let folder = tempfile::tempdir().unwrap();
    let volume = tempfile::tempdir().unwrap();
    let shared = format!("file:{}/checkpoints/{JOB_ID}/shared/a", volume.path().display());
    write(&folder.path().join("_metadata"), &metadata(1, &[&shared]));
    let report = inspect(folder.path(), &["-ojson"]).expect_status(2).json();
    assert!(report["whole"].is_null() && report["files"][0]["present"].is_null(), "{report}");

    // The volume is here, and somebody has cleaned up the folder of an earlier job.
    fs::create_dir_all(volume.path().join("checkpoints/another-job")).unwrap();
    inspect(folder.path(), &[]).expect_status(1);
}

#[test]
fn a_cut_file_is_damaged_and_a_newer_format_is_not() {
    let folder = copy_of("2.2-hashmap-canonical");
    let file = folder.path().join("_metadata");
    let whole = fs::read(&file).unwrap();
    for bytes in [&whole[..0], &whole[..2], &whole[..whole.len() - 1], b"PAR1, which has a _metadata too"] {
        fs::write(&file, bytes).unwrap();
        let report = inspect(folder.path(), &["-ojson"]).expect_status(1).json();
        assert!(report["whole"] == false && report["operators"].is_null(), "{report}");
    }
    fs::write(&file, [&whole[..7], &[7], &whole[8..]].concat()).unwrap();
    let report = inspect(folder.path(), &["-ojson"]).expect_status(2).json();
    assert!(report["whole"].is_null() && report["formatVersion"] == 7, "{report}");
}

#[test]
fn something_else_gets_an_error_that_says_what_is_there() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["job/chk-9/_metadata", "job/chk-10/_metadata", "job/notes.txt"] {
        write(&folder.path().join(file), b"x");
    }
    for (path, words) in
        [("", "it holds job"), ("job", "job/chk-10"), ("job/notes.txt", "this is a file"), ("nowhere", "No such file")]
    {
        let output = inspect(&folder.path().join(path), &[]);
        assert!(output.expect_status(2).stderr.contains(words) && output.stdout.is_empty(), "{output}");
    }
    assert!(inspect(Path::new("hdfs://name/a"), &[]).expect_status(2).stderr.contains("only S3"));
}

#[test]
fn text_from_the_file_stays_text_and_its_state_is_never_shown() {
    let folder = copy_of("2.2-finished-checkpoint");
    let file = folder.path().join("_metadata");
    let mut bytes = fs::read(&file).unwrap();
    let name = bytes.windows(6).position(|window| window == b"Buffer").unwrap();
    bytes[name..name + 6].copy_from_slice(b"\x1b[2J\r!");
    let inline = bytes.windows(20).position(|window| window == b"org.apache.flink.api").unwrap();
    bytes[inline..inline + 9].copy_from_slice(b"SWORDFISH");
    fs::write(&file, bytes).unwrap();
    for flags in [&["--details", "--show-secrets"][..], &["-ojson"], &["-oyaml"]] {
        let shown = inspect(folder.path(), flags).success().to_string();
        assert!(shown.contains("[2J") && !shown.contains(['\x1b', '\r']) && !shown.contains("SWORDFISH"), "{shown}");
    }
}
