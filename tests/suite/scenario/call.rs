//! An OpenCL call: its records, and what its action in the API table does to objects and times.

use super::arguments::Arguments;
use super::device::{Queue, Request};
use super::facts;
use super::parse::{Result, Statement, Words};
use super::run::{Output, Record};
use super::schedule::Moment;
use super::state::{Callback, Command, Event, STEP, Scenario};
use clweave::trace::{Frame, Language};
use clweave::wire::{Action, ArgumentUse, Function, Function::*, Kind, Object, Role, Timing};
use opencl_sys::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
};

/// What a call has done by the time it returns.
#[derive(Default)]
struct Effects {
    /// What it blocks for; `None` if it is no wait.
    awaited: Option<Vec<Moment>>,
    outputs: Vec<Output>,
    description: Option<Record>,
}

impl<'a> Scenario<'a> {
    pub fn call(
        &mut self,
        function: Function,
        target: Option<String>,
        words: &mut Words<'a>,
        body: &[Statement<'a>],
    ) -> Result {
        let (site, length) = (self.site(words)?, words.time("takes")?.unwrap_or(STEP));
        let (early, spins) = (words.flag("early"), words.flag("spins"));
        let (result, reading) =
            (words.number("result")?.unwrap_or(0) as i32, words.time("reading")?);
        let (timing_cost, spent) = (words.time("timing-cost")?, words.time("spent")?);
        let mut arguments = self.arguments(function, words)?;
        let begin = self.advance(&[], STEP);
        self.register(&mut arguments, words);
        if let Some(place) = function.position(Role::EventOut) {
            arguments.values[place].numbers = vec![target.is_some().into()];
        }
        if function == clGetEventInfo && arguments.get(Role::Param) == 0 {
            arguments.values[1].numbers = vec![CL_EVENT_COMMAND_EXECUTION_STATUS.into()];
        }
        self.record(Record::Enter { function, site, arguments: arguments.values.clone() });
        facts::within(words)?.into_iter().for_each(|record| self.record(record));
        self.thread().enqueues += u64::from(matches!(function.action(), Action::Enqueue(_)));

        let still_waits = function.action() == Action::Wait
            && result == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let effects = match result == 0 || still_waits {
            true => self.effects(&arguments, target, words)?,
            false => Effects::default(),
        };
        self.run(body)?;
        let end = self.advance(&[], length);
        for &done in effects.awaited.iter().flatten().filter(|_| !early) {
            self.schedule.follow(end, done, STEP);
        }
        self.thread().busy.extend(spins.then_some([begin, end]));
        if function == clGetEventInfo && result == 0 {
            let event = self.process().event(arguments.get(Role::Of(Object::Event)), words.line)?;
            let thread = self.thread();
            thread.polls.push((thread.records.len(), event));
        }
        let device = self.process().newest(Object::Device);
        let fact = facts::after(facts::made(&effects.outputs), device, words)?;
        self.record(Record::Exit { result, outputs: effects.outputs });
        effects.description.into_iter().chain(fact).for_each(|record| self.record(record));
        timing_cost.into_iter().for_each(|ns| self.record(Record::TimingCost(ns)));
        if let Some(ns) = spent {
            self.advance(&[], ns);
            self.record(Record::Spent(ns));
        }
        if effects.awaited.is_some() {
            let read = self.advance(&[], reading.unwrap_or(0));
            self.process().readings.push(read);
        }
        Ok(())
    }

    /// The number of the stack that `@` words give, innermost first.
    fn site(&mut self, words: &mut Words) -> Result<u64> {
        let mut places = words.all(|word| word.strip_prefix('@').map(String::from));
        if places.is_empty() {
            places.push(format!("scenario.c:{}", words.line.number));
        }
        let stack: Option<Vec<_>> = places.iter().map(|text| frame(text)).collect();
        let stack = stack.ok_or_else(|| words.line.mistake("write a place as @main.c:12"))?;
        let known = self.stacks.iter().position(|other| *other == stack);
        self.stacks.extend(known.is_none().then_some(stack));
        Ok(known.unwrap_or(self.stacks.len() - 1) as u64)
    }

    fn register(&mut self, arguments: &mut Arguments, words: &mut Words) {
        let Some((place, kind)) = arguments.function.callback() else { return };
        let Some(name) = words.option(arguments.function.signature().argument_names[place]) else {
            return;
        };
        let (registered, event) = (self.thread().now, arguments.find(Role::Of(Object::Event)));
        let callbacks = &mut self.process().callbacks;
        callbacks.push(Callback { name, kind, registered, event });
        arguments.values[place].numbers = vec![callbacks.len() as u64];
    }

    fn effects(
        &mut self,
        arguments: &Arguments,
        target: Option<String>,
        words: &mut Words<'a>,
    ) -> Result<Effects> {
        let (function, line, now) = (arguments.function, words.line, self.thread().now);
        match function.action() {
            Action::Create(object) | Action::CreateMany(object) => {
                return self.create(object, arguments, target, words);
            }
            Action::Enqueue(kind) => return self.enqueue(kind, arguments, target, words),
            Action::Lookup => {
                let outputs = vec![Output::Pointer(self.process().make(None, None, 0))];
                return Ok(Effects { outputs, ..Effects::default() });
            }
            _ if target.is_some() => return Err(line.mistake("this call makes nothing to name")),
            _ => {}
        }
        let process = &mut self.processes[self.current.0];
        let last = arguments.values.last().and_then(|it| it.numbers.first());
        if let Some(thing) = last.and_then(|handle| process.things.get_mut(handle)) {
            thing.references += match function.action() {
                Action::Retain => 1,
                Action::Release | Action::Free => -1,
                _ => 0,
            };
        }
        if function == clSetUserEventStatus {
            let handle = arguments.get(Role::Of(Object::Event));
            let event = Event {
                status: arguments.get(Role::Status) as i32,
                ..process.event(handle, line)?
            };
            self.schedule.follow(event.done, now, STEP / 2);
            process.events.insert(handle, event);
        }
        let listed =
            arguments.list(Role::List(Object::Event)).iter().map(|&it| process.event(it, line));
        let listed: Vec<_> = listed.collect::<Result<_>>()?;
        let mut awaited: Vec<_> = listed.iter().map(|event| event.done).collect();
        let own = arguments.find(Role::Of(Object::Queue));
        let own = own.filter(|_| matches!(function, clFlush | clFinish | clReleaseCommandQueue));
        for handle in listed.iter().filter_map(|event| event.queue).chain(own) {
            let queue =
                process.queues.get_mut(&handle).ok_or_else(|| line.mistake("it needs a queue"))?;
            queue.flush(&mut self.schedule, now);
            if function == clFinish {
                queue.calls.push((now, line));
                awaited.push(queue.drained);
            }
        }
        Ok(Effects {
            awaited: (function.action() == Action::Wait).then_some(awaited),
            ..Effects::default()
        })
    }

    fn create(
        &mut self,
        object: Object,
        arguments: &Arguments,
        name: Option<String>,
        words: &mut Words<'a>,
    ) -> Result<Effects> {
        let device = match arguments.find(Role::Of(Object::Device)) {
            Some(device) => device,
            None => self.newest_or(Object::Device, words, &["device", "gpu"])?,
        };
        let process = &mut self.processes[self.current.0];
        let size =
            arguments.list(Role::SubRange).get(1).copied().unwrap_or(arguments.get(Role::Bytes));
        let handle = process.make(name.clone(), Some(object), size);
        let mut description = None;
        match object {
            Object::Context => {
                description =
                    Some(Record::Context(handle, process.devices.keys().copied().collect()));
            }
            Object::Queue => {
                let flags = arguments
                    .list(Role::Properties)
                    .get(1)
                    .copied()
                    .unwrap_or(arguments.get(Role::Flags));
                let device = process
                    .devices
                    .get(&device)
                    .ok_or_else(|| words.line.mistake("it needs a device"))?;
                process.queues.insert(
                    handle,
                    Queue::new(*device, flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0),
                );
            }
            Object::Event => {
                // Only a user event is known to be unfinished.
                let done = if arguments.function == clCreateUserEvent {
                    self.schedule.pending()
                } else {
                    self.schedule.after(&[Moment::default()], 0)
                };
                process.events.insert(handle, Event { done, status: 0, queue: None });
            }
            Object::Kernel => {
                let given = arguments.values.iter().find_map(|it| it.text.clone());
                let name = given.or(name).unwrap_or_default();
                description = Some(Record::Kernel { handle, name, uses: uses(words)? });
            }
            _ => {}
        }
        Ok(Effects { outputs: vec![Output::Handle(object, handle)], description, awaited: None })
    }

    fn enqueue(
        &mut self,
        kind: Kind,
        arguments: &Arguments,
        name: Option<String>,
        words: &mut Words<'a>,
    ) -> Result<Effects> {
        let (line, now) = (words.line, self.thread().now);
        let id = (self.current.1 as u32, self.thread().enqueues - 1);
        let (process, schedule) = (&mut self.processes[self.current.0], &mut self.schedule);
        let done = |handle| process.event(handle, line).map(|event| event.done);
        let after = words.option("after").map(|name| done(process.named(&name, line)?));
        let mut request = Request {
            kind,
            queued: schedule.after(&[now], STEP / 2),
            wait_list: arguments
                .list(Role::List(Object::Event))
                .iter()
                .copied()
                .map(done)
                .collect::<Result<_>>()?,
            after: after.into_iter().collect::<Result<_>>()?,
            delay: words.time("delay")?.unwrap_or(0),
            length: words.time("runs")?.unwrap_or(if kind.is_work() { STEP } else { 0 }),
        };
        let signals = arguments.function == clEnqueueSignalSemaphoresKHR;
        let mut signalled = Vec::new();
        let is_outside = words.flag("outside");
        for &semaphore in
            arguments.list(Role::List(Object::Semaphore)).iter().filter(|_| !is_outside)
        {
            let (turns, counts) = process.semaphores.entry(semaphore).or_default();
            turns.push(schedule.pending());
            let list = if signals { &mut signalled } else { &mut request.after };
            list.push(turns[counts[usize::from(signals)]]);
            counts[usize::from(signals)] += 1;
        }

        let handle = arguments
            .find(Role::Of(Object::Queue))
            .unwrap_or(arguments.get(Role::List(Object::Queue)));
        let queue =
            process.queues.get_mut(&handle).ok_or_else(|| line.mistake("it needs a queue"))?;
        queue.calls.push((now, line));
        let times @ [queued, .., done] = queue.enqueue(schedule, request);
        signalled.into_iter().for_each(|turn| schedule.follow(turn, done, 0));
        let mut effects = Effects::default();
        if arguments.get(Role::Blocking) != 0 {
            queue.flush(schedule, queued);
            effects.awaited = Some(vec![done]);
        }

        let status = words.number("status")?.unwrap_or(0) as i32;
        let command =
            Command { id, device: queue.device, times, false_times: false_times(words)?, status };
        let has_event = arguments.function.position(Role::EventOut).is_some();
        if words.flag("untimed") {
            let thread = &mut process.threads[self.current.1];
            thread
                .records
                .extend((process.timing == Timing::Auto).then_some((now, Record::Sampling)));
        } else if has_event && process.timing != Timing::Off {
            process.commands.push(command);
        }
        if name.is_some() {
            has_event
                .then_some(())
                .ok_or_else(|| line.mistake("this call gives no event to name"))?;
            let event = process.make(name, Some(Object::Event), 0);
            process.events.insert(event, Event { done, status, queue: Some(handle) });
            effects.outputs.push(Output::Handle(Object::Event, event));
        }
        if arguments.function.position(Role::ErrorOut).is_some() {
            effects.outputs.push(Output::Pointer(process.make(words.option("pointer"), None, 0)));
        }
        Ok(effects)
    }
}

/// What `arguments=` says that a kernel does with each argument.
fn uses(words: &mut Words) -> Result<Vec<ArgumentUse>> {
    let one = |word: &str| match word {
        "global" => Some(ArgumentUse::ReadWrite),
        "const" => Some(ArgumentUse::ReadOnly),
        "write_only" => Some(ArgumentUse::WriteOnly),
        "value" => Some(ArgumentUse::Value),
        "unknown" => Some(ArgumentUse::Unknown),
        _ => None,
    };
    let uses: Option<_> =
        words.option("arguments").iter().flat_map(|list| list.split(',')).map(one).collect();
    uses.ok_or_else(|| {
        words.line.mistake("an argument is global, const, write_only, value or unknown")
    })
}

fn false_times(words: &mut Words) -> Result<Option<[u64; 4]>> {
    let Some(list) = words.option("times") else { return Ok(None) };
    let times = list.split(',').map(|time| words.parse_number(time).map(i64::cast_unsigned));
    let times: Vec<_> = times.collect::<Result<_>>()?;
    times.try_into().map(Some).map_err(|_| words.line.mistake("give four times"))
}

/// `FILE:LINE[:FUNCTION]`, which is Python's for a `.py` file, or `MODULE+0xOFFSET[:FUNCTION]`.
fn frame(text: &str) -> Option<Frame> {
    if let Some((module, rest)) = text.split_once("+0x") {
        let (offset, function) = rest.split_once(':').map_or((rest, None), |it| (it.0, Some(it.1)));
        let (module, function) = (Some(module.into()), function.map(Into::into));
        let offset = u64::from_str_radix(offset, 16).ok()?;
        return Some(Frame { module, function, offset, ..Frame::default() });
    }
    let mut parts = text.splitn(3, ':');
    let (file, line) = (parts.next()?, Some(parts.next()?.parse().ok()?));
    let function = Some(parts.next().unwrap_or("main").into());
    let frame = Frame { file: Some(file.into()), line, function, ..Frame::default() };
    let offset = crc32fast::hash(text.as_bytes()).into();
    Some(match file.ends_with(".py") {
        true => Frame { language: Language::Python, ..frame },
        false => Frame { module: Some("app".into()), offset, ..frame },
    })
}
