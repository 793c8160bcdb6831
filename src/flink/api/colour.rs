//! The two children of a FlinkBlueGreenDeployment, and how the operator names and labels them.

use super::kinds::DEPLOYMENT;
use crate::snapshot::{Object, ObjectRef};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Colour {
    Blue,
    Green,
}

impl Colour {
    pub const BOTH: [Self; 2] = [Self::Blue, Self::Green];
    pub const LABEL: &str = "flink/blue-green-deployment-type";

    pub fn of(object: &Object) -> Option<Self> {
        Self::BOTH.into_iter().find(|colour| object.label(Self::LABEL) == Some(colour.label()))
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Blue => "BLUE",
            Self::Green => "GREEN",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Blue => Self::Green,
            Self::Green => Self::Blue,
        }
    }

    pub fn children_of(parent: &ObjectRef) -> [ObjectRef; 2] {
        Self::BOTH.map(|colour| colour.child_of(parent))
    }

    /// Where the controller writes this colour's child.
    pub fn child_of(self, parent: &ObjectRef) -> ObjectRef {
        DEPLOYMENT.named(&parent.namespace, &format!("{}-{self}", parent.name))
    }
}
