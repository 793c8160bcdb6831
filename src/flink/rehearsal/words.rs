//! Says what each of the probe's findings means for the release, and what to do about it.

use super::answer::{ProbeAnswer, ProbeFinding, ProbedFiles, ProbedOperator, Reason};
use super::point::RehearsalPoint;
use super::prepared::FlinkRehearsal;
use crate::analysis::advice::Advice;
use crate::analysis::rehearsal::{FileCheck, Fit, FitReport, Judgement, OperatorFit, StateFit};
use crate::base::words::some_of;

const LABELS: &str = "The pod has none of the job's labels. If a network policy or a workload identity goes by one, add it \
                      with --label KEY=VALUE.";
const NEW_STATE_BESIDE: &str = "Keep the state as it was. For another type, declare a second state under a new name, and move \
                                the values over as their keys come by.";

pub fn report(rehearsal: &FlinkRehearsal, answer: ProbeAnswer) -> FitReport {
    let may_skip_state = rehearsal.release.may_skip_state;
    let mut report = FitReport { flink_version: answer.flink_version, ..FitReport::default() };
    let mut cures = Vec::new();
    if let Some(stop) = &answer.stop {
        report.stops.push(judge(stop, may_skip_state));
        cures.extend(cure(stop.reason).map(str::to_owned));
    }
    // Files are bound to be missing from a checkpoint that the job has deleted meanwhile.
    let was_replaced = answer.stop.as_ref().is_some_and(|stop| stop.reason == Reason::PointReplaced);
    if was_replaced {
        report.advice = cures.into_iter().map(Advice::say).collect();
        return report;
    }
    if let Some(files) = answer.files {
        if files.missing_count > 0 {
            cures.push("No release can start from this point. Rehearse another, with --from PATH.".to_owned());
        }
        report.stops.extend(judge_files(&files));
        let are_all_there = if files.missing_count > 0 {
            Some(false)
        } else if files.not_checked.is_some() {
            None
        } else {
            Some(true)
        };
        report.files = Some(FileCheck { count: files.count, are_all_there, missing: files.missing });
    }
    if let (Some((old, new)), RehearsalPoint::NewSavepoint { .. }) =
        (&rehearsal.release.backend_change, &rehearsal.point)
    {
        let why = format!("In last-state mode the release starts from a checkpoint of {old}, which {new} cannot read.");
        report.stops.push(Judgement { fit: Fit::DoesNotFit, reason: Reason::OtherBackend.into(), why });
        cures.push("Change the backend in a release with upgradeMode: savepoint.".to_owned());
    }
    if rehearsal.release.starts_empty {
        let why = "Its upgradeMode is stateless, so the operator would start it empty however well the state fits.";
        report.stops.push(Judgement { fit: Fit::Lost, reason: "stateless", why: why.to_owned() });
        cures.push("Set job.upgradeMode to savepoint or last-state.".to_owned());
    }

    let mut ranked_cures = Vec::new();
    for operator in answer.operators {
        let fit = operator_fit(rehearsal, &operator);
        for finding in operator.finding.iter().chain(operator.states.iter().map(|state| &state.finding)) {
            let text = match finding.reason {
                Reason::NoOperator => Some(cure_for_orphan(&fit, &answer.new_operators, may_skip_state)),
                reason => cure(reason).map(str::to_owned),
            };
            ranked_cures.extend(text.map(|text| (judge(finding, may_skip_state).fit, text)));
        }
        report.operators.push(fit);
    }
    ranked_cures.sort_by_key(|(fit, _)| *fit);
    cures.extend(ranked_cures.into_iter().map(|(_, text)| text));
    for advice in cures.into_iter().map(Advice::say) {
        if !advice.is_in(&report.advice) {
            report.advice.push(advice);
        }
    }
    report
}

fn operator_fit(rehearsal: &FlinkRehearsal, operator: &ProbedOperator) -> OperatorFit {
    let judge = |finding| judge(finding, rehearsal.release.may_skip_state);
    let mut states = Vec::new();
    for state in &operator.states {
        states.push(StateFit {
            name: Some(state.name.clone()).filter(|name| !name.is_empty()),
            kind: state.kind.clone(),
            bytes: state.bytes,
            shares_bytes: state.shares_bytes,
            judgement: judge(&state.finding),
        });
    }
    let id = &operator.id;
    OperatorFit {
        id: id.clone(),
        uid: operator.uid.clone().or_else(|| rehearsal.names.uid_of(id).map(str::to_owned)),
        name: operator.name.clone().or_else(|| rehearsal.names.name_of(id).map(str::to_owned)),
        bytes: operator.bytes,
        has_state: operator.has_state,
        judgement: operator.finding.as_ref().map(judge),
        states,
    }
}

fn judge_files(files: &ProbedFiles) -> Option<Judgement> {
    if let Some(first) = files.missing.first() {
        let why =
            format!("{} of its {} files are gone or too short, such as {first}", files.missing_count, files.count);
        return Some(Judgement { fit: Fit::DoesNotFit, reason: "files-missing", why });
    }
    let why = format!("Not all of its files could be looked for: {}", files.not_checked.as_ref()?);
    Some(Judgement { fit: Fit::NotChecked, reason: "files-not-checked", why })
}

fn judge(finding: &ProbeFinding, may_skip_state: bool) -> Judgement {
    use Fit::{DoesNotFit, Fits, Lost, Migrates, NotChecked};
    let (fit, words) = match finding.reason {
        Reason::CannotLink => (NotChecked, "The probe does not work with this image's Flink"),
        Reason::ProbeFailed => (NotChecked, "The probe has failed"),
        Reason::StoreUnreachable => (NotChecked, "The pod cannot read from the store"),
        Reason::NoRestorePoint => (NotChecked, "The pod finds no _metadata file at that path"),
        Reason::PointReplaced => (NotChecked, "The restore point was deleted while it was read"),
        Reason::PointDamaged => (DoesNotFit, "Flink cannot load the restore point's _metadata"),
        Reason::NewerFormat => (DoesNotFit, "This image's Flink cannot read the format of the restore point"),
        Reason::JarNotFetched => (NotChecked, "The job's jar could not be fetched"),
        Reason::MainFailed => (DoesNotFit, "The release does not get as far as a job"),
        Reason::MainCutOff => (NotChecked, "The release's main() has failed, and the rehearsal's pod may be to blame"),

        Reason::NoOperator if may_skip_state => {
            (Lost, "The release has no such operator, and is allowed to skip its state")
        }
        Reason::NoOperator => (DoesNotFit, "The release has no such operator"),
        Reason::MaxParallelism => (DoesNotFit, "Its maximum parallelism has changed"),
        Reason::Parallelism => (DoesNotFit, "Its parallelism is too high"),
        Reason::KeyType => (DoesNotFit, "The type of its key has changed"),
        Reason::OtherBackend => (DoesNotFit, "The release's state backend cannot read it"),
        Reason::ClassMissing => (DoesNotFit, "Its state needs a class that the release lacks"),
        Reason::UnreadableState => (DoesNotFit, "The release cannot read the description of its state"),

        Reason::Compatible => (Fits, "The release's serializer reads it"),
        Reason::Empty => (Fits, "The release no longer asks for it, and it is empty"),
        Reason::Migrates => (Migrates, "Flink migrates it"),
        Reason::MigratesIfDeclared => (Migrates, "Flink migrates it, if the release still asks for it by this name"),
        Reason::ValueType => (DoesNotFit, "Its type has changed in a way that Flink cannot migrate"),
        Reason::OtherKind => (DoesNotFit, "It is another kind of state"),
        Reason::WindowType => (DoesNotFit, "The type of its window has changed"),
        Reason::Ttl => (DoesNotFit, "Flink before 2.2 cannot migrate this change"),
        Reason::SourceState => (DoesNotFit, "The release's source cannot decode it"),
        Reason::NotKeyed => {
            (Lost, "The operator is no longer keyed, so it would start without this state and with no error")
        }
        Reason::Renamed => (
            Lost,
            "Nothing asks for it, so the job would go on without it and with no error. It seems to have a new name",
        ),
        Reason::Dropped => (Lost, "Nothing in the release asks for it"),

        Reason::NotOpened => (NotChecked, "Only --open shows how the release asks for it"),
        Reason::OpenFailed => (NotChecked, "The function's set-up has failed in the rehearsal"),
        Reason::NotDeclared => {
            (NotChecked, "The function's set-up does not ask for it. It does so later, or no longer uses it")
        }
        Reason::Connector => (NotChecked, "It belongs to a source or sink, and those are never set up"),
        Reason::BuiltIn => (NotChecked, "It belongs to an operator that only a running task can set up"),
        Reason::Kryo => (
            NotChecked,
            "Kryo or Java serialization wrote it, so a changed class shows only when it is read. Flink 2 cannot read what the Kryo of Flink 1 wrote",
        ),
        Reason::Unsupported => (NotChecked, "The probe cannot judge it"),
    };
    let why = if finding.detail.is_empty() { format!("{words}.") } else { format!("{words}: {}", finding.detail) };
    Judgement { fit, reason: finding.reason.into(), why }
}

fn cure(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::CannotLink => "The probe is tested with Flink 1.20 and 2.2. For a newer one, upgrade the plugin.",
        Reason::StoreUnreachable | Reason::JarNotFetched | Reason::MainCutOff => LABELS,
        Reason::NoRestorePoint => {
            "Check the path, and that the release's JobManager has the volume or bucket that holds it."
        }
        Reason::PointReplaced => {
            "A job that runs replaces its checkpoints. Leave out --from, and a savepoint is taken."
        }
        Reason::PointDamaged => "No release can start from this point. Rehearse another, with --from PATH.",
        Reason::NewerFormat => {
            "Keep the Flink that wrote the state, or go back to a savepoint from before that upgrade."
        }
        Reason::MainFailed => {
            "Correct the job's code, jar or arguments. Applied as it is, the release would stop the job and not start."
        }
        Reason::MaxParallelism => "Put the maximum parallelism back. It is fixed for as long as the state is kept.",
        Reason::Parallelism => {
            "Lower the parallelism to the saved maximum. Only the State Processor API can raise that."
        }
        Reason::KeyType => "Key the stream by the earlier type. Only the State Processor API can change a key.",
        Reason::OtherBackend => "Change the backend by way of a canonical savepoint, which every backend reads.",
        Reason::ClassMissing => "Put that class back, under its old name and package.",
        Reason::UnreadableState => {
            "Keep the serializer and the Flink that wrote it. Flink 2 cannot read Kryo state of Flink 1."
        }
        Reason::ValueType | Reason::OtherKind => NEW_STATE_BESIDE,
        Reason::WindowType => "Keep the kind of window, or give the operator a new uid and let its state go.",
        Reason::Ttl => "Leave the time-to-live as it was, or declare a second state under a new name.",
        Reason::SourceState => {
            "Keep the connector that wrote it, or give the source a new uid and let its position go."
        }
        Reason::NotKeyed => "Put the keyBy back in front of the operator.",
        Reason::Renamed => {
            "Give the state's descriptor its old name. To move to a new one, keep asking for the old one too."
        }
        Reason::Dropped => "Keep asking for that state, unless you mean to drop it.",
        Reason::NotOpened | Reason::MigratesIfDeclared => {
            "To check the types and names of the functions' states too, add --open. That also runs their open() methods."
        }
        _ => return None,
    })
}

/// What to do about state that no operator of the release claims.
fn cure_for_orphan(orphan: &OperatorFit, new_operators: &[ProbedOperator], may_skip_state: bool) -> String {
    let claim = match &orphan.uid {
        Some(uid) => format!(".uid({uid:?})"),
        None => format!("its earlier uid, or .setUidHash({:?})", orphan.id),
    };
    let label = |operator: &ProbedOperator| operator.uid.clone().or_else(|| operator.name.clone());
    let candidates: Vec<_> = new_operators.iter().filter_map(label).collect();
    let new =
        if candidates.is_empty() { String::new() } else { format!(" New in the release: {}.", some_of(&candidates)) };
    let to_drop =
        if may_skip_state { "" } else { " If you mean to drop it, set job.allowNonRestoredState for one release." };
    format!("Give the operator that should have this state {claim}.{new}{to_drop}")
}
