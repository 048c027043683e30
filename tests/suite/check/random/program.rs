//! Random OpenCL programs, and their C source. `tests/programs/check/random.h` runs them.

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
}

/// An event is named by the step that made it.
#[derive(Debug, Clone)]
pub enum Action {
    Enqueue { queue: usize, work: Work, list: Vec<usize> },
    Finish(usize),
    Flush(usize),
    WaitFor(Vec<usize>),
    Poll(usize),
    AskTimes(usize),
    NewUserEvent,
    SetUserEvent(usize),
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
}

#[derive(Debug, Clone)]
pub struct Program {
    pub out_of_order: [bool; 4],
    /// Whether the second buffer is CL_MEM_USE_HOST_PTR.
    pub host_pointer: bool,
    pub steps: Vec<Step>,
}

fn span(random: &mut Rng, memory: usize) -> Span {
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

fn action(random: &mut Rng, queues: usize, events: &[usize], mix: Mix) -> Action {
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
            Finish(_) | WaitFor(_) | Enqueue { work: BlockingRead(_) | BlockingWrite(_), .. }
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
        let (mut events, mut unset) = (Vec::new(), Vec::new());
        while program.steps.len() < 40 {
            let thread = random.usize(..threads);
            let step = Step { thread, action: action(&mut random, queues, &events, mix) };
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
            match step.action {
                Action::Enqueue { work: Work::OldBarrier | Work::OldWait, .. } => {}
                Action::Enqueue { .. } => events.push(index),
                Action::NewUserEvent => {
                    [&mut events, &mut unset].into_iter().for_each(|it| it.push(index))
                }
                _ => {}
            }
            program.steps.push(step);
        }
        let set = |event| Step { thread: 0, action: Action::SetUserEvent(event) };
        program.steps.extend(unset.into_iter().map(set));
        program
    }

    /// The same program with some of its steps changed.
    pub fn changed(&self, change: impl Fn(usize, &mut Action)) -> Self {
        let mut changed = self.clone();
        changed.steps.iter_mut().enumerate().for_each(|(at, step)| change(at, &mut step.action));
        changed
    }

    /// The steps that are commands, in order.
    pub fn commands(&self) -> Vec<usize> {
        let steps = 0..self.steps.len();
        steps.filter(|&step| matches!(self.steps[step].action, Action::Enqueue { .. })).collect()
    }
}

fn events(list: &[usize]) -> String {
    let named: Vec<_> = list.iter().map(|step| format!("e[{step}]")).collect();
    match list.len() {
        0 => "0, NULL".into(),
        count => format!("{count}, EVENTS({})", named.join(", ")),
    }
}

fn enqueue(step: usize, queue: usize, work: Work, list: &[usize]) -> String {
    let at = |span: Span| format!("{}, {}", span.offset, span.size);
    let (function, arguments) = match work {
        Work::Write(to) => ("WriteBuffer", format!("m[{}], 0, {}, host, ", to.memory, at(to))),
        Work::BlockingWrite(to) => {
            ("WriteBuffer", format!("m[{}], 1, {}, host, ", to.memory, at(to)))
        }
        Work::Fill(to) => ("FillBuffer", format!("m[{}], host, 4, {}, ", to.memory, at(to))),
        Work::Read(it) | Work::BlockingRead(it) => {
            let blocking = u8::from(matches!(work, Work::BlockingRead(_)));
            ("ReadBuffer", format!("m[{}], {blocking}, {}, back[{step}], ", it.memory, at(it)))
        }
        Work::Copy(from, to) => {
            ("CopyBuffer", format!("m[0], m[1], {}, {}, ", from.offset, at(to)))
        }
        Work::Rectangle(Span { memory, offset, size }) => {
            let (x, y) = (offset % PITCH, offset / PITCH);
            let shape = format!("XYZ({x}, {y}, 0), XYZ(0, 0, 0), XYZ({size}, 4, 1), {PITCH}");
            ("WriteBufferRect", format!("m[{memory}], 0, {shape}, 0, 0, 0, host, "))
        }
        Work::Kernel { .. } => ("NDRangeKernel", "kernel, 1, NULL, XYZ(1, 1, 1), NULL, ".into()),
        Work::Marker => ("MarkerWithWaitList", String::new()),
        Work::Barrier => ("BarrierWithWaitList", String::new()),
        Work::OldMarker => return format!("clEnqueueMarker(q[{queue}], &e[{step}])"),
        Work::OldBarrier => return format!("clEnqueueBarrier(q[{queue}])"),
        Work::OldWait => return format!("clEnqueueWaitForEvents(q[{queue}], {})", events(list)),
    };
    format!("clEnqueue{function}(q[{queue}], {arguments}{}, &e[{step}])", events(list))
}

fn statement(step: usize, action: &Action) -> String {
    let call = match *action {
        Action::Enqueue { queue, work, ref list } => enqueue(step, queue, work, list),
        Action::Finish(queue) => format!("clFinish(q[{queue}])"),
        Action::Flush(queue) => format!("clFlush(q[{queue}])"),
        Action::WaitFor(ref list) => format!("clWaitForEvents({})", events(list)),
        Action::SetUserEvent(event) => format!("clSetUserEventStatus(e[{event}], CL_COMPLETE)"),
        Action::Poll(event) => return format!("poll_until_done(e[{event}])"),
        Action::AskTimes(event) => return format!("ask_times(e[{event}])"),
        Action::NewUserEvent => return format!("e[{step}] = new_user_event(context)"),
    };
    match action {
        Action::Enqueue { work: Work::Kernel { input, output }, .. } => {
            format!("set_arguments(m[{input}], m[{output}]); CHECK({call})")
        }
        _ => format!("CHECK({call})"),
    }
}

/// One C file that runs the programs in turn. Each step has a line, and so a site, of its own.
pub fn source(programs: &[Program]) -> String {
    let (mut functions, mut main) = (String::new(), String::new());
    for (index, program) in programs.iter().enumerate() {
        functions += &format!("static void program{index}(int is_second) {{\n");
        for (at, step) in program.steps.iter().enumerate() {
            functions += &format!("STEP({at}, {}, {})\n", step.thread, statement(at, &step.action));
        }
        functions += "}\n";
        let bits: u32 = (0..4).map(|queue| u32::from(program.out_of_order[queue]) << queue).sum();
        main += &format!("run(program{index}, {bits}, {});\n", u8::from(program.host_pointer));
    }
    format!(
        "#include \"../programs/check/random.h\"\n{functions}int main(void) {{\nalarm(120);\n{main}}}\n"
    )
}
