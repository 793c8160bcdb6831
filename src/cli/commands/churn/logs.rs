//! `churn --audit-log`

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::observed::Observed;
use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::churn::Churn;
use crate::churn::audit::{self, Log, Summary};
use crate::cli::{Context, Exit};
use crate::files;
use crate::snapshot::{Basis, Clock, NotChecked};

const GZIP_MAGIC: u8 = 0x1f;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn observe(context: &Context, paths: &[PathBuf]) -> Result<Observed> {
    let mut logs = paths.iter().map(|path| open_log(path).map(Log::new)).collect::<Result<Vec<_>>>()?;
    let mut churn = Churn::default();
    audit::interleave(&mut logs).for_each(|write| churn.logged(write));

    let summaries: Vec<_> = logs.into_iter().map(|log| log.summary).collect();
    if let Some((path, _)) = paths.iter().zip(&summaries).find(|(_, it)| it.is_from_gke && it.events == 0) {
        return Err(files::fault(
            path,
            "holds GKE's audit entries, which are no Kubernetes events and are not supported",
        )
        .hint("a watch works there: kubectl bluegreen churn TYPE -A"));
    }
    let mut not_checked: Vec<_> =
        paths.iter().zip(&summaries).flat_map(|(path, summary)| unread_parts(path, summary)).collect();
    for NotChecked { what, why, .. } in &not_checked {
        context.printer.warn(&format!("skipped {what}: {why}"));
    }
    let Some(now) = summaries.iter().filter_map(|summary| summary.newest).max() else {
        return Err(Error::input(format!(
            "{}: holds no audit event; expected one JSON event a line",
            files::names(paths)
        )));
    };
    if churn.writes_without_outcome > 0 {
        not_checked.push(NotChecked::new(
            format!("what {} of {} stored", churn.writes_without_outcome, counted(churn.writes, "write")),
            "only audit level RequestResponse logs that",
        ));
    }
    let events: u64 = summaries.iter().map(|summary| summary.events).sum();
    let is_whole =
        summaries.iter().all(|summary| summary.failure.is_none() && (summary.events > 0 || summary.skipped == 0));
    Ok(Observed {
        extent: format!("{} among {}", counted(churn.writes, "write"), counted(events, "audit event")),
        churn,
        clock: Clock { now, basis: Basis::NewestInFiles },
        not_checked,
        exit: if is_whole { Exit::Fine } else { Exit::Failed },
    })
}

fn open_log(path: &Path) -> Result<Box<dyn BufRead>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, files::open(path)?);
    let start = reader.fill_buf().map_err(|error| files::fault(path, error))?;
    Ok(if start.first() == Some(&GZIP_MAGIC) {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(reader)))
    } else {
        Box::new(reader)
    })
}

fn unread_parts(path: &Path, summary: &Summary) -> impl Iterator<Item = NotChecked> {
    let name = files::name(path);
    let skipped = summary.first_skipped.map(|first| {
        NotChecked::new(
            format!("{} of {name}", counted(summary.skipped, "line")),
            format!("cut off or not an audit event, first at line {first}"),
        )
    });
    let rest = summary.failure.as_ref().map(|failure| {
        NotChecked::new(format!("{name} after line {}", summary.lines), format!("it is cut off or damaged ({failure})"))
    });
    skipped.into_iter().chain(rest)
}
