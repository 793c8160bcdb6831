//! Cuts answers down before they are kept. Long lines are shortened, and whatever may be private is removed from Flink's answers.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::snapshot::CUT;

/// An exception may quote a whole record or query, but it has said what went wrong within this length.
const MAX_LINE_BYTES: usize = 2 << 10;
/// What has no more bytes than this is kept as it came.
const SMALL: usize = 256 << 10;
/// Flink lists the same trace again for each task of a wide job.
const REPEATS: [&str; 2] = ["concurrentExceptions", "all-exceptions"];

/// Every line stays, and each that is too long ends in [`CUT`].
pub fn lines(text: String) -> String {
    if text.len() <= SMALL {
        return text;
    }
    text.lines().map(shortened).collect::<Vec<_>>().join("\n")
}

/// Flink's answer to a GET of `path`. An answer that is not JSON is returned unchanged, and fails when it is parsed.
pub fn of_flink(path: &str, json: String) -> String {
    let edit: fn(&mut Value) = match path.split('/').collect::<Vec<_>>()[..] {
        ["jobs", _, request] if request.starts_with("exceptions") && json.len() > SMALL => prune,
        ["jobs", _, "config"] => keep_restart_strategy,
        ["jobmanager", "config"] => keep_kind_of_ha,
        ["jobs", id] if id != "overview" => drop_plan,
        ["taskmanagers", _, "thread-dump"] => keep_frames_of_tasks,
        _ => return json,
    };
    let Ok(mut answer) = serde_json::from_str(&json) else { return json };
    edit(&mut answer);
    answer.to_string()
}

/// The rest of a job's config has its own parameters, which may be secrets under any name.
fn keep_restart_strategy(config: &mut Value) {
    *config = json!({"execution-config": {"restart-strategy": config["execution-config"]["restart-strategy"]}});
}

/// The JobManager's other settings may hold secrets.
fn keep_kind_of_ha(settings: &mut Value) {
    if let Some(settings) = settings.as_array_mut() {
        settings.retain(|setting| setting["key"] == "high-availability.type" || setting["key"] == "high-availability");
    }
}

/// A job's plan quotes its SQL queries.
fn drop_plan(details: &mut Value) {
    if let Some(fields) = details.as_object_mut() {
        fields.retain(|name, _| name != "plan" && name != "stream-graph");
    }
}

/// The names of other threads may hold addresses and users' data. A task's name ends like `(1/4)#0`.
fn keep_frames_of_tasks(dump: &mut Value) {
    let of_task = |thread: &Value| {
        let name = thread["threadName"].as_str().filter(|name| name.contains(")#"))?;
        let lines = thread["stringifiedThreadInfo"].as_str()?.lines();
        let frames: Vec<_> = lines.filter(|line| line.trim_start().starts_with("at ")).collect();
        Some(json!({"threadName": name, "stringifiedThreadInfo": frames.join("\n")}))
    };
    let tasks: Vec<_> = dump["threadInfos"].as_array().into_iter().flatten().filter_map(of_task).collect();
    *dump = json!({"threadInfos": tasks});
}

fn prune(value: &mut Value) {
    match value {
        Value::String(trace) => {
            let without_frames = trace.lines().filter(|line| !line.trim_start().starts_with("at "));
            *trace = without_frames.map(shortened).collect::<Vec<_>>().join("\n");
        }
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => {
            fields.retain(|name, _| !REPEATS.contains(&name.as_str()));
            fields.values_mut().for_each(prune);
        }
        _ => {}
    }
}

/// A line is cut between two words, since half of a secret would no longer be recognised as one.
fn shortened(line: &str) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
    let whole_words = start.rsplit_once(' ').map_or("", |(words, _)| words);
    format!("{whole_words} {CUT}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_private_to_a_job_is_not_kept() {
        let config =
            json!({"execution-config": {"restart-strategy": "Restart deactivated.", "user-config": {"a": "PRIVATE"}}});
        let task = json!({"threadName": "sink (1/1)#0", "stringifiedThreadInfo": "on PRIVATE\n\tat a.B.c(B.java:1)"});
        let dump = json!({"threadInfos": [task, {"threadName": "GET /PRIVATE", "stringifiedThreadInfo": ""}]});
        let settings = json!([{"key": "high-availability", "value": "none"}, {"key": "a", "value": "PRIVATE"}]);
        let details = json!({"now": 7, "plan": "WHERE a = 'PRIVATE'"});
        for (path, answer, needed) in [
            ("jobmanager/config", settings, "none"),
            ("jobs/0a/config", config, "deactivated"),
            ("taskmanagers/a/thread-dump", dump, "a.B.c"),
            ("jobs/0a", details, "7"),
        ] {
            let kept = of_flink(path, answer.to_string());
            assert!(kept.contains(needed) && !kept.contains("PRIVATE"), "{kept}");
        }
    }
}
