//! Puts each loop into words, as a finding.

use super::fight::{ContestedField, Side, Stance};
use super::intake::Churn;
use super::loops::{Loop, Proof, Repetition};
use super::tally::Tally;
use super::writer::{Replica, Writer, WriterId};
use crate::analysis::command::Command;
use crate::analysis::diagnosis::{ControllerActivity, Diagnosis};
use crate::analysis::finding::{Fact, Finding, Severity, causes, sort_worst_first};
use crate::base::time;
use crate::base::words::joined;
use crate::compare::FieldPath;
use crate::secrets::{MASK, Secrets};
use crate::snapshot::ObjectRef;

causes! {
    FIELD_FIGHT = "field-fight",
    TIMESTAMP_LOOP = "timestamp-loop",
    RANDOM_VALUE_LOOP = "random-value-loop",
    ORDER_LOOP = "order-loop",
    NO_OP_UPDATES = "no-op-updates",
}

const LOG_RESPONSES: &str = "To settle it, log this resource at audit level RequestResponse.";

impl Churn {
    /// One diagnosis for each object that has a finding.
    pub fn diagnoses(&self) -> Vec<Diagnosis> {
        let mut diagnoses = Vec::new();
        for (resource, history) in &self.objects {
            let loops = history.loops();
            if loops.is_empty() {
                continue;
            }
            let object = resource.reference(history.kind.as_deref());
            let facts = LoopFacts { object: &object, writers: &self.writers, replicas: &self.replicas };
            let mut findings: Vec<_> = loops.iter().map(|found| facts.finding(found)).collect();
            sort_worst_first(&mut findings);
            let (motion, next) = if findings.iter().any(Finding::is_fault) {
                (ControllerActivity::Settled, "The writes go on until a writer is changed or stopped.")
            } else {
                (ControllerActivity::UnderWay, "The log does not say whether these writes get anywhere.")
            };
            diagnoses.push(Diagnosis { findings, ..Diagnosis::new(&object, motion, next) });
        }
        diagnoses
    }
}

/// What it takes to describe the loops of one object.
struct LoopFacts<'a> {
    object: &'a ObjectRef,
    writers: &'a [Writer],
    replicas: &'a [Replica],
}

impl LoopFacts<'_> {
    fn finding(&self, found: &Loop) -> Finding {
        match found {
            Loop::NoOps { writes, is_side_effect } => {
                let severity = if *is_side_effect { Severity::Note } else { Severity::AtRisk };
                Finding { severity, ..self.no_ops(writes) }
            }
            Loop::Timestamps { writes, fields, proof } => qualified(self.timestamps(writes, fields), *proof),
            Loop::Tokens { writes, fields, proof } => qualified(self.tokens(writes, fields), *proof),
            Loop::Reordering { writes, lists, proof } => qualified(self.reordering(writes, lists), *proof),
            Loop::Fight { contests, proof } => qualified(self.fight(contests), *proof),
            Loop::Alternation { rivals, scaler } => self.alternation(rivals, *scaler),
            Loop::Busy { writer, tally, stores } => self.busy(*writer, tally, *stores),
        }
    }

    fn no_ops(&self, &Repetition { writer, total, ref tally }: &Repetition) -> Finding {
        let name = self.writers[writer].name();
        let summary = format!("{name} keeps writing {} without changing it, {}.", self.object, rate(tally));
        Finding::new(NO_OP_UPDATES, Severity::AtRisk, self.object, summary)
            .evidence(format!(
                "{} of its {total} writes are proven to have stored nothing, {}.",
                tally.count,
                span(tally)
            ))
            .evidence_from(self.identities([writer]))
            .advise(format!(
                "These writes only cost load. {name} either never compares, or takes a phantom difference, such as a \
                 default or 1000m against 1, for a real one. Upgrade it, or give it the values as the server stores them."
            ))
            .run("Look at the stored values:", Command::on("get", self.object).with(["-o", "yaml"]))
    }

    fn timestamps(&self, &Repetition { writer, total, ref tally }: &Repetition, fields: &[FieldPath]) -> Finding {
        let rollout = replaces_pods(fields);
        let name = self.writers[writer].name();
        let fields = joined(fields);
        let summary = format!("{name} keeps writing {} only to move {fields}, {}.", self.object, rate(tally));
        Finding::new(TIMESTAMP_LOOP, Severity::AtRisk, self.object, summary)
            .evidence(format!("{} of its {total} writes changed nothing but a time, {}.", tally.count, span(tally)))
            .evidence_from(rollout)
            .evidence_from(self.identities([writer]))
            .advise(format!(
                "Each write wakes every watcher, often {name} itself. It should move the time only when something else \
                 changes. Look in its log for what it keeps retrying, and upgrade or fix it."
            ))
    }

    fn tokens(&self, &Repetition { writer, total, ref tally }: &Repetition, fields: &[FieldPath]) -> Finding {
        let name = self.writers[writer].name();
        let fields = joined(fields);
        let summary =
            format!("{name} keeps giving {fields} of {} a new value that looks random, {}.", self.object, rate(tally));
        Finding::new(RANDOM_VALUE_LOOP, Severity::AtRisk, self.object, summary)
            .likely()
            .evidence(format!("{} of its {total} writes changed nothing else but times, {}.", tally.count, span(tally)))
            .evidence_from(self.identities([writer]))
            .advise(format!(
                "{name} makes the value anew each time. Give it a fixed one, or have it keep the one that is there."
            ))
    }

    fn reordering(&self, &Repetition { writer, total, ref tally }: &Repetition, lists: &[FieldPath]) -> Finding {
        let name = self.writers[writer].name();
        let summary =
            format!("{name} keeps changing only the order of {} in {}, {}.", joined(lists), self.object, rate(tally));
        Finding::new(ORDER_LOOP, Severity::AtRisk, self.object, summary)
            .evidence(format!(
                "{} of its {total} writes stored the same items in another order, {}.",
                tally.count,
                span(tally)
            ))
            .evidence_from(replaces_pods(lists))
            .evidence_from(self.identities([writer]))
            .advise(format!(
                "{name} probably builds the list from a map. It should sort the list first, so upgrade or fix it."
            ))
    }

    fn fight(&self, contests: &[ContestedField]) -> Finding {
        let mut sides: Vec<_> = contests.iter().flat_map(|contest| &contest.sides).map(|&(side, _)| side).collect();
        sides.sort_unstable();
        sides.dedup();
        let mut writers: Vec<_> = sides.iter().map(|side| side.writer).collect();
        writers.dedup();
        let paths: Vec<_> = contests.iter().filter_map(|contest| contest.path.as_ref()).collect();
        let fields = if paths.is_empty() { "a field".to_owned() } else { joined(paths) };
        let busiest = contests.iter().map(|contest| &contest.reverts).max_by_key(|reverts| reverts.count);
        let pace = busiest.map(rate).unwrap_or_default();
        let summary = format!(
            "{} keep undoing each other's changes to {fields} of {}, {pace}.",
            joined(sides.iter().map(|&side| self.side_name(side, &writers))),
            self.object
        );
        let mut finding = Finding::new(FIELD_FIGHT, Severity::AtRisk, self.object, summary);
        for contest in contests {
            if let Some(path) = &contest.path {
                finding = finding.evidence(Fact::quoting(|secrets| self.stances(path, contest, &writers, secrets)));
            }
        }
        let finding =
            finding.evidence_from(self.identities(writers.iter().copied())).advise(self.cure_for_fight(&writers)).run(
                "See who owns what now:",
                Command::on("get", self.object).with(["-o", "yaml", "--show-managed-fields"]),
            );
        if writers.iter().any(|&writer| self.writers[writer] == Writer::default()) {
            return finding
                .likely()
                .evidence("A watch does not show who removes a field. It may be the writer that adds it.");
        }
        let is_by_address =
            |side: &Side| side.replica.is_some_and(|id| matches!(self.replicas[id], Replica::Address(_)));
        if sides.iter().any(is_by_address) {
            return finding.likely().evidence("The log tells the replicas apart only by their addresses.");
        }
        finding
    }

    fn cure_for_fight(&self, writers: &[WriterId]) -> &'static str {
        let is_one_program =
            writers.iter().all(|&writer| self.writers[writer].name() == self.writers[writers[0]].name());
        if writers.len() == 1 {
            "These are replicas of one controller, and each acts as its leader. Switch its leader election on, or run only one."
        } else if is_one_program {
            "These are two installations of one program. Give each its own objects, by a class, a selector or a namespace."
        } else {
            "Give each field one owner: take it out of what the other writer applies, or have that writer ignore it \
                 (ignoreDifferences with RespectIgnoreDifferences=true in Argo CD). Editing the object will not last."
        }
    }

    /// Says how often a field was reverted, and what each side makes of it.
    fn stances(
        &self,
        path: &FieldPath,
        ContestedField { reverts, sides, .. }: &ContestedField,
        among: &[WriterId],
        secrets: Secrets,
    ) -> String {
        let is_hidden = secrets == Secrets::Masked && self.object.kind.plural == "secrets";
        let sides = sides.iter().map(|(side, stance)| {
            let name = self.side_name(*side, among);
            match stance {
                Stance::Sets(_) if is_hidden => format!("{name} sets {MASK}"),
                Stance::Sets(value) => format!("{name} sets {}", secrets.value(path, value)),
                Stance::SetsOther => format!("{name} sets its own value"),
                Stance::Removes => format!("{name} removes it"),
            }
        });
        format!(
            "{path} was reverted {} times, {}: {}.",
            reverts.count,
            span(reverts),
            sides.collect::<Vec<_>>().join(", ")
        )
    }

    fn alternation(&self, rivals: &[(WriterId, Tally)], scaler: Option<WriterId>) -> Finding {
        let writers: Vec<_> = rivals.iter().map(|&(writer, _)| writer).collect();
        let (severity, guess) = match scaler {
            Some(scaler) => {
                let name = self.writers[scaler].name();
                (Severity::AtRisk, format!("{name} goes through /scale, so they are fighting over its replicas."))
            }
            None => (Severity::Note, "They may be fighting over a field.".to_owned()),
        };
        let summary = format!("{} take turns writing {}. {guess}", self.names(&writers), self.object);
        let mut finding = Finding::new(FIELD_FIGHT, severity, self.object, summary).likely();
        if scaler.is_some() {
            finding = finding.advise("Take replicas out of the manifest of an object that is autoscaled.");
        }
        for (writer, tally) in rivals {
            let name = self.name_among(*writer, &writers);
            finding =
                finding.evidence(format!("{name} wrote {} times, {}, {}.", tally.count, rate(tally), span(tally)));
        }
        finding
            .evidence_from(self.identities(writers.iter().copied()))
            .run("A watch shows which fields change:", Command::plugin("churn", self.object))
    }

    fn busy(&self, writer: WriterId, tally: &Tally, stores: bool) -> Finding {
        let (cause, doubt) = if stores {
            (TIMESTAMP_LOOP, "The version moves, which may be real progress or just a timestamp.")
        } else {
            (NO_OP_UPDATES, "The log does not say whether anything is stored.")
        };
        let summary = format!("{} writes {} {}. {doubt}", self.writers[writer].name(), self.object, rate(tally));
        let finding = Finding::new(cause, Severity::Note, self.object, summary)
            .likely()
            .evidence(format!("{} writes, {}.", tally.count, span(tally)))
            .evidence_from(self.identities([writer]))
            .run("A watch shows which fields change, if any:", Command::plugin("churn", self.object));
        if stores { finding } else { finding.advise(LOG_RESPONSES) }
    }

    fn names(&self, writers: &[WriterId]) -> String {
        joined(writers.iter().map(|&writer| self.name_among(writer, writers)))
    }

    /// The name of a writer. If another of `all` has the same name, it adds what tells the two apart.
    fn name_among(&self, id: WriterId, all: &[WriterId]) -> String {
        let writer = &self.writers[id];
        let others = all.iter().filter(|&&other| other != id).map(|&other| &self.writers[other]);
        let namesakes: Vec<_> = others.filter(|other| other.name() == writer.name()).collect();
        if namesakes.is_empty() {
            return writer.name().to_owned();
        }
        let mark = if namesakes.iter().any(|other| other.user == writer.user) {
            writer.agent.clone()
        } else if let Some(account) = writer.user.strip_prefix("system:serviceaccount:") {
            account.replace(':', "/")
        } else {
            writer.user.clone()
        };
        format!("{} ({mark})", writer.name())
    }

    fn side_name(&self, side: Side, all: &[WriterId]) -> String {
        let name = self.name_among(side.writer, all);
        match side.replica.map(|id| &self.replicas[id]) {
            Some(Replica::Pod(pod)) => format!("{name} (pod {pod})"),
            Some(Replica::Address(address)) => format!("{name} (at {address})"),
            None => name,
        }
    }

    fn identities(&self, writers: impl IntoIterator<Item = WriterId>) -> Vec<String> {
        let all: Vec<_> = writers.into_iter().collect();
        let mut identities = Vec::new();
        for &id in &all {
            let Writer { user, agent, .. } = &self.writers[id];
            if !user.is_empty() {
                let name = self.name_among(id, &all);
                identities.push(format!("{name} is the user {user} with the user agent {agent:?}."));
            }
        }
        identities
    }
}

fn replaces_pods(fields: &[FieldPath]) -> Option<&'static str> {
    let is_in_template = fields.iter().any(|path| path.keys().take(2).eq(["spec", "template"]));
    is_in_template.then_some("That is in the pod template, so each write replaces the pods.")
}

/// Marks a finding as only likely if it rests on request bodies, which the server may have changed.
fn qualified(finding: Finding, proof: Proof) -> Finding {
    match proof {
        Proof::Stored => finding,
        Proof::Requests => {
            finding.likely().evidence("The log holds what was sent, not what was stored.").advise(LOG_RESPONSES)
        }
    }
}

fn rate(tally: &Tally) -> String {
    let interval = tally.interval();
    if interval.as_millis() == 0 {
        "over 1000 times a second".to_owned()
    } else if (1..10).contains(&interval.as_secs()) {
        format!("every {:.1}s", interval.as_secs_f64())
    } else {
        format!("every {}", time::brief(interval))
    }
}

fn span(tally: &Tally) -> String {
    format!("from {} to {}", time::instant(tally.first), time::instant(tally.last))
}
