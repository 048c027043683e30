//! Random maps, callbacks and semaphores, which must fit the steps before them.

use super::program::{self, Action, Mix, Program, Span, Step, Work, callback_thread};
use fastrand::Rng;

/// The maps that no step has unmapped.
fn open_maps(program: &Program) -> Vec<(usize, Span)> {
    let open = |step| match program.work(step)? {
        Work::Map { span, .. } if program.unmap_of(step).is_none() => Some((step, span)),
        _ => None,
    };
    (0..program.steps.len()).filter_map(open).collect()
}

/// `None` if what was drawn does not fit.
pub fn action(random: &mut Rng, queues: usize, program: &Program) -> Option<Action> {
    let (events, open) = (program.events(), open_maps(program));
    let recent = random.choice(events.iter().rev().take(4)).copied();
    let mut list = Vec::from_iter(recent.filter(|_| random.bool()));
    let work = match random.u8(..10) {
        0..2 => return recent.map(Action::OnComplete),
        2..4 => {
            let memory = random.usize(..4);
            let span = program::span(random, memory);
            // An unmap names its map by the address alone.
            if open.iter().any(|(_, it)| (it.memory, it.offset) == (memory, span.offset)) {
                return None;
            }
            Work::Map { span, writes: random.bool(), blocking: random.u8(..4) == 0 }
        }
        4..7 => {
            let (map, span) = random.choice(open)?;
            list.push(map);
            Work::Unmap { map, memory: span.memory }
        }
        _ => {
            let semaphore = random.usize(..2);
            let [signals, waits] = program.uses_of(semaphore);
            // A binary semaphore may be used again only when its last wait is over.
            list.extend(waits.last());
            match signals.len() == waits.len() {
                true => Work::Signal(semaphore),
                false => Work::AwaitSignal(semaphore),
            }
        }
    };
    Some(Action::Enqueue { queue: random.usize(..queues), work, list })
}

/// Adds the steps of the callback that the last step set. None of them blocks.
pub fn add_callback(
    random: &mut Rng,
    queues: usize,
    program: &mut Program,
    unset: &mut Vec<usize>,
    mix: Mix,
) {
    let thread = callback_thread(program.steps.len() - 1);
    let end = program.steps.len() + random.usize(1..=2);
    while program.steps.len() < end {
        let action = match unset.pop_if(|_| random.bool()) {
            Some(event) => Action::SetUserEvent(event),
            None => program::action(random, queues, &program.events(), mix),
        };
        if matches!(action, Action::Enqueue { .. } | Action::SetUserEvent(_)) && !action.blocks() {
            program.steps.push(Step { thread, action });
        }
    }
}

/// Unmaps some of what is left, without waiting for its map. Earlier, such an unmap would leave
/// it undefined whether the commands after it meet mapped memory.
pub fn add_last_unmaps(random: &mut Rng, queues: usize, program: &mut Program) {
    for (map, Span { memory, .. }) in open_maps(program) {
        if random.bool() {
            let (queue, work) = (random.usize(..queues), Work::Unmap { map, memory });
            let action = Action::Enqueue { queue, work, list: vec![] };
            program.steps.push(Step { thread: 0, action });
        }
    }
}
