//! A cluster's pods, as lines of the live tree.

use crate::analysis::diagnosis::TreeRow;
use crate::flink::evidence::pod::{Pod, Role};
use crate::snapshot::{ObjectRef, View};

/// A large job's sound pods are counted, not listed.
const MAX_LISTED: usize = 4;

/// Pods only adorn the tree, so there are none if they cannot be read.
pub fn of(view: &View, cluster: &ObjectRef) -> Vec<TreeRow> {
    let all = view.list(&Pod::listing(Some(&cluster.namespace))).any_present().into_iter();
    let mut pods: Vec<_> = all.filter(|pod| pod.label("app") == Some(&cluster.name)).flat_map(Pod::read).collect();
    pods.sort_by_key(|pod| (pod.role != Role::JobManager, pod.is_ready()));
    let (listed, rest) = pods.split_at(if pods.len() > MAX_LISTED + 1 { MAX_LISTED } else { pods.len() });
    let line = |pod: &Pod| {
        let restarts = if pod.restarts() == 0 { String::new() } else { format!("restarts: {}", pod.restarts()) };
        vec![pod.object.name().to_owned(), pod.condition().to_owned(), restarts]
    };
    let ready = rest.iter().filter(|pod| pod.is_ready()).count();
    let summary = (!rest.is_empty()).then(|| vec![format!("{} more", rest.len()), format!("{ready} ready")]);
    listed.iter().map(line).chain(summary).collect()
}
