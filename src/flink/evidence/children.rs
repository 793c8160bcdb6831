//! A parent's children, found as the controller finds them: by owner name and colour label.

use crate::analysis::command::Command;
use crate::base::error::Error;
use crate::flink::api::resource::Resource;
use crate::flink::api::{Colour, DEPLOYMENT};
use crate::snapshot::{Object, ObjectRef, Unread, View};

pub struct Child {
    pub colour: Colour,
    resource: Resource,
}

impl Child {
    /// Whether it is meant to run, and is not being deleted.
    pub fn is_working(&self) -> bool {
        !self.spec.is_suspended() && !self.object.is_terminating()
    }

    /// Whether it is meant to be suspended, and is not being deleted.
    pub fn is_meant_to_be_suspended(&self) -> bool {
        self.spec.is_suspended() && !self.object.is_terminating()
    }

    /// Whether the operator should have accepted its latest spec and has not. For a child that stays suspended, the
    /// operator waits until it is resumed.
    pub fn is_lagging(&self) -> bool {
        self.is_behind() && !(self.spec.is_suspended() && self.is_suspended())
    }
}

impl std::ops::Deref for Child {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

#[derive(Default)]
pub struct Children {
    pub known: Vec<Child>,
    /// Owned objects whose colour label is invalid, or is that of another child. Any one makes the controller fail.
    pub mislabelled: Vec<Object>,
    /// Objects that have a child's name, and that the parent does not own.
    pub unowned: Vec<(Colour, Object)>,
}

/// Why the children are not known.
#[derive(Debug, thiserror::Error)]
pub enum UnknownChildren {
    #[error(transparent)]
    Unread(#[from] Unread),
    #[error(transparent)]
    Malformed(Error),
    #[error("part of the input is malformed, and a child may be in it")]
    InSkippedInput,
}

impl UnknownChildren {
    pub fn with_hint(&self, namespace: &str) -> Error {
        let error = Error::unread(self.to_string());
        let Self::Unread(Unread::NotInFiles(_)) = self else { return error };
        let dump = Command::kubectl(["get", "flinkbgdep,flinkdep"]).in_namespace(namespace);
        error.hint(format!("dump them too: {}", dump.with(["-o", "yaml", "--show-managed-fields"]).line(&[])))
    }
}

impl Children {
    pub fn read(view: &View, parent: &ObjectRef) -> Result<Self, UnknownChildren> {
        let mut owned = view.owned_by(parent, &DEPLOYMENT, &Colour::children_of(parent)).all()?;
        let mut children = Self::default();
        for colour in Colour::BOTH {
            let id = colour.child_of(parent);
            if owned.iter().all(|object| *object.id() != id) {
                children.unowned.extend(view.get(&id).if_present().map(|object| (colour, object)));
            }
        }
        // If two have the same colour, the one whose name matches it is the child, so it has to come first.
        owned.sort_by_key(|object| Colour::of(object).is_none_or(|colour| colour.child_of(parent) != *object.id()));
        for object in owned {
            match Colour::of(&object) {
                Some(colour) if children.get(colour).is_none() => {
                    let resource = view.parse_once(&object, Resource::read).map_err(UnknownChildren::Malformed)?;
                    children.known.push(Child { colour, resource });
                }
                _ => children.mislabelled.push(object),
            }
        }
        Ok(children)
    }

    pub fn get(&self, colour: Colour) -> Option<&Child> {
        self.known.iter().find(|child| child.colour == colour)
    }
}
