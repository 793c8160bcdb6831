//! The real API server behind a script, which sees every request and chooses when and whether to pass it on.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::scripted::{Reply, Request, Scripted};
use crate::server::Namespace;
use crate::support::Running;

pub struct Proxy {
    pub kubeconfig: PathBuf,
    _front: Scripted,
    /// `kubectl proxy`, which adds TLS and the administrator's token.
    _back: Running,
}

impl Proxy {
    /// The script's second argument is the address to give to [`Request::forward`].
    pub fn start(
        namespace: &Namespace,
        script: impl Fn(&Request, SocketAddr) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let mut back = namespace.kubectl(["proxy", "--address=127.0.0.1", "--port=0"]).spawn();
        let mut greeting = String::new();
        BufReader::new(back.child().stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        let server = greeting.split_whitespace().last().expect("kubectl proxy names its address").parse().unwrap();
        let front = Scripted::start(move |request| script(request, server));
        Self { kubeconfig: front.kubeconfig(&namespace.name), _front: front, _back: back }
    }
}
