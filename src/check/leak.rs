//! `leak`: objects that the program's own retains and releases leave alive at a normal exit.

use super::facts::{Facts, Tally};
use super::{Finding, FindingKind, Severity};
use crate::model::{Object, Unreleased};
use crate::place::MadeBy;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let mut tally = Tally::new();
    for leaked in facts.model.unreleased.iter().filter(|it| facts.exited_whole(it.created)) {
        tally.add((facts.model.stack_of(leaked.created), leaked.object), 1, || {
            describe(facts, leaked)
        });
    }
    // One object is usually a global that lives as long as the program.
    for finding in tally.findings.iter_mut().filter(|finding| finding.count == 1) {
        finding.severity = Severity::Note;
    }
    tally.findings
}

fn describe(facts: &Facts, leaked: &Unreleased) -> Finding {
    let Unreleased { object, created, references } = *leaked;
    let command = facts.model.command_of(created);
    let article = if object == Object::Event { "an" } else { "a" };
    let message =
        format!("{article} {} from {} is never released", object.name(), facts.function(created));
    let mut help = format!("call {} when it is no longer needed", releaser(object));
    if command.is_some() {
        help += ", or pass NULL for an event that nothing uses";
    }
    let site = facts.model.site_of(created);
    if let (MadeBy::Library, Some(via)) = (site.made_by(), site.via()) {
        help = format!(
            "{via} made it: free what you got from that call. If you do, the library keeps it \
             for itself, and --allow leak hides this"
        );
    }
    let retained = (references > 1)
        .then(|| format!("it still has {references} references; each retain needs a release too"));
    Finding::new(FindingKind::Leak, message, help)
        .at(created, "created here")
        .about(command)
        .noting(retained)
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
    }
}
