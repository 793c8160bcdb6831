//! Checks one restore point: streams its `_metadata` through the reader, and lists the directories that it names.

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::time::Duration;

use futures::executor::block_on;
use futures::{AsyncRead, AsyncReadExt, StreamExt, TryStreamExt, stream};
use object_store::{GetResult, GetResultPayload, ObjectStoreExt};

use super::buckets::{Buckets, modified_at};
use super::limits::{MAX_CONCURRENT_REQUESTS, TRANSFER_DEADLINE, within};
use super::location::{self, Bucket};
use crate::base::error::root_cause;
use crate::metadata::{self, Files, Presence, Reading, StateFile};
use crate::snapshot::{Inspection, Unread};

const BUFFER_BYTES: usize = 64 << 10;
/// Flink deletes a checkpoint's files side by side, so `_metadata` may outlast the others by a moment.
const DELETION_TIME: Duration = Duration::from_secs(2);

/// Checks the restore point in `folder`. Returns `None` if it has no `_metadata` file.
pub async fn restore_point(buckets: &Buckets, folder: &str) -> Result<Option<Inspection>, Unread> {
    let file = format!("{folder}/_metadata");
    let (client, path) = buckets.locate(&file).await?;
    let Some(download) = client.request(client.store.get(&path)).await? else { return Ok(None) };
    let written = modified_at(&download.meta);
    let mut reading = read(download, folder.to_owned()).await?;

    let mut unlisted = None;
    if let Ok(metadata) = &mut reading.metadata {
        unlisted = look_for_files(buckets, &mut metadata.files, folder).await;
        let lacks_files = metadata.files.all().any(StateFile::is_missing_or_short);
        if lacks_files && was_deleted(buckets, &file).await? {
            return Ok(None);
        }
    }
    Ok(Some(Inspection::new(written, reading, unlisted.as_ref())))
}

/// Reads a `_metadata` file as it arrives. The reader blocks, so it has a thread of its own while this one drives the
/// connection.
async fn read(download: GetResult, folder: String) -> Result<Reading, Unread> {
    let length = download.meta.size;
    let reader = tokio::task::spawn_blocking(move || {
        let source: Box<dyn io::Read> = match download.payload {
            GetResultPayload::File(file, _) => Box::new(file),
            GetResultPayload::Stream(chunks) => Box::new(Blocking(chunks.map_err(io::Error::other).into_async_read())),
        };
        metadata::read(BufReader::with_capacity(BUFFER_BYTES, source), length, &folder)
    });
    let reading = within(TRANSFER_DEADLINE, reader).await?.map_err(io::Error::other).flatten();
    reading.map_err(|error| Unread::Failed(format!("_metadata could not be read to its end: {}", root_cause(&error))))
}

struct Blocking<R>(R);

impl<R: AsyncRead + Unpin> io::Read for Blocking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        block_on(self.0.read(buffer))
    }
}

/// Notes the presence of each file. If a directory could not be listed, this gives the reason.
async fn look_for_files(buckets: &Buckets, files: &mut Files, folder: &str) -> Option<Unread> {
    let listings =
        files.directories_mut().map(|(directory, files)| look_in_directory(buckets, directory, files, folder));
    let mut outcomes = stream::iter(listings).buffered(MAX_CONCURRENT_REQUESTS);
    let mut unlisted = None;
    while let Some(outcome) = outcomes.next().await {
        unlisted = unlisted.or(outcome.err());
    }
    unlisted
}

async fn look_in_directory(
    buckets: &Buckets,
    directory: &str,
    files: &mut BTreeMap<String, StateFile>,
    folder: &str,
) -> Result<(), Unread> {
    let listed = buckets.list(directory).await?.objects;
    if listed.is_empty() && directory != folder {
        require_mount(buckets, directory).await?;
    }
    for file in files.values_mut() {
        file.presence = Presence::Missing;
    }
    for object in listed {
        if let Some(file) = object.location.filename().and_then(|name| files.get_mut(name)) {
            file.presence = Presence::Found(object.size);
        }
    }
    Ok(())
}

/// Fails for a local directory whose volume is not on this machine. The path is one in the job's pods. Without
/// their volume, an empty directory here does not show that files are missing.
async fn require_mount(buckets: &Buckets, directory: &str) -> Result<(), Unread> {
    if !matches!(location::parse(directory), Ok((Bucket::Local, _))) {
        return Ok(());
    }
    if let Some(root) = state_root(directory)
        && !buckets.folders(root).await?.is_empty()
    {
        return Ok(());
    }
    Err(Unread::Failed(format!("the volume of {directory} is not mounted on this machine at the same path")))
}

/// The directory that holds the folders of all jobs, or else the parent. `None` if that is the root of the file system,
/// which is never empty.
fn state_root(directory: &str) -> Option<&str> {
    let is_job_id = |name: &str| name.len() == 32 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    let root = match directory.split('/').find(|name| is_job_id(name)) {
        Some(id) => directory.split_once(&format!("/{id}"))?.0,
        None => directory.rsplit_once('/')?.0,
    };
    let is_top = root.trim_start_matches("file:").trim_matches('/').is_empty();
    if is_top { None } else { Some(root) }
}

/// Whether the whole restore point has just been deleted. A running job deletes each checkpoint once it has a newer
/// one, and that is not damage.
async fn was_deleted(buckets: &Buckets, file: &str) -> Result<bool, Unread> {
    if buckets.head(file).await?.is_none() {
        return Ok(true);
    }
    if !file.contains("/chk-") {
        return Ok(false);
    }
    tokio::time::sleep(DELETION_TIME).await;
    Ok(buckets.head(file).await?.is_none())
}
