//! Our reading of YAML against kubectl's, on generated scalars and on the mappings that parsers disagree about.

use serde_json::Value;

use crate::server::kubectl;
use crate::support::bluegreen;

/// Each scalar is one of each of these in a row.
const PARTS: [&[&str]; 4] = [
    &["", "-", "+"],
    &["", "0", "00", "0x", "0X", "0o", "0b", ".", "1.", "1_"],
    &["0", "1", "7", "9", "10", "123", "1f", "1_0", "18446744073709551615", "99999999999999999999"],
    &["", ".", ".0", ".5", "e3", "E+3", "e-3", "e456", "e", "_", ":30", "Gi"],
];
const WORDS: &str = "y Y n N yes Yes YES yEs no No NO nO on On ON oN off Off OFF oFf true True TRUE tRue false False FALSE \
                     null Null NULL nUll ~ inf nan .e1 = 2026-12-25 2026-12-25T03:10:00Z 1.2.3 v1_20 1,000";
const MAPPINGS: [&str; 7] = [
    "{a: 1, a: 2}",
    "{m: &m1 {a: 1, b: 1}, n: {a: 2, <<: *m1}}",
    "{m: &m2 {a: 1, b: 1}, n: {<<: *m2, a: 2}}",
    "{m: &m3 {a: 1}, o: &m4 {a: 2, b: 2}, n: {<<: [*m3, *m4]}}",
    "{m: &m5 {a: 1}, o: &m6 {a: 2}, n: {<<: *m5, <<: *m6}}",
    "{on: 1, 0x10: 2, 1.5: 3, '<<': 4}",
    "{a: !!str 1, b: !!int '2', c: '123e456'}",
];

fn samples() -> Vec<String> {
    let extend = |heads: Vec<String>, tails: &&[&str]| {
        heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect()
    };
    let numerals = PARTS.iter().fold(vec![String::new()], extend);
    numerals.into_iter().chain(WORDS.split(' ').chain(MAPPINGS).map(str::to_owned)).collect()
}

/// Go and Rust print a large float in different ways.
fn is_same(ours: &Value, theirs: &Value) -> bool {
    let is_close = |(ours, theirs): (f64, f64)| (ours - theirs).abs() <= ours.abs() * 1e-15;
    ours == theirs || ours.as_f64().zip(theirs.as_f64()).is_some_and(is_close)
}

#[test]
fn yaml_reads_as_kubectl_reads_it() {
    let samples = samples();
    let items: Vec<_> = samples.iter().map(|sample| format!("- {sample}\n")).collect();
    let manifest = format!(
        "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nmetadata: {{name: a}}\nsamples:\n{}",
        items.concat()
    );
    let theirs =
        kubectl(["label", "--local", "-f-", "-ojson", "a=b"]).stdin(manifest.clone()).output().success().json();
    let ours = |format| bluegreen(["snapshot", "--show-secrets", "-f-", "-o", format]).stdin(manifest.clone()).output();
    let read = ours("json").success().json()["objects"][0]["samples"].take();
    let pairs = samples.iter().enumerate().map(|(at, sample)| (sample, &read[at], &theirs["samples"][at]));
    let wrong: Vec<_> = pairs
        .filter(|(_, ours, theirs)| !is_same(ours, theirs))
        .map(|(it, ours, theirs)| format!("{it}: {ours}, not {theirs}"))
        .collect();
    assert!(wrong.is_empty() && read[0].is_number(), "{} differ: {}", wrong.len(), wrong.join("; "));
}

#[test]
fn kubectl_reads_what_we_write_as_the_same_text() {
    let data: Value = samples().into_iter().enumerate().map(|(at, sample)| (format!("k{at}"), sample)).collect();
    let mut config_map = serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "yunikorn-configs"}, "data": data});
    config_map["data"]["queues.yaml"] = "partitions: [{name: default, queues: [{name: root}]}]".into();
    let written = bluegreen(["scheduler", "encode", "--to", "plain", "-f-"]).stdin(config_map.to_string()).output();
    let read = kubectl(["label", "--local", "-f-", "-ojson", "a=b"])
        .stdin(written.success().stdout.clone())
        .output()
        .success()
        .json();
    let wrong: Vec<_> =
        config_map["data"].as_object().unwrap().iter().filter(|(key, text)| read["data"][key] != **text).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}
