//! Gathers everything that is known about one parent, with the controller's next pass.

use super::decide::{self, Class, ParentPassInput};
use super::looping::{self, Looping};
use super::pass::{Pass, Row};
use crate::analysis::command::{Command, PLUGIN};
use crate::analysis::intent::Intent;
use crate::base::error::Result;
use crate::flink::api::parent::{self, Author, Parent, State, Status};
use crate::flink::api::spec::Spec;
use crate::flink::api::version::Release;
use crate::flink::api::{Colour, KINDS, OperatorAssumptions, Version};
use crate::flink::evidence::children::{Child, Children, UnknownChildren};
use crate::flink::evidence::operator::Operator;
use crate::flink::evidence::settings::Settings;
use crate::snapshot::{Kind, Object, ObjectRef, Unread, View};

pub struct ParentFacts<'a> {
    pub view: View<'a>,
    pub given: &'a OperatorAssumptions,
    pub parent: Parent,
    pub status: Status,
    /// The children, or why they are not known.
    pub children: Result<Children, UnknownChildren>,
    pub operator: Result<Operator, Unread>,
    pub version: Option<Version>,
    /// The release that is modelled. Where the version is not known, it is the likeliest one.
    pub release: Release,
    pub looping: Option<Looping>,
    pub class: Option<Class>,
    pub pass: Option<Pass>,
}

impl<'a> ParentFacts<'a> {
    pub fn read(given: &'a OperatorAssumptions, view: &View<'a>, object: &Object) -> Result<Self> {
        let (parent, status) = view.parse_once(object, parent::read)?;
        let operator = Operator::find(view, object.namespace());
        let version = given.version.clone().or_else(|| operator.as_ref().ok()?.version());
        if version.is_none() {
            note_unknown_version(view, &operator);
        }
        let children = read_children(view, object, &status);
        let looping = looping::detect(view, &parent, &status, version.as_ref());
        let release =
            if looping.is_some() { Release::Unreleased } else { likeliest_release(version.as_ref(), &status) };
        let class = status.recorded().map(|record| decide::classify(&record.template, &parent.template, release));
        let input = ParentPassInput {
            parent: &parent,
            status: &status,
            children: children.as_ref().ok(),
            class,
            release,
            now: view.now(),
        };
        let pass = input.pass();
        Ok(Self {
            view: view.clone(),
            given,
            parent,
            status,
            children,
            operator,
            version,
            release,
            looping,
            class,
            pass,
        })
    }

    /// Reads the facts of the same parent from another view, such as one with a planned change.
    pub fn again(&self, view: &View<'a>) -> Result<Self> {
        Self::read(self.given, view, &view.existing(self.id())?)
    }

    pub fn id(&self) -> &ObjectRef {
        self.parent.object.id()
    }

    /// `kubectl bluegreen VERB NAME`. The type is added only where the name could be mistaken for a type.
    pub fn command(&self, verb: &str) -> Command {
        let id = self.id();
        if KINDS.iter().chain(&[Kind::CONFIG_MAP, Kind::DEPLOYMENT]).any(|kind| kind.is_spelled(&id.name)) {
            return Command::plugin(verb, id);
        }
        Command::kubectl([PLUGIN, verb, &id.name]).in_namespace(&id.namespace)
    }

    /// The command for one of the actions.
    pub fn action(&self, intent: Intent) -> Command {
        self.command(&intent.verb.to_string()).intending(self.id(), intent)
    }

    pub fn row(&self) -> Option<Row> {
        self.pass.as_ref().map(|pass| pass.row)
    }

    pub fn child(&self, colour: Colour) -> Option<&Child> {
        self.children.as_ref().ok()?.get(colour)
    }

    /// The child that the state names.
    pub fn named(&self) -> Option<&Child> {
        self.child(self.status.state()?.colour())
    }

    /// The child that the state does not name.
    pub fn other(&self) -> Option<&Child> {
        self.child(self.status.state()?.colour().other())
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status.state(), Some(State::Active(_)))
    }

    pub fn is_in_transition(&self) -> bool {
        matches!(self.status.state(), Some(State::Transitioning(_)))
    }

    /// The old colour, if a transition is under way and there is still time to stay on it.
    pub fn old_colour_at_work(&self) -> Option<&Child> {
        self.other().filter(|old| self.is_in_transition() && old.is_working())
    }

    /// The child that is doing the work: in a transition the old one, for as long as it runs.
    pub fn serving(&self) -> Option<&Child> {
        self.old_colour_at_work().or(self.named()).or(self.other())
    }

    /// Whether the build may be the one with FLINK-38517, which cannot resume a suspended child either.
    pub fn may_be_unreleased(&self) -> bool {
        self.release == Release::Unreleased
            || (self.version.is_none()
                && self.status.recorded().is_some_and(|record| record.author == Author::Unreleased))
    }

    /// Asks for a second reading of the parent and both children.
    pub fn watch(&self) {
        self.view.watch(self.id());
        for colour in Colour::BOTH {
            self.view.watch(&colour.child_of(self.id()));
        }
    }

    /// The settings that a child gets if it is deployed from `spec`.
    pub fn settings<'f>(&'f self, spec: &'f Spec) -> Settings<'f> {
        Settings::of_job(&self.view, &self.id().namespace, spec)
    }
}

fn note_unknown_version(view: &View, operator: &Result<Operator, Unread>) {
    if let Err(why @ Unread::NotInFiles(_)) = operator {
        view.do_without("the operator's version (--operator-version names it)", why);
    } else {
        view.leave_unchecked("the operator's version", "--operator-version names it");
    }
}

fn likeliest_release(version: Option<&Version>, status: &Status) -> Release {
    if let Some(version) = version {
        return version.release();
    }
    match status.recorded().map(|record| record.author) {
        Some(Author::Before1_16) => Release::V1_15,
        _ => Release::V1_16,
    }
}

/// Reads the children, and lists them as not checked if that fails.
fn read_children(view: &View, parent: &Object, status: &Status) -> Result<Children, UnknownChildren> {
    let mut children = Children::read(&view.tentative(), parent.id());
    if view.has_gaps() && children.as_ref().is_ok_and(|found| lacks_a_needed_child(found, status)) {
        children = Err(UnknownChildren::InSkippedInput);
    }
    if let Err(why) = &children {
        let namespace = parent.namespace();
        view.leave_unchecked(format!("the children in namespace {namespace}"), why.with_hint(namespace));
    }
    children
}

fn lacks_a_needed_child(children: &Children, status: &Status) -> bool {
    match status.state() {
        Some(State::Active(colour) | State::Savepointing(colour)) if status.failure().is_none() => {
            children.get(colour).is_none()
        }
        _ => children.known.len() < 2,
    }
}
