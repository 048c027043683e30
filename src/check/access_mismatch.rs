//! `access-mismatch`: an argument can only be read but its object is `CL_MEM_WRITE_ONLY`, or the
//! other way round. The flags were most often chosen from the host's side.

use super::facts::{Facts, Tally};
use super::memory::{object, rooted};
use super::{Finding, FindingKind};
use crate::model::{MemoryKind, Mismatch, Mode};
use opencl_sys::CL_MEM_READ_ONLY;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let mut tally = Tally::new();
    for mismatch in model.misuses.mismatches.iter().filter(|it| model.owns(facts.call(it.launch))) {
        let created = model.memories[mismatch.memory].created.unwrap_or(mismatch.set);
        tally.add((model.stack_of(created), mismatch.reads), 1, || describe(facts, mismatch));
    }
    tally.findings
}

fn describe(facts: &Facts, mismatch: &Mismatch) -> Finding {
    let Mismatch { launch, index, set, memory, reads } = *mismatch;
    let (model, name) = (facts.model, object(facts.model, memory));
    let (qualifier, flag, verb, right, other_verb) = match (reads, model.memories[memory].kind) {
        (true, MemoryKind::Image) => ("read_only", "WRITE", "read", "READ", "writes"),
        (true, _) => ("const", "WRITE", "read", "READ", "writes"),
        (false, _) => ("write_only", "READ", "write", "WRITE", "reads"),
    };
    let message = format!(
        "{qualifier} argument {index} of {} is bound to {name}, which is CL_MEM_{flag}_ONLY: \
         kernels may not {verb} it",
        facts.describe(launch)
    );
    let help = format!(
        "create it with CL_MEM_READ_WRITE, or with CL_MEM_{right}_ONLY if no kernel {other_verb} \
         it; these flags say what kernels do, not the host"
    );
    let outputs = rooted(model, &model.commands[launch]).map(|it| it.0).filter(|it| {
        (it.mode == Mode::MaybeWrite || it.by_flag)
            && model.memories[it.memory].flags & CL_MEM_READ_ONLY != 0
    });
    let swapped = outputs.take(reads.into()).map(|it| {
        let other = object(model, it.memory);
        format!("{other} is CL_MEM_READ_ONLY; if the kernel writes it, that flag is wrong too")
    });
    let help = facts.cure_at(model.memories[memory].created.unwrap_or(set), help);
    Finding::new(FindingKind::AccessMismatch, message, help)
        .at(facts.call(launch), "launched here")
        .at(set, format!("{name} is set as argument {index} here"))
        .at_creation(model, memory, "")
        .about([launch])
        .noting(swapped)
}
