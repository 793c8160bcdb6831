//! `monitor`

mod server;

use std::net::SocketAddr;

use server::{Exposition, Server};

use crate::analysis::diagnosis::Verdict;
use crate::base::error::Result;
use crate::cli::args::clusters::Clusters;
use crate::cli::args::reach::Reach;
use crate::cli::args::selection::{Selection, checked_selector};
use crate::cli::fleet_watcher::{FleetUpdate, FleetWatcher};
use crate::cli::{Context, Exit};
use crate::source::fleet::VerdictChange;
use crate::terminal::Spool;

#[derive(clap::Args)]
pub struct Args {
    /// IP address and port to serve /metrics on, such as 127.0.0.1:9464 or 0.0.0.0:9464
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: SocketAddr,
    /// Follow the jobs of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long, value_parser = checked_selector)]
    selector: Option<String>,
    #[command(flatten)]
    clusters: Clusters,
    #[command(flatten)]
    reach: Reach,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.parse()
        .map_err(|_| "expected an IP address and a port, such as 127.0.0.1:9464, or 0.0.0.0:9464 for every interface")
}

pub async fn run(context: &Context, Args { listen, all_namespaces, selector, clusters, reach }: Args) -> Result<Exit> {
    let selection = Selection::on_cluster(Vec::new(), all_namespaces, selector);
    let server = Server::start(listen)?;
    let _spool = Spool::open()?;
    context.printer.status(&format!("Serving http://{}/metrics", server.address));
    // A sound job is no news the first time that it is seen.
    let is_news = |VerdictChange { before, after }: &VerdictChange| {
        before.is_some() || after.as_ref().is_some_and(|job| job.verdict != Verdict::Healthy)
    };
    let on_update = |update: &FleetUpdate| {
        server.publish(Exposition { clusters: update.clusters.clone(), is_complete: update.is_complete });
        update.tell_of_link(&context.printer);
        update.log(&context.printer, is_news)
    };
    let watcher = FleetWatcher { selection: &selection, clusters: &clusters, reach };
    tokio::select! {
        ended = watcher.run(context, on_update) => ended.map(|()| Exit::Fine),
        never = server.keep_alive() => match never {},
    }
}
