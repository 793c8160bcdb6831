//! Turns Ctrl-C into an error, so that a command can say what it has written before it ends.

use crate::base::error::{Error, Result};
use crate::report::plan::INTERRUPTED;

/// Once this has run, Ctrl-C no longer ends the process by itself, so every later wait must go through it too.
pub fn interruptible<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    let work = Box::pin(work);
    async {
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Err(Error::cluster(INTERRUPTED)),
            result = work => result,
        }
    }
}
