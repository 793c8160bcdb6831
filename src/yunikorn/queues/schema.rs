//! The fields of a queue config, in the shape that the scheduler gives it before validating.

use super::decode::{Decode, Decoder, Located, Map};
use super::names::{DEFAULT_PARTITION, Principal, ROOT};
use super::problem::{Problem, ReadError, Reporter, quote, shorten};
use super::syntax::{self, Node};
use crate::yunikorn::version::Version;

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
    pub resources: QueueResources<'t>,
    pub max_applications: Located<u64>,
    pub properties: Strings<'t>,
    pub admin_acl: Text<'t>,
    pub submit_acl: Text<'t>,
    pub template: Option<Box<Template<'t>>>,
    pub queues: Vec<Queue<'t>>,
    pub limits: Vec<Located<Limit<'t>>>,
}

#[derive(Default)]
pub(super) struct QueueResources<'t> {
    pub guaranteed: Option<Strings<'t>>,
    pub max: Option<Strings<'t>>,
}

#[derive(Default)]
pub(super) struct Template<'t> {
    pub max_applications: u64,
    pub properties: Option<Strings<'t>>,
    pub resources: QueueResources<'t>,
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

impl<'t> Queue<'t> {
    /// Runs `check` on this queue and on every queue below it.
    pub fn check_each(&self, reporter: &mut Reporter<'t>, check: fn(&Queue<'_>, &mut Reporter<'_>)) {
        reporter.inside(self.name, |reporter| {
            check(self, reporter);
            for child in &self.queues {
                child.check_each(reporter, check);
            }
        });
    }
}

impl<'t> Limit<'t> {
    pub fn names(&self) -> impl Iterator<Item = (Principal, &'t str)> {
        let users = self.users.iter().flatten().map(|name| (Principal::User, *name));
        users.chain(self.groups.iter().flatten().map(|name| (Principal::Group, *name)))
    }
}

impl Rule<'_> {
    /// This rule, its parent, and so on outwards.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |rule| rule.parent.as_deref())
    }
}

/// Decodes a text and passes the config to `read`. The config borrows from the parsed text, so it cannot be returned.
pub(super) fn with_config<T>(
    text: &[u8],
    version: Version,
    read: impl FnOnce(&Config<'_>) -> T,
) -> Result<T, ReadError> {
    let tree = syntax::parse(text, version)?;
    let mut config = Config::default();
    let mut decoder = Decoder::new(&tree, version);
    if let Some(root) = tree.root() {
        decoder.read(root, &mut config)?;
    }
    if !decoder.problems.is_empty() {
        return Err(ReadError::Invalid(decoder.problems));
    }
    Ok(read(&config))
}

/// Reads each key of a mapping into the place that is listed for it. Any other key is an error, and so is a key whose
/// `if` condition is false.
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
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "the config", {
            "partitions" => self.partitions,
            "checksum" => self.checksum,
        })
    }
}

impl<'t> Decode<'t> for Partition<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        let version = decoder.version;
        let earlier = decoder.problems.len();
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
        self.root = queues.map(|queues| root_queue(queues, self.line, problems));
        for problem in problems {
            problem.partition = Some(shorten(self.name));
        }
        Ok(())
    }
}

/// The root of a partition. Unless its only top queue is named `root`, the scheduler puts a root above those queues,
/// which also changes the paths in their `problems`.
fn root_queue<'t>(mut queues: Vec<Queue<'t>>, line: u32, problems: &mut [Problem]) -> Queue<'t> {
    if queues.len() == 1 && queues[0].name.eq_ignore_ascii_case(ROOT) {
        return Queue { parent: true, ..queues.remove(0) };
    }
    for problem in problems.iter_mut().filter(|problem| problem.queue.is_some()) {
        prepend_queue(problem, ROOT);
    }
    Queue { line, name: ROOT, parent: true, queues, ..Queue::default() }
}

impl<'t> Decode<'t> for Queue<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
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
        // The name may be the last field, so it is added to the problems only once the whole queue is read.
        for problem in &mut decoder.problems[earlier..] {
            prepend_queue(problem, self.name);
        }
        Ok(())
    }
}

fn prepend_queue(problem: &mut Problem, queue: &str) {
    let name = if queue.is_empty() { "?".to_owned() } else { shorten(queue) };
    problem.queue = Some(match &problem.queue {
        Some(below) => format!("{name}.{below}"),
        None => name,
    });
}

impl<'t> Decode<'t> for QueueResources<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "resources", {
            "guaranteed" => self.guaranteed,
            "max" => self.max,
        })
    }
}

impl<'t> Decode<'t> for Template<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "childtemplate", {
            "maxapplications" => self.max_applications,
            "properties" => self.properties,
            "resources" => self.resources,
        })
    }
}

impl<'t> Decode<'t> for Limit<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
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
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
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
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "a filter", {
            "type" => self.kind,
            "users" => self.users,
            "groups" => self.groups,
        })
    }
}

impl<'t> Decode<'t> for NodeSorting<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "nodesortpolicy", {
            "type" => self.kind,
            "resourceweights" => self.weights,
        })
    }
}

impl<'t> Decode<'t> for Resolver<'t> {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        fields!(decoder, node, "usergroupresolver", {
            "type" => self.kind,
        })
    }
}

impl<'t> Decode<'t> for Preemption {
    fn fill(&mut self, node: Node<'t>, decoder: &mut Decoder<'t>) -> Result<(), ReadError> {
        let version = decoder.version;
        fields!(decoder, node, "preemption", {
            "enabled" => self.is_enabled,
            "quotapreemptionenabled" if version >= Version::V1_8 => self.enforces_quotas,
        })
    }
}
