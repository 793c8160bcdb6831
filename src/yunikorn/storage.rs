//! Why a stored value does not reach the core as the text it holds.

use super::causes::{
    BASE64_IN_DATA, CORRUPT_GZIP, GZIP_DOUBLE_ENCODED, GZIP_UNSUPPORTED, INVALID, NEEDS_DOUBLE_ENCODING,
    WRONG_KEY_SUFFIX,
};
use super::encoding::{Damage, Encoding, MAX_TEXT, Wrapping, gunzip};
use super::layers::{Layer, Reading, Section};
use super::merged::Merged;
use crate::analysis::finding::Cause;

pub struct StorageFault {
    pub cause: Cause,
    /// Completes a sentence that begins with the layer's slot.
    pub what: String,
}

impl Merged {
    /// Why the shim does not read the layer as it was meant, or `None` if it does.
    pub fn storage_fault_of(&self, layer: &Layer) -> Option<StorageFault> {
        if layer.is_read() {
            return None;
        }
        let version = self.version;
        let key = &self.key;
        let reads_binary_data = Encoding::compressed_for(version).is_some();
        let (cause, what) = match (layer.slot.section, &layer.reading) {
            (Section::Data, _) if layer.wrappings.first() == Some(&Wrapping::Base64) => {
                (BASE64_IN_DATA, "is base64 text under data, where nothing is ever decoded".to_owned())
            }
            (Section::Data, Reading::Ignored) => {
                (WRONG_KEY_SUFFIX, format!("is never read: under data the key must be {key}"))
            }
            (_, Reading::Text(_)) => {
                let left: Vec<_> = layer.wrappings.iter().map(Wrapping::to_string).collect();
                (INVALID, format!("is still {} once unpacked, which the scheduler cannot parse", left.join(" of ")))
            }
            (Section::BinaryData, _) if !reads_binary_data => {
                (GZIP_UNSUPPORTED, format!("is ignored: {version} never looks at binaryData"))
            }
            (_, Reading::Blank) => (
                WRONG_KEY_SUFFIX,
                format!("does not end in .gz, so it sets {key} to nothing and hides every lower layer"),
            ),
            (_, Reading::Dropped(damage)) if layer.slot.has_gz_suffix() => self.why_dropped(layer, *damage),
            _ => (WRONG_KEY_SUFFIX, format!("is never read: under binaryData the key must be {key}.gz")),
        };
        Some(StorageFault { cause, what })
    }

    /// What becomes of a layer, in a few words.
    pub fn describe_outcome_of(&self, layer: &Layer) -> String {
        if let Some(fault) = self.storage_fault_of(layer) {
            return fault.what;
        }
        let Some(Layer { slot: winner, .. }) = self.layers.winner() else { return "wins".to_owned() };
        if *winner == layer.slot {
            return if self.source().is_none() { "wins, and is empty".to_owned() } else { "wins".to_owned() };
        }
        if winner.tier == layer.slot.tier {
            format!("loses to {}[{}]", winner.section, winner.key)
        } else {
            format!("loses to {}", winner.tier.name())
        }
    }

    fn why_dropped(&self, layer: &Layer, damage: Damage) -> (Cause, String) {
        let version = self.version;
        let is_exact_gzip = || gunzip(&self.values[&layer.slot], MAX_TEXT).is_ok();
        match (Encoding::Double.is_read_by(version), &layer.wrappings[..], &layer.held) {
            (false, [Wrapping::Base64, Wrapping::Gzip], Ok(_)) => (
                GZIP_DOUBLE_ENCODED,
                format!("is dropped: its gzip is base64-encoded twice, as only 1.4.0 wants, and this is {version}"),
            ),
            (true, [Wrapping::Gzip], Ok(_)) if is_exact_gzip() => {
                (NEEDS_DOUBLE_ENCODING, "is dropped: 1.4.0 wants its gzip base64-encoded a second time".to_owned())
            }
            (_, _, held) => (CORRUPT_GZIP, format!("is dropped: {}", held.as_ref().err().unwrap_or(&damage))),
        }
    }
}
