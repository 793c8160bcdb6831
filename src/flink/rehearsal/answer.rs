//! Reads the answer that the probe prints, as `probe/main/probe/Report.java` writes it.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use serde::Deserialize;

/// The limit on an unpacked answer. It is far more than the names of any job's operators need.
const MAX_BYTES: u64 = 32 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbeAnswer {
    pub flink_version: Option<String>,
    pub stop: Option<ProbeFinding>,
    pub files: Option<ProbedFiles>,
    pub operators: Vec<ProbedOperator>,
    pub new_operators: Vec<ProbedOperator>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbedFiles {
    pub count: u64,
    pub missing_count: u64,
    pub missing: Vec<String>,
    pub not_checked: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbedOperator {
    pub id: String,
    pub uid: Option<String>,
    pub name: Option<String>,
    pub bytes: u64,
    pub has_state: bool,
    pub finding: Option<ProbeFinding>,
    pub states: Vec<ProbedState>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbedState {
    pub name: String,
    pub kind: String,
    pub bytes: u64,
    pub shares_bytes: bool,
    pub finding: ProbeFinding,
}

#[derive(Deserialize)]
pub struct ProbeFinding {
    pub reason: Reason,
    pub detail: String,
}

/// The same list as in `Reason.java`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    CannotLink,
    ProbeFailed,
    StoreUnreachable,
    NoRestorePoint,
    PointReplaced,
    PointDamaged,
    NewerFormat,
    JarNotFetched,
    MainFailed,
    MainCutOff,
    NoOperator,
    MaxParallelism,
    Parallelism,
    KeyType,
    OtherBackend,
    ClassMissing,
    UnreadableState,
    Compatible,
    Empty,
    Migrates,
    MigratesIfDeclared,
    ValueType,
    OtherKind,
    WindowType,
    Ttl,
    SourceState,
    NotKeyed,
    Renamed,
    Dropped,
    NotOpened,
    OpenFailed,
    NotDeclared,
    Connector,
    BuiltIn,
    Kryo,
    Unsupported,
}

/// `None` unless the log holds a whole answer. The checksum of gzip shows if a line of it was lost.
pub fn read(log: &str, mark: &str) -> Option<ProbeAnswer> {
    let lines = log.lines().filter_map(|line| line.strip_prefix(mark)?.strip_prefix(' '));
    let packed = STANDARD.decode(lines.collect::<String>()).ok()?;
    serde_json::from_reader(GzDecoder::new(&packed[..]).take(MAX_BYTES)).ok()
}
