//! A report as a tired person reads it, on 80 columns by 24 lines.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::recording::Recording;
use crate::scene::Scene;
use crate::scenes;
use crate::support::bluegreen;

fn on_screen(recording: &Recording, flags: &[&str]) -> String {
    let run = bluegreen(["diagnose", "-f", "-", "--at", &recording.at.to_string()]).args(flags);
    run.env("COLUMNS", "80").stdin(recording.list()).output().stdout
}

fn is_command(line: &str) -> bool {
    line.trim_start().starts_with("kubectl ")
}

fn commands(subject: &Value) -> Vec<&str> {
    subject["todo"].as_array().unwrap().iter().filter_map(|step| step["command"].as_str()).collect()
}

#[test]
fn one_failed_release_is_one_screen() {
    let recording = Recording::named("aborted-stale-savepoint-trigger");
    let short = on_screen(&recording, &[]);
    assert!(short.lines().count() <= 24, "{short}");
    insta::assert_snapshot!(format!("{short}\n--details\n{}", on_screen(&recording, &["--details"])));
}

#[test]
fn no_step_is_given_twice_and_prose_is_wrapped() {
    for recording in Recording::all() {
        let report = on_screen(&recording, &[]);
        let commands: Vec<_> = report.lines().filter(|line| is_command(line)).collect();
        assert_eq!(BTreeSet::from_iter(&commands).len(), commands.len(), "{report}");
        let prose = report.lines().skip(1).filter(|line| !is_command(line) && line.trim().contains(' '));
        assert!(prose.into_iter().all(|line| line.chars().count() <= 80), "{report}");
    }
}

#[test]
fn the_deepest_cause_comes_first() {
    let recording = Recording::named("ignored-fields-loop-target-not-ready");
    let report = on_screen(&recording, &[]);
    assert!(report.find("image-pull").unwrap() < report.find("ignored-fields-loop").unwrap(), "{report}");
    assert!(on_screen(&recording, &["--no-headers"]).ends_with("image-pull\n"));
}

#[test]
fn it_says_whether_data_is_processed() {
    let processing = |recording: Recording| recording.subject()["processing"].as_bool();
    let names =
        ["healthy-active-blue", "aborted-transition", "in-place-patch-aborted", "healthy-suspended", "no-children"];
    assert_eq!(names.map(Recording::named).map(processing), [Some(true), Some(true), Some(false), Some(false), None]);
    assert_eq!(processing(Recording::named("healthy-active-blue").with_operator("1.15.0", 0, "")), None);
}

#[test]
fn the_image_that_runs_is_shown_beside_the_one_that_is_wanted() {
    let scene = Scene::running().applied(&json!({"image": "orders:2.5.0"})).error(
        "UpgradeFailureException",
        "Savepoint Error",
        None,
    );
    let subject = scene.subject();
    assert_eq!([&subject["runningImage"], &subject["wantedImage"]], ["orders:2.4.0", "orders:2.5.0"]);
    let report = scene.run(&["diagnose"]).stdout;
    assert!(report.contains("READY    orders:2.4.0  (wanted: orders:2.5.0)"), "{report}");
    assert!(report.contains("orders:2.5.0 is not deployed. orders:2.4.0 still runs"), "{report}");
}

#[test]
fn a_blank_in_a_command_is_marked() {
    let recording = Recording::named("no-savepoint-directory");
    assert_eq!(recording.subject()["todo"][0]["fillIn"], "RESTORE-POINT");
    assert!(recording.run(&["diagnose"]).stdout.contains("(fill in RESTORE-POINT):"));
}

#[test]
fn a_repair_is_offered_only_where_it_has_a_plan() {
    let failed = json!({"status": {"jobStatus": {"state": "FAILED"}}});
    let active_has_failed = Recording::named("aborted-transition").patch("blue", &failed);
    assert_eq!(active_has_failed.subject()["findings"][0]["repairable"], false);
    for recording in Recording::all().into_iter().chain([active_has_failed]) {
        let subject = recording.subject();
        for command in commands(&subject).into_iter().filter(|command| command.contains(" repair ")) {
            let comes_later =
                commands(&subject).iter().any(|other| other.contains(" delete ") || other.contains(" abort "));
            let args: Vec<_> =
                ["repair", "-ojson"].into_iter().chain(command.ends_with("--retry").then_some("--retry")).collect();
            assert!(
                comes_later || recording.run(&args).json()["plans"][0]["outcome"] == "planned",
                "{}",
                recording.name
            );
        }
    }
}

#[test]
fn a_plain_job_gets_each_step_once_too() {
    for (_, scene) in [scenes::pods(), scenes::capacity(), scenes::jobs(), scenes::specs()].into_iter().flatten() {
        let subject = scene.subject();
        assert_eq!(BTreeSet::from_iter(commands(&subject)).len(), commands(&subject).len(), "{subject}");
    }
}

fn copies(name: &str, count: usize) -> Recording {
    let mut fleet = Recording::named(name);
    let (list, parent) = (json!(fleet.objects).to_string(), fleet.parent_name());
    let copy = |number| {
        serde_json::from_str::<Vec<Value>>(&list.replace(&parent, &format!("a-rather-long-name-for-a-job-{number}")))
    };
    fleet.objects = (0..count).flat_map(|number| copy(number).unwrap()).collect();
    fleet
}

#[test]
fn a_fleet_ends_with_a_table_that_fits_and_a_total() {
    let mut fleet = copies("aborted-transition", 2);
    fleet.objects.extend(copies("healthy-active-blue", 30).objects);
    let report = on_screen(&fleet, &[]);
    let table: Vec<_> = report.lines().skip_while(|line| !line.starts_with("NAMESPACE")).collect();
    assert!(table.len() == 5 && table.iter().all(|line| line.chars().count() <= 80), "{report}");
    assert!(table[1].ends_with("aborted-change-not-retried"), "{report}");
    assert_eq!(table[4], "32 in all: 2 stuck, 30 healthy (-o wide lists them).");
}

#[test]
fn an_operator_that_is_down_is_one_banner() {
    let report = on_screen(&copies("healthy-active-blue", 5).with_operator("1.15.0", 0, ""), &[]);
    assert_eq!(report.matches("operator-not-reconciling").count(), 1, "{report}");
    assert!(report.contains("not reconciling 5 of these") && report.ends_with("5 in all: 5 at-risk.\n"), "{report}");
}

#[test]
fn unchanged_objects_are_one_count() {
    let fleet = copies("healthy-active-blue", 3).with_operator("1.15.0", 1, "");
    assert_eq!(fleet.run(&["diff"]).success().stdout, "3 of 3 objects unchanged; --all lists every one.\n");
    assert_eq!(fleet.run(&["diff", "--all"]).stdout.matches("SAME").count(), 3);
}

#[test]
fn help_opens_with_examples_and_leaves_connection_flags_to_options() {
    let help = bluegreen(["--help"]).output().stdout;
    assert!(help.lines().nth(2) == Some("Examples:") && help.contains("plain FlinkDeployments"), "{help}");
    assert!(
        !help.contains("--tls-server-name") && bluegreen(["options"]).output().stdout.contains("--tls-server-name")
    );
}

#[test]
fn a_held_change_has_the_old_target_deleted_before_the_active_child_recovers() {
    let restarting = json!({"status": {"jobStatus": {"state": "RESTARTING"}}});
    let held = Recording::named("aborted-transition").patch("blue", &restarting).template(&json!({"image": "next:3"}));
    let subject = held.subject();
    assert!(
        commands(&subject)[0].starts_with("kubectl delete flinkdeployment/")
            && commands(&subject)[0].contains("-green"),
        "{subject:#}"
    );
    assert!(held.run(&["diff"]).stdout.contains("Nothing until blue is ready"));
}

#[test]
fn an_error_that_no_rule_knows_is_in_the_short_report() {
    let odd = json!({"status": {"error": "the moon is full"}});
    let report = on_screen(&Recording::named("aborted-transition").patch("green", &odd), &[]);
    assert_eq!(report.matches("the moon is full").count(), 1, "{report}");
}

#[test]
fn a_plain_job_is_at_risk_while_the_operator_is_down() {
    let mut scene = Scene::running().operator(&["flink-conf.yaml"], "");
    scene.objects[1]["spec"]["replicas"] = 0.into();
    assert_eq!([&scene.subject()["verdict"], &scene.subject()["processing"]], [&json!("at-risk"), &Value::Null]);
}
