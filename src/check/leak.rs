//! `leak`: objects that the program's own retains and releases leave alive at a normal exit.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Severity};
use crate::model::{CallId, Model, Ns, Object, ProcessId, Unreleased};
use crate::place::MadeBy;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let leaks = model
        .unreleased
        .iter()
        .filter(|it| facts.exited_whole(it.created) && facts.is_due(it.created, Ns::MAX));
    let key = |leaked: &Unreleased| (model.stack_of(leaked.created), leaked.object);
    // A cache fills for new work; a leak goes on while the work repeats.
    let (mut runs, mut quarters) = (None, FxHashMap::<_, u8>::default());
    for leaked in leaks.clone().filter(|it| is_managed(facts, it.created)) {
        let process = process_of(model, leaked.created);
        let run = runs.get_or_insert_with(|| launches(model)).entry(process).or_default();
        let next = run.partition_point(|&(call, _)| call < leaked.created);
        let is_repeat = run.get(next).is_some_and(|&(_, is_repeat)| is_repeat);
        // By number, since a batch has only samples of the earlier launches.
        let number = |index: usize| run.get(index).map_or(0, |it| model.call_number(it.0));
        let (first, last) = (number(0), number(run.len().saturating_sub(1)));
        let quarter =
            4 * (model.call_number(leaked.created).clamp(first, last) - first) / (last - first + 1);
        *quarters.entry((key(leaked), process)).or_default() |= u8::from(is_repeat) << quarter;
    }
    let mut growing = FxHashMap::<_, bool>::default();
    for ((key, _), quarters) in quarters {
        *growing.entry(key).or_default() |= quarters.count_ones() >= 3;
    }
    let (mut tally, mut kept) = (Tally::new(), BTreeMap::<_, BTreeMap<_, usize>>::new());
    for leaked in leaks {
        let grows = growing.get(&key(leaked)).copied();
        tally.add(key(leaked), 1, || describe(facts, leaked, grows));
        if grows == Some(false) {
            let counts = kept.entry(keeper(facts, leaked.created)).or_default();
            *counts.entry(leaked.object.name()).or_default() += 1;
        }
    }
    for finding in tally.findings.iter_mut().filter(|finding| finding.inside.is_some()) {
        let keeper = keeper(facts, finding.places[0].call);
        if let Some(counts) = kept.get(keeper).filter(|counts| counts.len() > 1) {
            let counts =
                Vec::from_iter(counts.iter().map(|(object, count)| format!("{object} x {count}")));
            let maker = if keeper == PYTHON { "PyOpenCL" } else { keeper };
            finding.message = format!("objects that {maker} made are never released");
            finding.notes.push(format!("they are: {}", counts.join(", ")));
        }
    }
    // One object is usually a global that lives as long as the program.
    for finding in tally.findings.iter_mut().filter(|finding| finding.count == 1) {
        finding.severity = Severity::Note;
    }
    tally.findings
}

/// Whether it is for a library or for PyOpenCL to release what a call made.
fn is_managed(facts: &Facts, call: CallId) -> bool {
    let site = facts.model.site_of(call);
    let is_installed = site.made_by() == MadeBy::Unknown && site.place().is_some();
    facts.library(call).is_some() || site.is_in_pyopencl() || is_installed
}

const PYTHON: &str = "Python";

/// Who keeps a [managed](is_managed) object. All that each keeps is one note.
fn keeper(facts: &Facts, call: CallId) -> &'static str {
    let is_pythons = facts.library(call).is_none() && facts.model.site_of(call).is_in_pyopencl();
    if is_pythons { PYTHON } else { "a library" }
}

fn process_of(model: &Model, call: CallId) -> ProcessId {
    model.threads[model.calls[call].thread].process
}

/// Each process's launches in order, and whether each repeats an earlier one. In a run with no
/// launch, its other commands.
fn launches(model: &Model) -> FxHashMap<ProcessId, Vec<(CallId, bool)>> {
    let has_kernels = model.commands.iter().any(|it| it.kernel.is_some());
    let (mut all, mut seen) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
    for it in model.commands.iter().filter(|it| it.kernel.is_some() || !has_kernels) {
        let process = process_of(model, it.call);
        let is_new = seen.insert((process, model.stack_of(it.call), it.name, it.work_size));
        all.entry(process).or_default().push((it.call, !is_new));
    }
    all
}

/// `grows` is given for what is [managed](is_managed): whether such objects are left all through
/// the run.
fn describe(facts: &Facts, leaked: &Unreleased, grows: Option<bool>) -> Finding {
    let Unreleased { object, created, references } = *leaked;
    let (command, library) = (facts.model.command_of(created), facts.library(created));
    let article = if matches!(object, Object::Event | Object::Accelerator) { "an" } else { "a" };
    let message =
        format!("{article} {} from {} is never released", object.name(), facts.function(created));
    let keeper = keeper(facts, created);
    let help = match (grows, library) {
        (Some(true), Some(via)) => format!(
            "{via} leaves more of these all through the run: free any result or event that it \
             gives you; if there is none, the library keeps them, so tell its authors"
        ),
        (Some(true), None) if keeper != PYTHON => {
            "installed code leaves more of these all through the run: tell its authors".into()
        }
        (Some(false), None) if keeper != PYTHON => {
            "installed code made this, and may keep it on purpose. If a longer run leaves more, \
             tell its authors; if it is yours, name it with --mine"
                .into()
        }
        (Some(true), None) => "more of these are left all through the run: look for a list or \
                               another object that keeps them alive"
            .into(),
        (Some(false), Some(via)) => format!(
            "libraries often keep such objects until exit, so change nothing unless {via} gave \
             you this one to free"
        ),
        (Some(false), None) => {
            "Python need not destroy what is alive at exit; to free it sooner, drop every \
             reference to it"
                .into()
        }
        (None, _) => {
            let unused = command.map(|_| ", or pass NULL for an event that nothing uses");
            format!("call {} when it is no longer needed{}", releaser(object), unused.unwrap_or(""))
        }
    };
    let retained = (references > 1 && grows.is_none())
        .then(|| format!("it still has {references} references; each retain needs a release too"));
    let mut finding = Finding::new(FindingKind::Leak, message, help)
        .at(created, "created here")
        .about(command)
        .noting(retained);
    if grows == Some(false) {
        finding.severity = Severity::Note;
        return finding.inside(keeper, "keeps");
    }
    finding
}

fn releaser(object: Object) -> &'static str {
    match object {
        Object::Device => "clReleaseDevice",
        Object::Context => "clReleaseContext",
        Object::Queue => "clReleaseCommandQueue",
        Object::Memory => "clReleaseMemObject",
        Object::Shared => "clSVMFree (clMemFreeINTEL for USM)",
        Object::Sampler => "clReleaseSampler",
        Object::Program => "clReleaseProgram",
        Object::Kernel => "clReleaseKernel",
        Object::Event => "clReleaseEvent",
        Object::Semaphore => "clReleaseSemaphoreKHR",
        Object::CommandBuffer => "clReleaseCommandBufferKHR",
        Object::Accelerator => "clReleaseAcceleratorINTEL",
    }
}
