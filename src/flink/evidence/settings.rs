//! Reads the settings that are in effect for a job. It layers their sources as the operator does, and answers `Unread`
//! where a source that could hold the value was not read.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::generated;
use super::operator::Operator;
use super::options::{FlinkOption, first_value};
use crate::base::time::SignedDuration;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::flatten::Table;
use crate::flink::api::spec::{Spec, flink_version};
use crate::flink::api::{DEPLOYMENT, duration};
use crate::snapshot::{Read, Unread, View};

pub const DEFAULT_CHECKPOINT_TIMEOUT: SignedDuration = SignedDuration::from_mins(10);
const SCOPED: &str = "kubernetes.operator.default-configuration.";

/// The settings of one job. Nothing beyond the spec is read until a key needs it.
pub struct Settings<'a> {
    view: &'a View<'a>,
    namespace: &'a str,
    spec: Cow<'a, Spec>,
    /// The job, if these are the settings that it runs with now.
    running: Option<&'a Resource>,
    /// The settings of the session cluster, if there is one, and then the operator's defaults.
    inherited: OnceCell<Vec<Result<Table, Unread>>>,
}

impl<'a> Settings<'a> {
    /// The settings that a job gets if it is deployed from `spec`.
    pub fn of_job(view: &'a View<'a>, namespace: &'a str, spec: &'a Spec) -> Self {
        Self { view, namespace, spec: Cow::Borrowed(spec), running: None, inherited: OnceCell::new() }
    }

    /// The settings of the job that is deployed now. A role that is bound in one namespace cannot read the operator's
    /// defaults. They are then taken from the ConfigMap that was generated for the job's cluster.
    pub fn of_running(view: &'a View<'a>, job: &'a Resource) -> Self {
        let namespace = job.object.namespace();
        Self { view, namespace, spec: job.running_spec(), running: Some(job), inherited: OnceCell::new() }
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

    /// Whether an option is known to have this value, ignoring upper and lower case.
    pub fn option_is(&self, option: &FlinkOption, value: &str) -> bool {
        self.option(option).if_present().is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// The version of the cluster that runs the job.
    pub fn flink_version(&self) -> Option<(u32, u32)> {
        match self.spec.session_cluster() {
            Some(name) => self.session_cluster_spec(name).ok()?.flink_version(),
            None => self.spec.flink_version(),
        }
    }

    /// The first value under any of these names, as the operator's validator looks for it. A blank one counts as none.
    pub fn under_any(&self, names: &[&str]) -> Read<String> {
        if let Some(value) = first_value(self.spec.settings(), names) {
            return value;
        }
        for layer in self.inherited() {
            let table = match layer {
                Ok(table) => table,
                Err(why) => return Read::Unread(why.clone()),
            };
            if let Some(value) = first_value(table, names) {
                return value;
            }
        }
        Read::Absent
    }

    /// Whether the key is known to have this value, ignoring upper and lower case.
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
        table.extend(self.spec.settings().clone());
        (table, unread)
    }

    /// The keys that the operator's defaults are known to set.
    pub fn default_keys(&self) -> Vec<String> {
        match self.inherited().last() {
            Some(Ok(defaults)) => defaults.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }

    fn inherited(&self) -> &[Result<Table, Unread>] {
        self.inherited.get_or_init(|| self.read_inherited())
    }

    fn read_inherited(&self) -> Vec<Result<Table, Unread>> {
        let mut layers = Vec::new();
        if let Some(name) = self.spec.session_cluster() {
            layers.push(self.session_cluster_spec(name).map(|spec| spec.settings().clone()));
        }
        let defaults = self.operator_defaults();
        if defaults.is_err()
            && let Some(generated) = self.generated_settings()
        {
            // These lack the operator's own options, so the unread defaults stay as the last layer.
            layers.push(Ok(generated));
        }
        layers.push(defaults);
        layers
    }

    fn operator_defaults(&self) -> Result<Table, Unread> {
        let defaults = Operator::find(self.view, self.namespace)?.configuration(self.view)?;
        Ok(scoped(&defaults, self.namespace, self.flink_version()))
    }

    fn generated_settings(&self) -> Option<Table> {
        let location = generated::location(&self.running?.cluster());
        let config_map = self.view.tentative().frugal().get(&location).if_present()?;
        generated::settings(&config_map)
    }

    fn session_cluster_spec(&self, name: &str) -> Result<Spec, Unread> {
        let id = DEPLOYMENT.named(self.namespace, name);
        let object = self.view.get(&id).known()?.ok_or_else(|| Unread::Failed(format!("{id} does not exist")))?;
        let cluster = Resource::read(&object).map_err(|error| Unread::Failed(error.to_string()))?;
        Ok(cluster.deployed().unwrap_or(cluster.spec))
    }
}

/// The jobs to which one of the operator's defaults is limited. A later variant overrides an earlier one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Namespace,
    /// `vX_Y+`
    FlinkVersionFrom((u32, u32)),
    FlinkVersion,
}

/// The operator's defaults for a job in this namespace and on this version of Flink.
fn scoped(defaults: &Table, namespace: &str, flink: Option<(u32, u32)>) -> Table {
    let mut overrides = BTreeMap::new();
    for (scoped_key, value) in defaults {
        if let Some(scope_and_key) = split_scope(scoped_key, namespace, flink) {
            overrides.insert(scope_and_key, value);
        }
    }
    let mut table = defaults.clone();
    for ((_, key), value) in overrides {
        table.insert(key.to_owned(), value.clone());
    }
    table
}

/// Splits a key into its scope and the plain key, if it has a scope and the job is in it.
fn split_scope<'k>(scoped_key: &'k str, namespace: &str, flink: Option<(u32, u32)>) -> Option<(Scope, &'k str)> {
    let (kind, rest) = scoped_key.strip_prefix(SCOPED)?.split_once('.')?;
    let (name, key) = rest.split_once('.')?;
    let scope = match (kind, name.strip_suffix('+')) {
        ("namespace", _) if name == namespace => Scope::Namespace,
        ("flink-version", Some(oldest)) if flink? >= flink_version(oldest)? => {
            Scope::FlinkVersionFrom(flink_version(oldest)?)
        }
        ("flink-version", None) if flink? == flink_version(name)? => Scope::FlinkVersion,
        _ => return None,
    };
    Some((scope, key))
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
