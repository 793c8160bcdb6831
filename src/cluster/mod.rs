//! The connection to an API server.
//!
//! It finds the cluster and the credentials as kubectl does, and gives every request a deadline, retries, the server's
//! warnings and its clock. A read that fails comes back as unread, so that a diagnosis can say what it did not see.
//! A write needs a permit, which only a confirmed plan gives.

mod abridge;
mod clock;
mod config;
mod connection;
mod credentials;
mod deadline;
mod discovery;
mod failure;
mod flags;
mod names;
mod notice;
mod read;
mod request;
mod request_log;
mod service;
mod transport;
mod validate;
mod versions;
mod watch;
mod write;

pub use clock::RunningClock;
pub use connection::Cluster;
pub use deadline::within;
pub use discovery::Catalog;
pub use failure::Failure;
pub use flags::{Flags, parse_duration};
pub use notice::Notice;
pub use watch::WatchEvent;
