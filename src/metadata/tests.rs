//! Checks the reader against what Flink's own loader made of real files, and against damaged copies of those files.

use std::fs;
use std::io::{self, BufReader};
use std::path::Path;

use serde_json::{Value, json};

use super::{Fault, Kind, Metadata, Reading, SavepointFormat, read};

struct Sample {
    name: String,
    bytes: Vec<u8>,
    expected: Value,
}

fn samples() -> Vec<Sample> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/metadata")).unwrap();
    let mut samples = Vec::new();
    for folder in folders.map(Result::unwrap) {
        samples.push(Sample {
            name: folder.file_name().into_string().unwrap(),
            bytes: fs::read(folder.path().join("_metadata")).unwrap(),
            expected: serde_json::from_slice(&fs::read(folder.path().join("expected.json")).unwrap()).unwrap(),
        });
    }
    assert_eq!(samples.len(), 18);
    samples.sort_by(|one, other| one.name.cmp(&other.name));
    samples
}

fn reading(bytes: &[u8], directory: &str) -> Reading {
    read(bytes, bytes.len() as u64, directory).unwrap()
}

/// A file of format 3 with one operator of one subtask, whose managed keyed state is `handle`.
fn with_keyed_state(handle: &[u8]) -> Result<Metadata, Fault> {
    let header = [&[0x49, 0x60, 0x67, 0x2d][..], &int(3), &long(1), &int(0), &int(1)].concat();
    let operator = [&[7; 16][..], &int(2), &int(128), &[0], &int(2)].concat();
    let finished_subtask = int(-1);
    let subtask = [&int(1)[..], &int(0), &int(0), handle, &[0], &int(0), &int(0)].concat();
    reading(&[header, operator, finished_subtask, subtask].concat(), "/point").metadata
}

fn int(number: i32) -> Vec<u8> {
    number.to_be_bytes().to_vec()
}

fn long(number: i64) -> Vec<u8> {
    number.to_be_bytes().to_vec()
}

fn text(text: &str) -> Vec<u8> {
    [&u16::try_from(text.len()).unwrap().to_be_bytes(), text.as_bytes()].concat()
}

#[test]
fn every_sample_reads_as_flinks_loader_reads_it() {
    for Sample { name, bytes, expected } in samples() {
        // A small buffer puts the end of a chunk inside every kind of field.
        let source = BufReader::with_capacity(7, &bytes[..]);
        let reading = read(source, bytes.len() as u64, expected["directory"].as_str().unwrap()).unwrap();
        let header = reading.header.unwrap();
        let metadata = reading.metadata.unwrap_or_else(|fault| panic!("{name}: {fault:?}"));
        assert_eq!(header.format_version, expected["formatVersion"], "{name}");
        assert_eq!(header.checkpoint_id, expected["checkpointId"], "{name}");

        let kind = match (expected["kind"].as_str(), expected["savepointFormat"].as_str()) {
            (Some("Checkpoint"), None) => Some(Kind::Checkpoint),
            (Some("Savepoint"), Some("CANONICAL")) => Some(Kind::Savepoint(Some(SavepointFormat::Canonical))),
            (Some("Savepoint"), Some("NATIVE")) => Some(Kind::Savepoint(Some(SavepointFormat::Native))),
            (None, None) => None,
            other => panic!("{name} is of the kind {other:?}"),
        };
        assert_eq!(metadata.kind, kind, "{name}");

        let operators = metadata.operators.iter().map(|operator| {
            json!({
                "id": operator.id,
                "uid": operator.uid,
                "name": operator.name,
                "parallelism": operator.parallelism,
                "maxParallelism": operator.max_parallelism,
                "stateBytes": operator.state_bytes,
                "hasState": operator.has_state,
                "finished": operator.is_finished,
            })
        });
        assert_eq!(operators.collect::<Value>(), expected["operators"], "{name}");

        let mut files: Vec<_> = metadata.files.with_paths(|_| true).collect();
        files.sort_by(|one, other| one.0.cmp(&other.0));
        let expected_files = expected["files"].as_array().unwrap();
        assert_eq!(files.len(), expected_files.len(), "{name}");
        for ((path, file), expected) in files.iter().zip(expected_files) {
            assert_eq!(json!([path, file.bytes]), json!([expected["path"], expected["bytes"]]), "{name}");
            assert_eq!(file.may_be_longer, expected["exact"] == false || path.contains("/dstl/"), "{path}");
            if kind == Some(Kind::Checkpoint) {
                assert_eq!(file.is_shared_and_relative, expected["bytesOnDisk"].is_null(), "{path}");
            }
        }
    }
}

#[test]
fn every_proper_prefix_of_a_sample_is_damaged() {
    for Sample { name, bytes, .. } in samples() {
        for length in 0..bytes.len() {
            let fault = reading(&bytes[..length], "/point").metadata.err();
            assert_eq!(fault, Some(Fault::Damaged(format!("is cut short at byte {length}"))), "{name}");
        }
    }
}

#[test]
fn a_source_that_ends_early_says_nothing_of_the_file() {
    let bytes = samples().remove(0).bytes;
    for length in (0..bytes.len()).step_by(97) {
        let error = read(&bytes[..length], bytes.len() as u64, "/point").unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}

#[test]
fn an_unknown_version_or_tag_is_not_understood() {
    let mut bytes = samples().remove(0).bytes;
    for version in [0, 2, 7, 255] {
        bytes[7] = version;
        assert!(matches!(reading(&bytes, "/point").metadata, Err(Fault::NotUnderstood(_))));
    }
    assert!(matches!(with_keyed_state(&[18]), Err(Fault::NotUnderstood(_))));
    let unknown_stream = [vec![7], int(0), int(0), vec![18]].concat();
    assert!(matches!(with_keyed_state(&unknown_stream), Err(Fault::NotUnderstood(_))));
}

#[test]
fn an_unknown_form_in_the_trailer_only_leaves_the_kind_open() {
    let mut bytes = samples().remove(0).bytes;
    let trailer = bytes.windows(4).rposition(|window| window == [0xac, 0xed, 0, 5]).unwrap();
    bytes[trailer + 4] = 0x75;
    assert_eq!(reading(&bytes, "/point").metadata.unwrap().kind, None);
}

#[test]
fn counts_and_nesting_are_bounded() {
    let huge_list = [vec![7], int(0), int(i32::MAX)].concat();
    assert!(matches!(with_keyed_state(&huge_list), Err(Fault::Damaged(_))));
    let changelog = [vec![14], int(0), int(1), long(0), int(1)].concat();
    assert!(matches!(with_keyed_state(&changelog.repeat(100_000)), Err(Fault::NotUnderstood(_))));
    let key_groups = [vec![3], int(0), int(0)].concat();
    assert!(matches!(with_keyed_state(&key_groups.repeat(100_000)), Err(Fault::NotUnderstood(_))));
}

/// No sample has these, so they are built here from the layout in Flink's source.
#[test]
fn the_handles_of_older_flinks_are_read() {
    let file = [vec![2], long(40), text("s3://state/file")].concat();
    let range = [int(0), int(128)].concat();
    let full = [vec![3], int(0), int(1), long(0), vec![3], int(0), int(0), file.clone()].concat();
    let incremental =
        [vec![5], long(1), text("id"), range.clone(), file.clone(), int(1), text("1.sst"), file.clone(), int(0)];
    let in_files = [vec![10], range.clone(), int(1), long(0), file, long(25), long(25), text("id")].concat();
    let inline = [vec![9], range.clone(), long(0), long(1), int(1), int(0), int(3), vec![0; 3], text("id")].concat();
    let changelog = [vec![8], range, long(0), int(1), full.clone(), int(2), in_files, inline, long(1), text("id")];
    for (handle, bytes) in [(full, 40), (incremental.concat(), 80), (changelog.concat(), 68)] {
        let metadata = with_keyed_state(&handle).unwrap();
        assert_eq!(metadata.operators[0].state_bytes, bytes);
        assert_eq!(metadata.files.count(), 1);
    }
}

#[test]
fn a_spoiled_sample_is_read_or_refused_the_same_way_in_any_chunks() {
    const EDGES: [i32; 6] = [0, 1, -1, -2, i32::MAX, i32::MIN];
    let samples = samples();
    let mut random = fastrand::Rng::with_seed(21);
    let mut outcomes = [0; 3];
    for case in 0..4_000 {
        let mut bytes = samples[random.usize(..samples.len())].bytes.clone();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..bytes.len() - 4);
            match random.u8(..5) {
                0 => bytes[at] = random.u8(..20),
                1 => bytes[at] ^= 1 << random.u8(..8),
                2 => bytes[at..at + 4].copy_from_slice(&int(EDGES[random.usize(..EDGES.len())])),
                3 => bytes.insert(at, random.u8(..)),
                _ => drop(bytes.remove(at)),
            }
        }
        let at_once = reading(&bytes, "/point");
        let source = BufReader::with_capacity(random.usize(16..512), &bytes[..]);
        let in_chunks = read(source, bytes.len() as u64, "/point").unwrap();
        match (at_once.metadata, in_chunks.metadata) {
            (Ok(one), Ok(other)) => {
                assert_eq!(one.operators, other.operators, "case {case}");
                assert!(one.files.all().eq(other.files.all()), "case {case}");
                outcomes[0] += 1;
            }
            (one, other) => {
                let fault = one.err();
                assert_eq!(fault, other.err(), "case {case}");
                outcomes[if matches!(fault, Some(Fault::Damaged(_))) { 1 } else { 2 }] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "the cases should reach every outcome: {outcomes:?}");
}
