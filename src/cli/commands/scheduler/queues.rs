//! `scheduler queues`

use serde::Serialize;

use super::input::Objects;
use crate::base::error::{Error, Result};
use crate::cli::{Context, Exit};
use crate::terminal::{BOLD, Format, PLAIN, Page, Row, YELLOW};
use crate::yunikorn::resources::{MEMORY, VCORE, spelled};
use crate::yunikorn::rest::{Queue, is_within};

#[derive(clap::Args)]
pub struct Args {
    /// Only this queue and those in it, such as root.batch
    queue: Option<String>,
    /// Output format
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Report {
    queues: Vec<Queue>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    #[expect(clippy::redundant_closure_for_method_calls, reason = "the method is not general over the view's lifetime")]
    let mut queues = Objects::on_cluster(context).await?.ask(|rest| rest.queues()).await?;
    if let Some(name) = &args.queue {
        queues.retain(|queue| is_within(&queue.name, &name.to_lowercase()));
        if queues.is_empty() {
            return Err(Error::usage(format!("the scheduler has no queue {name}")).hint("a name begins with root"));
        }
    }
    match &args.output {
        Some(format) => context.print(format, &Report { queues })?,
        None => context.printer.page(&page(&queues))?,
    }
    Ok(Exit::Fine)
}

fn page(queues: &[Queue]) -> Page {
    let head =
        ["QUEUE", "STATE", "APPS", "VCORE", "MEMORY", "PODS WAITING"].map(|title| (BOLD, title.to_owned())).to_vec();
    let mut page = Page::default();
    page.table([head].into_iter().chain(queues.iter().map(row)).collect());
    page
}

fn row(queue: &Queue) -> Row {
    let amount = |kind| {
        out_of(
            spelled(kind, queue.used.get(kind).unwrap_or_default()),
            queue.max.get(kind).map(|max| spelled(kind, max)),
        )
    };
    let most = (queue.max_applications > 0).then(|| queue.max_applications.to_string());
    let waiting = queue.pending.get("pods").unwrap_or_default();
    let marked = |is_notable| if is_notable { YELLOW } else { PLAIN };
    vec![
        (PLAIN, queue.name.clone()),
        (marked(queue.is_draining()), queue.state.clone()),
        (PLAIN, out_of(queue.applications.to_string(), most)),
        (PLAIN, amount(VCORE)),
        (PLAIN, amount(MEMORY)),
        (marked(waiting > 0), waiting.to_string()),
    ]
}

fn out_of(used: String, max: Option<String>) -> String {
    match max {
        Some(max) => format!("{used}/{max}"),
        None => used,
    }
}
