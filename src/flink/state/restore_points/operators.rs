//! Reads what a job's restore points hold, and finds names for the operators in them.

use serde::Deserialize;

use super::{RestorePoints, examine, last_start, stored};
use crate::analysis::inspection::{InspectedPoint, OperatorNames};
use crate::analysis::restore_point::RestorePointList;
use crate::base::error::{Error, Result};
use crate::flink::api::resource::Resource;
use crate::flink::evidence::job::JobEvidence;
use crate::flink::evidence::rest::Api;
use crate::metadata::Operator;
use crate::snapshot::View;

#[derive(Deserialize)]
struct Graph {
    vertices: Vec<Vertex>,
}

#[derive(Deserialize)]
struct Vertex {
    id: String,
    name: String,
}

/// The newest of the points that exists, whether or not it is whole. `None` if the job has replaced it meanwhile.
pub fn inspect_newest(view: &View, inventory: &RestorePointList) -> Result<Option<InspectedPoint>> {
    let resource = Resource::read(&view.existing(inventory.job.as_ref().unwrap_or(&inventory.subject))?)?;
    let job = JobEvidence::gather(view, &resource);
    let names = names_in_flink(&job);
    // Without the listing, what the cluster names may be far from the newest.
    if let Some(gap) = inventory.unread_storage() {
        return Err(Error::unread(format!("storage could not be read: {}", gap.why)));
    }
    let first = inventory.points.first();
    let is_replaced = first.is_some_and(|point| point.is_checkpoint() && point.exists == Some(false));
    if is_replaced && job.may_checkpoint_again() {
        return Ok(None);
    }
    let Some(mut point) = inventory.points.iter().find(|point| point.exists != Some(false)).cloned() else {
        return Err(Error::unread(format!("{} has no restore point on storage", inventory.subject)));
    };
    examine(&stored::directories(&job), &mut point);
    let subject = Some(inventory.subject.clone());
    Ok(point.contents.map(|inspection| InspectedPoint { path: point.path, inspection, names, subject }))
}

/// A sentence on the operator with this id, if Flink or the state that the job was given tells anything of it.
pub fn describe_operator(job: &JobEvidence, id: &str) -> Option<String> {
    let names = names_in_flink(job);
    match operator_on_storage(job, id) {
        Some(operator) => Some(names.describe(&operator)),
        None => names.describe_id(id),
    }
}

fn operator_on_storage(job: &JobEvidence, id: &str) -> Option<Operator> {
    if !job.view.may_read_storage() {
        return None;
    }
    let points = RestorePoints::of(job);
    let start = last_start(job).map(|path| points.at(job, &path));
    let mut operators = start.iter().chain(&points.known).filter_map(|point| point.operators()).flatten();
    operators.find(|operator| operator.id == id).cloned()
}

pub fn names_in_flink(job: &JobEvidence) -> OperatorNames {
    let mut names = OperatorNames::default();
    let Some(live) = job.live() else { return names };
    // Names are not worth a request for each job of a fleet, and a report is complete without them.
    let view = job.view.frugal().tentative();
    let graph = Api::of(&view, job.resource).and_then(|api| api.get::<Graph>(&format!("jobs/{}", live.overview.jid)));
    if let Ok(Some(graph)) = graph {
        for vertex in graph.vertices {
            names.add_vertex(&vertex.id, &vertex.name);
        }
    }
    names
}
