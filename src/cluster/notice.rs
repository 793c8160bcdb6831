//! The Event by which colleagues see that the plugin has written. Nothing acts on it, so it takes no permit.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::request::{ApiRequest, collection_path};
use super::{Cluster, Failure};
use crate::base::time;
use crate::snapshot::{Kind, ObjectRef};

pub struct Notice<'a> {
    pub about: &'a ObjectRef,
    pub uid: Option<&'a str>,
    /// Such as `restore`.
    pub command: &'a str,
    pub deed: String,
    /// It names the Event too, so that a run which finishes another's work leaves no second one.
    pub journal: &'a str,
}

impl Cluster {
    /// Succeeds too if the user's role may not create Events, or if an earlier run has left this one.
    pub async fn leave_notice(&self, Notice { about, uid, command, deed, journal }: Notice<'_>) -> Result<(), Failure> {
        let now = time::instant(self.now());
        let user = self.user().await.unwrap_or_else(|| "Somebody".to_owned());
        let (initial, rest) = command.split_at(command.len().min(1));
        let event = json!({
            "metadata": {"name": format!("{:.200}.{journal}", about.name)},
            "involvedObject": {
                "apiVersion": about.kind.api_version(), "kind": about.kind.name,
                "namespace": about.namespace, "name": about.name, "uid": uid,
            },
            "type": "Normal",
            "reason": format!("BlueGreen{}{rest}", initial.to_uppercase()),
            "message": format!("{user} ran {deed} (journal {journal})"),
            "source": {"component": env!("CARGO_PKG_NAME")},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let path = collection_path(&Kind::EVENT, Some(&about.namespace));
        match self.call(&ApiRequest::new(Method::POST, path, event.to_string().into_bytes())).await {
            Err(failure) if ![Some(StatusCode::FORBIDDEN), Some(StatusCode::CONFLICT)].contains(&failure.status()) => {
                Err(failure)
            }
            _ => Ok(()),
        }
    }

    /// Whom the server takes us for. The review stores nothing.
    async fn user(&self) -> Option<String> {
        let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews?dryRun=All".to_owned();
        let review: Value = self.call_for(&ApiRequest::new(Method::POST, path, b"{}".to_vec())).await.ok()?;
        review["status"]["userInfo"]["username"].as_str().map(str::to_owned)
    }
}
