//! Which launches may share program-scope variables, the memory that no argument shows. Drivers
//! cannot be asked: PoCL and NVIDIA report none where there are some, and Intel counts constants.

use super::Builder;
use super::handles::Identity;
use crate::model::*;
use crate::trace::Arguments;
use crate::wire::{LONGEST_TEXT, Role};

/// An index into the builder's programs.
pub type ProgramId = usize;

pub struct Program {
    may_have_variables: bool,
    /// Kept only if it may.
    launches: Vec<CommandId>,
}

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

    pub fn new_program(&mut self, may_have_variables: bool) -> ProgramId {
        self.programs.push(Program { may_have_variables, launches: Vec::new() });
        self.programs.len() - 1
    }

    pub fn build_program(&mut self, process: usize, arguments: &Arguments) {
        if let Some(program) = self.program_of(process, arguments) {
            self.programs[program].may_have_variables |= allow_variables(&arguments.text);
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
