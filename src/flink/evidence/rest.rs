//! Asks a JobManager about a job, through Flink's REST API. When a fleet is checked, a healthy job costs two requests.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::settings::Settings;
use crate::base::time::{self, SignedDuration, Timestamp};
use crate::flink::api::resource::{JobState, Resource};
use crate::snapshot::{CUT, Depth, Kind, Need, ObjectRef, Read, Unread, View};

/// A job that has its slots is RUNNING within this time.
const USUAL_START: SignedDuration = SignedDuration::from_secs(30);
/// Exceptions are requested for a job that changed state within this time. A slower loop of restarts shows in Events.
const RECENT_FAILURE: SignedDuration = SignedDuration::from_mins(10);

/// One job, as Flink has it now.
pub struct LiveJob {
    pub overview: Overview,
    /// Absent if the job takes none.
    pub checkpoints: Read<Checkpoints>,
    /// Newest first.
    pub exceptions: Vec<Exception>,
    /// Why its checkpoints or its exceptions could not be read.
    pub unread: Option<Unread>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Overview {
    pub jid: String,
    state: JobState,
    #[serde(deserialize_with = "instant")]
    pub start_time: Option<Timestamp>,
    #[serde(deserialize_with = "span")]
    duration: SignedDuration,
    /// When its state last changed.
    #[serde(deserialize_with = "instant")]
    pub last_modification: Option<Timestamp>,
    tasks: TaskCounts,
}

#[derive(Clone, Deserialize)]
struct TaskCounts {
    total: u64,
    running: u64,
    finished: u64,
    #[serde(default)]
    created: u64,
}

pub struct Checkpoints {
    /// `None` if it was not requested, because the job looked healthy without it.
    pub config: Option<CheckpointConfig>,
    pub latest: Latest,
    /// Newest first.
    pub history: Vec<Checkpoint>,
}

#[derive(Deserialize)]
pub struct CheckpointConfig {
    #[serde(deserialize_with = "span")]
    pub interval: SignedDuration,
    #[serde(deserialize_with = "span")]
    pub min_pause: SignedDuration,
    #[serde(default, deserialize_with = "span")]
    pub timeout: SignedDuration,
    pub externalization: Option<Externalization>,
    pub state_backend: Option<String>,
}

#[derive(Deserialize)]
pub struct Externalization {
    pub enabled: bool,
    pub delete_on_cancellation: bool,
}

#[derive(Clone, Deserialize)]
pub struct Latest {
    pub completed: Option<Checkpoint>,
    pub savepoint: Option<Checkpoint>,
    pub failed: Option<Checkpoint>,
    pub restored: Option<Restored>,
}

#[derive(Clone, Deserialize)]
pub struct Checkpoint {
    pub id: u64,
    pub status: CheckpointStatus,
    #[serde(default)]
    pub is_savepoint: bool,
    #[serde(deserialize_with = "instant")]
    pub trigger_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "instant")]
    pub latest_ack_timestamp: Option<Timestamp>,
    pub external_path: Option<String>,
    #[serde(default)]
    pub discarded: bool,
    pub failure_message: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CheckpointStatus {
    InProgress,
    Completed,
    Failed,
}

#[derive(Clone, Deserialize)]
pub struct Restored {
    pub id: Option<u64>,
    #[serde(default, deserialize_with = "instant")]
    restore_timestamp: Option<Timestamp>,
    pub external_path: Option<String>,
}

#[derive(Deserialize)]
pub struct Exception {
    pub stacktrace: String,
    /// Such as `count -> Sink: Writer (1/4) - execution #11`.
    #[serde(rename = "taskName")]
    pub task_name: Option<String>,
    #[serde(deserialize_with = "instant")]
    pub timestamp: Option<Timestamp>,
}

impl Checkpoints {
    /// The path of the savepoint or checkpoint that the job was last restored from.
    pub fn restored_path(&self) -> Option<&str> {
        self.latest.restored.as_ref()?.external_path.as_deref()
    }
}

impl LiveJob {
    /// Absent if the JobManager answers and does not have the job.
    pub fn of(view: &View, job: &Resource) -> Read<Self> {
        let found = Api::of(view, job).and_then(|api| api.job(job));
        found.inspect_err(|why| leave_unchecked(view, job, why)).into()
    }

    /// Requests the overview and the checkpoints of a running job together, which saves a round. The id in the status
    /// is nearly always the right one.
    pub fn prefetch(view: &View, job: &Resource) {
        let Ok(api) = Api::of(view, job) else { return };
        if job.job_state() != JobState::Running {
            return;
        }
        view.prefetch(api.need("jobs/overview"));
        if let Some(id) = &job.status.job.job_id
            && is_hexadecimal(id)
        {
            view.prefetch(api.need(&format!("jobs/{id}/checkpoints")));
        }
    }

    /// Whether the API server says that there is no Service to ask.
    pub fn lacks_service(view: &View, job: &Resource) -> bool {
        matches!(Api::of(view, job).and_then(|api| api.get::<IgnoredAny>("jobs/overview")), Ok(None))
    }

    /// Its state as the operator would report it: RUNNING only once every task runs. A batch job needs only one.
    pub fn state(&self) -> JobState {
        let Overview { state, tasks, .. } = &self.overview;
        let is_partial = tasks.running.saturating_add(tasks.finished) < tasks.total;
        if *state == JobState::Running && is_partial && !self.runs_in_stages() { JobState::Created } else { *state }
    }

    /// A batch job schedules a stage only when the one before has finished. A streaming job schedules all at once.
    pub fn runs_in_stages(&self) -> bool {
        let TaskCounts { running, created, .. } = self.overview.tasks;
        running > 0 && created > 0
    }

    /// The JobManager's clock when it answered, by which its other times are judged. It stops when the job ends.
    pub fn now(&self) -> Option<Timestamp> {
        Some(time::after(self.overview.start_time?, self.overview.duration))
    }

    pub fn checkpoints(&self) -> Option<&Checkpoints> {
        if let Read::Present(checkpoints) = &self.checkpoints { Some(checkpoints) } else { None }
    }

    pub fn last_checkpoint(&self) -> Option<Timestamp> {
        self.checkpoints()?.latest.completed.as_ref()?.latest_ack_timestamp
    }

    /// Whether its exceptions are worth a request. Flink changes a job's state with every failover, so a job that has
    /// long been RUNNING has no recent ones.
    fn may_have_failed_lately(&self) -> bool {
        let Overview { start_time, last_modification, .. } = self.overview;
        let (Some(started), Some(changed), Some(now)) = (start_time, last_modification, self.now()) else {
            return true;
        };
        let restored =
            self.checkpoints().and_then(|checkpoints| checkpoints.latest.restored.as_ref()?.restore_timestamp);
        let was_only_slow_to_start = self.last_checkpoint() > Some(changed)
            && restored.is_none_or(|at| at.duration_since(started) <= USUAL_START);
        match self.state() {
            JobState::Running if was_only_slow_to_start => false,
            JobState::Running => {
                changed.duration_since(started) > USUAL_START && now.duration_since(changed) < RECENT_FAILURE
            }
            JobState::Finished | JobState::Canceled => false,
            _ => true,
        }
    }
}

/// The JobManager that has a job, or should have it.
pub struct Api<'v> {
    view: &'v View<'v>,
    service: ObjectRef,
}

impl<'v> Api<'v> {
    pub fn of(view: &'v View<'v>, job: &Resource) -> Result<Self, Unread> {
        if !(view.may_ask_flink() && job.spec.has_job() && job.was_deployed() && job.is_served()) {
            return Err(Unread::NotAsked);
        }
        let quiet = view.tentative();
        let settings = Settings::of_running(&quiet, job);
        let is_secured = is_secured(&settings);
        if is_secured && settings.is_on("security.ssl.rest.authentication-enabled") {
            return Err(behind_mutual_tls());
        }
        let ObjectRef { namespace, name, .. } = job.cluster();
        let scheme = if is_secured { "https:" } else { "" };
        let service = Kind::SERVICE.named(&namespace, &format!("{scheme}{name}-rest:rest"));
        Ok(Self { view, service })
    }

    fn job(&self, job: &Resource) -> Result<Option<LiveJob>, Unread> {
        let Some(overview) = self.overview(job)? else { return Ok(None) };
        let checkpoints = self.checkpoints(&overview.jid).inspect_err(|why| leave_unchecked(self.view, job, why));
        let unread = checkpoints.as_ref().err().cloned();
        let mut live = LiveJob { overview, checkpoints: checkpoints.into(), exceptions: Vec::new(), unread };
        let is_deep = self.view.depth() == Depth::Deep;
        if is_deep || live.may_have_failed_lately() {
            self.add_exceptions(job, &mut live);
        }
        if is_deep || live.checkpoints_seem_late(&Settings::of_running(&self.view.tentative(), job)) {
            self.add_checkpoint_config(job, &mut live);
        }
        Ok(Some(live))
    }

    fn overview(&self, job: &Resource) -> Result<Option<Overview>, Unread> {
        #[derive(Clone, Deserialize)]
        struct Jobs {
            jobs: Vec<Overview>,
        }
        let missing = || Unread::Failed(format!("there is no Service {}-rest", job.cluster().name));
        let Jobs { mut jobs } = self.get_once("jobs/overview")?.ok_or_else(missing)?;
        // An application cluster runs only this job, even if the status has an outdated id.
        if job.spec.session_cluster().is_some() {
            jobs.retain(|overview| Some(&overview.jid) == job.status.job.job_id.as_ref());
        }
        let Some(overview) = jobs.into_iter().max_by_key(|overview| overview.start_time) else { return Ok(None) };
        if !is_hexadecimal(&overview.jid) {
            return Err(Unread::Failed(
                "what came back is not Flink's answer (a job id is not hexadecimal)".to_owned(),
            ));
        }
        Ok(Some(overview))
    }

    fn add_exceptions(&self, job: &Resource, live: &mut LiveJob) {
        match self.exceptions(job, &live.overview.jid) {
            Ok(exceptions) => live.exceptions = exceptions,
            Err(why) => {
                leave_unchecked(self.view, job, &why);
                live.unread.get_or_insert(why);
            }
        }
    }

    fn add_checkpoint_config(&self, job: &Resource, live: &mut LiveJob) {
        let path = format!("jobs/{}/checkpoints/config", live.overview.jid);
        let config = self.get(&path).inspect_err(|why| leave_unchecked(self.view, job, why));
        let Read::Present(checkpoints) = &mut live.checkpoints else { return };
        match config {
            Ok(config) => checkpoints.config = config,
            Err(why) => {
                live.checkpoints = Read::Unread(why.clone());
                live.unread = Some(why);
            }
        }
    }

    fn checkpoints(&self, id: &str) -> Result<Option<Checkpoints>, Unread> {
        #[derive(Clone, Deserialize)]
        struct Statistics {
            latest: Latest,
            history: Vec<Checkpoint>,
        }
        let statistics = self.get_once(&format!("jobs/{id}/checkpoints"))?;
        Ok(statistics.map(|Statistics { latest, history }| Checkpoints { config: None, latest, history }))
    }

    fn exceptions(&self, job: &Resource, id: &str) -> Result<Vec<Exception>, Unread> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Exceptions {
            exception_history: History,
        }
        #[derive(Deserialize)]
        struct History {
            entries: Vec<Exception>,
        }
        let newest = |count: u32| self.get::<Exceptions>(&format!("jobs/{id}/exceptions?maxExceptions={count}"));
        let cut = |why| self.view.leave_unchecked(format!("part of the exceptions of {}", job.object.name()), why);
        // Three are enough to show a loop.
        let answer = match newest(16) {
            Err(Unread::Failed(why)) if why.contains("length limit") => {
                cut("they are so large that only the newest three were asked for");
                newest(3)?
            }
            answer => answer?,
        };
        let mut entries = answer.map(|answer| answer.exception_history.entries).unwrap_or_default();
        if entries.iter().any(|entry| entry.stacktrace.contains(CUT)) {
            cut("very long lines were cut");
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.timestamp));
        Ok(entries)
    }

    pub fn need(&self, path: &str) -> Need {
        Need::Flink { service: self.service.clone(), path: path.to_owned() }
    }

    /// Like [`Self::get`], but parses the answer only once. It is for answers that several rules read of every job.
    fn get_once<T: DeserializeOwned + Clone + 'static>(&self, path: &str) -> Result<Option<T>, Unread> {
        self.view.read_once(self.need(path), || self.get(path))
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Unread> {
        let text = self.view.tentative().text(&self.need(path)).known()?;
        let garbled = |error| Unread::Failed(format!("what came back is not Flink's answer ({error})"));
        text.map(|text| serde_json::from_str(text).map_err(garbled)).transpose()
    }
}

/// Ids of jobs and vertices are checked with this before they become part of a request's path.
pub(super) fn is_hexadecimal(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn behind_mutual_tls() -> Unread {
    Unread::Failed("it requires a client certificate, which the API server's proxy lacks".to_owned())
}

/// Whether the REST API uses TLS. Its own option wins even where that is off, and the general option counts only
/// before Flink 2.
fn is_secured(settings: &Settings) -> bool {
    match settings.get("security.ssl.rest.enabled").if_present() {
        Some(switch) => switch.eq_ignore_ascii_case("true"),
        None => {
            settings.is_on("security.ssl.enabled") && settings.flink_version().is_none_or(|version| version < (2, 0))
        }
    }
}

/// Lists Flink's answer as not checked. A reason that holds for every job is listed once, without the job's name.
fn leave_unchecked(view: &View, job: &Resource, why: &Unread) {
    match why {
        Unread::Failed(_) | Unread::TimedOut(_) => {
            view.do_without(format!("what Flink says of {}", job.object.name()), why);
        }
        _ => view.do_without("what Flink says", why),
    }
}

fn instant<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    i64::deserialize(input).map(time::from_millis)
}

fn span<'de, D: Deserializer<'de>>(input: D) -> Result<SignedDuration, D::Error> {
    i64::deserialize(input).map(SignedDuration::from_millis)
}
