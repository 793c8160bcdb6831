//! `churn TYPE[/NAME]`

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, interval_at, sleep};

use super::observed::Observed;
use crate::base::error::{Error, Result};
use crate::base::time::{self, Timestamp};
use crate::base::words::{counted, joined};
use crate::churn::Churn;
use crate::cli::{Context, Exit};
use crate::cluster::{RunningClock, WatchEvent, parse_duration};
use crate::snapshot::{Basis, Clock, Kind, Listing, NotChecked, Object};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct WatchArgs {
    /// What to watch: TYPE[,TYPE...], TYPE/NAME or TYPE NAME
    #[arg(value_name = "TARGET", num_args = 1..=2, required_unless_present = "logs")]
    target: Vec<String>,
    /// How long to watch; 0 watches until Ctrl-C
    #[arg(long = "for", value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    duration: Duration,
    /// Watch every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Label selector, such as team=payments
    #[arg(short = 'l', long)]
    selector: Option<String>,
}

pub(super) async fn observe(context: &Context, args: &WatchArgs) -> Result<Observed> {
    let (type_names, name) = match &args.target[..] {
        [type_name, name] if !type_name.contains('/') && !name.contains('/') => (&**type_name, Some(&**name)),
        [word] => word.split_once('/').map_or((&**word, None), |(type_name, name)| (type_name, Some(name))),
        _ => return Err(Error::usage("churn watches one target: TYPE[,TYPE...], TYPE/NAME or TYPE NAME")),
    };
    if name.is_some() && (args.all_namespaces || args.selector.is_some()) {
        return Err(Error::usage("a name cannot be combined with -A or -l"));
    }
    let cluster = context.connect().await?;
    let catalog = cluster.discover().await?;
    let kinds = type_names.split(',').map(|word| catalog.spelled(word)).collect::<Result<BTreeSet<_>>>()?;
    let namespace = if args.all_namespaces { None } else { Some(cluster.namespace()) };
    let place = match namespace {
        Some(namespace) if kinds.iter().any(|kind| !kind.is_cluster_scoped) => format!(" in namespace {namespace}"),
        _ => String::new(),
    };
    let mut watches = Vec::new();
    let mut objects = Vec::new();
    for kind in &kinds {
        let mut watch = cluster.watch(Listing {
            labels: args.selector.clone().unwrap_or_default(),
            fields: name.map(|name| format!("metadata.name={name}")).unwrap_or_default(),
            ..Listing::new(kind, namespace)
        });
        if let Some(WatchEvent::Listed(listed)) = watch.next().await.transpose()? {
            objects.extend(listed);
        }
        watches.push(watch.map(move |event| (*kind, event)));
    }
    if let Some(name) = name
        && objects.is_empty()
    {
        let kinds: Vec<_> = kinds.iter().map(|kind| &*kind.name).collect();
        return Err(Error::usage(format!("{} {name:?} not found{place}", kinds.join(" or "))));
    }
    context.printer.status(&format!(
        "Watching {} ({}{place}). Ctrl-C stops early and reports.",
        counted(objects.len(), "object"),
        joined(kinds.iter().map(|kind| kind.resource()))
    ));

    let mut observation = Observation::new(cluster.now());
    observation.start_from(&objects);
    let mut events = stream::select_all(watches);
    let mut progress = interval_at(Instant::now() + PROGRESS_INTERVAL, PROGRESS_INTERVAL);
    let mut over = pin!(sleep(if args.duration.is_zero() { Duration::MAX } else { args.duration }));
    let mut stopped = pin!(tokio::signal::ctrl_c());
    loop {
        tokio::select! {
            () = &mut over => break,
            _ = &mut stopped => break,
            _ = progress.tick() => context.printer.status(&format!("{} so far", observation.extent())),
            Some((kind, event)) = events.next() => observation.take(context, kind, event?),
        }
    }
    Ok(observation.conclude())
}

/// A watch in progress.
struct Observation {
    churn: Churn,
    clock: RunningClock,
    /// How often the objects were listed. More than once means that a watch has expired.
    lists: u64,
    /// Since when each broken watch has been so, and why.
    outages: BTreeMap<Kind, (Timestamp, String)>,
}

impl Observation {
    fn new(now: Timestamp) -> Self {
        Self { churn: Churn::default(), clock: RunningClock::showing(now), lists: 0, outages: BTreeMap::new() }
    }

    fn extent(&self) -> String {
        format!("{} over {}", counted(self.churn.writes, "change"), time::brief(self.clock.elapsed()))
    }

    fn start_from(&mut self, objects: &[Object]) {
        self.lists += 1;
        let now = self.clock.now();
        for object in objects {
            self.churn.listed(object, now);
        }
    }

    fn take(&mut self, context: &Context, kind: &Kind, event: WatchEvent) {
        let now = self.clock.now();
        match event {
            WatchEvent::Listed(objects) => self.start_from(&objects),
            WatchEvent::Added(object) => self.churn.listed(&object, now),
            WatchEvent::Modified(object) => self.churn.changed(&object, now),
            WatchEvent::Deleted(object) => self.churn.deleted(object.id(), now),
            WatchEvent::Unchanged => {}
            WatchEvent::Interrupted(failure) => {
                context.printer.warn(&format!("the watch broke off, trying again: {failure}"));
                self.outages.insert(kind.clone(), (now, failure.to_string()));
            }
            WatchEvent::Resumed => {
                context.printer.status("Watching again.");
                self.outages.remove(kind);
            }
        }
    }

    fn conclude(self) -> Observed {
        let mut not_checked = vec![NotChecked::new(
            "no-op updates",
            "a write that changes nothing is invisible to a watch. Get the API server's audit log (the file named \
                  by its --audit-log-path, your provider's control plane logs, or on OpenShift `oc adm node-logs NODE \
                  --path=kube-apiserver/audit.log`) and run `kubectl bluegreen churn --audit-log FILE`",
        )];
        if self.lists > 1 {
            let why = format!("the watch expired and had to start afresh {}", counted(self.lists - 1, "time"));
            not_checked.push(NotChecked::new("some changes", why));
        }
        if let Some((since, why)) = self.outages.values().min() {
            not_checked.push(NotChecked::new(format!("changes after {}", time::instant(*since)), why.clone()));
        }
        let exit = if self.outages.is_empty() { Exit::Fine } else { Exit::Failed };
        Observed {
            clock: Clock { now: self.clock.now(), basis: Basis::Server },
            extent: self.extent(),
            churn: self.churn,
            not_checked,
            exit,
        }
    }
}
