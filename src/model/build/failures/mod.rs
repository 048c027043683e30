//! What the trace shows about a call that failed.

mod causes;
mod chains;

pub use chains::Earlier;

use super::handles::Identity;
use super::{Builder, Cursor};
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{Action, Role, Side};
use opencl_sys::*;
use rustc_hash::FxHashMap;

/// How many failures of one sort keep their arguments. The first few may follow from another.
const WITH_ARGUMENTS: usize = 64;

/// A failure's stack, function, error, kind of cause, kernel, argument and flags.
type Sort =
    (SiteId, Function, i32, Option<std::mem::Discriminant<FailureCause>>, Option<NameId>, u32, u64);

fn sort_of(model: &Model, failure: &Failure) -> Sort {
    let Call { site, function, .. } = model.calls[failure.call];
    let cause = failure.cause.as_ref().map(std::mem::discriminant);
    let kernel = failure.request.kernel.map(|it| model.kernels[it].name);
    (site, function, failure.error, cause, kernel, failure.request.index, failure.request.flags)
}

impl Builder<'_> {
    /// Has each failure before a row that is only a late repeat counted by an earlier one.
    pub fn fold_failures(&mut self, rows: &mut Rows, dense: CallId) {
        let (mut kept, mut lasts) = (Vec::<Failure>::new(), FxHashMap::<_, usize>::default());
        let mut stand_ins = FxHashMap::default();
        for mut failure in std::mem::take(&mut self.model.failures) {
            let (model, call) = (&self.model, failure.call);
            let root = failure.follows.map(|root| model.calls[root].site);
            let sort =
                (sort_of(model, &failure), root, model.part.is_in_window(model.calls[call].start));
            let is_repeat = call < dense && !rows.has(call) && failure.arguments.is_empty();
            match lasts.get(&sort).filter(|_| is_repeat && failure.answers.is_empty()) {
                Some(&last) => {
                    kept[last].count += failure.count;
                    stand_ins.insert(call, kept[last].call);
                }
                None => {
                    failure.follows = failure.follows.map(|it| *stand_ins.get(&it).unwrap_or(&it));
                    rows.keep(call);
                    lasts.insert(sort, kept.len());
                    kept.push(failure);
                }
            }
        }
        self.model.failures = kept;
    }

    pub fn fail(&mut self, process: usize, call: CallId, arguments: &Arguments, error: i32) {
        let mut failure = self.failure(process, call, arguments, error);
        failure.cause = self.cause(process, arguments, &failure);
        failure.follows = self.failure_before(process, arguments, &failure);
        if self.is_among_first(process, &failure) {
            failure.arguments = self.show_arguments(process, arguments);
        }
        self.note_failure(process, arguments, &failure);
        self.model.failures.push(failure);
    }

    /// Counts a failure. A finding shows only the first of its sort, and there may be millions.
    fn is_among_first(&mut self, process: usize, failure: &Failure) -> bool {
        let sort = sort_of(&self.model, failure);
        let count = self.states[process].earlier.counts.entry(sort).or_default();
        *count += 1;
        *count <= WITH_ARGUMENTS
    }

    fn failure(&self, process: usize, call: CallId, arguments: &Arguments, error: i32) -> Failure {
        Failure {
            call,
            error,
            arguments: Vec::new(),
            request: self.request(process, arguments),
            cause: None,
            follows: None,
            answers: Vec::new(),
            count: 1,
        }
    }

    /// A build with a callback may succeed in beginning, and fail later.
    pub fn begin_build(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let error = match arguments.function {
            Function::clCompileProgram => CL_COMPILE_PROGRAM_FAILURE,
            Function::clLinkProgram => CL_LINK_PROGRAM_FAILURE,
            _ => CL_BUILD_PROGRAM_FAILURE,
        };
        let has_failed = self.model.failures.last().is_some_and(|it| it.call == call);
        let registration = arguments.get(Role::Notify(CallbackKind::Build));
        if registration != 0 {
            let unsettled = (!has_failed).then(|| Failure {
                arguments: self.show_arguments(process, arguments),
                ..self.failure(process, call, arguments, error)
            });
            self.states[process].earlier.callbacks.insert(registration, (call, unsettled));
        }
        self.note_build_of_program(process, call, arguments);
    }

    pub fn answer_to_failure(&mut self, cursor: &Cursor, fields: &mut Fields) {
        let [registration, device, name] = fields.numbers();
        let (state, failures) = (&mut self.states[cursor.process], &mut self.model.failures);
        let device = match state.handles.identity(Object::Device, device) {
            Some(Identity::Device(device)) => Some(device),
            _ => None,
        };
        let text = fields.text().unwrap_or_default();
        let answer = Answer { device, name: name as u32, text, numbers: fields.rest() };
        let (call, unsettled) = match state.earlier.callbacks.get_mut(&registration) {
            Some((call, unsettled)) => (Some(*call), unsettled.take()),
            None => (cursor.last_returned.filter(|_| registration == 0), None),
        };
        let Some(call) = call else { return };
        let index = failures.partition_point(|it| it.call < call);
        unsettled.into_iter().for_each(|failure| failures.insert(index, failure));
        if let Some(failure) = failures.get_mut(index).filter(|it| it.call == call) {
            // A log is read in the callback, and again when the call returns.
            if answer.name == CL_PROGRAM_BUILD_LOG {
                failure.answers.retain(|it| (it.name, it.device) != (answer.name, device));
            }
            failure.answers.push(answer);
        }
    }

    /// Takes note of a launch that never returned.
    pub fn open_launch(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let queue = self.known_queue(process, arguments.get(Role::Of(Object::Queue)));
        let launch = self.request(process, arguments).kernel.zip(queue);
        let launch = launch.map(|(kernel, queue)| OpenLaunch { call, kernel, queue });
        self.model.open_launches.extend(launch);
    }

    fn request(&self, process: usize, arguments: &Arguments) -> Request {
        let function = arguments.function;
        let kernel = arguments.get(Role::Of(Object::Kernel));
        let sizes = |role| (arguments.get(role) != 0).then(|| arguments.triple(role));
        let part = arguments.list(Role::SubRange);
        let mut properties = arguments.list(Role::Properties).chunks_exact(2);
        let listed = properties.find(|pair| pair[0] == u64::from(CL_QUEUE_PROPERTIES));
        let pointers = [Role::Pointer, Role::ArgValue, Role::Ptr(Side::Src), Role::Ptr(Side::Dst)];
        let pointers = pointers.into_iter().filter_map(|role| arguments.find(role));
        let is_fill = function.action() == Action::Enqueue(Kind::Fill);
        Request {
            kernel: match self.states[process].handles.identity(Object::Kernel, kernel) {
                Some(Identity::Kernel(kernel)) => Some(kernel),
                _ => None,
            },
            index: arguments.get(Role::Index) as u32,
            flags: listed.map_or(arguments.get(Role::Flags), |pair| pair[1]),
            bytes: part.get(1).copied().or(arguments.find(Role::Bytes)),
            offset: part.first().copied().unwrap_or(arguments.get(Role::At(Side::Dst))),
            pattern_bytes: arguments.find(Role::U64).filter(|_| is_fill),
            has_pointer: pointers.min().map(|pointer| pointer != 0),
            wants_event: arguments.get(Role::EventOut) != 0,
            dimensions: arguments.get(Role::Count) as u32,
            global: sizes(Role::GlobalSize),
            local: sizes(Role::LocalSize),
            kernel_name: (function == Function::clCreateKernel)
                .then(|| arguments.text.as_str().into()),
        }
    }

    /// A call's recorded arguments by name, with each object as it is known now.
    pub fn show_arguments(&self, process: usize, call: &Arguments) -> Vec<(&'static str, String)> {
        decode::arguments(call, |object, handle| self.show_handle(process, object, handle))
    }

    fn show_handle(&self, process: usize, object: Object, handle: u64) -> String {
        let Some(entry) = self.states[process].handles.last(object, handle) else {
            return format!("{handle:#x}");
        };
        let succeeded = |call: CallId| self.model.calls[call].result() == Some(0);
        let name = match entry.identity {
            Identity::Device(device) => format!("device {device}"),
            Identity::Context(context) => format!("context {context}"),
            Identity::Queue(queue) => queue.to_string(),
            Identity::Memory(memory) => {
                format!("{} {}", self.model.memories[memory].kind.name(), self.model.number(memory))
            }
            Identity::Kernel(kernel) => {
                let name = self.model.names[self.model.kernels[kernel].name].shown_alone();
                format!("kernel {} `{name}`", self.model.number(kernel))
            }
            // As in the log of calls, only those that were made without an error have a number.
            Identity::Program(program) if succeeded(self.programs[program].created) => {
                let earlier = |it: CallId| it < self.programs[program].created && succeeded(it);
                format!("program {}", self.programs.iter().filter(|it| earlier(it.created)).count())
            }
            Identity::Event(Event::Command(command)) => {
                format!("event of {}", self.model.label(command))
            }
            Identity::Event(Event::User(event)) => {
                format!("user event {}", self.model.number(event))
            }
            _ => format!("{} {handle:#x}", object.name()),
        };
        if entry.released.is_some() { format!("{name} (released)") } else { name }
    }
}
