//! `version`

use serde::Serialize;

use crate::analysis::controller::Installation;
use crate::base::error::Result;
use crate::cli::{Context, Exit};
use crate::flink::Flink;
use crate::snapshot::{Unread, View};
use crate::source::Source;
use crate::terminal::{DIM, Format, PLAIN, Page, Row};
use crate::yunikorn::YuniKorn;

#[derive(clap::Args)]
pub struct Args {
    /// Print only the plugin's version, and ask no cluster
    #[arg(long)]
    client: bool,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Report {
    plugin: &'static str,
    #[serde(flatten)]
    controllers: Option<Controllers>,
}

#[derive(Serialize)]
struct Controllers {
    operator: Component,
    scheduler: Component,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Component {
    version: Option<String>,
    /// As `namespace/name`.
    deployment: Option<String>,
    why_unknown: Option<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let mut report = Report { plugin: env!("CARGO_PKG_VERSION"), controllers: None };
    let mut exit = Ok(Exit::Fine);
    if !args.client {
        // As with kubectl, the plugin's own version is printed even if the cluster does not answer.
        match read_controllers(context).await {
            Ok(controllers) => report.controllers = Some(controllers),
            Err(error) => exit = Err(error.hint("--client asks no cluster")),
        }
    }
    match &args.output {
        Some(format) => context.print(format, &report)?,
        None => context.printer.page(Page::default().table(report.rows()))?,
    }
    exit
}

async fn read_controllers(context: &Context) -> Result<Controllers> {
    let cluster = context.connect().await?;
    let namespace = cluster.namespace().to_owned();
    let read = |view: &View| Controllers {
        operator: Flink::installation(view, &namespace).into(),
        scheduler: YuniKorn::installation(view).into(),
    };
    Source::from_cluster(cluster, None).read(read).await
}

impl Report {
    fn rows(&self) -> Vec<Row> {
        let mut rows = vec![vec![(DIM, "kubectl-bluegreen".to_owned()), (PLAIN, self.plugin.to_owned())]];
        if let Some(Controllers { operator, scheduler }) = &self.controllers {
            rows.push(vec![(DIM, "Flink operator".to_owned()), (PLAIN, operator.describe())]);
            rows.push(vec![(DIM, "YuniKorn".to_owned()), (PLAIN, scheduler.describe())]);
        }
        rows
    }
}

impl From<Result<Installation, Unread>> for Component {
    fn from(found: Result<Installation, Unread>) -> Self {
        let Installation { deployment, version } = match found {
            Ok(installation) => installation,
            Err(why) => return Self { version: None, deployment: None, why_unknown: Some(why.to_string()) },
        };
        let place = deployment.place();
        let why_unknown = version.is_none().then(|| format!("the image of Deployment {place} names no release"));
        Self { version, deployment: Some(place), why_unknown }
    }
}

impl Component {
    fn describe(&self) -> String {
        match (&self.version, &self.deployment) {
            (Some(version), Some(deployment)) => format!("{version} (Deployment {deployment})"),
            _ => format!("unknown: {}", self.why_unknown.as_deref().unwrap_or_default()),
        }
    }
}
