//! Whether a job's state is on something that outlives its pods.

use serde_json::Value;

use super::answer::Loss;
use crate::flink::api::spec::{POD_TEMPLATES, Spec};
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::pod::{MAIN_CONTAINER, Role};
use crate::flink::evidence::storage::is_local;

/// The loss, if `directory` goes with the job's pods. A session job's pods stay when the job is restarted.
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
    let source = |spec: &Spec| {
        let mut volume = volume_at(&templates(spec), &in_pod(directory))?.as_object()?.clone();
        volume.shift_remove("name");
        Some(volume)
    };
    // A session job has the volumes of its cluster.
    new.session_cluster().is_none() && source(old).is_some_and(|volume| Some(volume) != source(new))
}

fn in_pod(directory: &str) -> String {
    format!("/{}/", directory.trim_start_matches("file:").trim_matches('/'))
}

fn templates(spec: &Spec) -> Vec<Value> {
    POD_TEMPLATES.iter().filter_map(|at| Some(spec.value().pointer(at)?["spec"].clone())).collect()
}

/// The volume of the innermost mount that holds `path`. It is null where the specs mount one that they do not define.
fn volume_at<'s>(pod_specs: &'s [Value], path: &str) -> Option<&'s Value> {
    let items = |list: &'s Value| list.as_array().into_iter().flatten();
    let containers = pod_specs.iter().flat_map(|spec| items(&spec["containers"]));
    let mounts = containers.filter(|it| it["name"] == MAIN_CONTAINER).flat_map(|it| items(&it["volumeMounts"]));
    let depth_if_above = |mount: &Value| {
        let mount_path = format!("{}/", mount["mountPath"].as_str()?.trim_end_matches('/'));
        path.starts_with(&mount_path).then_some(mount_path.len())
    };
    let (_, mount) =
        mounts.filter_map(|mount| Some((depth_if_above(mount)?, mount))).max_by_key(|(depth, _)| *depth)?;
    let mut volumes = pod_specs.iter().flat_map(|spec| items(&spec["volumes"]));
    Some(volumes.find(|volume| volume["name"] == mount["name"]).unwrap_or(&Value::Null))
}
