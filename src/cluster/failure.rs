//! How a request can fail.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use crate::base::error::Error;
use crate::base::words::excerpt;

/// A message can quote a whole object. This only bounds what is kept: the printer masks it, and then shortens it further.
const MAX_MESSAGE_CHARS: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The request may or may not have taken effect.
    #[error("no answer from {server}: {cause}")]
    NoAnswer { server: String, cause: String },
    /// This request too may or may not have taken effect.
    #[error("no answer from {server}: timed out after {after:?}")]
    TimedOut { server: String, after: Duration },
    #[error("{server} answered {status}: {message}")]
    Refused {
        server: String,
        status: StatusCode,
        message: String,
        /// A 404 that names an object is about that object; any other is about its whole type.
        names_object: bool,
    },
}

impl Failure {
    pub(super) fn refused(server: String, status: StatusCode, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let message = if status == StatusCode::UNAUTHORIZED {
            "your credentials were not accepted; log in again"
        } else if body.trim().is_empty() {
            "it gave no reason"
        } else {
            parsed["message"].as_str().unwrap_or(body)
        };
        // A load balancer answers with a page of HTML.
        let message = excerpt(&one_line(message), MAX_MESSAGE_CHARS);
        Self::Refused { server, status, message, names_object: parsed["details"]["name"].is_string() }
    }

    pub(super) fn not_renewed(server: String, cause: &Error) -> Self {
        let message = format!("your credentials have expired, and {cause}");
        Self::Refused { server, status: StatusCode::UNAUTHORIZED, message, names_object: false }
    }

    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::NoAnswer { .. } | Self::TimedOut { .. } => None,
            Self::Refused { status, .. } => Some(*status),
        }
    }

    /// Whether the object changed or went between our read and our write.
    pub fn is_conflict(&self) -> bool {
        matches!(self.status(), Some(StatusCode::CONFLICT | StatusCode::NOT_FOUND))
    }

    /// Whether RBAC has refused the request. A quota or an admission webhook may answer 403 too.
    pub fn is_missing_right(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::FORBIDDEN, message, .. } if message.contains(" cannot "))
    }

    pub fn may_have_been_stored(&self) -> bool {
        self.status().is_none_or(|status| status.is_server_error())
    }
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::cluster(failure.to_string())
    }
}
