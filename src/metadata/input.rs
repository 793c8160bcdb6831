//! Reads the numbers, texts and lists that Java's `DataOutputStream` writes. Every length is checked against the bytes
//! that are left, so a damaged file cannot cause a huge allocation.

use std::io::{self, BufRead};

use super::fault::Fault;

/// What ends a reading early: a fault in the file, or a failure of the source that it is read from.
pub enum ReadError {
    Fault(Fault),
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub struct Input<R> {
    source: R,
    length: u64,
    position: u64,
}

impl<R: BufRead> Input<R> {
    pub fn new(source: R, length: u64) -> Self {
        Self { source, length, position: 0 }
    }

    pub fn bytes_left(&self) -> u64 {
        self.length - self.position
    }

    pub fn damaged(&self, what: &str) -> ReadError {
        ReadError::Fault(Fault::Damaged(format!("has {what} at byte {}", self.position)))
    }

    pub fn not_understood(&self, what: &str) -> ReadError {
        ReadError::Fault(Fault::NotUnderstood(format!("has {what} at byte {}", self.position)))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        self.advance(N as u64)?;
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn byte(&mut self) -> Result<u8, ReadError> {
        Ok(u8::from_be_bytes(self.array()?))
    }

    pub fn short(&mut self) -> Result<u16, ReadError> {
        Ok(u16::from_be_bytes(self.array()?))
    }

    pub fn int(&mut self) -> Result<i32, ReadError> {
        Ok(i32::from_be_bytes(self.array()?))
    }

    /// A size in bytes. Flink writes -1 for one that it does not know, which counts as 0.
    pub fn size(&mut self) -> Result<u64, ReadError> {
        match i64::from_be_bytes(self.array()?) {
            -1 => Ok(0),
            size => u64::try_from(size).map_err(|_| self.damaged("a negative size")),
        }
    }

    /// The length of a list or a blob. Each item takes at least a byte.
    pub fn count(&mut self) -> Result<u64, ReadError> {
        let count = u64::try_from(self.int()?).map_err(|_| self.damaged("a negative count"))?;
        self.require(count)?;
        Ok(count)
    }

    pub fn text(&mut self) -> Result<String, ReadError> {
        let length = self.short()?;
        self.advance(length.into())?;
        let mut bytes = vec![0; length.into()];
        self.source.read_exact(&mut bytes)?;
        match String::from_utf8(bytes) {
            Ok(text) => Ok(text),
            Err(error) => from_modified_utf8(error.as_bytes()).ok_or_else(|| self.damaged("a malformed text")),
        }
    }

    pub fn skip(&mut self, length: u64) -> Result<(), ReadError> {
        self.advance(length)?;
        let mut left = length;
        while left > 0 {
            let buffered = self.source.fill_buf()?.len();
            if buffered == 0 {
                return Err(ReadError::Io(io::ErrorKind::UnexpectedEof.into()));
            }
            let step = buffered.min(usize::try_from(left).unwrap_or(usize::MAX));
            self.source.consume(step);
            left -= step as u64;
        }
        Ok(())
    }

    pub fn skip_ints(&mut self, count: u64) -> Result<(), ReadError> {
        self.skip(4 * count)
    }

    pub fn skip_longs(&mut self, count: u64) -> Result<(), ReadError> {
        self.skip(8 * count)
    }

    pub fn skip_list_of_longs(&mut self) -> Result<(), ReadError> {
        let count = self.count()?;
        self.skip_longs(count)
    }

    pub fn skip_text(&mut self) -> Result<(), ReadError> {
        let length = self.short()?;
        self.skip(length.into())
    }

    /// Skips an array of bytes, and returns its length.
    pub fn skip_blob(&mut self) -> Result<u64, ReadError> {
        let length = self.count()?;
        self.skip(length)?;
        Ok(length)
    }

    fn advance(&mut self, length: u64) -> Result<(), ReadError> {
        self.require(length)?;
        self.position += length;
        Ok(())
    }

    fn require(&self, length: u64) -> Result<(), ReadError> {
        if length > self.bytes_left() {
            return Err(ReadError::Fault(Fault::Damaged(format!("is cut short at byte {}", self.length))));
        }
        Ok(())
    }
}

/// Java encodes each UTF-16 unit by itself, and NUL in two bytes. A strict UTF-8 decoder refuses both.
fn from_modified_utf8(bytes: &[u8]) -> Option<String> {
    let mut units = Vec::new();
    let mut bytes = bytes.iter().copied();
    while let Some(first) = bytes.next() {
        let (bits, following) = match first {
            0x00..=0x7f => (first, 0),
            0xc0..=0xdf => (first & 0x1f, 1),
            0xe0..=0xef => (first & 0x0f, 2),
            _ => return None,
        };
        let mut unit = u16::from(bits);
        for _ in 0..following {
            let next = bytes.next()?;
            if next & 0xc0 != 0x80 {
                return None;
            }
            unit = (unit << 6) | u16::from(next & 0x3f);
        }
        units.push(unit);
    }
    Some(String::from_utf16_lossy(&units))
}
