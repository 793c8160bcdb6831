//! Finds out which cluster a command runs against, so that a journal is used only on the cluster that it is from.

use crate::base::error::Result;
use crate::files::journal::ClusterIdentity;
use crate::snapshot::Kind;
use crate::source::Source;

pub async fn identify(source: &mut Source) -> Result<ClusterIdentity> {
    let namespace = source.read(|view| view.get(&Kind::NAMESPACE.named("", "kube-system"))).await?;
    Ok(ClusterIdentity {
        server: source.cluster().map(|cluster| cluster.server()).unwrap_or_default(),
        uid: namespace.if_present().and_then(|namespace| namespace.meta().uid.clone()),
    })
}
