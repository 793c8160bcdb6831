//! The one Flink job in a manifest, which may hold much else, as what `helm template` prints does.

use std::path::PathBuf;

use serde_json::json;

use super::target::Target;
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::files::{self, Contents};
use crate::flink::Flink;
use crate::snapshot::Object;

pub struct Manifest {
    origin: String,
    /// One that names no namespace has none here.
    objects: Vec<Object>,
}

impl Manifest {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        Self::of(paths, Contents::read(paths, "")?)
    }

    /// A part that could not be read may be the very job, so it fails the whole.
    pub fn of(paths: &[PathBuf], contents: Contents) -> Result<Self> {
        match contents.skipped.first() {
            Some(error) => Err(error.clone()),
            None => Ok(Self { origin: files::names(paths), objects: contents.into_objects_as_written()? }),
        }
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The only job that `is_wanted`, in `namespace` unless it names its own. `wanted` says in words which that is.
    pub fn job(&self, namespace: &str, wanted: &str, is_wanted: impl Fn(&Object) -> bool) -> Result<Object> {
        let mut jobs = Vec::new();
        for object in self.objects.iter().filter(|object| Flink::has_job(object)) {
            let namespace = if object.namespace().is_empty() { namespace } else { object.namespace() };
            jobs.push(object.patched(&json!({"metadata": {"namespace": namespace}}))?);
        }
        let names: Vec<_> = jobs.iter().map(|job| format!("{} in namespace {}", job.id(), job.namespace())).collect();
        jobs.retain(is_wanted);
        let fault = match &jobs[..] {
            [only] => return Ok(only.clone()),
            [] => Error::input(format!("{}: holds no {wanted}", self.origin)),
            _ => Error::input(format!("{}: holds more than one {wanted}", self.origin)),
        };
        Err(if names.is_empty() { fault } else { fault.hint(format!("it has {}", some_of(&names))) })
    }

    /// The job that the targets name, or with none the only one. `given` is the namespace of `-n`.
    pub fn named_job(&self, targets: &[Target], given: Option<&str>, default_namespace: &str) -> Result<Object> {
        let is_named = |job: &Object| targets.is_empty() || targets.iter().any(|target| target.covers(job.id()));
        let job =
            self.job(default_namespace, if targets.is_empty() { "Flink job" } else { "such Flink job" }, is_named)?;
        if given.is_some_and(|given| given != job.namespace()) {
            return Err(Error::usage(format!(
                "{} is in namespace {}, which -n contradicts",
                job.id(),
                job.namespace()
            )));
        }
        Ok(job)
    }
}
