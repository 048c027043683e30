//! Which failure led to which: a program that ignores one error usually meets many more.

use super::causes::handles;
use crate::model::build::Builder;
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{Action, Role};
use Function::*;
use opencl_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// What has gone wrong in one process so far.
#[derive(Clone, Default)]
pub struct Earlier {
    /// For each type, the last call that failed to make such an object.
    not_made: [Option<CallId>; Object::COUNT],
    /// The last search for platforms, and for devices, if it failed.
    not_found: [Option<CallId>; 2],
    /// Whether any search for devices has succeeded.
    found_devices: bool,
    /// For each argument of a kernel, the last call that failed to set it.
    pub refused: FxHashMap<(KernelId, u32), CallId>,
    /// The last build or compilation of each program, by the call that made that.
    builds: FxHashMap<CallId, CallId>,
    /// How many failures of each sort there were.
    pub(super) counts: FxHashMap<super::Sort, usize>,
    /// By its callback's registration, each build, with the failure that it may turn out to be.
    pub(super) callbacks: FxHashMap<u64, (CallId, Option<Failure>)>,
}

holds_ids! { Earlier { not_made, not_found, builds, callbacks } }

impl Earlier {
    /// Follows each search for platforms or devices that succeeded.
    pub fn found(&mut self, function: Function) {
        self.not_found[usize::from(function == clGetDeviceIDs)] = None;
        self.found_devices |= function == clGetDeviceIDs;
    }
}

impl Builder<'_> {
    pub(super) fn note_failure(
        &mut self,
        process: usize,
        arguments: &Arguments,
        failure: &Failure,
    ) {
        let (earlier, function) = (&mut self.states[process].earlier, arguments.function);
        let call = Some(failure.call);
        match function.action() {
            Action::Create(object) | Action::CreateMany(object) => {
                earlier.not_made[object as usize] = call
            }
            Action::Enqueue(_) if arguments.get(Role::EventOut) != 0 => {
                earlier.not_made[Object::Event as usize] = call
            }
            Action::Query => earlier.not_found[usize::from(function == clGetDeviceIDs)] = call,
            _ => {}
        }
        if let (Some(kernel), Some(_)) = (failure.request.kernel, arguments.find(Role::Index)) {
            earlier.refused.insert((kernel, failure.request.index), failure.call);
        }
    }

    fn creation_of(&self, process: usize, program: u64) -> Option<CallId> {
        self.states[process].handles.live(Object::Program, program)?.created
    }

    pub(super) fn note_build_of_program(
        &mut self,
        process: usize,
        call: CallId,
        arguments: &Arguments,
    ) {
        let created = self.creation_of(process, arguments.get(Role::Of(Object::Program)));
        self.states[process].earlier.builds.extend(created.map(|created| (created, call)));
    }

    /// The call that last built a program or compiled it, or that linked it.
    fn build_of(&self, process: usize, program: u64) -> Option<CallId> {
        let created = self.creation_of(process, program)?;
        let linked = (self.model.calls[created].function == clLinkProgram).then_some(created);
        self.states[process].earlier.builds.get(&created).copied().or(linked)
    }

    pub(super) fn is_unbuilt(&self, process: usize, arguments: &Arguments) -> bool {
        let program = arguments.get(Role::Of(Object::Program));
        let needs_build =
            |it: CallId| self.model.calls[it].function != clCreateProgramWithBuiltInKernels;
        self.is_whole(process)
            && self.creation_of(process, program).is_some_and(needs_build)
            && self.build_of(process, program).is_none()
    }

    /// The call whose failure explains this one. A build may yet turn out to have succeeded.
    pub(super) fn failure_before(
        &self,
        process: usize,
        arguments: &Arguments,
        failure: &Failure,
    ) -> Option<CallId> {
        let (earlier, function) = (&self.states[process].earlier, arguments.function);
        let [no_platform, no_device] = earlier.not_found;
        let makes_context = function.action() == Action::Create(Object::Context);
        let lacks_device = failure.error == CL_INVALID_DEVICE
            || (function == clCreateContext && arguments.get(Role::Count) == 0);
        let mut builds = handles(arguments)
            .filter(|&(_, object, _)| object == Object::Program)
            .filter_map(|(_, _, program)| self.build_of(process, program));
        match (&failure.cause, failure.error) {
            (Some(FailureCause::Null { object: Object::Device, .. }), _) => {
                no_device.or(no_platform)
            }
            (Some(FailureCause::Null { object, .. }), _) => earlier.not_made[*object as usize],
            // A failed enqueue leaves its event as it was, which may be anything.
            (Some(FailureCause::NoSuchObject { object: Object::Event, is: None, .. }), _) => {
                earlier.not_made[Object::Event as usize]
            }
            (Some(FailureCause::UnsetArguments { kernel, indices }), _) => {
                let refusals =
                    indices.iter().map(|&it| earlier.refused.get(&(*kernel, it)).copied());
                refusals.min()?
            }
            (Some(_), _) => None,
            (_, CL_PLATFORM_NOT_FOUND_KHR) if function == clGetPlatformIDs => no_platform,
            _ if no_platform.is_some() && (makes_context || function == clGetDeviceIDs) => {
                no_platform
            }
            _ if lacks_device && makes_context => no_device,
            (_, CL_INVALID_PROGRAM_EXECUTABLE) => builds.next(),
            // A build that was not allowed to begin left the program's kernels as they were.
            (_, CL_INVALID_KERNEL_NAME) => builds.find(|&build| {
                self.model.failure_of(build).is_none_or(|it| it.error != CL_INVALID_OPERATION)
            }),
            _ if function == clLinkProgram => {
                builds.find(|&it| self.model.failure_of(it).is_some())
            }
            _ => None,
        }
    }

    /// Leads each failure back to its first, as far as a call.
    pub fn link_failures(&mut self, until: CallId) {
        let model = &mut self.model;
        let mut successes = FxHashMap::default();
        if model.failures.iter().any(|it| it.follows.is_some()) {
            let made = model.calls.iter_enumerated().filter(|(_, call)| {
                matches!(call.function.action(), Action::Create(_)) && call.result() == Some(0)
            });
            made.for_each(|(id, call)| successes.entry(call.site).or_insert(Vec::new()).push(id));
        }
        for index in 0..model.failures.partition_point(|it| it.call < until) {
            let Failure { call, follows, .. } = model.failures[index];
            // A program that tries again, as with a smaller size, has dealt with the failure.
            let was_retried = |before: &Failure| {
                let later = successes.get(&model.calls[before.call].site);
                later.is_some_and(|it| {
                    it.get(it.partition_point(|&made| made < before.call))
                        .is_some_and(|&it| it < call)
                })
            };
            let before = follows.and_then(|it| model.failure_of(it)).filter(|it| !was_retried(it));
            model.failures[index].follows = before.map(|it| it.follows.unwrap_or(it.call));
        }
    }

    /// Drops the failed searches that were only probes.
    pub fn drop_probes(&mut self) {
        let model = &mut self.model;
        let roots: FxHashSet<_> = model.failures.iter().filter_map(|it| it.follows).collect();
        let found = self.states.iter().filter(|it| it.earlier.found_devices).filter_map(|it| it.id);
        let served: FxHashSet<_> =
            found.chain(model.contexts.iter().map(|it| it.process)).collect();
        let Model { failures, calls, threads, .. } = model;
        failures.retain(|failure| {
            let Call { function, thread, .. } = calls[failure.call];
            let is_search = function.action() == Action::Query
                || (function, failure.error) == (clCreateContextFromType, CL_DEVICE_NOT_FOUND);
            !is_search
                || roots.contains(&failure.call)
                || !served.contains(&threads[thread].process)
        });
    }
}
