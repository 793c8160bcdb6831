//! The list of commands in `--help`, grouped by what the user is doing. clap has only one heading for them.

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("See what is going on", &["status", "diagnose", "history", "diff", "monitor"]),
    ("Release", &["preview", "rehearse", "wait", "promote"]),
    ("Get out of trouble", &["abort", "rollback", "repair", "undo"]),
    ("Work with a job's state", &["restore-points", "inspect", "savepoint", "restore", "move"]),
    ("Stop and start", &["restart", "suspend", "resume"]),
    ("Beyond Flink", &["scheduler", "churn"]),
    ("Other commands", &["snapshot", "explain", "version", "completion", "options"]),
];

pub fn grouped(command: Command) -> Command {
    let header = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let mut lines = vec!["{about-with-newline}".to_owned(), "{usage-heading} {usage}".to_owned()];
    for (title, names) in GROUPS {
        lines.push(format!("\n{header}{title}:{header:#}"));
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            lines.push(format!("  {literal}{name:16}{literal:#}{about}"));
        }
    }
    lines.push(format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}"));
    command.help_template(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_a_group() {
        let command = Cli::command();
        let all: BTreeSet<_> = command.get_subcommands().map(Command::get_name).collect();
        assert_eq!(GROUPS.iter().flat_map(|(_, names)| *names).copied().collect::<BTreeSet<_>>(), all);
    }
}
