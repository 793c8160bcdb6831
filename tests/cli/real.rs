//! Snapshots of real Flink jobs under the real operator, as the jobs tier recorded them.

use std::fs::{self, File};
use std::io;

use flate2::read::GzDecoder;

use crate::diagnosis::Expected;
use crate::support::{bluegreen, fixture};

pub fn recorded(situation: &str) -> String {
    unpacked(&format!("real/{situation}"))
}

fn unpacked(name: &str) -> String {
    io::read_to_string(GzDecoder::new(File::open(fixture(format!("{name}.json.gz"))).unwrap())).unwrap()
}

fn expected(situation: &str) -> Expected<'static> {
    match situation {
        "flink1-started"
        | "flink2-failed-over"
        | "flink2-rescaled-in-place"
        | "session-job-upgraded"
        | "bluegreen-promoted"
        | "autoscaled-then-released"
        | "old-entry-in-savepoint-history"
        | "checkpoints-recovered" => Expected::healthy(),
        "old-colour-skipped-state" | "new-colour-skipped-state" => Expected::alarm().because("state-skipped"),
        "down-since-an-old-checkpoint" => Expected::alarm().saying("--from latest --storage"),
        "downgraded-2.2-to-1.20" => {
            Expected::stuck().because("restore-failed").saying("newer Flink").without_a_redeploy()
        }
        "restart-loop" | "flink2-restart-loop" | "session-job-restart-loop" | "bluegreen-restart-loop" => {
            Expected::stuck().because("job-failing").saying("NumberFormatException")
        }
        "checkpoints-failing" => Expected::alarm().because("checkpoints-failing"),
        "release-fails-its-checkpoints" => {
            Expected::stuck().because("checkpoints-failing").saying("rights to it. Or take the release back")
        }
        "savepoints-failing" => Expected::alarm().because("savepoints-failing"),
        "state-rewound" => Expected::alarm().because("state-rewound"),
        "ha-data-lost-under-a-new-jobmanager" => {
            Expected::stuck().because("state-rewound").saying("--from latest --storage")
        }
        "main-throws" => Expected::stuck().saying("The setting orders.topic is required").not_because("job-not-found"),
        "other-uid" => Expected::stuck().because("restore-failed").saying("bluegreen rollback").without_a_redeploy(),
        "other-uid-after-one-exit" => Expected::stuck().because("restore-failed").not_because("job-failing"),
        "other-type" => Expected::stuck().saying("StateMigrationException").without_a_redeploy(),
        "other-type-operator" => Expected::stuck().saying("of the task \"count -> Sink: Writer\""),
        "other-type-aborted" => Expected::stuck().saying("StateMigrationException").not_because("job-failing"),
        "edited-late-in-a-transition" | "edited-late-beside-the-old-colour" => {
            Expected::alarm().because("edit-in-transition")
        }
        "shared-file-missing" => Expected::stuck().because("restore-failed").saying("--from latest --storage"),
        "ha-data-lost" => Expected::stuck().because("ha-metadata-missing").saying("--from latest --storage"),
        "operator-down-and-job-gone" => Expected::stuck().because("operator-not-reconciling"),
        _ => panic!("nothing is expected of {situation}"),
    }
}

#[test]
fn each_is_judged_as_its_ledger_showed() {
    let files: Vec<_> = fs::read_dir(fixture("real")).unwrap().map(Result::unwrap).collect();
    assert!(!files.is_empty());
    for file in files {
        let situation = file.file_name().into_string().unwrap().replace(".json.gz", "");
        let snapshot = recorded(&situation);
        let diagnose = |flags: &[&str]| bluegreen(["diagnose", "-f-"]).args(flags).stdin(snapshot.clone()).output();
        assert_eq!(expected(&situation).check(diagnose), Ok(()), "{situation}");
    }
}

#[test]
fn a_savepoint_is_not_credited_to_an_image_that_never_ran() {
    let listed = bluegreen(["restore-points", "-f-"]).stdin(recorded("edited-late-in-a-transition")).output();
    assert!(listed.stdout.contains("savepoint-16e037") && !listed.stdout.contains(":missing"), "{listed}");
}

#[test]
fn a_job_that_reads_from_kafka_is_told_idle_slow_or_blocked() {
    let blocked = Expected::stuck().because("no-progress").not_because("checkpoints-failing");
    for (situation, expected) in [
        ("idle", Expected::healthy().saying("Progress: idle")),
        (
            "slow",
            Expected::healthy()
                .saying("105 records/s; lag 16s; watermark 31s old; back pressure 69%, from \"warehouse"),
        ),
        ("blocked", blocked.saying("Its thread is in orders.Warehouse.write")),
        ("chained-blocked", blocked.saying("kubectl delete")),
    ] {
        let snapshot = unpacked(&format!("kafka/{situation}"));
        let diagnose = |flags: &[&str]| bluegreen(["diagnose", "-f-"]).args(flags).stdin(snapshot.clone()).output();
        assert_eq!(expected.check(diagnose), Ok(()), "{situation}");
    }
}

#[test]
fn its_progress_is_in_the_wide_table_the_json_and_the_metrics() {
    let status = |format| bluegreen(["status", "-f-", "-o", format]).stdin(unpacked("kafka/slow")).output();
    insta::assert_snapshot!(status("wide").stdout);
    insta::assert_snapshot!(format!("{:#}", status("json").json()["subjects"][0]["progress"]));
    let metrics = status("prometheus").stdout;
    for name in ["verified", "records_per_second", "lag_seconds", "back_pressure_ratio", "checkpoint_time_seconds"] {
        assert!(metrics.contains(&format!("\nbluegreen_{name}{{")), "no {name} in {metrics}");
    }
}
