//! A request to the API server, and the paths of its objects.

use http::Method;

use crate::snapshot::{Kind, Listing, ObjectRef};

pub const JSON: &str = "application/json, */*";

pub struct ApiRequest {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub body: Vec<u8>,
    pub answerer: Answerer,
    pub max_answer_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answerer {
    ApiServer,
    /// A program behind the proxy. Its headers are not the API server's.
    Service,
}

impl ApiRequest {
    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path, Vec::new())
    }

    pub fn new(method: Method, path: String, body: Vec<u8>) -> Self {
        Self { method, path, accept: JSON, body, answerer: Answerer::ApiServer, max_answer_bytes: usize::MAX }
    }

    pub fn proxied(self) -> Self {
        Self { answerer: Answerer::Service, ..self }
    }
}

pub fn collection_path(kind: &Kind, namespace: Option<&str>) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let scope = namespace.filter(|name| !name.is_empty()).map(|name| format!("/namespaces/{}", escape(name)));
    format!("/{root}/{}{}/{}", kind.api_version(), scope.unwrap_or_default(), kind.plural)
}

/// The request for what `listing` selects, with those of the further parameters that have a value.
pub fn list_path(listing: &Listing, further: &[(&str, &str)]) -> String {
    let selectors = [("labelSelector", &*listing.labels), ("fieldSelector", &*listing.fields)];
    let parameters = further.iter().chain(&selectors).filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    format!("{}?{query}", collection_path(&listing.kind, listing.namespace.as_deref()))
}

pub fn object_path(id: &ObjectRef) -> String {
    format!("{}/{}", collection_path(&id.kind, Some(&id.namespace)), escape(&id.name))
}

pub fn escape(segment: &str) -> String {
    form_urlencoded::byte_serialize(segment.as_bytes()).collect::<String>().replace('+', "%20")
}
