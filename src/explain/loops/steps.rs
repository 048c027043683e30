//! A run as the sequence of its enqueues, waits and builds.

use crate::explain::Explain;
use crate::explain::steady::Stretches;
use crate::model::{CallId, CommandId, Function, NameId, Ns, SiteId};
use crate::wire::Action;
use rustc_hash::FxHashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Kernel,
    Transfer,
    Marker,
    Wait,
    Build,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub call: CallId,
    pub command: Option<CommandId>,
    /// Steps with the same stack, function and name of their command have the same token.
    token: u32,
    /// How far the run had got, compilation aside. It never falls.
    pub at: Ns,
}

impl Step {
    pub fn new(call: CallId, command: Option<CommandId>, token: usize, at: Ns) -> Self {
        Self { call, command, token: token as u32, at }
    }

    /// Its index among the tokens.
    pub fn token(&self) -> usize {
        self.token as usize
    }
}

/// What a token stands for. It is the same in every batch of a trace.
pub(super) type Key = (SiteId, Function, Option<NameId>);

/// Every step in the order of the calls, and the sort and key of each token.
pub(super) fn of(explain: &Explain, compiling: &Stretches) -> (Vec<Step>, Vec<Sort>, Vec<Key>) {
    let Explain { model, clock, .. } = *explain;
    let commands = model.commands.iter_enumerated().filter(|it| !it.1.is_past);
    let commands = commands.map(|(id, it)| (it.call, Some(id)));
    let waits = model.waits.iter().map(|wait| wait.call);
    let only_waits = |call: CallId| {
        model.calls[call].function.action() == Action::Wait || model.poll_loop(call).is_some()
    };
    let waits = waits.filter(|&call| only_waits(call));
    let others = waits.chain(explain.builds()).filter(|&call| call >= model.part.first_dense);
    let mut calls = Vec::from_iter(commands.chain(others.map(|call| (call, None))));
    calls.sort_by_key(|it| it.0);

    let (mut numbers, mut tokens, mut latest) = (FxHashMap::default(), Vec::new(), 0);
    let mut keys = Vec::new();
    let step = |(id, command): (CallId, Option<CommandId>)| {
        let (call, enqueued) = (&model.calls[id], command.map(|id| &model.commands[id]));
        let key = (model.stack_of(id), call.function, enqueued.map(|it| it.name));
        let token = *numbers.entry(key).or_insert_with(|| {
            let sort = match enqueued.map(|it| it.kind) {
                Some(kind) if kind.is_transfer() => Sort::Transfer,
                Some(kind) if kind.is_work() => Sort::Kernel,
                Some(_) => Sort::Marker,
                None if only_waits(id) => Sort::Wait,
                None => Sort::Build,
            };
            tokens.push(sort);
            keys.push(key);
            tokens.len() - 1
        });
        latest = latest.max(command.map_or(call.start, |id| clock.placed(id).start));
        Step::new(id, command, token, latest - compiling.before(latest))
    };
    (calls.into_iter().map(step).collect(), tokens, keys)
}
