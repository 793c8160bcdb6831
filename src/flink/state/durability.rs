//! Checks whether a job's state is on storage that outlives its pods.

use serde_json::{Map, Value};

use super::answer::Loss;
use crate::flink::api::spec::{POD_TEMPLATES, Spec};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{MAIN_CONTAINER, Role};
use crate::flink::evidence::storage::is_local;

/// The loss, if `directory` is deleted with the job's pods. A session job's pods stay when the job is restarted.
pub fn loss(job: &JobEvidence, directory: String) -> Option<Loss> {
    if job.is_session_job() || !is_local(&directory) {
        return None;
    }
    let path = in_pod(&directory);
    // A webhook or the operator's defaults may add volumes, so a real pod knows better than the spec.
    let mut pod_specs: Vec<_> = job.pods(Role::JobManager).map(|pod| pod.object.part("/spec")).collect();
    let is_from_pods = !pod_specs.is_empty();
    if !is_from_pods {
        pod_specs = templates(&job.resource.running_spec());
    }
    let medium = match volume_at(&pod_specs, &path) {
        Some(volume) if !volume["emptyDir"].is_null() => "an emptyDir",
        Some(volume) if !volume["ephemeral"].is_null() => "an ephemeral volume",
        Some(_) => return None,
        None if !is_from_pods && !job.running_settings.get("kubernetes.pod-template-file").is_absent() => return None,
        None => "the container's own disk",
    };
    Some(Loss::Ephemeral { directory, medium })
}

/// Whether `old` has a volume for this local directory, and `new` has none or another one there.
pub fn is_on_another_volume(old: &Spec, new: &Spec, directory: &str) -> bool {
    // A session job has the volumes of its cluster.
    if new.session_cluster().is_some() {
        return false;
    }
    let old_source = volume_source(old, directory);
    old_source.is_some() && old_source != volume_source(new, directory)
}

/// The volume that holds a local directory, without its name.
fn volume_source(spec: &Spec, directory: &str) -> Option<Map<String, Value>> {
    let mut volume = volume_at(&templates(spec), &in_pod(directory))?.as_object()?.clone();
    volume.shift_remove("name");
    Some(volume)
}

fn in_pod(directory: &str) -> String {
    format!("/{}/", directory.trim_start_matches("file:").trim_matches('/'))
}

fn templates(spec: &Spec) -> Vec<Value> {
    POD_TEMPLATES.iter().filter_map(|at| Some(spec.value().pointer(at)?["spec"].clone())).collect()
}

/// The volume of the innermost mount that holds `path`. It is null where the specs mount one that they do not define.
fn volume_at<'s>(pod_specs: &'s [Value], path: &str) -> Option<&'s Value> {
    let containers = pod_specs.iter().flat_map(|spec| items(&spec["containers"]));
    let main_containers = containers.filter(|container| container["name"] == MAIN_CONTAINER);
    let mounts = main_containers.flat_map(|container| items(&container["volumeMounts"]));
    let (_, mount) =
        mounts.filter_map(|mount| Some((depth_above(mount, path)?, mount))).max_by_key(|(depth, _)| *depth)?;
    let mut volumes = pod_specs.iter().flat_map(|spec| items(&spec["volumes"]));
    Some(volumes.find(|volume| volume["name"] == mount["name"]).unwrap_or(&Value::Null))
}

/// The length of the mount's path, if `path` lies under it.
fn depth_above(mount: &Value, path: &str) -> Option<usize> {
    let mount_path = format!("{}/", mount["mountPath"].as_str()?.trim_end_matches('/'));
    if path.starts_with(&mount_path) { Some(mount_path.len()) } else { None }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
