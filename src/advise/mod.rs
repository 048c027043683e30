//! The changes most worth making. Each cure is one rule: it finds its evidence, names the lines,
//! and describes its change to the replay, which prices it.

mod batch_transfers;
mod bound_backlog;
mod build_once;
mod costs;
mod cure;
mod double_buffer;
mod fewer_launches;
mod flush;
mod invalidate_map;
mod keep_event;
mod launches;
mod lines;
mod more_work_items;
mod move_less;
mod pin_memory;
mod remove_wait;
mod reuse_host_memory;
mod reuse_objects;
mod run_together;
mod scaled;
mod scope;
mod speed_up_host;
mod speed_up_kernel;
mod stalls;
mod upload_once;
mod use_events;
mod wait_later;
mod work_group_size;

pub use batch_transfers::{Layout, SmallTransfers};
pub use bound_backlog::Backlog;
pub use build_once::Rebuilds;
pub use cure::Cure;
pub use fewer_launches::Launches;
pub use invalidate_map::WriteMaps;
pub use launches::Shape;
pub use pin_memory::Pageable;
pub use reuse_host_memory::FreshReads;
pub use reuse_objects::Remade;
pub use run_together::OneQueue;
pub use scaled::{Examined, Ranked, Run, for_run};
pub use stalls::{Line, Maker, Pile, Stall};
pub use upload_once::SameUploads;

use crate::analysis::both;
use crate::explain::{Category, Changes, Chief, Cost, Explain, SteadyWork, WaitLine};
use crate::model::{Model, Ns, SiteId};
use crate::place::MadeBy;
use scope::Scope;

/// The rules other than those for waits, which take what [`stalls`] found.
const RULES: &[fn(&Scope) -> Vec<Advice>] = &[
    run_together::find,
    bound_backlog::find,
    flush::find,
    upload_once::find,
    pin_memory::find,
    reuse_host_memory::find,
    invalidate_map::find,
    batch_transfers::find,
    build_once::find,
    reuse_objects::find,
    work_group_size::find,
    more_work_items::find,
    fewer_launches::find,
    speed_up_kernel::find,
    speed_up_host::find,
    move_less::find,
];

/// How many changes a report lists.
const MOST_ADVICE: usize = 3;

/// A change, and what it is worth.
#[derive(Debug, Clone, PartialEq)]
pub struct Advice {
    /// What to do.
    pub cure: Cure,
    /// What shows that it applies.
    pub evidence: Evidence,
    /// What it makes shorter; `None` for a wait of the host.
    pub part: Option<Category>,
    /// The lines to change.
    pub sites: Vec<SiteId>,
    /// What it is worth.
    pub gain: Gain,
    /// The change that the replay priced, if there is one.
    pub changes: Option<Changes>,
}

/// What a rule found.
#[derive(Debug, Clone, PartialEq)]
pub enum Evidence {
    /// Waits that keep work from overlapping.
    Stall(Stall),
    /// Transfers that only their queue keeps from overlapping kernels.
    OneQueue(OneQueue),
    /// A wait behind many commands, which the host enqueued by the clock.
    Backlog(Backlog),
    /// Commands that the driver held.
    Unflushed(Cost),
    /// Transfers from or to pageable memory.
    Pageable(Pageable),
    /// Reads into memory that takes page faults.
    FreshReads(FreshReads),
    /// Maps that copy out what the host overwrites.
    WriteMaps(WriteMaps),
    /// Small transfers in a row.
    SmallTransfers(SmallTransfers),
    /// Uploads of the same bytes.
    SameUploads(SameUploads),
    /// Builds of the same code.
    Rebuilds(Rebuilds),
    /// Objects that are made again and again, by line, the dearest first.
    Remade(Vec<Remade>),
    /// Launches whose groups leave lanes empty.
    NarrowGroups(Shape),
    /// Launches that leave compute units idle.
    FewItems(Shape),
    /// Commands that cost more to start than to run.
    Launches(Launches),
    /// A kernel on the critical path, and a short transfer that blocks behind many of them.
    Kernel(Cost, Option<Backlog>),
    /// Something else on the critical path.
    Cost(Cost),
}

/// What a change saves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gain {
    /// The most that it could.
    pub most: Ns,
    /// What it should; `None` where the trace cannot tell.
    pub expected: Option<Ns>,
    /// What it is ranked by: the best guess, less for a change that may not be possible.
    pub rank: Ns,
    /// The steady work, of which these are parts.
    pub whole: Ns,
    /// Whether the host would compete with the device for cores.
    pub competes: bool,
    /// Whether the program may be unable to do without what the change takes away.
    pub is_conditional: bool,
}

/// The advice for one span.
pub struct Advised {
    /// The best first.
    pub ranked: Vec<Ranked>,
    /// The waits that decide the run time, if any do, with what they cost.
    pub deciding: Option<(Chief, Ns)>,
}

/// The changes that could save a hundredth of a span's steady work or more.
pub fn find(explain: &Explain, work: &SteadyWork, waits: &[WaitLine]) -> Vec<Advice> {
    let scope = Scope::new(explain, work, waits);
    let (mut all, others) = both(
        || stalls::find(&scope),
        || Vec::from_iter(RULES.iter().flat_map(|rule| rule(&scope))),
    );
    all.extend(others);
    all.retain(|it| scope.is_worth_saying(&it.gain));
    for Advice { gain, .. } in all.iter_mut().filter(|it| it.is_librarys(scope.model)) {
        *gain = Gain { expected: None, rank: gain.rank / 2, ..*gain };
    }
    all
}

/// The best few changes to some steady work.
pub fn rank(model: &Model, mut all: Vec<Ranked>, steady: Ns) -> Advised {
    // A general cure needs something to vanish; an exact one can be had.
    let can_be_had = |it: &Advice| it.cure.is_exact() && !it.is_librarys(model);
    all.sort_by_key(|it| (!can_be_had(it) || it.gain.rank < steady / 20, -it.gain.rank));
    let mut ranked = Vec::<Ranked>::new();
    for advice in all {
        if ranked.len() < MOST_ADVICE && !ranked.iter().any(|better| better.replaces(&advice)) {
            ranked.push(advice);
        }
    }
    Advised { deciding: ranked.first().and_then(|it| stalls::deciding(model, it)), ranked }
}

impl Advice {
    /// Whether the change would have to be made inside a library. The other cures are about what
    /// the user hands to one, and how often.
    pub fn is_librarys(&self, model: &Model) -> bool {
        use Cure::*;
        let is_inner = matches!(
            self.cure,
            RunTogether | Flush | InvalidateMap | WorkGroupSize | MoreWorkItems
        );
        let by_library = |&site: &SiteId| model.sites[site].made_by() == MadeBy::Library;
        match &self.evidence {
            Evidence::Stall(stall) => stall.lines.iter().all(|it| it.maker == Maker::Library),
            Evidence::Remade(lines) => lines.iter().all(|it| it.is_librarys),
            _ => is_inner && self.sites.iter().all(by_library),
        }
    }

    /// Whether it says more exactly what to do about the same thing.
    fn replaces(&self, other: &Self) -> bool {
        // These take their lines' calls out of the loop, and leave only a library's kernels to tune.
        let removes =
            matches!(self.cure, Cure::UploadOnce | Cure::BatchTransfers | Cure::BuildOnce)
                && other.part != Some(Category::Kernel);
        let is_closer = self.cure.is_exact() && !other.cure.is_exact();
        // The builds of one line may be of the same code and of new code, which have two cures.
        let is_there = other.sites.iter().all(|site| self.sites.contains(site))
            && other.part != Some(Category::Build);
        // A cost far larger than all that this would leave is mostly what it takes away.
        let left =
            self.gain.expected.filter(|_| self.part.is_some()).map(|it| self.gain.whole - it);
        // What looks like latency there is the driver's own copy.
        let explains = matches!(self.cure, Cure::PinMemory | Cure::ReuseHostMemory)
            && other.cure == Cure::FewerLaunches;
        is_there && (removes || explains || is_closer && self.part == other.part)
            || is_closer && left.is_some_and(|left| other.gain.most > 2 * left)
    }
}
