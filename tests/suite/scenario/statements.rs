//! The statements that are not OpenCL calls.

use super::device::Device;
use super::parse::{Line, Result, Statement, Words};
use super::run::Record;
use super::schedule::Schedule;
use super::state::{STEP, Scenario, Thread};
use clweave::trace::Ending;
use clweave::wire::{Action, Function, Object, Role, Tag, Timing};

impl<'a> Scenario<'a> {
    /// Runs the statements, and lets every process that is left exit with 0.
    pub fn of(statements: &[Statement<'a>]) -> Result<Self> {
        let (processes, current, stacks, cpu_time) = Default::default();
        let mut scenario = Self { schedule: Schedule::new(), processes, current, stacks, cpu_time };
        scenario.start_process("app", vec![1], Default::default());
        scenario.run(statements)?;
        let end = Words::of(Line { number: 0, text: "exit 0" })?;
        for process in 0..scenario.processes.len() {
            scenario.current = (process, 0);
            if scenario.process().ending.is_none() {
                let threads: Vec<_> = scenario.process().threads.iter().map(|it| it.now).collect();
                scenario.advance(&threads, 0);
                scenario.statement(end.clone(), &[])?;
            }
        }
        Ok(scenario)
    }

    pub fn run(&mut self, statements: &[Statement<'a>]) -> Result {
        statements.iter().try_for_each(|it| self.statement(it.words.clone(), &it.body))
    }

    pub fn statement(&mut self, mut words: Words<'a>, body: &[Statement<'a>]) -> Result {
        let (line, target) = (words.line, words.target());
        let verb = words.next("a function")?;
        match (Function::named(verb.as_bytes()), &verb[..]) {
            (Some(function), _) => self.call(function, target, &mut words, body)?,
            _ if verb.starts_with("cl") || target.is_some() => {
                return Err(line.mistake(format!("the API table has no function `{verb}`")));
            }
            (_, "repeat" | "thread" | "process" | "exec" | "callback" | "range")
                if body.is_empty() =>
            {
                return Err(line.mistake("it needs lines indented under it"));
            }
            (_, "repeat") => (0..words.next_number("a count")?).try_for_each(|_| self.run(body))?,
            (_, "thread") => self.on_thread(&words.next("a name")?, body)?,
            (_, "process") => self.in_child(&words.next("a name")?, body)?,
            (_, "exec") => self.exec(line, body)?,
            (_, "callback") => self.callback(&words.next("a name")?, line, body)?,
            (_, "range") => {
                self.record(Record::RangeBegin(words.next("a name")?));
                self.run(body)?;
                self.record(Record::RangeEnd);
            }
            _ if !body.is_empty() => return Err(line.mistake("no lines can be indented under it")),
            _ => self.simple(&verb, &mut words)?,
        }
        let thread = self.thread();
        thread.progress.push((thread.now, line));
        words.finish()
    }

    fn simple(&mut self, verb: &str, words: &mut Words<'a>) -> Result {
        let line = words.line;
        match verb {
            "sleep" | "work" => {
                let (time, from) = (words.next("a time")?, self.thread().now);
                let until = self.advance(&[], words.parse_time(&time)?);
                self.thread().busy.extend((verb == "work").then_some([from, until]));
            }
            "join" => self.join(words)?,
            "exit" => {
                if !words.flag("leaking") {
                    self.release_all(words)?;
                }
                self.end(Ending::Exited, Some(words.next_number("an exit code")? as i32), line)?;
            }
            "signal" => {
                self.end(Ending::Signal(words.next_number("a number")? as u32), None, line)?
            }
            "device" => self.device(words)?,
            "array" => _ = self.process().make(Some(words.next("a name")?), None, 0),
            "label" => {
                let handle = self.process().named(&words.next("an object")?, line)?;
                let object = self.process().things[&handle].object;
                let object = object.ok_or_else(|| line.mistake("host memory takes no label"))?;
                self.record(Record::Label(object, handle, words.next("a text")?));
            }
            "timing" => {
                let timing = Timing::named(&words.next("a mode")?);
                self.process().timing = timing.ok_or_else(|| line.mistake("no such mode"))?;
            }
            "cpu-time" => self.cpu_time = true,
            "lost" => {
                let enqueues = self.thread().enqueues;
                self.record(Record::Lost { enqueues });
            }
            _ => {
                return Err(
                    line.mistake(format!("`{verb}` is no statement; docs/testing.md lists them"))
                );
            }
        }
        Ok(())
    }

    /// Runs the lines on another thread, no earlier than now.
    fn on_thread(&mut self, name: &str, body: &[Statement<'a>]) -> Result {
        let (back, now) = (self.current, self.thread().now);
        let threads = &mut self.process().threads;
        self.current.1 = threads.iter().position(|it| it.name == name).unwrap_or_else(|| {
            threads.push(Thread { name: name.into(), now, ..Thread::default() });
            threads.len() - 1
        });
        self.advance(&[now], 0);
        self.run(body)?;
        self.current = back;
        Ok(())
    }

    fn in_child(&mut self, name: &str, body: &[Statement<'a>]) -> Result {
        let (back, now, parent) = (self.current, self.advance(&[], STEP), self.process());
        let ancestors = [&[parent.pid], &parent.ancestors[..]].concat();
        self.start_process(name, ancestors, now);
        self.run(body)?;
        self.current = back;
        Ok(())
    }

    fn exec(&mut self, line: Line, body: &[Statement<'a>]) -> Result {
        self.end(Ending::Unknown, None, line)?;
        let (now, old) = (self.advance(&[], STEP), self.process());
        let (name, pid, ancestors) = (old.name.clone(), old.pid, old.ancestors.clone());
        self.start_process(&name, ancestors, now);
        self.process().pid = pid;
        self.run(body)
    }

    fn join(&mut self, words: &mut Words) -> Result {
        let (name, line) = (words.next("a thread, a process or an event")?, words.line);
        let process = &self.processes[self.current.0];
        if let Some(thread) = process.threads.iter().find(|it| it.name == name) {
            self.advance(&[thread.now], 0);
        } else if let Some(child) = self.processes.iter().rposition(|it| it.name == name) {
            let reaped = self.advance(&[self.processes[child].end], STEP);
            self.processes[child].reaped = (!words.flag("unseen")).then_some(reaped);
        } else {
            self.advance(&[process.event(process.named(&name, line)?, line)?.done], 0);
        }
        Ok(())
    }

    fn callback(&mut self, name: &str, line: Line, body: &[Statement<'a>]) -> Result {
        let process = self.process();
        let place = process.callbacks.iter().rposition(|it| it.name == name);
        let place =
            place.ok_or_else(|| line.mistake(format!("no call above has `pfn_notify={name}`")))?;
        let callback = &process.callbacks[place];
        let event = callback.event.map(|handle| process.event(handle, line)).transpose()?;
        let (kind, registered) = (callback.kind, callback.registered);
        self.advance(&[registered, event.map_or(registered, |it| it.done)], STEP);
        let (registration, status) = (place as u64 + 1, event.map_or(0, |it| it.status));
        self.record(Record::CallbackEnter { kind, registration, status });
        self.run(body)?;
        self.advance(&[], STEP);
        self.record(Record::CallbackExit);
        Ok(())
    }

    fn device(&mut self, words: &mut Words) -> Result {
        let name = words.next("a name")?;
        let handle = self.process().make(Some(name.clone()), Some(Object::Device), 0);
        self.process().devices.insert(handle, Device::new(words)?);
        let (cpu, units) = (words.flag("cpu"), words.number("units")?.unwrap_or(16) as u64);
        self.record(Record::Device { handle, name, cpu, units });
        if let Some(link) = words.number("link")? {
            self.record(Record::Fact(Tag::DeviceMemory, vec![handle, 1, link as u64]));
        }
        Ok(())
    }

    fn release_all(&mut self, words: &Words<'a>) -> Result {
        let things = self.process().things.iter().rev();
        let held: Vec<_> =
            things.filter_map(|(&at, it)| Some((at, it.object?, it.references))).collect();
        for (handle, object, references) in held {
            let releases = |function: &&Function| {
                matches!(function.action(), Action::Release | Action::Free)
                    && function.position(Role::Of(object))
                        == Some(function.signature().roles.len() - 1)
            };
            let Some(&function) = Function::ALL.iter().find(releases) else { continue };
            self.process().names.insert("it".into(), handle);
            for _ in 0..references {
                self.call(function, None, &mut words.instead(&["it"]), &[])?;
            }
        }
        Ok(())
    }

    fn end(&mut self, ending: Ending, code: Option<i32>, line: Line) -> Result {
        if self.process().ending.replace((ending, code)).is_some() {
            return Err(line.mistake("the process has an end already"));
        }
        let (end, now) = (self.process().end, self.advance(&[], STEP));
        self.schedule.follow(end, now, 0);
        Ok(())
    }
}
