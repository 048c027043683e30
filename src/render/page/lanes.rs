//! The page's lanes: those of every timeline, with the critical path, device memory and headings to fold.

use super::contents::Contents;
use super::meta;
use crate::explain::{MemoryPeak, MemoryUse};
use crate::metrics::Recorded;
use crate::model::{DeviceId, Model, ThreadId};
use crate::render::timeline::{Items, Lane, LaneKind, lanes, queue_title};
use crate::render::words::{ThreadIds, bytes, listed};

pub enum PageLane<'a> {
    Path,
    /// The heading of one process's threads, where its own heading holds its queues too.
    Host,
    /// With the peak of the whole run.
    Memory(MemoryUse, u64),
    Shared(Lane<'a>),
}

/// From top to bottom.
pub fn page_lanes<'a>(contents: &Contents<'a>, peaks: &[MemoryPeak]) -> Vec<PageLane<'a>> {
    let (model, mut all) = (contents.items.model, vec![PageLane::Path]);
    for lane in lanes(model) {
        let needs_host = matches!(lane.kind, LaneKind::Process(_)) && model.processes.len() > 1;
        all.push(PageLane::Shared(lane));
        all.extend(needs_host.then_some(PageLane::Host));
    }
    // Memory goes under its devices' last queue. Without one, nothing can have used it.
    for mut used in contents.explain.memory_uses() {
        let Some(peak) = peaks.iter().find(|it| it.devices == used.devices) else { continue };
        contents.span.inspect(|&span| used.keep(span));
        let is_its = |lane: &PageLane| match lane {
            PageLane::Shared(Lane { kind: LaneKind::Queue(id), .. }) => {
                used.devices.contains(&model.queues[*id].device)
            }
            _ => false,
        };
        if let Some(last) = all.iter().rposition(is_its) {
            all.insert(last + 1, PageLane::Memory(used, peak.bytes));
        }
    }
    all
}

impl PageLane<'_> {
    fn aliases(&self, model: &Model, ids: ThreadIds) -> Vec<String> {
        match self {
            Self::Shared(Lane { kind: LaneKind::Queue(id), .. }) => {
                let names = [id.to_string(), queue_title(model, *id)];
                names.into_iter().chain(model.queues[*id].label.clone()).collect()
            }
            Self::Shared(Lane { kind: LaneKind::Thread(id), .. }) => {
                vec![ids.label(model, *id), model.threads[*id].tid.to_string()]
            }
            _ => Vec::new(),
        }
    }

    pub fn describe(&self, items: Items, ids: ThreadIds) -> meta::Lane {
        let lane = |title: &str, detail, heading, depth| meta::Lane {
            title: title.into(),
            detail,
            aliases: self.aliases(items.model, ids),
            heading,
            depth,
            full: None,
        };
        let kind = match self {
            Self::Path => return lane("Critical path", String::new(), false, 0),
            Self::Host => return lane("Host", String::new(), true, 1),
            Self::Memory(used, peak) => {
                let shared = (used.devices.len() > 1).then(|| {
                    format!(", devices {}", listed(used.devices.iter().map(DeviceId::to_string)))
                });
                let peak = format!("peak {}{}", bytes(*peak), shared.unwrap_or_default());
                return lane("Memory asked for", peak, false, 2);
            }
            Self::Shared(lane) => lane.kind,
        };
        let (title, detail) = kind.names(items, ids);
        match kind {
            LaneKind::Process(_) if items.model.processes.len() > 1 => {
                lane(&title, detail, true, 0)
            }
            LaneKind::Process(_) | LaneKind::Context(..) => lane(&title, detail, true, 1),
            LaneKind::Counter(thread, metric) => {
                meta::Lane { full: Some(highest(thread, metric)), ..lane(&title, detail, false, 3) }
            }
            _ => lane(&title, detail, false, 2),
        }
    }
}

pub fn highest(thread: ThreadId, metric: Recorded) -> f64 {
    metric.intervals(thread).filter_map(|interval| interval.level).fold(f64::MIN_POSITIVE, f64::max)
}
