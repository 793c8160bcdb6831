//! Shows a cluster's pods as rows of the live tree.

use crate::analysis::diagnosis::TreeRow;
use crate::flink::evidence::pod::{Pod, Role};
use crate::snapshot::{ObjectRef, View};

/// Beyond this many, pods are counted rather than listed. Those that are not ready are listed first.
const MAX_LISTED: usize = 4;

/// The rows are only for information, so there are none if the pods cannot be read.
pub fn of(view: &View, cluster: &ObjectRef) -> Vec<TreeRow> {
    let all = view.list(&Pod::listing(Some(&cluster.namespace))).any_present().into_iter();
    let mut pods: Vec<_> = all.filter(|pod| pod.label("app") == Some(&cluster.name)).flat_map(Pod::read).collect();
    pods.sort_by_key(|pod| (pod.role != Role::JobManager, pod.is_ready()));
    let (listed, rest) = pods.split_at(if pods.len() > MAX_LISTED + 1 { MAX_LISTED } else { pods.len() });
    let mut rows: Vec<_> = listed.iter().map(row).collect();
    if !rest.is_empty() {
        let ready = rest.iter().filter(|pod| pod.is_ready()).count();
        rows.push(vec![format!("{} more", rest.len()), format!("{ready} ready")]);
    }
    rows
}

fn row(pod: &Pod) -> TreeRow {
    let restarts = if pod.restarts() == 0 { String::new() } else { format!("restarts: {}", pod.restarts()) };
    vec![pod.object.name().to_owned(), pod.condition().to_owned(), restarts]
}
