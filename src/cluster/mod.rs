//! The connection to an API server.
//!
//! It finds the cluster and the credentials as kubectl does, and gives every request a deadline, retries, the server's
//! warnings and its clock. A read that fails comes back as unread, for the judgement to weigh. A write takes a permit.

mod abridge;
mod clock;
mod config;
mod credentials;
mod discovery;
mod failure;
mod flags;
mod names;
mod notice;
mod read;
mod service;
mod validate;
mod versions;
mod watch;
mod write;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use clock::RunningClock;
pub use discovery::Catalog;
pub use failure::Failure;
pub use flags::{Flags, parse_duration};
use futures::lock::Mutex;
use http::header::{ACCEPT, CONTENT_TYPE, DATE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::jiff::fmt::rfc2822::DateTimeParser;
use kube::client::Body;
use kube::{Client, Config};
pub use notice::Notice;
use serde::de::DeserializeOwned;
pub use watch::WatchEvent;

use crate::base::error::{Error, Result, root_cause};
use crate::base::time::Timestamp;
use crate::snapshot::{Kind, Listing, ObjectRef};
use crate::terminal::Printer;

const JSON: &str = "application/json, */*";
const MAX_RETRIES: u32 = 4;
const RENEWAL_PAUSE: Duration = Duration::from_secs(30);

pub struct Cluster {
    config: Config,
    /// The kubeconfig's context, unless a flag points elsewhere.
    context: Option<String>,
    pub printer: Rc<Printer>,
    client: RefCell<Client>,
    deadline: Duration,
    page_size: u32,
    /// The `Date` of the latest response.
    time: Cell<Option<Timestamp>>,
    answered: Cell<bool>,
    /// Whether the server has taken the present credential.
    accepted: Cell<bool>,
    /// When the credential was last fetched, or that was tried.
    fetched: Cell<Instant>,
    /// How often the credential was renewed. It is locked during a renewal.
    renewals: Mutex<u32>,
    warnings: RefCell<BTreeSet<String>>,
    /// The connection to `--scheduler-url`.
    forwarded: Option<Box<Self>>,
}

struct Request {
    method: Method,
    path: String,
    accept: &'static str,
    body: Vec<u8>,
    answerer: Answerer,
    max_answer_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answerer {
    ApiServer,
    /// A program behind the proxy. Its headers are not the API server's.
    Service,
}

impl Request {
    fn get(path: String) -> Self {
        Self::new(Method::GET, path, Vec::new())
    }

    fn new(method: Method, path: String, body: Vec<u8>) -> Self {
        Self { method, path, accept: JSON, body, answerer: Answerer::ApiServer, max_answer_bytes: usize::MAX }
    }

    fn proxied(self) -> Self {
        Self { answerer: Answerer::Service, ..self }
    }
}

impl Cluster {
    pub async fn connect(flags: &Flags, printer: &Rc<Printer>) -> Result<Self> {
        let forwarded = Self::forwarded(flags, printer).await?;
        let (config, context) = flags.without_blanks().resolve().await?;
        Ok(Self { context, forwarded, ..Self::with_config(config, flags, printer).await? })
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
    async fn call(&self, request: &Request) -> Result<String, Failure> {
        let exchange = async { self.read_body(request, self.open(request).await?).await };
        within(self.deadline, exchange).await.unwrap_or_else(|| Err(self.timed_out(self.deadline)))
    }

    async fn call_for<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        serde_json::from_str(&self.call(request).await?).map_err(|error| self.unintelligible(&error.to_string()))
    }

    /// Sends a request and returns a successful response with its body unread. The caller sets the deadline.
    async fn open(&self, request: &Request) -> Result<Response<Body>, Failure> {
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
            let asked_pause = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            // A 5xx may hide a write that was stored; only the caller can find out.
            let may_repeat = status == StatusCode::TOO_MANY_REQUESTS
                || (status.is_server_error() && request.method == Method::GET && asked_pause.is_some());
            let pause = Duration::from_secs(asked_pause.unwrap_or(1));
            // Waiting into the deadline would turn the server's reason into a time-out.
            let has_time = self.deadline.is_zero() || started.elapsed().saturating_add(pause) < self.deadline / 2;
            if may_repeat && has_time && retries < MAX_RETRIES {
                self.warn(&format!("{} answered {status}; waiting to try again", self.server()));
                tokio::time::sleep(pause).await;
            } else if status != StatusCode::UNAUTHORIZED || retries >= MAX_RETRIES || !self.renew(renewals).await? {
                return Err(Failure::refused(self.server(), status, &self.read_body(request, response).await?));
            }
            retries += 1;
        }
    }

    /// Whether there is a newer credential than the one from `refused` renewals. Requests that fail together share
    /// one renewal, and a credential that never worked is not fetched again for a while.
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

    async fn send(&self, request: &Request) -> Result<Response<Body>, Failure> {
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
        let response = client.send(built).await.map_err(|error| self.no_answer(&root_cause(&error)))?;
        self.answered.set(true);
        if request.answerer == Answerer::ApiServer {
            self.note_headers(response.headers());
        }
        Ok(response)
    }

    async fn read_body(&self, request: &Request, response: Response<Body>) -> Result<String, Failure> {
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

    fn warn(&self, text: &str) {
        if self.warnings.borrow_mut().insert(text.to_owned()) {
            self.printer.warn(text);
        }
    }

    fn timed_out(&self, after: Duration) -> Failure {
        Failure::TimedOut { server: self.server(), after }
    }

    fn no_answer(&self, cause: &str) -> Failure {
        Failure::NoAnswer { server: self.server(), cause: cause.to_owned() }
    }
}

async fn build_client(mut config: Config, deadline: Duration) -> Result<Client> {
    credentials::resolve(&mut config.auth_info, deadline).await?;
    let server = config.cluster_url.clone();
    Client::try_from(config)
        .map_err(|error| Error::cluster(format!("cannot set up the connection to {server}: {error}")))
}

/// `None` if the limit passes first. As in kubectl, zero means no limit.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    if limit.is_zero() { Some(work.await) } else { tokio::time::timeout(limit, work).await.ok() }
}

fn collection_path(kind: &Kind, namespace: Option<&str>) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let scope = namespace.filter(|name| !name.is_empty()).map(|name| format!("/namespaces/{}", escape(name)));
    format!("/{root}/{}{}/{}", kind.api_version(), scope.unwrap_or_default(), kind.plural)
}

/// The request for what `listing` selects, with those of the further parameters that have a value.
fn list_path(listing: &Listing, further: &[(&str, &str)]) -> String {
    let selectors = [("labelSelector", &*listing.labels), ("fieldSelector", &*listing.fields)];
    let parameters = further.iter().chain(&selectors).filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    format!("{}?{query}", collection_path(&listing.kind, listing.namespace.as_deref()))
}

fn object_path(id: &ObjectRef) -> String {
    format!("{}/{}", collection_path(&id.kind, Some(&id.namespace)), escape(&id.name))
}

fn escape(segment: &str) -> String {
    form_urlencoded::byte_serialize(segment.as_bytes()).collect::<String>().replace('+', "%20")
}
