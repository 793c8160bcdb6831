//! The one Flink job in a manifest, which may hold much else, as what `helm template` prints does.

use std::path::PathBuf;

use serde_json::json;

use super::input::Input;
use super::target;
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::cli::Context;
use crate::files::{self, Contents};
use crate::flink::Flink;
use crate::snapshot::Object;

pub struct Manifest {
    origin: String,
    /// As they are written, so an object may lack a namespace.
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

    /// The job that the targets name, or with none the only one.
    pub fn named_job(&self, context: &Context, input: &Input) -> Result<Object> {
        let default_namespace = input.scope.namespace.as_deref().unwrap_or_default();
        let wanted = if input.targets.is_empty() { "Flink job" } else { "such Flink job" };
        let job = self.job(default_namespace, wanted, |job| target::selects(&input.targets, job.id()))?;
        require_given_namespace(context, &job)?;
        Ok(job)
    }
}

/// The objects in `files`, and why each part that was skipped could not be read.
pub fn read_all(context: &Context, files: &[PathBuf]) -> Result<(Vec<Object>, Vec<Error>)> {
    let namespace = context.cluster.namespace.as_deref().unwrap_or_default();
    let Contents { objects, skipped, .. } = Contents::read(files, namespace)?;
    context.printer.learn(objects.iter().cloned());
    for object in &objects {
        require_given_namespace(context, object)?;
    }
    Ok((objects, skipped))
}

fn require_given_namespace(context: &Context, object: &Object) -> Result<()> {
    let namespace = object.namespace();
    if context.cluster.namespace.as_ref().is_some_and(|given| given != namespace) {
        return Err(Error::usage(format!("{} is in namespace {namespace}, which -n contradicts", object.id())));
    }
    Ok(())
}
