//! Kills a command after each of its writes, and runs it again.

use std::sync::mpsc;
use std::time::Duration;

use crate::proxy::Proxy;
use crate::scripted::Reply;
use crate::server::Namespace;
use crate::support::Output;

/// The run that had nothing left to write, and how many were killed before it. None learns that its write was stored.
pub fn killed_after_each_write(namespace: &Namespace, args: &[&str]) -> (Output, usize) {
    let (stored, writes) = mpsc::channel();
    let proxy = Proxy::start(namespace, move |request, server| {
        let reply = request.forward(server);
        if request.is_write() && reply.is_success() && stored.send(()).is_ok() { Reply::Silence } else { reply }
    });
    for killed in 0..10 {
        let mut running = namespace.plugin_as(&proxy.kubeconfig, args).arg("--yes").spawn();
        while writes.recv_timeout(Duration::from_millis(50)).is_err() {
            if running.child().try_wait().expect("the process can be asked").is_some() {
                return (running.wait(), killed);
            }
        }
    }
    panic!("{args:?} writes without end");
}
