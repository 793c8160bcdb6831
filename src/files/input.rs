//! Reads, replaces and names the files that a user gives, where `-` is standard input.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::base::error::{Error, Result};

const MAX_TEXT_BYTES: usize = 512 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Reads a file as text. It may be gzipped, whatever its name.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path, MAX_TEXT_BYTES)?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return decode(path, &bytes);
    }
    let mut unpacked = Vec::new();
    let mut decoder = MultiGzDecoder::new(&bytes[..]).take(MAX_TEXT_BYTES as u64 + 1);
    decoder.read_to_end(&mut unpacked).map_err(|error| fault(path, format!("damaged or cut gzip data: {error}")))?;
    if unpacked.len() > MAX_TEXT_BYTES {
        return Err(fault(path, format!("unpacks to more than the limit of {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    decode(path, &unpacked)
}

fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        return Err(fault(path, format!("not {} text", encoding.name())));
    }
    Ok(text.into_owned())
}

pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let too_large = || fault(path, format!("larger than the limit of {} MiB", limit >> 20));
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit as u64) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| fault(path, error))?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Replaces a file's text in one step, so that a full disk cannot leave half of it.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    replace_by_rename(path, text).map_err(|error| fault(path, error))
}

fn replace_by_rename(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize()?;
    // Opening it fails if the user may not write the file, which the rename would not.
    let permissions = File::options().append(true).open(&target)?.metadata()?.permissions();
    let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| fault(path, error))?))
}

pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn names(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| name(path)).collect::<Vec<_>>().join(", ")
}

pub fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| fault(folder, error))?;
    paths.retain(|path| {
        path.is_file() && path.extension().is_some_and(|end| end == "json" || end == "yaml" || end == "yml")
    });
    paths.sort();
    Ok(paths)
}

/// An error about a file, which begins with its name.
pub fn fault(path: &Path, reason: impl Display) -> Error {
    Error::input(format!("{}: {reason}", name(path)))
}
