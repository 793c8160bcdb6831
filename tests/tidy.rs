//! The rules of `docs/contributing.md` that the compiler does not hold.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A folder imports only from the rows above its own.
const LAYERS: &[&[&str]] = &[
    &["base", "metadata"],
    &["snapshot"],
    &["compare"],
    &["secrets"],
    &["analysis", "terminal"],
    &["yunikorn", "churn", "report"],
    &["flink"],
    &["cluster", "storage", "files"],
    &["source"],
    &["write"],
    &["cli"],
];
const FLINK_LAYERS: &[&[&str]] = &[
    &["api"],
    &["evidence"],
    &["model"],
    &["state"],
    &["causes"],
    &["diagnosis"],
    &["diff"],
    &["preview", "wait"],
    &["plans", "history"],
    &["rehearsal"],
];
const PURE: [&str; 9] =
    ["metadata", "snapshot", "compare", "secrets", "analysis", "flink", "yunikorn", "churn", "report"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each source file under `folder`, without its comments and its tests.
fn code_in(folder: &str) -> Vec<(PathBuf, String)> {
    let code = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (path, code)
    };
    let files = files_in(&root().join("src").join(folder)).into_iter();
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.filter(|path| !path.ends_with("tests.rs") && !path.parent().unwrap().ends_with("tests")).map(code).collect()
}

#[track_caller]
fn forbid(files: impl IntoIterator<Item = (PathBuf, String)>, pattern: &str) {
    let pattern = Regex::new(pattern).unwrap();
    let offence =
        |(path, text): (PathBuf, String)| Some(format!("{}: {}", path.display(), pattern.find(&text)?.as_str()));
    let offences: Vec<_> = files.into_iter().filter_map(offence).collect();
    assert!(offences.is_empty(), "{offences:#?}");
}

fn check_layers(parent: &str, layers: &[&[&str]]) {
    let folders = fs::read_dir(root().join("src").join(parent)).unwrap().map(Result::unwrap);
    for folder in folders.filter(|entry| entry.path().is_dir() && entry.file_name() != "tests") {
        let name = folder.file_name().into_string().unwrap();
        let row =
            layers.iter().position(|row| row.contains(&&*name)).unwrap_or_else(|| panic!("{name} is in no layer"));
        let banned: Vec<_> = layers[row..].concat().into_iter().filter(|other| *other != name).collect();
        let (module, banned) = (parent.replace('/', "::"), banned.join("|"));
        if !banned.is_empty() {
            let path = format!(r"crate::{module}(\{{([^;]*[ \n])?)?({banned})\b");
            forbid(code_in(&format!("{parent}{name}")), &path);
            let own = code_in(&format!("{parent}{name}"))
                .into_iter()
                .filter(|(path, _)| *path == folder.path().join("mod.rs"));
            forbid(own, &format!(r"super::({banned})\b"));
        }
    }
}

#[test]
fn a_folder_imports_only_from_the_rows_above_it() {
    check_layers("", LAYERS);
    check_layers("flink/", FLINK_LAYERS);
    check_layers("flink/model/", &[&["job"], &["bluegreen"]]);
    check_layers("flink/causes/", &[&["config"], &["job"], &["bluegreen"]]);
    check_layers("flink/plans/", &[&["actions", "repair"]]);
    forbid(code_in(""), "super::super");
    let loose = fs::read_dir(root().join("src")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file());
    assert_eq!(loose.map(|entry| entry.file_name()).collect::<Vec<_>>(), ["main.rs"]);
}

#[test]
fn only_the_seal_makes_a_plan_for_flink_or_a_hazard_on_state() {
    let others = code_in("flink").into_iter().filter(|(path, _)| !path.ends_with("plans/draft.rs"));
    forbid(others, r"\bPlan::new\b|\bPlan \{ \w+:|HazardKind::State");
}

#[test]
fn no_guard_of_an_action_reads_a_finding() {
    forbid(code_in("flink/plans/actions"), r"\bFinding\b|\.findings\b|flink::diagnosis|causes::job");
}

#[test]
fn judgements_and_reports_are_pure() {
    let impure = r"\b(tokio|clap|futures)::|\basync\b|\bstd::(fs|env|process|net)\b|\b(Timestamp|Instant|SystemTime)::now|\bPrinter\b";
    forbid(PURE.into_iter().flat_map(code_in), impure);
}

#[test]
fn only_the_terminal_touches_the_standard_streams() {
    let others = code_in("").into_iter().filter(|(path, _)| !path.starts_with(root().join("src/terminal")));
    forbid(others, r"\b(io|anstream)::std(out|err)\b|\be?print(ln)?!|\bdbg!");
}

#[test]
fn users_meet_none_of_our_private_words() {
    let private =
        r"(?i)(^|[ \n])(armed|leftovers?|holder|throws?|suspicion|(the|on|no) record|(every|next|last) pass)[ \n.,;:]";
    let literal = Regex::new(r#"(?s)"((?:[^"\\]|\\.)*)""#).unwrap();
    let sentences = |(path, code): (PathBuf, String)| {
        let code = code.replace(r#"'"'"#, "");
        (
            path,
            literal
                .captures_iter(&code)
                .map(|found| found[1].to_owned())
                .filter(|text| text.contains(' '))
                .collect::<Vec<_>>()
                .join("\n|"),
        )
    };
    forbid(LAYERS[4..].concat().into_iter().flat_map(code_in).map(sentences), private);
    let pages = files_in(&root().join("docs/causes")).into_iter().chain([root().join("docs/hazards.md")]);
    forbid(pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())), private);
}
