//! What lies in a job's state directories. Flink writes a restore point's `_metadata` file last, so it marks a complete one.

use std::rc::Rc;

use crate::analysis::restore_point::STORAGE;
use crate::base::time::Timestamp;
use crate::snapshot::{Inspection, MetadataHeader, Probe, Read, Stored, Unread, View};

pub struct StateDirectories<'a> {
    view: &'a View<'a>,
    /// The job's checkpoint and savepoint directories.
    roots: Vec<String>,
}

impl<'a> StateDirectories<'a> {
    pub fn new(view: &'a View<'a>, roots: Vec<String>) -> Self {
        Self { view, roots }
    }

    /// When the restore point was completed, and what its `_metadata` begins with.
    pub fn completed(&self, path: &str) -> Read<(Timestamp, Option<MetadataHeader>)> {
        let file = format!("{}/_metadata", folder_of(path));
        let found = self.read(path, Probe::File(file));
        found
            .map(
                |found| if let Some(Stored::File { written, header }) = found { Some((written, header)) } else { None },
            )
            .into()
    }

    /// All that the restore point's `_metadata` holds, and whether its files are there. This can take many requests.
    pub fn inspected(&self, path: &str) -> Read<Rc<Inspection>> {
        match self.read(path, Probe::Contents(folder_of(path).to_owned())) {
            Ok(Some(Stored::Contents(inspection))) => Read::Present(inspection),
            Ok(_) => Read::Absent,
            Err(why) => Read::Unread(why),
        }
    }

    /// The names of the folders in a directory.
    pub fn folders(&self, directory: &str) -> Result<Vec<String>, Unread> {
        let found = self.read(directory, Probe::Directory(directory.to_owned()))?;
        Ok(if let Some(Stored::Folders(names)) = found { names } else { Vec::new() })
    }

    fn read(&self, path: &str, probe: Probe) -> Result<Option<Stored>, Unread> {
        let is_file = matches!(probe, Probe::File(_));
        let found = self.view.stored(probe).known().and_then(|found| match found {
            None if is_local(path) => self.require_mount().map(|()| None),
            // To a request for a file, a missing bucket answers as a missing file does.
            None if is_file => self.view.stored(Probe::Directory(path.to_owned())).known().map(|_| None),
            found => Ok(found),
        });
        found.inspect_err(|why| self.view.do_without(STORAGE, why))
    }

    /// A local path is one in the job's pods. That it is missing here counts only if their volume is here too.
    fn require_mount(&self) -> Result<(), Unread> {
        for root in self.roots.iter().filter(|root| is_local(root)) {
            if self.view.stored(Probe::Directory(root.clone())).known()?.is_some() {
                return Ok(());
            }
        }
        Err(Unread::Failed("the job's volume is not mounted on this machine at the same path".to_owned()))
    }
}

/// Flink takes the path of the `_metadata` file for that of its folder.
fn folder_of(path: &str) -> &str {
    path.trim_end_matches('/').trim_end_matches("/_metadata")
}

pub fn is_local(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("file:")
}
