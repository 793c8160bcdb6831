//! Targets, spelled as in kubectl, and the objects that they name.

use std::fmt;

use crate::analysis::controller::Scope;
use crate::base::error::{Error, Result};
use crate::snapshot::{Kind, Object, ObjectRef, Read, Unread, View};

#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    /// Every object of a kind.
    All(Kind),
    /// The first of these kinds that has an object of this name.
    Named(Vec<Kind>, String),
}

/// Reads `TYPE[,TYPE]`, `TYPE NAME...`, `TYPE/NAME...` or `NAME...`; a bare name is one of the `bare` kinds.
pub fn parse(words: &[String], known: &[Kind], bare: &[Kind]) -> Result<Vec<Target>> {
    let Some((first, rest)) = words.split_first() else { return Ok(Vec::new()) };
    if words.iter().any(|word| word.contains('/')) {
        return words.iter().map(|word| parse_type_and_name(word, known)).collect();
    }
    let kinds: Option<Vec<_>> = first.split(',').map(|word| spelled(word, known)).collect();
    match kinds {
        Some(kinds) if rest.is_empty() => Ok(kinds.into_iter().map(Target::All).collect()),
        Some(kinds) => rest.iter().map(|name| named(kinds.clone(), name)).collect(),
        None => words.iter().map(|name| named(bare.to_vec(), name)).collect(),
    }
}

fn parse_type_and_name(word: &str, known: &[Kind]) -> Result<Target> {
    let Some((type_name, name)) = word.split_once('/').filter(|(_, name)| !name.contains('/')) else {
        return Err(Error::usage(format!("{word:?} is not TYPE/NAME")).hint("give every target in that form, or none"));
    };
    let Some(kind) = spelled(type_name, known) else {
        let spellings: Vec<_> = known.iter().map(Kind::spelling).collect();
        return Err(Error::usage(format!("this command knows no resource type {type_name:?}"))
            .hint(format!("it takes {}", spellings.join(", "))));
    };
    named(vec![kind], name)
}

fn spelled(word: &str, known: &[Kind]) -> Option<Kind> {
    known.iter().find(|kind| kind.is_spelled(word)).cloned()
}

fn named(kinds: Vec<Kind>, name: &str) -> Result<Target> {
    if ["", ".", ".."].contains(&name) {
        return Err(Error::usage(format!("{name:?} is not the name of an object")));
    }
    Ok(Target::Named(kinds, name.to_owned()))
}

/// With no target, every object is selected.
pub fn selects(targets: &[Target], id: &ObjectRef) -> bool {
    targets.is_empty() || targets.iter().any(|target| target.covers(id))
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All(kind) => f.write_str(&kind.name),
            Self::Named(_, name) => write!(f, "object named {name:?}"),
        }
    }
}

impl Target {
    pub fn covers(&self, id: &ObjectRef) -> bool {
        match self {
            Self::All(kind) => *kind == id.kind,
            Self::Named(kinds, name) => kinds.contains(&id.kind) && *name == id.name,
        }
    }

    pub fn objects(&self, view: &View, scope: &Scope) -> Result<Vec<Object>> {
        let (kinds, name) = match self {
            Self::All(kind) => return Ok(view.list(&scope.listing(kind)).all()?),
            Self::Named(kinds, name) => (kinds, name),
        };
        let Some(namespace) = scope.namespace.as_deref() else { return self.in_any_namespace(view, scope, kinds) };
        // Ask for every kind at once, which saves a round trip.
        let reads: Vec<_> = kinds.iter().map(|kind| view.get(&kind.named(namespace, name)).known()).collect();
        if let Some(object) = reads.iter().flatten().flatten().next() {
            return Ok(vec![object.clone()]);
        }
        // A kind that is not installed is worth a mention only if no other kind could be read.
        let is_any_read = reads.iter().any(Result::is_ok);
        let mut absent = Vec::new();
        for (kind, read) in kinds.iter().zip(&reads) {
            match read {
                Ok(_) => absent.push(&*kind.name),
                Err(Unread::NotInstalled(_)) if is_any_read => {}
                Err(unread) => return Err(Error::unread(format!("cannot read {name:?}: {unread}"))),
            }
        }
        let is_global = kinds.iter().all(|kind| kind.is_cluster_scoped);
        let place = if is_global { String::new() } else { format!(" in namespace {namespace}") };
        Err(Error::unread(format!("{} {name:?} not found{place}", absent.join(" or "))))
    }

    /// The objects that it could name, if none of them exists or is in doubt.
    pub fn absent(&self, view: &View, scope: &Scope) -> Vec<ObjectRef> {
        let Self::Named(kinds, name) = self else { return Vec::new() };
        let Some(namespace) = &scope.namespace else { return Vec::new() };
        let mut absent = Vec::new();
        for id in kinds.iter().map(|kind| kind.named(namespace, name)) {
            match view.get(&id) {
                Read::Absent => absent.push(id),
                Read::Unread(Unread::NotInstalled(_)) => {}
                Read::Present(_) | Read::Unread(_) => return Vec::new(),
            }
        }
        absent
    }

    /// Files have no context to take a namespace from.
    fn in_any_namespace(&self, view: &View, scope: &Scope, kinds: &[Kind]) -> Result<Vec<Object>> {
        for kind in kinds {
            let mut found = view.list(&scope.listing(kind)).any_present();
            found.retain(|object| self.covers(object.id()));
            match found.len() {
                0 => {}
                1 => return Ok(found),
                _ => return Err(Error::usage(format!("several namespaces have an {self}")).hint("choose one with -n")),
            }
        }
        Err(Error::usage(format!("the files hold no {self}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Vec<Target>> {
        let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
        parse(&words, &[Kind::DEPLOYMENT, Kind::CONFIG_MAP], &[Kind::LEASE])
    }

    #[test]
    fn every_spelling_of_kubectl_works() {
        let named = |kind, name: &str| Target::Named(vec![kind], name.to_owned());
        assert_eq!(parsed("deploy,cm").unwrap(), [Target::All(Kind::DEPLOYMENT), Target::All(Kind::CONFIG_MAP)]);
        assert_eq!(parsed("cm a b").unwrap(), [named(Kind::CONFIG_MAP, "a"), named(Kind::CONFIG_MAP, "b")]);
        assert_eq!(parsed("cm/a deploy.apps/b").unwrap(), [named(Kind::CONFIG_MAP, "a"), named(Kind::DEPLOYMENT, "b")]);
        assert_eq!(parsed("a").unwrap(), [named(Kind::LEASE, "a")]);
    }

    #[test]
    fn mixed_and_unknown_spellings_are_refused() {
        for line in ["cm/a b", "cm cm/a", "pod/a", "cm/", "cm/a/b", "cm/.."] {
            assert!(parsed(line).is_err(), "{line}");
        }
    }
}
