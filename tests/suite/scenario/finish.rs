//! Works out every time, and adds what the recorder itself would write.

use super::parse::Result;
use super::run::{self, Output, Record};
use super::schedule::{NEVER, Times};
use super::state::{Command, Process, Scenario, Thread};
use clweave::trace::Ending;
use clweave::wire::{Function, POLL_PERIOD_NS, Tag};
use opencl_sys::CL_QUEUED;

/// How long after its end the recorder reads a command that no wait follows.
const SWEEP: u64 = 50_000_000;

impl Scenario<'_> {
    pub fn finish(self) -> Result<run::Run> {
        let times = self.schedule.solve();
        let mut processes = Vec::new();
        for process in self.processes {
            process.check(&times)?;
            processes.push(process.finish(&times, self.cpu_time));
        }
        processes.retain(|process| process.first_record() != NEVER);
        processes.sort_by_key(run::Process::first_record);
        Ok(run::Run { processes, stacks: self.stacks, cpu_time: self.cpu_time })
    }
}

impl Process<'_> {
    fn check(&self, times: &Times) -> Result {
        let mut progress = self.threads.iter().flat_map(|thread| &thread.progress);
        if times[self.end] == NEVER
            && let Some((_, line)) = progress.find(|(moment, _)| times[*moment] == NEVER)
        {
            return Err(
                line.mistake("it never ends; for a hang, have another thread send a `signal`")
            );
        }
        let mut pairs = self.queues.values().flat_map(|queue| queue.calls.windows(2));
        match pairs.find(|pair| times[pair[1].0] < times[pair[0].0]) {
            Some(&[(_, above), (_, below)]) => Err(below.mistake(format!(
                "it happens before line {}; write the calls on one queue in the order of their times",
                above.number
            ))),
            _ => Ok(()),
        }
    }

    fn finish(self, times: &Times, cpu_time: bool) -> run::Process {
        let (end, (ending, exit_code)) = (times[self.end], self.ending.expect("all are ended"));
        let mut readings: Vec<_> = self.readings.iter().map(|&it| times[it]).collect();
        readings.sort_unstable();
        let exit = (ending == Ending::Exited).then_some(end);
        let mut outcomes: Vec<_> =
            self.commands.iter().filter_map(|it| it.outcome(times, &readings, exit)).collect();
        outcomes.sort_by_key(|&(seen, _)| seen);

        let numbered = self.threads.into_iter().zip(0..);
        let mut threads: Vec<_> =
            numbered.map(|(it, number)| it.finish(times, cpu_time.then_some(number))).collect();
        threads.push(run::Thread { name: "recorder".into(), records: outcomes });
        threads.iter_mut().for_each(|thread| thread.records.retain(|&(time, _)| time <= end));
        let Self { name, pid, ancestors, timing, .. } = self;
        let (start, reaped) =
            (times[self.start], self.reaped.map(|it| times[it]).filter(|&it| it != NEVER));
        run::Process {
            name,
            pid,
            ancestors,
            timing,
            start,
            end,
            reaped,
            ending,
            exit_code,
            threads,
        }
    }
}

impl Command {
    /// It is read after the first wait that returns once it is done, or else in a sweep or at exit.
    fn outcome(&self, times: &Times, readings: &[u64], exit: Option<u64>) -> Option<(u64, Record)> {
        let (command, [queued, .., end]) = (self.id, self.times.map(|moment| times[moment]));
        let reading =
            readings.get(readings.partition_point(|&it| it < end)).filter(|&&it| it != NEVER);
        let seen = reading.copied().unwrap_or(end.saturating_add(SWEEP)).min(exit.unwrap_or(NEVER));
        let (status, times) = match self.status {
            _ if seen == NEVER || seen < queued => return None,
            _ if seen < end => (CL_QUEUED, [0; 4]),
            0 => (0, self.false_times.unwrap_or(self.times.map(|it| self.device.read(times[it])))),
            failure => (failure, [0; 4]),
        };
        Some((seen, Record::Outcome { command, status, times }))
    }
}

impl Thread<'_> {
    /// With its number, it reads its CPU time at each call's start and return.
    fn finish(mut self, times: &Times, sampled: Option<u32>) -> run::Thread {
        for (place, event) in self.polls {
            if let (at, Record::Exit { outputs, .. }) = &mut self.records[place] {
                outputs.push(Output::Status(if times[event.done] <= times[*at] {
                    event.status
                } else {
                    CL_QUEUED
                }));
            }
        }
        let (mut records, mut cpu_time_due) = (Vec::new(), 0);
        for (moment, record) in self.records {
            let now = times[moment];
            let busy = self.busy.iter();
            let busy = busy.map(|&[from, to]| times[to].min(now).saturating_sub(times[from]));
            if let (Some(thread), Record::Enter { .. } | Record::Exit { .. }) = (sampled, &record) {
                records.push((now, Record::Sample { thread, cpu_time: busy.clone().sum() }));
            }
            let is_poll =
                matches!(record, Record::Enter { function: Function::clGetEventInfo, .. });
            records.push((now, record));
            if is_poll && now >= cpu_time_due {
                cpu_time_due = now.saturating_add(POLL_PERIOD_NS);
                records.push((now, Record::Fact(Tag::PollCpuTime, vec![busy.sum()])));
            }
        }
        run::Thread { name: self.name, records }
    }
}
