//! The directories in which jobs keep their state. It only lists them, and reads `_metadata` files.
//!
//! Credentials and endpoints come from the user's environment and tools, and never from a cluster or a file of state.

mod aws;
mod buckets;
mod client;
mod inspect;
mod limits;
mod location;
mod tool;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use buckets::{Buckets, modified_at};
use futures::{StreamExt, stream};
use limits::MAX_CONCURRENT_REQUESTS;
use object_store::ObjectStoreExt;

use crate::snapshot::{Inspection, MetadataHeader, Probe, Read, Soundness, Stored, Unread};

/// How long a point that was found whole is not checked again. An action reads everything again before each write, and
/// a long check in between would leave the write's precondition stale.
const INSPECTION_LIFETIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Storage {
    buckets: Buckets,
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
        self.buckets.folders(directory).await
    }

    /// The restore point in `folder`, checked in depth. `None` if it has no `_metadata` file.
    pub async fn inspect(&self, folder: &str) -> Result<Option<Rc<Inspection>>, Unread> {
        if let Some((checked, inspection)) = self.whole.borrow().get(folder)
            && checked.elapsed() < INSPECTION_LIFETIME
        {
            return Ok(Some(Rc::clone(inspection)));
        }
        let Some(inspection) = inspect::restore_point(&self.buckets, folder).await? else { return Ok(None) };
        let inspection = Rc::new(inspection);
        if inspection.soundness == Soundness::Whole {
            self.whole.borrow_mut().insert(folder.to_owned(), (Instant::now(), Rc::clone(&inspection)));
        }
        Ok(Some(inspection))
    }

    async fn ask(&self, probe: &Probe) -> Result<Option<Stored>, Unread> {
        match probe {
            Probe::Directory(directory) => {
                let names = self.folders(directory).await?;
                Ok(if names.is_empty() { None } else { Some(Stored::Folders(names)) })
            }
            Probe::File(file) => self.read_header(file).await,
            Probe::Contents(folder) => Ok(self.inspect(folder).await?.map(Stored::Contents)),
        }
    }

    /// Reads only the beginning of a `_metadata` file. An empty file counts as absent.
    async fn read_header(&self, file: &str) -> Result<Option<Stored>, Unread> {
        let Some(found) = self.buckets.head(file).await?.filter(|found| found.size > 0) else { return Ok(None) };
        let (client, path) = self.buckets.locate(file).await?;
        let range = 0..found.size.min(MetadataHeader::LENGTH);
        // Flink may have replaced the checkpoint in between.
        let Some(bytes) = client.request(client.store.get_range(&path, range)).await? else { return Ok(None) };
        Ok(Some(Stored::File { written: modified_at(&found), header: MetadataHeader::read(&bytes) }))
    }
}
