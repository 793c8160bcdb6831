//! Builds the pod that Flink would make for the JobManager, from the merged templates and what the configuration adds.

use serde_json::{Value, json};

use super::release::RehearsedRelease;
use crate::compare::Quantity;
use crate::flink::evidence::pod::MAIN_CONTAINER;

const MERGE_BY_NAME: &str = "kubernetes.operator.pod-template.merge-arrays-by-name";
const HADOOP_CONFIGURATION: &str = "/opt/hadoop/conf";

pub struct JobManagerPod {
    pub metadata: Value,
    /// Its `containers` are the sidecars.
    pub spec: Value,
    pub main: Value,
}

impl JobManagerPod {
    pub fn of(release: &RehearsedRelease) -> Self {
        let cluster = release.cluster.value();
        let mut template = json!({"metadata": {}, "spec": {}});
        let by_name = release.setting(&[MERGE_BY_NAME]).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        merge(&mut template, &cluster["podTemplate"], by_name);
        merge(&mut template, &cluster["jobManager"]["podTemplate"], by_name);

        let containers = list(&mut template["spec"]["containers"]);
        let position = containers.iter().position(|container| container["name"] == MAIN_CONTAINER);
        let main = position.map_or_else(|| json!({"name": MAIN_CONTAINER}), |position| containers.remove(position));
        let mut pod = Self { metadata: template["metadata"].take(), spec: template["spec"].take(), main };
        pod.choose_image_and_account(release);
        pod.add_environment(release);
        pod.add_volumes(release);
        pod.add_placement(release);
        pod.set_resources(&cluster["jobManager"]);
        pod
    }

    fn choose_image_and_account(&mut self, release: &RehearsedRelease) {
        let in_spec = |field: &str| release.cluster.value()[field].as_str().filter(|text| !text.is_empty());
        let image =
            in_spec("image").or(release.setting(&["kubernetes.container.image.ref", "kubernetes.container.image"]));
        set(&mut self.main["image"], image);
        let policy = in_spec("imagePullPolicy").or(release.setting(&["kubernetes.container.image.pull-policy"]));
        set(&mut self.main["imagePullPolicy"], policy);
        let account = release
            .setting(&["kubernetes.jobmanager.service-account"])
            .or(in_spec("serviceAccount"))
            .or(release.setting(&["kubernetes.service-account"]));
        set(&mut self.spec["serviceAccountName"], account);
        for secret in items(release.setting(&["kubernetes.container.image.pull-secrets"])) {
            list(&mut self.spec["imagePullSecrets"]).push(json!({"name": secret}));
        }
    }

    fn add_environment(&mut self, release: &RehearsedRelease) {
        let variables = list(&mut self.main["env"]);
        for (key, value) in &release.settings {
            if let Some(name) = key.strip_prefix("containerized.master.env.") {
                variables.push(json!({"name": name, "value": value}));
            }
        }
        for reference in items(release.setting(&["kubernetes.env.secretKeyRef"])) {
            let parts = map(Some(reference));
            let source = json!({"secretKeyRef": {"name": parts["secret"], "key": parts["key"]}});
            variables.push(json!({"name": parts["env"], "valueFrom": source}));
        }
    }

    fn add_volumes(&mut self, release: &RehearsedRelease) {
        for (secret, path) in pairs(release.setting(&["kubernetes.secrets"])) {
            self.mount(json!({"name": format!("{secret}-volume"), "secret": {"secretName": secret}}), path);
        }
        if let Some(name) = release.setting(&["kubernetes.hadoop.conf.config-map.name"]) {
            self.mount(json!({"name": "hadoop-config-volume", "configMap": {"name": name}}), HADOOP_CONFIGURATION);
            list(&mut self.main["env"]).push(json!({"name": "HADOOP_CONF_DIR", "value": HADOOP_CONFIGURATION}));
        }
    }

    /// Adds a volume to the main container, in place of any that is mounted there.
    pub fn mount(&mut self, volume: Value, path: &str) {
        let mounts = list(&mut self.main["volumeMounts"]);
        mounts.retain(|mount| mount["mountPath"] != path);
        mounts.push(json!({"name": volume["name"], "mountPath": path}));
        list(&mut self.spec["volumes"]).push(volume);
    }

    fn add_placement(&mut self, release: &RehearsedRelease) {
        for (key, value) in pairs(release.setting(&["kubernetes.jobmanager.annotations"])) {
            self.metadata["annotations"][key] = value.into();
        }
        for (key, value) in pairs(release.setting(&["kubernetes.jobmanager.labels"])) {
            self.metadata["labels"][key] = value.into();
        }
        for (key, value) in pairs(release.setting(&["kubernetes.jobmanager.node-selector"])) {
            self.spec["nodeSelector"][key] = value.into();
        }
        for text in items(release.setting(&["kubernetes.jobmanager.tolerations"])) {
            let mut toleration = map(Some(text));
            let seconds = toleration["tolerationSeconds"].as_str().and_then(|text| text.parse::<i64>().ok());
            toleration["tolerationSeconds"] = json!(seconds);
            list(&mut self.spec["tolerations"]).push(toleration);
        }
    }

    fn set_resources(&mut self, job_manager: &Value) {
        if job_manager["resources"].is_object() {
            self.main["resources"] = job_manager["resources"].clone();
            return;
        }
        let resource = &job_manager["resource"];
        let cpu = resource["cpu"].as_f64().unwrap_or(1.0);
        let memory = resource["memory"].as_str().and_then(as_quantity).unwrap_or_else(|| "1Gi".to_owned());
        let amounts = json!({"cpu": cpu.to_string(), "memory": memory});
        self.main["resources"] = json!({"requests": amounts, "limits": amounts});
    }
}

/// The list at this place, which is made if there is none.
pub fn list(place: &mut Value) -> &mut Vec<Value> {
    if !place.is_array() {
        *place = json!([]);
    }
    place.as_array_mut().expect("it was just made a list")
}

fn set(place: &mut Value, text: Option<&str>) {
    if let Some(text) = text {
        *place = text.into();
    }
}

/// Merges two pod templates as the operator does. Lists are merged by position, unless `by_name` is set.
fn merge(base: &mut Value, overlay: &Value, by_name: bool) {
    match (base, overlay) {
        (_, Value::Null) => {}
        (Value::Object(fields), Value::Object(others)) => {
            for (key, other) in others {
                merge(fields.entry(key).or_insert(Value::Null), other, by_name);
            }
        }
        (Value::Array(items), Value::Array(others)) => {
            let goes_by_name = by_name && items.iter().chain(others).all(|item| item["name"].is_string());
            for (index, other) in others.iter().enumerate() {
                let place = if goes_by_name {
                    items.iter().position(|item| item["name"] == other["name"])
                } else {
                    Some(index)
                };
                match place.and_then(|place| items.get_mut(place)) {
                    Some(item) if item.is_object() => merge(item, other, by_name),
                    Some(_) => {}
                    None => items.push(other.clone()),
                }
            }
        }
        (base, _) => *base = overlay.clone(),
    }
}

/// Flink writes a list as `a;b`.
fn items(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().split(';').map(str::trim).filter(|item| !item.is_empty())
}

/// Flink writes a map as `a:1,b:2`, or in YAML as `{a: 1, b: 2}`.
fn pairs<'t>(text: Option<&'t str>) -> impl Iterator<Item = (&'t str, &'t str)> {
    let bare = |word: &'t str| word.trim_matches([' ', '{', '}', '\'', '"']);
    text.unwrap_or_default()
        .split(',')
        .filter_map(|pair| pair.split_once(':'))
        .map(move |(key, value)| (bare(key), bare(value)))
}

fn map(text: Option<&str>) -> Value {
    pairs(text).collect()
}

/// A memory size as a Kubernetes quantity. Flink's `2048m` is 2 GiB, where Kubernetes would read two bytes.
fn as_quantity(memory: &str) -> Option<String> {
    let memory = memory.trim();
    let (number, unit) = memory.split_at(memory.find(|c: char| !c.is_ascii_digit()).unwrap_or(memory.len()));
    let quantity = match unit.trim().to_lowercase().as_str() {
        "k" | "kb" => format!("{number}Ki"),
        "m" | "mb" => format!("{number}Mi"),
        "g" | "gb" => format!("{number}Gi"),
        _ => memory.to_owned(),
    };
    if quantity.parse::<Quantity>().is_ok() { Some(quantity) } else { None }
}
