//! The files that a restore reads. They are grouped by directory, so that one listing checks all the files in it.

use std::collections::BTreeMap;

#[derive(Debug)]
pub struct Files {
    /// Where `_metadata` lies.
    own_directory: String,
    by_directory: BTreeMap<String, BTreeMap<String, StateFile>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StateFile {
    /// The file must be at least this long.
    pub bytes: u64,
    /// Merged files and changelogs may hold more than this restore point needs.
    pub may_be_longer: bool,
    /// Whether checkpoints share the file, and yet its path is relative to this checkpoint's own folder.
    pub is_shared_and_relative: bool,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    NotChecked,
    Missing,
    /// The file exists, and has this length.
    Found(u64),
}

impl StateFile {
    pub fn is_too_short(&self) -> bool {
        matches!(self.presence, Presence::Found(length) if length < self.bytes)
    }

    pub fn is_longer_than_expected(&self) -> bool {
        !self.may_be_longer && matches!(self.presence, Presence::Found(length) if length > self.bytes)
    }

    pub fn is_missing_or_short(&self) -> bool {
        self.presence == Presence::Missing || self.is_too_short()
    }
}

impl Files {
    pub(super) fn new(own_directory: &str) -> Self {
        Self { own_directory: own_directory.to_owned(), by_directory: BTreeMap::new() }
    }

    pub(super) fn add_relative(&mut self, name: &str, file: StateFile) {
        self.add(&format!("{}/{name}", self.own_directory), file);
    }

    /// Several handles may name one file. It must then be long enough for each.
    pub(super) fn add(&mut self, path: &str, file: StateFile) {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let files = self.by_directory.entry(directory.to_owned()).or_default();
        let known = files.entry(name.to_owned()).or_insert(file);
        known.bytes = known.bytes.max(file.bytes);
        known.may_be_longer |= file.may_be_longer;
    }

    pub fn count(&self) -> usize {
        self.by_directory.values().map(BTreeMap::len).sum()
    }

    pub fn all(&self) -> impl Iterator<Item = &StateFile> {
        self.by_directory.values().flat_map(BTreeMap::values)
    }

    /// The files that `is_wanted` accepts, each with its path.
    pub fn with_paths(&self, is_wanted: fn(&StateFile) -> bool) -> impl Iterator<Item = (String, &StateFile)> {
        self.by_directory.iter().flat_map(move |(directory, files)| {
            let wanted = files.iter().filter(move |(_, file)| is_wanted(file));
            wanted.map(move |(name, file)| (format!("{directory}/{name}"), file))
        })
    }

    /// The directories that hold state files, except for the one in which `_metadata` lies.
    pub fn other_directories(&self) -> impl Iterator<Item = &str> {
        self.by_directory.keys().map(String::as_str).filter(|directory| *directory != self.own_directory)
    }

    /// Each directory with its files by name, so that the caller can record what a listing of it shows.
    pub fn directories_mut(&mut self) -> impl Iterator<Item = (&String, &mut BTreeMap<String, StateFile>)> {
        self.by_directory.iter_mut()
    }
}
