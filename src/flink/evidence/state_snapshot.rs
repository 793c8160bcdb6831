//! Reads the FlinkStateSnapshots of a job.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::trace;
use crate::base::time::Timestamp;
use crate::flink::api::SNAPSHOT;
use crate::flink::api::resource::{Resource, StatusError};
use crate::snapshot::{Listing, Object, ObjectRef, Unread, View, null_as_default};

/// Flink keeps the result of a savepoint for five minutes, and not across a restart of the JobManager.
const FORGOTTEN: &str = "There is no savepoint operation with triggerId";

pub struct StateSnapshot {
    pub object: Object,
    pub is_savepoint: bool,
    pub outcome: Outcome,
    /// When its latest try ended, or where that is not known, when it was asked for.
    pub tried: Option<Timestamp>,
}

pub enum Outcome {
    Pending,
    /// It has failed, and the operator tries again.
    Retrying(StatusError),
    Failed(StatusError),
    /// Flink no longer knew of it when the operator asked, so it may have completed.
    Forgotten,
    /// The job did not run.
    Abandoned,
    Completed {
        path: String,
        /// When it was triggered, which is the time of the state in it. The operator may note its end much later.
        at: Option<Timestamp>,
    },
}

#[derive(Deserialize)]
struct Body {
    spec: Spec,
    #[serde(default, deserialize_with = "null_as_default")]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    job_reference: Reference,
    checkpoint: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Reference {
    kind: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    state: Option<String>,
    path: Option<String>,
    error: Option<String>,
    trigger_timestamp: Option<String>,
    result_timestamp: Option<String>,
}

impl StateSnapshot {
    pub const IMAGE_ANNOTATION: &str = "kubectl-bluegreen/image";

    pub fn listing(namespace: Option<&str>) -> Listing {
        Listing::new(&SNAPSHOT, namespace)
    }

    /// The job's snapshots, newest first. They refer to their job only by name, so any that are older than the job
    /// belong to an earlier job of that name, and are left out.
    pub fn of(view: &View, job: &Resource) -> Result<Vec<Self>, Unread> {
        Self::since(view, job.object.id(), job.created())
    }

    /// The same for every job that has had this name since then.
    pub fn since(view: &View, job: &ObjectRef, since: Option<Timestamp>) -> Result<Vec<Self>, Unread> {
        let all = Self::listing(Some(&job.namespace));
        let own = Listing { fields: format!("spec.jobReference.name={}", job.name), ..all.clone() };
        let mut objects = view.list_within(&view.at_hand(&all).unwrap_or(all), &own).all()?;
        objects.retain(|object| !object.is_terminating() && object.meta().creation_timestamp >= since);
        objects.sort_by_key(|object| std::cmp::Reverse(object.meta().creation_timestamp));
        Ok(objects.into_iter().filter_map(|object| Self::read(object, job)).collect())
    }

    pub fn read(object: Object, job: &ObjectRef) -> Option<Self> {
        let Body { spec, status } = object.parse().ok()?;
        if spec.job_reference.kind.is_some_and(|kind| kind != job.kind.name) {
            return None;
        }
        let error = status.error.as_deref().map(StatusError::read);
        let is_forgotten = status.error.is_some_and(|text| text.contains(FORGOTTEN));
        let triggered = status.trigger_timestamp.and_then(|time| time.parse().ok());
        let ended = status.result_timestamp.and_then(|time| time.parse().ok());
        let outcome = match (status.state.as_deref(), error) {
            (Some("COMPLETED"), _) => {
                Outcome::Completed { path: status.path.unwrap_or_default(), at: triggered.or(ended) }
            }
            (Some("ABANDONED"), _) => Outcome::Abandoned,
            (Some("FAILED"), _) if is_forgotten => Outcome::Forgotten,
            (Some("FAILED"), error) => Outcome::Failed(error.unwrap_or_default()),
            (_, Some(error)) => Outcome::Retrying(error),
            (_, None) => Outcome::Pending,
        };
        let created = object.meta().creation_timestamp;
        let tried = if is_forgotten { created } else { ended.or(created) };
        Some(Self { object, is_savepoint: spec.checkpoint.is_none(), outcome, tried })
    }

    /// The image that the job ran, if this plugin asked for the savepoint.
    pub fn image(&self) -> Option<String> {
        let annotations = self.object.part("/metadata/annotations");
        let image = annotations[Self::IMAGE_ANNOTATION].as_str()?;
        if image.is_empty() { None } else { Some(image.to_owned()) }
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.object.meta().creation_timestamp
    }

    pub fn is_completed(&self) -> bool {
        matches!(self.outcome, Outcome::Completed { .. })
    }

    /// Why it has no path, as a clause. `None` if it has completed, or while the first try is under way.
    pub fn failure(&self) -> Option<String> {
        let why = match &self.outcome {
            Outcome::Pending | Outcome::Completed { .. } => return None,
            Outcome::Abandoned => "the job was not running",
            Outcome::Forgotten => {
                "Flink had forgotten it when the operator asked for the result. It may have completed: \
                 restore-points --storage would list it"
            }
            Outcome::Retrying(error) | Outcome::Failed(error) => {
                &trace::of_chain(&error.chain).unwrap_or_else(|| "it gives no reason".to_owned())
            }
        };
        Some(why.trim_end_matches('.').to_owned())
    }

    /// Whether the operator made it for a `savepointTriggerNonce`. Only the name tells it from one made by hand.
    pub fn is_for_nonce(&self) -> bool {
        self.object.name().contains("-savepoint-manual-")
    }

    pub fn is_for_upgrade(&self) -> bool {
        self.object.label("snapshot.trigger-type") == Some("UPGRADE")
    }

    /// Whether somebody asked for it, and not a schedule or an upgrade.
    pub fn is_manual(&self) -> bool {
        self.object.label("snapshot.trigger-type").is_none_or(|trigger| trigger == "MANUAL")
    }
}
