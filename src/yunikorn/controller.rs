//! The handle through which commands reach a YuniKorn scheduler.

use super::scheduler::Scheduler;
use super::version::Version;
use crate::base::error::Result;
use crate::snapshot::{ObjectRef, View};

#[derive(Clone, Copy)]
pub struct YuniKorn {
    /// The release that the user named with `--scheduler-version`.
    pub version: Option<Version>,
}

impl YuniKorn {
    pub fn read(self, view: &View, subject: &ObjectRef) -> Result<Scheduler> {
        Scheduler::read(view, subject, self.version)
    }
}
