//! The C source of random programs. `tests/programs/check/random.h` runs them.

use super::program::{Action, PITCH, Program, Span, Work, callback_thread};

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
        Work::Map { span, writes, blocking } => {
            let flags = if writes { "CL_MAP_WRITE" } else { "CL_MAP_READ" };
            let what = format!("m[{}], {}, {flags}, {}", span.memory, u8::from(blocking), at(span));
            return format!("MAP({step}, q[{queue}], {what}, {})", events(list));
        }
        Work::Unmap { map, memory } => ("UnmapMemObject", format!("m[{memory}], mapped[{map}], ")),
        Work::Signal(semaphore) | Work::AwaitSignal(semaphore) => {
            let verb = if matches!(work, Work::Signal(_)) { "Signal" } else { "Wait" };
            let arguments = format!("q[{queue}], 1, &s[{semaphore}], NULL, {}", events(list));
            return format!("EXTENSION(clEnqueue{verb}SemaphoresKHR)({arguments}, &e[{step}])");
        }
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
        Action::OnComplete(event) => {
            let thread = callback_thread(step);
            format!("clSetEventCallback(e[{event}], CL_COMPLETE, in_callback, (void *){thread})")
        }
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
        functions += &format!("static void program{index}(int runner) {{\n");
        for (at, step) in program.steps.iter().enumerate() {
            functions += &format!("STEP({at}, {}, {})\n", step.thread, statement(at, &step.action));
        }
        functions += "}\n";
        let bits: u32 = (0..4).map(|queue| u32::from(program.out_of_order[queue]) << queue).sum();
        let signals = !program.steps_that(|work| matches!(work, Work::Signal(_))).is_empty();
        let [host_pointer, signals] = [program.host_pointer, signals].map(u8::from);
        let count = program.steps.len();
        main += &format!("run(program{index}, {count}, {bits}, {host_pointer}, {signals});\n");
    }
    format!(
        "#include \"../programs/check/random.h\"\n{functions}int main(void) {{\nalarm(120);\n{main}}}\n"
    )
}
