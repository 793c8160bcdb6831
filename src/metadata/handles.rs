//! Flink's state handles, which say where each piece of an operator's state is.
//!
//! Each handle begins with a tag. None states its own length, so an unknown tag cannot be skipped and ends the reading.

use std::collections::BTreeSet;
use std::io::BufRead;

use super::files::{Files, Presence, StateFile};
use super::input::{Input, ReadError};

const FIRST_VERSION_WITH_CHANNEL_TAGS: u32 = 6;
/// Real files nest a handle once or twice.
const MAX_DEPTH: usize = 16;
/// The names of states only help a person to tell operators apart, so a few are enough.
const MAX_STATE_NAMES: usize = 8;

const NOTHING: u8 = 0;

mod stream_tag {
    pub const INLINE: u8 = 1;
    pub const ABSOLUTE: u8 = 2;
    pub const KEY_GROUPS: u8 = 3;
    pub const RELATIVE: u8 = 6;
    pub const SEGMENT: u8 = 15;
    pub const EMPTY_SEGMENT: u8 = 16;
}

mod operator_tag {
    pub const PLAIN: u8 = 4;
    pub const MERGED: u8 = 17;
}

mod keyed_tag {
    pub const OLD_FULL: u8 = 3;
    pub const OLD_INCREMENTAL: u8 = 5;
    pub const CANONICAL: u8 = 7;
    pub const OLD_CHANGELOG: u8 = 8;
    pub const INLINE_CHANGES: u8 = 9;
    pub const OLD_CHANGES_IN_FILES: u8 = 10;
    pub const INCREMENTAL: u8 = 11;
    pub const FULL: u8 = 12;
    pub const CHANGES_IN_FILES: u8 = 13;
    pub const CHANGELOG: u8 = 14;
}

mod channel_tag {
    pub const INPUT: u8 = 1;
    pub const OUTPUT: u8 = 2;
    pub const MERGED_INPUT: u8 = 3;
    pub const MERGED_OUTPUT: u8 = 4;
}

/// What a stream is used for. That decides what can be expected of its file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StreamRole {
    Other,
    SharedFile,
    Changelog,
}

/// The size of a handle, or `None` where the file has none in its place.
type Size = Option<u64>;

/// Reads the state handles of one operator, and adds up their sizes.
pub struct Handles<'a, R> {
    pub input: &'a mut Input<R>,
    version: u32,
    files: &'a mut Files,
    pub state_bytes: u64,
    pub has_state: bool,
    pub state_names: BTreeSet<String>,
}

impl<'a, R: BufRead> Handles<'a, R> {
    pub fn new(input: &'a mut Input<R>, version: u32, files: &'a mut Files) -> Self {
        Self { input, version, files, state_bytes: 0, has_state: false, state_names: BTreeSet::new() }
    }

    pub fn coordinator(&mut self) -> Result<(), ReadError> {
        let size = self.stream(StreamRole::Other)?;
        self.add(size);
        Ok(())
    }

    pub fn subtask(&mut self) -> Result<(), ReadError> {
        let index = self.input.int()?;
        let is_finished = index < 0;
        if is_finished {
            return Ok(());
        }
        // Each kind comes twice: managed and raw state, and then input and output channels.
        for _ in 0..2 {
            if self.input.int()? != 0 {
                let size = self.operator_state()?;
                self.add(size);
            }
        }
        for _ in 0..2 {
            let size = self.keyed_state(0)?;
            self.add(size);
        }
        for _ in 0..2 {
            for _ in 0..self.input.count()? {
                let size = self.channel()?;
                self.add(Some(size));
            }
        }
        Ok(())
    }

    fn add(&mut self, size: Size) {
        self.has_state |= size.is_some();
        self.state_bytes = sum(self.state_bytes, size);
    }

    fn stream(&mut self, role: StreamRole) -> Result<Size, ReadError> {
        for _ in 0..MAX_DEPTH {
            let tag = self.input.byte()?;
            if tag != stream_tag::KEY_GROUPS {
                return self.innermost_stream(tag, role);
            }
            self.skip_key_group_offsets()?;
        }
        Err(self.input.not_understood("streams nested too deeply"))
    }

    fn innermost_stream(&mut self, tag: u8, role: StreamRole) -> Result<Size, ReadError> {
        let file = |bytes| StateFile {
            bytes,
            may_be_longer: role == StreamRole::Changelog,
            is_shared_and_relative: false,
            presence: Presence::NotChecked,
        };
        match tag {
            NOTHING => Ok(None),
            stream_tag::INLINE => {
                // The label may look like a path, but no such file exists.
                self.input.skip_text()?;
                Ok(Some(self.input.skip_blob()?))
            }
            stream_tag::ABSOLUTE => {
                let size = self.input.size()?;
                let path = self.input.text()?;
                self.files.add(&path, file(size));
                Ok(Some(size))
            }
            stream_tag::RELATIVE => {
                let name = self.input.text()?;
                let size = self.input.size()?;
                let is_shared_and_relative = role == StreamRole::SharedFile;
                self.files.add_relative(&name, StateFile { is_shared_and_relative, ..file(size) });
                Ok(Some(size))
            }
            stream_tag::SEGMENT => {
                let start = self.input.size()?;
                let size = self.input.size()?;
                self.input.skip_ints(1)?; // its scope
                let path = self.input.text()?;
                self.input.skip_text()?; // its id
                self.files.add(&path, StateFile { may_be_longer: true, ..file(start.saturating_add(size)) });
                Ok(Some(size))
            }
            stream_tag::EMPTY_SEGMENT => Ok(Some(0)),
            _ => Err(self.unknown("stream", tag)),
        }
    }

    fn operator_state(&mut self) -> Result<Size, ReadError> {
        let tag = self.input.byte()?;
        match tag {
            NOTHING => return Ok(None),
            operator_tag::PLAIN | operator_tag::MERGED => {}
            _ => return Err(self.unknown("operator state", tag)),
        }
        for _ in 0..self.input.count()? {
            let name = self.input.text()?;
            if self.state_names.len() < MAX_STATE_NAMES {
                self.state_names.insert(name);
            }
            self.input.skip(1)?; // how it is spread over subtasks
            self.input.skip_list_of_longs()?;
        }
        if tag == operator_tag::MERGED {
            // Two directories, which a restore does not read, and whether the state is empty.
            self.input.skip_text()?;
            self.input.skip_text()?;
            self.input.skip(1)?;
        }
        Ok(Some(self.stream(StreamRole::Other)?.unwrap_or(0)))
    }

    fn keyed_state(&mut self, depth: usize) -> Result<Size, ReadError> {
        if depth == MAX_DEPTH {
            return Err(self.input.not_understood("keyed state nested too deeply"));
        }
        let tag = self.input.byte()?;
        let size = match tag {
            NOTHING => return Ok(None),
            keyed_tag::CANONICAL | keyed_tag::FULL | keyed_tag::OLD_FULL => self.full_snapshot(tag)?,
            keyed_tag::INCREMENTAL | keyed_tag::OLD_INCREMENTAL => self.incremental_snapshot(tag)?,
            keyed_tag::CHANGELOG | keyed_tag::OLD_CHANGELOG => self.changelog(tag, depth)?,
            keyed_tag::CHANGES_IN_FILES | keyed_tag::OLD_CHANGES_IN_FILES => self.changes_in_files(tag)?,
            keyed_tag::INLINE_CHANGES => self.inline_changes()?,
            _ => return Err(self.unknown("keyed state", tag)),
        };
        Ok(Some(size))
    }

    fn full_snapshot(&mut self, tag: u8) -> Result<u64, ReadError> {
        self.skip_key_group_offsets()?;
        let size = self.stream(StreamRole::Other)?.unwrap_or(0);
        if tag == keyed_tag::FULL {
            self.input.skip_text()?; // its id
        }
        Ok(size)
    }

    /// The files of RocksDB or ForSt.
    fn incremental_snapshot(&mut self, tag: u8) -> Result<u64, ReadError> {
        self.input.skip_longs(1)?; // the checkpoint's number
        self.input.skip_text()?; // the backend's id
        self.skip_key_group_range()?;
        if tag == keyed_tag::INCREMENTAL {
            self.input.skip_longs(1)?; // how much of it this checkpoint wrote
        }
        let mut size = self.stream(StreamRole::Other)?.unwrap_or(0);
        for role in [StreamRole::SharedFile, StreamRole::Other] {
            for _ in 0..self.input.count()? {
                self.input.skip_text()?; // the database's own name for the file
                size = sum(size, self.stream(role)?);
            }
        }
        if tag == keyed_tag::INCREMENTAL {
            self.input.skip_text()?; // its id
        }
        Ok(size)
    }

    fn changelog(&mut self, tag: u8, depth: usize) -> Result<u64, ReadError> {
        self.skip_key_group_range()?;
        self.input.skip_longs(1)?; // how much of it this checkpoint wrote
        let mut size = 0;
        // The base, and then the changes since.
        for _ in 0..2 {
            for _ in 0..self.input.count()? {
                size = sum(size, self.keyed_state(depth + 1)?);
            }
        }
        self.input.skip_longs(1)?; // the number of the base
        if tag == keyed_tag::CHANGELOG {
            self.input.skip_longs(1)?; // the checkpoint's number
        }
        self.input.skip_text()?; // its id
        Ok(size)
    }

    fn changes_in_files(&mut self, tag: u8) -> Result<u64, ReadError> {
        self.skip_key_group_range()?;
        for _ in 0..self.input.count()? {
            self.input.skip_longs(1)?; // an offset
            self.stream(StreamRole::Changelog)?;
        }
        let size = self.input.size()?;
        self.input.skip_longs(1)?; // how much of it this checkpoint wrote
        self.input.skip_text()?; // its id
        if tag == keyed_tag::CHANGES_IN_FILES {
            self.input.skip_text()?; // the kind of storage
        }
        Ok(size)
    }

    fn inline_changes(&mut self) -> Result<u64, ReadError> {
        self.skip_key_group_range()?;
        self.input.skip_longs(2)?; // the first and last sequence number
        let mut size = 0;
        for _ in 0..self.input.count()? {
            self.input.skip_ints(1)?; // the key group
            size += self.input.skip_blob()?;
        }
        self.input.skip_text()?; // its id
        Ok(size)
    }

    /// Reads the in-flight records of an unaligned checkpoint. Many channels share a stream, so each states its own size.
    fn channel(&mut self) -> Result<u64, ReadError> {
        let has_tag = self.version >= FIRST_VERSION_WITH_CHANNEL_TAGS;
        let tag = if has_tag { self.input.byte()? } else { channel_tag::INPUT };
        match tag {
            channel_tag::INPUT | channel_tag::OUTPUT => {
                self.input.skip_ints(3)?; // which channel it is
                self.input.skip_list_of_longs()?;
                let size = self.input.size()?;
                self.stream(StreamRole::Other)?;
                Ok(size)
            }
            channel_tag::MERGED_INPUT | channel_tag::MERGED_OUTPUT => {
                self.input.skip_ints(1)?; // the subtask
                let size = self.input.size()?;
                self.stream(StreamRole::Other)?;
                self.input.skip_blob()?; // the offsets of its channels
                Ok(size)
            }
            _ => Err(self.unknown("channel state", tag)),
        }
    }

    fn skip_key_group_range(&mut self) -> Result<(), ReadError> {
        self.input.skip_ints(2)
    }

    fn skip_key_group_offsets(&mut self) -> Result<(), ReadError> {
        self.input.skip_ints(1)?;
        self.input.skip_list_of_longs()
    }

    fn unknown(&self, what: &str, tag: u8) -> ReadError {
        self.input.not_understood(&format!("an unknown kind of {what} ({tag})"))
    }
}

fn sum(total: u64, size: Size) -> u64 {
    total.saturating_add(size.unwrap_or(0))
}
