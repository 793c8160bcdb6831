//! Makes the pod that runs the probe. It has the JobManager's access, and nothing by which it could be taken for one of
//! the job's pods.

use serde_json::{Map, Value, json};

use super::options::{LABEL, RehearsalOptions};
use super::release::RehearsedRelease;
use super::template::{JobManagerPod, list};
use crate::analysis::order::ActionRefusal;
use crate::base::words::joined;

/// These labels give a pod an identity, a queue or a place in the mesh. Any other is dropped, because a Service or a
/// disruption budget may select by it.
const KEPT_LABELS: [&str; 5] =
    ["aadpodidbinding", "azure.workload.identity/use", "queue", "sidecar.istio.io/inject", "yunikorn.apache.org/queue"];

/// The job's Services, the operator, Flink, a gang or a GitOps tool would claim a pod that has one of these.
const CLAIMING_KEYS: [&str; 12] = [
    "app",
    "app.kubernetes.io/instance",
    "applicationId",
    "argocd.argoproj.io/",
    "component",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "scheduling.k8s.io/",
    "scheduling.volcano.sh/",
    "type",
    "yunikorn.apache.org/",
];

/// Nothing listens in the pod, so annotations with this prefix would only raise alerts.
const SCRAPING_KEYS: &str = "prometheus.io/";

/// With these fields the pod would share the job's names or ports, preempt other pods, or never count as ready.
const DROPPED_FROM_POD: [&str; 9] = [
    "hostNetwork",
    "hostname",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "readinessGates",
    "setHostnameAsFQDN",
    "subdomain",
    "topologySpreadConstraints",
];

const DROPPED_FROM_MAIN: [&str; 5] = ["lifecycle", "livenessProbe", "ports", "readinessProbe", "startupProbe"];

/// Parses `--label`.
pub fn checked_label(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    if key == LABEL || is_claiming(key) {
        return Err(format!("with the label {key}, the pod could be taken for one of the job's"));
    }
    Ok((key.to_owned(), value.to_owned()))
}

pub fn manifest(
    release: &RehearsedRelease,
    options: &RehearsalOptions,
    name: &str,
    warnings: &mut Vec<String>,
) -> Result<Value, ActionRefusal> {
    let mut pod = JobManagerPod::of(release);
    if !pod.main["image"].is_string() {
        return Err(ActionRefusal::new("The manifest names no image."));
    }
    let folder = release.setting(&["kubernetes.flink.conf.dir"]).unwrap_or("/opt/flink/conf");
    pod.mount(json!({"name": "rehearsal", "configMap": {"name": name}}), folder);
    let JobManagerPod { metadata, mut spec, mut main } = pod;

    let sidecars: Vec<_> =
        list(&mut spec["containers"]).iter().filter_map(|sidecar| sidecar["name"].as_str()).collect();
    if !sidecars.is_empty() {
        warnings.push(format!("The pod goes without {}, which would keep it from ending.", joined(sidecars)));
    }
    for field in DROPPED_FROM_MAIN {
        main[field].take();
    }
    // The image's entry point enables the plugins for its file systems.
    main["command"] = json!([release.setting(&["kubernetes.entry.path"]).unwrap_or("/docker-entrypoint.sh")]);
    main["args"] =
        json!(["flink", "run", "-c", "probe.Probe", format!("{folder}/probe.jar"), format!("{folder}/request.json")]);
    spec["containers"] = json!([main]);
    for field in DROPPED_FROM_POD {
        spec[field].take();
    }
    spec["affinity"]["podAntiAffinity"].take();
    spec["restartPolicy"] = "Never".into();
    guard_volumes(&mut spec);

    let mut metadata = own_metadata(&metadata, options, name);
    if spec["schedulerName"] == "yunikorn" {
        metadata["labels"]["applicationId"] = name.into();
    }
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    pod["metadata"]["name"] = name.into();
    pod["metadata"]["namespace"] = options.manifest.namespace().into();
    remove_blanks(&mut pod);
    Ok(pod)
}

fn own_metadata(template: &Value, options: &RehearsalOptions, name: &str) -> Value {
    let entries = |field: &str| template[field].as_object().cloned().unwrap_or_default();
    let mut labels: Map<_, _> = entries("labels");
    labels.retain(|key, _| KEPT_LABELS.contains(&key.as_str()));
    labels.extend(options.labels.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
    labels.insert(LABEL.to_owned(), name.into());
    let mut annotations = entries("annotations");
    annotations.retain(|key, _| !is_claiming(key) && !key.starts_with(SCRAPING_KEYS));
    json!({"name": null, "namespace": null, "labels": labels, "annotations": annotations})
}

fn is_claiming(key: &str) -> bool {
    let matches = |claiming: &&str| key == *claiming || (claiming.ends_with('/') && key.starts_with(claiming));
    !KEPT_LABELS.contains(&key) && CLAIMING_KEYS.iter().any(matches)
}

/// Mounts every volume that outlives the pod read-only, because it may hold the job's state or its jar.
fn guard_volumes(spec: &mut Value) {
    let mut volumes = std::mem::take(list(&mut spec["volumes"]));
    let mut mounted = Vec::new();
    for group in ["initContainers", "containers"] {
        for container in list(&mut spec[group]) {
            container["volumeDevices"].take();
            for mount in list(&mut container["volumeMounts"]) {
                let volume = volumes.iter().find(|volume| volume["name"] == mount["name"]);
                if !volume.is_some_and(|volume| volume["emptyDir"].is_object() || volume["ephemeral"].is_object()) {
                    mount["readOnly"] = true.into();
                }
                mounted.push(mount["name"].clone());
            }
        }
    }
    volumes.retain(|volume| mounted.contains(&volume["name"]));
    spec["volumes"] = volumes.into();
}

/// Removes the nulls and empty lists that looking a field up for an edit has left. Most empty objects stay, because
/// they can mean something, as in `emptyDir: {}`.
fn remove_blanks(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(remove_blanks);
            fields.retain(|key, field| {
                let is_ours = ["affinity", "annotations"].contains(&key.as_str());
                !(field.is_null() || *field == json!([]) || (is_ours && *field == json!({})))
            });
        }
        Value::Array(items) => items.iter_mut().for_each(remove_blanks),
        _ => {}
    }
}
