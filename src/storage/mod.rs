//! The directories in which jobs keep their state. It only lists, and reads a file's date and first 16 bytes.
//!
//! Credentials and endpoints come from the user's environment, as `object_store` reads it.

mod location;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use futures::{StreamExt, stream};
use location::Bucket;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};

use crate::base::time::Timestamp;
use crate::snapshot::{MetadataHeader, Probe, Read, Stored, Unread};

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_CONCURRENT_REQUESTS: usize = 16;

/// Its clients are made when they are first needed.
#[derive(Default)]
pub struct Storage(RefCell<BTreeMap<Bucket, Rc<dyn ObjectStore>>>);

impl Storage {
    pub async fn probe(&self, probes: BTreeSet<Probe>) -> Vec<(Probe, Read<Stored>)> {
        let answers = probes.into_iter().map(async |probe| {
            let late = |_| Err(Unread::TimedOut(format!("storage timed out after {DEADLINE:?}")));
            let answer = tokio::time::timeout(DEADLINE, self.ask(&probe)).await.unwrap_or_else(late);
            (probe, answer.into())
        });
        stream::iter(answers).buffer_unordered(MAX_CONCURRENT_REQUESTS).collect().await
    }

    async fn ask(&self, probe: &Probe) -> Result<Option<Stored>, Unread> {
        let (Probe::Directory(text) | Probe::File(text)) = probe;
        let (bucket, path) = location::parse(text).map_err(|error| Unread::Failed(error.to_string()))?;
        let failed = |error: object_store::Error| Unread::Failed(error.to_string());
        let store = self.client(bucket).map_err(failed)?;
        if let Probe::Directory(_) = probe {
            let folders = store.list_with_delimiter(Some(&path)).await.map_err(failed)?.common_prefixes;
            let names: Vec<_> = folders.iter().filter_map(|folder| folder.filename().map(str::to_owned)).collect();
            return Ok((!names.is_empty()).then_some(Stored::Folders(names)));
        }
        let file = match store.head(&path).await {
            Ok(file) if file.size > 0 => file,
            Ok(_) | Err(object_store::Error::NotFound { .. }) => return Ok(None),
            Err(error) => return Err(failed(error)),
        };
        let header = match store.get_range(&path, 0..file.size.min(MetadataHeader::LENGTH)).await {
            Ok(bytes) => MetadataHeader::read(&bytes),
            // Flink has replaced the checkpoint in between.
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            Err(error) => return Err(failed(error)),
        };
        let written = Timestamp::from_millisecond(file.last_modified.timestamp_millis()).unwrap_or_default();
        Ok(Some(Stored::File { written, header }))
    }

    fn client(&self, bucket: Bucket) -> object_store::Result<Rc<dyn ObjectStore>> {
        if let Some(client) = self.0.borrow().get(&bucket) {
            return Ok(Rc::clone(client));
        }
        // It fails only if there is one already.
        #[expect(deprecated, reason = "it is the provider that the connection to the cluster uses")]
        drop(rustls::crypto::ring::default_provider().install_default());
        let retry = RetryConfig { max_retries: 1, ..RetryConfig::default() };
        let client: Rc<dyn ObjectStore> = match &bucket {
            Bucket::S3(name) => Rc::new(AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retry).build()?),
            Bucket::Gcs(name) => {
                Rc::new(GoogleCloudStorageBuilder::from_env().with_bucket_name(name).with_retry(retry).build()?)
            }
            Bucket::Azure { account, container } => {
                let builder = MicrosoftAzureBuilder::from_env().with_account(account).with_container_name(container);
                Rc::new(builder.with_retry(retry).build()?)
            }
            Bucket::Local => Rc::new(LocalFileSystem::new()),
        };
        self.0.borrow_mut().insert(bucket, Rc::clone(&client));
        Ok(client)
    }
}
