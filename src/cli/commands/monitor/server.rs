//! Serves the metrics from a thread of its own, so that no judgement keeps a scrape waiting or an old verdict alive.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::time::{Duration, Instant};

use http::header::CONTENT_TYPE;
use http::{Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::watch;

use crate::base::error::{Error, Result};
use crate::report::metrics;
use crate::source::dated::{DatedClusterSummary, EXPIRY};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
/// The pause after a connection could not be accepted, as when the process has run out of file descriptors.
const AFTER_FAILURE: Duration = Duration::from_millis(100);
const PULSE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Exposition {
    pub clusters: Vec<DatedClusterSummary>,
    /// Whether there is one for each cluster.
    pub is_complete: bool,
}

impl Exposition {
    fn sees_every_cluster(&self) -> bool {
        self.is_complete && self.clusters.iter().all(DatedClusterSummary::is_up)
    }
}

#[derive(Clone)]
struct Latest {
    exposition: Option<Exposition>,
    /// When the thread that judges last ran.
    pulse: Instant,
}

pub struct Server {
    pub address: SocketAddr,
    latest: watch::Sender<Latest>,
}

impl Server {
    pub fn start(address: SocketAddr) -> Result<Self> {
        let start = || {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            let (latest, shown) = watch::channel(Latest { exposition: None, pulse: Instant::now() });
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let listener = {
                let _entered = runtime.enter();
                tokio::net::TcpListener::from_std(listener)?
            };
            std::thread::Builder::new().spawn(move || runtime.block_on(serve(listener, shown)))?;
            Ok(Self { address, latest })
        };
        start().map_err(|error: std::io::Error| Error::system(format!("cannot listen on {address}: {error}")))
    }

    pub fn publish(&self, exposition: Exposition) {
        self.latest.send_modify(|latest| latest.exposition = Some(exposition));
    }

    /// `/healthz` passes for as long as the caller's thread gets round to this.
    pub async fn keep_alive(&self) -> Infallible {
        loop {
            self.latest.send_modify(|latest| latest.pulse = Instant::now());
            tokio::time::sleep(PULSE).await;
        }
    }
}

async fn serve(listener: tokio::net::TcpListener, shown: watch::Receiver<Latest>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(AFTER_FAILURE).await;
            continue;
        };
        let shown = shown.clone();
        let service = service_fn(move |request| {
            let latest = shown.borrow().clone();
            std::future::ready(Ok::<_, Infallible>(answer(&request, &latest)))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

fn answer(request: &Request<Incoming>, latest: &Latest) -> Response<Full<Bytes>> {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return plain(StatusCode::METHOD_NOT_ALLOWED, "only GET\n");
    }
    match (request.uri().path(), &latest.exposition) {
        // An empty scrape would read as a fleet without trouble, so it fails until something is known.
        ("/metrics" | "/readyz", None) => plain(StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
        ("/metrics", Some(exposition)) => {
            let metrics = metrics::encode(exposition.clusters.iter().map(DatedClusterSummary::now).collect());
            response(StatusCode::OK, OPEN_METRICS, metrics.into())
        }
        ("/readyz", Some(exposition)) if exposition.sees_every_cluster() => plain(StatusCode::OK, "ok\n"),
        ("/readyz", _) => plain(StatusCode::SERVICE_UNAVAILABLE, "a cluster is not seen as it is now\n"),
        ("/healthz", _) if latest.pulse.elapsed() < EXPIRY => plain(StatusCode::OK, "ok\n"),
        ("/healthz", _) => plain(StatusCode::SERVICE_UNAVAILABLE, "it has stopped judging\n"),
        _ => plain(StatusCode::NOT_FOUND, "there are /metrics, /healthz and /readyz\n"),
    }
}

fn plain(status: StatusCode, text: &'static str) -> Response<Full<Bytes>> {
    response(status, PLAIN_TEXT, text.into())
}

fn response(status: StatusCode, content_type: &str, body: Bytes) -> Response<Full<Bytes>> {
    let response = Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(Full::new(body)).expect("the status and the header are valid")
}
