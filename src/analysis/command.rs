//! Commands for the user to paste.

use std::borrow::Cow;

use serde_json::Value;

use super::intent::Intent;
use crate::snapshot::ObjectRef;

/// The plugin's name: `kubectl bluegreen`.
pub const PLUGIN: &str = "bluegreen";

/// A command, kept as words so that each is quoted once, when it is printed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    program: Program,
    words: Vec<String>,
    /// A word in it that the user must replace.
    pub blank: Option<&'static str>,
    /// What it asks for, if it is one of the plugin's actions. That is planned before the command is printed.
    pub action: Option<Box<(ObjectRef, Intent)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Program {
    Kubectl,
    Helm,
}

impl Command {
    pub fn kubectl<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { program: Program::Kubectl, words: Vec::new(), blank: None, action: None }.with(words)
    }

    pub fn helm<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { program: Program::Helm, ..Self::kubectl(words) }
    }

    /// `kubectl VERB TYPE/NAME -n NAMESPACE`.
    pub fn on(verb: &str, object: &ObjectRef) -> Self {
        Self::kubectl([verb, &format!("{}/{}", object.kind.spelling(), object.name)]).in_namespace(&object.namespace)
    }

    /// `kubectl bluegreen VERB TYPE/NAME -n NAMESPACE`.
    pub fn plugin(verb: &str, object: &ObjectRef) -> Self {
        let mut command = Self::on(verb, object);
        command.words.insert(0, PLUGIN.to_owned());
        command
    }

    /// `kubectl bluegreen inspect PATH`.
    pub fn inspect(path: &str) -> Self {
        Self::kubectl([PLUGIN, "inspect", path])
    }

    /// `kubectl bluegreen explain ID`.
    pub(super) fn explain_cause(id: &str) -> Self {
        Self::kubectl([PLUGIN, "explain", id])
    }

    /// `kubectl bluegreen rehearse -f MANIFEST -n NAMESPACE`, with the manifest left to fill in.
    pub fn rehearse(namespace: &str) -> Self {
        Self::kubectl([PLUGIN, "rehearse", "-f", "MANIFEST"]).in_namespace(namespace).filling_in("MANIFEST")
    }

    /// The plugin's command for an action, with the flags that ask for `intent`.
    pub fn action(subject: &ObjectRef, intent: Intent) -> Self {
        Self::plugin(&intent.verb.to_string(), subject).intending(subject, intent)
    }

    /// Adds the flags of an action to a command that has its verb and its subject.
    pub fn intending(self, subject: &ObjectRef, intent: Intent) -> Self {
        let command = self.with(intent.flags());
        Self { action: Some(Box::new((subject.clone(), intent))), ..command }
    }

    pub fn patch(object: &ObjectRef, patch: &Value) -> Self {
        Self::on("patch", object).with(["--type=merge", "-p", &patch.to_string()])
    }

    pub fn patch_status(object: &ObjectRef, patch: &Value) -> Self {
        Self::on("patch", object).with(["--subresource=status", "--type=merge", "-p", &patch.to_string()])
    }

    pub fn with<'a>(mut self, words: impl IntoIterator<Item = &'a str>) -> Self {
        self.words.extend(words.into_iter().map(str::to_owned));
        self
    }

    /// Marks a word of the command as one that the user must replace.
    pub fn filling_in(self, blank: &'static str) -> Self {
        Self { blank: Some(blank), ..self }
    }

    pub fn only_reads(&self) -> bool {
        self.words.first().is_some_and(|verb| ["get", "describe", "logs", "history"].contains(&verb.as_str()))
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        if namespace.is_empty() { self } else { self.with(["-n", namespace]) }
    }

    /// The line for a POSIX shell, ending in the flags that select the cluster.
    pub fn line(&self, cluster_flags: &[String]) -> String {
        let (program, flags) = match self.program {
            Program::Kubectl => ("kubectl", cluster_flags.iter().map(String::as_str).collect()),
            Program::Helm => ("helm", for_helm(cluster_flags)),
        };
        let words = [program].into_iter().chain(self.words.iter().map(String::as_str)).chain(flags);
        words.map(quote).collect::<Vec<_>>().join(" ")
    }
}

/// Those of kubectl's flags that choose the cluster, as Helm spells them.
fn for_helm(cluster_flags: &[String]) -> Vec<&str> {
    let mut flags = Vec::new();
    for (flag, value) in cluster_flags.iter().zip(cluster_flags.iter().skip(1)) {
        match flag.as_str() {
            "--kubeconfig" => flags.extend(["--kubeconfig", value]),
            "--context" => flags.extend(["--kube-context", value]),
            "--server" => flags.extend(["--kube-apiserver", value]),
            _ => {}
        }
    }
    flags
}

/// Quotes a word for a shell. Single quotes keep a JSON patch readable, where `shlex` would escape every `"` in it.
fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_shell_reads_back_the_same_words(words in proptest::collection::vec("[ -~]{0,12}", 0..4)) {
            let line = Command::kubectl(words.iter().map(String::as_str)).line(&[]);
            assert_eq!(shlex::split(&line).unwrap()[1..], words);
        }
    }

    #[test]
    fn expansions_stay_text() {
        assert_eq!(Command::kubectl(["a=b", "$(id)", "it's", "~"]).line(&[]), r"kubectl a=b '$(id)' 'it'\''s' '~'");
    }
}
