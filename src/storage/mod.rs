//! The directories in which jobs keep their state. It only lists them, and reads `_metadata` files.
//!
//! Credentials and endpoints come from the user's environment and tools, and never from a cluster or a file of state.

mod aws;
mod client;
mod inspect;
mod location;
mod tool;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use client::Client;
use futures::{StreamExt, stream};
use location::Bucket;
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStoreExt};
use tokio::sync::Mutex;

use crate::base::time::Timestamp;
use crate::snapshot::{Inspection, MetadataHeader, Probe, Read, Soundness, Stored, Unread};

/// How long a server may stay silent.
const REQUEST_DEADLINE: Duration = Duration::from_secs(20);
/// For a listing with all its pages, or a download.
const TRANSFER_DEADLINE: Duration = Duration::from_mins(15);
/// An action reads everything again before each write. A long check in between would leave the write's precondition stale.
const INSPECTION_LIFETIME: Duration = Duration::from_secs(30);
const MAX_CONCURRENT_REQUESTS: usize = 16;

#[derive(Default)]
pub struct Storage {
    /// Each is made when it is first needed. The lock keeps two probes from both asking for credentials.
    clients: Mutex<BTreeMap<Bucket, Result<Rc<Client>, Unread>>>,
    /// The points that were found whole, and when.
    whole: RefCell<BTreeMap<String, (Instant, Rc<Inspection>)>>,
}

impl Storage {
    pub async fn probe(&self, probes: BTreeSet<Probe>) -> Vec<(Probe, Read<Stored>)> {
        let answers = probes.into_iter().map(async |probe| {
            let answer = Box::pin(self.ask(&probe)).await;
            (probe, answer.into())
        });
        stream::iter(answers).buffer_unordered(MAX_CONCURRENT_REQUESTS).collect().await
    }

    /// The names of the folders in a directory.
    pub async fn folders(&self, directory: &str) -> Result<Vec<String>, Unread> {
        let folders = self.list(directory).await?.common_prefixes;
        Ok(folders.iter().filter_map(|folder| folder.filename().map(str::to_owned)).collect())
    }

    /// The restore point in `folder`, checked in depth. `None` if it has no `_metadata` file.
    pub async fn inspect(&self, folder: &str) -> Result<Option<Rc<Inspection>>, Unread> {
        if let Some((checked, inspection)) = self.whole.borrow().get(folder)
            && checked.elapsed() < INSPECTION_LIFETIME
        {
            return Ok(Some(Rc::clone(inspection)));
        }
        let Some(inspection) = inspect::point(self, folder).await?.map(Rc::new) else { return Ok(None) };
        if inspection.soundness == Soundness::Whole {
            self.whole.borrow_mut().insert(folder.to_owned(), (Instant::now(), Rc::clone(&inspection)));
        }
        Ok(Some(inspection))
    }

    async fn ask(&self, probe: &Probe) -> Result<Option<Stored>, Unread> {
        match probe {
            Probe::Directory(directory) => {
                let names = self.folders(directory).await?;
                Ok((!names.is_empty()).then_some(Stored::Folders(names)))
            }
            Probe::File(file) => self.beginning(file).await,
            Probe::Contents(folder) => Ok(self.inspect(folder).await?.map(Stored::Contents)),
        }
    }

    async fn beginning(&self, file: &str) -> Result<Option<Stored>, Unread> {
        let Some(found) = self.head(file).await?.filter(|found| found.size > 0) else { return Ok(None) };
        let (client, path) = self.locate(file).await?;
        let range = 0..found.size.min(MetadataHeader::LENGTH);
        // Flink may have replaced the checkpoint in between.
        let Some(bytes) = client.request(client.store.get_range(&path, range)).await? else { return Ok(None) };
        Ok(Some(Stored::File { written: written(&found), header: MetadataHeader::read(&bytes) }))
    }

    async fn head(&self, file: &str) -> Result<Option<ObjectMeta>, Unread> {
        let (client, path) = self.locate(file).await?;
        client.request(client.store.head(&path)).await
    }

    async fn list(&self, directory: &str) -> Result<ListResult, Unread> {
        let (client, path) = self.locate(directory).await?;
        let listed = within(TRANSFER_DEADLINE, client.store.list_with_delimiter(Some(&path))).await?;
        listed.map_err(|error| client.explain(&error))
    }

    async fn locate(&self, text: &str) -> Result<(Rc<Client>, Path), Unread> {
        let (bucket, path) = location::parse(text).map_err(|error| Unread::Failed(error.to_string()))?;
        let mut clients = self.clients.lock().await;
        if !clients.contains_key(&bucket) {
            let client = Box::pin(Client::connect(&bucket)).await;
            clients.insert(bucket.clone(), client.map(Rc::new).map_err(Unread::Failed));
        }
        Ok((clients[&bucket].clone()?, path))
    }
}

async fn within<T>(deadline: Duration, work: impl Future<Output = T>) -> Result<T, Unread> {
    let late = |_| Unread::TimedOut(format!("storage timed out after {deadline:?}"));
    tokio::time::timeout(deadline, work).await.map_err(late)
}

fn written(file: &ObjectMeta) -> Timestamp {
    Timestamp::from_millisecond(file.last_modified.timestamp_millis()).unwrap_or_default()
}
