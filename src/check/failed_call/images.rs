//! Images whose format or size no device takes.

use super::{Explanation, general_help, limit_passed, limits, memory};
use crate::model::decode::{channel, memory_type};
use crate::model::{Failure, Model};
use crate::wire::answer::{IMAGE_FORMATS, IMAGE_SHAPE};
use opencl_sys::*;

/// One of an image's sizes: its name, its value, and the query for its limit.
type Axis = (&'static str, u64, u32);

pub(super) fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    let mut support = failure.answers_to(CL_DEVICE_IMAGE_SUPPORT).peekable();
    let function = model.calls[failure.call].function.name();
    let format = failure.answer(CL_IMAGE_FORMAT).and_then(|it| it.numbers.first_chunk().copied());
    let shape = failure.answer(IMAGE_SHAPE).and_then(|it| it.numbers.first_chunk().copied());
    (format.is_some() || shape.is_some()).then_some(())?;
    let axes = shape.map_or(Vec::new(), axes);
    let lacks_images = support.peek().is_some() && support.all(|it| it.number() == 0);
    let explanation = match failure.error {
        CL_INVALID_OPERATION if lacks_images => Some(Explanation::because(
            "no device of the context supports images",
            "use a buffer where CL_DEVICE_IMAGE_SUPPORT is false",
        )),
        CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_IMAGE_FORMAT_DESCRIPTOR => {
            format.and_then(|it| unsupported(failure, it))
        }
        CL_INVALID_IMAGE_SIZE | CL_INVALID_IMAGE_DESCRIPTOR => bad_size(model, failure, &axes),
        // PoCL says this of both.
        CL_INVALID_OPERATION => {
            bad_size(model, failure, &axes).or_else(|| unsupported(failure, format?))
        }
        _ => memory::explain(model, failure),
    };
    let mut explanation =
        explanation.unwrap_or_else(|| Explanation::unproven(general_help(function, failure.error)));
    let sizes = axes.iter().map(|(name, size, _)| format!("{name} {size}"));
    let pitch = shape.map(|it| it[5]).filter(|&it| it != 0).map(|it| format!("row pitch {it}"));
    let parts = (shape.map(|it| memory_type(it[0])).into_iter().chain(sizes).chain(pitch))
        .chain(format.map(named));
    explanation.notes.insert(0, format!("the image: {}", Vec::from_iter(parts).join(", ")));
    Some(explanation)
}

fn named([order, kind]: [u64; 2]) -> String {
    format!("{} with {}", channel(order), channel(kind))
}

fn axes([kind, width, height, depth, layers, _]: [u64; 6]) -> Vec<Axis> {
    let flat = [
        ("width", width, CL_DEVICE_IMAGE2D_MAX_WIDTH),
        ("height", height, CL_DEVICE_IMAGE2D_MAX_HEIGHT),
        ("array size", layers, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
    ];
    match kind as u32 {
        CL_MEM_OBJECT_IMAGE1D => flat[..1].into(),
        CL_MEM_OBJECT_IMAGE1D_BUFFER => vec![("width", width, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => vec![flat[0], flat[2]],
        CL_MEM_OBJECT_IMAGE2D => flat[..2].into(),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => flat.into(),
        CL_MEM_OBJECT_IMAGE3D => vec![
            ("width", width, CL_DEVICE_IMAGE3D_MAX_WIDTH),
            ("height", height, CL_DEVICE_IMAGE3D_MAX_HEIGHT),
            ("depth", depth, CL_DEVICE_IMAGE3D_MAX_DEPTH),
        ],
        _ => Vec::new(),
    }
}

fn bad_size(model: &Model, failure: &Failure, axes: &[Axis]) -> Option<Explanation> {
    let explanation = axes.iter().find_map(|&(name, size, query)| match size {
        0 => Some(Explanation::because(format!("its {name} is 0"), "give each size at least 1")),
        _ => limit_passed(failure, query, size).map(|limit| {
            Explanation::because(
                format!("its {name} of {size} is over the device's limit of {limit}"),
                "split the image into tiles, or use a buffer",
            )
        }),
    })?;
    Some(explanation.noting(limits(model, failure, &Vec::from_iter(axes.iter().map(|it| it.2)))))
}

fn unsupported(failure: &Failure, format: [u64; 2]) -> Option<Explanation> {
    let all = failure.answer(IMAGE_FORMATS)?.numbers.as_chunks::<2>().0;
    (!all.contains(&format)).then_some(())?;
    // The other halves of the formats that share one half with it.
    let partners = |half: usize| {
        let sharing = all.iter().filter(|it| it[half] == format[half]);
        let names = indexmap::IndexSet::<_>::from_iter(sharing.map(|it| channel(it[1 - half])));
        let names = Vec::from_iter(names).join(", ");
        match names.is_empty() {
            true => format!("no format with {} is supported", channel(format[half])),
            false => format!("{} is supported with {names}", channel(format[half])),
        }
    };
    let help = match all.contains(&[format[1], format[0]]) {
        true => "swap the two: the channel order comes first",
        false => {
            "choose a format that clGetSupportedImageFormats lists for these flags and this type"
        }
    };
    let cause = format!("no device of the context supports {} for such an image", named(format));
    Some(Explanation::because(cause, help).noting([0, 1].map(partners)))
}
