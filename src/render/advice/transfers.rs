//! The cures for transfers.

use crate::advise::{FreshReads, Layout, Pageable, SameUploads, SmallTransfers, WriteMaps};
use crate::model::{Kind, Model};
use crate::render::terminal::place;
use crate::render::words::{bytes, counted, duration, listed, number};

/// `4.80 GiB/s`, from bytes a nanosecond.
fn rate(rate: f64) -> String {
    format!("{}/s", bytes((rate * 1e9) as u64))
}

fn plural(kind: Kind) -> String {
    if kind == Kind::Copy { "copies".into() } else { format!("{}s", kind.name()) }
}

pub fn pageable(model: &Model, pageable: &Pageable) -> String {
    let lines = pageable.lines.iter().take(3);
    let lines =
        lines.map(|&(kind, at)| format!("the {} at {}", plural(kind), place(&model.sites[at])));
    let more = pageable.lines.len().checked_sub(3).filter(|&more| more > 0);
    let pinned =
        pageable.pinned.map(|it| format!("; pinned memory should reach about {}", rate(it)));
    format!(
        "pin the host memory of {}. It is pageable, and they run at {}{}. Make a buffer with \
         CL_MEM_ALLOC_HOST_PTR, map it once, and keep the data in that memory: a copy into it \
         costs much of the gain.",
        listed(lines.chain(more.map(|more| format!("those at {}", counted(more, "other line"))))),
        rate(pageable.rate),
        pinned.unwrap_or_default(),
    )
}

pub fn fresh_reads(model: &Model, reads: &FreshReads) -> String {
    format!(
        "keep one host array for the reads at {}, and reuse it. {} of them go to memory that was \
         freed and allocated again, so they take a fault for each page and run at {}.{}",
        place(&model.sites[reads.site]),
        number(reads.count),
        rate(reads.rate),
        if reads.discrete { " A kept array can also be pinned, which gains more." } else { "" },
    )
}

pub fn write_maps(model: &Model, maps: &WriteMaps) -> String {
    format!(
        "map with CL_MAP_WRITE_INVALIDATE_REGION at {}, if the host writes every byte and reads \
         none: what it leaves unwritten is lost. CL_MAP_WRITE first copies {} from the device, in \
         {} each time. {}",
        place(&model.sites[maps.site]),
        bytes(maps.bytes),
        duration(maps.length),
        match maps.sampled {
            true => {
                "A sample shows the host changing words all through the map, but not whether it \
                 reads them first, as `+=` does."
            }
            false => "The trace does not show how much the host writes.",
        },
    )
}

pub fn small_transfers(model: &Model, transfers: &SmallTransfers) -> String {
    let SmallTransfers { site, kind, in_a_row, layout, .. } = *transfers;
    let how = match (layout, kind) {
        (Layout::Adjacent, _) => "They lie side by side on the device, so one can cover them all",
        (Layout::Strided, Kind::Read) => {
            "They are evenly spaced on the device: use clEnqueueReadBufferRect"
        }
        (Layout::Strided, Kind::Write) => {
            "They are evenly spaced on the device: use clEnqueueWriteBufferRect"
        }
        (Layout::Strided, _) => "They are evenly spaced on the device: use clEnqueueCopyBufferRect",
        (Layout::Scattered, Kind::Read) => {
            "They are scattered: read the range that holds them, or let a kernel gather them"
        }
        (Layout::Scattered, Kind::Write) => {
            "They are scattered: send them in one array, and let a kernel put them in place"
        }
        (Layout::Scattered, _) => "They are scattered: let one kernel do them all",
        (Layout::Apart, _) => "They use several objects: keep those side by side in one buffer",
    };
    format!(
        "merge the {} at {} into one. It makes {} in a row, of {} each, and the cost is for each \
         call, not each byte. {how}.{}{}",
        plural(kind),
        place(&model.sites[site]),
        number(in_a_row),
        bytes(transfers.bytes),
        if transfers.needs_array {
            " Their data must then lie in one host array, in that order."
        } else {
            ""
        },
        if transfers.may_depend { " Check that no read's result chooses the next." } else { "" },
    )
}

pub fn same_uploads(model: &Model, uploads: &SameUploads) -> String {
    let SameUploads { site, creates, count, out_of, contents, compared, .. } = *uploads;
    let (place, size, noun) =
        (place(&model.sites[site]), bytes(uploads.bytes), if creates { "buffer" } else { "write" });
    let which = match count == out_of {
        true => format!("Its {}", counted(count, noun)),
        false => format!("{} of its {}", number(count), counted(out_of, noun)),
    };
    let what = match contents {
        1 => format!("the same {size}"),
        _ => format!("only {} different contents, of {size} on average", number(contents)),
    };
    let proof = match compared {
        _ if compared == count => "Every byte was compared.".into(),
        _ => format!(
            "{} only by a sample, so check that the host never changes the data; `record \
             --watch-host-data` compares every byte.",
            match compared {
                0 => "They were compared".into(),
                _ => format!("{} were compared in full and the rest", number(compared)),
            },
        ),
    };
    let seem = if compared == count { "" } else { "seem to " };
    match creates {
        true => format!(
            "make the buffer at {place} once, and keep it. {which} {seem}hold {what}, and no command \
             writes to them. {proof}"
        ),
        false => format!(
            "upload once at {place}. {which} {seem}send {what}, and no command changes that on the \
             device in between. {proof}"
        ),
    }
}
