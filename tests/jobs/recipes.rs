//! The pipelines of `docs/recipes`: each deploys a job, releases it with its state, and stops a release that does not fit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::image::Image;
use crate::job::{Job, PATIENCE, pause, scenario};
use crate::server::{eventually, exported};
use crate::support::{BINARY, Output, Run, parse_objects};

#[test]
#[ignore = "runs with --all"]
fn the_script_releases_with_helm_3() {
    release_by_script("TEST_HELM_3");
}

#[test]
#[ignore = "runs with --all"]
fn the_script_releases_with_helm_4() {
    release_by_script("TEST_HELM_4");
}

#[test]
#[ignore = "runs with --all"]
fn the_hooks_guard_a_sync() {
    scenario(&[], |job, _| {
        job.kubectl(&["apply", "--server-side", "--validate=false", "--filename=docs/rbac"]);
        let image = Image::push();
        assert_eq!(sync(job, &image, false), Ok(()));
        job.await_run("v1");

        let refusal = sync(job.release(&["v2", "OTHER_UID"]), &image, true).expect_err("the state does not fit");
        assert!(refusal.contains("DOES NOT FIT"), "{refusal}");
        assert_eq!(job.namespace.get(&job.object)["metadata"]["generation"], 1);

        assert_eq!(sync(job.release(&["v3"]), &image, true), Ok(()));
        expect_count_kept(job, "v3");
    });
}

fn release_by_script(helm: &str) {
    scenario(&[], |job, _| {
        let kubeconfig = pipeline_account(job);
        let release = || run_script(job, &exported(helm), &kubeconfig);
        let first = release();
        assert!(!first.success().stdout.contains("==> Rehearse"), "{first}");
        job.await_run("v1");

        job.release(&["v2", "OTHER_UID"]);
        let refusal = release();
        assert!(refusal.expect_status(1).stdout.contains("DOES NOT FIT"), "{refusal}");
        assert_eq!(job.namespace.get(&job.object)["metadata"]["generation"], 1);

        job.release(&["v3"]);
        let upgrade = release();
        assert!(upgrade.success().stdout.contains("NO MISFIT FOUND"), "{upgrade}");
        expect_count_kept(job, "v3");
    });
}

#[track_caller]
fn expect_count_kept(job: &Job, release: &str) {
    let (old, new) = job.await_handover(release);
    new.assert_resumes(&old);
}

/// Has what Helm needs for this chart, and the roles that the script names.
fn pipeline_account(job: &Job) -> PathBuf {
    let verbs = ["get", "list", "create", "update", "patch"];
    let rules = json!([
        {"apiGroups": [""], "resources": ["secrets"], "verbs": verbs},
        {"apiGroups": ["flink.apache.org"], "resources": ["flinkdeployments"], "verbs": verbs},
    ]);
    let kubeconfig = job.namespace.service_account("pipeline", &rules);
    job.kubectl(&["apply", "--server-side", "--validate=false", "--filename=docs/rbac"]);
    let account = format!("--serviceaccount={}:pipeline", job.namespace.name);
    for role in ["bluegreen-read", "bluegreen-read-more", "bluegreen-rehearse"] {
        job.kubectl(&["create", "rolebinding", role, "--clusterrole", role, &account]);
    }
    kubeconfig
}

fn run_script(job: &Job, helm: &Path, kubeconfig: &Path) -> Output {
    let programs = [helm.to_owned(), exported("TEST_KUBECTL"), BINARY.into()];
    let mut folders: Vec<_> = programs.iter().filter_map(|program| program.parent()).map(Path::to_owned).collect();
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Run::new("docs/recipes/helm-release.sh")
        .env("PATH", env::join_paths(folders).expect("no folder has a colon in its name"))
        .env("KUBECONFIG", kubeconfig)
        .env("XDG_STATE_HOME", job.namespace.state_home())
        .env("STABLE_FOR", "5s")
        .args([&job.namespace.name, "shop"])
        .arg(write_chart(job))
        .output()
}

fn write_chart(job: &Job) -> PathBuf {
    let chart = job.namespace.kubeconfig.with_file_name("chart");
    let manifest = serde_yaml::to_string(&job.manifest()).expect("a manifest can be written as YAML");
    fs::create_dir_all(chart.join("templates")).expect("the scratch folder is writable");
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}").expect("it is writable");
    fs::write(chart.join("templates/job.yaml"), manifest).expect("the scratch folder is writable");
    chart
}

/// Stands in for Argo CD: applies one wave after another, and stops at a hook that fails, whose log it gives.
fn sync(job: &Job, image: &Image, rehearse: bool) -> Result<(), String> {
    let chart = write_chart(job);
    let hooks = include_str!("../../docs/recipes/argocd-hooks.yaml").replace("--stable-for=2m", "--stable-for=5s");
    fs::write(chart.join("templates/hooks.yaml"), hooks).expect("the scratch folder is writable");
    let rendered = Run::new(exported("TEST_HELM_3"))
        .args(["template", "shop", "--namespace", &job.namespace.name])
        .arg(chart)
        .arg(format!("--set=bluegreen.image={}:{},bluegreen.rehearse={rehearse}", image.repository, Image::TAG))
        .output();

    let mut waves: BTreeMap<(bool, i32), Vec<Value>> = BTreeMap::new();
    for object in parse_objects(&rendered.success().stdout) {
        let annotations = &object["metadata"]["annotations"];
        let is_in_sync_phase = annotations["argocd.argoproj.io/hook"] != "PreSync";
        let wave = annotations["argocd.argoproj.io/sync-wave"].as_str().unwrap_or("0");
        waves.entry((is_in_sync_phase, wave.parse().expect("a wave is a number"))).or_default().push(object);
    }
    job.kubectl(&["delete", "jobs", "--all"]);
    for objects in waves.into_values() {
        job.namespace.apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        for hook in objects.iter().filter(|object| object["kind"] == "Job") {
            await_hook(job, hook["metadata"]["name"].as_str().expect("a hook has a name"))?;
        }
    }
    Ok(())
}

fn await_hook(job: &Job, name: &str) -> Result<(), String> {
    let hook = format!("job/{name}");
    let has_succeeded = eventually(PATIENCE, || {
        pause();
        let status = job.namespace.get(&hook)["status"].take();
        if status["succeeded"] == 1 || status["failed"] == 1 { Ok(status["succeeded"] == 1) } else { Err(status) }
    });
    if has_succeeded { Ok(()) } else { Err(job.kubectl(&["logs", &hook]).stdout) }
}
