//! Reads the end of the file, which tells a savepoint from a checkpoint. It is one serialized Java object, and only
//! the parts of that format which Flink uses are supported.

use std::io::BufRead;

use super::fault::Fault;
use super::input::{Input, ReadError};

const STREAM_MAGIC: [u8; 4] = [0xac, 0xed, 0x00, 0x05];
/// The trailers that Flink writes are under 1,000 bytes long, and five levels deep.
const MAX_BYTES: u64 = 64 << 10;
const MAX_DEPTH: usize = 16;

const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const END_OF_CLASS: u8 = 0x78;
const ENUM: u8 = 0x7e;

const BOOLEAN_FIELD: u8 = b'Z';
const OBJECT_FIELD: u8 = b'L';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Checkpoint,
    Savepoint(Option<SavepointFormat>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SavepointFormat {
    Canonical,
    Native,
}

enum JavaValue {
    /// A string, or the name of an enum's constant.
    Text(String),
    Class(Vec<Field>),
    Object(Vec<(String, JavaValue)>),
    Other,
}

struct Field {
    name: String,
    is_boolean: bool,
}

/// `None` if the trailer does not state the kind, or does so in an unknown form. That is harmless, because the trailer
/// names no file that a restore needs.
pub fn read(input: &mut Input<impl BufRead>) -> Result<Option<Kind>, ReadError> {
    if input.array()? != STREAM_MAGIC || input.bytes_left() > MAX_BYTES {
        return Err(input.not_understood("an unknown ending"));
    }
    match read_value(input, 0) {
        Ok(properties) => Ok(kind_in(&properties)),
        Err(ReadError::Fault(Fault::NotUnderstood(_))) => Ok(None),
        Err(error) => Err(error),
    }
}

fn kind_in(properties: &JavaValue) -> Option<Kind> {
    let snapshot_type = properties.field("checkpointType")?;
    let format = match snapshot_type.field("formatType").and_then(JavaValue::text) {
        Some("CANONICAL") => Some(SavepointFormat::Canonical),
        Some("NATIVE") => Some(SavepointFormat::Native),
        _ => None,
    };
    match snapshot_type.field("name")?.text()? {
        "Checkpoint" | "Full Checkpoint" => Some(Kind::Checkpoint),
        "Savepoint" | "Suspend Savepoint" | "Terminate Savepoint" => Some(Kind::Savepoint(format)),
        _ => None,
    }
}

fn read_value(input: &mut Input<impl BufRead>, depth: usize) -> Result<JavaValue, ReadError> {
    if depth == MAX_DEPTH {
        return Err(input.not_understood("objects nested too deeply"));
    }
    match input.byte()? {
        NULL => Ok(JavaValue::Other),
        REFERENCE => {
            input.skip_ints(1)?;
            Ok(JavaValue::Other)
        }
        STRING => Ok(JavaValue::Text(input.text()?)),
        CLASS => read_class(input, depth + 1),
        OBJECT => read_object(input, depth + 1),
        ENUM => {
            read_value(input, depth + 1)?; // its class
            read_value(input, depth + 1)
        }
        _ => Err(input.not_understood("an unknown kind of value")),
    }
}

fn read_class(input: &mut Input<impl BufRead>, depth: usize) -> Result<JavaValue, ReadError> {
    input.skip_text()?; // its name
    input.skip(9)?; // its version and flags
    let mut fields = Vec::new();
    for _ in 0..input.short()? {
        let type_code = input.byte()?;
        let name = input.text()?;
        match type_code {
            BOOLEAN_FIELD => {}
            OBJECT_FIELD => {
                read_value(input, depth)?; // the name of its class
            }
            _ => return Err(input.not_understood("an unknown type of field")),
        }
        fields.push(Field { name, is_boolean: type_code == BOOLEAN_FIELD });
    }
    if input.byte()? != END_OF_CLASS {
        return Err(input.not_understood("an annotated class"));
    }
    // The fields of a superclass would come first in each object.
    let superclass = read_value(input, depth)?;
    if matches!(superclass, JavaValue::Class(inherited) if !inherited.is_empty()) {
        return Err(input.not_understood("a class that inherits fields"));
    }
    Ok(JavaValue::Class(fields))
}

fn read_object(input: &mut Input<impl BufRead>, depth: usize) -> Result<JavaValue, ReadError> {
    let JavaValue::Class(fields) = read_value(input, depth)? else {
        return Err(input.not_understood("an object without its class"));
    };
    let mut values = Vec::new();
    for field in fields {
        if field.is_boolean {
            input.skip(1)?;
        } else {
            values.push((field.name, read_value(input, depth)?));
        }
    }
    Ok(JavaValue::Object(values))
}

impl JavaValue {
    fn field(&self, wanted: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}
