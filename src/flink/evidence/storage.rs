//! Looks into a job's state directories. Flink writes the `_metadata` file last, so it marks a complete restore point.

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
        match self.read(path, Probe::File(file)) {
            Ok(Some(Stored::File { written, header })) => Read::Present((written, header)),
            Ok(_) => Read::Absent,
            Err(why) => Read::Unread(why),
        }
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
        match self.read(directory, Probe::Directory(directory.to_owned()))? {
            Some(Stored::Folders(names)) => Ok(names),
            _ => Ok(Vec::new()),
        }
    }

    fn read(&self, path: &str, probe: Probe) -> Result<Option<Stored>, Unread> {
        self.find(path, probe).inspect_err(|why| self.view.do_without(STORAGE, why))
    }

    /// Returns `None` only where storage really shows that nothing is there.
    fn find(&self, path: &str, probe: Probe) -> Result<Option<Stored>, Unread> {
        let is_file = matches!(probe, Probe::File(_));
        if let Some(found) = self.view.stored(probe).known()? {
            return Ok(Some(found));
        }
        if is_local(path) {
            self.require_mount()?;
        } else if is_file {
            // A request for a file gets the same answer if the whole bucket is missing. A listing fails in that case.
            self.view.stored(Probe::Directory(path.to_owned())).known()?;
        }
        Ok(None)
    }

    /// A local path is a path in the job's pods. Its absence on this machine means something only if their volume is
    /// mounted here too.
    fn require_mount(&self) -> Result<(), Unread> {
        for root in self.roots.iter().filter(|root| is_local(root)) {
            if self.view.stored(Probe::Directory(root.clone())).known()?.is_some() {
                return Ok(());
            }
        }
        Err(Unread::Failed("the job's volume is not mounted on this machine at the same path".to_owned()))
    }
}

/// Flink accepts the path of a `_metadata` file in place of that of its folder.
fn folder_of(path: &str) -> &str {
    path.trim_end_matches('/').trim_end_matches("/_metadata")
}

pub fn is_local(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("file:")
}
