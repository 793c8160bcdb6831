//! Makes the Job and the ConfigMap of a rehearsal. The pod belongs to a Job so that the cluster removes it even if this
//! command is killed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::options::LABEL;
use super::prepared::FlinkRehearsal;
use crate::analysis::rehearsal::Rehearsal;
use crate::base::error::Result;
use crate::snapshot::{Kind, Object};

/// `tests/probe/run` checks that this is what the source beside it compiles to.
const PROBE: &[u8] = include_bytes!("probe/probe.jar");

/// How long the cluster keeps a pod that has ended. Its answer is read within a few seconds.
const SECONDS_KEPT: u32 = 60;

/// Flink's own logging configuration writes to a file, where nobody could read why the probe has failed.
const LOGGING: &str = "\
rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = Console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %p %c - %m%n
";

pub fn job(rehearsal: &FlinkRehearsal) -> Result<Object> {
    let pod = &rehearsal.pod;
    let mut of_pod = pod["metadata"].clone();
    json_patch::merge(&mut of_pod, &json!({"name": null, "namespace": null}));
    let manifest = json!({
        "apiVersion": Kind::JOB.api_version(),
        "kind": Kind::JOB.name,
        "metadata": metadata(rehearsal),
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": rehearsal.options.deadline.as_secs(),
            "ttlSecondsAfterFinished": SECONDS_KEPT,
            "template": {"metadata": of_pod, "spec": pod["spec"]},
        },
    });
    Object::of_kind(Kind::JOB, &manifest.to_string())
}

/// The ConfigMap with the probe and its input. It is owned by `job`, once that has been stored and has a uid.
pub fn config_map(rehearsal: &FlinkRehearsal, job: &Object, path: &str) -> Result<Object> {
    let release = &rehearsal.release;
    let request = json!({
        "mark": rehearsal.name,
        "path": path,
        "jar": release.job()["jarURI"],
        "entryClass": release.job()["entryClass"],
        "args": release.job()["args"].as_array().cloned().unwrap_or_default(),
        "sessionJob": release.spec.session_cluster().is_some(),
        "open": rehearsal.options.opens_functions,
    });
    let (file_name, settings) = release.configuration_file();
    let mut manifest = json!({
        "apiVersion": Kind::CONFIG_MAP.api_version(),
        "kind": Kind::CONFIG_MAP.name,
        "metadata": metadata(rehearsal),
        "data": {file_name: settings, "log4j-cli.properties": LOGGING, "request.json": request.to_string()},
        "binaryData": {"probe.jar": STANDARD.encode(PROBE)},
    });
    if let Some(uid) = &job.meta().uid {
        let owner =
            json!({"apiVersion": Kind::JOB.api_version(), "kind": Kind::JOB.name, "name": job.name(), "uid": uid});
        manifest["metadata"]["ownerReferences"] = json!([owner]);
    }
    Object::of_kind(Kind::CONFIG_MAP, &manifest.to_string())
}

fn metadata(rehearsal: &FlinkRehearsal) -> Value {
    json!({"name": rehearsal.name, "namespace": rehearsal.subject().namespace, "labels": {LABEL: rehearsal.name}})
}
