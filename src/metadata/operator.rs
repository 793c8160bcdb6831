//! Reads one operator of the job, with the total size of its state.

use std::collections::BTreeSet;
use std::io::BufRead;

use super::files::Files;
use super::handles::Handles;
use super::input::{Input, ReadError};

const FIRST_VERSION_WITH_NAMES: u32 = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operator {
    /// 32 hex digits, as in Flink's messages.
    pub id: String,
    /// Flink 1 stores neither the uid nor the name.
    pub uid: Option<String>,
    pub name: Option<String>,
    pub parallelism: i32,
    pub max_parallelism: i32,
    pub state_bytes: u64,
    /// If so, Flink refuses to restore into a job that lacks this operator. It can be true even with zero bytes.
    pub has_state: bool,
    pub is_finished: bool,
    /// What the job's code calls its operator states. The names of keyed states are not in this file.
    pub state_names: BTreeSet<String>,
}

pub fn read(input: &mut Input<impl BufRead>, version: u32, files: &mut Files) -> Result<Operator, ReadError> {
    let mut name = None;
    let mut uid = None;
    if version >= FIRST_VERSION_WITH_NAMES {
        name = Some(input.text()?).filter(|name| !name.is_empty());
        uid = Some(input.text()?).filter(|uid| !uid.is_empty());
    }
    let id = format!("{:032x}", u128::from_be_bytes(input.array()?));
    let parallelism = input.int()?;
    let max_parallelism = input.int()?;

    let mut handles = Handles::new(input, version, files);
    handles.coordinator()?;
    // In place of the count, a finished operator has a negative number.
    let subtasks = handles.input.int()?;
    for _ in 0..subtasks {
        handles.subtask()?;
    }
    let is_finished = subtasks < 0;
    let Handles { state_bytes, has_state, state_names, .. } = handles;
    Ok(Operator { id, uid, name, parallelism, max_parallelism, state_bytes, has_state, is_finished, state_names })
}
