//! `churn --audit-log` beside `jq`, and its peak memory. Needs Linux and `jq`: `cargo bench --bench churn`.
//!
//! The logs are the recorded scenario, replayed over and over on many copies of its four objects.

use std::error::Error;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const BINARY: &str = env!("CARGO_BIN_EXE_kubectl-bluegreen");
const OBJECTS: [&str; 4] = ["console-operator", "checkout", "orders", "catalog"];
const TIMED_BYTES: usize = 150_000_000;
const STREAMED_BYTES: usize = 2_000_000_000;
const RUNS: usize = 3;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let recorded =
        |level| fs::read_to_string(format!("{}/tests/fixtures/drift/audit-{level}.jsonl", env!("CARGO_MANIFEST_DIR")));
    let responses = recorded("requestresponse")?;
    let settings: Vec<_> = (0..150).map(|number| format!(r#""setting.number.{number}":"value-{number}""#)).collect();
    let large = responses.replace(r#"},"spec":{"#, &format!(r#"}},"spec":{{"settings":{{{}}},"#, settings.join(",")));
    let mut out = io::stdout();
    writeln!(out, "| Log | jq | churn | Ratio | Peak memory |\n|---|---|---|---|---|")?;
    for (name, scenario) in
        [("Metadata", recorded("metadata")?), ("RequestResponse", responses), ("RequestResponse, large objects", large)]
    {
        let [jq, churn] = race(&scenario)?.map(|time| time.as_secs_f64());
        writeln!(
            out,
            "| {name} | {jq:.1} s | {churn:.2} s | {:.1} | {} MiB |",
            jq / churn,
            peak_kib(&scenario)? / 1024
        )?;
    }
    Ok(())
}

/// Writes `bytes` of log about `objects` objects. Where the whole scenario on each would be too much, it is cut short.
fn replay(scenario: &str, objects: usize, bytes: usize, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let mut written = 0;
    for (round, line) in (1..).flat_map(|round| scenario.lines().map(move |line| (round, line))) {
        let line = line
            .replace(r#""auditID":""#, &format!(r#""auditID":"{round}"#))
            .replace(r#""resourceVersion":""#, &format!(r#""resourceVersion":"{round}"#))
            .replace("2026-12-25T", &format!("{}-12-25T", 2025 + round));
        let name = OBJECTS.iter().find(|name| line.contains(&format!(r#""name":"{name}""#))).unwrap_or(&"");
        for copy in 0..objects / OBJECTS.len() {
            let line = line.replace(&format!(r#""name":"{name}""#), &format!(r#""name":"{name}-{copy}""#));
            writeln!(out, "{line}")?;
            written += line.len();
        }
        if written >= bytes {
            break;
        }
    }
    out.flush()
}

/// The best time of each on one file, taking turns.
fn race(scenario: &str) -> Result<[Duration; 2]> {
    let file = tempfile::NamedTempFile::new()?;
    replay(scenario, 200, TIMED_BYTES, &file)?;
    let rivals = [("jq", ["-c", r#"select(.verb=="update")"#], 0), (BINARY, ["churn", "--audit-log"], 1)];
    let mut best = [Duration::MAX; 2];
    for _ in 0..RUNS {
        for ((program, args, expected), best) in rivals.iter().zip(&mut best) {
            let started = Instant::now();
            let status = Command::new(program).args(args).arg(file.path()).stdout(Stdio::null()).status()?;
            *best = started.elapsed().min(*best);
            assert_eq!(status.code(), Some(*expected), "{program}");
        }
    }
    Ok(best)
}

/// The peak resident size on a long log of 10,000 objects, read once the report is being printed.
fn peak_kib(scenario: &str) -> Result<u64> {
    let mut churn = Command::new(BINARY);
    let mut child =
        churn.args(["churn", "-ojson", "--audit-log", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    replay(scenario, 10_000, STREAMED_BYTES, child.stdin.take().ok_or("no stdin")?)?;
    // The report is larger than a pipe, so the process is still there after its first byte.
    let mut report = child.stdout.take().ok_or("no stdout")?;
    io::Read::read_exact(&mut report, &mut [0])?;
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
    io::copy(&mut report, &mut io::sink())?;
    assert_eq!(child.wait()?.code(), Some(1), "the loops were not found");
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).ok_or("no VmHWM")?;
    Ok(peak.parse()?)
}
