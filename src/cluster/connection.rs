//! Sends requests to one API server, with a deadline, retries and the renewal of credentials.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::lock::Mutex;
use http::header::{ACCEPT, CONTENT_TYPE, DATE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use kube::client::Body;
use kube::{Client, Config};
use serde::de::DeserializeOwned;

use super::request::{Answerer, ApiRequest};
use super::request_log::LoggedRequest;
use super::{Failure, Flags, credentials, transport, within};
use crate::base::error::{Error, Result, root_cause};
use crate::base::time::Timestamp;
use crate::terminal::Printer;

const MAX_RETRIES: u32 = 4;
const RENEWAL_PAUSE: Duration = Duration::from_secs(30);

pub struct Cluster {
    config: Config,
    /// The kubeconfig's context, unless a flag points elsewhere.
    context: Option<String>,
    pub printer: Rc<Printer>,
    client: RefCell<Client>,
    pub(super) deadline: Duration,
    pub(super) page_size: u32,
    logs_requests: bool,
    /// The `Date` of the latest response.
    time: Cell<Option<Timestamp>>,
    pub(super) answered: Cell<bool>,
    /// Whether the server has taken the present credential.
    accepted: Cell<bool>,
    /// When the credential was last fetched, or that was tried.
    fetched: Cell<Instant>,
    /// How often the credential was renewed. It is locked during a renewal.
    renewals: Mutex<u32>,
    warnings: RefCell<BTreeSet<String>>,
    /// The connection to `--scheduler-url`.
    pub(super) forwarded: Option<Box<Self>>,
}

impl Cluster {
    pub async fn connect(flags: &Flags, printer: &Rc<Printer>) -> Result<Self> {
        let forwarded = Self::forwarded(flags, printer).await?;
        let (config, context) = flags.without_blanks().resolve().await?;
        Ok(Self { context, forwarded, ..Self::with_config(config, flags, printer).await? })
    }

    /// Connects for a question to the scheduler alone. With `--scheduler-url` that needs no kubeconfig.
    pub async fn connect_for_service(flags: &Flags, printer: &Rc<Printer>) -> Result<Self> {
        let Some(url) = &flags.scheduler_url else { return Self::connect(flags, printer).await };
        Ok(Self {
            forwarded: Self::forwarded(flags, printer).await?,
            ..Self::without_credentials(url, flags, printer).await?
        })
    }

    async fn forwarded(flags: &Flags, printer: &Rc<Printer>) -> Result<Option<Box<Self>>> {
        let Some(url) = &flags.scheduler_url else { return Ok(None) };
        Ok(Some(Box::new(Self::without_credentials(url, flags, printer).await?)))
    }

    async fn without_credentials(url: &Uri, flags: &Flags, printer: &Rc<Printer>) -> Result<Self> {
        Self::with_config(Config::new(url.clone()), flags, printer).await
    }

    async fn with_config(mut config: Config, flags: &Flags, printer: &Rc<Printer>) -> Result<Self> {
        let agent = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
        config.headers.push((USER_AGENT, HeaderValue::from_static(agent)));
        // kube-rs would retry writes too, silently and for minutes.
        config.default_retry = false;
        Ok(Self {
            client: RefCell::new(build_client(config.clone(), flags.request_timeout).await?),
            config,
            context: None,
            printer: Rc::clone(printer),
            deadline: flags.request_timeout,
            page_size: flags.chunk_size,
            logs_requests: flags.verbosity > 0,
            time: Cell::new(None),
            answered: Cell::new(false),
            accepted: Cell::new(false),
            fetched: Cell::new(Instant::now()),
            renewals: Mutex::new(0),
            warnings: RefCell::default(),
            forwarded: None,
        })
    }

    pub fn server(&self) -> String {
        self.config.cluster_url.to_string().trim_end_matches('/').to_owned()
    }

    /// What the user knows it by: its context, or else its address.
    pub fn name(&self) -> String {
        self.context.clone().unwrap_or_else(|| self.server())
    }

    /// The flag's namespace, else the context's, else `default`.
    pub fn namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// The server's clock at its latest answer.
    pub fn now(&self) -> Timestamp {
        self.time.get().unwrap_or_else(Timestamp::now)
    }

    /// Sends a request and reads the whole answer, all within the deadline.
    pub(super) async fn call(&self, request: &ApiRequest) -> Result<String, Failure> {
        let exchange = async { self.read_body(request, self.open(request).await?).await };
        within(self.deadline, exchange).await.unwrap_or_else(|| Err(self.timed_out(self.deadline)))
    }

    pub(super) async fn call_for<T: DeserializeOwned>(&self, request: &ApiRequest) -> Result<T, Failure> {
        serde_json::from_str(&self.call(request).await?).map_err(|error| self.unintelligible(&error.to_string()))
    }

    /// Sends a request and returns a successful response with its body unread. The caller sets the deadline.
    pub(super) async fn open(&self, request: &ApiRequest) -> Result<Response<Body>, Failure> {
        let started = Instant::now();
        let mut retries = 0;
        loop {
            let renewals = *self.renewals.lock().await;
            let response = self.send(request).await?;
            let status = response.status();
            if status != StatusCode::UNAUTHORIZED {
                self.accepted.set(true);
            }
            if status.is_success() {
                return Ok(response);
            }
            let may_retry = retries < MAX_RETRIES;
            if may_retry && let Some(pause) = self.pause_before_retry(request, &response, started) {
                self.warn(&format!("{} answered {status}; waiting to try again", self.server()));
                tokio::time::sleep(pause).await;
            } else {
                let is_renewed = may_retry && status == StatusCode::UNAUTHORIZED && self.renew(renewals).await?;
                if !is_renewed {
                    return Err(Failure::refused(self.server(), status, &self.read_body(request, response).await?));
                }
            }
            retries += 1;
        }
    }

    /// How long to wait before sending a refused request again, if that is safe and there is time for it.
    fn pause_before_retry(
        &self,
        request: &ApiRequest,
        response: &Response<Body>,
        started: Instant,
    ) -> Option<Duration> {
        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        // A write that got a 5xx may have been stored all the same, and only the caller can find that out.
        let is_busy_read = status.is_server_error() && request.method == Method::GET && retry_after.is_some();
        if status != StatusCode::TOO_MANY_REQUESTS && !is_busy_read {
            return None;
        }
        let pause = Duration::from_secs(retry_after.unwrap_or(1));
        // If the wait ran into the deadline, the user would see a time-out instead of the server's reason.
        let has_time = self.deadline.is_zero() || started.elapsed().saturating_add(pause) < self.deadline / 2;
        has_time.then_some(pause)
    }

    /// Fetches a new credential after a 401, and says whether there is one. `refused` is the count of renewals at the
    /// time of the request, so that requests which fail together share one renewal. A credential that never worked is
    /// not fetched again for a while.
    async fn renew(&self, refused: u32) -> Result<bool, Failure> {
        let mut renewals = self.renewals.lock().await;
        let is_due = || self.accepted.replace(false) || self.fetched.get().elapsed() > RENEWAL_PAUSE;
        if *renewals == refused && credentials::can_renew(&self.config.auth_info) && is_due() {
            self.fetched.set(Instant::now());
            let renewed = build_client(self.config.clone(), self.deadline).await;
            self.client.replace(renewed.map_err(|error| Failure::not_renewed(self.server(), &error))?);
            *renewals += 1;
        }
        Ok(*renewals > refused)
    }

    async fn send(&self, request: &ApiRequest) -> Result<Response<Body>, Failure> {
        let content_type =
            if request.method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let built = http::Request::builder()
            .method(&request.method)
            .uri(&request.path)
            .header(ACCEPT, request.accept)
            .header(CONTENT_TYPE, content_type)
            .body(Body::from(request.body.clone()))
            .map_err(|error| self.no_answer(&error.to_string()))?;
        let client = self.client.borrow().clone();
        let logged = self.logs_requests.then(|| LoggedRequest::start(&self.printer, &self.server(), request));
        let response = client.send(built).await.map_err(|error| self.no_answer(&root_cause(&error)))?;
        if let Some(mut logged) = logged {
            logged.status = Some(response.status());
        }
        self.answered.set(true);
        if request.answerer == Answerer::ApiServer {
            self.note_headers(response.headers());
        }
        Ok(response)
    }

    async fn read_body(&self, request: &ApiRequest, response: Response<Body>) -> Result<String, Failure> {
        let body = Limited::new(response.into_body(), request.max_answer_bytes).collect().await;
        let body = body.map_err(|error| self.no_answer(&format!("the response broke off: {}", root_cause(&*error))))?;
        Ok(encoding_rs::UTF_8.decode_without_bom_handling(&body.to_bytes()).0.into_owned())
    }

    fn note_headers(&self, headers: &HeaderMap) {
        let date = headers.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        self.time.set(date.max(self.time.get()));
        for warning in headers.get_all(WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes())) {
            if let Some((_, quoted)) = warning.strip_prefix("299 ").and_then(|rest| rest.split_once(' ')) {
                self.warn(&serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned()));
            }
        }
    }

    pub(super) fn warn(&self, text: &str) {
        if self.warnings.borrow_mut().insert(text.to_owned()) {
            self.printer.warn(text);
        }
    }

    pub(super) fn timed_out(&self, after: Duration) -> Failure {
        Failure::TimedOut { server: self.server(), after }
    }

    pub(super) fn unintelligible(&self, reason: &str) -> Failure {
        self.no_answer(&format!("what came back is not a Kubernetes API response ({reason})"))
    }

    pub(super) fn no_answer(&self, cause: &str) -> Failure {
        Failure::NoAnswer { server: self.server(), cause: cause.to_owned() }
    }
}

async fn build_client(mut config: Config, deadline: Duration) -> Result<Client> {
    credentials::resolve(&mut config.auth_info, deadline).await?;
    let server = config.cluster_url.clone();
    transport::client(config)
        .map_err(|error| Error::cluster(format!("cannot set up the connection to {server}: {error}")))
}
