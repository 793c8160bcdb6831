//! Each change is rehearsed and then really restored. Both must come out as `docs/rehearsal-results.md` says.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::job::{Job, SHAPES, scenario};
use crate::session_cluster::{Flink, SessionCluster, Variant};
use crate::support::program;
use crate::user::User;

const PUBLISHED: &str = include_str!("../../docs/rehearsal-results.md");
const UNCHANGED: Variant = Variant { jar: "shapes", changes: &[], backend: "hashmap" };
const KRYO: Variant = Variant { changes: &["KRYO"], ..UNCHANGED };
const SQL: Variant = Variant { changes: &["SQL"], ..UNCHANGED };
const ROCKSDB: Variant = Variant { backend: "rocksdb", ..UNCHANGED };

#[derive(Clone, Copy)]
struct Case {
    /// Its row in the published table.
    name: &'static str,
    before: Variant,
    format: &'static str,
    damage: fn(&Path),
    after: Variant,
    /// The uid of the operator whose state is watched, and the name of that state.
    watched: (&'static str, &'static str),
    is_core: bool,
}

impl Case {
    fn of(name: &'static str, changes: &'static [&'static str]) -> Self {
        let after = Variant { changes, ..UNCHANGED };
        Self {
            name,
            before: UNCHANGED,
            format: "CANONICAL",
            damage: |_| {},
            after,
            watched: ("count", "count"),
            is_core: false,
        }
    }

    fn in_jar(self, jar: &'static str) -> Self {
        Self { after: Variant { jar, ..self.after }, ..self }
    }

    fn watching(self, uid: &'static str, state: &'static str) -> Self {
        Self { watched: (uid, state), ..self }
    }

    fn core(self) -> Self {
        Self { is_core: true, ..self }
    }
}

fn cases() -> Vec<Case> {
    let of = Case::of;
    let of_pojo = |name, jar| of(name, &[]).in_jar(jar).watching("orders", "orders");
    let of_kryo = |name, jar| Case { before: KRYO, ..of(name, KRYO.changes).in_jar(jar).watching("notes", "notes") };
    let of_sql = |name, changes| Case { before: SQL, ..of(name, changes).watching("totals", "accState") };
    vec![
        of("None", &[]).core(),
        of("None, with `CLAIM` set in the code", &["CLAIM"]),
        of("A stateless operator is removed", &["STATELESS_REMOVED"]),
        of("Parallelism 2 to 3", &["PARALLELISM"]),
        of("A stateful operator is added", &["STATEFUL_ADDED"]),
        of("A uid changes", &["OTHER_UID"]),
        of("A stateful operator is removed", &["STATEFUL_REMOVED"]),
        of("The maximum parallelism changes", &["MAX_PARALLELISM"]),
        of("Parallelism above the saved maximum", &["ABOVE_MAX_PARALLELISM"]),
        of("`main()` throws", &["THROW_IN_MAIN"]),
        of("`main()` lacks a class", &["HELPER_IN_MAIN"]).in_jar("no-helper"),
        Case { damage: cut_metadata, ..of("`_metadata` is cut short", &[]) },
        Case { damage: remove_a_file, ..of("A state file is missing", &[]) },
        of("The key's type changes", &["KEY_TYPE"]).core(),
        of_pojo("A POJO's class is renamed", "class-renamed"),
        of_pojo("A POJO's field changes its type", "field-type"),
        of_pojo("A POJO gains a field", "field-added").core(),
        of("A window's value changes its type", &["WINDOW_TYPE"]).watching("window", "window-contents"),
        of("A keyed state changes its type", &["VALUE_TYPE"]),
        of("An operator state changes its type", &["OPERATOR_STATE_TYPE"]).watching("offsets", "offsets"),
        of("A broadcast state changes its type", &["BROADCAST_TYPE"]).watching("rules", "rules"),
        of("A value state becomes a list", &["LIST_KIND"]),
        of("A time-to-live is switched on", &["TTL_ON"]).core(),
        of("A time-to-live is switched off", &["TTL_OFF"]).watching("expiring", "by-name"),
        of("A time-to-live stays", &[]).watching("expiring", "by-name"),
        of("A state is renamed", &["RENAMED"]).core(),
        of("The operator is no longer keyed", &["NOT_KEYED"]),
        of("A state that is declared at the first record changes its type", &["LATE_TYPE"]).watching("late", "late"),
        of("An Avro schema gains a field", &["AVRO_FIELD_ADDED"]).watching("avro", "avro"),
        of("An Avro field changes its type", &["AVRO_FIELD_TYPE"]).watching("avro", "avro"),
        of_kryo("Kryo state, unchanged", "shapes"),
        of_kryo("A Kryo class is renamed", "class-renamed"),
        of_kryo("A Kryo class's field changes its type", "field-type"),
        of_sql("A SQL query, unchanged", &["SQL"]),
        of_sql("A SQL query gains an aggregate", &["SQL", "SQL_AGGREGATE_ADDED"]),
        of_sql("A SQL query groups by another type", &["SQL", "SQL_KEY_TYPE"]),
        of_sql("A SQL query gains a filter", &["SQL", "SQL_FILTER_ADDED"]),
        Case { after: ROCKSDB, ..of("hashmap to RocksDB, from a canonical savepoint", &[]) },
        Case { after: ROCKSDB, format: "NATIVE", ..of("hashmap to RocksDB, from a native savepoint", &[]) },
        Case { before: ROCKSDB, format: "NATIVE", ..of("RocksDB to hashmap, from a native savepoint", &[]) },
        Case { before: ROCKSDB, after: ROCKSDB, format: "NATIVE", ..of("RocksDB stays, from a native savepoint", &[]) },
    ]
}

/// The state is restored whole in these two, and it is the code that then goes wrong.
fn beyond_a_rehearsal() -> Vec<Case> {
    vec![
        Case::of("Other keys of the same type", &["OTHER_KEYS"]),
        Case::of("A class is missing that only a record needs", &["HELPER_FOR_RECORDS"]).in_jar("no-helper"),
    ]
}

fn cut_metadata(folder: &Path) {
    let bytes = fs::read(folder.join("_metadata")).unwrap();
    fs::write(folder.join("_metadata"), &bytes[..bytes.len() / 2]).unwrap();
}

fn remove_a_file(folder: &Path) {
    let mut files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    fs::remove_file(files.find(|file| !file.ends_with("_metadata")).unwrap()).unwrap();
}

/// The worst news of the whole rehearsal, or failing that its word on the watched state.
fn verdict(answer: &Value, (uid, name): (&str, &str)) -> String {
    let fit = match answer["outcome"].as_str().unwrap() {
        "no-misfit-found" => {
            let operators = answer["operators"].as_array().unwrap().iter();
            let watched = operators.filter(|operator| operator["uid"] == uid || operator["uid"].is_null());
            let mut states = watched.flat_map(|operator| operator["states"].as_array().unwrap());
            states.find(|state| state["name"] == name).unwrap_or_else(|| panic!("{answer:#}"))["fit"].as_str().unwrap()
        }
        other => other,
    };
    match fit {
        "loses-state" => "would be lost".to_owned(),
        "migrates" => "will migrate".to_owned(),
        other => other.replace('-', " "),
    }
}

fn rehearse(job: &Job, user: &User, case: &Case, path: &str, flags: &[&str]) -> String {
    let before = job.storage.checksums(path);
    let output = user.rehearse(&[&["--from", path, "-ojson"], flags].concat());
    assert_eq!(job.storage.checksums(path), before, "the rehearsal has changed {path}");
    let answer = output.json();
    let status = ["no-misfit-found", "does-not-fit", "could-not-check"].iter().position(|it| answer["outcome"] == *it);
    output.expect_status(status.unwrap_or(1).try_into().unwrap());
    println!("{}: {} {}", case.name, answer["problems"], answer["todo"][0]["text"]);
    verdict(&answer, case.watched)
}

/// A row that names versions wins over the one that does not.
fn published(name: &str, versions: &str) -> Option<Vec<&'static str>> {
    let rows = PUBLISHED.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|cells| cells.get(1) == Some(&name)).collect();
    let own = rows.iter().find(|cells| cells[2].split(", ").any(|named| named == versions));
    own.or(rows.iter().find(|cells| cells[2].is_empty())).map(|cells| cells[3..6].to_vec())
}

fn hold_against_the_table(writer: Flink, reader: Flink, is_wanted: fn(&Case) -> bool) {
    let versions = match (writer, reader) {
        (Flink::V1, Flink::V1) => "1.20",
        (Flink::V1, Flink::V2) => "1.20 to 2.2",
        (Flink::V2, _) => "2.2",
    };
    scenario(&[SHAPES], |job, _| {
        let user = User::with_role(job, "bluegreen-rehearse");
        let writing = SessionCluster::start(job, writer);
        let other = (writer != reader).then(|| SessionCluster::start(job, reader));
        let reading = other.as_ref().unwrap_or(&writing);
        let mut savepoints = BTreeMap::new();
        let mut disagreements = Vec::new();
        let all = cases()
            .into_iter()
            .map(|case| (case, true))
            .chain(beyond_a_rehearsal().into_iter().map(|case| (case, false)));
        for (number, (case, is_within_reach)) in all.filter(|(case, _)| is_wanted(case)).enumerate() {
            let saved = savepoints.entry((case.before, case.format));
            let saved = saved.or_insert_with(|| writing.save(&case.before, &format!("save-{number}"), case.format));
            let path = format!("file:/mnt/data/copy-{number}");
            program("cp").arg("-R").args([job.storage.local(saved), job.storage.local(&path)]).output().success();
            (case.damage)(&job.storage.local(&path));

            let jar = format!("local:///opt/flink/jobs/{}.jar", case.after.jar);
            job.edit(&reader.spec())
                .edit(&json!({"job": {"jarURI": jar}}))
                .setting("state.backend.type", case.after.backend);
            job.release(&case.after.args("rehearsal"));
            let [plain, opened] = [&[][..], &["--open"]].map(|flags| rehearse(job, &user, &case, &path, flags));
            let real = reading.restore(&case.after, &format!("restore-{number}"), &path, case.watched.0);

            let found = [real, &plain, &opened];
            let is_wrong = |verdict: &&str| match *verdict {
                "fits" | "will migrate" => real != "restores",
                "does not fit" => real != "fails",
                "would be lost" => real != "starts empty",
                _ => false,
            };
            if is_within_reach && found[1..].iter().any(is_wrong) {
                disagreements.push(format!("WRONG | {} | {versions} | {} |", case.name, found.join(" | ")));
            } else if published(case.name, versions).as_deref() != Some(&found) {
                disagreements.push(format!("| {} | {versions} | {} |", case.name, found.join(" | ")));
            }
        }
        assert!(!savepoints.is_empty() && disagreements.is_empty(), "{}", disagreements.join("\n"));
        assert!(!job.storage.folder().join("witness-rehearsal").exists(), "a rehearsal has processed a record");
    });
}

#[test]
fn the_core_from_1_20_to_2_2() {
    hold_against_the_table(Flink::V1, Flink::V2, |case| case.is_core);
}

#[test]
#[ignore = "runs with --all"]
fn the_rest_from_1_20_to_2_2() {
    hold_against_the_table(Flink::V1, Flink::V2, |case| !case.is_core);
}

#[test]
#[ignore = "runs with --all"]
fn all_on_1_20() {
    hold_against_the_table(Flink::V1, Flink::V1, |_| true);
}

#[test]
#[ignore = "runs with --all"]
fn all_on_2_2() {
    hold_against_the_table(Flink::V2, Flink::V2, |_| true);
}
