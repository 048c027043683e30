//! Whether an unordered pair is certainly a race, and how to say it.

use super::contents::Hint;
use super::detect::{Detector, Pair};
use super::host::HostOrder;
use super::overlap::{Overlap, covers, is_solid};
use crate::check::facts::Facts;
use crate::check::library::ONLY_ITS_AUTHORS;
use crate::check::memory::object;
use crate::check::unseen::has_free_between;
use crate::check::{Finding, FindingKind, Likelihood};
use crate::model::{Access, CommandId, Kind, MemoryKind, Mode, Model, SiteId};

/// What the trace leaves open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Writes,
    Bytes,
    Rows,
    FineGrained,
    Unseen,
    Unrecorded,
    Outside,
    BlockingFree,
    BlockingWrite,
    OnlyBySpecification,
}

pub struct Race<'a> {
    /// The earlier-enqueued command is first.
    pub pair: Pair<'a>,
    pub doubt: Option<Doubt>,
    /// What suggests that a kernel writes, or does not, if that is the doubt.
    pub hint: Option<Hint>,
    /// Whether only the rest of the run could give that.
    pub is_provisional: bool,
    /// The map, if the other command was enqueued to run while the memory is mapped.
    mapped_by: Option<CommandId>,
    /// The blocking write whose return is all that lies between the two, and how many from its
    /// line are shown to have returned early.
    write: Option<(CommandId, usize)>,
    /// Whether the earlier command is held until after the later one is enqueued.
    held: bool,
}

impl<'a> Race<'a> {
    pub fn judge(
        facts: &Facts,
        host: &HostOrder,
        detector: &mut Detector,
        mut pair: Pair<'a>,
    ) -> Self {
        let [first, second] = pair.commands;
        let mut mapped_by = None;
        match detector.unmaps.get(&first).copied() {
            Some(Some(unmap)) if unmap == second => {}
            Some(Some(unmap))
                if unmap < second && detector.reach.is_before(second, unmap) != Some(true) =>
            {
                pair.commands[0] = unmap;
            }
            Some(_) => mapped_by = Some(first),
            None => {}
        }
        let [first, second] = pair.commands;
        let write = host.blocking_write(first, detector.reach.host_ready(second));
        let write = write.filter(|_| mapped_by.is_none());
        let write = write.map(|it| (it, if it == first { host.early_returns(it) } else { 0 }));
        if first > second {
            pair.commands.reverse();
            pair.accesses.reverse();
        }
        let [first, second] = pair.commands;
        let unproven = matches!(write, Some((_, 0))).then_some(Doubt::BlockingWrite);
        let doubt = doubt(facts, &pair, mapped_by.is_some()).or(unproven);
        let held = detector.reach.host_ready(first) > facts.model.call_of(second).start;
        Self { pair, doubt, hint: None, is_provisional: false, mapped_by, write, held }
    }

    pub fn likelihood(&self) -> Likelihood {
        self.hint.map_or(Likelihood::Unknown, Hint::likelihood)
    }

    /// A loop without any wait races in both directions, which is one fault.
    pub fn key(&self, facts: &Facts) -> (bool, SiteId, SiteId) {
        let [one, other] =
            self.pair.commands.map(|command| facts.model.stack_of(facts.call(command)));
        (self.doubt.is_some(), one.min(other), one.max(other))
    }

    pub fn describe(&self, facts: &Facts) -> Finding {
        let model = facts.model;
        let Pair { commands, accesses, .. } = self.pair;
        let [first, second] = commands.map(|command| facts.describe(command));
        let root = model.memories[accesses[0].memory].root;
        let object = object(model, root);
        let (kind, verb) = match self.doubt {
            None => (FindingKind::Race, "race"),
            Some(_) => (FindingKind::PossibleRace, "possibly race"),
        };
        let why = match (self.mapped_by, self.write) {
            (Some(_), _) => "it is still mapped",
            (_, Some((_, 0))) => "a blocking write may return before it is done",
            (_, Some(_)) => "the blocking write returns before it is done",
            _ => "nothing orders them",
        };
        let bytes = match self.pair.overlap {
            Overlap::Disjoint => format!("{object}, although their bytes are disjoint"),
            _ => format!("{} of {object}", self.shared_bytes()),
        };
        let clause = self.hint.map_or("", Hint::clause);
        let message = format!("{first} and {second} {verb} on {bytes}: {why}{clause}");
        let mut finding = Finding::new(kind, message, self.cure(facts)).about(commands);
        (finding.likelihood, finding.is_provisional) = (self.likelihood(), self.is_provisional);
        if let Some(via) = self.inside(facts) {
            let mut names = commands.map(|command| model.name_of(command));
            names.sort();
            finding = finding.inside(via, &names.join(" "));
        }
        let is_users = commands.iter().any(|&it| {
            model.commands[it].kind == Kind::Kernel && facts.library(facts.call(it)).is_none()
        });
        for (command, access) in commands.into_iter().zip(accesses) {
            finding = finding.at(facts.call(command), part(model, command, access));
        }
        let written = self.write.map(|(write, early)| match early {
            0 => format!(
                "only the return of blocking write {} lies between them, and drivers may return \
                 as soon as they have copied the host memory",
                model.label(write)
            ),
            _ => format!("the driver returned early from {early} of the writes at that line"),
        });
        let created = model.memories[root].created.map(|call| model.site_of(call));
        finding
            .noting(created.map(|site| format!("{object} was created at {site}")))
            .noting(written)
            .noting(self.hint.map(|hint| hint.note(facts, &object)))
            .noting(self.doubt.and_then(Doubt::note).map(|(fact, cure)| match cure {
                Some(cure) if is_users || self.library(facts).is_none() => {
                    format!("{fact}; {cure}")
                }
                _ => fact.into(),
            }))
    }

    fn shared_bytes(&self) -> String {
        let [one, other] = self.pair.accesses.map(|access| &access.region);
        let (start, end) = (one.offset.max(other.offset), one.end().min(other.end()));
        match self.pair.overlap {
            _ if is_solid(one) && is_solid(other) => format!("bytes {start}..{end}"),
            Overlap::At(byte) => format!("rows within bytes {byte}..{end}"),
            _ => format!("rows within bytes {start}..{end}"),
        }
    }

    /// The library function behind the later command, or else behind the earlier.
    fn library<'f>(&self, facts: &Facts<'f>) -> Option<&'f str> {
        self.pair.commands.iter().rev().find_map(|&command| facts.library(facts.call(command)))
    }

    /// The function, if one line's calls of it enqueue both, on queues that the user did not make.
    fn inside<'f>(&self, facts: &Facts<'f>) -> Option<&'f str> {
        let [first, second] = self.pair.commands;
        let stack = |command| facts.model.stack_of(facts.call(command));
        facts.library_with_queue(first).filter(|_| stack(first) == stack(second))?;
        facts.library_with_queue(second)
    }

    fn cure(&self, facts: &Facts) -> String {
        let [first, second] = self.pair.commands.map(|command| facts.model.label(command));
        if let Some(via) = self.inside(facts) {
            return format!(
                "{via} enqueues both, on queues that a library made. If two calls of it do, wait \
                 for the first's work before the second; if one does, {ONLY_ITS_AUTHORS}"
            );
        }
        match self.library(facts).filter(|_| self.mapped_by.is_none() && !self.held) {
            Some(via) => format!(
                "wait for {first} to finish before the call that enqueues {second}; or order the \
                 two by an event, if {via} offers that"
            ),
            None => self.own_cure(facts.model),
        }
    }

    fn own_cure(&self, model: &Model) -> String {
        let [first, second] = self.pair.commands.map(|command| model.label(command));
        let [queue, other_queue] = self.pair.commands.map(|command| model.commands[command].queue);
        let listed = format!("put the event of {first} in the wait list of {second}");
        match self.mapped_by {
            Some(map) => {
                let user = if model.label(map) == first { second } else { first };
                format!("unmap it first, and make {user} wait for the unmap")
            }
            // The first waits for the host, which is blocked in the write.
            None if let Some((write, _)) = self.write.filter(|_| self.held) => {
                format!(
                    "call clFinish on {} after {}",
                    model.commands[write].queue,
                    model.label(write)
                )
            }
            None if queue == other_queue => format!("{listed}, or enqueue a barrier between them"),
            // A clFinish would never return.
            None if self.held => format!("{listed} and flush {queue}"),
            None => format!("{listed} and flush {queue}, or call clFinish on {queue} between them"),
        }
    }
}

fn doubt(facts: &Facts, pair: &Pair, mapped: bool) -> Option<Doubt> {
    let model = facts.model;
    let [one, other] = pair.accesses;
    // A kernel touches some part of each argument, so it meets whatever covers one whole.
    let meets = |whole: &Access, part: &Access| {
        whole.exact && (part.exact || covers(&whole.region, &part.region))
    };
    let doubts = [
        (pair.overlap == Overlap::Disjoint, Doubt::OnlyBySpecification),
        (one.mode != Mode::Write && other.mode != Mode::Write, Doubt::Writes),
        (!meets(one, other) && !meets(other, one), Doubt::Bytes),
        (pair.overlap == Overlap::Possible, Doubt::Rows),
        (mapped && model.memories[one.memory].kind == MemoryKind::Shared, Doubt::FineGrained),
    ];
    let doubt = doubts.into_iter().find_map(|(applies, doubt)| applies.then_some(doubt));
    doubt.or_else(|| unseen_order(facts, pair.commands))
}

/// A way in which two commands may be ordered that the trace does not show.
pub fn unseen_order(facts: &Facts, commands @ [first, second]: [CommandId; 2]) -> Option<Doubt> {
    let model = facts.model;
    let outside = |a, b| facts.outside().may_order(model, a, b);
    let doubts = [
        (may_be_ordered_unseen(model, commands), Doubt::Unseen),
        (model.unseen.working_before(facts.call(second)).next().is_some(), Doubt::Unrecorded),
        (outside(first, second) || outside(second, first), Doubt::Outside),
        (has_free_between(model, facts.call(first), facts.call(second)), Doubt::BlockingFree),
    ];
    doubts.into_iter().find_map(|(applies, doubt)| applies.then_some(doubt))
}

/// Whether records are lost, or an event of unseen origin turns up, between two enqueues.
fn may_be_ordered_unseen(model: &Model, commands: [CommandId; 2]) -> bool {
    let [first, second] = commands.map(|command| model.commands[command].call);
    let unknown = &model.unknown_events.raw;
    let later_unknown = &unknown[unknown.partition_point(|&call| call <= first)..];
    let (first, second_start) = (&model.calls[first], model.calls[second].start);
    // One from before a recorded window cannot follow a command in it.
    let may_be_new = |call| {
        model.process_of(call).pauses.is_empty()
            || matches!(model.calls[call].function.action(), crate::wire::Action::Create(_))
    };
    later_unknown.iter().take_while(|&&call| call <= second).any(|&call| may_be_new(call))
        || model.losses.iter().any(|loss| {
            loss.process == model.threads[first.thread].process
                && loss.start <= second_start
                && loss.end.is_none_or(|end| end >= first.start)
        })
}

impl Doubt {
    /// What is open, and how the author of the calls can settle it.
    pub fn note(self) -> Option<(&'static str, Option<&'static str>)> {
        Some(match self {
            Self::BlockingWrite => return None,
            Self::Writes => (
                "it is a race only if a kernel writes there",
                Some(
                    "to show that it does not, make the argument const and build with -cl-kernel-arg-info",
                ),
            ),
            Self::Bytes => (
                "it is a race only if a kernel touches those bytes",
                Some("a sub-buffer for each part shows that it does not"),
            ),
            Self::OnlyBySpecification => (
                "it is undefined on paper: no command may touch an object that is mapped for \
                 writing, or write one that is mapped for reading",
                Some("a sub-buffer for each part avoids that"),
            ),
            Self::Rows => ("the rectangles are too large or irregular to compare row by row", None),
            Self::FineGrained => ("it is no race if the allocation is fine-grained", None),
            Self::Unseen => {
                ("an event from outside the trace, or a lost record, may order them", None)
            }
            Self::Unrecorded => {
                ("an extension function that clweave does not record may order them", None)
            }
            Self::Outside => {
                ("another API may order them, through an external semaphore or shared memory", None)
            }
            Self::BlockingFree => (
                "a blocking free lies between them, and may wait for commands that do not name \
                 its memory",
                None,
            ),
        })
    }
}

/// `q0#3 writes bytes 0..64 through sub-buffer 2`.
fn part(model: &Model, command: CommandId, access: &Access) -> String {
    let verb = match (model.commands[command].kind, access.mode) {
        (Kind::Map, Mode::Read) => "maps, for reading,",
        (Kind::Map, _) => "maps, for writing,",
        (Kind::Unmap, _) => "unmaps",
        (_, Mode::Read) => "reads",
        (_, Mode::Write) => "writes",
        (_, Mode::MaybeWrite) => "reads or writes",
    };
    let region = &access.region;
    let extent = match (access.exact, is_solid(region)) {
        (true, true) => "",
        (true, false) => "a rectangle within ",
        (false, _) => "within ",
    };
    let mut part = format!(
        "{} {verb} {extent}bytes {}..{}",
        model.label(command),
        region.offset,
        region.end()
    );
    if model.memories[access.memory].root != access.memory {
        part = format!("{part} through {}", object(model, access.memory));
    }
    part
}
