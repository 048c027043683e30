//! A kernel that its program lacks, and arguments that a kernel refuses or still needs.

use super::Explanation;
use crate::model::{Failure, Function, Model};
use crate::wire::Role;
use crate::wire::answer::PARAMETER;
use opencl_sys::*;

/// How many kernels or arguments are named.
const NAMED: usize = 20;

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    match (failure.error, model.calls[failure.call].function) {
        (CL_INVALID_KERNEL_NAME, Function::clCreateKernel) => Some(no_such_kernel(failure)),
        (_, Function::clSetKernelArg) => {
            let explanation = refused(&name(model, failure)?, failure)?;
            Some(explanation.noting(declaration(model, failure)))
        }
        _ => None,
    }
}

pub(super) fn name(model: &Model, failure: &Failure) -> Option<String> {
    Some(model.names[model.kernels[failure.request.kernel?].name].shown_alone())
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(NAMED).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more"));
    Vec::from_iter(items.take(NAMED).chain(more)).join(", ")
}

fn no_such_kernel(failure: &Failure) -> Explanation {
    let wanted = failure.request.kernel_name.as_deref().unwrap_or_default();
    let cause = format!("the program has no kernel `{wanted}`");
    let help =
        "check the name, that the function is declared `kernel`, and that no #if leaves it out";
    let Some(answer) = failure.answer(CL_PROGRAM_KERNEL_NAMES) else {
        return Explanation::because(cause, help);
    };
    let mut names = Vec::from_iter(answer.text.split(';').filter(|it| !it.is_empty()));
    let distance =
        |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &wanted.to_lowercase());
    names.sort_by_cached_key(|name| distance(name));
    let help = match names.first() {
        Some(near) if distance(near) <= wanted.len().div_ceil(3) => {
            format!("did you mean `{near}`?")
        }
        _ => help.into(),
    };
    let note = match (names.is_empty(), answer.number()) {
        (true, 0) => Some("it has no kernel at all".into()),
        (true, _) => None,
        _ => Some(format!("its kernels are {}", listed(names.iter().map(|it| format!("`{it}`"))))),
    };
    Explanation::because(cause, help).noting(note)
}

struct Parameter<'a> {
    type_name: &'a str,
    name: &'a str,
    space: u32,
}

/// The kernel's first parameters, if the driver tells of them.
fn parameters(failure: &Failure) -> impl Iterator<Item = Parameter<'_>> {
    failure.answers_to(PARAMETER).map(|answer| {
        let (type_name, name) = answer.text.rsplit_once(' ').unwrap_or((&answer.text, ""));
        Parameter { type_name, name, space: answer.number() as u32 }
    })
}

impl Parameter<'_> {
    fn is_local(&self) -> bool {
        self.space == CL_KERNEL_ARG_ADDRESS_LOCAL
    }

    fn is_memory(&self) -> bool {
        matches!(self.space, CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT)
    }

    /// Its size and its type on the host, unless the program has defined it.
    fn on_host(&self) -> Option<(u64, String)> {
        let scalar = self.type_name.trim_end_matches(|it: char| it.is_ascii_digit());
        let lanes = match self.type_name[scalar.len()..].parse() {
            _ if self.is_memory() => return Some((8, "cl_mem".into())),
            Ok(3) => 4,
            Ok(lanes @ (2 | 4 | 8 | 16)) => lanes,
            Ok(_) => return None,
            Err(_) => 1,
        };
        let bytes = match scalar {
            "char" | "uchar" => 1,
            "short" | "ushort" | "half" => 2,
            "int" | "uint" | "float" => 4,
            "long" | "ulong" | "double" => 8,
            "sampler_t" => return Some((8, "cl_sampler".into())),
            _ => return None,
        };
        Some((bytes * lanes, format!("cl_{}", self.type_name)))
    }

    fn declared(&self) -> String {
        let space = match self.space {
            _ if !self.type_name.contains('*') => "",
            CL_KERNEL_ARG_ADDRESS_CONSTANT => "constant ",
            CL_KERNEL_ARG_ADDRESS_LOCAL => "local ",
            _ => "global ",
        };
        format!("{space}{} {}", self.type_name, self.name).trim_end().into()
    }
}

fn declaration(model: &Model, failure: &Failure) -> Option<String> {
    let (count, name) = (failure.answer(CL_KERNEL_NUM_ARGS)?.number(), name(model, failure)?);
    let mut all = Vec::from_iter(parameters(failure).map(|it| it.declared()));
    if all.is_empty() && count > 0 {
        return Some("build with -cl-kernel-arg-info to see the kernel's parameters here".into());
    }
    all.extend(((all.len() as u64) < count).then(|| "...".into()));
    Some(format!("the kernel is {name}({})", all.join(", ")))
}

fn refused(kernel: &str, failure: &Failure) -> Option<Explanation> {
    let (index, bytes) = (failure.request.index, failure.request.bytes?);
    let (argument, parameter) =
        (format!("argument {index} of `{kernel}`"), parameters(failure).nth(index as usize));
    let (is_local, has_value) =
        (parameter.as_ref().is_some_and(Parameter::is_local), failure.request.has_pointer?);
    Some(match failure.error {
        CL_INVALID_ARG_INDEX => {
            let count =
                failure.answer(CL_KERNEL_NUM_ARGS).map(|it| format!("; it has {}", it.number()));
            Explanation::because(
                format!("`{kernel}` has no argument {index}{}", count.unwrap_or_default()),
                "count the arguments from 0, and check that this is the kernel that you meant",
            )
        }
        CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE if is_local && (has_value || bytes == 0) => {
            let got = if has_value { "a value" } else { "a size of 0" };
            Explanation::because(
                format!("{argument} is local memory, and got {got}"),
                "pass the bytes that each group needs as `arg_size`, and NULL as `arg_value`",
            )
        }
        CL_INVALID_ARG_SIZE => match parameter.and_then(|it| it.on_host()) {
            Some((takes, host_type)) if takes != bytes && !is_local => Explanation::because(
                format!("{argument} got {bytes} bytes and takes {takes}"),
                format!("pass the address of a {host_type}, with sizeof({host_type})"),
            ),
            _ => Explanation::because(
                format!("{argument} does not take {bytes} bytes"),
                "give the value the kernel's type, such as cl_int for `int` and cl_mem for a \
                 pointer; a struct needs the same padding on both sides",
            ),
        },
        CL_INVALID_ARG_VALUE if !has_value && parameter.is_some_and(|it| !it.is_memory()) => {
            Explanation::because(
                format!("{argument} takes a value, and got NULL"),
                "pass the value's address; NULL is only for local memory and for no buffer",
            )
        }
        CL_INVALID_SAMPLER => Explanation::because(
            format!("{argument} takes a sampler, and got no valid one"),
            "pass the address of a cl_sampler, with sizeof(cl_sampler)",
        ),
        CL_INVALID_ARG_VALUE | CL_INVALID_MEM_OBJECT => Explanation::because(
            format!("{argument} does not take this value"),
            "for a buffer or an image pass the address of its cl_mem, and for local memory NULL; an \
             image's flags must allow what the kernel does with it",
        ),
        _ => return None,
    })
}

pub(super) fn unset(model: &Model, failure: &Failure, indices: &[u32]) -> Explanation {
    let earlier = model.failures.iter().take_while(|it| it.call < failure.call);
    let setters = earlier.filter(|it| {
        it.request.kernel == failure.request.kernel
            && model.calls[it.call].function.position(Role::Index).is_some()
    });
    let tried = rustc_hash::FxHashSet::from_iter(setters.map(|it| it.request.index));
    let (refused, never): (Vec<u32>, Vec<u32>) =
        indices.iter().copied().partition(|index| tried.contains(index));
    let named = |indices: &[u32]| {
        let noun = if indices.len() == 1 { "argument" } else { "arguments" };
        format!("{noun} {}", listed(indices.iter().map(u32::to_string)))
    };
    let kernel = name(model, failure).unwrap_or_default();
    let refusal = format!("setting {} of kernel `{kernel}` had failed", named(&refused));
    let explanation = match never.len() {
        0 => Explanation::because(refusal, "mend that failure first"),
        count => {
            let (never, verb) = (named(&never), if count == 1 { "was" } else { "were" });
            Explanation::because(
                format!("{never} of kernel `{kernel}` {verb} never set"),
                format!("call clSetKernelArg for {never} before the launch"),
            )
            .noting((!refused.is_empty()).then_some(refusal))
        }
    };
    explanation.noting(declaration(model, failure))
}
