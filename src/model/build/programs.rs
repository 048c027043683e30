//! Programs: what each was built from, and which launches may share program-scope variables, the
//! memory that no argument shows. Drivers cannot be asked about those: PoCL and NVIDIA report none
//! where there are some, and Intel counts constants.

use super::Builder;
use super::handles::Identity;
use crate::model::*;
use crate::trace::{Arguments, Fields};
use crate::wire::{LONGEST_TEXT, Role};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// An index into the builder's programs.
pub type ProgramId = usize;

/// Stands for a source or a binary, and what has been done to it.
#[derive(Clone, Copy)]
pub struct Code {
    hash: u64,
    includes: bool,
}

impl Code {
    fn with(self, more: impl Hash) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.hash, more));
        Self { hash, ..self }
    }
}

#[derive(Clone)]
pub struct Program {
    pub created: CallId,
    context: Option<ContextId>,
    /// `None` where it is not all known.
    code: Option<Code>,
    may_have_variables: bool,
    /// Kept only if it may.
    pub launches: Vec<CommandId>,
}

holds_ids! { Program { created } }

/// OpenCL C has the variables from 2.0 on, and a source is 1.x unless an option says otherwise.
fn allow_variables(options: &str) -> bool {
    let may_be_cut = options.len() >= LONGEST_TEXT;
    may_be_cut
        || options
            .match_indices("-cl-std=")
            .any(|(at, _)| !options[at..].starts_with("-cl-std=CL1"))
}

impl Builder<'_> {
    fn program(&self, process: usize, handle: u64) -> Option<ProgramId> {
        match self.states[process].handles.identity(Object::Program, handle)? {
            Identity::Program(program) => Some(program),
            _ => None,
        }
    }

    /// The program that a call names.
    pub fn program_of(&self, process: usize, arguments: &Arguments) -> Option<ProgramId> {
        self.program(process, arguments.find(Role::Of(Object::Program))?)
    }

    /// Whether the program that a call makes may have variables before it is built.
    pub fn brings_variables(
        &self,
        process: usize,
        context: Option<ContextId>,
        arguments: &Arguments,
    ) -> bool {
        let Model { contexts, devices, .. } = &self.model;
        // NVIDIA's compiler takes them in every version of the language.
        let is_lax = |context: ContextId| {
            let of_context = &contexts[context].devices;
            of_context.is_empty()
                || of_context.iter().any(|&id| devices[id].platform.contains("NVIDIA"))
        };
        let has_variables = |&handle: &u64| {
            self.program(process, handle).is_none_or(|id| self.programs[id].may_have_variables)
        };
        match arguments.function {
            Function::clCreateProgramWithSource => context.is_none_or(is_lax),
            Function::clLinkProgram => {
                arguments.list(Role::List(Object::Program)).iter().any(has_variables)
            }
            _ => true,
        }
    }

    pub fn new_program(
        &mut self,
        created: CallId,
        context: Option<ContextId>,
        may_have_variables: bool,
        linked: Option<Code>,
    ) -> ProgramId {
        let launches = Vec::new();
        self.programs.push(Program { created, context, code: None, may_have_variables, launches });
        self.note_build(created, self.programs.len() - 1, linked);
        self.programs.len() - 1
    }

    pub fn program_code(&mut self, call: CallId, fields: &mut Fields) {
        let [hash, includes] = fields.numbers();
        if let Some(program) = self.programs.last_mut().filter(|it| it.created == call) {
            program.code = Some(Code { hash, includes: includes != 0 });
        }
    }

    /// The constant's value is not recorded.
    pub fn specialise(&mut self, process: usize, arguments: &Arguments) {
        if let Some(program) = self.program_of(process, arguments) {
            self.programs[program].code = None;
        }
    }

    pub fn build_program(&mut self, process: usize, call: CallId, arguments: &Arguments) {
        let Some(id) = self.program_of(process, arguments) else { return };
        self.programs[id].may_have_variables |= allow_variables(&arguments.text);
        let Program { code, context, .. } = self.programs[id];
        let code = code.and_then(|code| self.built(code, context, arguments));
        match arguments.function {
            Function::clBuildProgram => self.note_build(call, id, code),
            // Headers that are programs are not recorded.
            _ => self.programs[id].code = code.filter(|_| arguments.get(Role::U32) == 0),
        }
    }

    /// What a `clLinkProgram` makes.
    pub fn linked_code(
        &self,
        process: usize,
        context: Option<ContextId>,
        arguments: &Arguments,
    ) -> Option<Code> {
        let inputs = arguments.list(Role::List(Object::Program)).iter();
        let mut inputs = inputs.map(|&handle| self.programs[self.program(process, handle)?].code);
        let all = inputs.next()?.and_then(|first| {
            inputs.try_fold(first, |all, next| {
                Some(Code { includes: all.includes || next?.includes, ..all.with(next?.hash) })
            })
        });
        self.built(all?, context, arguments)
    }

    /// Code with a call's options and devices. Which devices it names is not recorded.
    fn built(&self, code: Code, context: Option<ContextId>, arguments: &Arguments) -> Option<Code> {
        let (devices, options) = (&self.model.contexts[context?].devices, &arguments.text);
        let for_all = [0, devices.len() as u64].contains(&arguments.get(Role::Count));
        let code = Code { includes: code.includes || options.contains("-include"), ..code };
        (for_all && options.len() < LONGEST_TEXT).then(|| code.with((devices, options)))
    }

    fn note_build(&mut self, call: CallId, id: ProgramId, code: Option<Code>) {
        let Program { created: program, context, .. } = self.programs[id];
        if let (Some(Code { hash: key, includes }), Some(context)) = (code, context) {
            self.model.facts.builds.push(Build { call, program, context, key, includes });
        }
    }

    pub fn launch(&mut self, kernel: KernelId, command: CommandId) {
        let program = self.kernels[kernel].program.map(|id| &mut self.programs[id]);
        if let Some(program) = program.filter(|program| program.may_have_variables) {
            program.launches.push(command);
        }
    }

    /// One in-order queue keeps its launches apart by itself.
    pub fn mark_shared_variables(&mut self) {
        let commands = &mut self.model.commands;
        for Program { launches, .. } in &self.programs {
            let may_overlap = |pair: &[CommandId]| {
                let (one, next) = (&commands[pair[0]], &commands[pair[1]]);
                one.queue != next.queue || next.out_of_order
            };
            if launches.windows(2).any(may_overlap) {
                launches.iter().for_each(|&id| commands[id].may_share_variables = true);
            }
        }
    }
}
