//! What one release makes of both ConfigMaps together.

use std::collections::HashSet;
use std::rc::Rc;

use super::checksum::Rule;
use super::encoding::Damage;
use super::layers::{Layer, Layers, Reading, Slot, Values};
use super::queues::{self, BUILT_IN, EmbeddedChecksum, Judgement, OverLimit};
use super::settings::{self, HOT_REFRESH, POLICY_GROUP, SettingType};
use super::version::Version;
use crate::snapshot::View;

pub const DEFAULT_POLICY_GROUP: &str = "queues";
const MAX_SETTING_CHARS: usize = 256;

pub struct Merged {
    pub version: Version,
    pub values: Values,
    /// The key of the queue config, such as `queues.yaml`.
    pub key: String,
    pub layers: Layers,
    /// What the release makes of [`Self::text`].
    pub judgement: Judgement,
    pub bad_settings: Vec<BadSetting>,
    /// The entry that turns hot refresh off, if one does.
    pub hot_refresh_off: Option<Slot>,
}

pub struct BadSetting {
    pub slot: Slot,
    pub value: String,
    pub wanted: SettingType,
}

impl Merged {
    /// As [`Self::new`], but the view keeps the result. A diagnosis runs again after each round of reads, and a large
    /// text is slow to judge.
    pub fn cached(view: &View, values: Values, version: Version) -> Result<Rc<Self>, OverLimit> {
        if let Some(known) = view.kept::<Rc<Self>>()
            && known.values == values
            && known.version == version
        {
            return Ok(known);
        }
        let merged = Rc::new(Self::new(values, version)?);
        view.keep(Rc::clone(&merged));
        Ok(merged)
    }

    pub fn new(values: Values, version: Version) -> Result<Self, OverLimit> {
        let mut bad_settings = Vec::new();
        for (key, wanted) in settings::typed(version) {
            if let Some((slot, value)) = setting(key, &values, version)
                && !wanted.accepts(&value)
            {
                bad_settings.push(BadSetting { slot, value, wanted });
            }
        }
        let hot_refresh_off = match setting(HOT_REFRESH, &values, version) {
            Some((slot, value)) if settings::go_bool(&value) == Some(false) => Some(slot),
            _ => None,
        };
        let key = key(&values, version);

        let layers = Layers::of(&key, &values, version);
        // The scheduler might well read a layer that is too large for the plugin, unless a stronger one wins.
        let mut above_winner =
            layers.0.iter().rev().take_while(|layer| !layer.is_read() && layer.reading != Reading::Blank);
        if above_winner.any(|layer| layer.held == Err(Damage::TooLarge)) {
            return Err(OverLimit::Size);
        }
        let judgement = queues::judge(text_of(&layers), version)?;
        Ok(Self { version, values, key, layers, judgement, bad_settings, hot_refresh_off })
    }

    /// The queue config that the shim hands to the core.
    pub fn text(&self) -> &[u8] {
        text_of(&self.layers)
    }

    /// The layer that the text comes from, or `None` for the built-in config.
    pub fn source(&self) -> Option<&Layer> {
        self.layers.winner().filter(|layer| matches!(&layer.reading, Reading::Text(text) if !text.is_empty()))
    }

    pub fn describe_source(&self) -> String {
        match self.source() {
            Some(layer) => format!("the config in {}", layer.slot),
            None => "its built-in config (open to everyone, a queue for each namespace, no quotas)".to_owned(),
        }
    }

    pub fn checksum(&self) -> String {
        Rule::of(self.version).checksum(self.text())
    }

    pub fn stale_checksum(&self) -> Option<&EmbeddedChecksum> {
        self.judgement.embedded_checksum.as_ref().filter(|embedded| embedded.is_stale(&self.checksum()))
    }

    /// Whether a scheduler that watches its ConfigMaps takes this text in.
    pub fn is_accepted(&self) -> bool {
        self.bad_settings.is_empty() && self.judgement.is_reloaded()
    }

    /// The `running` partitions that this text lacks, if reloading it would therefore deadlock the scheduler.
    pub fn deadlocking_partitions(&self, running: &[String]) -> Option<String> {
        let reloads = self.hot_refresh_off.is_none() && self.is_accepted();
        if !reloads || !self.version.deadlocks_on_removed_partition() {
            return None;
        }
        let kept: HashSet<_> = self.judgement.partitions.iter().collect();
        let lost: Vec<_> = running.iter().filter(|name| !kept.contains(name)).map(String::as_str).collect();
        if lost.is_empty() { None } else { Some(lost.join(", ")) }
    }
}

/// The key of the queue config.
pub fn key(values: &Values, version: Version) -> String {
    let group = setting(POLICY_GROUP, values, version).map_or(DEFAULT_POLICY_GROUP.to_owned(), |(_, group)| group);
    format!("{group}.yaml")
}

/// The merged value of a setting, and the entry that it comes from.
fn setting(key: &str, values: &Values, version: Version) -> Option<(Slot, String)> {
    let layers = Layers::of(key, values, version);
    let value = String::from_utf8_lossy(layers.value()?).chars().take(MAX_SETTING_CHARS).collect();
    Some((layers.winner()?.slot.clone(), value))
}

fn text_of(layers: &Layers) -> &[u8] {
    layers.value().filter(|text| !text.is_empty()).unwrap_or(BUILT_IN.as_bytes())
}
