//! `wait` for Flink objects. A parent's progress is beside its model, in `bluegreen/progress.rs`.

use super::Flink;
use super::api::resource::Resource;
use super::api::spec::{self, Mode, Spec, flatten};
use super::api::{DEPLOYMENT, PARENT, SESSION_JOB};
use super::bluegreen::{self, ParentFacts};
use super::deployment::{self, pod_rows};
use crate::analysis::controller::Rollout;
use crate::analysis::progress::{Likeness, Progress, Stage, TreeNode};
use crate::snapshot::{Listing, Object, ObjectRef, View};

impl Rollout for Flink {
    fn progress(&self, view: &View, object: &Object) -> Progress {
        let judged = if object.id().kind == PARENT {
            ParentFacts::read(&self.given, view, object).map(|facts| bluegreen::progress(&facts))
        } else {
            Resource::read(object).map(|resource| alone(view, &resource))
        };
        judged.unwrap_or_else(|reason| Progress::new(Stage::Unknown, reason.to_string()))
    }

    fn watches(&self, id: &ObjectRef) -> Vec<Listing> {
        let all = |kind| Listing::new(kind, Some(&id.namespace));
        match &id.kind {
            kind if *kind == PARENT => vec![all(&PARENT), all(&DEPLOYMENT), pod_rows::listing(&id.namespace)],
            kind if *kind == DEPLOYMENT => vec![all(&DEPLOYMENT), pod_rows::listing(&id.namespace)],
            _ => vec![all(&SESSION_JOB)],
        }
    }

    fn likeness(&self, one: &Object, other: &Object) -> Likeness {
        let pointer = if one.id().kind == PARENT { "/spec/template/spec" } else { "/spec" };
        let job = |object: &Object| Spec::read(object.value().pointer(pointer)?.clone()).ok();
        let rest = |object: &Object| {
            let spec = &object.value()["spec"];
            (object.id().kind == PARENT).then(|| ["configuration", "ingress"].map(|key| flatten::flatten(&spec[key])))
        };
        match job(one).zip(job(other)) {
            _ if one.value()["spec"] == other.value()["spec"] => Likeness::Same,
            Some((ours, theirs)) if spec::changes(&ours, &theirs, Mode::Native).is_empty() => {
                if rest(one) == rest(other) { Likeness::Same } else { Likeness::SameJob }
            }
            _ => Likeness::Different,
        }
    }
}

fn alone(view: &View, resource: &Resource) -> Progress {
    let id = resource.object.id();
    let pods = if id.kind == DEPLOYMENT { pod_rows::of(view, id) } else { Vec::new() };
    Progress {
        state: resource.condition(),
        tree: pods.into_iter().map(|branch| TreeNode { branch, leaves: Vec::new() }).collect(),
        ..deployment::progress::judge(view, resource, if resource.spec.has_job() { "the job" } else { "the cluster" })
    }
}
