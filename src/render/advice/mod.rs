//! Advice in plain words, the same for the report, its JSON and the page. Names in them are not
//! yet escaped.

mod general;
mod objects;
mod overlap;
mod shapes;
mod stall;
mod transfers;

use super::terminal::{moment, percent};
use super::words::{ThreadIds, duration};
use crate::advise::{Advice, Cure, Evidence, Ranked};
use crate::model::{Model, SiteId};
use crate::place::MadeBy;

/// `Up to 378 ms (30%), expect 28%`.
pub fn worth(Advice { gain, .. }: &Advice) -> String {
    let most = format!("Up to {} ({})", duration(gain.most), percent(gain.most, gain.whole));
    let condition = if gain.is_conditional { " if the host can go on" } else { "" };
    let expected = gain.expected.map(|it| format!(", expect {}", percent(it, gain.whole)));
    format!("{most}{}{condition}", expected.unwrap_or_default())
}

/// What to do, and at which line.
pub fn text(model: &Model, advice: &Ranked, threads: ThreadIds) -> String {
    let text = change(advice.model(model), advice, threads);
    let Some(span) = advice.examined.as_ref().map(|it| it.span) else { return text };
    let span = format!("from {} to {}", moment(span.start), moment(span.end));
    match advice.evidence {
        // Their figures are the whole run's.
        Evidence::Cost(_)
        | Evidence::Kernel(..)
        | Evidence::Unflushed(_)
        | Evidence::Launches(_) => text,
        // It says itself where its waits were judged.
        Evidence::Stall(_) => text,
        _ => format!("{text} This was checked and counted only {span}."),
    }
}

fn change(model: &Model, advice: &Advice, threads: ThreadIds) -> String {
    let mut text = match &advice.evidence {
        Evidence::Stall(stall) if advice.is_librarys(model) => {
            return stall::in_library(model, stall);
        }
        Evidence::Stall(stall) => stall::text(model, advice.cure, stall),
        Evidence::OneQueue(queue) => overlap::one_queue(model, queue),
        Evidence::Backlog(backlog) => overlap::backlog(model, backlog),
        Evidence::Unflushed(cost) => overlap::flush(model, cost),
        Evidence::Pageable(pageable) => transfers::pageable(model, pageable),
        Evidence::FreshReads(reads) => transfers::fresh_reads(model, reads),
        Evidence::WriteMaps(maps) => transfers::write_maps(model, maps),
        Evidence::SmallTransfers(small) => transfers::small_transfers(model, small),
        Evidence::SameUploads(uploads) => transfers::same_uploads(model, uploads),
        Evidence::Rebuilds(rebuilds) => objects::rebuilds(model, rebuilds),
        Evidence::Remade(lines) => objects::remade(model, lines),
        Evidence::NarrowGroups(shape) => shapes::narrow_groups(model, shape),
        Evidence::FewItems(shape) => shapes::few_items(model, shape),
        Evidence::Launches(launches) => general::launches(model, launches),
        Evidence::Kernel(cost, backlog) => general::kernel(model, cost, backlog.as_ref(), threads),
        Evidence::Cost(cost) => general::cost(model, cost, threads),
    };
    let by_library = |&site: &SiteId| model.sites[site].made_by() == MadeBy::Library;
    if advice.is_librarys(model) {
        text += " A library does this, so the change is one of its options, or its own code.";
    } else if advice.part.is_some()
        && (advice.cure.is_exact() || advice.cure == Cure::FewerLaunches)
        && advice.sites.iter().all(by_library)
    {
        text += " A library makes these calls, so look for its way to do that.";
    }
    let cores = match (advice.gain.competes, advice.gain.expected) {
        (false, _) => "",
        (true, Some(_)) => " Host and device compete for the same cores, which limits the gain.",
        (true, None) => {
            " Host and device compete for the same cores, so the gain is less if the host computes \
             than if it sleeps; `record --cpu-metrics cpu-time` tells."
        }
    };
    text + cores
}
