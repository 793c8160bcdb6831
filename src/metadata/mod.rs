//! Reads the `_metadata` file of a Flink savepoint or checkpoint: its operators, and the files that a restore needs.
//!
//! The file is read once, from front to back. Small state is stored inside it, and that is the user's data, so it is
//! skipped and never kept. This folder uses nothing else of the crate, so a fuzzer can build it alone.

mod fault;
mod files;
mod handles;
mod input;
mod operator;
mod trailer;

use std::io::{self, BufRead};
use std::ops::RangeInclusive;

pub use fault::Fault;
pub use files::{Files, Presence, StateFile};
use input::{Input, ReadError};
pub use operator::Operator;
pub use trailer::{Kind, SavepointFormat};

const KNOWN_VERSIONS: RangeInclusive<u32> = 3..=6;
const FIRST_VERSION_WITH_TRAILER: u32 = 4;
const MASTER_STATE_MAGIC: [u8; 4] = [0xc9, 0x6b, 0x16, 0x96];
/// Far more than any job has. It bounds the memory that a file can claim.
const MAX_OPERATORS: usize = 100_000;

/// How far a file could be read.
#[derive(Debug)]
pub struct Reading {
    /// `None` if it does not begin as a `_metadata` file does.
    pub header: Option<MetadataHeader>,
    pub metadata: Result<Metadata, Fault>,
}

#[derive(Debug)]
pub struct Metadata {
    /// `None` if the file does not say.
    pub kind: Option<Kind>,
    /// In the order of the file.
    pub operators: Vec<Operator>,
    pub files: Files,
}

/// The first bytes of a `_metadata` file. They hold nothing of the user's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MetadataHeader {
    pub format_version: u32,
    /// The checkpoints and savepoints of a job share one counter, which continues after a restore.
    pub checkpoint_id: u64,
}

impl MetadataHeader {
    pub const LENGTH: u64 = 16;
    const MAGIC: [u8; 4] = [0x49, 0x60, 0x67, 0x2d];

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (version, rest) = bytes.strip_prefix(&Self::MAGIC)?.split_first_chunk()?;
        Some(Self {
            format_version: u32::from_be_bytes(*version),
            checkpoint_id: u64::from_be_bytes(*rest.first_chunk()?),
        })
    }

    pub fn is_of_known_version(self) -> bool {
        KNOWN_VERSIONS.contains(&self.format_version)
    }
}

/// Reads a file of `length` bytes that lies in `directory`.
///
/// An error means that `source` failed, and says nothing about whether the file is sound.
pub fn read(source: impl BufRead, length: u64, directory: &str) -> io::Result<Reading> {
    let mut input = Input::new(source, length);
    let header = match read_header(&mut input) {
        Ok(header) => header,
        Err(ReadError::Fault(fault)) => return Ok(Reading { header: None, metadata: Err(fault) }),
        Err(ReadError::Io(error)) => return Err(error),
    };
    let metadata = match read_body(&mut input, header, directory) {
        Ok(metadata) => Ok(metadata),
        Err(ReadError::Fault(fault)) => Err(fault),
        Err(ReadError::Io(error)) => return Err(error),
    };
    Ok(Reading { header: Some(header), metadata })
}

fn read_header(input: &mut Input<impl BufRead>) -> Result<MetadataHeader, ReadError> {
    if input.array()? != MetadataHeader::MAGIC {
        return Err(ReadError::Fault(Fault::Damaged("does not begin as Flink's do".to_owned())));
    }
    let format_version = u32::from_be_bytes(input.array()?);
    let checkpoint_id = u64::from_be_bytes(input.array()?);
    Ok(MetadataHeader { format_version, checkpoint_id })
}

fn read_body(input: &mut Input<impl BufRead>, header: MetadataHeader, directory: &str) -> Result<Metadata, ReadError> {
    let version = header.format_version;
    if !header.is_of_known_version() {
        let (oldest, newest) = KNOWN_VERSIONS.into_inner();
        let why = format!("is in format {version}, and this plugin knows formats {oldest} to {newest}");
        return Err(ReadError::Fault(Fault::NotUnderstood(why)));
    }
    if i64::try_from(header.checkpoint_id).is_err() {
        return Err(input.damaged("a negative checkpoint number"));
    }
    skip_master_states(input)?;

    let count = input.count()?;
    let mut operators = Vec::new();
    let mut files = Files::new(directory);
    for _ in 0..count {
        if operators.len() == MAX_OPERATORS {
            return Err(input.not_understood(&format!("more than {MAX_OPERATORS} operators")));
        }
        operators.push(operator::read(input, version, &mut files)?);
    }
    let kind = if version >= FIRST_VERSION_WITH_TRAILER { trailer::read(input)? } else { None };
    Ok(Metadata { kind, operators, files })
}

/// Master states belong to checkpoint hooks in the JobManager. They name no files, so they are of no interest here.
fn skip_master_states(input: &mut Input<impl BufRead>) -> Result<(), ReadError> {
    for _ in 0..input.count()? {
        if input.array()? != MASTER_STATE_MAGIC {
            return Err(input.damaged("a malformed master state"));
        }
        input.skip_blob()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
