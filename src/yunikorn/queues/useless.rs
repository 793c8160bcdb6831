//! Finds settings that the scheduler loads as they are written, although nobody can mean them that way.

use super::names::DEFAULT_PARTITION;
use super::problem::{Problem, Reporter, shorten};
use super::schema::{Config, Queue, Strings};
use super::warning::Effect;

/// No container runs in less. A smaller number is probably meant as megabytes, the unit of releases before 1.0.
const LEAST_MEMORY: u64 = 4 << 20;

pub(super) fn problems(config: &Config<'_>) -> [(Effect, Vec<Problem>); 5] {
    let mut closed = Reporter::default();
    let mut memory = Reporter::default();
    let mut guarantees = Reporter::default();
    let mut cpu = Reporter::default();
    for partition in &config.partitions {
        let Some(root) = &partition.root else { continue };
        for reporter in [&mut closed, &mut memory, &mut guarantees, &mut cpu] {
            reporter.partition = partition.name;
        }
        if !admits_anyone(root) {
            closed.report(root.line, "no queue has a submitacl or an adminacl");
        }
        root.check_each(&mut memory, |queue, reporter| check_bytes(maxima(queue), reporter));
        root.check_each(&mut guarantees, |queue, reporter| check_bytes(guaranteed(queue), reporter));
        root.check_each(&mut cpu, check_cpu);
    }
    let mut misnamed = Vec::new();
    if let Some(first) = config.partitions.first()
        && config.partitions.iter().all(|partition| partition.name != DEFAULT_PARTITION)
    {
        misnamed.push(Problem::at(first.line, "no partition is named default"));
    }
    [
        (Effect::NoDefaultPartition, misnamed),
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
    let of_limits = queue.limits.iter().flat_map(|limit| &limit.value.max_resources);
    queue.resources.max.iter().chain(of_template).chain(of_limits)
}

fn guaranteed<'q, 't>(queue: &'q Queue<'t>) -> impl Iterator<Item = &'q Strings<'t>> {
    queue.resources.guaranteed.iter().chain(queue.template.iter().flat_map(|template| &template.resources.guaranteed))
}

fn check_bytes<'q, 't: 'q>(amounts: impl Iterator<Item = &'q Strings<'t>>, reporter: &mut Reporter<'_>) {
    for (kind, amount) in amounts.flat_map(|amounts| &amounts.0) {
        let is_counted_in_bytes = ["memory", "ephemeral-storage"].contains(kind);
        if is_counted_in_bytes && let Ok(bytes @ 1..LEAST_MEMORY) = amount.value.trim().parse() {
            reporter.report(
                amount.line,
                format!("{kind} {bytes} has no unit, and so means bytes; add one, such as M or Gi"),
            );
        }
    }
}

fn check_cpu(queue: &Queue<'_>, reporter: &mut Reporter<'_>) {
    let amounts = maxima(queue).chain(guaranteed(queue)).flat_map(|amounts| &amounts.0);
    for (kind, amount) in amounts.filter(|(kind, _)| ["cpu", "cpus", "vcores"].contains(kind)) {
        reporter.report(amount.line, format!("{kind} {} should be vcore", shorten(amount.value)));
    }
}
