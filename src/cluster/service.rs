//! Questions to a service, through the API server's proxy. Only the scheduler's may go to `--scheduler-url` instead.

use std::time::Duration;

use http::Method;

use super::request::{ApiRequest, object_path};
use super::{Cluster, Failure, abridge, within};
use crate::snapshot::ObjectRef;

/// This is short because a firewall between the API server and the pods may swallow the request, and every command
/// can go on without the answer.
const GET_DEADLINE: Duration = Duration::from_secs(5);
/// Flink returns up to sixteen failures, and repeats the stack trace of each for every task of the job.
const MAX_EXCEPTIONS_BYTES: usize = 64 << 20;
const MAX_FLINK_BYTES: usize = 8 << 20;

impl Cluster {
    /// Has YuniKorn's scheduler validate a queue config, which stores nothing.
    pub async fn validate_queue_config(&self, scheduler: &ObjectRef, text: &[u8]) -> Result<String, Failure> {
        let (target, path) = self.route(scheduler, "ws/v1/validate-conf");
        target.call(&ApiRequest::new(Method::POST, path, text.to_vec()).proxied()).await
    }

    pub(super) async fn ask_service(&self, service: &ObjectRef, path: &str) -> Result<String, Failure> {
        let (target, path) = self.route(service, path);
        // With any other Accept header, YuniKorn gives its config in YAML, which takes it many times as long.
        target.ask(ApiRequest { accept: "application/json", ..ApiRequest::get(path) }).await
    }

    pub(super) async fn ask_flink(&self, service: &ObjectRef, path: &str) -> Result<String, Failure> {
        let max_answer_bytes = if path.contains("/exceptions") { MAX_EXCEPTIONS_BYTES } else { MAX_FLINK_BYTES };
        let answer = self.ask(ApiRequest { max_answer_bytes, ..ApiRequest::get(proxy_path(service, path)) }).await?;
        Ok(abridge::of_flink(path, answer))
    }

    async fn ask(&self, request: ApiRequest) -> Result<String, Failure> {
        let answer = within(GET_DEADLINE, Box::pin(self.call(&request.proxied()))).await;
        answer.unwrap_or_else(|| Err(self.timed_out(GET_DEADLINE)))
    }

    fn route(&self, service: &ObjectRef, path: &str) -> (&Self, String) {
        match &self.forwarded {
            Some(direct) => (direct, format!("/{path}")),
            None => (self, proxy_path(service, path)),
        }
    }
}

fn proxy_path(service: &ObjectRef, path: &str) -> String {
    format!("{}/proxy/{path}", object_path(service))
}
