//! The cures that keep what the loop makes again.

use crate::advise::{Rebuilds, Remade};
use crate::model::{Model, Object};
use crate::render::terminal::place;
use crate::render::words::{counted, duration, listed, number};

const PER_THREAD: &str = " Several threads do this, so give each its own: threads that share a \
                          kernel overwrite each other's arguments, as they do a buffer's data.";

pub fn rebuilds(model: &Model, rebuilds: &Rebuilds) -> String {
    let which = match rebuilds.programs {
        1 => "the same source and options".into(),
        programs => format!("the same {} programs", number(programs)),
    };
    let context = rebuilds.new_context.map(|site| {
        let place = place(&model.sites[site]);
        format!(
            " A program belongs to its context, so share one in place of those made at {place}."
        )
    });
    format!(
        "build once at {}, and keep the program and its kernels. It builds {which} again {}, for {} \
         each.{}{}{}",
        place(&model.sites[rebuilds.site]),
        counted(rebuilds.count, "time"),
        duration(rebuilds.length),
        context.unwrap_or_default(),
        if rebuilds.on_threads {
            " Several threads do this: share the program, and give each its own kernels."
        } else {
            ""
        },
        if rebuilds.includes { " Files that the source includes were not compared." } else { "" },
    )
}

pub fn remade(model: &Model, lines: &[Remade]) -> String {
    let each = lines.iter().take(3).map(|line| {
        let at_once = match line.at_once {
            0 | 1 => "one".into(),
            count => format!("up to {}", number(count)),
        };
        let objects = counted(line.count, line.object.name());
        format!("{objects} at {} ({at_once} at a time)", place(&model.sites[line.site]))
    });
    let more = lines.len().checked_sub(3).filter(|&more| more > 0);
    let more = more.map(|more| format!("more at {}", counted(more, "other line")));
    let is_memory = |line: &Remade| matches!(line.object, Object::Memory | Object::Shared);
    let cautions = [
        (
            lines.iter().any(|it| it.sizes_differ),
            " Their sizes differ, so keep the largest, or a pool.",
        ),
        (lines.iter().any(|it| it.is_filled), " Write the data to a kept buffer."),
        (lines.iter().any(|it| it.on_threads), PER_THREAD),
        (lines.iter().any(is_memory), " Reuse memory only after the commands that still use it."),
    ];
    format!(
        "make objects once, and keep them. The run makes and releases {}.{}",
        listed(each.chain(more)),
        String::from_iter(cautions.into_iter().filter(|it| it.0).map(|it| it.1)),
    )
}
