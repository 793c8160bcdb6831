//! How hard a running job's tasks work, by Flink's metrics. Its rates and ratios are averages over the last minute.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::rest::{Api, LiveJob, is_hexadecimal};
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::{JobState, Resource};
use crate::snapshot::{Depth, Unread, View};

/// The averages mean nothing before they cover a minute: even an idle task reads busy then.
const WARM_UP: SignedDuration = SignedDuration::from_secs(65);
/// The JobManager caches metrics. If its cache is older than this, it has not been refreshed.
const STALE: SignedDuration = SignedDuration::from_secs(30);
/// A vertex that is busy for this fraction of its time has none to spare.
const BUSY: f64 = 0.8;
/// A vertex that is less busy than this cannot be the bottleneck.
const WORKING: f64 = 0.25;
/// A subtask that is this busy may be stuck on one record.
const BLOCKED: f64 = 0.95;
/// Where Flink's own page begins to show back pressure, and where it calls that high.
const SOME_PRESSURE: f64 = 0.1;
const HIGH_PRESSURE: f64 = 0.5;

const TASK_RATES: [&str; 2] = ["numRecordsInPerSecond", "numRecordsOutPerSecond"];

pub struct Tasks<'v> {
    pub api: Api<'v>,
    job_id: String,
    /// In topological order, so that each comes after those that feed it.
    pub vertices: Vec<Vertex>,
    is_warm: bool,
}

/// One operator, or a chain of them.
pub struct Vertex {
    id: String,
    pub name: String,
    pub is_at_max_parallelism: bool,
    /// Empty until the averages can be trusted.
    pub loads: Vec<Load>,
}

/// How one subtask spends its time, each part from 0 to 1.
#[derive(Clone, Copy)]
pub struct Load {
    pub subtask: u64,
    /// `None` for a legacy source, which does not measure it.
    pub busy: Option<f64>,
    held_back: f64,
}

/// A subtask that has spent the whole minute on one record.
pub struct Blocked<'t> {
    pub vertex: &'t Vertex,
    pub subtask: u64,
}

/// One metric, over all the subtasks of a vertex. Each value is a number, or a word such as `NaN`.
#[derive(Deserialize)]
pub struct Aggregate {
    pub id: String,
    #[serde(default)]
    pub min: Value,
    #[serde(default)]
    pub max: Value,
    #[serde(default)]
    pub sum: Value,
}

#[derive(Deserialize)]
struct Metric {
    value: String,
}

#[derive(Deserialize)]
struct Details {
    now: i64,
    #[serde(default)]
    timestamps: BTreeMap<String, i64>,
    vertices: Vec<VertexDetails>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VertexDetails {
    id: String,
    name: String,
    status: String,
    parallelism: i64,
    max_parallelism: Option<i64>,
}

impl<'v> Tasks<'v> {
    /// The metrics cost a request for each vertex, so in a fleet they are read only where the checkpoints show trouble.
    pub fn of(view: &'v View<'v>, resource: &Resource, job: &LiveJob) -> Option<Self> {
        let checkpoints_show_trouble = job.checkpoints().is_some_and(|checkpoints| checkpoints.config.is_some());
        let is_wanted = view.depth() == Depth::Deep || checkpoints_show_trouble;
        if job.state() != JobState::Running || !is_wanted {
            return None;
        }
        match Api::of(view, resource).and_then(|api| Self::read(api, job)) {
            Ok(tasks) => tasks,
            Err(Unread::NotInFiles(_)) => None,
            Err(why) => {
                view.do_without(format!("the metrics of {}", resource.object.name()), &why);
                None
            }
        }
    }

    fn read(api: Api<'v>, job: &LiveJob) -> Result<Option<Self>, Unread> {
        let job_id = job.overview.jid.clone();
        let Some(details) = api.get::<Details>(&format!("jobs/{job_id}"))? else { return Ok(None) };
        let age = age_of_cache(&api, &job_id, &details);
        let running_for = job.now().zip(job.overview.last_modification).map(|(now, since)| now.duration_since(since));
        let mut tasks = Self { api, job_id, vertices: Vec::new(), is_warm: running_for > Some(WARM_UP) };
        let running =
            details.vertices.into_iter().filter(|vertex| vertex.status == "RUNNING" && is_hexadecimal(&vertex.id));
        // Every vertex is read before any error is returned, so that they are requested in the same round.
        let vertices: Vec<_> = running.map(|vertex| tasks.vertex(vertex)).collect();
        tasks.vertices = vertices.into_iter().collect::<Result<_, _>>()?;
        match age {
            Some(age) if age > STALE => Err(Unread::Failed(format!("Flink's copy is {} old", time::brief(age)))),
            _ => Ok(Some(tasks)),
        }
    }

    fn vertex(&self, details: VertexDetails) -> Result<Vertex, Unread> {
        let VertexDetails { id, name, parallelism, max_parallelism, .. } = details;
        let is_at_max_parallelism = max_parallelism == Some(parallelism);
        let mut vertex = Vertex { id, name, is_at_max_parallelism, loads: Vec::new() };
        if self.is_warm {
            let answer: Value = self.api.get(&self.path(&vertex, "/backpressure"))?.unwrap_or_default();
            vertex.loads = answer["subtasks"].as_array().into_iter().flatten().filter_map(Load::read).collect();
        }
        Ok(vertex)
    }

    pub fn path(&self, vertex: &Vertex, rest: &str) -> String {
        format!("jobs/{}/vertices/{}{rest}", self.job_id, vertex.id)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Vertex> {
        self.vertices.iter().filter(|vertex| vertex.is_source())
    }

    /// The ids of a source's own metrics that have one of these names. They have to be looked up, because Flink
    /// answers with nothing at all if one of the requested ids does not exist.
    pub fn source_metrics(&self, source: &Vertex, names: &[&str]) -> Vec<String> {
        let listed: Vec<Aggregate> =
            self.api.get(&self.path(source, "/subtasks/metrics")).ok().flatten().unwrap_or_default();
        let is_wanted = |id: &String| {
            id.split_once('.').is_some_and(|(operator, name)| operator.starts_with("Source") && names.contains(&name))
        };
        let mut ids: Vec<_> = listed.into_iter().map(|metric| metric.id).filter(is_wanted).collect();
        ids.sort_unstable();
        ids
    }

    /// Whether its rates cover a whole minute.
    pub fn is_warm(&self) -> bool {
        self.is_warm
    }

    /// The lowest watermark that has reached the last vertex, if the job has watermarks.
    pub fn watermark(&self) -> Option<Timestamp> {
        let last = self.vertices.last()?;
        let id = if last.is_source() {
            self.source_metrics(last, &["currentOutputWatermark"]).pop()?
        } else {
            "currentInputWatermark".to_owned()
        };
        let answer: Vec<Aggregate> = self.api.get(&self.path(last, &query("/subtasks/metrics", &[id]))).ok()??;
        // Before the first watermark it is the lowest number there is.
        let millis = answer.first()?.min.as_f64().filter(|millis| *millis > 0.0)?;
        Timestamp::from_duration(SignedDuration::try_from_secs_f64(millis / 1000.0).ok()?).ok()
    }

    pub fn back_pressure(&self) -> Option<f64> {
        self.vertices.iter().flat_map(|vertex| &vertex.loads).map(|load| load.held_back).reduce(f64::max)
    }

    /// The last vertex that has no time to spare, and for which all those before it wait. In the first minute of a
    /// slowdown no average is that high yet, and then it is the busiest vertex.
    pub fn bottleneck(&self) -> Option<&Vertex> {
        let working = self.vertices.iter().filter(|vertex| vertex.most_busy() >= WORKING);
        working.max_by(|one, other| one.most_busy().min(BUSY).total_cmp(&other.most_busy().min(BUSY)))
    }

    /// The last subtask that has a record to process, and does not finish it.
    pub fn blocked(&self, job: &LiveJob) -> Option<Blocked<'_>> {
        let holds_up_checkpoints = job.is_checkpoint_held_up() || job.has_checkpoint_expired();
        let is_pressed = self.back_pressure() >= Some(HIGH_PRESSURE);
        let mut last_blocked = None;
        for vertex in &self.vertices {
            for load in vertex.loads.iter().filter(|load| load.may_be_blocked()) {
                let is_blocked = if vertex.is_source() {
                    self.is_source_blocked(vertex, load, holds_up_checkpoints && !is_pressed)
                } else {
                    (holds_up_checkpoints || is_pressed) && self.are_zero(vertex, load, &TASK_RATES.map(str::to_owned))
                };
                if is_blocked {
                    last_blocked = Some(Blocked { vertex, subtask: load.subtask });
                }
            }
        }
        last_blocked
    }

    /// Some sources report that they are busy while they only wait for records. So a source counts as blocked only if
    /// its idle time is zero. Where it has no such metric, it must be the only explanation for late checkpoints.
    fn is_source_blocked(&self, source: &Vertex, load: &Load, is_suspected: bool) -> bool {
        let idle_time = self.source_metrics(source, &["sourceIdleTime"]);
        let has_a_record = if idle_time.is_empty() { is_suspected } else { self.are_zero(source, load, &idle_time) };
        self.are_zero(source, load, &self.source_metrics(source, &["numRecordsOutPerSecond"])) && has_a_record
    }

    fn are_zero(&self, vertex: &Vertex, load: &Load, ids: &[String]) -> bool {
        if ids.is_empty() {
            return false;
        }
        let path = self.path(vertex, &query(&format!("/subtasks/{}/metrics", load.subtask), ids));
        let answer: Vec<Metric> = self.api.get(&path).ok().flatten().unwrap_or_default();
        let is_zero = |metric: &Metric| metric.value.parse::<f64>().is_ok_and(|value| value <= 0.0);
        answer.len() == ids.len() && answer.iter().all(is_zero)
    }

    pub fn has_back_pressure(&self) -> bool {
        self.back_pressure() >= Some(SOME_PRESSURE)
    }
}

impl Vertex {
    pub fn most_busy(&self) -> f64 {
        self.loads.iter().filter_map(|load| load.busy).fold(0.0, f64::max)
    }

    fn is_source(&self) -> bool {
        self.name.starts_with("Source: ")
    }
}

impl Load {
    fn may_be_blocked(&self) -> bool {
        match self.busy {
            Some(busy) => busy >= BLOCKED,
            None => self.held_back < SOME_PRESSURE,
        }
    }

    fn read(subtask: &Value) -> Option<Self> {
        let busy = subtask["busyRatio"].as_f64();
        Some(Self { subtask: subtask["subtask"].as_u64()?, busy, held_back: subtask["ratio"].as_f64()? })
    }
}

pub fn query(path: &str, ids: &[String]) -> String {
    let encoded: Vec<String> = ids.iter().map(|id| form_urlencoded::byte_serialize(id.as_bytes()).collect()).collect();
    format!("{path}?get={}", encoded.join(","))
}

/// The age of the JobManager's cache of metrics. The cache holds the job's uptime, which is compared with the real one.
fn age_of_cache(api: &Api, job_id: &str, details: &Details) -> Option<SignedDuration> {
    let answer: Vec<Metric> = api.get(&format!("jobs/{job_id}/metrics?get=uptime")).ok()??;
    let uptime: i64 = answer.first()?.value.parse().ok().filter(|uptime| *uptime > 0)?;
    let running_for = details.now.checked_sub(*details.timestamps.get("RUNNING")?)?;
    running_for.checked_sub(uptime).map(SignedDuration::from_millis)
}
