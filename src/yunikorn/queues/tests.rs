//! Tests of the model of the queue config, mostly against what YuniKorn's own code made of the same texts.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

use super::*;
use crate::yunikorn::checksum::Rule;

/// A config and what YuniKorn's own code made of it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Measured {
    name: String,
    config: String,
    /// Absent if 1.9 rejects it.
    checksum: Option<String>,
    checksum3347: Option<String>,
    #[serde(default)]
    opposite_on: Vec<String>,
    start_up: Option<String>,
}

fn measured() -> Vec<Measured> {
    let rows = include_str!("../../../tests/fixtures/yunikorn/configs.jsonl").lines();
    rows.map(|row| serde_json::from_str(row).unwrap()).collect()
}

fn errors(text: &str) -> Vec<String> {
    judge(text.as_bytes(), Version::CURRENT).unwrap().errors.iter().map(ToString::to_string).collect()
}

#[test]
fn verdicts_are_those_of_each_release() {
    for case in measured() {
        for release in ["1.3.0", "1.4.0", "1.5.2", "1.6.0", "1.6.3", "1.7.0", "1.8.0", "1.9.0"] {
            let judgement = judge(case.config.as_bytes(), release.parse().unwrap()).unwrap();
            let wanted = case.checksum.is_some() != case.opposite_on.iter().any(|other| other == release);
            assert_eq!(judgement.is_valid(), wanted, "{} on {release}: {:?}", case.name, judgement.errors);
        }
    }
}

#[test]
fn checksums_are_those_of_both_rules() {
    for case in measured() {
        let Some(released) = case.checksum else { continue };
        assert_eq!(Rule::Released.checksum(case.config.as_bytes()), released, "{}", case.name);
        assert_eq!(
            Rule::Provisional.checksum(case.config.as_bytes()),
            case.checksum3347.unwrap_or(released),
            "{}",
            case.name
        );
    }
}

#[test]
fn warnings_predict_the_start_up() {
    for case in measured() {
        let warnings = judge(case.config.as_bytes(), Version::CURRENT).unwrap().warnings;
        let predicted = warnings.first().and_then(|warning| match warning.effect {
            Effect::StartFails | Effect::NeedsLdap => Some("fails"),
            Effect::NoPartitions => Some("no-partitions"),
            Effect::RulesDropped => Some("rules-dropped"),
            Effect::QuotaDropped => Some("quota-dropped"),
            Effect::NoDefaultPartition
            | Effect::NobodyMaySubmit
            | Effect::FitsNoPod
            | Effect::LimitsNothing
            | Effect::GuaranteesNothing => None,
        });
        assert_eq!(predicted, case.start_up.as_deref(), "{}", case.name);
    }
}

#[test]
fn a_bad_template_costs_the_quota_before_1_6_and_the_start_since() {
    let text = b"partitions: [{queues: [{name: a, parent: true, childtemplate: {resources: {max: {vcore: 1.5}}}}]}]";
    let effect = |version| judge(text, version).unwrap().warnings[0].effect;
    assert_eq!([effect(Version::V1_5), effect(Version::V1_6)], [Effect::QuotaDropped, Effect::StartFails]);
}

#[test]
fn the_built_in_config_has_the_checksum_that_schedulers_report() {
    let reported = "FD5D3726DF0F02416E02F3919D78F61B15D14425A34142D93B24C137ED056946";
    assert_eq!(Rule::Released.checksum(BUILT_IN.as_bytes()), reported);
}

#[test]
fn errors_name_the_line_and_the_queue() {
    let text =
        "partitions:\n- name: gpu\n  queues:\n  - queues:\n    - maxApplications: 1\n      name: b\n    name: a\n";
    assert_eq!(
        errors(text),
        [r#"line 5, partition gpu, queue root.a.b: a queue has no field "maxApplications"; write maxapplications"#]
    );

    let text = "partitions:\n- queues:\n  - name: a\n    resources: {max: {vcore: 1}}\n    queues:\n    - name: b\n      resources: {max: {vcore: 2, memory: 1.5Gi}}\n";
    assert_eq!(
        errors(text),
        [
            r#"line 7, queue root.a.b: max memory is "1.5Gi", which is not a whole number with an optional unit"#,
            "line 7, queue root.a.b: max vcore 2 is more than an ancestor's max vcore 1 (line 4)",
        ]
    );
}

#[test]
fn spellings_on_which_the_yaml_parsers_differ_go_the_way_of_go() {
    for (text, valid) in [
        ("# a\n\t# b\npartitions: []", true),
        (r#"checksum: "it\'s""#, true),
        (r#"checksum: "a\/b""#, false),
        (r#"checksum: "a\\/b""#, true),
        ("{checksum: a?b}", false),
        ("{checksum: !a, b}", true),
        ("partitions:\n- queues:\n  - name: |\n      a", true),
        ("partitions:\n- queues:\n  - name: |\n      a\n", false),
        ("checksum: \"\\", false),
    ] {
        assert_eq!(errors(text).is_empty(), valid, "{text}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    assert_eq!(judge("[".repeat(100_000).as_bytes(), Version::CURRENT).unwrap_err(), OverLimit::Depth);

    let mut chain = "partitions:\n- queues:\n  - &q0 {name: a}\n".to_owned();
    (1..300).for_each(|level| writeln!(chain, "  - &q{level} {{queues: [*q{}]}}", level - 1).unwrap());
    assert_eq!(judge(chain.as_bytes(), Version::CURRENT).unwrap_err(), OverLimit::Depth);
}

#[test]
fn alias_bombs_are_refused() {
    let mut bomb = "partitions:\n- queues:\n  - &q0 {name: a}\n".to_owned();
    (1..20).for_each(|level| {
        writeln!(bomb, "  - &q{level} {{queues: [{}]}}", format!("*q{},", level - 1).repeat(9)).unwrap();
    });
    assert!(errors(&bomb)[0].contains("aliases expand"));
    assert!(errors("partitions: &p [{queues: *p}]")[0].contains("its own anchor"));

    let wide = format!("partitions:\n- limits:\n  - users: [&u {}{}]", "u".repeat(500_000), ", *u".repeat(500));
    assert_eq!(judge(wide.as_bytes(), Version::CURRENT).unwrap_err(), OverLimit::Footprint);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 4000, ..ProptestConfig::default() })]

    #[test]
    fn any_soup_of_yaml_tokens_gets_a_verdict(text in r#"(partitions|queues|<<|[-:?,\[\]{}#&*!|>'"%<\\ \t\r\nx\u{85}\u{feff}é]){0,24}"#) {
        prop_assert!(judge(text.as_bytes(), Version::CURRENT).is_ok());
    }
}
