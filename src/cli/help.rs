//! The list of commands in `--help`, grouped by what the user is doing. clap has only one heading for them.

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("See what is going on", &["status", "diagnose", "history", "diff", "monitor"]),
    ("Release", &["preview", "rehearse", "wait", "promote"]),
    ("Get out of trouble", &["abort", "rollback", "repair", "undo"]),
    ("Work with a job's state", &["restore-points", "inspect", "savepoint", "restore", "move"]),
    ("Stop and start", &["restart", "suspend", "resume"]),
    ("Beyond Flink", &["scheduler", "churn"]),
    ("Other commands", &["snapshot", "explain", "completion", "options"]),
];

pub fn grouped(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let line = |name: &&str| {
        let about = command.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
        format!("  {literal}{name:16}{literal:#}{}\n", about.unwrap_or_default())
    };
    let groups = GROUPS
        .map(|(title, names)| format!("{header}{title}:{header:#}\n{}\n", names.iter().map(line).collect::<String>()));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{header}Options:{header:#}\n{{options}}{{after-help}}",
        groups.concat()
    );
    command.help_template(template)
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
