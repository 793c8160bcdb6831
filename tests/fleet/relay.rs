//! A way to the API server that can be cut.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use crate::server::Namespace;
use crate::support::read_objects;

pub struct Relay {
    pub kubeconfig: PathBuf,
    /// The open connections; `None` while it is cut.
    open: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    pub fn start(namespace: &Namespace) -> Self {
        let mut config = read_objects(&namespace.kubeconfig).remove(0);
        let url = &mut config["clusters"][0]["cluster"]["server"];
        let server = url.as_str().unwrap().trim_start_matches("https://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        *url = format!("https://{}", listener.local_addr().unwrap()).into();
        let relay = Self {
            kubeconfig: namespace.kubeconfig.with_extension("relay"),
            open: Arc::new(Mutex::new(Some(Vec::new()))),
        };
        fs::write(&relay.kubeconfig, config.to_string()).unwrap();
        let open = Arc::clone(&relay.open);
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Some(open) = &mut *open.lock().unwrap() {
                    let far = TcpStream::connect(&server).unwrap();
                    pipe(&near, &far);
                    pipe(&far, &near);
                    open.extend([near, far]);
                }
            }
        });
        relay
    }

    pub fn cut(&self) {
        for stream in self.open.lock().unwrap().take().into_iter().flatten() {
            stream.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn mend(&self) {
        self.open.lock().unwrap().get_or_insert_default();
    }
}

fn pipe(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
}
