//! What one release makes of both ConfigMaps together.

use std::collections::HashSet;
use std::rc::Rc;

use super::checksum::Rule;
use super::encoding::Damage;
use super::layers::{Layer, Layers, Reading, Slot, Values};
use super::queues::{self, BUILT_IN, Embedded, Judgement, OverLimit};
use super::settings::{self, HOT_REFRESH, POLICY_GROUP, Type};
use super::version::Version;
use crate::snapshot::View;

pub const DEFAULT_POLICY_GROUP: &str = "queues";

pub struct Merged {
    pub version: Version,
    pub values: Values,
    /// The key of the queue config, such as `queues.yaml`.
    pub key: String,
    pub layers: Layers,
    /// Of [`Self::text`].
    pub judgement: Judgement,
    pub bad_settings: Vec<BadSetting>,
    /// The entry that turns hot refresh off, if one does.
    pub hot_refresh_off: Option<Slot>,
}

pub struct BadSetting {
    pub slot: Slot,
    pub value: String,
    pub wanted: Type,
}

impl Merged {
    /// As [`Self::new`], but a large text is judged only once in all the rounds of a judgement.
    pub fn once(view: &View, values: Values, version: Version) -> Result<Rc<Self>, OverLimit> {
        if let Some(known) = view.kept::<Rc<Self>>().filter(|known| known.values == values && known.version == version)
        {
            return Ok(known);
        }
        let merged = Rc::new(Self::new(values, version)?);
        view.keep(Rc::clone(&merged));
        Ok(merged)
    }

    pub fn new(values: Values, version: Version) -> Result<Self, OverLimit> {
        let setting = |key| setting(key, &values, version);
        let bad_setting = |(key, wanted): (&'static str, Type)| {
            setting(key).filter(|(_, value)| !wanted.accepts(value)).map(|(slot, value)| BadSetting {
                slot,
                value,
                wanted,
            })
        };
        let bad_settings = settings::typed(version).filter_map(bad_setting).collect();
        let hot_refresh_off =
            setting(HOT_REFRESH).filter(|(_, value)| settings::go_bool(value) == Some(false)).map(|(slot, _)| slot);
        let key = key(&values, version);

        let layers = Layers::of(&key, &values, version);
        let mut down_to_winner =
            layers.0.iter().rev().take_while(|layer| !layer.is_read() && layer.reading != Reading::Blank);
        if down_to_winner.any(|layer| layer.held == Err(Damage::TooLarge)) {
            return Err(OverLimit::Size);
        }
        let judgement = queues::judge(text_of(&layers), version)?;
        Ok(Self { version, values, key, layers, judgement, bad_settings, hot_refresh_off })
    }

    /// The text that the core is left with.
    pub fn text(&self) -> &[u8] {
        text_of(&self.layers)
    }

    /// The layer that the text comes from; none for the built-in config.
    pub fn source(&self) -> Option<&Layer> {
        self.layers.winner().filter(|layer| matches!(&layer.reading, Reading::Text(text) if !text.is_empty()))
    }

    pub fn describe_source(&self) -> String {
        self.source().map_or_else(
            || "its built-in config (open to everyone, a queue for each namespace, no quotas)".to_owned(),
            |layer| format!("the config in {}", layer.slot),
        )
    }

    pub fn checksum(&self) -> String {
        Rule::of(self.version).checksum(self.text())
    }

    pub fn stale_checksum(&self) -> Option<&Embedded> {
        self.judgement.embedded_checksum.as_ref().filter(|embedded| embedded.is_stale(&self.checksum()))
    }

    /// Whether a scheduler that watches its ConfigMaps takes this text in.
    pub fn is_accepted(&self) -> bool {
        self.bad_settings.is_empty() && self.judgement.is_reloaded()
    }

    /// Those of the running partitions whose removal deadlocks a scheduler that reloads this text.
    pub fn deadlocking(&self, running: &[String]) -> Option<String> {
        let reloads =
            self.version.deadlocks_on_removed_partition() && self.hot_refresh_off.is_none() && self.is_accepted();
        let kept: HashSet<_> = self.judgement.partitions.iter().collect();
        let lost: Vec<_> = running.iter().filter(|name| !kept.contains(name)).map(String::as_str).collect();
        (reloads && !lost.is_empty()).then(|| lost.join(", "))
    }
}

/// The key of the queue config.
pub fn key(values: &Values, version: Version) -> String {
    let group = setting(POLICY_GROUP, values, version).map_or(DEFAULT_POLICY_GROUP.to_owned(), |(_, group)| group);
    format!("{group}.yaml")
}

fn setting(key: &str, values: &Values, version: Version) -> Option<(Slot, String)> {
    let layers = Layers::of(key, values, version);
    let value = String::from_utf8_lossy(layers.value()?).chars().take(256).collect();
    Some((layers.winner()?.slot.clone(), value))
}

fn text_of(layers: &Layers) -> &[u8] {
    layers.value().filter(|text| !text.is_empty()).unwrap_or(BUILT_IN.as_bytes())
}
