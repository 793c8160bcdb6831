//! Requests by path, each through the client for that path's bucket.

use std::collections::BTreeMap;
use std::rc::Rc;

use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStoreExt};
use tokio::sync::Mutex;

use super::client::Client;
use super::limits::{TRANSFER_DEADLINE, within};
use super::location::{self, Bucket};
use crate::base::time::Timestamp;
use crate::snapshot::Unread;

#[derive(Default)]
pub struct Buckets {
    /// Each is made when it is first needed. The lock keeps two probes from both asking for credentials.
    clients: Mutex<BTreeMap<Bucket, Result<Rc<Client>, Unread>>>,
}

impl Buckets {
    /// The names of the folders in a directory.
    pub async fn folders(&self, directory: &str) -> Result<Vec<String>, Unread> {
        let folders = self.list(directory).await?.common_prefixes;
        Ok(folders.iter().filter_map(|folder| folder.filename().map(str::to_owned)).collect())
    }

    pub async fn head(&self, file: &str) -> Result<Option<ObjectMeta>, Unread> {
        let (client, path) = self.locate(file).await?;
        client.request(client.store.head(&path)).await
    }

    pub async fn list(&self, directory: &str) -> Result<ListResult, Unread> {
        let (client, path) = self.locate(directory).await?;
        let listed = within(TRANSFER_DEADLINE, client.store.list_with_delimiter(Some(&path))).await?;
        listed.map_err(|error| client.explain(&error))
    }

    /// The client for the bucket that `text` names, and the path within that bucket.
    pub async fn locate(&self, text: &str) -> Result<(Rc<Client>, Path), Unread> {
        let (bucket, path) = location::parse(text).map_err(|error| Unread::Failed(error.to_string()))?;
        let mut clients = self.clients.lock().await;
        if !clients.contains_key(&bucket) {
            let client = Box::pin(Client::connect(&bucket)).await;
            clients.insert(bucket.clone(), client.map(Rc::new).map_err(Unread::Failed));
        }
        Ok((clients[&bucket].clone()?, path))
    }
}

pub fn modified_at(file: &ObjectMeta) -> Timestamp {
    Timestamp::from_millisecond(file.last_modified.timestamp_millis()).unwrap_or_default()
}
