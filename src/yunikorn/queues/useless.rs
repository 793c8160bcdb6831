//! Configs that the scheduler runs as they are written, and that cannot be meant.

use super::load::{Effect, each_queue};
use super::problem::{Problem, Walk, shorten};
use super::schema::{Config, DEFAULT_PARTITION, Queue, Strings};

/// No container runs in less, and releases before 1.0 counted memory in megabytes.
const LEAST_MEMORY: u64 = 4 << 20;

pub(super) fn problems(config: &Config<'_>) -> [(Effect, Vec<Problem>); 5] {
    let [mut closed, mut memory, mut guarantees, mut cpu] = std::array::from_fn(|_| Walk::default());
    for partition in &config.partitions {
        let Some(root) = &partition.root else { continue };
        for walk in [&mut closed, &mut memory, &mut guarantees, &mut cpu] {
            walk.partition = partition.name;
        }
        if !admits_anyone(root) {
            closed.report(root.line, "no queue has a submitacl or an adminacl");
        }
        each_queue(root, &mut memory, |queue, walk| check_bytes(maxima(queue), walk));
        each_queue(root, &mut guarantees, |queue, walk| check_bytes(guaranteed(queue), walk));
        each_queue(root, &mut cpu, check_cpu);
    }
    let lacks_default = config.partitions.iter().all(|partition| partition.name != DEFAULT_PARTITION);
    let misnamed = config.partitions.first().filter(|_| lacks_default);
    [
        (
            Effect::NoDefaultPartition,
            Vec::from_iter(misnamed.map(|it| Problem::at(it.line, "no partition is named default"))),
        ),
        (Effect::NobodyMaySubmit, closed.problems),
        (Effect::FitsNoPod, memory.problems),
        (Effect::GuaranteesNothing, guarantees.problems),
        (Effect::LimitsNothing, cpu.problems),
    ]
}

fn admits_anyone(queue: &Queue<'_>) -> bool {
    [queue.submit_acl, queue.admin_acl].iter().any(|acl| !acl.value.trim().is_empty())
        || queue.queues.iter().any(admits_anyone)
}

fn maxima<'q, 't>(queue: &'q Queue<'t>) -> impl Iterator<Item = &'q Strings<'t>> {
    let of_template = queue.template.iter().flat_map(|template| &template.resources.max);
    queue
        .resources
        .max
        .iter()
        .chain(of_template)
        .chain(queue.limits.iter().flat_map(|limit| &limit.value.max_resources))
}

fn guaranteed<'q, 't>(queue: &'q Queue<'t>) -> impl Iterator<Item = &'q Strings<'t>> {
    queue.resources.guaranteed.iter().chain(queue.template.iter().flat_map(|template| &template.resources.guaranteed))
}

fn check_bytes<'q, 't: 'q>(amounts: impl Iterator<Item = &'q Strings<'t>>, walk: &mut Walk<'_>) {
    for (kind, amount) in amounts.flat_map(|amounts| &amounts.0) {
        let is_counted_in_bytes = ["memory", "ephemeral-storage"].contains(kind);
        if is_counted_in_bytes && let Ok(bytes @ 1..LEAST_MEMORY) = amount.value.trim().parse() {
            walk.report(
                amount.line,
                format!("{kind} {bytes} has no unit, and so means bytes; add one, such as M or Gi"),
            );
        }
    }
}

fn check_cpu(queue: &Queue<'_>, walk: &mut Walk<'_>) {
    let amounts = maxima(queue).chain(guaranteed(queue)).flat_map(|amounts| &amounts.0);
    for (kind, amount) in amounts.filter(|(kind, _)| ["cpu", "cpus", "vcores"].contains(kind)) {
        walk.report(amount.line, format!("{kind} {} should be vcore", shorten(amount.value)));
    }
}
