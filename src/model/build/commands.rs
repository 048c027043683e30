//! Enqueues become commands.

use super::calls::{OnReturn, Open, waited};
use super::handles::Identity;
use super::{Builder, Cursor, intern};
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{Mark, Role, Side};
use Function::*;

impl Builder<'_> {
    pub fn enqueue(
        &mut self,
        cursor: &Cursor,
        call: CallId,
        kind: Kind,
        arguments: &Arguments,
        result: Option<i32>,
        enqueue: u64,
    ) -> OnReturn {
        let process = cursor.process;
        let blocking = arguments.get(Role::Blocking) != 0;
        if result != Some(0) && !(blocking && result.is_none()) {
            if blocking && waited(result) {
                self.wait_for_list(process, call, arguments);
            } else if result.is_none() {
                self.open_launch(process, call, arguments);
            }
            return OnReturn::Nothing;
        }
        let queue = self.queue_of(process, arguments);
        let wait_list = self.wait_list(process, call, arguments);
        let id = self.model.commands.next_idx();
        let kernel =
            arguments.find(Role::Of(Object::Kernel)).map(|handle| self.kernel(process, handle));
        let name = match kernel {
            Some(kernel) => self.model.kernels[kernel].name,
            None => self.kind_name(kind),
        };
        let host_transfers_before = self.model.host_transfers.len() as u32;
        let (accesses, bytes) = match kernel {
            Some(kernel) => (self.kernel_accesses(kernel), 0),
            None => self.transfer_accesses(process, id, kind, arguments),
        };
        let unknown_memory = match (kernel, arguments.function) {
            (Some(kernel), _) => self.has_unknown_memory(kernel),
            (_, clEnqueueSignalSemaphoresKHR | clEnqueueWaitSemaphoresKHR) => false,
            (_, clEnqueueMemAdviseINTEL) => false,
            _ => matches!(kind, Kind::Kernel | Kind::Migrate | Kind::Other),
        };
        let work_size = kernel.map(|_| {
            intern(&mut self.work_sizes, &mut self.model.work_sizes, &work_size(arguments))
        });
        let last = self.model.queues[queue].commands.last();
        let index = last.map_or(0, |&last| self.model.commands[last].index.wrapping_add(1));
        let out_of_order = self.out_of_order[queue];
        self.model.commands.push(Command {
            queue,
            index,
            call,
            kind,
            name,
            is_past: false,
            blocking,
            out_of_order,
            wait_list,
            accesses,
            unknown_memory,
            flush: None,
            host_transfers_before,
            may_share_variables: false,
            kernel,
            work_size,
            bytes,
            outcome: None,
        });
        self.model.queues[queue].commands.push(id);
        if let Some(kernel) = kernel {
            self.launch(kernel, id);
            self.launch_with_settings(kernel, id);
        }
        self.states[process].threads.entry(cursor.thread).or_default().commands.push((enqueue, id));
        if blocking {
            self.wait(call, WaitTarget::Command(id));
        }
        match (kind, arguments.find(Role::Mem(Side::Src))) {
            (Kind::Map, Some(memory)) => {
                return OnReturn::Map(id, memory, arguments.get(Role::Flags));
            }
            (Kind::Map, None) => self.map(
                process,
                id,
                arguments.get(Role::Flags),
                0,
                arguments.get(Role::Ptr(Side::Src)),
            ),
            (Kind::Other, _) => {
                self.signal_or_wait(process, id, arguments);
                // With a function of the program's, that does the freeing.
                if arguments.get(Role::Notify(CallbackKind::SvmFree)) == 0 {
                    let freed = arguments.list(Role::List(Object::Shared));
                    freed.iter().for_each(|&address| self.free(process, address, call));
                }
            }
            _ => {}
        }
        OnReturn::Command(id)
    }

    fn kind_name(&mut self, kind: Kind) -> NameId {
        let name = self.kind_names[kind as usize].unwrap_or_else(|| self.name(kind, kind.name()));
        *self.kind_names[kind as usize].insert(name)
    }

    fn queue_of(&mut self, process: usize, arguments: &Arguments) -> QueueId {
        let named = arguments
            .find(Role::Of(Object::Queue))
            .or_else(|| arguments.list(Role::List(Object::Queue)).first().copied());
        let buffer = arguments.get(Role::Of(Object::CommandBuffer));
        match named {
            None if let Some(Identity::CommandBuffer(Some(queue))) =
                self.states[process].handles.identity(Object::CommandBuffer, buffer) =>
            {
                queue
            }
            _ => self.queue(process, named.unwrap_or(buffer)),
        }
    }

    fn wait_list(&mut self, process: usize, call: CallId, arguments: &Arguments) -> EventList {
        let (first, handles) =
            (self.model.listed_events.len() as u32, arguments.list(Role::List(Object::Event)));
        for &handle in handles {
            let event = self.event(process, handle, call);
            self.model.listed_events.push(event);
        }
        EventList { first, count: handles.len() as u32 }
    }

    pub fn wait_for_list(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let target = WaitTarget::Events(self.wait_list(process, call, arguments));
        self.wait(call, target);
    }

    fn signal_or_wait(&mut self, process: usize, command: CommandId, arguments: &Arguments) {
        let signal = match arguments.function.signature().mark {
            Mark::Signals => true,
            Mark::Awaits => false,
            _ => return,
        };
        let mut is_outside = arguments.find(Role::List(Object::Semaphore)).is_none();
        for &handle in arguments.list(Role::List(Object::Semaphore)) {
            match self.semaphore(process, handle) {
                Some(semaphore) => {
                    self.model.semaphore_uses.push(SemaphoreUse { command, semaphore, signal })
                }
                None => is_outside = true,
            }
        }
        let unseen = &mut self.model.unseen;
        let list = if signal { &mut unseen.signals } else { &mut unseen.waits };
        list.extend(is_outside.then_some(command));
    }

    pub fn host_data_change(&mut self, cursor: &Cursor, fields: &mut Fields) {
        let (command, pending) = (fields.command(), fields.byte() != 0);
        let Some(command) = self.states[cursor.process].command(command) else { return };
        let [address, length, gone, before_driver] = fields.numbers();
        let seen_in = match cursor.open.back() {
            Some(&Open::Call(call, _)) if before_driver != 0 => Some(call),
            _ => None,
        };
        let (seen, end, gone) = (cursor.now, address.saturating_add(length), gone != 0);
        let change = HostDataChange { command, seen, seen_in, pending, address, end, gone };
        self.model.host_data_changes.push(change);
    }

    #[inline]
    pub fn outcome(&mut self, cursor: &Cursor, fields: &mut Fields) {
        let (command, status, times) =
            (fields.command(), fields.signed() as i32, fields.device_times());
        if let Some(command) = self.states[cursor.process].command(command) {
            // One that was unfinished when exit began may have been waited for later.
            let outcome = &mut self.model.commands[command].outcome;
            if outcome.is_none_or(|earlier| earlier.status > 0) {
                *outcome = Some(Outcome { status, seen: cursor.now, times });
            }
        }
    }
}

fn work_size(arguments: &Arguments) -> WorkSize {
    match arguments.function {
        clEnqueueTask => WorkSize { dimensions: 1, global: [1, 0, 0], local: [1, 0, 0] },
        function => {
            let (mut global, local) =
                (arguments.triple(Role::GlobalSize), arguments.triple(Role::LocalSize));
            // It is given the number of groups.
            if function == clEnqueueNDCountKernelINTEL {
                global = std::array::from_fn(|at| global[at].saturating_mul(local[at].max(1)));
            }
            WorkSize { dimensions: arguments.get(Role::Count).clamp(1, 3) as u8, global, local }
        }
    }
}
