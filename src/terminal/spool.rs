//! Output that never keeps the program waiting, for a command that must go on though nobody reads what it prints.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};
use crate::base::words::counted;

/// Enough for a line on each job of a large fleet at once.
const CAPACITY: usize = 20_000;
/// How long the queued lines may delay the end of the program.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static QUEUES: OnceLock<[SyncSender<String>; 2]> = OnceLock::new();
/// The lines that are queued or being written.
static PENDING: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Output,
    Error,
}

/// While it lives, each stream is written by a thread of its own, and lines that find no room are dropped.
pub struct Spool(());

impl Spool {
    pub fn open() -> Result<Self> {
        let start = |stream| {
            let (queue, lines) = mpsc::sync_channel(CAPACITY);
            let thread = thread::Builder::new().spawn(move || drain(stream, &lines));
            thread.map(|_| queue).map_err(|error| Error::system(format!("cannot start: {error}")))
        };
        let queues = [start(Stream::Output)?, start(Stream::Error)?];
        QUEUES.get_or_init(|| queues);
        IS_OPEN.store(true, Ordering::Relaxed);
        Ok(Self(()))
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        let started = Instant::now();
        while PENDING.load(Ordering::Relaxed) > 0 && started.elapsed() < FLUSH_TIMEOUT {
            thread::sleep(FLUSH_TIMEOUT / 100);
        }
        IS_OPEN.store(false, Ordering::Relaxed);
    }
}

pub(super) fn is_open() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

/// Whether a spool has taken care of the line.
pub(super) fn takes(stream: Stream, line: &str) -> bool {
    if !is_open() {
        return false;
    }
    let Some(queues) = QUEUES.get() else { return false };
    PENDING.fetch_add(1, Ordering::Relaxed);
    if queues[stream as usize].try_send(line.to_owned()).is_err() {
        PENDING.fetch_sub(1, Ordering::Relaxed);
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
    true
}

fn drain(stream: Stream, lines: &Receiver<String>) {
    for line in lines {
        let written = match stream {
            Stream::Output => io::stdout().write_all(line.as_bytes()),
            Stream::Error => anstream::stderr().write_all(line.as_bytes()),
        };
        let is_last = PENDING.fetch_sub(1, Ordering::Relaxed) == 1;
        if written.is_err() {
            DROPPED.fetch_add(1, Ordering::Relaxed);
        } else if is_last && let dropped @ 1.. = DROPPED.swap(0, Ordering::Relaxed) {
            takes(Stream::Error, &format!("Warning: {} of output could not be written\n", counted(dropped, "line")));
        }
    }
}
