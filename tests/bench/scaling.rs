//! What ten times the input costs, and what alias bombs do. Needs GNU `time`: `cargo bench --bench scaling`.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Map, Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_kubectl-bluegreen");
const RECORDING: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bluegreen/healthy-active-blue/cluster.yaml");
const RUNS: usize = 3;
const DIFF: &[&str] = &["diff", "-f", "live"];
const PREVIEW: &[&str] = &["preview", "-f", "manifest", "--against", "live"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Input {
    live: Vec<Value>,
    manifest: Vec<Value>,
}

/// Makes an input of a given size from a parent and its child.
type Maker = fn(&[Value], usize) -> Input;

fn main() -> Result<()> {
    let list: Value = serde_saphyr::from_str(&fs::read_to_string(RECORDING)?)?;
    let family = list["items"].as_array().ok_or("the recording is not a List")?;
    let folder = tempfile::tempdir()?;
    let cases: [(&str, &[&str], Maker, usize); 5] = [
        ("`preview`, parents", PREVIEW, parents, 200),
        ("`diff`, keys of a parent", DIFF, settings, 1000),
        ("`preview`, keys of a parent", PREVIEW, settings, 1000),
        ("`diff`, keys of a ConfigMap", DIFF, config_map, 1000),
        ("`preview`, keys of a ConfigMap", PREVIEW, config_map, 1000),
    ];
    let mut out = io::stdout();
    writeln!(out, "| Changed | Number | Time | Ten times as many | Ratio |\n|---|---|---|---|---|")?;
    for (name, args, make, size) in cases {
        let small = seconds(folder.path(), args, &make(family, size))?;
        let large = seconds(folder.path(), args, &make(family, 10 * size))?;
        writeln!(out, "| {name} | {size} | {small:.3} s | {large:.3} s | {:.1} |", large / small)?;
    }
    writeln!(out, "\n50 alias bombs in one file: {}", bombs(folder.path())?)?;
    Ok(())
}

fn seconds(folder: &Path, args: &[&str], input: &Input) -> Result<f64> {
    fs::write(folder.join("live"), json!(input.live).to_string())?;
    fs::write(folder.join("manifest"), json!(input.manifest).to_string())?;
    let mut best = f64::INFINITY;
    for _ in 0..RUNS {
        let started = Instant::now();
        let status = Command::new(BINARY).args(args).current_dir(folder).stdout(Stdio::null()).status()?;
        best = best.min(started.elapsed().as_secs_f64());
        if status.code() != Some(1) {
            return Err(format!("{args:?} found no change: {status}").into());
        }
    }
    Ok(best)
}

fn is_parent(object: &Value) -> bool {
    object["kind"] == "FlinkBlueGreenDeployment"
}

fn manifest_of(live: &Value, spec: &Value) -> Value {
    let metadata = json!({"name": live["metadata"]["name"], "namespace": live["metadata"]["namespace"]});
    let mut manifest =
        json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata, "spec": live["spec"]});
    json_patch::merge(&mut manifest["spec"]["template"]["spec"], spec);
    manifest
}

fn parents(family: &[Value], count: usize) -> Input {
    let name =
        family.iter().find(|it| is_parent(it)).and_then(|it| it["metadata"]["name"].as_str()).unwrap_or_default();
    let copy =
        |number| serde_json::from_str::<Vec<Value>>(&json!(family).to_string().replace(name, &format!("job-{number}")));
    let live: Vec<_> = (0..count).flat_map(copy).flatten().collect();
    let manifest =
        live.iter().filter(|it| is_parent(it)).map(|it| manifest_of(it, &json!({"image": "new:2"}))).collect();
    Input { live, manifest }
}

fn keys(count: usize, prefix: &str, value: &Value) -> Map<String, Value> {
    (0..count).map(|number| (format!("{prefix}setting.{number}"), value.clone())).collect()
}

fn settings(family: &[Value], count: usize) -> Input {
    let (mut live, mut manifest) = (family.to_vec(), Vec::new());
    for parent in live.iter_mut().filter(|it| is_parent(it)) {
        parent["spec"] =
            manifest_of(parent, &json!({"flinkConfiguration": keys(count, "", &json!("a"))}))["spec"].take();
        manifest.push(manifest_of(parent, &json!({"flinkConfiguration": keys(count, "", &json!("b"))})));
    }
    Input { live, manifest }
}

fn config_map(_: &[Value], count: usize) -> Input {
    let holding = |value| {
        let metadata = json!({"name": "settings", "namespace": "jobs"});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": keys(count, "", &json!(value))})
    };
    let (applied, mut live) = (holding("a"), holding("b"));
    live["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": applied.to_string()});
    live["metadata"]["managedFields"] =
        json!([{"manager": "editor", "operation": "Update", "fieldsV1": {"f:data": keys(count, "f:", &json!({}))}}]);
    Input { live: vec![live], manifest: vec![applied] }
}

fn bombs(folder: &Path) -> Result<String> {
    let levels: Vec<_> = (1..=9).map(|n| format!("a{n}: &a{n} [{}]", format!("*a{}, ", n - 1).repeat(9))).collect();
    fs::write(folder.join("live"), format!("---\na0: &a0 x\n{}\n", levels.join("\n")).repeat(50))?;
    let output = Command::new("time").args(["-f", "%e s, %M KiB", BINARY]).args(DIFF).current_dir(folder).output()?;
    let stderr = String::from_utf8(output.stderr)?;
    if !stderr.contains("past the limit") {
        return Err(format!("they were not refused: {stderr}").into());
    }
    Ok(format!("refused in {}", stderr.lines().last().unwrap_or_default()))
}
