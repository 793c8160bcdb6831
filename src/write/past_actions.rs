//! What the journals on this machine tell of the jobs in a cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::cluster_identity::identify;
use crate::analysis::past_action::PastAction;
use crate::base::error::Result;
use crate::files::journal::{Journal, JournalDir};
use crate::snapshot::ObjectRef;
use crate::source::Source;

/// Journals only add to what the cluster and storage tell, so a machine that has none, or no folder for them, is no
/// error.
pub async fn past_actions(source: &mut Source, folder: Option<PathBuf>) -> Result<Vec<PastAction>> {
    let (journals, _) = JournalDir::new(folder).and_then(|folder| folder.of_changes()).unwrap_or_default();
    if journals.is_empty() || source.cluster().is_none() {
        return Ok(Vec::new());
    }
    let here = identify(source).await?;
    Ok(journals.iter().filter(|journal| journal.cluster.is_same(&here)).flat_map(actions_in).collect())
}

/// One action for each job that the journal is about. The journal of a move is about two jobs.
fn actions_in(journal: &Journal) -> Vec<PastAction> {
    let order = journal.order.as_ref();
    let new_job = order.and_then(|order| order.new_job.as_ref()).map(|new| ObjectRef::from(new.object.clone()));
    let is_redeploy = order.is_some_and(|order| order.edit["job"]["initialSavepointPath"].is_string());

    let mut job_ids: BTreeMap<ObjectRef, Vec<String>> = BTreeMap::new();
    for entry in &journal.entries {
        let subject = if Some(entry.object()) == new_job { entry.object() } else { journal.subject() };
        let job_id = entry.before["status"]["jobStatus"]["jobId"].as_str();
        job_ids.entry(subject).or_default().extend(job_id.map(str::to_owned));
    }
    let action = |(subject, job_ids): (ObjectRef, _)| PastAction {
        at: journal.created_at,
        job_ids,
        has_chosen_state: is_redeploy || Some(&subject) == new_job.as_ref(),
        subject,
    };
    job_ids.into_iter().map(action).collect()
}
