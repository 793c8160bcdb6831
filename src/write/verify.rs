//! Watches what the controller makes of a repair.

use std::time::{Duration, Instant};

use crate::analysis::finding::{Diagnosis, Motion, Verdict};
use crate::analysis::plan::{Outcome, Plan};
use crate::base::error::Result;
use crate::snapshot::View;
use crate::source::Source;
use crate::terminal;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Diagnoses again until the controller has reacted or `patience` runs out; zero means no limit.
pub async fn verify(
    source: &mut Source,
    plan: &Plan,
    patience: Duration,
    diagnose: impl Fn(&View) -> Diagnosis,
) -> Result<(Outcome, Diagnosis)> {
    let started = Instant::now();
    let mut announced = false;
    loop {
        source.refresh().await?;
        let diagnosis = source.read(&diagnose).await?;
        match outcome(plan, &diagnosis) {
            Some(outcome) => return Ok((outcome, diagnosis)),
            None if !patience.is_zero() && started.elapsed() >= patience => return Ok((Outcome::NotHelped, diagnosis)),
            None if !std::mem::replace(&mut announced, true) => {
                terminal::status(
                    "Waiting for the controller to react (Ctrl-C or --no-wait stops watching, not the repair)...",
                );
            }
            None => {}
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn outcome(plan: &Plan, diagnosis: &Diagnosis) -> Option<Outcome> {
    let persists = diagnosis.faults().any(|finding| plan.fixes.contains(&finding.cause));
    match (diagnosis.motion, diagnosis.verdict()) {
        _ if persists => None,
        (Motion::Awaited | Motion::Unknown, _) => None,
        (_, Verdict::Healthy) => Some(Outcome::Recovered),
        (Motion::UnderWay, Verdict::Progressing | Verdict::AtRisk) => Some(Outcome::UnderWay),
        // A fault that the plan did not foresee is no success.
        _ if plan.afterwards.is_empty() && plan.refusals.is_empty() && diagnosis.verdict() == Verdict::Stuck => {
            Some(Outcome::NotHelped)
        }
        _ => Some(Outcome::Partial),
    }
}
