//! Works out the text to store and the keys to write, or why that must be left to the user.

use std::borrow::Cow;

use super::checksum::{self, Rule};
use super::configmap::{self, MAX_ANNOTATIONS, Writes};
use super::encoding::{Damage, Encoding};
use super::layers::{Layer, Reading, Section, Slot, Tier, Values};
use super::merged::Merged;
use super::queues::{self, Judgement, WITHOUT_TEXT};
use super::version::Version;

#[derive(Clone, Copy, Default)]
pub struct Request<'t> {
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

pub struct Rewrite<'m> {
    /// The layer that is replaced, unless none is stored yet.
    pub from: Option<&'m Layer>,
    pub tier: Tier,
    pub text: Cow<'m, [u8]>,
    /// Whether the user gave the text.
    pub is_new: bool,
    pub encoding: Encoding,
    /// Empty if everything is already so.
    pub writes: Writes,
    pub values: Values,
}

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
    // A plain copy beside a broken value is what that value failed to replace.
    let may_go = |other: &Layer| other.holds(text) || other.holds(b"") || other.is_plain() && !layer.is_read();
    if let Some(other) = merged.layers.siblings().find(|other| !may_go(other)) {
        return Err(Obstacle::Ambiguous(layer, other));
    }
    if text.is_empty() {
        return Err(Obstacle::NoText);
    }
    Ok((text, usable(text, merged.version)?))
}

pub fn usable(text: &[u8], version: Version) -> Result<Judgement, Obstacle<'static>> {
    if text.is_empty() {
        return Err(Obstacle::Unusable(format!("is empty, {WITHOUT_TEXT}")));
    }
    let judgement =
        queues::judge(text, version).map_err(|limit| Obstacle::Unusable(format!("was not judged: {limit}")))?;
    match (judgement.errors.first(), judgement.obstacle()) {
        (Some(error), _) => Err(Obstacle::Unusable(format!("is invalid for {version}: {error}"))),
        (_, Some(warning)) => {
            Err(Obstacle::Unusable(format!("is valid, but {version} cannot load it: {}", warning.problem)))
        }
        _ => Ok(judgement),
    }
}

pub fn check_readable(encoding: Encoding, version: Version) -> Result<(), Obstacle<'static>> {
    let readers = encoding.readers();
    let why = format!(
        "the {encoding} encoding is read by {readers}, so {version} would run other queues; --force stores it anyway"
    );
    if encoding.is_read_by(version) { Ok(()) } else { Err(Obstacle::Unstorable(why)) }
}

pub fn edit_checksum(
    text: &[u8],
    judgement: &Judgement,
    edit: ChecksumEdit,
    version: Version,
) -> Result<String, Obstacle<'static>> {
    let embedded = judgement.embedded_checksum.as_ref();
    let edited = str::from_utf8(text).ok().and_then(|text| {
        let corrected = embedded
            .filter(|_| edit == ChecksumEdit::Correct)
            .and_then(|old| checksum::corrected(text, &old.digits, Rule::of(version)));
        corrected.or_else(|| checksum::stamped(text, embedded.map(|old| old.line)))
    });
    // The edit goes by lines, so make sure that it hit the field and nothing else.
    let is_sound = |edited: &String| {
        let checksum = Rule::of(version).checksum(edited.as_bytes());
        usable(edited.as_bytes(), version).is_ok_and(|after| {
            after.partitions == judgement.partitions
                && after.embedded_checksum.is_some_and(|field| field.digits == checksum)
        })
    };
    let why =
        "cannot take a checksum line: it must be one UTF-8 document in block style, with no other \"checksum:\" in it";
    edited.filter(is_sound).ok_or_else(|| Obstacle::Unusable(why.to_owned()))
}

pub fn rewrite<'m>(merged: &'m Merged, request: Request<'m>) -> Result<Rewrite<'m>, Obstacle<'m>> {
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
    configmap::check_storable(&values, home(merged)).map_err(Obstacle::Unstorable)?;
    Ok(Rewrite {
        from: merged.layers.intended(),
        tier: home(merged),
        text,
        is_new: request.text.is_some(),
        encoding,
        writes,
        values,
    })
}

/// The ConfigMap that holds the text, or is to.
fn home(merged: &Merged) -> Tier {
    merged.layers.intended().map_or(Tier::Configs, |layer| layer.slot.tier)
}

fn best_encoding(merged: &Merged, text: &[u8], request: Request) -> Encoding {
    let Some(compressed) = Encoding::compressed_for(merged.version) else { return Encoding::Plain };
    let fits_as_plain =
        || text.len() < MAX_ANNOTATIONS && fits_client_side(&store(merged, text, Encoding::Plain).1, home(merged));
    let Some(from) = merged.layers.intended() else {
        return if fits_as_plain() { Encoding::Plain } else { compressed };
    };
    match compressed {
        _ if from.is_plain() => Encoding::Plain,
        _ if from.is_read() && (request.checksum.is_some() || request.text.is_some()) => compressed,
        // Plain text survives the upgrade from 1.4.0, and a value under the plain key need not move.
        Encoding::Double if fits_as_plain() => Encoding::Plain,
        _ if from.slot.section == Section::Data && from.slot.key == merged.key && fits_as_plain() => Encoding::Plain,
        _ => compressed,
    }
}

fn fits_client_side(values: &Values, tier: Tier) -> bool {
    configmap::check_storable(values, tier).is_ok() && configmap::applied_size(values, tier) <= MAX_ANNOTATIONS
}

/// Puts the text in one slot and clears its other layers in that ConfigMap.
fn store(merged: &Merged, text: &[u8], encoding: Encoding) -> (Writes, Values) {
    let from = merged.layers.intended();
    let kept = from.filter(|from| {
        encoding != Encoding::Plain
            && from.slot.section == Section::BinaryData
            && from.slot.has_gz_suffix()
            && from.reading != Reading::Ignored
    });
    let slot = kept.map_or_else(|| configmap::slot_for(home(merged), &merged.key, encoding), |kept| kept.slot.clone());
    let mut writes: Writes = merged.layers.siblings().chain(from).map(|layer| (layer.slot.clone(), None)).collect();
    if kept.is_some_and(|kept| kept.is_read() && kept.holds(text)) && encoding.is_read_by(merged.version) {
        writes.remove(&slot); // someone else's gzip is as good as ours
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
