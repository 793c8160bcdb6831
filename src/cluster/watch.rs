//! A watch that outlasts dropped connections, expired versions and a restart of the server.
//!
//! Silence proves nothing: a server that was restored from a backup has no changes after our version, and a proxy may swallow
//! them. So a watch that has brought nothing for a while is checked against a list of the objects' versions.

use std::io;
use std::pin::Pin;
use std::time::{Duration, Instant};

use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, Stream, TryStreamExt, stream};
use http::StatusCode;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::{ApiRequest, list_path};
use super::versions::Versions;
use super::{Cluster, Failure, within};
use crate::base::error::root_cause;
use crate::snapshot::{Listing, Need, Object, ObjectReader, Unread};

/// The server is asked to end each watch after this long, so a longer silence means a dead connection.
const SERVER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_SILENCE: Duration = Duration::from_secs(30);
/// A watch that has brought nothing for so long is checked. A server with a watch cache sends bookmarks more often.
const MAX_UNPROVEN: Duration = Duration::from_secs(30);
/// The next check comes no sooner than this many times the length of the last, so that slow checks do not load the server.
const CHECK_SHARE: u32 = 20;
const PAUSE: Duration = Duration::from_millis(500);
/// Between two tries in a long outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// No object comes near this.
const MAX_EVENT_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub enum WatchEvent {
    /// All that there is now. It comes first, and again whenever the changes since the last event are lost.
    Listed(Vec<Object>),
    Added(Object),
    Modified(Object),
    Deleted(Object),
    /// Nothing has changed since the last event.
    Unchanged,
    /// The server cannot be reached, and we keep trying.
    Interrupted(Failure),
    /// It can be reached again. No change was lost unless `Listed` came just before or comes next.
    Resumed,
}

impl Cluster {
    /// The changes to what `listing` selects, without end. An error means that the watch could not be started.
    /// Dropping a pending `next()` loses nothing.
    pub fn watch(&self, listing: Listing) -> impl Stream<Item = Result<WatchEvent, Unread>> + Unpin {
        let reader = ObjectReader::new(listing.kind.clone());
        let watch = Watch {
            cluster: self,
            listing,
            reader,
            version: None,
            versions: Versions::default(),
            proven: Instant::now(),
            patience: MAX_UNPROVEN,
            connection: None,
            health: Health::Starting,
        };
        Box::pin(stream::try_unfold(watch, async |mut watch| Ok(Some((watch.next().await?, watch)))))
    }
}

struct Watch<'c> {
    cluster: &'c Cluster,
    listing: Listing,
    reader: ObjectReader,
    /// Where to resume. Without one, we list.
    version: Option<String>,
    /// The version of each object, as the events so far have shown it.
    versions: Versions,
    /// When the server last showed that we miss nothing.
    proven: Instant,
    /// How long after that it is checked.
    patience: Duration,
    connection: Option<Lines>,
    health: Health,
}

#[derive(Clone, Copy)]
enum Health {
    Starting,
    Up,
    DownSince(Instant),
}

#[derive(Deserialize)]
struct WatchLine<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Watch<'_> {
    async fn next(&mut self) -> Result<WatchEvent, Unread> {
        loop {
            let failure = match self.step().await {
                Ok(Some(event)) => return Ok(event),
                Ok(None) => continue,
                Err(failure) => failure,
            };
            self.connection = None;
            // 410: our version has expired. 504: the server is behind it, as after a restore.
            if matches!(failure.status(), Some(StatusCode::GONE | StatusCode::GATEWAY_TIMEOUT)) {
                self.version = None;
            }
            // Even a refusal is worth another try later on: a server that is starting has not loaded its RBAC rules.
            match self.health {
                Health::Starting if failure.status() != Some(StatusCode::GONE) => return Err(self.give_up(&failure)),
                Health::DownSince(since) => {
                    tokio::time::sleep((since.elapsed() / 10).clamp(PAUSE, LONGEST_PAUSE)).await;
                }
                Health::Starting | Health::Up => {
                    self.health = Health::DownSince(Instant::now());
                    return Ok(WatchEvent::Interrupted(failure));
                }
            }
        }
    }

    /// Lists, connects or reads a line, whichever is due.
    async fn step(&mut self) -> Result<Option<WatchEvent>, Failure> {
        let Some(version) = &self.version else {
            let (objects, version) = self.cluster.list(&self.listing).await?;
            self.version = Some(version);
            self.versions = Versions::of(&objects);
            self.proven = Instant::now();
            return Ok(Some(WatchEvent::Listed(objects)));
        };
        let Some(connection) = &mut self.connection else {
            let request = ApiRequest::get(self.path(version));
            let response = within(self.cluster.deadline, self.cluster.open(&request)).await;
            let body = response.ok_or_else(|| self.cluster.timed_out(self.cluster.deadline))??.into_body();
            self.connection = Some(Lines::of(body));
            let was_down = matches!(self.health, Health::DownSince(_));
            self.health = Health::Up;
            return Ok(was_down.then_some(WatchEvent::Resumed));
        };
        let Some(line) = connection.next().await.map_err(|cause| self.cluster.no_answer(&cause))? else {
            let has_run_its_time = connection.opened.elapsed() >= SERVER_TIMEOUT / 2;
            self.reconnect().await;
            if self.proven.elapsed() >= self.patience {
                return self.check().await;
            }
            return Ok(has_run_its_time.then_some(WatchEvent::Unchanged));
        };
        self.proven = Instant::now();
        // Resuming after an error, or after a line that we cannot read, would only bring it again.
        self.version = None;
        let event = self.read(&line).map_err(|reason| self.cluster.unintelligible(&reason))?;
        if self.version.is_none() {
            self.reconnect().await;
        }
        Ok(event)
    }

    /// Goes on from the server's present version if it has what we have, and otherwise has everything listed again.
    async fn check(&mut self) -> Result<Option<WatchEvent>, Failure> {
        let started = Instant::now();
        let (versions, version) = self.cluster.versions(&self.listing).await?;
        self.proven = Instant::now();
        self.patience = MAX_UNPROVEN.max(started.elapsed() * CHECK_SHARE);
        if versions != self.versions {
            self.version = None;
            return Ok(None);
        }
        self.version = Some(version);
        Ok(Some(WatchEvent::Unchanged))
    }

    /// Reads a line and notes its version. A bookmark has only that, and an error has none.
    fn read(&mut self, line: &[u8]) -> Result<Option<WatchEvent>, String> {
        let WatchLine { r#type, object } = serde_json::from_slice(line).map_err(|error| error.to_string())?;
        let event = match r#type {
            "ADDED" => WatchEvent::Added,
            "MODIFIED" => WatchEvent::Modified,
            "DELETED" => WatchEvent::Deleted,
            _ => {
                let other: Value = serde_json::from_str(object.get()).unwrap_or_default();
                self.version = other["metadata"]["resourceVersion"].as_str().map(str::to_owned);
                return Ok(None);
            }
        };
        let object = self.reader.read(object.get()).map_err(|error| error.message)?;
        self.version.clone_from(&object.meta().resource_version);
        if r#type == "DELETED" {
            self.versions.remove(&object);
        } else {
            self.versions.put(&object);
        }
        Ok(Some(event(object)))
    }

    async fn reconnect(&mut self) {
        let lasted = self.connection.take().map(|connection| connection.opened.elapsed());
        tokio::time::sleep(PAUSE.saturating_sub(lasted.unwrap_or_default())).await;
    }

    fn path(&self, version: &str) -> String {
        let timeout = SERVER_TIMEOUT.as_secs().to_string();
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &timeout),
            ("resourceVersion", version),
        ];
        list_path(&self.listing, &parameters)
    }

    fn give_up(&self, failure: &Failure) -> Unread {
        match failure.status() {
            Some(StatusCode::FORBIDDEN) => {
                Unread::Forbidden(format!("watch and {}", Need::List(self.listing.clone()).right()))
            }
            Some(StatusCode::NOT_FOUND) => Unread::NotInstalled(self.listing.kind.resource()),
            _ => Unread::Failed(failure.to_string()),
        }
    }
}

struct Lines {
    body: Pin<Box<dyn AsyncBufRead>>,
    opened: Instant,
}

impl Lines {
    fn of(body: Body) -> Self {
        Self {
            body: Box::pin(body.into_data_stream().map_err(io::Error::other).into_async_read()),
            opened: Instant::now(),
        }
    }

    /// `None` once the server has ended the watch. A last line that is cut off comes again when we resume.
    async fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        let mut line = Vec::new();
        let mut reader = self.body.as_mut().take(MAX_EVENT_BYTES);
        let read = within(MAX_SILENCE, reader.read_until(b'\n', &mut line)).await.ok_or("the watch fell silent")?;
        read.map_err(|error| root_cause(&error))?;
        if reader.limit() == 0 {
            return Err(format!("a watch event is larger than {} MiB", MAX_EVENT_BYTES >> 20));
        }
        if line.first().is_some_and(|first| *first != b'{') {
            return Err("a watch was answered by something else, such as a login page".to_owned());
        }
        Ok(line.ends_with(b"\n").then_some(line))
    }
}
