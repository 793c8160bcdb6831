//! Users who have every role that the project ships, but for one read.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::server::Namespace;
use crate::support::read_objects;

pub const READS: [&str; 6] = ["pods", "events", "configmaps", "deployments", "flinkstatesnapshots", "services/proxy"];

/// The kubeconfig of such a user. Its rights hold in every namespace, since the operator is in another.
pub fn user_without(namespace: &Namespace, read: &str) -> PathBuf {
    let user = format!("without-{}", read.replace('/', "-"));
    let kubeconfig = namespace.service_account(&user, &json!([]));
    let (rbac, name) = ("rbac.authorization.k8s.io/v1", format!("{}-{user}", namespace.name));
    namespace.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": rbac, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules_without(read)},
        {"apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": {"name": name},
         "roleRef": {"kind": "ClusterRole", "name": name},
         "subjects": [{"kind": "ServiceAccount", "name": user, "namespace": namespace.name}]},
    ]}));
    kubeconfig
}

/// RBAC cannot deny, so each rule is split by resource and verb, and those that grant the read are left out.
fn rules_without(read: &str) -> Vec<Value> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rbac")).expect("the roles are there");
    let roles = files.flat_map(|file| read_objects(file.expect("the folder is readable").path()));
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut kept = Vec::new();
    for rule in roles.flat_map(|role| items(&role["rules"])) {
        for resource in items(&rule["resources"]) {
            for verb in items(&rule["verbs"]) {
                if resource != read || !matches!(verb.as_str(), Some("get" | "list" | "watch")) {
                    let mut single = rule.clone();
                    json_patch::merge(&mut single, &json!({"resources": [resource], "verbs": [verb]}));
                    kept.push(single);
                }
            }
        }
    }
    kept
}
