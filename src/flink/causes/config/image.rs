//! Finds an image whose Flink looks for a configuration file that the operator did not write.

use super::ids::FLINK_VERSION_MISMATCH;
use super::review::Symptom;
use crate::analysis::finding::{Finding, Severity};
use crate::flink::api::Dialect;
use crate::flink::api::spec::Spec;
use crate::snapshot::ObjectRef;

pub fn mismatch(object: &ObjectRef, spec: &Spec, symptom: &Symptom) -> Option<Finding> {
    let written = Dialect::of(spec)?;
    // The version in the image's tag, if that version cannot read the file that is written.
    let tagged = spec.flink_in_image().filter(|version| match written {
        Dialect::Legacy => version.0 >= 2,
        Dialect::Standard => ((1, 13)..(1, 19)).contains(version),
    });
    let wanted = if written == Dialect::Legacy { Dialect::Standard } else { Dialect::Legacy };
    let is_about_the_file =
        |text: &str| text.contains(&format!("/{}'", wanted.file())) && text.contains("does not exist");
    let summary = format!(
        "The image looks for {}, but flinkVersion makes the operator write {}, so the JobManager exits at start.",
        wanted.file(),
        written.file()
    );
    let finding = |severity| Finding::new(FLINK_VERSION_MISMATCH, severity, object, summary);
    let finding = match symptom {
        Symptom::Crashing(Some(exception)) if is_about_the_file(exception) => finding(Severity::Stuck),
        Symptom::Crashing(None) if tagged.is_some() => finding(Severity::Stuck).likely(),
        Symptom::Starting if tagged.is_some() => finding(Severity::AtRisk).likely(),
        _ => return None,
    };
    let (major, minor) = spec.flink_version()?;
    let version = tagged.map_or("the image's version".to_owned(), |(major, minor)| format!("v{major}_{minor}"));
    let finding = finding
        .evidence(format!("flinkVersion is v{major}_{minor}, and the image is {}", spec.image()))
        .advise(format!("Set flinkVersion to {version}, or use an image of Flink {major}.{minor}."));
    Some(finding)
}
