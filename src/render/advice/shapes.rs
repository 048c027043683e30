//! The cures for the shape of a launch.

use crate::advise::Shape;
use crate::model::Model;
use crate::render::terminal::place;
use crate::render::words::{counted, number};

pub fn narrow_groups(model: &Model, shape: &Shape) -> String {
    let (group, limits) = (shape.group.unwrap_or(1), shape.limits);
    let lanes = group.next_multiple_of(limits.multiple);
    let check = match shape.is_cooperative {
        true => {
            "The kernel uses local memory, so check that its code and that memory allow the size"
        }
        false => "Check that the kernel's code allows the size",
    };
    format!(
        "use a work-group size that is a multiple of {}, and at most {}, for kernel {} at {}. A \
         group of {} leaves {} of {} lanes empty. {check}, and that it divides the global size.",
        number(limits.multiple as usize),
        number((limits.largest_group / limits.multiple * limits.multiple) as usize),
        model.shown_name(shape.name),
        place(&model.sites[shape.site]),
        number(group as usize),
        number((lanes - group) as usize),
        number(lanes as usize),
    )
}

pub fn few_items(model: &Model, shape: &Shape) -> String {
    let groups = shape.group.map(|group| shape.items.div_ceil(group) as usize);
    format!(
        "divide the work of kernel {} at {} among more work-items, if it can be, or join independent \
         launches in one. It has {}{}, for a device with {}.",
        model.shown_name(shape.name),
        place(&model.sites[shape.site]),
        counted(shape.items as usize, "work-item"),
        groups.map(|groups| format!(" in {}", counted(groups, "group"))).unwrap_or_default(),
        counted(shape.units as usize, "compute unit"),
    )
}
