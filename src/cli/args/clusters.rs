//! Which clusters a command reads, side by side.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::cli::Context;

#[derive(clap::Args)]
pub struct Clusters {
    /// Read these contexts of the kubeconfig side by side
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    contexts: Vec<String>,
    /// Read every context of the kubeconfig
    #[arg(long, conflicts_with = "contexts")]
    all_contexts: bool,
}

/// A cluster to read.
pub struct ClusterChoice {
    /// `None` for the one that the global flags lead to.
    pub name: Option<String>,
    pub context: Context,
}

impl Clusters {
    pub fn are_named(&self) -> bool {
        self.all_contexts || !self.contexts.is_empty()
    }

    pub fn choices(&self, context: &Context) -> Result<Vec<ClusterChoice>> {
        if !self.are_named() {
            return Ok(vec![ClusterChoice { name: None, context: context.clone() }]);
        }
        if context.cluster.is_for_one_cluster() {
            let flags = "--context, --cluster, --server, --scheduler-url or a credential";
            return Err(Error::usage(format!("several contexts cannot be combined with {flags}")));
        }
        let known = context.cluster.context_names()?;
        if let Some(unknown) = self.contexts.iter().find(|name| !known.contains(name)) {
            return Err(Error::usage(format!("context {unknown:?} does not exist"))
                .hint("`kubectl config get-contexts` lists them"));
        }
        if known.is_empty() {
            return Err(Error::usage("the kubeconfig has no context"));
        }
        let mut names = if self.all_contexts { known } else { self.contexts.clone() };
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names
            .into_iter()
            .map(|name| ClusterChoice { context: context.switched_to(&name), name: Some(name) })
            .collect())
    }
}
