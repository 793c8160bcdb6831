//! The record of a repair on disk, written before each write to the cluster. `docs/journal.md` describes it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::analysis::plan::{Action, Plan, Step};
use crate::base::error::{Error, Result};
use crate::base::time::Timestamp;
use crate::snapshot::ObjectRef;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    format_version: u32,
    pub id: String,
    pub created_at: Timestamp,
    pub cluster: ClusterIdentity,
    pub subject: ObjectRef,
    pub subject_uid: Option<String>,
    pub fixes: Vec<String>,
    /// The faults that the subject had before.
    pub faults: Vec<String>,
    /// The journal that this one takes back, if it records an undo.
    pub undoes: Option<String>,
    pub irreversible: Vec<String>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClusterIdentity {
    pub server: String,
    /// The uid of `kube-system` where it can be read. Unlike the address, it survives a new tunnel.
    pub uid: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub object: ObjectRef,
    #[serde(flatten)]
    pub action: Action,
    pub wakes: bool,
    /// The whole object, as the write's precondition names it.
    pub before: Value,
    /// False if the write was about to be sent and its answer never came.
    pub confirmed: bool,
}

impl ClusterIdentity {
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(mine), Some(theirs)) => mine == theirs,
            _ => self.server == other.server,
        }
    }
}

impl Journal {
    pub fn new(plan: &Plan, cluster: ClusterIdentity, faults: Vec<String>, undoes: Option<String>) -> Self {
        let created_at = Timestamp::now();
        let salt = Sha256::digest(format!("{created_at} {} {}", std::process::id(), plan.subject.place()));
        Self {
            format_version: FORMAT_VERSION,
            id: format!("{}-{:.6}", created_at.strftime("%Y%m%d-%H%M%S"), format!("{salt:x}")),
            created_at,
            cluster,
            subject: plan.subject.clone(),
            subject_uid: plan.subject_uid.clone(),
            fixes: plan.fixes.iter().map(|cause| cause.id.to_owned()).collect(),
            faults,
            undoes,
            irreversible: plan.irreversible.clone(),
            entries: Vec::new(),
        }
    }
}

impl From<&Step> for Entry {
    fn from(step: &Step) -> Self {
        let (object, before) = (step.object.id().clone(), step.object.value().clone());
        Self { object, action: step.action.clone(), wakes: step.wakes, before, confirmed: false }
    }
}

/// The folder of journals, one file each.
pub struct JournalDir(PathBuf);

impl JournalDir {
    pub fn new(folder: Option<PathBuf>) -> Result<Self> {
        let default = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join(env!("CARGO_PKG_NAME")));
        folder
            .or_else(default)
            .map(Self)
            .ok_or_else(|| Error::new("there is no home folder for the journal: pass --journal-dir"))
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// Replaces the journal's file in one step, readable by its owner only, and waits for the disk.
    pub fn save(&self, journal: &Journal) -> Result<()> {
        let path = self.path(&journal.id);
        let saved = if journal.entries.is_empty() { fs::remove_file(&path) } else { self.write(&path, journal) };
        saved.map_err(|error| Error::new(format!("cannot write the journal in {}: {error}", self.0.display())))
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
            return Err(Error::new(format!("there is no journal {id:?} in {}; see undo --list", self.0.display())));
        }
        read(&path).map_err(|reason| Error::new(format!("journal {}: {reason}", path.display())))
    }

    /// Every journal, oldest first, and an error for each that cannot be read.
    pub fn all(&self) -> Result<(Vec<Journal>, Vec<Error>)> {
        let listed = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Default::default()),
            listed => listed.map_err(|error| Error::new(format!("{}: {error}", self.0.display())))?,
        };
        let (mut journals, mut errors) = (Vec::new(), Vec::new());
        for entry in listed.flatten() {
            match entry.file_name().to_string_lossy().strip_suffix(".json").map(|id| self.load(id)) {
                Some(Ok(journal)) => journals.push(journal),
                Some(Err(error)) => errors.push(error),
                None => {}
            }
        }
        journals.sort_by_key(|journal| journal.created_at);
        Ok((journals, errors))
    }
}

fn read(path: &Path) -> Result<Journal, Box<dyn std::error::Error>> {
    let value: Value = serde_json::from_slice(&fs::read(path)?)?;
    match &value["formatVersion"] {
        version if *version == FORMAT_VERSION => Ok(serde_json::from_value(value)?),
        Value::Null => Err("it has no formatVersion, so it is not a journal".into()),
        version => {
            Err(format!("its format version is {version}, and this release reads {FORMAT_VERSION}; upgrade the plugin")
                .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_is_written_as_the_first_release_wrote_it() {
        let released = JournalDir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/journals/v1"));
        let journal = released.all().unwrap().0.remove(0);
        let folder = tempfile::tempdir().unwrap();
        let copy = JournalDir(folder.path().to_owned());
        copy.save(&journal).unwrap();
        let [old, new] = [released, copy].map(|folder| fs::read_to_string(folder.path(&journal.id)).unwrap());
        assert_eq!(new, old.trim_end());
    }
}
