//! Holds the manual against the binary: its transcripts, its commands, its links and its picture.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::bluegreen;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PLUGIN: &str = "kubectl bluegreen ";
/// In a transcript, this line stands for any number of lines that were left out.
const GAP: &str = "...";

struct Page {
    /// Relative to the root of the repository.
    path: PathBuf,
    /// The lines outside code blocks.
    prose: Vec<String>,
    blocks: Vec<CodeBlock>,
}

struct CodeBlock {
    language: String,
    lines: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
        let mut page = Self { path: path.to_owned(), prose: Vec::new(), blocks: Vec::new() };
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some((indent, language)) = line.split_once("```").filter(|(before, _)| before.trim().is_empty()) else {
                page.prose.push(line.to_owned());
                continue;
            };
            // A block inside a list is indented as a whole.
            let body = lines.by_ref().take_while(|line| line.trim() != "```");
            let body = body.map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned());
            page.blocks.push(CodeBlock { language: language.to_owned(), lines: body.collect() });
        }
        page
    }

    fn blocks_in(&self, language: &str) -> Vec<&CodeBlock> {
        self.blocks.iter().filter(|block| block.language == language).collect()
    }

    /// The anchors that GitHub gives to the page's headings.
    fn anchors(&self) -> Vec<String> {
        let mut anchors = Vec::new();
        for heading in self.prose.iter().filter(|line| line.starts_with('#')) {
            let mut anchor = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            anchor.retain(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_');
            anchors.push(anchor);
        }
        anchors
    }
}

/// The README, and every Markdown file under `docs`.
fn pages() -> Vec<Page> {
    let mut pages = vec![Page::read(Path::new("README.md"))];
    let mut folders = vec![PathBuf::from("docs")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(Path::new(ROOT).join(&folder)).unwrap() {
            let entry = entry.unwrap();
            let path = folder.join(entry.file_name());
            if entry.path().is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(Page::read(&path));
            }
        }
    }
    pages
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

/// Each `$ kubectl bluegreen` line of a `console` block is run from the repository's root, without a cluster. The lines
/// below it are its standard output.
#[test]
fn transcripts_show_the_real_output() {
    let mut problems = Vec::new();
    let mut count = 0;
    for page in pages() {
        let place = page.path.display();
        for block in page.blocks_in("console") {
            for transcript in block.lines.chunk_by(|_, next| !next.starts_with("$ ")) {
                let command = &transcript[0];
                let Some(arguments) = command.strip_prefix("$ kubectl bluegreen ") else {
                    problems.push(format!("{place}: a console block can only run the plugin, not: {command}"));
                    continue;
                };
                let output = bluegreen(shlex::split(arguments).unwrap()).env("COLUMNS", "80").output();
                let shown = transcript[1..].join("\n");
                if !is_excerpt(&trimmed_lines(&shown), &trimmed_lines(&output.stdout)) {
                    problems.push(format!("{place}: the output differs for: {command}\n{output}"));
                }
                count += 1;
            }
        }
    }
    assert!(count > 0, "no transcript was found");
    assert_none(&problems);
}

fn trimmed_lines(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

fn is_excerpt(shown: &[&str], real: &[&str]) -> bool {
    let Some((first, rest)) = shown.split_first() else { return real.is_empty() };
    if first.trim() == GAP {
        return (0..=real.len()).any(|skipped| is_excerpt(rest, &real[skipped..]));
    }
    real.first() == Some(first) && is_excerpt(rest, &real[1..])
}

#[test]
fn an_excerpt_leaves_lines_out_only_at_a_gap() {
    let real = ["one", "two", "three"];
    assert!(is_excerpt(&["one", GAP, "three"], &real));
    assert!(is_excerpt(&[GAP, "two", "three", GAP], &real));
    assert!(!is_excerpt(&["one", "three"], &real));
    assert!(!is_excerpt(&["one", "two"], &real));
    assert!(!is_excerpt(&[GAP, "three", GAP, "one"], &real));
}

/// The commands in `sh` blocks may need a cluster, so they are only checked against the help.
#[test]
fn commands_and_their_flags_exist() {
    let global_help = bluegreen(["options"]).output().stdout + &bluegreen(["--help"]).output().stdout;
    let mut help_by_command = BTreeMap::new();
    let mut problems = Vec::new();
    for page in pages() {
        let place = page.path.display();
        for words in page.blocks_in("sh").into_iter().flat_map(plugin_commands) {
            let command = subcommand(&words);
            let help = help_by_command.entry(command.clone());
            let help = help.or_insert_with(|| bluegreen(command.split_whitespace()).arg("--help").output());
            if help.status != 0 {
                problems.push(format!("{place}: there is no command `{command}`"));
                continue;
            }
            for flag in words.iter().filter_map(|word| flag_name(word)) {
                if !lists_flag(&help.stdout, flag) && !lists_flag(&global_help, flag) {
                    problems.push(format!("{place}: `{command}` has no flag {flag}"));
                }
            }
        }
    }
    assert!(!help_by_command.is_empty(), "no command was found");
    assert_none(&problems);
}

/// The arguments of each call of the plugin in a shell script.
fn plugin_commands(block: &CodeBlock) -> Vec<Vec<String>> {
    let quoted = Regex::new(r#"'[^']*'|"[^"]*""#).unwrap();
    let script = block.lines.join("\n").replace("\\\n", " ");
    let mut commands = Vec::new();
    for line in script.lines() {
        for call in line.split(PLUGIN).skip(1) {
            let call = quoted.replace_all(call, "TEXT");
            // A quote that is still there closes a string that the whole call is part of.
            let arguments = call.split(['|', ';', '&', '>', ')', '#', '`', '\'', '"']).next().unwrap();
            commands.push(arguments.split_whitespace().map(str::to_owned).collect());
        }
    }
    commands
}

/// Such as `diagnose` or `scheduler show`. It is empty if the arguments begin with a flag.
fn subcommand(words: &[String]) -> String {
    let length = if words.first().is_some_and(|word| word == "scheduler") { 2 } else { 1 };
    let names = words.iter().take(length).take_while(|word| !word.starts_with('-'));
    names.cloned().collect::<Vec<_>>().join(" ")
}

/// The flag without its value: `--from` for `--from=latest`, and `-o` for `-ojson`.
fn flag_name(word: &str) -> Option<&str> {
    if word.starts_with("--") {
        return word.split('=').next();
    }
    if word.starts_with('-') {
        return word.get(..2);
    }
    None
}

/// Whether the help has an entry for the flag. A mention in an example or in another flag's text does not count.
fn lists_flag(help: &str, flag: &str) -> bool {
    let entry = Regex::new(&format!(r"(?m)^ {{2,6}}(-\w, )?{}([ ,=\[.]|$)", regex::escape(flag))).unwrap();
    entry.is_match(help)
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^)\s]+)\)").unwrap();
    let mut problems = Vec::new();
    for page in pages() {
        let prose = page.prose.join("\n");
        for found in link.captures_iter(&prose) {
            let target = &found[1];
            if !target.contains("://") && !leads_somewhere(&page, target) {
                problems.push(format!("{}: {target} does not exist", page.path.display()));
            }
        }
    }
    assert_none(&problems);
}

fn leads_somewhere(page: &Page, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
    if !Path::new(ROOT).join(&path).exists() {
        return false;
    }
    anchor.is_empty() || Page::read(&path).anchors().iter().any(|known| known == anchor)
}

#[test]
fn the_picture_in_the_readme_shows_the_real_output() {
    let arguments = "diagnose -f tests/fixtures/bad-release.json";
    let output = bluegreen(arguments.split(' ')).env("CLICOLOR_FORCE", "1").env("COLUMNS", "80").output();
    let screen = format!("$ {PLUGIN}{arguments}\n{}", output.expect_status(1).stdout);
    let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    let picture = terminal.fg_color(anstyle::AnsiColor::BrightWhite.into()).render_svg(screen.trim_end());

    let path = Path::new(ROOT).join("docs/diagnosis.svg");
    if std::env::var_os("UPDATE_PICTURE").is_some() {
        fs::write(&path, &picture).unwrap();
    }
    let is_current = fs::read_to_string(&path).unwrap() == picture;
    assert!(is_current, "docs/diagnosis.svg is out of date. Run `UPDATE_PICTURE=1 cargo test --test cli picture`.");
}
