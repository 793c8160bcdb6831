//! The one reader of a setting. It lays the sources over each other as the operator does, and says "unread" where one
//! that could hold the answer was not read.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::generated;
use super::operator::Operator;
use super::options::FlinkOption;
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
    Running { job: &'a Resource, spec: Cow<'a, Spec> },
    Operator(&'a Operator),
}

impl<'a> Settings<'a> {
    /// What a job gets that is deployed from `spec`.
    pub fn of_job(view: &'a View<'a>, namespace: &'a str, spec: &'a Spec) -> Self {
        Self { view, scope: Scope::Job { namespace, spec }, inherited: OnceCell::new() }
    }

    /// What the job has that is deployed now. Where the operator's defaults cannot be read, as under a role that is bound
    /// in one namespace, the configuration that was generated for its cluster shows what they came to.
    pub fn of_running(view: &'a View<'a>, job: &'a Resource) -> Self {
        Self { view, scope: Scope::Running { job, spec: job.running_spec() }, inherited: OnceCell::new() }
    }

    pub fn of_operator(view: &'a View<'a>, operator: &'a Operator) -> Self {
        Self { view, scope: Scope::Operator(operator), inherited: OnceCell::new() }
    }

    pub fn get(&self, key: &str) -> Read<String> {
        self.under_any(&[key])
    }

    /// The value that the job's version of Flink takes. A newer name wins, in whichever layer it is set.
    pub fn option(&self, option: &FlinkOption) -> Read<String> {
        let mut otherwise = Read::Absent;
        for name in option.names_in(self.flink_version()) {
            match self.get(name) {
                Read::Present(value) => return Read::Present(value),
                Read::Absent => {}
                unread @ Read::Unread(_) => otherwise = unread,
            }
        }
        otherwise
    }

    /// Whether an option is known to have this value, in any case.
    pub fn option_is(&self, option: &FlinkOption, value: &str) -> bool {
        self.option(option).if_present().is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// The version of the cluster that runs the job.
    pub fn flink_version(&self) -> Option<(u32, u32)> {
        let (namespace, spec) = self.job()?;
        match spec.session_cluster() {
            Some(name) => self.cluster_spec(&DEPLOYMENT.named(namespace, name)).ok()?.flink_version(),
            None => spec.flink_version(),
        }
    }

    /// The first value under any of these names, as the operator's validator looks for it. A blank one counts as none.
    pub fn under_any(&self, names: &[&str]) -> Read<String> {
        let in_table = |table: &Table| {
            let value = java::trim(names.iter().find_map(|name| table.get(*name))?);
            Some(if value.is_empty() { Read::Absent } else { Read::Present(value.to_owned()) })
        };
        let inherited = || {
            let mut layers = self.inherited().iter();
            layers.find_map(|layer| layer.as_ref().map_or_else(|why| Some(Read::Unread(why.clone())), in_table))
        };
        self.job().and_then(|(_, spec)| in_table(spec.settings())).or_else(inherited).unwrap_or(Read::Absent)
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

    /// Every setting that is known, and why that may not be all.
    pub fn all(&self) -> (Table, Option<Unread>) {
        let mut table = Table::new();
        let mut unread = None;
        for layer in self.inherited().iter().rev() {
            match layer {
                Ok(settings) => table.extend(settings.clone()),
                Err(why) => unread = Some(why.clone()),
            }
        }
        if let Some((_, spec)) = self.job() {
            table.extend(spec.settings().clone());
        }
        (table, unread)
    }

    /// The keys that the operator's defaults are known to set.
    pub fn default_keys(&self) -> Vec<String> {
        self.inherited().last().into_iter().flatten().flat_map(Table::keys).cloned().collect()
    }

    fn job(&self) -> Option<(&str, &Spec)> {
        match &self.scope {
            Scope::Job { namespace, spec } => Some((namespace, spec)),
            Scope::Running { job, spec } => Some((job.object.namespace(), spec)),
            Scope::Operator(_) => None,
        }
    }

    fn inherited(&self) -> &[Result<Table, Unread>] {
        self.inherited.get_or_init(|| match &self.scope {
            Scope::Operator(operator) => vec![operator.configuration(self.view)],
            Scope::Job { namespace, spec } => self.layers_under(namespace, spec),
            Scope::Running { job, spec } => {
                let mut layers = self.layers_under(job.object.namespace(), spec);
                if layers.last().is_some_and(Result::is_err) {
                    self.fill_in_from_generated(job, &mut layers);
                }
                layers
            }
        })
    }

    fn layers_under(&self, namespace: &str, spec: &Spec) -> Vec<Result<Table, Unread>> {
        let mut layers = Vec::new();
        if let Some(name) = spec.session_cluster() {
            layers.push(self.cluster_spec(&DEPLOYMENT.named(namespace, name)).map(|spec| spec.settings().clone()));
        }
        let defaults = Operator::find(self.view, namespace).and_then(|operator| operator.configuration(self.view));
        layers.push(defaults.map(|defaults| scoped(&defaults, namespace, self.flink_version())));
        layers
    }

    /// It goes before the unread defaults and not in their place, since it leaves the operator's own options out.
    fn fill_in_from_generated(&self, job: &Resource, layers: &mut Vec<Result<Table, Unread>>) {
        let config_map = self.view.tentative().frugal().get(&generated::location(&job.cluster())).if_present();
        if let Some(table) = config_map.as_ref().and_then(generated::settings) {
            layers.insert(layers.len() - 1, Ok(table));
        }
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
