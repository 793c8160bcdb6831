//! The examples in each command's help.

use clap::Command;

/// What it is for, and what to type after `kubectl bluegreen`.
type Example = (&'static str, &'static str);

#[rustfmt::skip]
const EXAMPLES: &[(&str, &[Example])] = &[
    ("status", &[
        ("Every job in the cluster, worst first", "status -A"),
        ("Only those in trouble, kept up to date", "status -A --problems --watch"),
        ("The names of the stuck jobs, for a script", r#"status -o jsonpath='{.subjects[?(@.verdict=="stuck")].name}'"#),
    ]),
    ("diagnose", &[
        ("Why this job is stuck, and what to do", "diagnose orders -n payments"),
        ("Why YuniKorn leaves this pod pending", "diagnose pod/report-7 -n batch"),
        ("The same from a snapshot, with no cluster", "diagnose -f incident.json"),
    ]),
    ("history", &[
        ("Releases, restarts and savepoints of a job", "history orders"),
        ("Only the last six hours", "history orders --since 6h"),
    ]),
    ("diff", &[
        ("What the operator has not yet deployed", "diff orders"),
        ("What was changed by hand since the last apply", "diff networkpolicy/web"),
    ]),
    ("monitor", &[
        ("Serve metrics for every job", "monitor -A --listen 127.0.0.1:9464"),
        ("With throughput and lag, for one team", "monitor -A -l team=payments --deep --listen 127.0.0.1:9464"),
    ]),
    ("preview", &[
        ("What this release would do to the job and its state", "preview -f orders.yaml"),
        ("In a pipeline: fail only if there is a warning", "preview -f orders.yaml --fail-on at-risk"),
    ]),
    ("rehearse", &[
        ("Take a savepoint, and check the release and each of its states against it", "rehearse -f orders.yaml --open"),
        ("Without calling the functions' open(), which checks only the operators", "rehearse -f orders.yaml"),
        ("Only show the pod that would run", "rehearse -f orders.yaml --dry-run"),
    ]),
    ("wait", &[
        ("After kubectl apply: wait until this very spec runs", "wait -f orders.yaml"),
        ("Also require two minutes without a restart, and a checkpoint", "wait orders --stable-for 2m"),
    ]),
    ("promote", &[
        ("Show the plan, and change nothing", "promote orders --dry-run"),
        ("Stop the old colour now", "promote orders"),
    ]),
    ("abort", &[
        ("Show the plan, and change nothing", "abort orders --dry-run"),
        ("Drop the new colour, and stay on the old one", "abort orders"),
    ]),
    ("rollback", &[
        ("Go back to the previous spec, and keep the state", "rollback orders --state current"),
        ("Show the plan for going back to the earlier state too", "rollback orders --state before-release -f earlier.yaml --dry-run"),
    ]),
    ("repair", &[
        ("Show a plan, then ask", "repair orders"),
        ("Have the server check each step, and store nothing", "repair orders --dry-run=server"),
    ]),
    ("undo", &[
        ("List what was done from this machine", "undo --list"),
        ("Take back the latest repair in a namespace", "undo -n payments"),
    ]),
    ("restore-points", &[
        ("What the cluster knows of", "restore-points orders"),
        ("Also look into the bucket, and check the files", "restore-points orders --storage"),
        ("What a deleted job has left behind", "restore-points -f orders.yaml"),
    ]),
    ("inspect", &[
        ("The newest restore point of a job", "inspect orders"),
        ("A savepoint by its path, with no cluster", "inspect s3://state/savepoints/savepoint-1a2b3c-4d5e"),
    ]),
    ("savepoint", &[
        ("Take one, and print its path", "savepoint orders"),
        ("One of each of a team's jobs", "savepoint -A -l team=payments"),
    ]),
    ("restore", &[
        ("Start a job from its newest restore point that is whole", "restore orders --from latest --storage"),
        ("From a savepoint that you name", "restore orders --from s3://state/savepoints/savepoint-1a2b3c-4d5e"),
        ("Bring a deleted job back with its state", "restore -f orders.yaml --from latest"),
    ]),
    ("move", &[
        ("Show the plan, and change nothing", "move orders -f orders-bluegreen.yaml --dry-run"),
        ("Stop the job, and start the new one from its state", "move orders -f orders-bluegreen.yaml"),
    ]),
    ("restart", &[
        ("Restart a job with its state", "restart orders"),
        ("Write nothing, and print the change to commit to Git", "restart orders -o patch"),
    ]),
    ("suspend", &[
        ("Stop a job with a savepoint", "suspend orders --savepoint"),
        ("Stop a team's jobs, one after another", "suspend -l team=payments"),
    ]),
    ("resume", &[
        ("Start a job again", "resume orders"),
        ("Start a team's jobs, one after another", "resume -l team=payments"),
    ]),
    ("scheduler", &[
        ("Check a queue config before it goes anywhere", "scheduler validate -f queues.yaml"),
        ("Store it, and wait until the scheduler runs it", "scheduler apply -f queues.yaml"),
    ]),
    ("scheduler show", &[
        ("The config that the scheduler gets, and where it comes from", "scheduler show"),
        ("Its queues and limits as a tree", "scheduler show --tree"),
    ]),
    ("scheduler queues", &[
        ("Every queue, with its use and its waiting pods", "scheduler queues"),
        ("One queue and those in it", "scheduler queues root.batch"),
    ]),
    ("scheduler diff", &[
        ("Whether the scheduler runs the stored config", "scheduler diff"),
        ("Print the running config, as a way back", "scheduler diff --print-running"),
    ]),
    ("scheduler validate", &[
        ("Check a file, with no cluster", "scheduler validate -f queues.yaml"),
        ("Also ask the running scheduler", "scheduler validate -f queues.yaml --server-side"),
    ]),
    ("scheduler apply", &[
        ("Show what would change", "scheduler apply -f queues.yaml --dry-run"),
        ("Store it, and wait until the scheduler runs it", "scheduler apply -f queues.yaml"),
    ]),
    ("scheduler checksum", &[
        ("Compare the stored, embedded and running checksums", "scheduler checksum"),
        ("Embed the right one in a file", "scheduler checksum -f queues.yaml --write"),
    ]),
    ("scheduler encode", &[
        ("Compress the config in the cluster", "scheduler encode --to gzip"),
        ("Print a ConfigMap that holds this file", "scheduler encode -f queues.yaml --to gzip"),
    ]),
    ("churn", &[
        ("Watch the ConfigMaps of a namespace for a minute", "churn configmaps -n payments"),
        ("Also find writes that change nothing, in an audit log", "churn --audit-log audit.log"),
    ]),
    ("snapshot", &[
        ("Save one job, to read later with -f", "snapshot orders > incident.json"),
        ("Save every job", "snapshot -A > fleet.json"),
    ]),
    ("explain", &[
        ("What a cause means, and the commands to run", "explain restore-failed"),
        ("What you agree to with --accept state-loss", "explain state-loss"),
    ]),
    ("version", &[
        ("The plugin, the Flink operator and YuniKorn", "version"),
        ("The plugin alone, with no cluster", "version --client"),
    ]),
    ("completion", &[
        ("The script for bash", "completion bash"),
        ("The script for fish, saved where fish finds it", "completion fish > ~/.config/fish/completions/kubectl-bluegreen.fish"),
    ]),
];

pub fn added_to(program: Command) -> Command {
    program.mut_subcommands(|command| with_examples(command, ""))
}

/// As in kubectl, they stand above the usage. `parents` is what is typed before the command's own name.
fn with_examples(command: Command, parents: &str) -> Command {
    let name = format!("{parents}{}", command.get_name());
    let command = command.mut_subcommands(|inner| with_examples(inner, &format!("{name} ")));
    let Some((_, examples)) = EXAMPLES.iter().find(|(of, _)| *of == name) else { return command };
    let header = command.get_styles().get_header();
    let mut lines = vec!["{about-with-newline}".to_owned(), format!("{header}Examples:{header:#}")];
    for (purpose, words) in *examples {
        lines.push(format!("  # {purpose}"));
        lines.push(format!("  kubectl bluegreen {words}"));
    }
    lines.push("\n{usage-heading} {usage}\n\n{all-args}{after-help}".to_owned());
    command.help_template(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_with_arguments_has_two_or_three() {
        let program = Cli::command();
        let mut names = Vec::new();
        for command in program.get_subcommands().filter(|command| command.get_name() != "options") {
            names.push(command.get_name().to_owned());
            names.extend(command.get_subcommands().map(|inner| format!("{command} {inner}")));
        }
        for name in &names {
            let count = EXAMPLES.iter().find(|(of, _)| of == name).map_or(0, |(_, examples)| examples.len());
            assert!((2..=3).contains(&count), "{name} has {count}");
        }
        assert_eq!(names.len(), EXAMPLES.len());
    }

    #[test]
    fn every_example_is_understood() {
        for (name, examples) in EXAMPLES {
            for (_, line) in *examples {
                assert!(line.starts_with(name), "{line}");
                let words = shlex::split(&format!("kubectl-bluegreen {line}")).unwrap();
                if let Err(error) = Cli::try_parse_from(words.iter().take_while(|word| *word != ">")) {
                    panic!("{line}: {error}");
                }
            }
        }
    }
}
