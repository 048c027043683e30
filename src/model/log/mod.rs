//! The call log. The model keeps no arguments, so the records are replayed a second time, and each
//! call is handed on as it goes by.

mod objects;

pub use objects::{ObjectId, Objects, Wanted};

use super::build::{Meanings, Replay, ThreadKey, Until, Watcher};
use super::{ALL_TIME, CallId, Cut, Model, Ns, Object, RecordedCall, ThreadId, decode};
use crate::trace::{Arguments, Fields, Trace};
use crate::wire::{Action, HandleType, Role};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::io;

/// One line of the log. Its text may come from the traced program.
pub struct LoggedCall {
    pub recorded: RecordedCall,
    /// How many calls it stands for. Above 1, it is one of the repeats in a loop that polls.
    pub count: u64,
    pub arguments: Vec<(&'static str, String)>,
    /// What it made or handed back, as far as the trace holds that.
    pub outputs: Vec<String>,
    /// For a launch, the memory among its kernel's arguments.
    pub uses: Vec<String>,
}

/// Which calls to list.
pub struct Selection<'a> {
    /// Judges a call by what the model knows of it.
    pub accepts: &'a dyn Fn(&RecordedCall) -> bool,
    /// If there are any, a call must name, make or use one.
    pub objects: &'a [Wanted],
    /// No call that begins later is accepted.
    pub until: Ns,
    pub folds_polls: bool,
}

/// The second replay. It follows the batches of the first.
pub struct Reader<'a> {
    replay: Replay<'a>,
    /// The weight of a batch, and the room for what one hands on.
    limits: (usize, usize),
}

impl<'a> Reader<'a> {
    pub fn new(trace: &'a Trace, batch: usize, room: usize) -> Self {
        Self { replay: Replay::new(trace, Default::default(), ALL_TIME), limits: (batch, room) }
    }

    /// Hands on the selected calls of a batch in the order in which they began, and stops at the
    /// first error. Batches must come in order.
    pub fn for_each(
        &mut self,
        objects: &Objects,
        selection: Selection,
        emit: impl FnMut(LoggedCall) -> io::Result<()>,
    ) -> io::Result<()> {
        let (model, (from, time)) = (objects.model, objects.model.part.batch);
        self.skip_to(from);
        let loop_end = |row: CallId| Some((model.calls[row].thread, model.fold(row)?.end));
        let mut log = Log {
            objects,
            selection,
            calls: model.recorded_calls().filter(|it| it.call.start >= from),
            loop_ends: model.calls.indices().filter_map(loop_end).collect(),
            repeats: BTreeMap::new(),
            asking: FxHashMap::default(),
            waiting: VecDeque::new(),
            emit,
            ended: None,
        };
        // The batch has been read once, so it is not too large.
        let _ = self.replay.run(Until { time, ..Until::END }, &|_, _| {}, &mut log);
        log.asking.clear();
        log.waiting.extend(std::mem::take(&mut log.repeats).into_values());
        log.hand_on();
        log.ended.unwrap_or(Ok(()))
    }

    /// It keeps only what identity needs.
    fn skip_to(&mut self, time: Ns) {
        let (replay, (batch, room)) = (&mut self.replay, self.limits);
        let mut is_there = time == Ns::MIN;
        while !is_there {
            let weight = replay.weight().saturating_add(batch.max(replay.weight()));
            let _ = replay.run(Until { weight, time }, &|_, _| {}, &mut ());
            is_there = replay.weight() < weight;
            let first_dense = replay.rows().calls.len();
            replay.cut(&Cut { first_dense, room, ..Cut::default() }, &mut ());
        }
    }
}

struct Log<'a, Calls, Emit> {
    objects: &'a Objects<'a>,
    selection: Selection<'a>,
    calls: Calls,
    /// When the last poll of each loop returned.
    loop_ends: FxHashSet<(ThreadId, Ns)>,
    /// For each thread, the line that counts the repeats of its present loop.
    repeats: BTreeMap<ThreadId, LoggedCall>,
    /// The number of each thread's open query, whose answer comes with its return.
    asking: FxHashMap<ThreadKey, u64>,
    /// The lines from the first of those on.
    waiting: VecDeque<LoggedCall>,
    emit: Emit,
    ended: Option<io::Result<()>>,
}

impl<Calls, Emit> Watcher for Log<'_, Calls, Emit>
where
    Calls: Iterator<Item = RecordedCall>,
    Emit: FnMut(LoggedCall) -> io::Result<()>,
{
    fn begins(&mut self, key: ThreadKey, arguments: &Arguments, meanings: Meanings) {
        self.asking.remove(&key);
        let next = self.calls.next().filter(|it| it.call.start <= self.selection.until);
        let Some(recorded) = next else {
            self.ended.get_or_insert(Ok(()));
            return;
        };
        let (call, is_repeat) = (recorded.call, recorded.is_folded && self.selection.folds_polls);
        let ends_loop = is_repeat && self.loop_ends.contains(&(call.thread, call.end));
        let is_wanted =
            (self.selection.accepts)(&recorded) && self.has_object(&recorded, arguments, meanings);
        let describe = || describe(self.objects, recorded, arguments, meanings);
        match (is_wanted, is_repeat && !ends_loop) {
            (true, true) => {
                let first = || LoggedCall { count: 0, ..describe() };
                self.repeats.entry(call.thread).or_insert_with(first).count += 1;
            }
            (false, true) => {}
            (true, false) => {
                let (mut line, earlier) = (describe(), self.repeats.remove(&call.thread));
                match earlier {
                    Some(earlier) if ends_loop => line.count += earlier.count,
                    _ => self.waiting.extend(earlier),
                }
                if call.function.action() == Action::Query && call.result() == Some(0) {
                    self.asking.insert(key, recorded.number);
                }
                self.waiting.push_back(line);
            }
            (false, false) => self.waiting.extend(self.repeats.remove(&call.thread)),
        }
        self.hand_on();
    }

    fn returns(&mut self, key: ThreadKey, fields: &Fields, meanings: Meanings) {
        let Some(number) = self.asking.remove(&key) else { return };
        if let Some(line) = self.waiting.iter_mut().rfind(|it| it.recorded.number == number) {
            fields.peek(|fields| {
                fields.signed();
                while !fields.is_empty() {
                    let kind = HandleType(fields.byte());
                    let value = fields.handle(kind);
                    let status = (kind == HandleType::STATUS).then(|| decode::status(value as i32));
                    let id = kind
                        .object()
                        .and_then(|it| meanings.of_handle(self.objects.model, it, value));
                    line.outputs.extend(status.or(id.map(|(id, _)| self.objects.name(id))));
                }
            });
        }
        self.hand_on();
    }

    fn has_seen_enough(&self) -> bool {
        self.ended.as_ref().is_some_and(|result| result.is_err() || self.asking.is_empty())
    }
}

impl<Calls, Emit: FnMut(LoggedCall) -> io::Result<()>> Log<'_, Calls, Emit> {
    fn hand_on(&mut self) {
        let is_whole = |it: &mut LoggedCall| self.asking.values().all(|&n| n != it.recorded.number);
        while let Some(line) = self.waiting.pop_front_if(is_whole) {
            if !matches!(self.ended, Some(Err(_)))
                && let Err(error) = (self.emit)(line)
            {
                self.ended = Some(Err(error));
            }
        }
    }

    fn has_object(
        &self,
        recorded: &RecordedCall,
        arguments: &Arguments,
        meanings: Meanings,
    ) -> bool {
        let wanted = self.selection.objects;
        if wanted.is_empty() {
            return true;
        }
        let model = self.objects.model;
        let fits = |id: ObjectId| wanted.iter().any(|it| it.is(model, id));
        addresses(arguments).any(|(role, address)| {
            wanted.contains(&Wanted::Address(address))
                || object_at(model, role, address, meanings).is_some_and(fits)
        }) || self.objects.made_by(recorded.row).any(fits)
            || used_memory(model, recorded).any(fits)
    }
}

/// The handles and pointers among a call's arguments.
fn addresses(arguments: &Arguments) -> impl Iterator<Item = (Role, u64)> {
    arguments.function.signature().roles.iter().enumerate().flat_map(move |(index, &role)| {
        let (single, list) = match role {
            Role::Of(_) | Role::Mem(_) | Role::Pointer | Role::Ptr(_) => {
                (Some(arguments.at(index)), &[][..])
            }
            Role::List(_) | Role::ArgValue | Role::Words => (None, arguments.list_at(index)),
            _ => (None, &[][..]),
        };
        single.into_iter().chain(list.iter().copied()).map(move |address| (role, address))
    })
}

fn object_at(model: &Model, role: Role, address: u64, meanings: Meanings) -> Option<ObjectId> {
    let live =
        |object| meanings.of_handle(model, object, address).filter(|(_, released)| !released);
    Some(match role {
        Role::Of(object) | Role::List(object) => meanings.of_handle(model, object, address)?.0,
        Role::Mem(_) => meanings.of_handle(model, Object::Memory, address)?.0,
        // Eight bytes that equal an object's address are that object.
        Role::ArgValue => {
            let released = || meanings.of_handle(model, Object::Memory, address);
            [Object::Memory, Object::Sampler, Object::Queue]
                .into_iter()
                .find_map(live)
                .or_else(released)?
                .0
        }
        _ => ObjectId::Memory(meanings.of_pointer(model, address)?.0),
    })
}

fn used_memory(model: &Model, recorded: &RecordedCall) -> impl Iterator<Item = ObjectId> {
    let command = model.command_of(recorded.row).map(|id| &model.commands[id]);
    let accesses =
        command.filter(|it| it.kernel.is_some()).map(|it| &model.access_sets[it.accesses]);
    accesses.into_iter().flatten().map(|access| ObjectId::Memory(access.memory))
}

fn describe(
    objects: &Objects,
    recorded: RecordedCall,
    arguments: &Arguments,
    meanings: Meanings,
) -> LoggedCall {
    let handle = |object, address| match meanings.of_handle(objects.model, object, address) {
        Some((id, true)) => format!("{} (released)", objects.name(id)),
        Some((id, false)) => objects.name(id),
        None => format!("{address:#x}"),
    };
    let signature = arguments.function.signature();
    let argument = |(index, &role): (usize, &Role)| {
        let plain = decode::argument(arguments, index, handle)?;
        let shown = match role {
            Role::ArgValue if let &[word] = arguments.list_at(index) => {
                object_at(objects.model, role, word, meanings).map(|id| objects.name(id))
            }
            Role::Pointer | Role::Ptr(_) => {
                meanings.of_pointer(objects.model, arguments.at(index)).map(|(memory, offset)| {
                    let name = objects.name(ObjectId::Memory(memory));
                    if offset == 0 { name } else { format!("{name} + {offset}") }
                })
            }
            _ => None,
        };
        Some((signature.argument_names[index], shown.unwrap_or(plain)))
    };
    let made = objects.made_by(recorded.row).map(|id| match id {
        ObjectId::Command(command) => objects.model.label(command).to_string(),
        _ => objects.name(id),
    });
    let mapped = objects.mapped_by(recorded.row).map(|address| format!("{address:#x}"));
    let used = indexmap::IndexSet::<_>::from_iter(used_memory(objects.model, &recorded));
    LoggedCall {
        recorded,
        count: 1,
        arguments: signature.roles.iter().enumerate().filter_map(argument).collect(),
        outputs: made.chain(mapped).collect(),
        uses: used.into_iter().map(|id| objects.name(id)).collect(),
    }
}
