//! What every command is given: the global flags, and the printer.

use std::rc::Rc;

use serde::Serialize;

use super::controllers::Controllers;
use crate::base::error::Result;
use crate::cluster::{self, Cluster};
use crate::flink::{self, Flink};
use crate::report::Audience;
use crate::report::json::Versioned;
use crate::secrets::Secrets;
use crate::terminal::{Format, Printer};
use crate::yunikorn::{self, YuniKorn};

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalFlags {
    /// Flink operator version to assume, such as 1.15.0, instead of reading its Deployment
    #[arg(long, global = true, value_name = "VERSION")]
    operator_version: Option<flink::Version>,
    /// YuniKorn version to assume, such as 1.7.0, instead of reading its Deployment
    #[arg(long, global = true, value_name = "VERSION")]
    scheduler_version: Option<yunikorn::Version>,
    /// Show every finding with all its evidence
    #[arg(long, global = true)]
    details: bool,
    /// Show values under secret-looking keys
    #[arg(long, global = true)]
    show_secrets: bool,
    #[command(flatten)]
    pub cluster: cluster::Flags,
}

#[derive(Clone)]
pub struct Context {
    pub printer: Rc<Printer>,
    pub cluster: cluster::Flags,
    operator_version: Option<flink::Version>,
    pub scheduler_version: Option<yunikorn::Version>,
    details: bool,
}

impl From<GlobalFlags> for Context {
    fn from(flags: GlobalFlags) -> Self {
        let secrets = if flags.show_secrets { Secrets::Shown } else { Secrets::Masked };
        Self {
            printer: Rc::new(Printer::new(secrets)),
            cluster: flags.cluster,
            operator_version: flags.operator_version,
            scheduler_version: flags.scheduler_version,
            details: flags.details,
        }
    }
}

impl Context {
    pub fn controllers(&self) -> Controllers {
        let given = flink::OperatorAssumptions {
            version: self.operator_version.clone(),
            ..flink::OperatorAssumptions::default()
        };
        Controllers { flink: Flink { given }, yunikorn: YuniKorn { version: self.scheduler_version } }
    }

    /// The same, for another context of the kubeconfig.
    pub fn switched_to(&self, name: &str) -> Self {
        Self { cluster: self.cluster.switched_to(name), ..self.clone() }
    }

    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::connect(&self.cluster, &self.printer).await
    }

    /// What a report needs to know of its reader. `cluster` is `None` for a report on files.
    pub fn audience(&self, cluster: Option<&Cluster>) -> Audience {
        Audience {
            secrets: self.printer.secrets(),
            cluster_flags: self.cluster.to_repeat(),
            context: cluster.map(Cluster::name),
            wants_details: self.details,
        }
    }

    /// Prints a report for programs.
    pub fn print(&self, format: &Format, report: &impl Serialize) -> Result<()> {
        self.printer.document(format, &Versioned::new(report))
    }
}
