//! Works out the text to store and the keys to write, or why that must be left to the user.

use std::borrow::Cow;

use super::checksum::{self, Rule};
use super::configmap::{self, MAX_ANNOTATIONS, Writes};
use super::encoding::{Damage, Encoding};
use super::layers::{Layer, Reading, Section, Slot, Tier, Values};
use super::merged::Merged;
use super::queues::{self, Judgement, WITHOUT_TEXT};
use super::version::Version;

/// What the user wants changed about the stored queue config.
#[derive(Clone, Copy, Default)]
pub struct RewriteRequest<'t> {
    /// A text to store in place of the present one.
    pub text: Option<&'t [u8]>,
    /// `None` keeps an encoding that works, and otherwise takes the best one for the release.
    pub encoding: Option<Encoding>,
    /// Allows an encoding that the release cannot read.
    pub force: bool,
    pub checksum: Option<ChecksumEdit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChecksumEdit {
    /// Only the digits change.
    Correct,
    /// The field moves to the layout that is right under both rules.
    Stamp,
}

/// The writes that carry out a [`RewriteRequest`].
pub struct Rewrite<'m> {
    /// The layer that is replaced, unless none is stored yet.
    pub from: Option<&'m Layer>,
    pub tier: Tier,
    pub text: Cow<'m, [u8]>,
    /// Whether the user gave the text.
    pub is_new: bool,
    pub encoding: Encoding,
    /// This is empty if the ConfigMap is already as it should be.
    pub writes: Writes,
    /// The values of both ConfigMaps after the writes.
    pub values: Values,
}

/// Why there can be no rewrite.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle<'m> {
    #[error("No queue config is stored, so there is nothing to rewrite.")]
    NoText,
    #[error("The text in {0} cannot be recovered whole: {1}.")]
    Lost(&'m Slot, Damage),
    #[error("{} and {} differ, and only you can tell which is meant.", .0.slot, .1.slot)]
    Ambiguous(&'m Layer, &'m Layer),
    #[error("The text {0}.")]
    Unusable(String),
    #[error("It cannot be stored: {0}.")]
    Unstorable(String),
}

/// The text that the user means to run, if that is beyond doubt and the release can run it.
pub fn intended_text(merged: &Merged) -> Result<(&[u8], Judgement), Obstacle<'_>> {
    let layer = merged.layers.intended().ok_or(Obstacle::NoText)?;
    let text = layer.held.as_ref().map_err(|damage| Obstacle::Lost(&layer.slot, *damage))?;
    // A plain text beside a broken value is the old config, which that value was meant to replace.
    let may_be_removed =
        |other: &Layer| other.holds(text) || other.holds(b"") || (other.is_plain() && !layer.is_read());
    if let Some(other) = merged.layers.siblings().find(|other| !may_be_removed(other)) {
        return Err(Obstacle::Ambiguous(layer, other));
    }
    if text.is_empty() {
        return Err(Obstacle::NoText);
    }
    Ok((text, usable(text, merged.version)?))
}

/// Judges a text, and fails unless the release can run it.
pub fn usable(text: &[u8], version: Version) -> Result<Judgement, Obstacle<'static>> {
    if text.is_empty() {
        return Err(Obstacle::Unusable(format!("is empty, {WITHOUT_TEXT}")));
    }
    let judgement =
        queues::judge(text, version).map_err(|limit| Obstacle::Unusable(format!("was not judged: {limit}")))?;
    if let Some(error) = judgement.errors.first() {
        return Err(Obstacle::Unusable(format!("is invalid for {version}: {error}")));
    }
    if let Some(warning) = judgement.obstacle() {
        return Err(Obstacle::Unusable(format!("is valid, but {version} cannot load it: {}", warning.problem)));
    }
    Ok(judgement)
}

pub fn check_readable(encoding: Encoding, version: Version) -> Result<(), Obstacle<'static>> {
    if encoding.is_read_by(version) {
        return Ok(());
    }
    let readers = encoding.readers();
    let why = format!(
        "the {encoding} encoding is read by {readers}, so {version} would run other queues; --force stores it anyway"
    );
    Err(Obstacle::Unstorable(why))
}

pub fn edit_checksum(
    text: &[u8],
    judgement: &Judgement,
    edit: ChecksumEdit,
    version: Version,
) -> Result<String, Obstacle<'static>> {
    if let Ok(text) = str::from_utf8(text)
        && let Some(edited) = with_right_checksum(text, judgement, edit, version)
        && is_sound_edit(&edited, judgement, version)
    {
        return Ok(edited);
    }
    let why =
        "cannot take a checksum line: it must be one UTF-8 document in block style, with no other \"checksum:\" in it";
    Err(Obstacle::Unusable(why.to_owned()))
}

/// Where correcting the digits alone does not work, the text is stamped.
fn with_right_checksum(text: &str, judgement: &Judgement, edit: ChecksumEdit, version: Version) -> Option<String> {
    let embedded = judgement.embedded_checksum.as_ref();
    if edit == ChecksumEdit::Correct
        && let Some(old) = embedded
        && let Some(corrected) = checksum::corrected(text, &old.digits, Rule::of(version))
    {
        return Some(corrected);
    }
    checksum::stamped(text, embedded.map(|old| old.line))
}

/// The checksum is edited as text, so this parses the result to make sure that the edit hit the field and nothing else.
fn is_sound_edit(edited: &str, before: &Judgement, version: Version) -> bool {
    let Ok(after) = usable(edited.as_bytes(), version) else { return false };
    let checksum = Rule::of(version).checksum(edited.as_bytes());
    after.partitions == before.partitions && after.embedded_checksum.is_some_and(|field| field.digits == checksum)
}

pub fn rewrite<'m>(merged: &'m Merged, request: RewriteRequest<'m>) -> Result<Rewrite<'m>, Obstacle<'m>> {
    let (text, judgement) = match request.text {
        Some(text) => (text, usable(text, merged.version)?),
        None => intended_text(merged)?,
    };
    let text = match request.checksum {
        Some(edit) => Cow::Owned(edit_checksum(text, &judgement, edit, merged.version)?.into_bytes()),
        None => Cow::Borrowed(text),
    };
    let encoding = request.encoding.unwrap_or_else(|| best_encoding(merged, &text, request));
    if !request.force {
        check_readable(encoding, merged.version)?;
    }
    let (writes, values) = store(merged, &text, encoding);
    let tier = target_tier(merged);
    configmap::check_storable(&values, tier).map_err(Obstacle::Unstorable)?;
    Ok(Rewrite { from: merged.layers.intended(), tier, text, is_new: request.text.is_some(), encoding, writes, values })
}

/// The ConfigMap that holds the text, or that will hold it if none is stored yet.
fn target_tier(merged: &Merged) -> Tier {
    merged.layers.intended().map_or(Tier::Configs, |layer| layer.slot.tier)
}

fn best_encoding(merged: &Merged, text: &[u8], request: RewriteRequest) -> Encoding {
    let Some(compressed) = Encoding::compressed_for(merged.version) else { return Encoding::Plain };
    let fits_as_plain = || {
        text.len() < MAX_ANNOTATIONS && fits_client_side(&store(merged, text, Encoding::Plain).1, target_tier(merged))
    };
    let Some(from) = merged.layers.intended() else {
        return if fits_as_plain() { Encoding::Plain } else { compressed };
    };
    if from.is_plain() {
        return Encoding::Plain;
    }
    let edits_text = request.checksum.is_some() || request.text.is_some();
    if from.is_read() && edits_text {
        return compressed;
    }
    // Plain text survives the upgrade from 1.4.0, and a value under the plain key need not move.
    let is_under_plain_key = from.slot.section == Section::Data && from.slot.key == merged.key;
    let prefers_plain = compressed == Encoding::Double || is_under_plain_key;
    if prefers_plain && fits_as_plain() { Encoding::Plain } else { compressed }
}

fn fits_client_side(values: &Values, tier: Tier) -> bool {
    configmap::check_storable(values, tier).is_ok() && configmap::applied_size(values, tier) <= MAX_ANNOTATIONS
}

/// Puts the text in one slot and clears its other layers in that ConfigMap.
fn store(merged: &Merged, text: &[u8], encoding: Encoding) -> (Writes, Values) {
    let from = merged.layers.intended();
    // A compressed text stays under the key that it has, if the shim looks at that key.
    let is_compressed_key = |layer: &&Layer| {
        layer.slot.section == Section::BinaryData && layer.slot.has_gz_suffix() && layer.reading != Reading::Ignored
    };
    let kept = if encoding == Encoding::Plain { None } else { from.filter(is_compressed_key) };
    let slot = match kept {
        Some(kept) => kept.slot.clone(),
        None => configmap::slot_for(target_tier(merged), &merged.key, encoding),
    };
    let mut writes: Writes = merged.layers.siblings().chain(from).map(|layer| (layer.slot.clone(), None)).collect();
    if kept.is_some_and(|kept| kept.is_read() && kept.holds(text)) && encoding.is_read_by(merged.version) {
        // The same text is there already, and another tool's gzip is as good as ours.
        writes.remove(&slot);
    } else {
        writes.insert(slot, Some(encoding.encode(text)));
    }
    writes.retain(|slot, value| merged.values.get(slot) != value.as_ref());
    let mut values = merged.values.clone();
    for (slot, value) in &writes {
        match value {
            Some(value) => values.insert(slot.clone(), value.clone()),
            None => values.remove(slot),
        };
    }
    (writes, values)
}
