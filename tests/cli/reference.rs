//! `docs/commands.md` lists every command with its real flags, so that none comes or goes unnoticed.

use std::collections::BTreeSet;

use crate::support::bluegreen;

const REFERENCE: &str = include_str!("../../docs/commands.md");

#[test]
fn the_reference_lists_every_command_with_its_flags() {
    let (_, table) = REFERENCE.split_once("| Command | Flags |").unwrap();
    let mut listed = BTreeSet::new();
    for row in table.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let command = cells[1].trim_matches('`');
        let documented: BTreeSet<_> = cells[2].split(", ").flat_map(documented_flags).collect();
        assert_eq!(documented, real_flags(command), "{command}");
        listed.insert(command.to_owned());
    }

    let mut real = commands_under(&[]);
    real.remove("scheduler");
    real.extend(commands_under(&["scheduler"]).iter().map(|name| format!("scheduler {name}")));
    assert_eq!(listed, real);
}

/// An entry is a flag, or the name of a group that a list above the table spells out.
fn documented_flags(entry: &str) -> Vec<String> {
    let text = match REFERENCE.split_once(&format!("\n- {entry}: ")) {
        Some((_, rest)) => rest.split("\n- ").next().unwrap().split("\n\n").next().unwrap(),
        None => entry,
    };
    text.split('`').filter(|word| word.starts_with("--")).map(str::to_owned).collect()
}

fn real_flags(command: &str) -> BTreeSet<String> {
    let help = bluegreen(command.split(' ')).arg("-h").output().success().stdout.clone();
    let own = help.split("\nGlobal options").next().unwrap();
    let entries = own.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let flags = entries.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--")));
    flags.filter(|flag| *flag != "--help").map(str::to_owned).collect()
}

fn commands_under(parents: &[&str]) -> BTreeSet<String> {
    let help = bluegreen(parents).arg("-h").output().success().stdout.clone();
    let list = help.lines().skip_while(|line| !line.starts_with("Usage:")).take_while(|line| *line != "Options:");
    let names = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}
