//! Applies changes to a copy of a plan.

use super::plan::{Link, Plan, Task, unflushed};
use super::{Changes, Order};
use crate::graph::{EdgeKind, Node};
use crate::model::{CallId, CommandId, Kind, Ns, QueueId, WaitId, WaitTarget};
use rustc_hash::FxHashMap;

pub(super) struct Edited<'a> {
    plan: &'a Plan<'a>,
    pub tasks: Vec<Task>,
    /// In the plan's order until links are added or taken out, which is done last.
    pub links: Vec<Link>,
    /// For each task, whether it is the return of a wait that is taken out.
    pub removed: Vec<bool>,
}

impl<'a> Edited<'a> {
    pub fn new(plan: &'a Plan, changes: &Changes) -> Self {
        let (tasks, links) = (plan.tasks.clone(), plan.links.clone());
        let mut edited = Self { plan, removed: vec![false; tasks.len()], tasks, links };
        changes.lengths.iter().for_each(|&(id, length)| edited.resize(id, length));
        edited.scale(changes);
        let calls = changes.shorter_calls.iter().filter(|it| plan.may_hold(it.0));
        calls.for_each(|&(call, time)| edited.shorten(call, time));
        edited.limit_latencies(&changes.latencies);
        for &(id, time) in &changes.sooner {
            edited.hasten(edited.task(Node::Enqueue(id)), EdgeKind::Thread, time, 0);
        }
        let is_planned = |&&id: &&CommandId| plan.task(plan.explain.graph.command(id)).is_some();
        changes.flushed.iter().filter(is_planned).for_each(|&id| edited.flush(id));
        changes.without_waits.iter().for_each(|&wait| edited.unblock(wait));
        changes.dropped.iter().filter(is_planned).for_each(|&id| edited.leave_out(id));
        changes.split_queues.iter().for_each(|&queue| edited.split(queue));
        if changes.order != Order::Kept {
            let removed = &edited.removed;
            edited.links.retain(|it| it.kind != EdgeKind::HostWait || !removed[it.to as usize]);
        }
        if changes.order == Order::ByData || !changes.split_queues.is_empty() {
            edited.links.extend(plan.data_links());
        }
        edited
    }

    fn task(&self, node: Node) -> Option<u32> {
        self.plan.task(self.plan.explain.graph.id(node))
    }

    fn links_to(&mut self, task: Option<u32>) -> &mut [Link] {
        let Some(task) = task else { return &mut [] };
        let first = self.links.partition_point(|link| link.to < task);
        let count = self.links[first..].partition_point(|link| link.to == task);
        &mut self.links[first..][..count]
    }

    /// Takes some time off the delays of one sort of link to a task.
    fn hasten(&mut self, task: Option<u32>, kind: EdgeKind, time: Ns, least: Ns) {
        for link in self.links_to(task).iter_mut().filter(|link| link.kind == kind) {
            link.delay = link.delay.saturating_sub(time).max(least.min(link.delay));
        }
    }

    fn resize(&mut self, command: CommandId, length: Ns) {
        let task = self.task(Node::Command(command));
        if let Some(work) = task.and_then(|task| self.tasks[task as usize].work.as_mut()) {
            work.length = (length.max(0) as f64 * f64::from(work.share)) as Ns;
        }
    }

    fn scale(&mut self, changes: &Changes) {
        for &(name, factor) in &changes.scales {
            let works = self.tasks.iter_mut().filter_map(|task| task.work.as_mut());
            works
                .filter(|work| work.name == name)
                .for_each(|work| work.length = (work.length as f64 * factor) as Ns);
        }
    }

    /// A call's time lies on the link to its thread's next node, and an enqueue's also on the
    /// link to its command.
    fn shorten(&mut self, id: CallId, time: Ns) {
        let model = self.plan.explain.model;
        let command = model.command_of(id);
        let task = command.and_then(|command| self.task(Node::Command(command)));
        self.hasten(task, EdgeKind::Enqueue, time, self.plan.usual.launch);
        if !command.is_some_and(|command| model.commands[command].blocking) {
            self.hasten(self.plan.task_after(id), EdgeKind::Thread, time, 0);
        }
    }

    fn limit_latencies(&mut self, latencies: &[(CommandId, Ns)]) {
        let (model, mut limits) = (self.plan.explain.model, FxHashMap::default());
        for &(id, limit) in latencies {
            let (Some(task), call) = (self.task(Node::Command(id)), model.call_of(id)) else {
                continue;
            };
            limits.insert(task, limit);
            if let Some(work) = &mut self.tasks[task as usize].work {
                work.start_delay = work.start_delay.min(limit);
            }
            if let Some(end) = call.end().filter(|_| !model.commands[id].blocking) {
                let next = self.plan.task_after(model.commands[id].call);
                self.hasten(next, EdgeKind::Thread, (end - call.start - limit).max(0), 0);
            }
        }
        for link in self.links.iter_mut().filter(|_| !limits.is_empty()) {
            let command = if link.kind == EdgeKind::HostWait { link.from } else { link.to };
            link.delay = limits.get(&command).map_or(link.delay, |&limit| limit.min(link.delay));
        }
    }

    fn flush(&mut self, command: CommandId) {
        let held = unflushed(self.plan.explain, command);
        for link in self.links_to(self.task(Node::Command(command))) {
            link.delay -= if link.delay >= held { held } else { 0 };
        }
    }

    fn unblock(&mut self, wait: WaitId) {
        let Some(task) = self.task(Node::WaitReturn(wait)) else { return };
        self.removed[task as usize] = true;
        let explain = self.plan.explain;
        // A transfer that no longer blocks is still enqueued.
        let enqueuing = match explain.model.waits[wait].target {
            WaitTarget::Command(id) => {
                explain.clock.placed(id).queued - explain.model.call_of(id).start
            }
            _ => 0,
        };
        for link in
            self.links_to(Some(task)).iter_mut().filter(|link| link.kind == EdgeKind::Thread)
        {
            link.delay = enqueuing.max(0);
        }
    }

    fn leave_out(&mut self, command: CommandId) {
        let model = self.plan.explain.model;
        let (call, task) = (model.commands[command].call, self.task(Node::Command(command)));
        self.resize(command, 0);
        self.links_to(task).iter_mut().for_each(|link| link.delay = 0);
        if let Ok(wait) = model.waits.binary_search_by_key(&call, |wait| wait.call) {
            self.unblock(wait);
            self.hasten(self.task(Node::WaitReturn(wait)), EdgeKind::Thread, Ns::MAX, 0);
        } else if let Some(end) = model.calls[call].end() {
            self.shorten(call, end - model.calls[call].start);
        }
    }

    /// Uploads, downloads and all else each keep their own order, and `clFinish` waits for all.
    fn split(&mut self, queue: QueueId) {
        let (plan, model) = (self.plan, self.plan.explain.model);
        let (mut lasts, mut lasts_at, mut added) = ([None; 3], FxHashMap::default(), Vec::new());
        let commands = plan.commands().filter(|&(_, id)| model.commands[id].queue == queue);
        for (to, id) in commands {
            let stream = match model.commands[id].kind {
                Kind::Write => 0,
                Kind::Read => 1,
                _ => 2,
            };
            let (delay, kind) = (plan.usual.follow, EdgeKind::WaitList);
            added.extend(lasts[stream].replace(to).map(|from| Link { from, to, delay, kind }));
            lasts_at.insert(to, lasts);
        }
        self.links.retain(|link| {
            let Some(lasts) = lasts_at.get(&link.from) else { return true };
            if let Node::WaitReturn(wait) = plan.node(link.to)
                && matches!(model.waits[wait].target, WaitTarget::Queue(_))
            {
                added.extend(lasts.iter().flatten().map(|&from| Link { from, ..*link }));
            }
            // Nor does a kernel hold up the enqueue of a transfer any more.
            let holds = link.kind == EdgeKind::Observed && lasts[2] == Some(link.from);
            link.kind != EdgeKind::QueueOrder && !holds
        });
        self.links.extend(added);
    }
}
