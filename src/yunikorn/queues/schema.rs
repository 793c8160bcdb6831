//! The fields of a queue config, in the shape that the scheduler gives it before validating.

use super::decode::{Decode, Decoder, Located, Map};
use super::problem::{Problem, Stop, quote, shorten};
use super::syntax::{Node, Tree};
use crate::yunikorn::version::Version;

pub(super) const ROOT: &str = "root";
pub const DEFAULT_PARTITION: &str = "default";

pub(super) type Text<'t> = Located<&'t str>;
pub(super) type Strings<'t> = Map<'t, &'t str>;

#[derive(Default)]
pub(super) struct Config<'t> {
    pub partitions: Vec<Partition<'t>>,
    pub checksum: Text<'t>,
}

#[derive(Default)]
pub(super) struct Partition<'t> {
    pub line: u32,
    pub name: &'t str,
    /// Absent if the partition has no `queues`.
    pub root: Option<Queue<'t>>,
    pub rules: Vec<Rule<'t>>,
    pub limits: Vec<Located<Limit<'t>>>,
    pub preemption: Preemption,
    pub node_sorting: NodeSorting<'t>,
    pub resolver: Resolver<'t>,
}

#[derive(Default)]
pub(super) struct Queue<'t> {
    pub line: u32,
    pub name: &'t str,
    pub parent: bool,
    pub resources: Resources<'t>,
    pub max_applications: Located<u64>,
    pub properties: Strings<'t>,
    pub admin_acl: Text<'t>,
    pub submit_acl: Text<'t>,
    pub template: Option<Box<Template<'t>>>,
    pub queues: Vec<Queue<'t>>,
    pub limits: Vec<Located<Limit<'t>>>,
}

#[derive(Default)]
pub(super) struct Resources<'t> {
    pub guaranteed: Option<Strings<'t>>,
    pub max: Option<Strings<'t>>,
}

#[derive(Default)]
pub(super) struct Template<'t> {
    pub max_applications: u64,
    pub properties: Option<Strings<'t>>,
    pub resources: Resources<'t>,
}

/// Absent and empty differ here, since a partition's limits must equal its root's exactly.
#[derive(Default, PartialEq)]
pub(super) struct Limit<'t> {
    pub description: &'t str,
    pub users: Option<Vec<&'t str>>,
    pub groups: Option<Vec<&'t str>>,
    pub max_resources: Option<Strings<'t>>,
    pub max_applications: u64,
}

#[derive(Default)]
pub(super) struct Rule<'t> {
    pub line: u32,
    pub name: &'t str,
    pub create: bool,
    pub value: &'t str,
    pub filter: Filter<'t>,
    pub parent: Option<Box<Rule<'t>>>,
}

#[derive(Default)]
pub(super) struct Filter<'t> {
    pub kind: Text<'t>,
    pub users: Vec<Text<'t>>,
    pub groups: Vec<Text<'t>>,
}

#[derive(Default)]
pub(super) struct NodeSorting<'t> {
    pub kind: Text<'t>,
    pub weights: Map<'t, f64>,
}

#[derive(Default)]
pub(super) struct Resolver<'t> {
    pub kind: Text<'t>,
}

#[derive(Default)]
pub(super) struct Preemption {
    pub is_enabled: Option<bool>,
    pub enforces_quotas: bool,
}

pub(super) fn config(tree: &Tree, version: Version) -> Result<Config<'_>, Stop> {
    let (mut config, mut decoder) = (Config::default(), Decoder::new(tree, version));
    if let Some(root) = tree.root() {
        decoder.read(root, &mut config)?;
    }
    if decoder.problems.is_empty() { Ok(config) } else { Err(Stop::Invalid(decoder.problems)) }
}

/// Reads a mapping into the places named for its keys; a key may have a condition. Any other key is an error.
macro_rules! fields {
    ($decoder:ident, $node:ident, $owner:literal, { $($key:literal $(if $known:expr)? => $place:expr,)* }) => {
        $decoder.mapping($node, &mut |decoder, key, line, value| {
            match key {
                $($key => {
                    $(if !$known {
                        decoder.report(line, format!("{} has no field {key} in {}", $owner, decoder.version));
                    })?
                    decoder.read(value, &mut $place)?;
                })*
                _ => decoder.report(line, unknown_field($owner, key, &[$($key),*])),
            }
            Ok(())
        })
    };
}

fn unknown_field(owner: &str, key: &str, known: &[&str]) -> String {
    let hint = match known.iter().find(|known| known.eq_ignore_ascii_case(&key.replace(['_', '-'], ""))) {
        Some(meant) => format!("write {meant}"),
        None => format!("it has {}", known.join(", ")),
    };
    format!("{owner} has no field {}; {hint}", quote(key))
}

impl<'t> Decode<'t> for Config<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "the config", {
            "partitions" => self.partitions,
            "checksum" => self.checksum,
        })
    }
}

impl<'t> Decode<'t> for Partition<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        let (version, earlier) = (decoder.version, decoder.problems.len());
        let mut queues: Option<Vec<Queue<'t>>> = None;
        fields!(decoder, node, "a partition", {
            "name" => self.name,
            "queues" => queues,
            "placementrules" => self.rules,
            "limits" => self.limits,
            "preemption" => self.preemption,
            "nodesortpolicy" => self.node_sorting,
            "usergroupresolver" if version >= Version::V1_8 => self.resolver,
            "statedumpfilepath" if version < Version::V1_5 => "",
        })?;
        self.line = node.line();
        if self.name.is_empty() || self.name.eq_ignore_ascii_case(DEFAULT_PARTITION) {
            self.name = DEFAULT_PARTITION;
        }
        let problems = &mut decoder.problems[earlier..];
        self.root = queues.map(|queues| match <[Queue<'t>; 1]>::try_from(queues) {
            Ok([only]) if only.name.eq_ignore_ascii_case(ROOT) => Queue { parent: true, ..only },
            other => {
                problems.iter_mut().filter(|problem| problem.queue.is_some()).for_each(|problem| nest(problem, ROOT));
                let queues = other.map_or_else(|queues| queues, Vec::from);
                Queue { line: self.line, name: ROOT, parent: true, queues, ..Queue::default() }
            }
        });
        for problem in problems {
            problem.partition = Some(shorten(self.name));
        }
        Ok(())
    }
}

impl<'t> Decode<'t> for Queue<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        let earlier = decoder.problems.len();
        fields!(decoder, node, "a queue", {
            "name" => self.name,
            "parent" => self.parent,
            "resources" => self.resources,
            "maxapplications" => self.max_applications,
            "properties" => self.properties,
            "adminacl" => self.admin_acl,
            "submitacl" => self.submit_acl,
            "childtemplate" => self.template,
            "queues" => self.queues,
            "limits" => self.limits,
        })?;
        self.line = node.line();
        // The name may be the last field, so paths are built on the way out.
        decoder.problems[earlier..].iter_mut().for_each(|problem| nest(problem, self.name));
        Ok(())
    }
}

fn nest(problem: &mut Problem, queue: &str) {
    let name = if queue.is_empty() { "?".to_owned() } else { shorten(queue) };
    problem.queue = Some(problem.queue.as_ref().map_or(name.clone(), |below| format!("{name}.{below}")));
}

impl<'t> Decode<'t> for Resources<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "resources", {
            "guaranteed" => self.guaranteed,
            "max" => self.max,
        })
    }
}

impl<'t> Decode<'t> for Template<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "childtemplate", {
            "maxapplications" => self.max_applications,
            "properties" => self.properties,
            "resources" => self.resources,
        })
    }
}

impl<'t> Decode<'t> for Limit<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "a limit", {
            "limit" => self.description,
            "users" => self.users,
            "groups" => self.groups,
            "maxresources" => self.max_resources,
            "maxapplications" => self.max_applications,
        })
    }
}

impl<'t> Decode<'t> for Rule<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        self.line = node.line();
        fields!(decoder, node, "a placement rule", {
            "name" => self.name,
            "create" => self.create,
            "value" => self.value,
            "filter" => self.filter,
            "parent" => self.parent,
        })
    }
}

impl<'t> Decode<'t> for Filter<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "a filter", {
            "type" => self.kind,
            "users" => self.users,
            "groups" => self.groups,
        })
    }
}

impl<'t> Decode<'t> for NodeSorting<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "nodesortpolicy", {
            "type" => self.kind,
            "resourceweights" => self.weights,
        })
    }
}

impl<'t> Decode<'t> for Resolver<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        fields!(decoder, node, "usergroupresolver", {
            "type" => self.kind,
        })
    }
}

impl<'t> Decode<'t> for Preemption {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), Stop> {
        let version = decoder.version;
        fields!(decoder, node, "preemption", {
            "enabled" => self.is_enabled,
            "quotapreemptionenabled" if version >= Version::V1_8 => self.enforces_quotas,
        })
    }
}
