//! Calls that block on commands, and calls that flush them.

use super::Builder;
use crate::model::*;

impl Builder<'_> {
    /// A wait also flushes the queues of the commands that it names.
    pub fn wait(&mut self, call: CallId, target: WaitTarget) {
        self.model.waits.push(Wait { call, target });
        match target {
            WaitTarget::Queue(queue) => self.flush(call, queue),
            WaitTarget::Command(command) => self.flush(call, self.model.commands[command].queue),
            WaitTarget::Events(list) => {
                for index in 0..list.count as usize {
                    if let Event::Command(command) = self.model.events(list)[index] {
                        self.flush(call, self.model.commands[command].queue);
                    }
                }
            }
        }
    }

    pub fn flush(&mut self, call: CallId, queue: QueueId) {
        let Model { queues, commands, .. } = &mut self.model;
        for &id in queues[queue].commands.iter().rev() {
            match &mut commands[id].flush {
                Some(_) => break,
                flush => *flush = Some(call),
            }
        }
    }
}
