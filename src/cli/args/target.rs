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
    let kind = |word: &str| known.iter().find(|kind| kind.is_spelled(word)).cloned();
    let named = |kinds: Vec<Kind>, name: &str| match name {
        "" | "." | ".." => Err(Error::usage(format!("{name:?} is not the name of an object"))),
        _ => Ok(Target::Named(kinds, name.to_owned())),
    };
    let Some((first, rest)) = words.split_first() else { return Ok(Vec::new()) };
    if words.iter().any(|word| word.contains('/')) {
        let typed = |word: &String| {
            let mixed =
                || Error::usage(format!("{word:?} is not TYPE/NAME")).hint("give every target in that form, or none");
            let (type_name, name) = word.split_once('/').filter(|(_, name)| !name.contains('/')).ok_or_else(mixed)?;
            let unknown = || {
                let spellings = known.iter().map(Kind::spelling).collect::<Vec<_>>().join(", ");
                Error::usage(format!("this command knows no resource type {type_name:?}"))
                    .hint(format!("it takes {spellings}"))
            };
            named(vec![kind(type_name).ok_or_else(unknown)?], name)
        };
        return words.iter().map(typed).collect();
    }
    match first.split(',').map(kind).collect::<Option<Vec<_>>>() {
        Some(kinds) if rest.is_empty() => Ok(kinds.into_iter().map(Target::All).collect()),
        Some(kinds) => rest.iter().map(|name| named(kinds.clone(), name)).collect(),
        None => words.iter().map(|name| named(bare.to_vec(), name)).collect(),
    }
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
        let is_informative =
            |unread: &&Unread| !matches!(unread, Unread::NotInstalled(_)) || reads.iter().all(Result::is_err);
        let unread = reads.iter().filter_map(|read| read.as_ref().err()).find(is_informative);
        Err(Error::unread(unread.map_or_else(
            || {
                let absent = kinds.iter().zip(&reads).filter(|(_, read)| read.is_ok()).map(|(kind, _)| &*kind.name);
                let is_global = kinds.iter().all(|kind| kind.is_cluster_scoped);
                let place = if is_global { String::new() } else { format!(" in namespace {namespace}") };
                format!("{} {name:?} not found{place}", absent.collect::<Vec<_>>().join(" or "))
            },
            |unread| format!("cannot read {name:?}: {unread}"),
        )))
    }

    /// The objects that it could name, if none of them exists or is in doubt.
    pub fn absent(&self, view: &View, scope: &Scope) -> Vec<ObjectRef> {
        let (Self::Named(kinds, name), Some(namespace)) = (self, &scope.namespace) else { return Vec::new() };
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
        let of_kind = |kind| {
            view.list(&scope.listing(kind)).any_present().into_iter().filter(|it| self.covers(it.id())).collect()
        };
        match kinds.iter().map(of_kind).find(|found: &Vec<_>| !found.is_empty()) {
            Some(found) if found.len() == 1 => Ok(found),
            Some(_) => Err(Error::usage(format!("several namespaces have an {self}")).hint("choose one with -n")),
            None => Err(Error::usage(format!("the files hold no {self}"))),
        }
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
