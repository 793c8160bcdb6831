//! The one reader of a setting. It lays the sources over each other as the operator does, and says "unread" where one
//! that could hold the answer was not read.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::operator::Operator;
use crate::base::time::SignedDuration;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::flatten::Table;
use crate::flink::api::spec::{Spec, flink_version};
use crate::flink::api::{DEPLOYMENT, duration, java};
use crate::snapshot::{ObjectRef, Read, Unread, View};

pub const DEFAULT_CHECKPOINT_TIMEOUT: SignedDuration = SignedDuration::from_mins(10);
const SCOPED: &str = "kubernetes.operator.default-configuration.";

/// What is in effect for one job, or for the operator itself. Nothing beyond the spec is read until a key needs it.
pub struct Settings<'a> {
    view: &'a View<'a>,
    scope: Scope<'a>,
    /// The session cluster's, then the operator's defaults.
    inherited: OnceCell<Vec<Result<Table, Unread>>>,
}

enum Scope<'a> {
    Job { namespace: &'a str, spec: &'a Spec },
    Operator(&'a Operator),
}

impl<'a> Settings<'a> {
    /// What a job gets that is deployed from `spec`.
    pub fn of_job(view: &'a View<'a>, namespace: &'a str, spec: &'a Spec) -> Self {
        Self { view, scope: Scope::Job { namespace, spec }, inherited: OnceCell::new() }
    }

    pub fn of_operator(view: &'a View<'a>, operator: &'a Operator) -> Self {
        Self { view, scope: Scope::Operator(operator), inherited: OnceCell::new() }
    }

    pub fn get(&self, key: &str) -> Read<String> {
        self.under_any(&[key])
    }

    /// The value of an option that has several names. A blank one counts as none.
    pub fn under_any(&self, names: &[&str]) -> Read<String> {
        let in_table = |table: &Table| {
            let value = java::trim(names.iter().find_map(|name| table.get(*name))?);
            Some(if value.is_empty() { Read::Absent } else { Read::Present(value.to_owned()) })
        };
        let inherited = || {
            let mut layers = self.inherited().iter();
            layers.find_map(|layer| layer.as_ref().map_or_else(|why| Some(Read::Unread(why.clone())), in_table))
        };
        in_table(&self.declared()).or_else(inherited).unwrap_or(Read::Absent)
    }

    /// Whether it is known to have this value, in any case.
    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).if_present().is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// Whether it is known to be switched on.
    pub fn is_on(&self, key: &str) -> bool {
        self.is(key, "true")
    }

    /// A duration, or `default` where none is set or it does not parse.
    pub fn duration(&self, key: &str, default: SignedDuration) -> Result<SignedDuration, Unread> {
        Ok(self.get(key).known()?.and_then(|text| duration::parse(&text)).unwrap_or(default))
    }

    /// How long Flink gives a checkpoint or a savepoint.
    pub fn checkpoint_timeout(&self) -> Result<SignedDuration, Unread> {
        self.duration("execution.checkpointing.timeout", DEFAULT_CHECKPOINT_TIMEOUT)
    }

    /// The keys that the operator's defaults are known to set.
    pub fn default_keys(&self) -> Vec<String> {
        self.inherited().last().into_iter().flatten().flat_map(Table::keys).cloned().collect()
    }

    fn declared(&self) -> Table {
        match self.scope {
            Scope::Job { spec, .. } => spec.declared_settings(),
            Scope::Operator(_) => Table::new(),
        }
    }

    fn inherited(&self) -> &[Result<Table, Unread>] {
        self.inherited.get_or_init(|| match self.scope {
            Scope::Operator(operator) => vec![operator.configuration(self.view)],
            Scope::Job { namespace, spec } => {
                let cluster = spec.session_cluster().map(|name| self.cluster_spec(&DEPLOYMENT.named(namespace, name)));
                let version = cluster.iter().flatten().next().unwrap_or(spec).flink_version();
                let defaults =
                    Operator::find(self.view, namespace).and_then(|operator| operator.configuration(self.view));
                let cluster = cluster.map(|spec| Ok(spec?.declared_settings()));
                cluster.into_iter().chain([defaults.map(|defaults| scoped(&defaults, namespace, version))]).collect()
            }
        })
    }

    fn cluster_spec(&self, id: &ObjectRef) -> Result<Spec, Unread> {
        let object = self.view.get(id).known()?.ok_or_else(|| Unread::Failed(format!("{id} does not exist")))?;
        let cluster = Resource::read(&object).map_err(|error| Unread::Failed(error.to_string()))?;
        Ok(cluster.deployed().unwrap_or(cluster.spec))
    }
}

/// The defaults, under those for the namespace, under those for each `vX_Y+` that applies, under those for the very version.
fn scoped(defaults: &Table, namespace: &str, flink: Option<(u32, u32)>) -> Table {
    let in_scope = |key: &str| {
        let (scope, rest) = key.strip_prefix(SCOPED)?.split_once('.')?;
        let (name, key) = rest.split_once('.')?;
        let rank = match (scope, name.strip_suffix('+')) {
            ("namespace", _) if name == namespace => (0, None),
            ("flink-version", Some(oldest)) if flink? >= flink_version(oldest)? => (1, flink_version(oldest)),
            ("flink-version", None) if flink? == flink_version(name)? => (2, None),
            _ => return None,
        };
        Some((rank, key.to_owned()))
    };
    let overrides: BTreeMap<_, _> =
        defaults.iter().filter_map(|(key, value)| Some((in_scope(key)?, value.clone()))).collect();
    defaults.clone().into_iter().chain(overrides.into_iter().map(|((_, key), value)| (key, value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_scope_wins() {
        let scopes = ["namespace.shop", "flink-version.v1_19", "flink-version.v1_18+", "flink-version.v1_20+"];
        let mut defaults: Table =
            scopes.iter().map(|scope| (format!("{SCOPED}{scope}.a.b"), (*scope).to_owned())).collect();
        defaults.insert("a.b".to_owned(), "plain".to_owned());
        let winner = |namespace, version| scoped(&defaults, namespace, version).remove("a.b").unwrap();
        assert_eq!(winner("other", None), "plain");
        assert_eq!(winner("shop", Some((1, 17))), "namespace.shop");
        assert_eq!(winner("shop", Some((1, 18))), "flink-version.v1_18+");
        assert_eq!(winner("shop", Some((1, 19))), "flink-version.v1_19");
        assert_eq!(winner("shop", Some((2, 0))), "flink-version.v1_20+");
    }
}
