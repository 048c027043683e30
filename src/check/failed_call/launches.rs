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
                .or_else(|| too_large(failure, &kernel, local?))
                .or_else(|| uneven(failure, &global[..dimensions], local?))
                .unwrap_or_else(|| {
                    Explanation::unproven(
                        "use a local size that divides the global size and fits \
                         CL_KERNEL_WORK_GROUP_SIZE",
                    )
                })
        }
        (CL_OUT_OF_RESOURCES, _) if has_sizes => local_memory(failure, &kernel)
            .or_else(|| too_large(failure, &kernel, &request.local?[..dimensions]))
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

fn too_large(failure: &Failure, kernel: &str, local: &[u64]) -> Option<Explanation> {
    let items = local.iter().copied().fold(1, u64::saturating_mul);
    let group = match local {
        [_] => format!("a group of {items} work-items"),
        _ => format!("a group of {} = {items} work-items", shape(local)),
    };
    let of_device = limit_passed(failure, CL_DEVICE_MAX_WORK_GROUP_SIZE, items);
    if let Some(limit) = limit_passed(failure, CL_KERNEL_WORK_GROUP_SIZE, items).or(of_device) {
        let whose =
            if of_device == Some(limit) { "the device's".into() } else { format!("`{kernel}`'s") };
        return Some(Explanation::because(
            format!("{group} is over {whose} limit of {limit}"),
            SMALLER,
        ));
    }
    let most = &failure.answer(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.numbers;
    let (axis, (size, limit)) =
        local.iter().zip(most).enumerate().find(|(_, (size, limit))| size > limit)?;
    let cause =
        format!("the local size is {size} in dimension {axis}, over the device's limit of {limit}");
    Some(Explanation::because(cause, SMALLER))
}

/// Some devices allow uneven groups, so they are the cause only once the limits are ruled out.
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
