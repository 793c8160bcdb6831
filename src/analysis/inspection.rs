//! The vocabulary of `inspect`, and the names of a restore point's operators.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::words::{bytes, joined};
use crate::metadata::Operator;
use crate::snapshot::{Inspection, ObjectRef};

pub struct InspectedPoint {
    pub path: String,
    pub inspection: Rc<Inspection>,
    pub names: OperatorNames,
    /// The job whose newest point it is, if it was found that way.
    pub subject: Option<ObjectRef>,
}

/// What is known of operators from outside a `_metadata` file, by their ids. Flink 1 stores only the ids there.
#[derive(Default)]
pub struct OperatorNames {
    uids: BTreeMap<String, String>,
    names: BTreeMap<String, String>,
}

impl OperatorNames {
    /// An operator's id is a hash of its uid, so a guess that matches is proven, and a wrong one does no harm.
    pub fn try_uid(&mut self, uid: &str) {
        self.uids.insert(id_of(uid), uid.to_owned());
    }

    /// A vertex of a job has the id of the first operator in its chain, and a name such as `Parse -> Sink: out`.
    pub fn add_vertex(&mut self, id: &str, chain: &str) {
        let head = chain.split(" -> ").next().unwrap_or(chain);
        self.names.insert(id.to_owned(), head.to_owned());
        // People often give an operator the same uid and name.
        for name in chain.split(" -> ").flat_map(|part| part.split([':', ',', '(', ')'])).map(str::trim) {
            self.try_uid(name);
            self.try_uid(&name.to_lowercase().replace(' ', "-"));
        }
    }

    pub fn uid<'a>(&'a self, operator: &'a Operator) -> Option<&'a str> {
        operator.uid.as_deref().or_else(|| self.uid_of(&operator.id))
    }

    pub fn uid_of(&self, id: &str) -> Option<&str> {
        self.uids.get(id).map(String::as_str)
    }

    pub fn name_of(&self, id: &str) -> Option<&str> {
        self.names.get(id).map(String::as_str)
    }

    pub fn name<'a>(&'a self, operator: &'a Operator) -> Option<&'a str> {
        operator.name.as_deref().or_else(|| self.name_of(&operator.id))
    }

    /// A sentence that tells a person which operator this is, as far as that can be known.
    pub fn describe(&self, operator: &Operator) -> String {
        let id = &operator.id;
        let size = bytes(operator.state_bytes);
        if let Some(identity) = identity(self.name(operator), self.uid(operator)) {
            return format!("Operator {id} {identity}, and has {size} of state");
        }
        let mut named = String::new();
        if !operator.state_names.is_empty() {
            named = format!(", part of it named {}", joined(&operator.state_names));
        }
        format!("Operator {id} has {size} of state{named}. Its uid is not stored; `inspect --uid NAME` tests a guess")
    }

    /// Like [`Self::describe`], for an operator whose state was not read. Returns `None` if nothing is known of it.
    pub fn describe_id(&self, id: &str) -> Option<String> {
        Some(format!("Operator {id} {}", identity(self.name_of(id), self.uid_of(id))?))
    }
}

fn identity(name: Option<&str>, uid: Option<&str>) -> Option<String> {
    match (name, uid) {
        (Some(name), Some(uid)) => Some(format!("is \"{name}\", with the uid \"{uid}\"")),
        (Some(name), None) => Some(format!("is \"{name}\"")),
        (None, Some(uid)) => Some(format!("is the one with the uid \"{uid}\"")),
        (None, None) => None,
    }
}

/// The id that Flink gives the operator with this uid.
pub fn id_of(uid: &str) -> String {
    let hash = murmur3::murmur3_x64_128(&mut uid.as_bytes(), 0).expect("reading a slice cannot fail");
    format!("{:032x}", hash.swap_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uid_gives_the_id_that_flink_gives_it() {
        assert_eq!(id_of("count"), "b71731f1c0df9c3076c4a455334d0ad6");
        assert_eq!(id_of("numbers"), "ca88eee0095684d687a1b6495617f957");
    }

    #[test]
    fn a_vertex_names_its_first_operator_and_proves_the_uids_that_match_a_name() {
        let mut names = OperatorNames::default();
        names.add_vertex(&id_of("other"), "Parse -> Daily Total -> Sink: out");
        let described = |uid| names.describe_id(&id_of(uid)).map(|text| text.replace(&id_of(uid), "ID"));
        assert_eq!(described("other").unwrap(), r#"Operator ID is "Parse""#);
        assert_eq!(described("daily-total").unwrap(), r#"Operator ID is the one with the uid "daily-total""#);
        assert_eq!(described("unrelated"), None);
    }
}
