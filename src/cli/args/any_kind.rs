//! Targets of a type that only the server knows.

use super::input::Input;
use super::target::{self, Target};
use crate::base::error::Result;
use crate::flink::BARE_NAME_KINDS;
use crate::snapshot::Kind;

/// Reads `words` as [`target::parse`] does, asking the server about each type that is not `known`.
pub async fn parse(input: &mut Input, words: &[String], known: &[Kind]) -> Result<Vec<Target>> {
    let plain = target::parse(words, known, BARE_NAME_KINDS);
    let is_bare = |target: &Target| matches!(target, Target::Named(_, name) if Some(name) == words.first());
    let Some(cluster) = input.source.cluster() else { return plain };
    match plain.as_deref() {
        // A job may well be called `events`.
        Ok([lone]) if is_bare(lone) && input.source.read(|view| lone.objects(view, &input.scope).is_ok()).await? => {
            return plain;
        }
        Ok(targets) if !targets.first().is_some_and(is_bare) => return plain,
        _ => {}
    }
    let catalog = cluster.discover().await?;
    let mut kinds = Vec::new();
    let mut spell_out = |word: &str| {
        let kind = catalog.spelled(word)?;
        kinds.push(kind.clone());
        Ok(format!("{}.{}.{}", kind.plural, kind.version, kind.group))
    };
    let mut spelled_out = words.to_vec();
    for (position, word) in spelled_out.iter_mut().enumerate() {
        *word = match word.split_once('/') {
            Some((type_name, name)) => format!("{}/{name}", spell_out(type_name)?),
            None if position > 0 => continue,
            None => match word.split(',').map(&mut spell_out).collect::<Result<Vec<_>>>() {
                Ok(types) => types.join(","),
                Err(_) => return plain,
            },
        };
    }
    // A group is matched by its beginning, so the shortest must be tried first.
    kinds.sort_by_key(|kind| kind.group.len());
    target::parse(&spelled_out, &kinds, BARE_NAME_KINDS)
}
