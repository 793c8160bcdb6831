//! Restore points for tests: the real samples, and small ones that name whichever files a test wants.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::support::fixture;

/// The length of each file that [`metadata`] names.
pub const FILE_BYTES: usize = 3;

/// A `_metadata` file of format 3, with one operator whose RocksDB state is in these files. A path is absolute, and a
/// bare name lies beside `_metadata`.
pub fn metadata(number: u64, files: &[&str]) -> Vec<u8> {
    let int = |number: usize| u32::try_from(number).expect("it is small").to_be_bytes().to_vec();
    let text = |text: &str| [&int(text.len())[2..], text.as_bytes()].concat();
    let size = (FILE_BYTES as u64).to_be_bytes().to_vec();
    let mut shared = Vec::new();
    for file in files {
        let handle =
            if file.contains('/') { [vec![2], size.clone(), text(file)] } else { [vec![6], text(file), size.clone()] };
        shared.extend([text("1.sst"), handle.concat()].concat());
    }
    let header = [vec![0x49, 0x60, 0x67, 0x2d], int(3), number.to_be_bytes().to_vec(), int(0), int(1)];
    let operator = [vec![7; 16], int(1), int(128), vec![0], int(1), int(0), int(0), int(0)];
    let keyed = [vec![5; 9], text("id"), int(0), int(128), vec![0], int(files.len()), shared, int(0)];
    [header.concat(), operator.concat(), keyed.concat(), vec![0], int(0), int(0)].concat()
}

pub fn write(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder is writable");
    fs::write(path, bytes).expect("the folder is writable");
}

pub fn date(file: &Path, time: SystemTime) {
    File::open(file).and_then(|file| file.set_modified(time)).expect("the file is ours");
}

/// A real `_metadata` file, and what Flink's own loader made of it.
pub struct Sample {
    pub folder: PathBuf,
    pub expected: Value,
}

impl Sample {
    pub fn named(name: &str) -> Self {
        let folder = fixture("metadata").join(name);
        let expected = fs::read(folder.join("expected.json")).expect("a sample has it");
        Self { folder, expected: serde_json::from_slice(&expected).expect("it is JSON") }
    }

    pub fn metadata(&self) -> Vec<u8> {
        fs::read(self.folder.join("_metadata")).expect("a sample has it")
    }

    /// The names and contents of `_metadata`, and of stand-ins for the files that lay beside it.
    pub fn own_files(&self) -> Vec<(String, Vec<u8>)> {
        let mut files = vec![("_metadata".to_owned(), self.metadata())];
        for file in self.expected["files"].as_array().expect("they are listed") {
            if let (Some(name), Some(length)) = (file["relative"].as_str(), file["bytesOnDisk"].as_u64()) {
                files.push((name.to_owned(), vec![0; length.try_into().expect("it is small")]));
            }
        }
        files
    }

    pub fn copy_to(&self, folder: &Path) {
        for (name, bytes) in self.own_files() {
            write(&folder.join(name), &bytes);
        }
    }
}
