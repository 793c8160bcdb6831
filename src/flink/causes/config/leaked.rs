//! Reports YAML flow text that is in a generated file or in a spec, or that the operator will write at the next deploy.

use serde_json::{Map, json};

use super::file::LegacyConfigFile;
use super::ids::{OPERATOR_STANDARD_YAML, STANDARD_YAML_IN_SPEC, YAML_DIALECT_LEAK};
use super::leak::{Leak, LeakEffect};
use super::options::{CLASSPATHS, JARS};
use super::review::{ConfigReview, Symptom};
use crate::analysis::advice::{Advice, RepairOffer};
use crate::analysis::command::Command;
use crate::analysis::finding::{Cause, Finding, Severity};
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{Mode, Spec};
use crate::flink::api::{Dialect, PARENT};

const CHART_FIX: &str = "For a lasting fix, put the operator on flink-conf.yaml: in its Helm values, give \
    defaultConfiguration a flink-conf.yaml key, then upgrade the release. Settings under the config.yaml key do not carry \
    over, so copy them as flat `key: value` lines, with lists joined by `;`.";

impl ConfigReview<'_> {
    pub(super) fn leaked_lines(&self, cluster: &Resource, file: &LegacyConfigFile, symptom: &Symptom) -> Vec<Finding> {
        let causes = [YAML_DIALECT_LEAK, STANDARD_YAML_IN_SPEC].into_iter();
        causes.filter_map(|cause| self.leaked_lines_with_cause(cause, cluster, file, symptom)).collect()
    }

    fn leaked_lines_with_cause(
        &self,
        cause: Cause,
        cluster: &Resource,
        file: &LegacyConfigFile,
        symptom: &Symptom,
    ) -> Option<Finding> {
        let mut leaks: Vec<_> = file.lines.iter().filter(|line| line.cause == cause).map(|line| &line.leak).collect();
        leaks.sort_by_key(|leak| leak.effect);
        let worst = leaks.first()?.effect;
        let is_outage = leaks.iter().any(|leak| explains(leak, symptom));
        let severity = if is_outage {
            Severity::Stuck
        } else if worst == LeakEffect::Harmless && self.operator_dialect() == Some(Dialect::Legacy) {
            Severity::Note
        } else {
            Severity::AtRisk
        };
        let author = if cause == YAML_DIALECT_LEAK { "The operator wrote" } else { "flinkConfiguration puts" };
        let summary = format!(
            "{author} YAML lists or maps into flink-conf.yaml, which Flink 1.x does not read as YAML. {}",
            consequence(worst, is_outage)
        );
        let mut finding = Finding::new(cause, severity, cluster.object.id(), summary)
            .since(cluster.reconciled())
            .evidence_from(leaks.iter().map(|leak| leak.evidence()));
        if let Some(line) = self.operator_line()
            && cause == YAML_DIALECT_LEAK
        {
            finding = finding.evidence(line);
        }
        if leaks.iter().any(|leak| leak.value.to_legacy().is_some()) {
            let text = format!("Rewrite {} in place, which lasts until the next redeploy:", file.config_map.id());
            let repair = Command::plugin("repair", self.subject);
            finding = finding.advice([Advice::repair(text, repair, RepairOffer::on(self.subject))]);
        }
        Some(finding.advice(self.lasting_fix(cause, &cluster.spec)))
    }

    /// The leak that would explain a crash, where the file itself could not be read.
    pub(super) fn presumed_leak(&self, cluster: &Resource, spec: &Spec, symptom: &Symptom) -> Option<Finding> {
        let Symptom::Crashing(exception) = symptom else { return None };
        let is_shown = exception.as_deref().is_some_and(is_bracketed_url);
        if Dialect::of(spec)? != Dialect::Legacy || (exception.is_some() && !is_shown) {
            return None;
        }
        let (cause, evidence) = match Leak::in_spec(spec).into_iter().find(|leak| leak.effect == LeakEffect::Fatal) {
            Some(leak) => (STANDARD_YAML_IN_SPEC, Some(leak.evidence())),
            None if is_shown || (self.operator_dialect()? == Dialect::Standard && jar_option(spec).is_some()) => {
                (YAML_DIALECT_LEAK, self.operator_line())
            }
            None => return None,
        };
        let summary =
            "The JobManager got its jars as a YAML list in flink-conf.yaml, which makes Flink 1.x exit at start.";
        let finding = Finding::new(cause, Severity::Stuck, cluster.object.id(), summary).likely();
        Some(finding.since(cluster.reconciled()).evidence_from(evidence).advice(self.lasting_fix(cause, &cluster.spec)))
    }

    pub(super) fn flow_text_in_spec(&self, spec: &Spec) -> Option<Finding> {
        let leaks = Leak::in_spec(spec);
        if leaks.is_empty() {
            return None;
        }
        let summary =
            "flinkConfiguration holds a YAML list or map inside a string, which Flink 1.x does not read as YAML.";
        let finding = Finding::new(STANDARD_YAML_IN_SPEC, Severity::AtRisk, self.subject, summary)
            .evidence_from(leaks.iter().map(Leak::evidence))
            .advice(self.lasting_fix(STANDARD_YAML_IN_SPEC, spec));
        Some(finding)
    }

    pub(super) fn operator_will_leak(&self, spec: &Spec) -> Option<Finding> {
        if self.operator_dialect() != Some(Dialect::Standard)
            || self.operator?.watches(self.view, &self.subject.namespace) == Some(false)
        {
            return None;
        }
        let summary = match jar_option(spec) {
            Some(key) => format!("The next deploy will crash: the operator will write {key} as YAML for a Flink 1.x."),
            None => "At the next deploy the operator will write lists and maps as YAML, which Flink 1.x misreads."
                .to_owned(),
        };
        let finding = Finding::new(OPERATOR_STANDARD_YAML, Severity::AtRisk, self.subject, summary);
        Some(finding.evidence_from(self.operator_line()).advise(CHART_FIX))
    }

    /// What keeps `cause` from coming back at the next deploy.
    pub fn lasting_fix(&self, cause: Cause, spec: &Spec) -> Vec<Advice> {
        if cause == STANDARD_YAML_IN_SPEC {
            return self.spec_fix(spec);
        }
        if self.operator_dialect() != Some(Dialect::Legacy) {
            return vec![Advice::say(CHART_FIX)];
        }
        vec![Advice::say(
            "The operator is on flink-conf.yaml now, so a redeploy writes a clean file, unless its own defaults \
             hold brackets or come from a config.yaml in CONF_OVERRIDE_DIR.",
        )]
    }

    fn spec_fix(&self, spec: &Spec) -> Vec<Advice> {
        let mut settings = Map::new();
        let mut by_hand = Vec::new();
        for leak in Leak::in_spec(spec) {
            // A patch with the dotted key would leave a nested spelling beside it.
            let is_patchable = spec.value()["flinkConfiguration"][&leak.key].is_string() && !leak.may_be_secret();
            match leak.value.to_legacy() {
                Some(legacy) if is_patchable => {
                    settings.insert(leak.key, legacy.into());
                }
                Some(_) => {
                    by_hand
                        .push(format!("In the spec, write {} as `a;b` for a list or `k:v,k:v` for a map.", leak.key));
                }
                None => by_hand.push(format!("In the spec, {} needs a value with no # and no line break.", leak.key)),
            }
        }
        let mut advice = Vec::new();
        if !settings.is_empty() {
            let spec = json!({"spec": {"flinkConfiguration": settings}});
            let patch = if self.subject.kind == PARENT { json!({"spec": {"template": spec}}) } else { spec };
            let text = "For a lasting fix, correct the spec, in your manifest too. This redeploys:";
            advice.push(Advice::run(text, Command::patch(self.subject, &patch)));
        }
        advice.extend(by_hand.into_iter().map(Advice::say));
        advice
    }

    /// The evidence that the operator writes standard YAML, if it does.
    pub(super) fn operator_line(&self) -> Option<String> {
        let place = self.operator?.deployment.id().place();
        if self.operator_dialect()? != Dialect::Standard {
            return None;
        }
        Some(format!("Operator {place} runs on config.yaml"))
    }
}

fn explains(leak: &Leak, symptom: &Symptom) -> bool {
    match (leak.effect, symptom) {
        (LeakEffect::Fatal, Symptom::Starting | Symptom::Crashing(_))
        | (LeakEffect::FailsJob, Symptom::JobFails)
        | (LeakEffect::BlocksTaskManagers, Symptom::NoTaskManagers) => true,
        (_, Symptom::Crashing(Some(exception))) => exception.contains(&leak.key) || exception.contains(&leak.text),
        _ => false,
    }
}

fn consequence(worst: LeakEffect, is_outage: bool) -> &'static str {
    match (worst, is_outage) {
        (LeakEffect::Fatal, true) => "The JobManager exits at start.",
        (_, true) => "That keeps the job from running.",
        (LeakEffect::Fatal, false) => "The JobManager will exit the next time that it starts.",
        (LeakEffect::Harmless, false) => "These lines are harmless, but any other list or map would be misread.",
        (_, false) => "That does not stop the JobManager, but these settings are not what was meant.",
    }
}

/// The option in which the operator passes an application's jar.
fn jar_option(spec: &Spec) -> Option<&'static str> {
    let option = if spec.mode() == Mode::Native { JARS } else { CLASSPATHS };
    if spec.value()["job"]["jarURI"].is_string() { Some(option) } else { None }
}

pub fn is_bracketed_url(exception: &str) -> bool {
    ["URISyntaxException", "MalformedURLException"].iter().any(|name| exception.contains(name))
        && exception.contains(": [")
}
