//! Reads the `flink-conf.yaml` that the operator generated for a cluster. Despite its name, that file is not YAML.

use std::ops::Range;

use serde_json::{Value, json};

use super::ids::{STANDARD_YAML_IN_SPEC, YAML_DIALECT_LEAK};
use super::leak::{Leak, LeakEffect};
use super::options;
use crate::analysis::finding::Cause;
use crate::base::time::Timestamp;
use crate::flink::api::Dialect;
use crate::flink::api::java::trim;
use crate::flink::api::resource::Resource;
use crate::flink::api::spec::{PARALLELISM_OVERRIDES, Spec};
use crate::flink::evidence::generated;
use crate::snapshot::{Object, View};

/// How many closing brackets in front of a `#` are tried as the end of one value.
const MAX_ENDINGS: usize = 16;

pub struct LegacyConfigFile {
    pub config_map: Object,
    text: String,
    pub lines: Vec<LeakedLine>,
}

pub struct LeakedLine {
    pub leak: Leak,
    /// This says whether the operator or the spec put the line there.
    pub cause: Cause,
    /// Where the flow text stands in the file.
    span: Range<usize>,
}

impl LegacyConfigFile {
    /// A cluster's file, if there is one to be seen.
    pub fn of(view: &View, cluster: &Resource) -> Option<Self> {
        Self::read(&view.get(&generated::location(cluster.object.id())).if_present()?, cluster)
    }

    /// `None` if the cluster does not read a legacy file.
    pub fn read(config_map: &Object, cluster: &Resource) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Body {
            data: Value,
        }
        let Body { data } = config_map.parse().ok()?;
        let text = data[Dialect::Legacy.file()].as_str()?.to_owned();
        let spec = cluster.deployed().unwrap_or_else(|| cluster.spec.clone());
        // The cluster reads `config.yaml`. The legacy key was added by hand, and is not mounted into its pods.
        if data[Dialect::Standard.file()].is_string() && Dialect::of(&spec) == Some(Dialect::Standard) {
            return None;
        }
        // The autoscaler's overrides appear in the recorded spec, but the operator wrote them, and not the user.
        let mut authored = Leak::in_spec(&spec);
        authored.retain(|leak| leak.key != PARALLELISM_OVERRIDES);
        authored.extend(Leak::in_spec(&cluster.spec));
        let mut lines = Vec::new();
        for (leak, span) in leaks(&text, &spec) {
            let is_authored = authored.iter().any(|own| own.key == leak.key && own.value == leak.value);
            let cause = if is_authored { STANDARD_YAML_IN_SPEC } else { YAML_DIALECT_LEAK };
            lines.push(LeakedLine { leak, cause, span });
        }
        Some(Self { config_map: config_map.clone(), text, lines })
    }

    /// When this plugin last wrote the file.
    pub fn rewritten(&self) -> Option<Timestamp> {
        let writers = self.config_map.meta().writers.iter();
        writers.filter(|writer| writer.manager == env!("CARGO_PKG_NAME")).filter_map(|writer| writer.time).max()
    }

    /// The merge patch that gives these lines, in the file's order, their new values and keeps every other byte.
    pub fn patch(&self, rewrites: &[(&LeakedLine, String)]) -> Value {
        let mut text = self.text.clone();
        for (line, legacy) in rewrites.iter().rev() {
            text.replace_range(line.span.clone(), legacy);
        }
        json!({"data": {Dialect::Legacy.file(): text}})
    }
}

fn leaks(text: &str, spec: &Spec) -> Vec<(Leak, Range<usize>)> {
    let mut found: Vec<(Leak, Range<usize>)> = Vec::new();
    let mut next = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let start = next;
        next += line.len();
        let Some((key, raw)) = line.split_once(": ") else { continue };
        let key = trim(key);
        if options::shape(key).is_none() {
            continue;
        }
        // Of two lines with one key the last wins, unless it is blank.
        if !trim(raw.split('#').next().unwrap_or_default()).is_empty()
            && let Some((earlier, _)) = found.iter_mut().rfind(|(leak, _)| leak.key == key)
        {
            earlier.effect = LeakEffect::Harmless;
        }
        let start = start + line.len() - raw.trim_start_matches([' ', '\t']).len();
        let value = &text[start..next + continuation(&text[next..])];
        found.extend(endings(value).find_map(|end| Some((Leak::find(key, &value[..end], spec)?, start..start + end))));
    }
    found
}

/// The length of the lines that continue a value. YAML breaks the line after a very long map key.
fn continuation(following: &str) -> usize {
    let lines = following.split_inclusive('\n');
    lines.take_while(|line| line.starts_with(' ') && line.trim_start().starts_with(": ")).map(str::len).sum()
}

/// Where flow text could end: at a closing bracket with nothing but a comment after it.
fn endings(value: &str) -> impl Iterator<Item = usize> {
    let is_last = |end: &usize| value[*end..].chars().find(|c| *c > ' ').is_none_or(|next| next == '#');
    value.match_indices([']', '}']).map(|(at, _)| at + 1).filter(is_last).take(MAX_ENDINGS)
}
