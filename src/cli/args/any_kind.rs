//! Targets of a type that only the server knows.

use super::input::Input;
use super::target::{self, Target};
use crate::base::error::Result;
use crate::cluster::Catalog;
use crate::flink::BARE_NAME_KINDS;
use crate::snapshot::Kind;

/// Reads `words` as [`target::parse`] does, asking the server about each type that is not `known`.
pub async fn parse(input: &mut Input, words: &[String], known: &[Kind]) -> Result<Vec<Target>> {
    let plain = target::parse(words, known, BARE_NAME_KINDS);
    let Some(cluster) = input.source.cluster() else { return plain };
    if let Ok(targets) = &plain
        && !may_name_a_type(input, words, targets).await?
    {
        return plain;
    }

    let catalog = cluster.discover().await?;
    let mut kinds = Vec::new();
    let mut spelled_out = Vec::new();
    for word in words {
        if let Some((type_name, name)) = word.split_once('/') {
            spelled_out.push(format!("{}/{name}", spell_out(&catalog, type_name, &mut kinds)?));
        } else if spelled_out.is_empty() {
            let types: Result<Vec<_>> = word.split(',').map(|name| spell_out(&catalog, name, &mut kinds)).collect();
            let Ok(types) = types else { return plain };
            spelled_out.push(types.join(","));
        } else {
            spelled_out.push(word.clone());
        }
    }
    // A group is matched by its beginning, so the shortest must be tried first.
    kinds.sort_by_key(|kind| kind.group.len());
    target::parse(&spelled_out, &kinds, BARE_NAME_KINDS)
}

/// Whether the first word, which was read as the name of a job, may be a type instead.
async fn may_name_a_type(input: &mut Input, words: &[String], targets: &[Target]) -> Result<bool> {
    let Some(first @ Target::Named(_, name)) = targets.first() else { return Ok(false) };
    if Some(name) != words.first() {
        return Ok(false);
    }
    if targets.len() > 1 {
        return Ok(true);
    }
    // A job may well be called `events`, and then the job is meant.
    input.source.read(|view| first.objects(view, &input.scope).is_err()).await
}

/// The type's full name. Its kind is added to `kinds`.
fn spell_out(catalog: &Catalog, word: &str, kinds: &mut Vec<Kind>) -> Result<String> {
    let kind = catalog.spelled(word)?;
    kinds.push(kind.clone());
    Ok(format!("{}.{}.{}", kind.plural, kind.version, kind.group))
}
