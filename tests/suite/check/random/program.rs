//! Random OpenCL programs.

use super::extras;
use fastrand::Rng;

/// The size of each memory object: two buffers, then the halves of the first.
pub const SIZES: [usize; 4] = [1024, 1024, 512, 512];
pub const PITCH: usize = 64;

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub memory: usize,
    pub offset: usize,
    pub size: usize,
}

#[derive(Debug, Clone, Copy)]
pub enum Work {
    Write(Span),
    BlockingWrite(Span),
    Fill(Span),
    Read(Span),
    BlockingRead(Span),
    /// From the first buffer to the second.
    Copy(Span, Span),
    /// Writes this span in each of four rows.
    Rectangle(Span),
    Kernel {
        input: usize,
        output: usize,
    },
    Marker,
    Barrier,
    OldMarker,
    OldBarrier,
    OldWait,
    Map {
        span: Span,
        writes: bool,
        blocking: bool,
    },
    /// Ends the map of this step.
    Unmap {
        map: usize,
        memory: usize,
    },
    Signal(usize),
    AwaitSignal(usize),
}

/// An event is named by the step that made it.
#[derive(Debug, Clone)]
pub enum Action {
    Enqueue {
        queue: usize,
        work: Work,
        list: Vec<usize>,
    },
    Finish(usize),
    Flush(usize),
    WaitFor(Vec<usize>),
    Poll(usize),
    AskTimes(usize),
    NewUserEvent,
    SetUserEvent(usize),
    /// Sets a completion callback on an event. The callback makes the next steps.
    OnComplete(usize),
}

/// What counts as the thread of the steps in the callback that a step sets.
pub fn callback_thread(step: usize) -> usize {
    2 + step
}

#[derive(Debug, Clone)]
pub struct Step {
    pub thread: usize,
    pub action: Action,
}

/// What a program is mostly made of.
#[derive(Debug, Clone, Copy)]
pub struct Mix {
    pub rectangles: bool,
    /// Many waits and few transfers, so that some waits are needless.
    pub waits: bool,
    /// Maps, callbacks and semaphores.
    pub extras: bool,
}

#[derive(Debug, Clone)]
pub struct Program {
    pub out_of_order: [bool; 4],
    /// Whether the second buffer is CL_MEM_USE_HOST_PTR.
    pub host_pointer: bool,
    pub steps: Vec<Step>,
}

pub fn span(random: &mut Rng, memory: usize) -> Span {
    let units = SIZES[memory] / 128;
    let first = random.usize(..units);
    match random.u8(..4) {
        0 => Span { memory, offset: 0, size: SIZES[memory] },
        _ => {
            Span { memory, offset: first * 128, size: random.usize(1..=2.min(units - first)) * 128 }
        }
    }
}

fn work(random: &mut Rng, mix: Mix) -> Work {
    let memory = random.usize(..4);
    match random.u8(..22) {
        0..4 | 17.. if mix.waits && random.u8(..4) > 0 => Work::Fill(span(random, memory)),
        20.. => Work::BlockingWrite(span(random, memory)),
        0..3 => Work::Read(span(random, memory)),
        3 => Work::BlockingRead(span(random, memory)),
        4 => {
            let from = span(random, 0);
            Work::Copy(from, Span { memory: 1, ..from })
        }
        5..7 if mix.waits => Work::Fill(span(random, memory)),
        5..7 if mix.rectangles => {
            let offset = random.usize(..4) * 16 + random.usize(..4) * PITCH;
            Work::Rectangle(Span { memory, offset, size: 16 })
        }
        7..9 => Work::Kernel { input: memory, output: random.usize(..4) },
        9..12 => Work::Marker,
        12..14 => Work::Barrier,
        14 => Work::OldMarker,
        15 => Work::OldBarrier,
        16 => Work::OldWait,
        _ => Work::Write(span(random, memory)),
    }
}

pub fn action(random: &mut Rng, queues: usize, events: &[usize], mix: Mix) -> Action {
    let queue = random.usize(..queues);
    let recent = &events[events.len().saturating_sub(random.usize(2..12))..];
    let length = random.usize(1..4);
    let some: Vec<_> = (0..length).filter_map(|_| random.choice(recent).copied()).collect();
    match random.u8(..if mix.waits { 40 } else { 32 }) {
        0 | 32..36 => Action::Finish(queue),
        36..39 if !some.is_empty() => Action::WaitFor(some),
        39 if !some.is_empty() => Action::AskTimes(some[0]),
        1 => Action::Flush(queue),
        2 if !some.is_empty() => Action::WaitFor(some),
        3 if !some.is_empty() => Action::Poll(some[0]),
        4..6 => Action::NewUserEvent,
        _ => match work(random, mix) {
            Work::OldWait if some.is_empty() => Action::Flush(queue),
            work @ Work::OldWait => Action::Enqueue { queue, work, list: some },
            work @ (Work::OldMarker | Work::OldBarrier) => {
                Action::Enqueue { queue, work, list: vec![] }
            }
            work => {
                Action::Enqueue { queue, work, list: if random.bool() { some } else { vec![] } }
            }
        },
    }
}

impl Action {
    pub fn blocks(&self) -> bool {
        use {Action::*, Work::*};
        matches!(
            self,
            Finish(_)
                | WaitFor(_)
                | Enqueue {
                    work: BlockingRead(_) | BlockingWrite(_) | Map { blocking: true, .. },
                    ..
                }
        )
    }
}

impl Program {
    pub fn new(seed: u64, mix: Mix) -> Self {
        let mut random = Rng::with_seed(seed);
        let out_of_order = [(); 4].map(|()| random.bool());
        let (queues, threads) = (random.usize(1..=4), random.usize(1..=2));
        let mut program =
            Self { out_of_order, host_pointer: random.u8(..4) == 0, steps: Vec::new() };
        let mut unset = Vec::new();
        while program.steps.len() < 40 {
            let thread = random.usize(..threads);
            let extra = mix.extras && random.u8(..5) < 2;
            let extra = extra.then(|| extras::action(&mut random, queues, &program)).flatten();
            let action =
                extra.unwrap_or_else(|| action(&mut random, queues, &program.events(), mix));
            let step = Step { thread, action };
            // A step may block only once the user events that it depends on are set.
            for event in std::mem::take(&mut unset) {
                if super::naive::would_block_on(&program, &step, event) || random.u8(..16) == 0 {
                    let thread = random.usize(..threads);
                    program.steps.push(Step { thread, action: Action::SetUserEvent(event) });
                } else {
                    unset.push(event);
                }
            }
            let index = program.steps.len();
            program.steps.push(step);
            match program.steps[index].action {
                Action::NewUserEvent => unset.push(index),
                Action::OnComplete(_) => {
                    extras::add_callback(&mut random, queues, &mut program, &mut unset, mix)
                }
                _ => {}
            }
        }
        extras::add_last_unmaps(&mut random, queues, &mut program);
        let set = |event| Step { thread: 0, action: Action::SetUserEvent(event) };
        program.steps.extend(unset.into_iter().map(set));
        program
    }

    /// The steps that make an event.
    pub fn events(&self) -> Vec<usize> {
        let has_event = |&step: &usize| match self.steps[step].action {
            Action::Enqueue { work, .. } => !matches!(work, Work::OldBarrier | Work::OldWait),
            ref other => matches!(other, Action::NewUserEvent),
        };
        (0..self.steps.len()).filter(has_event).collect()
    }

    pub fn work(&self, step: usize) -> Option<Work> {
        match self.steps[step].action {
            Action::Enqueue { work, .. } => Some(work),
            _ => None,
        }
    }

    /// The steps whose work is of some kind.
    pub fn steps_that(&self, wanted: impl Fn(Work) -> bool) -> Vec<usize> {
        (0..self.steps.len()).filter(|&step| self.work(step).is_some_and(&wanted)).collect()
    }

    pub fn unmap_of(&self, step: usize) -> Option<usize> {
        self.steps_that(|work| matches!(work, Work::Unmap { map, .. } if map == step)).pop()
    }

    /// A semaphore's signals, and the waits for it.
    pub fn uses_of(&self, semaphore: usize) -> [Vec<usize>; 2] {
        [
            self.steps_that(|work| matches!(work, Work::Signal(it) if it == semaphore)),
            self.steps_that(|work| matches!(work, Work::AwaitSignal(it) if it == semaphore)),
        ]
    }

    /// The same program with some of its steps changed.
    pub fn changed(&self, change: impl Fn(usize, &mut Action)) -> Self {
        let mut changed = self.clone();
        changed.steps.iter_mut().enumerate().for_each(|(at, step)| change(at, &mut step.action));
        changed
    }

    /// The steps that are commands, in order.
    pub fn commands(&self) -> Vec<usize> {
        self.steps_that(|_| true)
    }
}
