//! The one place that writes to a cluster. Every write carries a precondition.

use http::Method;
use serde_json::json;

use super::{Cluster, Failure, Request, collection_path, object_path};
use crate::analysis::confirmed::Permit;
use crate::analysis::plan::{Action, Part, Step};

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
        let meta = step.object.meta();
        let dry_run = (mode == Mode::DryRun).then_some("All");
        let options = dry_run.map(|all| format!("&dryRun={all}")).unwrap_or_default();
        let options = format!("fieldManager={}{options}", env!("CARGO_PKG_NAME"));
        // Its precondition is that the name is free.
        if step.action == Action::Create {
            let path = collection_path(&step.object.id().kind, Some(step.object.namespace()));
            let request = Request::new(Method::POST, format!("{path}?{options}"), step.object.json().into_bytes());
            return self.call(&request).await.map(drop);
        }
        let merge_patch = step.merge_patch();
        if merge_patch.is_none() && step.action != Action::Delete {
            return Ok(());
        }
        // The server takes a missing version as "whatever is there", so never send one.
        let Some(version) = meta.resource_version.as_deref().filter(|version| !["", "0"].contains(version)) else {
            return Err(self.no_answer(&format!("{} came without a resourceVersion", step.object.id())));
        };
        let path = object_path(step.object.id());
        let (method, path, body) = if let Some((part, mut guarded)) = merge_patch {
            let subresource = if part == Part::Status { "/status" } else { "" };
            guarded["metadata"]["resourceVersion"] = version.into();
            (Method::PATCH, format!("{path}{subresource}?{options}"), guarded)
        } else {
            let options = json!({
                "apiVersion": "v1",
                "kind": "DeleteOptions",
                "preconditions": {"uid": meta.uid, "resourceVersion": version},
                // By default a Job would leave its pod behind.
                "propagationPolicy": "Background",
                "dryRun": dry_run.as_slice(),
            });
            // The server reads the body; the query makes a dry run plain in audit logs.
            (Method::DELETE, dry_run.map_or(path.clone(), |all| format!("{path}?dryRun={all}")), options)
        };
        self.call(&Request::new(method, path, body.to_string().into_bytes())).await.map(drop)
    }
}
