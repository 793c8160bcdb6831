//! The one place that writes to a cluster. Every write carries a precondition.

use http::Method;
use serde_json::{Value, json};

use super::request::{ApiRequest, collection_path, object_path};
use super::{Cluster, Failure};
use crate::analysis::confirmed::Permit;
use crate::analysis::plan::{Action, Part, Step};
use crate::snapshot::Object;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Store,
    DryRun,
}

impl Cluster {
    /// Carries out a step, provided that its object is still exactly as the plan read it.
    pub async fn write(&self, permit: Permit) -> Result<(), Failure> {
        self.submit(permit.step(), Mode::Store).await
    }

    /// Has the server check a step, and store nothing.
    pub async fn dry_run(&self, step: &Step) -> Result<(), Failure> {
        self.submit(step, Mode::DryRun).await
    }

    async fn submit(&self, step: &Step, mode: Mode) -> Result<(), Failure> {
        let request = if step.action == Action::Create {
            creation(&step.object, mode)
        } else if let Some((part, changes)) = step.merge_patch() {
            patch(&step.object, part, changes, self.version_of(&step.object)?, mode)
        } else if step.action == Action::Delete {
            deletion(&step.object, self.version_of(&step.object)?, mode)
        } else {
            return Ok(());
        };
        self.call(&request).await.map(drop)
    }

    /// The server takes a missing version as "whatever is there now", so a write without one is never sent.
    fn version_of<'o>(&self, object: &'o Object) -> Result<&'o str, Failure> {
        match object.meta().resource_version.as_deref() {
            None | Some("" | "0") => Err(self.no_answer(&format!("{} came without a resourceVersion", object.id()))),
            Some(version) => Ok(version),
        }
    }
}

/// The precondition of a creation is that the name is free, which the server checks by itself.
fn creation(object: &Object, mode: Mode) -> ApiRequest {
    let path = collection_path(&object.id().kind, Some(object.namespace()));
    ApiRequest::new(Method::POST, format!("{path}?{}", query(mode)), object.json().into_bytes())
}

fn patch(object: &Object, part: Part, mut changes: Value, version: &str, mode: Mode) -> ApiRequest {
    changes["metadata"]["resourceVersion"] = version.into();
    let subresource = if part == Part::Status { "/status" } else { "" };
    let path = format!("{}{subresource}?{}", object_path(object.id()), query(mode));
    ApiRequest::new(Method::PATCH, path, changes.to_string().into_bytes())
}

fn deletion(object: &Object, version: &str, mode: Mode) -> ApiRequest {
    let mut path = object_path(object.id());
    let mut options = json!({
        "apiVersion": "v1",
        "kind": "DeleteOptions",
        "preconditions": {"uid": object.meta().uid, "resourceVersion": version},
        // By default a Job would leave its pod behind.
        "propagationPolicy": "Background",
        "dryRun": [],
    });
    if mode == Mode::DryRun {
        // The server goes by the body. The query is there to make the dry run plain in audit logs.
        options["dryRun"] = json!(["All"]);
        path.push_str("?dryRun=All");
    }
    ApiRequest::new(Method::DELETE, path, options.to_string().into_bytes())
}

fn query(mode: Mode) -> String {
    let dry_run = if mode == Mode::DryRun { "&dryRun=All" } else { "" };
    format!("fieldManager={}{dry_run}", env!("CARGO_PKG_NAME"))
}
