//! What decides the run time.

use super::{Basis, Category, Cause, Cost, PathCosts};
use crate::model::{Function, Model, Ns, SiteId};

/// The greatest part of what decides the run time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Chief {
    /// Something on the critical path.
    Cost(Cost),
    /// Waits that keep work from overlapping.
    Waits {
        /// Their lines, with their functions.
        lines: Vec<(Function, SiteId)>,
        /// Whether nothing relies on them.
        needless: bool,
    },
}

/// What decides the time of the steady work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bottleneck {
    /// Kernels.
    Kernel,
    /// Transfers.
    Transfer,
    /// The host's own work or sleep.
    Host,
    /// A user event that is set late.
    UserEvent,
    /// A host wait that keeps work from overlapping, or a loop that polls in vain.
    Wait,
    /// The driver's latency.
    Driver,
    /// The time between one process and the next.
    BetweenProcesses,
    /// Programs that a loop builds again and again.
    Build,
    /// The trace has no times to tell by.
    NeedsTimes,
    /// Nothing ran.
    Nothing,
}

/// The answer to "what decides the run time?".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// The sort of thing.
    pub bottleneck: Bottleneck,
    /// Its time on the critical path; for a wait, what removing it would save.
    pub time: Ns,
    /// Its greatest part.
    pub(crate) chief: Option<Chief>,
}

impl Bottleneck {
    pub(crate) fn of(cause: Cause) -> Option<Self> {
        Some(match (cause, cause.category()) {
            _ if cause.is_set_up() => return None,
            (Cause::Recording, _) | (_, Category::Paused) => return None,
            (Cause::PollingInVain(_), _) => Self::Wait,
            (Cause::UserEvent(_), _) => Self::UserEvent,
            (Cause::DeviceBusy(_, kind), _) if kind.is_transfer() => Self::Transfer,
            (_, Category::Kernel | Category::DeviceBusy) => Self::Kernel,
            (_, Category::Transfer) => Self::Transfer,
            (_, Category::Host) => Self::Host,
            (_, Category::Driver | Category::DriverLoading) => Self::Driver,
            (_, Category::BetweenProcesses) => Self::BetweenProcesses,
            (_, Category::Untimed) => Self::NeedsTimes,
            (_, Category::Build | Category::FirstLaunch) => Self::Build,
        })
    }
}

impl Verdict {
    /// `avoidable` are the waits that decide the run time, if any do, with what they cost.
    pub(super) fn new(
        model: &Model,
        basis: Basis,
        path: &PathCosts,
        avoidable: Option<(Chief, Ns)>,
    ) -> Self {
        let steady =
            || path.costs.iter().filter_map(|cost| Some((Bottleneck::of(cost.cause)?, cost)));
        let total = |sort| steady().filter(|it| it.0 == sort).map(|it| it.1.time).sum::<Ns>();
        use Bottleneck::*;
        let sorts =
            [Kernel, Transfer, Wait, Host, UserEvent, Driver, BetweenProcesses, Build, NeedsTimes];
        let (time, bottleneck) = sorts
            .map(|sort| (total(sort), sort))
            .into_iter()
            .max_by_key(|it| it.0)
            .expect("there are sorts");
        match avoidable {
            _ if basis == Basis::NeedsTimes && bottleneck != Build => {
                Self { bottleneck: NeedsTimes, time: total(NeedsTimes), chief: None }
            }
            _ if time == 0 => Self { bottleneck: Nothing, time: 0, chief: None },
            Some((waits, time)) => Self { bottleneck: Wait, time, chief: Some(waits) },
            None => {
                let chief = steady().find(|it| it.0 == bottleneck).map(|(_, cost)| {
                    // Waiting for a device that runs these commands is their time too.
                    let is_theirs = |it: &&Cost| {
                        matches!((cost.cause, it.cause),
                        (Cause::Commands(name, _), Cause::DeviceBusy(by, _)) if name == by)
                            && it.namesake(model) == cost.namesake(model)
                    };
                    let busy = path.costs.iter().find(is_theirs).map_or(0, |it| it.time);
                    Chief::Cost(Cost { time: cost.time + busy, ..cost.clone() })
                });
                Self { bottleneck, time, chief }
            }
        }
    }
}
