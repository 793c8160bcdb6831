//! The controllers that the program knows, and the kinds and causes that they have between them.

use std::collections::BTreeSet;

use crate::analysis::controller::Controller;
use crate::analysis::finding::Cause;
use crate::base::error::{Error, Result};
use crate::churn;
use crate::flink::Flink;
use crate::snapshot::Kind;
use crate::yunikorn::YuniKorn;

/// Every supported controller.
pub struct Controllers {
    pub flink: Flink,
    pub yunikorn: YuniKorn,
}

impl Controllers {
    pub fn all(&self) -> Vec<&dyn Controller> {
        vec![&self.flink, &self.yunikorn]
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.all().into_iter().flat_map(Controller::kinds).cloned().collect()
    }

    pub fn causes(&self) -> Vec<Cause> {
        let mut causes: Vec<_> = self.all().into_iter().flat_map(Controller::causes).collect();
        causes.extend(churn::CAUSES);
        // Some causes, such as that of an update loop, belong to several controllers.
        let mut seen = BTreeSet::new();
        causes.retain(|cause| seen.insert(cause.id));
        causes
    }

    /// The causes that `--accept` names.
    pub fn accepted(&self, ids: &[String]) -> Result<Vec<Cause>> {
        ids.iter().map(|id| self.cause(id).map_err(|error| error.about("--accept"))).collect()
    }

    pub fn cause(&self, id: &str) -> Result<Cause> {
        let found = self.causes().into_iter().find(|cause| cause.id == id);
        found.ok_or_else(|| {
            Error::usage(format!("there is no cause {id:?}")).hint("`kubectl bluegreen explain` lists them")
        })
    }
}
