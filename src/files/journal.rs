//! The folder of journals and their format, which `docs/formats.md` describes. These types are the format: no other
//! type is stored.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored::StoredRef;
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::ObjectRef;

pub const REPAIR_FORMAT: u32 = 1;
/// The format of an action's journal. An `undo` that knows only format 1 would put a nonce back, so it must not open
/// one.
pub const ACTION_FORMAT: u32 = 2;
/// The verb of a rehearsal's journal.
pub const REHEARSE: &str = "rehearse";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    pub format_version: u32,
    pub id: String,
    pub created_at: Timestamp,
    pub cluster: ClusterIdentity,
    pub subject: StoredRef,
    pub subject_uid: Option<String>,
    pub fixes: Vec<String>,
    /// The faults that the subject had before.
    pub faults: Vec<String>,
    /// The journal that this one takes back, if it records an undo.
    pub undoes: Option<String>,
    pub irreversible: Vec<String>,
    pub entries: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<StoredOrder>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredOrder {
    pub verb: String,
    /// A digest of what the user chose, by which a second run recognizes the same command.
    pub intent: String,
    pub started: Timestamp,
    pub job: StoredRef,
    pub edit: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closing: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_job: Option<StoredNewJob>,
    pub direct: bool,
    pub savepoint: Option<StoredSavepoint>,
    /// What named the restore point before the savepoint was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named_by: Option<StoredWitness>,
    pub way_back: Option<String>,
    /// Whether a run has seen it to its end.
    pub ended: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredNewJob {
    pub object: StoredRef,
    pub manifest: Value,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StoredSavepoint {
    Resource(String),
    Nonce(i64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StoredWitness {
    History,
    Flink,
}

#[derive(Serialize, Deserialize)]
pub struct ClusterIdentity {
    pub server: String,
    /// The uid of `kube-system` where it can be read. Unlike the address, it survives a new tunnel.
    pub uid: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub object: StoredRef,
    #[serde(flatten)]
    pub action: StoredAction,
    pub wakes: bool,
    /// The whole object, as the write's precondition names it, or as it was created.
    pub before: Value,
    /// False if the write was about to be sent and its answer never came.
    pub confirmed: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum StoredAction {
    Patch { part: StoredPart, patch: Value },
    Create,
    Delete,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StoredPart {
    Main,
    Status,
}

impl Journal {
    /// The command that wrote it.
    pub fn command(&self) -> &str {
        match &self.order {
            Some(order) => &order.verb,
            None if self.undoes.is_some() => "undo",
            None => "repair",
        }
    }

    /// A rehearsal has a journal for the objects that it creates, and changes nothing of its subject.
    pub fn is_rehearsal(&self) -> bool {
        self.command() == REHEARSE
    }

    /// The command, with what it was to put right.
    pub fn deed(&self) -> String {
        if self.fixes.is_empty() {
            return self.command().to_owned();
        }
        format!("{} for {}", self.command(), self.fixes.join(", "))
    }

    pub fn subject(&self) -> ObjectRef {
        self.subject.clone().into()
    }
}

impl Entry {
    pub fn object(&self) -> ObjectRef {
        self.object.clone().into()
    }
}

impl ClusterIdentity {
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(mine), Some(theirs)) => mine == theirs,
            _ => self.server == other.server,
        }
    }
}

/// The folder of journals, one file each.
pub struct JournalDir(PathBuf);

impl JournalDir {
    pub fn new(folder: Option<PathBuf>) -> Result<Self> {
        match folder.or_else(default_folder) {
            Some(folder) => Ok(Self(folder)),
            None => Err(Error::system("there is no home folder for the journal").hint("pass --journal-dir")),
        }
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// Replaces the journal's file in one step, readable by its owner only, and waits for the disk. A journal with no
    /// entries is removed.
    pub fn save(&self, journal: &Journal) -> Result<()> {
        let path = self.path(&journal.id);
        let saved = if journal.entries.is_empty() { fs::remove_file(&path) } else { self.write(&path, journal) };
        saved.map_err(|error| Error::system(format!("cannot write the journal in {}: {error}", self.0.display())))
    }

    fn write(&self, path: &Path, journal: &Journal) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.0)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&serde_json::to_vec_pretty(journal)?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        #[cfg(unix)]
        fs::File::open(&self.0)?.sync_all()?;
        Ok(())
    }

    pub fn load(&self, id: &str) -> Result<Journal> {
        let path = self.path(id);
        if !path.exists() {
            return Err(
                Error::usage(format!("there is no journal {id:?} in {}", self.0.display())).hint("see undo --list")
            );
        }
        read(&path).map_err(|error| error.about(format!("journal {}", path.display())))
    }

    /// Like [`Self::all`], without the journals of rehearsals.
    pub fn of_changes(&self) -> Result<(Vec<Journal>, Vec<Error>)> {
        let (mut journals, errors) = self.all()?;
        journals.retain(|journal| !journal.is_rehearsal());
        Ok((journals, errors))
    }

    /// Every journal, oldest first, and an error for each that cannot be read.
    pub fn all(&self) -> Result<(Vec<Journal>, Vec<Error>)> {
        let listed = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Default::default()),
            listed => listed.map_err(|error| Error::system(format!("{}: {error}", self.0.display())))?,
        };
        let mut journals = Vec::new();
        let mut errors = Vec::new();
        for entry in listed.flatten() {
            let file_name = entry.file_name();
            let file_name = file_name.to_string_lossy();
            let Some(id) = file_name.strip_suffix(".json") else { continue };
            match self.load(id) {
                Ok(journal) => journals.push(journal),
                Err(error) => errors.push(error),
            }
        }
        journals.sort_by_key(|journal| journal.created_at);
        Ok((journals, errors))
    }
}

fn default_folder() -> Option<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir)?;
    Some(state.join(env!("CARGO_PKG_NAME")))
}

fn read(path: &Path) -> Result<Journal> {
    let damaged = |error: serde_json::Error| Error::input(error.to_string());
    let bytes = fs::read(path).map_err(|error| Error::system(error.to_string()))?;
    let value: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    let version = &value["formatVersion"];
    if version.is_null() {
        return Err(Error::input("it has no formatVersion, so it is not a journal"));
    }
    if *version != REPAIR_FORMAT && *version != ACTION_FORMAT {
        let message = format!("its format version is {version}, and this release reads up to {ACTION_FORMAT}");
        return Err(Error::input(message).hint("upgrade the plugin"));
    }
    serde_json::from_value(value).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_written_as_its_first_release_wrote_it() {
        for version in ["v1", "v2"] {
            let released =
                JournalDir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/journals").join(version));
            let journal = released.all().unwrap().0.remove(0);
            let folder = tempfile::tempdir().unwrap();
            let copy = JournalDir(folder.path().to_owned());
            copy.save(&journal).unwrap();
            let [old, new] = [released, copy].map(|folder| fs::read_to_string(folder.path(&journal.id)).unwrap());
            assert_eq!(new, old.trim_end());
        }
    }
}
