//! OpenCL's ordering and memory rules, applied to every pair of steps with no cleverness.

use super::program::{Action, PITCH, Program, SIZES, Span, Step, Work, callback_thread};
use std::collections::BTreeSet;

/// Each step has three moments: its call begins, its event completes, its call returns.
const BEGIN: usize = 0;
const EVENT: usize = 1;
const RETURN: usize = 2;

/// Whether a command must wait for an earlier one of its own queue.
fn queue_orders(out_of_order: bool, earlier: Work, later: Work, later_list: &[usize]) -> bool {
    use Work::*;
    !out_of_order
        || matches!(earlier, Barrier | OldBarrier | OldWait)
        || matches!(later, Marker | Barrier | OldMarker | OldBarrier) && later_list.is_empty()
}

/// The direct rules between two steps, as pairs of their moments. `earlier` may be `later`.
fn rules(program: &Program, steps: &[Step], [a, b]: [usize; 2], observed: bool) -> Vec<[usize; 2]> {
    let mut rules = Vec::new();
    let mut rule = |applies: bool, moments| rules.extend(applies.then_some(moments));
    rule(a == b, [BEGIN, RETURN]);
    rule(a < b && (observed || steps[a].thread == steps[b].thread), [RETURN, BEGIN]);
    match (&steps[a].action, &steps[b].action) {
        (
            Action::Enqueue { queue, work, .. },
            Action::Enqueue { queue: other, work: later, list },
        ) => {
            let orders = queue_orders(program.out_of_order[*queue], *work, *later, list);
            rule(a < b && queue == other && orders, [EVENT, EVENT]);
            if let (Work::Signal(semaphore), Work::AwaitSignal(_)) = (work, later) {
                let [signals, waits] = program.uses_of(*semaphore);
                rule(signals.into_iter().zip(waits).any(|pair| pair == (a, b)), [EVENT, EVENT]);
            }
            rule(a == b, [BEGIN, EVENT]);
            rule(a == b && steps[a].action.blocks(), [EVENT, RETURN]);
        }
        (Action::Enqueue { queue, .. }, Action::Finish(other)) => {
            rule(a < b && queue == other, [EVENT, RETURN]);
        }
        (Action::SetUserEvent(event), _) => rule(*event == b, [BEGIN, EVENT]),
        _ => {}
    }
    match &steps[b].action {
        Action::Enqueue { list, .. } => rule(list.contains(&a), [EVENT, EVENT]),
        Action::WaitFor(list) => rule(list.contains(&a), [EVENT, RETURN]),
        Action::Poll(event) => rule(observed && *event == a, [EVENT, RETURN]),
        Action::OnComplete(event) => rule(observed && *event == a, [EVENT, RETURN]),
        _ => {}
    }
    if let Some(setter) = steps[b].thread.checked_sub(callback_thread(0)) {
        let awaited = matches!(steps[setter].action, Action::OnComplete(event) if event == a);
        rule(awaited, [EVENT, BEGIN]);
        rule(a == setter, [BEGIN, BEGIN]);
    }
    rules
}

/// For each moment, all that come after it.
pub struct Closure(Vec<[u128; 2]>);

impl Closure {
    /// With `observed`, polls and callbacks count for all, and so does the order in which the threads took turns.
    pub fn new(program: &Program, steps: &[Step], observed: bool) -> Self {
        let moments = 3 * steps.len();
        let mut closure = Self(vec![[0; 2]; moments]);
        for [a, b] in (0..steps.len()).flat_map(|a| (0..steps.len()).map(move |b| [a, b])) {
            for [from, to] in rules(program, steps, [a, b], observed) {
                let to = 3 * b + to;
                closure.0[3 * a + from][to / 128] |= 1 << (to % 128);
            }
        }
        for via in 0..moments {
            for from in 0..moments {
                if closure.leads(from, via) {
                    closure.0[from] =
                        [0, 1].map(|half| closure.0[from][half] | closure.0[via][half]);
                }
            }
        }
        closure
    }

    fn leads(&self, from: usize, to: usize) -> bool {
        self.0[from][to / 128] >> (to % 128) & 1 == 1
    }

    /// Whether the command of one step ends before that of another starts.
    pub fn is_before(&self, first: usize, second: usize) -> bool {
        self.leads(3 * first + EVENT, 3 * second + EVENT)
    }
}

/// Whether a next step could not return while a user event is unset.
pub fn would_block_on(program: &Program, step: &Step, event: usize) -> bool {
    let steps = [&program.steps[..], std::slice::from_ref(step)].concat();
    (step.action.blocks() || matches!(step.action, Action::Poll(_) | Action::OnComplete(_)))
        && Closure::new(program, &steps, true)
            .leads(3 * event + EVENT, 3 * program.steps.len() + RETURN)
}

/// The order on a driver that returns from each blocking write at once.
pub fn sure_order(program: &Program) -> Closure {
    let early = program.changed(|_, action| {
        if let Action::Enqueue { work, .. } = action
            && let Work::BlockingWrite(span) = *work
        {
            *work = Work::Write(span);
        }
    });
    Closure::new(&early, &early.steps, true)
}

/// The pairs of steps whose commands conflict and are in no order, with the finding for each.
/// A map lasts until its unmap is done, and stands for both.
pub fn races(program: &Program, order: &Closure) -> BTreeSet<(usize, usize, &'static str)> {
    let is_over_before = |first, second| match program.work(first) {
        Some(Work::Map { .. }) => {
            program.unmap_of(first).is_some_and(|unmap| order.is_before(unmap, second))
        }
        _ => order.is_before(first, second),
    };
    let (commands, mut races) = (program.commands(), BTreeSet::new());
    for (index, &a) in commands.iter().enumerate() {
        for &b in &commands[index + 1..] {
            if program.unmap_of(a) == Some(b) {
                let writes = matches!(program.work(a), Some(Work::Map { writes: true, .. }));
                races.extend((writes && !order.is_before(a, b)).then_some((a, b, "race")));
            } else if !is_over_before(a, b) && !is_over_before(b, a) {
                let kind = conflict(&program.steps[a].action, &program.steps[b].action);
                races.extend(kind.map(|kind| (a, b, kind)));
            }
        }
    }
    races
}

/// What the host may safely do, as a command's step and a moment: touch the command's host memory
/// after any step, or ask for its times in a step that does.
pub fn host_rights(program: &Program, order: &Closure) -> BTreeSet<[usize; 2]> {
    let mut rights = BTreeSet::new();
    for command in program.commands() {
        let action = &program.steps[command].action;
        let transfers = matches!(
            action,
            Action::Enqueue {
                work: Work::Write(_) | Work::Rectangle(_) | Work::Read(_) | Work::BlockingRead(_),
                ..
            }
        );
        let in_second_buffer = |touch: &Touch| touch.units.iter().any(|&unit| unit >= 1024 / 16);
        let shares = program.host_pointer && touches(action).iter().any(in_second_buffer);
        for (at, step) in program.steps.iter().enumerate() {
            let asks = matches!(step.action, Action::AskTimes(event) if event == command);
            if (transfers || shares || asks) && order.leads(3 * command + EVENT, 3 * at + RETURN) {
                rights.insert([command, at]);
            }
        }
    }
    rights
}

struct Touch {
    /// Sixteen-byte units, counted through both buffers.
    units: BTreeSet<usize>,
    /// Those of its whole object.
    object: BTreeSet<usize>,
    /// `None` if it may or may not write.
    writes: Option<bool>,
    all_of_them: bool,
}

fn touches(action: &Action) -> Vec<Touch> {
    let units = |span: Span| {
        let start = [0, 1024, 0, 512][span.memory] + span.offset;
        start / 16..(start + span.size) / 16
    };
    let whole = |memory: usize| units(Span { memory, offset: 0, size: SIZES[memory] }).collect();
    let transfer = |span: Span, writes| Touch {
        units: units(span).collect(),
        object: whole(span.memory),
        writes: Some(writes),
        all_of_them: true,
    };
    let argument = |memory, writes| Touch {
        units: whole(memory),
        object: whole(memory),
        writes,
        all_of_them: false,
    };
    let Action::Enqueue { work, .. } = *action else { return vec![] };
    match work {
        Work::Write(span) | Work::BlockingWrite(span) | Work::Fill(span) => {
            vec![transfer(span, true)]
        }
        Work::Read(span) | Work::BlockingRead(span) => vec![transfer(span, false)],
        Work::Copy(from, to) => {
            vec![transfer(from, false), transfer(to, true)]
        }
        Work::Rectangle(span) => {
            let row = |row| units(Span { offset: span.offset + row * PITCH, ..span });
            vec![Touch { units: (0..4).flat_map(row).collect(), ..transfer(span, true) }]
        }
        Work::Map { span, writes, .. } => vec![transfer(span, writes)],
        Work::Kernel { input, output } => {
            vec![argument(input, Some(false)), argument(output, None)]
        }
        _ => vec![],
    }
}

/// The kind of finding that two unordered commands deserve.
fn conflict(first: &Action, second: &Action) -> Option<&'static str> {
    let is_map = |action: &Action| matches!(action, Action::Enqueue { work: Work::Map { .. }, .. });
    // Against any command but another map, a map claims its whole object.
    let claims = is_map(first) != is_map(second);
    let mut verdict = None;
    for a in &touches(first) {
        for b in &touches(second) {
            if [a.writes, b.writes] == [Some(false); 2] {
                continue;
            }
            if a.units.is_disjoint(&b.units) {
                let on_paper = claims && !a.object.is_disjoint(&b.object);
                verdict = verdict.or(on_paper.then_some("possible-race"));
                continue;
            }
            let surely_meet = match (a.all_of_them, b.all_of_them) {
                (true, true) => true,
                (true, false) => a.units.is_superset(&b.units),
                (false, true) => b.units.is_superset(&a.units),
                (false, false) => false,
            };
            if surely_meet && [a.writes, b.writes].contains(&Some(true)) {
                return Some("race");
            }
            verdict = Some("possible-race");
        }
    }
    verdict
}
