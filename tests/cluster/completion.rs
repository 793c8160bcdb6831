//! Completion, through kubectl's own protocol and in bash.

use std::env;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::scripted::{Reply, Scripted};
use crate::server::{Namespace, exported};
use crate::setting::{EDIT_WAKE, REPAIR, journals, load, loaded, repairable};
use crate::support::{BINARY, Run};

/// A program that finds the plugin and its completer on PATH.
fn with_completer(namespace: &Namespace, program: impl AsRef<Path>) -> Run {
    let link = namespace.kubeconfig.with_file_name("kubectl_complete-bluegreen");
    if !link.exists() {
        symlink(BINARY, &link).unwrap();
    }
    let path = env::join_paths([link.parent().unwrap(), Path::new(BINARY).parent().unwrap()]).unwrap();
    let run = Run::new(program.as_ref()).env("PATH", path).env("KUBECONFIG", &namespace.kubeconfig);
    run.env("XDG_STATE_HOME", namespace.state_home())
}

/// What kubectl offers for the last word of `line`, then its directive.
#[track_caller]
fn offered(namespace: &Namespace, line: &str) -> Vec<String> {
    let kubectl = with_completer(namespace, exported("TEST_KUBECTL"));
    let output = kubectl.args(["__complete", "bluegreen"]).args(line.split(' ')).output();
    let is_kubectls = |line: &str| line.starts_with("[Debug]") || line.starts_with("Completion ended with");
    assert!(output.success().stderr.lines().all(is_kubectls), "{output}");
    output.stdout.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[test]
fn kubectl_offers_commands_flags_values_and_files() {
    let namespace = Namespace::new("complete");
    for (line, expected) in [
        ("diag", &["diagnose", ":4"][..]),
        ("repair orders --dry", &["--dry-run", ":4"]),
        ("repair orders --dry-run=s", &["server", ":4"]),
        ("diagnose -o j", &["json", "jsonpath", ":4"]),
        ("restore orders --accept state-l", &["state-loss", ":4"]),
        ("explain leftover-", &["leftover-child", ":4"]),
        ("repair orders --only leftover-", &["leftover-child", ":4"]),
        ("--context ", &["test", ":4"]),
        ("diagnose -f tests/fixt", &["tests/fixtures/", ":6"]),
    ] {
        assert_eq!(offered(&namespace, line), expected, "{line}");
    }
}

#[test]
fn kubectl_offers_the_names_in_the_namespace_on_the_line() {
    let (here, there) = (loaded("healthy-active-blue"), Namespace::new("there"));
    load(&there, "healthy-active-blue", "refunds");
    for (line, expected) in [
        ("diagnose ", &["orders", "orders-blue", ":4"][..]),
        ("diagnose flinkb", &["flinkbgdep/", ":6"]),
        ("diff flinkdep/or", &["flinkdep/orders-blue", ":4"]),
        ("repair flinkbgdep ", &["orders", ":4"]),
        (&format!("repair -n {} ref", there.name), &["refunds", "refunds-blue", ":4"]),
        (&format!("--namespace={} repair flinkbgdep/", there.name), &["flinkbgdep/refunds", ":4"]),
        (&format!("diagnose -n {}", &there.name[..there.name.len() - 1]), &[&there.name, ":4"]),
    ] {
        assert_eq!(offered(&here, line), expected, "{line}");
    }
}

#[test]
fn kubectl_offers_journals() {
    let namespace = repairable(EDIT_WAKE);
    namespace.plugin(REPAIR).output().success();
    assert_eq!(offered(&namespace, "undo "), [journals(&namespace)[0].1["id"].as_str().unwrap(), ":4"]);
}

#[test]
fn a_server_in_trouble_offers_nothing_and_says_nothing() {
    let namespace = Namespace::new("complete");
    let names = json!({"metadata": {}, "items": [{"metadata": {"name": "$(echo)"}}, {"metadata": {"name": "a b"}}]});
    for reply in [Reply::Silence, Reply::status(500, &[r#"warning: 299 - "old""#], "down"), Reply::json(&names)] {
        let server = Scripted::start(move |_| reply.clone());
        assert_eq!(offered(&namespace, &format!("diagnose --server {} ", server.url)), [":4"]);
        assert!(!server.requests().is_empty());
    }
}

#[test]
fn bash_completes_the_plugin_under_its_own_name() {
    let namespace = Namespace::new("bash");
    load(&namespace, "healthy-active-blue", "orders");
    let script = r#"eval "$(kubectl-bluegreen completion bash)"
        COMP_WORDS=(kubectl-bluegreen diagnose --context = test ord) COMP_CWORD=5
        [[ $(complete -p kubectl-bluegreen) =~ -F\ ([^ ]+) ]] && "${BASH_REMATCH[1]}" kubectl-bluegreen ord
        echo "${COMPREPLY[*]}""#;
    let output = with_completer(&namespace, "/bin/bash").args(["-c", script]).output();
    assert_eq!(output.success().stdout, "orders orders-blue\n", "{output}");
}
