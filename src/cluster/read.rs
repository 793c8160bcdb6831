//! Fetches what a diagnosis or a plan needs to read: objects, lists, logs and the answers of services.

use futures::future::try_join;
use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{ApiRequest, JSON, escape, list_path, object_path};
use super::{Cluster, Failure, abridge};
use crate::base::error::Result;
use crate::snapshot::{Answer, Listing, Need, Object, ObjectReader, ObjectRef, Unread, null_as_default};
use crate::terminal::Meter;

/// How often a list starts over because its continue token expired.
const MAX_RELISTS: u32 = 3;
/// Parsing this many items takes a few milliseconds. After that the other requests get a turn.
const ITEMS_BETWEEN_PAUSES: usize = 50;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow, deserialize_with = "null_as_default")]
    items: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct PageMeta {
    #[serde(default, rename = "continue")]
    next: String,
    #[serde(default, rename = "resourceVersion")]
    version: String,
}

impl Cluster {
    /// Fails only if no read could work: the server has never answered, or does not know us.
    pub async fn fetch(&self, need: &Need) -> Result<Result<Answer, Unread>> {
        let answer = match need {
            Need::Get(id) => self.get(id).await.map(|object| Answer::Objects(vec![object])),
            Need::List(listing) => self.list(listing).await.map(|(objects, _)| Answer::Objects(objects)),
            Need::Owners(listing) => self.owners(listing).await.map(Answer::Owners),
            Need::Service { service, path } => self.ask_service(service, path).await.map(Answer::Text),
            Need::Flink { service, path } => self.ask_flink(service, path).await.map(Answer::Text),
            Need::Log { pod, container, part } => {
                let query = format!("container={}&{}", escape(container), part.query());
                let log = self.call(&ApiRequest::get(format!("{}/log?{query}", object_path(pod)))).await;
                log.map(abridge::lines).map(Answer::Text)
            }
        };
        let failure = match answer {
            Ok(answer) => return Ok(Ok(answer)),
            Err(failure) => failure,
        };
        Ok(match failure {
            Failure::NoAnswer { .. } | Failure::TimedOut { .. } if !self.answered.get() && !need.is_text() => {
                return Err(failure.into());
            }
            Failure::Refused { status: StatusCode::UNAUTHORIZED, .. } if !need.is_text() => {
                return Err(failure.into());
            }
            Failure::Refused { status: StatusCode::NOT_FOUND, names_object: true, .. } => {
                Ok(Answer::Objects(Vec::new()))
            }
            Failure::Refused { status: StatusCode::NOT_FOUND, .. } if matches!(need, Need::Flink { .. }) => {
                Ok(Answer::Objects(Vec::new()))
            }
            Failure::Refused { status: StatusCode::NOT_FOUND, .. } if !need.is_text() => {
                Err(Unread::NotInstalled(need.kind().resource()))
            }
            Failure::Refused { status: StatusCode::FORBIDDEN, ref message, .. }
                if !message.contains("cannot impersonate") =>
            {
                Err(Unread::Forbidden(need.right()))
            }
            Failure::TimedOut { .. } => Err(Unread::TimedOut(failure.to_string())),
            _ => Err(Unread::Failed(failure.to_string())),
        })
    }

    async fn get(&self, id: &ObjectRef) -> Result<Object, Failure> {
        let body = self.call(&ApiRequest::get(object_path(id))).await?;
        Object::of_kind(id.kind.clone(), &body).map_err(|reason| self.unintelligible(&reason.message))
    }

    /// The objects, and the version from which to watch them.
    pub(super) async fn list(&self, listing: &Listing) -> Result<(Vec<Object>, String), Failure> {
        let mut reader = ObjectReader::new(listing.kind.clone());
        self.list_as(listing, JSON, |text| reader.read(text).map_err(|reason| reason.message)).await
    }

    /// The same, in the form that `accept` asks for and `read` takes.
    pub(super) async fn list_as<T>(
        &self,
        listing: &Listing,
        accept: &'static str,
        mut read: impl FnMut(&str) -> Result<T, String>,
    ) -> Result<(Vec<T>, String), Failure> {
        let mut objects = Vec::new();
        let mut token = String::new();
        let mut relists = 0;
        let mut meter = Meter::new(format!("Reading {}", listing.kind.plural), None);
        let mut answer = self.page(listing, accept, "").await;
        loop {
            let body = match answer {
                Err(failure) if failure.status() == Some(StatusCode::GONE) && relists < MAX_RELISTS => {
                    relists += 1;
                    objects.clear();
                    token.clear();
                    answer = self.page(listing, accept, "").await;
                    continue;
                }
                answer => answer?,
            };
            let page: Page = serde_json::from_str(&body).map_err(|error| self.unintelligible(&error.to_string()))?;
            let read_items = async {
                for batch in page.items.chunks(ITEMS_BETWEEN_PAUSES) {
                    // The connections make progress only while this task waits.
                    tokio::task::yield_now().await;
                    for item in batch {
                        objects.push(read(item.get()).map_err(|reason| self.unintelligible(&reason))?);
                        meter.tick();
                    }
                }
                Ok(())
            };
            if page.metadata.next.is_empty() {
                read_items.await?;
                return Ok((objects, page.metadata.version));
            }
            if page.metadata.next == token {
                return Err(self.unintelligible("it repeats the same page"));
            }
            token = page.metadata.next;
            // The server prepares the next page while this one is read.
            let next_page = async { Ok::<_, Failure>(self.page(listing, accept, &token).await) };
            (answer, ()) = try_join(next_page, read_items).await?;
        }
    }

    async fn page(&self, listing: &Listing, accept: &'static str, token: &str) -> Result<String, Failure> {
        let path = list_path(listing, &[("limit", &self.page_size.to_string()), ("continue", token)]);
        Box::pin(self.call(&ApiRequest { accept, ..ApiRequest::get(path) })).await
    }
}
