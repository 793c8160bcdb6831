//! What the user must accept by name before a plan is carried out.

/// A way in which the plan itself could cause an outage, or lose state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    pub why: String,
}

/// Each is named on the command line, after `--accept`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum HazardKind {
    StateLoss,
    StateUnproven,
    Abort,
    InPlaceRestart,
    PendingTransition,
    NewFault,
    SchedulerDeadlock,
    KeyRestored,
    UncheckedPath,
    UndeployedChange,
    SyncRewinds,
    SyncResumes,
    Outage,
    RunningWork,
    QuantityInBytes,
    EphemeralSavepoint,
}

/// The section of the manual on the hazard with this id, as Markdown and without its heading.
pub fn explanation(id: &str) -> Option<&'static str> {
    let sections = include_str!("../../docs/hazards.md").split("\n## ").skip(1);
    let (_, text) = sections.filter_map(|section| section.split_once('\n')).find(|(title, _)| title.trim() == id)?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    #[test]
    fn every_hazard_is_explained() {
        for id in HazardKind::VARIANTS {
            assert!(explanation(id).is_some_and(|text| text.contains("accept")), "{id}");
        }
    }
}
