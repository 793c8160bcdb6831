//! `-v`: one line on standard error for each request. Headers and bodies are never logged, as they may hold secrets.

use std::time::Instant;

use http::StatusCode;

use super::request::ApiRequest;
use crate::terminal::Printer;

/// A request that is under way. It is logged when this is dropped, so that one which times out is logged too.
pub struct LoggedRequest<'a> {
    printer: &'a Printer,
    method_and_url: String,
    started: Instant,
    pub status: Option<StatusCode>,
}

impl<'a> LoggedRequest<'a> {
    pub fn start(printer: &'a Printer, server: &str, request: &ApiRequest) -> Self {
        let method_and_url = format!("{} {server}{}", request.method, request.path);
        Self { printer, method_and_url, started: Instant::now(), status: None }
    }
}

impl Drop for LoggedRequest<'_> {
    fn drop(&mut self) {
        let outcome = self.status.map_or("got no answer".to_owned(), |status| status.to_string());
        self.printer.status(&format!("{} {outcome} in {} ms", self.method_and_url, self.started.elapsed().as_millis()));
    }
}
