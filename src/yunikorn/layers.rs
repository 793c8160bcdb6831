//! How the shim merges two ConfigMaps into one value for each key, and which entry wins.
//!
//! The shim is the part of YuniKorn that talks to Kubernetes. It hands the merged queue config to the core.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use super::encoding::{self, Damage, Encoding, MAX_TEXT, Wrapping};
use super::version::Version;

/// A text may be large, so the layer that holds it and the reading of that layer share it.
pub type Text = Rc<Vec<u8>>;

/// The scheduler's ConfigMaps, the weaker first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Defaults,
    Configs,
}

impl Tier {
    pub const ALL: [Self; 2] = [Self::Defaults, Self::Configs];

    pub fn name(self) -> &'static str {
        match self {
            Self::Defaults => "yunikorn-defaults",
            Self::Configs => "yunikorn-configs",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tier| tier.name() == name)
    }
}

/// The halves of a ConfigMap, the weaker first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum Section {
    Data,
    BinaryData,
}

/// The place of one entry: its ConfigMap, its section and its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub tier: Tier,
    pub section: Section,
    pub key: String,
}

impl Slot {
    pub fn has_gz_suffix(&self) -> bool {
        self.key.rsplit('.').next().is_some_and(|suffix| suffix.eq_ignore_ascii_case("gz"))
    }

    /// The merged key that this entry sets. The shim cuts the last suffix off any binary key.
    pub fn target(&self) -> &str {
        match (self.section, self.key.rsplit_once('.')) {
            (Section::BinaryData, Some((stem, _))) => stem,
            _ => &self.key,
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}[{}]", self.tier.name(), self.section, self.key)
    }
}

/// Every value of both ConfigMaps, with the API's own base64 removed.
pub type Values = BTreeMap<Slot, Vec<u8>>;

/// What the shim does with an entry.
#[derive(Debug, PartialEq)]
pub enum Reading {
    Text(Text),
    /// The key has an unknown suffix. The merged key is set to an empty value, which hides every lower layer.
    Blank,
    /// Decoding fails. An error is logged, and a lower layer shows through.
    Dropped(Damage),
    Ignored,
}

/// An entry that sets a merged key, or was evidently meant to.
#[derive(Debug)]
pub struct Layer {
    pub slot: Slot,
    pub reading: Reading,
    /// The text inside, whether or not the shim gets at it.
    pub held: Result<Text, Damage>,
    /// The encodings around the held text that the shim does not remove.
    pub wrappings: Vec<Wrapping>,
}

impl Layer {
    /// Whether the shim arrives at the text that was meant.
    pub fn is_read(&self) -> bool {
        matches!(self.reading, Reading::Text(_)) && self.wrappings.is_empty()
    }

    pub fn is_plain(&self) -> bool {
        self.is_read() && self.slot.section == Section::Data
    }

    pub fn holds(&self, text: &[u8]) -> bool {
        self.held.as_ref().is_ok_and(|held| **held == text)
    }

    /// The value that it gives the merged key, if any.
    fn merged_value(&self) -> Option<&[u8]> {
        match &self.reading {
            Reading::Text(text) => Some(text),
            Reading::Blank => Some(&[]),
            Reading::Dropped(_) | Reading::Ignored => None,
        }
    }
}

/// The layers of one merged key, the weakest first.
#[derive(Debug)]
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn of(key: &str, values: &Values, version: Version) -> Self {
        let mut room = MAX_TEXT;
        let mut entries: Vec<_> =
            values.iter().filter(|(slot, _)| slot.target() == key || is_meant_for(key, &slot.key)).collect();
        entries.sort_by_key(|(slot, _)| (slot.tier, slot.section, slot.has_gz_suffix()));
        // The strongest layer is decoded first, so that weaker ones cannot use up the limit on decompressed bytes.
        let mut layers = Vec::with_capacity(entries.len());
        for (slot, value) in entries.into_iter().rev() {
            layers.push(read_layer(key, slot, value, version, &mut room));
        }
        layers.reverse();
        Self(layers)
    }

    /// The layer that the user means to run.
    pub fn intended(&self) -> Option<&Layer> {
        self.0.last()
    }

    /// The layer that sets the merged key.
    pub fn winner(&self) -> Option<&Layer> {
        self.0.iter().rfind(|layer| layer.merged_value().is_some())
    }

    /// The merged value, if the key is set.
    pub fn value(&self) -> Option<&[u8]> {
        self.winner()?.merged_value()
    }

    /// A layer in the winner's section that gives another value. Go walks a map in random order, so it wins in some
    /// runs.
    pub fn rival(&self) -> Option<&Layer> {
        let winner = self.winner()?;
        let is_peer = |layer: &&Layer| layer.slot.tier == winner.slot.tier && layer.slot.section == winner.slot.section;
        let disagrees =
            |layer: &&Layer| layer.merged_value().is_some() && layer.merged_value() != winner.merged_value();
        self.0.iter().filter(is_peer).find(disagrees)
    }

    /// The other layers in the ConfigMap of the intended one.
    pub fn siblings(&self) -> impl Iterator<Item = &Layer> {
        let tier = self.intended().map(|intended| intended.slot.tier);
        let weaker = &self.0[..self.0.len().saturating_sub(1)];
        weaker.iter().filter(move |layer| Some(layer.slot.tier) == tier)
    }
}

/// Whether an entry is named like an encoded form of `key`, and not like a backup of it.
fn is_meant_for(key: &str, entry: &str) -> bool {
    let is_encoding =
        |suffix: &str| ["gz", "gzip", "b64", "base64"].iter().any(|known| known.eq_ignore_ascii_case(suffix));
    let Some(rest) = entry.strip_prefix(key) else { return false };
    rest.is_empty() || rest.strip_prefix('.').is_some_and(|suffixes| suffixes.split('.').all(is_encoding))
}

/// `room` is how many more bytes may be decompressed. This takes what it uses from it.
fn read_layer(key: &str, slot: &Slot, value: &[u8], version: Version, room: &mut usize) -> Layer {
    let reading = if slot.target() == key { reading(slot, value, version, *room) } else { Reading::Ignored };
    let mut wrappings = Vec::new();
    let held = match &reading {
        Reading::Dropped(Damage::TooLarge) => Err(Damage::TooLarge),
        Reading::Text(text) if text.is_empty() => Ok(Rc::clone(text)),
        Reading::Text(text) => {
            *room = room.saturating_sub(text.len());
            encoding::recover(text, *room, &mut wrappings).map(|held| match held {
                Cow::Borrowed(_) => Rc::clone(text),
                Cow::Owned(inner) => Rc::new(inner),
            })
        }
        _ => encoding::recover(value, *room, &mut wrappings).map(|held| Rc::new(held.into_owned())),
    };
    match &held {
        // A text that is shared with the reading has been counted already.
        Ok(text) if Rc::strong_count(text) == 1 => *room = room.saturating_sub(text.len()),
        Err(Damage::TooLarge) => *room = 0,
        _ => {}
    }
    Layer { slot: slot.clone(), reading, held, wrappings }
}

fn reading(slot: &Slot, value: &[u8], version: Version, room: usize) -> Reading {
    let unwrapped = match (slot.section, Encoding::compressed_for(version)) {
        (Section::Data, _) => return Reading::Text(Rc::new(value.to_vec())),
        (Section::BinaryData, None) => return Reading::Ignored,
        (Section::BinaryData, Some(Encoding::Double)) => encoding::unbase64(value).map(Cow::Owned),
        (Section::BinaryData, Some(_)) => Ok(Cow::Borrowed(value)),
    };
    let gzip = match unwrapped {
        Ok(gzip) => gzip,
        Err(damage) => return Reading::Dropped(damage),
    };
    if !slot.has_gz_suffix() {
        return Reading::Blank;
    }
    match encoding::gunzip(&gzip, room) {
        Ok(text) => Reading::Text(Rc::new(text)),
        Err(damage) => Reading::Dropped(damage),
    }
}

#[cfg(test)]
mod tests {
    use super::Section::{BinaryData, Data};
    use super::*;

    const LOWER: &[u8] = b"partitions: [] # lower";
    const UPPER: &[u8] = b"partitions: [] # upper";

    fn over_defaults(entries: &[(Section, &str, Vec<u8>)], version: Version) -> Layers {
        let slot = |tier, section, key: &str| Slot { tier, section, key: key.to_owned() };
        let mut values = Values::from([(slot(Tier::Defaults, Data, "queues.yaml"), LOWER.to_vec())]);
        values.extend(entries.iter().map(|(section, key, value)| (slot(Tier::Configs, *section, key), value.clone())));
        Layers::of("queues.yaml", &values, version)
    }

    #[test]
    fn each_release_reads_its_own_encoding() {
        let gzip = Encoding::Gzip.encode(UPPER);
        let double = Encoding::Double.encode(UPPER);
        let blank = &b""[..];
        for (section, key, value, wanted) in [
            (Data, "queues.yaml", UPPER.to_vec(), [UPPER; 3]),
            (Data, "queues.yaml", Vec::new(), [blank; 3]),
            (Data, "queues.yaml.gz", double.clone(), [LOWER; 3]),
            (BinaryData, "queues.yaml.gz", gzip.clone(), [LOWER, LOWER, UPPER]),
            (BinaryData, "queues.yaml.GZ", gzip.clone(), [LOWER, LOWER, UPPER]),
            (BinaryData, "queues.yaml.gz", double.clone(), [LOWER, UPPER, LOWER]),
            (BinaryData, "queues.yaml.gz", [&double[..], b" "].concat(), [LOWER; 3]),
            (BinaryData, "queues.yaml.gz", UPPER.to_vec(), [LOWER; 3]),
            (BinaryData, "queues.yaml.bak", gzip.clone(), [LOWER, LOWER, blank]),
            (BinaryData, "queues.yaml.gzip", double.clone(), [LOWER, blank, blank]),
            (BinaryData, "queues.yaml", gzip.clone(), [LOWER; 3]),
        ] {
            for (version, wanted) in [Version::V1_3, Version::V1_4, Version::V1_5].into_iter().zip(wanted) {
                let layers = over_defaults(&[(section, key, value.clone())], version);
                assert_eq!(layers.value(), Some(wanted), "{section}[{key}] on {version}");
                assert!(value.is_empty() || layers.intended().unwrap().holds(UPPER), "{section}[{key}] on {version}");
            }
        }
    }

    #[test]
    fn two_binary_keys_with_one_stem_race() {
        let gzip = Encoding::Gzip.encode(UPPER);
        let layers = over_defaults(
            &[(BinaryData, "queues.yaml.gz", gzip.clone()), (BinaryData, "queues.yaml.old", gzip)],
            Version::CURRENT,
        );
        assert_eq!(layers.intended().unwrap().slot.key, "queues.yaml.gz");
        assert_eq!(layers.rival().unwrap().slot.key, "queues.yaml.old");
    }

    #[test]
    fn a_harmless_backup_is_no_layer() {
        let backups = [(Data, "queues.yaml.bak", UPPER.to_vec()), (BinaryData, "queues.yaml.gz.bak", UPPER.to_vec())];
        assert_eq!(over_defaults(&backups, Version::CURRENT).0.len(), 1);
    }
}
