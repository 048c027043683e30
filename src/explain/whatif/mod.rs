//! Replays the graph with something changed.

mod data;
mod edit;
mod engines;
mod plan;
mod preview;
mod replay;
mod replayer;
mod sample;
mod sum;
mod unrecorded;

pub use preview::{Preview, Replayed, Schedule};
pub use replayer::Replayer;
pub use sum::PredictionSum;
pub use unrecorded::Unrecorded;

use super::{Basis, Explain, WaitLine};
use crate::Analysis;
use crate::check::{Needs, Purpose, Races};
use crate::model::{CallId, CommandId, Function, Model, NameId, Ns, QueueId, SiteId, WaitId};
use plan::{LeftOut, Plan};
use replay::Sharing;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// What to change in a replay.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes {
    /// Factors for the lengths of the commands of some names.
    pub scales: Vec<(NameId, f64)>,
    /// Waits that return at once.
    pub without_waits: Vec<WaitId>,
    /// The sites that the user named for those. They have more waits outside a window.
    pub wait_sites: Vec<SiteId>,
    /// What later commands still wait for, of all that those waits did.
    pub order: Order,
    /// New lengths for some commands.
    pub lengths: Vec<(CommandId, Ns)>,
    /// Calls that get shorter, each by this much.
    pub shorter_calls: Vec<(CallId, Ns)>,
    /// Commands that the driver takes at most this long to accept, to start, and to report done.
    pub latencies: Vec<(CommandId, Ns)>,
    /// Commands before whose enqueue the host's code gets shorter, by up to this much.
    pub sooner: Vec<(CommandId, Ns)>,
    /// Commands that are not enqueued at all. Their calls, latencies and blocking go with them.
    pub dropped: Vec<CommandId>,
    /// Commands that are flushed as soon as they are enqueued.
    pub flushed: Vec<CommandId>,
    /// In-order queues whose uploads and downloads move to queues of their own, joined by events.
    pub split_queues: Vec<QueueId>,
}

/// What stands in for the order that removed waits gave to commands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// Nothing.
    #[default]
    Lost,
    /// Events between the commands that use the same memory.
    ByData,
    /// Events from all that a wait covered to every later command.
    Kept,
}

/// Why a change cannot be replayed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// No command has the name.
    #[error("no command is named {name:?}; the nearest names are: {}", near.join(", "))]
    NoSuchName {
        /// The name asked for.
        name: String,
        /// The nearest in the trace.
        near: Vec<String>,
    },
    /// The text fits several names.
    #[error("{name:?} fits several names; give one of: {}", choices.join(", "))]
    AmbiguousName {
        /// The name asked for.
        name: String,
        /// Those that it fits.
        choices: Vec<String>,
    },
    /// The factor is negative, too large or no number.
    #[error("{0} is no factor; give one from 0 to 1000000, such as 0.5 for twice as fast")]
    BadFactor(f64),
    /// No wait was made at the place.
    #[error("the host does not wait at {place}; it waits at: {}", known.join(", "))]
    NoSuchWait {
        /// The place asked for.
        place: String,
        /// Some places at which it does.
        known: Vec<String>,
    },
    /// The place fits waits in several files or modules.
    #[error("{place} fits waits at several places; name one of: {}", choices.join(", "))]
    AmbiguousPlace {
        /// The place asked for.
        place: String,
        /// Those that it fits.
        choices: Vec<String>,
    },
    /// So many commands had not finished when recording stopped.
    #[error(
        "a replay needs times, and {0} of the commands had not finished when recording stopped; \
         end the block or the window after a wait for its work, such as clFinish"
    )]
    CutOff(usize),
    /// No command has measured times.
    #[error(
        "a replay needs times, and this trace has none; record without --timing off, on \
         a driver with a working clock"
    )]
    NeedsTimes,
}

impl Changes {
    /// Multiplies the length of every command with a name, such as `kernel:copy`, or a part of one.
    pub fn scale(&mut self, model: &Model, name: &str, factor: f64) -> Result<(), Refusal> {
        if !(0.0..=1e6).contains(&factor) {
            return Err(Refusal::BadFactor(factor));
        }
        match model.names_matching(name).names[..] {
            [id] => {
                self.scales.push((id, factor));
                Ok(())
            }
            [] => {
                let near = or_none(model.names_like(name).into_iter().map(Into::into));
                Err(Refusal::NoSuchName { name: name.into(), near })
            }
            ref several => {
                let choices = or_none(several.iter().map(|&id| model.shown_name(id).into()));
                Err(Refusal::AmbiguousName { name: name.into(), choices })
            }
        }
    }

    /// Takes out the waits at `FILE:LINE`, which may be any frame of their stacks. FILE is the
    /// end of a path. Without debug information, the place is a function's name or
    /// `MODULE+0xOFFSET`.
    pub fn without_wait(&mut self, model: &Model, place: &str) -> Result<(), Refusal> {
        let site = |wait: WaitId| model.calls[model.waits[wait].call].site.index();
        let sites = model.waits.indices().map(site).collect();
        let matching = crate::place::sites_at(&model.sites.raw, &sites, place)
            .map_err(|choices| Refusal::AmbiguousPlace { place: place.into(), choices })?;
        if !matching.is_empty() {
            let owned = model.waits.indices().filter(|&wait| model.owns(model.waits[wait].call));
            self.without_waits.extend(owned.filter(|&wait| matching.contains(&site(wait))));
            self.without_waits.sort_unstable();
            self.wait_sites.extend(matching.iter().copied().map(SiteId::new));
            return Ok(());
        }
        let mut known: Vec<_> =
            sites.into_iter().map(|site| model.sites[site].to_string()).collect();
        known.sort();
        known.dedup();
        Err(Refusal::NoSuchWait { place: place.into(), known: or_none(known.into_iter()) })
    }
}

fn or_none(mut choices: impl Iterator<Item = String>) -> Vec<String> {
    let mut few: Vec<_> = choices.by_ref().take(12).collect();
    few.extend(
        Some(choices.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")),
    );
    if few.is_empty() { vec!["(none)".into()] } else { few }
}

/// What a replay gives.
#[derive(Debug, Clone)]
pub struct Prediction {
    /// The span as recorded.
    pub span: Ns,
    /// The span with the changes, on devices shared as [`ASSUMPTIONS`](Self::ASSUMPTIONS) say.
    pub predicted: Ns,
    /// The same if every command could start once it is ready, however busy its device.
    pub unshared: Ns,
    /// The steady work, if that is not all of the span.
    pub steady: Option<SteadyPrediction>,
    /// What the times rest on.
    pub basis: Basis,
    /// The waits that were taken out, by line.
    pub removed: Vec<Removed>,
    /// What the program may need them for.
    pub needs: Needs,
    /// Of a trace that is read in batches, further needs, each with the batch whose ids it has.
    pub elsewhere: Vec<(Arc<Analysis>, Needs)>,
}

/// The waits of one line that were taken out.
#[derive(Debug, Clone, Copy)]
pub struct Removed {
    pub site: SiteId,
    pub function: Function,
    pub count: usize,
}

/// What a replay of the steady work alone gives.
#[derive(Debug, Clone, Copy)]
pub struct SteadyPrediction {
    /// Its length as it was, less `added`.
    pub work: Ns,
    /// What recording added to it, if that matters; otherwise 0.
    pub added: Ns,
    /// Its length with the changes.
    pub predicted: Ns,
    /// The same if every command could start once it is ready.
    pub unshared: Ns,
}

impl Prediction {
    /// What a replay takes for granted.
    pub const ASSUMPTIONS: [&str; 3] = [
        "A device is shared: a kernel takes a compute unit for each work-group, and a command \
         waits until enough are free. A GPU also runs one transfer each way; on a CPU a transfer \
         takes a unit. Where the trace shows more at once, that holds.",
        "Commands that overlap do not slow each other, or the host.",
        "Host code and the driver's latencies take as long as they did. A removed wait still \
         flushes.",
    ];

    /// Each need with its model, given the prediction's own.
    pub fn all_needs<'a>(
        &'a self,
        model: &'a Model,
    ) -> impl Iterator<Item = (&'a Model, &'a Needs)> {
        self.elsewhere
            .iter()
            .map(|(batch, needs)| (&batch.model, needs))
            .chain([(model, &self.needs)])
    }

    /// What the waits that were taken out are there for.
    pub fn purpose(&self) -> Purpose {
        self.elsewhere.iter().map(|it| it.1.purpose()).fold(self.needs.purpose(), Purpose::max)
    }
}

impl Explain<'_> {
    /// Predicts the span with some changes.
    pub(crate) fn whatif(&self, changes: &Changes) -> Result<Prediction, Refusal> {
        if self.basis == Basis::NeedsTimes {
            return Err(Refusal::NeedsTimes);
        }
        if self.earlier.is_none()
            && let Some(count) = self.cut_off()
        {
            return Err(Refusal::CutOff(count));
        }
        let (plan, span) = (
            Plan::new(self, self.span, sample::ranks_of(self, self.span), LeftOut::Nothing),
            self.span.length(),
        );
        let predicted = span - plan.saving(changes, Sharing::Shared);
        let races = if changes.order == Order::Lost { Races::Search } else { Races::KeptApart };
        let needs = Needs::of(self.model, self.graph, &self.changed_waits(changes), races);
        let removed = self.lines_of(changes.without_waits.iter().copied(), self.span).into_iter();
        let removed = removed
            .map(|WaitLine { site, function, waits, .. }| Removed {
                site,
                function,
                count: waits.len(),
            })
            .collect();
        Ok(Prediction {
            span,
            predicted,
            steady: self.predict_steady(changes),
            basis: self.basis,
            unshared: (plan.run(changes, Sharing::Unlimited) - self.span.start).clamp(0, predicted),
            removed,
            needs,
            elsewhere: Vec::new(),
        })
    }

    /// A change to a line changes all its waits, those outside a window too.
    fn changed_waits(&self, changes: &Changes) -> Vec<WaitId> {
        let model = self.model;
        if model.part.is_whole() || changes.without_waits.is_empty() {
            return changes.without_waits.clone();
        }
        let site = |wait: WaitId| model.calls[model.waits[wait].call].site;
        let sites = FxHashSet::from_iter(changes.wait_sites.iter().copied());
        model.whole_waits().filter(|&wait| sites.contains(&site(wait))).collect()
    }

    fn predict_steady(&self, changes: &Changes) -> Option<SteadyPrediction> {
        let (recorded, added) =
            (self.steady_work(), Unrecorded::new(self, self.steady_span()).added);
        let added = if Unrecorded::matters(added, recorded) { added } else { 0 };
        let work = Some(recorded - added).filter(|&work| work < self.span.length())?;
        let replayer = Replayer::whole(self, self.steady_span());
        let predicted = (work - replayer.saving(changes)).max(0);
        let unshared = (work - replayer.unshared_saving(changes)).clamp(0, predicted);
        Some(SteadyPrediction { work, added, predicted, unshared })
    }
}
