//! `uninitialized-read`: a command reads bytes of which nothing can have written any.
//!
//! Whatever may write counts as having written. A writer that is merely not ordered before the
//! read is a race, and is left to that rule.

use super::facts::{Facts, Tally};
use super::memory::{may_touch_anything, object, rooted};
use super::race::Reach;
use super::{Finding, FindingKind};
use crate::model::*;
use crate::place::MadeBy;
use crate::wire::Action;
use index_vec::{IndexVec, index_vec};
use opencl_sys::*;
use rangemap::RangeSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How many reads of one object are followed at a time, to see that its writers come after them.
const OPEN_READS: usize = 16;

/// With any other flag, the contents may come from the host or from a vendor's extension.
const PLAIN_FLAGS: u64 = CL_MEM_READ_WRITE
    | CL_MEM_READ_ONLY
    | CL_MEM_WRITE_ONLY
    | CL_MEM_ALLOC_HOST_PTR
    | CL_MEM_HOST_READ_ONLY
    | CL_MEM_HOST_WRITE_ONLY
    | CL_MEM_HOST_NO_ACCESS;

struct Read<'a> {
    command: CommandId,
    access: &'a Access,
    /// Whether a writer turned up that is not known to come after it.
    is_excused: bool,
}

/// An object that began without contents.
#[derive(Default)]
struct Blank {
    written: RangeSet<u64>,
    /// Indices of the reads that a later enqueue could still precede.
    open: Vec<usize>,
}

struct Sweep<'a> {
    facts: &'a Facts<'a>,
    blanks: FxHashMap<MemoryId, Blank>,
    reads: Vec<Read<'a>>,
    /// The objects, views included, whose first such read is in `reads`.
    seen: FxHashSet<MemoryId>,
    /// For each process, the calls that may have written any object, in order.
    wild_writes: IndexVec<ProcessId, Vec<CallId>>,
    reach: Option<Reach<'a>>,
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let blanks = model.memories.indices().filter(|&id| begins_blank(model, id));
    let mut blanks: FxHashMap<_, _> = blanks.map(|id| (id, Blank::default())).collect();
    // A launch that got the wrong argument left the right one unwritten.
    for meant in model.misuses.overwrites.iter().filter_map(|it| it.meant) {
        blanks.remove(&model.memories[meant].root);
    }
    if blanks.is_empty() {
        return Vec::new();
    }
    let (reads, seen) = Default::default();
    let mut sweep =
        Sweep { facts, blanks, reads, seen, wild_writes: wild_writes(facts), reach: None };
    model.commands.indices().for_each(|command| sweep.take(command));

    let mut tally = Tally::new();
    for read in sweep.reads.iter().filter(|read| sweep.is_proven(read)) {
        let created = model.memories[model.memories[read.access.memory].root].created;
        if created.is_some_and(|it| model.is_paused_until(it, facts.known_done(read.command))) {
            continue;
        }
        let key = (model.stack_of(facts.call(read.command)), created.map(|it| model.stack_of(it)));
        tally.add(key, 1, || describe(facts, read));
    }
    tally.findings
}

/// The host writes SVM and most USM unseen, and properties may import another API's memory.
fn begins_blank(model: &Model, id: MemoryId) -> bool {
    use Function::*;
    let memory = &model.memories[id];
    let is_plain = memory.created.is_some_and(|call| {
        matches!(
            model.calls[call].function,
            clCreateBuffer
                | clCreateImage
                | clCreateImage2D
                | clCreateImage3D
                | clDeviceMemAllocINTEL
        )
    });
    is_plain
        && !memory.has_lost_uses
        && memory.root == id
        && memory.size > 0
        && memory.flags & !PLAIN_FLAGS == 0
}

/// Commands with unknown memory; writers of unknown objects, which may be views; and enqueues that
/// failed, and have their own finding.
fn wild_writes(facts: &Facts) -> IndexVec<ProcessId, Vec<CallId>> {
    let model = facts.model;
    let is_unknown =
        |access: &Access| access.mode != Mode::Read && model.memories[access.memory].size == 0;
    let commands = model.commands.iter_enumerated().filter(|&(id, command)| {
        may_touch_anything(model, id) || model.access_sets[command.accesses].iter().any(is_unknown)
    });
    let failed = model.failures.iter().map(|failure| failure.call);
    let failed =
        failed.filter(|&it| matches!(model.calls[it].function.action(), Action::Enqueue(_)));
    let mut calls = index_vec![Vec::new(); model.processes.len()];
    for call in commands.map(|it| it.1.call).chain(failed) {
        calls[facts.process(call)].push(call);
    }
    calls.iter_mut().for_each(|calls: &mut Vec<_>| calls.sort_unstable());
    calls
}

/// An image's layout is the driver's own, so any part of one stands for all of its storage.
fn bytes(model: &Model, access: &Access) -> Range<u64> {
    match model.memories[access.memory].kind {
        MemoryKind::Image => 0..u64::MAX,
        _ => access.region.offset..access.region.end(),
    }
}

/// Whether an access needs contents; `None` if it may give some instead.
fn needs_contents(model: &Model, command: &Command, access: &Access) -> Option<bool> {
    let is_pinned =
        || model.memories[model.memories[access.memory].root].flags & CL_MEM_ALLOC_HOST_PTR != 0;
    let has_output = || model.access_sets[command.accesses].iter().any(|it| it.mode != Mode::Read);
    match command.kind {
        _ if access.mode != Mode::Read => None,
        // A launch writes something, whatever the flags say.
        Kind::Kernel if access.by_flag && !has_output() => None,
        // Programs map pinned memory, with any flags, to use it as an array of their own.
        Kind::Map | Kind::Unmap if is_pinned() => None,
        Kind::Unmap => Some(false),
        _ => Some(true),
    }
}

impl<'a> Sweep<'a> {
    /// A command's writes come first, since a kernel may read what it has just written.
    fn take(&mut self, id: CommandId) {
        let model = self.facts.model;
        let command = &model.commands[id];
        let accesses = rooted(model, command).filter(|it| !bytes(model, it.0).is_empty());
        for (access, root) in accesses.clone() {
            if needs_contents(model, command, access).is_none() {
                self.write(id, root, bytes(model, access));
            }
        }
        for (access, root) in accesses {
            if let Some(blank) = self.blanks.get_mut(&root)
                && needs_contents(model, command, access) == Some(true)
                && !blank.written.overlaps(&bytes(model, access))
                && blank.open.len() < OPEN_READS
                && self.seen.insert(access.memory)
            {
                blank.open.push(self.reads.len());
                self.reads.push(Read { command: id, access, is_excused: false });
            }
            // Nothing enforces the flag, so later commands may well find something there.
            if access.by_flag
                && let Some(blank) = self.blanks.get_mut(&root)
            {
                blank.written.insert(bytes(model, access));
            }
        }
    }

    fn write(&mut self, command: CommandId, root: MemoryId, range: Range<u64>) {
        let Self { facts, blanks, reads, reach, .. } = self;
        let (facts, Some(blank)) = (*facts, blanks.get_mut(&root)) else { return };
        blank.open.retain(|&index| {
            let read = &mut reads[index];
            if facts.known_done(read.command) <= facts.model.call_of(command).start {
                return false;
            }
            let own = bytes(facts.model, read.access);
            read.is_excused = own.start < range.end && range.start < own.end && {
                let reach = reach.get_or_insert_with(|| Reach::by_what_is_known(facts));
                reach.ask(read.command, command) != Some(true)
            };
            !read.is_excused
        });
        if blank.written.gaps(&range).next().is_some() {
            blank.written.insert(range);
        }
    }

    fn is_proven(&self, read: &Read) -> bool {
        let (facts, model) = (self.facts, self.facts.model);
        let command = &model.commands[read.command];
        let Some(created) = model.memories[model.memories[read.access.memory].root].created else {
            return false;
        };
        let wild = &self.wild_writes[facts.process(created)];
        let may_be_written = wild
            .get(wild.partition_point(|&it| it < created))
            .is_some_and(|&it| model.calls[it].start < facts.known_done(read.command));
        // Libraries pass placeholders to their kernels and copy spare room, as only they can know.
        let is_users = |call| model.site_of(call).made_by() == MadeBy::User;
        let reaches_host = matches!(command.kind, Kind::Read | Kind::Map);
        !read.is_excused
            && facts.is_due(command.call, facts.known_done(read.command))
            && !may_be_written
            && !facts.may_follow_unseen(command.call)
            && (reaches_host || is_users(created) || is_users(command.call))
    }
}

fn describe(facts: &Facts, read: &Read) -> Finding {
    let (model, Access { memory, region, exact, by_flag, .. }) = (facts.model, *read.access);
    let (name, root) = (facts.describe(read.command), model.memories[memory].root);
    let is_part = model.memories[memory].kind != MemoryKind::Image
        && region.end() - region.offset < model.memories[root].size;
    let what = match is_part {
        true => format!("bytes {}..{} of {}", region.offset, region.end(), object(model, root)),
        false => object(model, root),
    };
    let message = match exact {
        true => {
            format!("{name} reads {what}, which nothing has written: its contents are undefined")
        }
        false => format!(
            "{name} takes as input {what}, which nothing has written: its contents are undefined"
        ),
    };
    let label = model.label(read.command);
    let mut help = format!("write or fill it before {label}; OpenCL does not clear new memory");
    if by_flag {
        help += ". If it is the kernel's output, create it without CL_MEM_READ_ONLY instead";
    }
    let unused = "it is harmless if this launch does not read that argument, or only warms up and \
                  its results are dropped";
    Finding::new(FindingKind::UninitializedRead, message, help)
        .at(facts.call(read.command), format!("{label} reads it"))
        .at_creation(model, root, ", without data")
        .about([read.command])
        .noting((!exact).then(|| unused.into()))
}
