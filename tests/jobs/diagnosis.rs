//! What `diagnose` must say of a situation on real Flink, whether it is live or recorded.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use serde_json::Value;

use crate::support::Output;

#[derive(Clone, Copy, Default)]
pub struct Expected<'a> {
    verdicts: &'a [&'a str],
    cause: Option<&'a str>,
    not_cause: Option<&'a str>,
    words: Option<&'a str>,
    no_redeploy: bool,
}

impl<'a> Expected<'a> {
    pub fn healthy() -> Self {
        Self { verdicts: &["healthy"], ..Self::default() }
    }

    pub fn no_alarm() -> Self {
        Self { verdicts: &["healthy", "progressing"], ..Self::default() }
    }

    pub fn alarm() -> Self {
        Self { verdicts: &["at-risk", "stuck"], ..Self::default() }
    }

    pub fn stuck() -> Self {
        Self { verdicts: &["stuck"], ..Self::default() }
    }

    pub fn because(self, cause: &'a str) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub fn not_because(self, cause: &'a str) -> Self {
        Self { not_cause: Some(cause), ..self }
    }

    /// The report for people has these words, without `--details`.
    pub fn saying(self, words: &'a str) -> Self {
        Self { words: Some(words), ..self }
    }

    /// The job's state does not fit its code, so a redeploy that changes nothing else would fail alike.
    pub fn without_a_redeploy(self) -> Self {
        Self { no_redeploy: true, ..self }
    }

    /// Runs `diagnose`, which takes the output flags, and says what is wrong with its answer.
    pub fn check(&self, diagnose: impl Fn(&[&str]) -> Output) -> Result<(), String> {
        let output = diagnose(&["-o", "json"]);
        let document: Value = serde_json::from_str(&output.stdout).map_err(|_| format!("no JSON\n{output}"))?;
        let subject = &document["subjects"][0];
        self.check_subject(subject).map_err(|complaint| format!("{complaint}\n{subject:#}"))?;
        if let Some(words) = self.words {
            let report = diagnose(&[]);
            // Prose is wrapped, at spaces.
            if !report.stdout.split_whitespace().collect::<Vec<_>>().join(" ").contains(words) {
                return Err(format!("the report does not say {words:?}\n{report}"));
            }
        }
        Ok(())
    }

    fn check_subject(&self, subject: &Value) -> Result<(), String> {
        if !self.verdicts.iter().any(|verdict| subject["verdict"] == *verdict) {
            return Err(format!("the verdict is none of {:?}", self.verdicts));
        }
        let findings = at_any_depth(&subject["findings"]);
        let is_found = |cause: &str| findings.iter().any(|finding| finding["id"] == cause);
        if let Some(cause) = self.cause.filter(|cause| !is_found(cause)) {
            return Err(format!("{cause} is not found"));
        }
        if let Some(cause) = self.not_cause.filter(|cause| is_found(cause)) {
            return Err(format!("{cause} is found"));
        }
        let mut commands = subject["todo"].as_array().into_iter().flatten().filter_map(|step| step["command"].as_str());
        let is_redeploy =
            |command: &str| command.contains("bluegreen restore ") || command.contains("savepointRedeployNonce");
        if self.no_redeploy && commands.any(is_redeploy) {
            return Err("it advises a redeploy that would fail alike".to_owned());
        }
        Ok(())
    }
}

fn at_any_depth(findings: &Value) -> Vec<&Value> {
    let findings = findings.as_array().into_iter().flatten();
    findings.flat_map(|finding| [vec![finding], at_any_depth(&finding["because"])].concat()).collect()
}
