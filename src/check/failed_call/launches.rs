//! Launches whose sizes a device or a kernel refuses.

use super::{Explanation, general_help, kernels, limit_passed, limits};
use crate::model::{Failure, Function, Model};
use opencl_sys::*;

const SMALLER: &str = "use a smaller group, or pass NULL and let the driver choose";

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    let function = model.calls[failure.call].function;
    (function == Function::clEnqueueNDRangeKernel).then_some(())?;
    let (request, kernel) = (&failure.request, kernels::name(model, failure)?);
    let dimensions = request.dimensions as usize;
    let has_sizes = (1..=3).contains(&dimensions);
    let device = failure.answer(CL_KERNEL_WORK_GROUP_SIZE).and_then(|it| it.device);
    let is_nvidia = device.is_some_and(|it| model.devices[it].platform.contains("NVIDIA"));
    let explanation = match (failure.error, request.global) {
        (CL_INVALID_WORK_DIMENSION, _) if !has_sizes => Explanation::because(
            format!("`work_dim` is {dimensions}"),
            "pass the number of dimensions, 1 to 3, and not the number of work-items",
        ),
        (CL_INVALID_GLOBAL_WORK_SIZE | CL_INVALID_VALUE, None) => Explanation::because(
            "`global_work_size` is NULL",
            "pass the sizes after `global_work_offset`, which may be NULL",
        ),
        (CL_INVALID_GLOBAL_WORK_SIZE, Some(global)) if has_sizes => {
            let axis = global[..dimensions].iter().position(|&it| it == 0)?;
            Explanation::because(
                format!("the global size is 0 in dimension {axis}"),
                "skip the launch when there is nothing to do; only OpenCL 2.1 and later allow it",
            )
        }
        (CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE, Some(global)) if has_sizes => {
            let local = request.local.as_ref().map(|it| &it[..dimensions]);
            not_required(failure, &kernel, local)
                .or_else(|| wrong_group(failure, &kernel, &global[..dimensions], local?, is_nvidia))
                .unwrap_or_else(|| {
                    Explanation::unproven(
                        "use a local size that divides the global size and fits \
                         CL_KERNEL_WORK_GROUP_SIZE",
                    )
                })
        }
        (CL_OUT_OF_RESOURCES, _) if has_sizes => local_memory(failure, &kernel)
            .or_else(|| over_device(failure, &request.local?[..dimensions]))
            .or_else(|| over_kernel(failure, &kernel, &request.local?[..dimensions], is_nvidia))
            .unwrap_or_else(|| Explanation::unproven(general_help(function.name(), failure.error))),
        _ => return None,
    };
    let queries: &[u32] = match failure.error {
        CL_OUT_OF_RESOURCES => {
            &[CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_DEVICE_LOCAL_MEM_SIZE]
        }
        _ => &[
            CL_KERNEL_WORK_GROUP_SIZE,
            CL_DEVICE_MAX_WORK_GROUP_SIZE,
            CL_DEVICE_MAX_WORK_ITEM_SIZES,
        ],
    };
    Some(explanation.noting(limits(model, failure, queries)))
}

fn shape(sizes: &[u64]) -> String {
    Vec::from_iter(sizes.iter().map(u64::to_string)).join(" x ")
}

fn not_required(failure: &Failure, kernel: &str, local: Option<&[u64]>) -> Option<Explanation> {
    let required = &failure.answer(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.numbers;
    let given = local.unwrap_or_default().iter().chain(&[1; 3]).take(3);
    let differs = local.is_none() || !given.eq(required);
    (differs && required.iter().any(|&it| it != 0)).then(|| {
        let got = local.map_or("NULL".into(), shape);
        Explanation::because(
            format!("`{kernel}` requires groups of {}, and got {got}", shape(required)),
            "pass the size that its reqd_work_group_size names",
        )
    })
}

/// The surest cause comes first.
fn wrong_group(
    failure: &Failure,
    kernel: &str,
    global: &[u64],
    local: &[u64],
    is_nvidia: bool,
) -> Option<Explanation> {
    over_device(failure, local).or_else(|| {
        match (uneven(failure, global, local), over_kernel(failure, kernel, local, is_nvidia)) {
            (Some(uneven), Some(large)) => {
                Some(uneven.noting(large.cause.map(|it| format!("also, {it}"))).noting(large.notes))
            }
            (uneven, large) => uneven.or(large),
        }
    })
}

/// Its work-items, and its words.
fn group(local: &[u64]) -> (u64, String) {
    let items = local.iter().copied().fold(1, u64::saturating_mul);
    match local {
        [_] => (items, format!("a group of {items} work-items")),
        _ => (items, format!("a group of {} = {items} work-items", shape(local))),
    }
}

/// NVIDIA reports 256 for kernels that it launches with 1024.
fn over_kernel(
    failure: &Failure,
    kernel: &str,
    local: &[u64],
    is_nvidia: bool,
) -> Option<Explanation> {
    let (items, group) = group(local);
    let limit = limit_passed(failure, CL_KERNEL_WORK_GROUP_SIZE, items)?;
    let over = format!("{group} is over `{kernel}`'s limit of {limit}");
    if !is_nvidia {
        return Some(Explanation::because(over, SMALLER));
    }
    let help = format!(
        "try a smaller group; if it still fails, {}",
        general_help("clEnqueueNDRangeKernel", failure.error)
    );
    let note = format!(
        "{over}; that may be the cause, but NVIDIA often launches larger groups than it reports"
    );
    Some(Explanation::unproven(help).noting([note]))
}

fn over_device(failure: &Failure, local: &[u64]) -> Option<Explanation> {
    let (items, group) = group(local);
    if let Some(limit) = limit_passed(failure, CL_DEVICE_MAX_WORK_GROUP_SIZE, items) {
        let cause = format!("{group} is over the device's limit of {limit}");
        return Some(Explanation::because(cause, SMALLER));
    }
    let most = &failure.answer(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.numbers;
    let (axis, (size, limit)) =
        local.iter().zip(most).enumerate().find(|(_, (size, limit))| size > limit)?;
    let cause =
        format!("the local size is {size} in dimension {axis}, over the device's limit of {limit}");
    Some(Explanation::because(cause, SMALLER))
}

/// Some devices allow uneven groups, so they are the cause only once the limits are known.
fn uneven(failure: &Failure, global: &[u64], local: &[u64]) -> Option<Explanation> {
    let mut sizes = global.iter().zip(local).enumerate();
    let (axis, (&global, &local)) =
        sizes.find(|(_, (global, local))| global.checked_rem(**local) != Some(0))?;
    if local == 0 {
        let help = "give each dimension at least 1, or pass NULL and let the driver choose";
        return Some(Explanation::because(
            format!("the local size is 0 in dimension {axis}"),
            help,
        ));
    }
    failure.answer(CL_KERNEL_WORK_GROUP_SIZE)?;
    Some(Explanation::because(
        format!(
            "the local size {local} does not divide the global size {global} in dimension {axis}"
        ),
        format!(
            "round the global size up to {}, and have the extra work-items return at once",
            global.checked_next_multiple_of(local)?
        ),
    ))
}

fn local_memory(failure: &Failure, kernel: &str) -> Option<Explanation> {
    let needed = failure.answer(CL_KERNEL_LOCAL_MEM_SIZE)?.number();
    let limit = limit_passed(failure, CL_DEVICE_LOCAL_MEM_SIZE, needed)?;
    Some(Explanation::because(
        format!("`{kernel}` needs {needed} bytes of local memory, and the device has {limit}"),
        "make its local arrays, or the sizes of its local arguments, smaller",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Answer;

    fn cause(global: u64, local: u64, is_nvidia: bool) -> Option<String> {
        let limits = [(CL_KERNEL_WORK_GROUP_SIZE, 256), (CL_DEVICE_MAX_WORK_GROUP_SIZE, 1024)];
        let answer = |(name, limit)| Answer {
            device: None,
            name,
            text: String::new(),
            numbers: vec![limit],
        };
        let failure = Failure {
            count: 1,
            call: 0usize.into(),
            error: CL_INVALID_WORK_GROUP_SIZE,
            arguments: Vec::new(),
            request: Default::default(),
            cause: None,
            follows: None,
            answers: limits.map(answer).into(),
        };
        wrong_group(&failure, "blur", &[global], &[local], is_nvidia).unwrap().cause
    }

    #[test]
    fn the_kernels_limit_is_blamed_last_and_never_on_nvidia() {
        assert!(cause(3000, 2048, true).unwrap().ends_with("the device's limit of 1024"));
        assert!(cause(1000, 512, true).unwrap().contains("does not divide"));
        assert!(cause(1024, 512, false).unwrap().ends_with("`blur`'s limit of 256"));
        assert_eq!(cause(1024, 512, true), None);
    }
}
