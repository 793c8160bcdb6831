//! The end of the file, which tells a savepoint from a checkpoint. It is one object in Java's serialization, of which
//! this reads only the forms that Flink uses.

use std::io::BufRead;

use super::Fault;
use super::input::{Input, Stop};

const STREAM_MAGIC: [u8; 4] = [0xac, 0xed, 0x00, 0x05];
/// Flink's are under 1,000 bytes long, and five levels deep.
const MAX_BYTES: u64 = 64 << 10;
const MAX_DEPTH: usize = 16;

const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const END_OF_CLASS: u8 = 0x78;
const ENUM: u8 = 0x7e;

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

enum Value {
    /// A string, or the name of an enum's constant.
    Text(String),
    Class(Vec<Field>),
    Object(Vec<(String, Value)>),
    Other,
}

struct Field {
    name: String,
    is_boolean: bool,
}

/// `None` if the file does not say, or says it in a form that is not known. A restore needs no file that is named here.
pub fn read(input: &mut Input<impl BufRead>) -> Result<Option<Kind>, Stop> {
    if input.array()? != STREAM_MAGIC || input.bytes_left() > MAX_BYTES {
        return Err(input.not_understood("an unknown ending"));
    }
    match value(input, 0) {
        Ok(properties) => Ok(kind(&properties)),
        Err(Stop::Fault(Fault::NotUnderstood(_))) => Ok(None),
        Err(stop) => Err(stop),
    }
}

fn kind(properties: &Value) -> Option<Kind> {
    let snapshot_type = properties.field("checkpointType")?;
    let format = match snapshot_type.field("formatType").and_then(Value::text) {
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

fn value(input: &mut Input<impl BufRead>, depth: usize) -> Result<Value, Stop> {
    if depth == MAX_DEPTH {
        return Err(input.not_understood("objects nested too deeply"));
    }
    match input.byte()? {
        NULL => Ok(Value::Other),
        REFERENCE => {
            input.skip_ints(1)?;
            Ok(Value::Other)
        }
        STRING => Ok(Value::Text(input.text()?)),
        CLASS => class(input, depth + 1),
        OBJECT => object(input, depth + 1),
        ENUM => {
            value(input, depth + 1)?; // its class
            value(input, depth + 1)
        }
        _ => Err(input.not_understood("an unknown kind of value")),
    }
}

fn class(input: &mut Input<impl BufRead>, depth: usize) -> Result<Value, Stop> {
    input.skip_text()?; // its name
    input.skip(9)?; // its version and flags
    let mut fields = Vec::new();
    for _ in 0..input.short()? {
        let letter = input.byte()?;
        let name = input.text()?;
        match letter {
            b'Z' => {}
            b'L' => drop(value(input, depth)?),
            _ => return Err(input.not_understood("an unknown type of field")),
        }
        fields.push(Field { name, is_boolean: letter == b'Z' });
    }
    if input.byte()? != END_OF_CLASS {
        return Err(input.not_understood("an annotated class"));
    }
    // The fields of a superclass would come first in each object.
    if matches!(value(input, depth)?, Value::Class(inherited) if !inherited.is_empty()) {
        return Err(input.not_understood("a class that inherits fields"));
    }
    Ok(Value::Class(fields))
}

fn object(input: &mut Input<impl BufRead>, depth: usize) -> Result<Value, Stop> {
    let Value::Class(fields) = value(input, depth)? else {
        return Err(input.not_understood("an object without its class"));
    };
    let mut values = Vec::new();
    for field in fields {
        if field.is_boolean {
            input.skip(1)?;
        } else {
            values.push((field.name, value(input, depth)?));
        }
    }
    Ok(Value::Object(values))
}

impl Value {
    fn field(&self, wanted: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}
